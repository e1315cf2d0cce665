"""Repeated layers: runs of ops that follow each other with the same names, types and wiring.

Constants and attributes may differ between layers, as their weights do. In a union of steps, layers must
also change alike, so one that a step rewrites stands out from the rest.
"""

import heapq
import sys
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, chain, groupby, pairwise
from typing import NamedTuple

from irviz.graph.nodes import MOST_WIRES, nested_versions, regions_of
from irviz.graph.order import UnitedOrder
from irviz.graph.union import ALWAYS, StepUnion
from irviz.graph.visibility import LayerBox, Visibility
from irviz.ir import Module, Op, traits
from irviz.progress import Progress

FEWEST_OPS, ENOUGH_OPS = 6, 24
"""A run folds if it has a quarter of the ops around it, within these bounds. Chips don't count."""
LONGEST_LAYER = 4_000
LONGEST_UNFOLDED = 3
MOST_UNFOLDED = 250
"""Where runs are most of the ops, or leave more than this, the longer stretches between them fold too."""
DEEPEST_LAYER = 16
"""Each layer is at most half of the one around it, so none lies deeper."""


class _Entry(NamedTuple):
    """An op that is not a chip."""

    place: int
    """Among all of its block's ops."""
    op: Op
    token: str
    """One character, which is the same for ops that look alike."""
    takes: tuple[int, ...]
    gives: tuple[int, ...]
    """The operands and the results of the op and of all that is nested in it."""
    stays: bool
    """It is a function or it changes, so it only folds as part of a layer."""


class _Run(NamedTuple):
    start: int
    period: int
    repeats: int

    @property
    def end(self) -> int:
        return self.start + self.period * self.repeats


def layers_of(module: Module, scope: int = 0, progress: Progress | None = None) -> list[LayerBox]:
    """The boxes that a scope folds to, in source order. After each run come those of its first layer."""
    union = StepUnion(module.history, (module.step,))
    visibility = Visibility(union, UnitedOrder(union))
    finder = _Finder(visibility, frozenset(), progress or Progress(), looks_inside=True)
    if not (found := finder.fold_scope(scope)):
        return []
    places = {op.id: place for place, op in enumerate(module.walk(module.find_op(scope)))}
    return sorted(found, key=lambda box: (places[box.members[0]], box.depth))


def find_layers(
    visibility: Visibility, scope: int, opened: frozenset[tuple[int, int]], progress: Progress
) -> dict[int, LayerBox]:
    """The box that each op is folded in. `opened` has an op and a `depth` for each layer to leave open."""
    finder = _Finder(visibility, opened, progress, looks_inside=False)
    return {id: box for box in finder.fold_scope(scope) for id in box.members}


class _Finder:
    def __init__(
        self,
        visibility: Visibility,
        opened: frozenset[tuple[int, int]],
        progress: Progress,
        looks_inside: bool,
    ) -> None:
        self._found: list[LayerBox] = []
        self._visibility, self._opened, self._progress = visibility._replace(chips=True), opened, progress
        self._looks_inside = looks_inside
        self._tokens: dict[Hashable, str] = {}
        self._names: dict[str, str] = {}

    def fold_scope(self, scope: int) -> list[LayerBox]:
        visibility, union = self._visibility, self._visibility.union
        pending, entered = [scope or union.history.root], set[int]()
        while pending:
            if (holder := pending.pop()) in entered:  # it moves between the steps, or the trace is damaged
                continue
            entered.add(holder)
            inner: list[int] = []
            for block in chain(*regions_of(union.ops(holder))):
                visibility.order.fetch(block)
                ids, before = list(visibility.ops_in(block)), len(self._found)
                self._fold_block(ids)
                boxed = {id for box in self._found[before:] for id in box.members}
                inner += (id for id in ids if id in union.history.holders and id not in boxed)
            latest = (op for id in reversed(inner) for _, op in union.ops(id)[-1:])
            pending += (op.id for op in latest if visibility.is_open(op))
        return self._found

    def _fold_block(self, ids: list[int]) -> None:
        if len(ids) >= FEWEST_OPS:
            read = (self._entry(place, id) for place, id in enumerate(self._progress.checking(ids)))
            entries = list(filter(None, read))
            # A return stays in view, unless it would be a wall of chips.
            if entries and entries[-1].op.name in traits.TERMINATOR and len(entries[-1].takes) <= MOST_WIRES:
                entries.pop()
            self._fold(ids, entries, 0, 0)

    def _entry(self, place: int, id: int) -> _Entry | None:
        versions = self._visibility.union.ops(id)
        if not versions or self._visibility.is_leaf_op(op := versions[-1][1]):
            return None
        if op.regions and op.symbol is not None:
            return _Entry(place, op, self._token(id), (), (), True)
        taken = self._visibility.union.module(versions[-1][0]).operand_types(op)
        if op.regions:
            versions = versions + nested_versions(self._visibility, versions)
        look = tuple((mask, each.name, *[value.type for value in each.results]) for mask, each in versions)
        takes = tuple(value for _, each in versions for value in each.operands)
        gives = tuple(value.id for _, each in versions for value in each.results)
        changes = any(mask != ALWAYS for mask, _ in versions)
        return _Entry(place, op, self._token((look, *taken)), takes, gives, changes)

    def _name(self, layer: Sequence[_Entry]) -> str:
        if len(layer) == 1:
            return layer[0].op.name
        turn, letter = divmod(len(self._names), 26)
        look = "".join(entry.token for entry in layer)
        return self._names.setdefault(look, f"layer {chr(ord('A') + letter)}{turn or ''}")

    def _token(self, look: Hashable) -> str:
        return self._tokens.setdefault(look, chr(len(self._tokens) % (sys.maxunicode + 1)))

    def _fold(self, ids: list[int], entries: Sequence[_Entry], first: int, depth: int) -> None:
        """`first` is the place of the first op. Chips belong with the op that follows them."""

        def place(index: int) -> int:
            return entries[index - 1].place + 1 if index else first

        def is_open(start: int, end: int) -> bool:
            return any((id, depth) in self._opened for id in ids[place(start) : place(end)])

        def add(start: int, end: int, name: str, count: int) -> None:
            members = tuple(ids[place(start) : place(end)])
            if len(members) > 1:
                each = members[len(members) - (place(end) - place(end - (end - start) // count)) :]
                self._found.append(LayerBox(members, name, count, each, depth))

        runs, end = _runs(entries, self._progress), 0
        left = len(entries) - sum(run.end - run.start for run in runs)
        longest = LONGEST_UNFOLDED if left <= len(entries) / 2 or left > MOST_UNFOLDED else left
        # Named before any is opened, so that opening one renames no other.
        names = {run: self._name(entries[run.start : run.start + run.period]) for run in runs}
        for run in [*runs, _Run(len(entries), 0, 0)] if runs else ():
            for is_plain, group in groupby(range(end, run.start), lambda index: not entries[index].stays):
                stretch = list(group)
                if is_plain and len(stretch) > longest and not is_open(stretch[0], stretch[-1] + 1):
                    add(stretch[0], stretch[-1] + 1, "", 1)
            end = run.end
            if not run.repeats:
                break
            spans = pairwise(range(run.start, run.end + 1, run.period))
            for opens, layers in groupby(spans, lambda span: is_open(*span)):
                alike = list(layers)
                if not opens:
                    add(alike[0][0], alike[-1][1], names[run], len(alike))
                for start, stop in alike if opens else alike[: self._looks_inside]:
                    self._fold(ids, entries[start:stop], place(start), depth + 1)


def _runs(entries: Sequence[_Entry], progress: Progress) -> list[_Run]:
    """Those that hide the most ops come first, and the others keep what is left. In source order."""
    fewest = min(max(len(entries) // 4, FEWEST_OPS), ENOUGH_OPS)
    text, crossing = "".join(entry.token for entry in entries), _crossing(entries)
    taken: list[_Run] = []
    waiting: list[tuple[int, int, int, int]] = []

    def offer(start: int, end: int, period: int) -> None:
        if (count := (end - start) // period) > 1 and count * period >= fewest:
            heapq.heappush(waiting, ((1 - count) * period, period, start, end))

    for stretch in _periodic(text, progress):
        offer(*stretch)
    while waiting:
        progress.check()
        _, period, start, end = heapq.heappop(waiting)
        if clash := next((run for run in taken if run.start < end and start < run.end), None):
            offer(start, clash.start, period)
            offer(clash.end, end, period)
            continue
        count, slack = divmod(end - start, period)
        # A layer begins where the fewest values pass, which is between two residual blocks.
        start = min(
            range(start, start + slack + 1), key=lambda at: crossing[at] + crossing[at + count * period]
        )
        starts = range(start, start + count * period, period)
        wirings = {at: _wiring(entries[at : at + period]) for at in starts}
        groups = [list(each) for _, each in groupby(starts, wirings.get)]
        if len(groups) == 1:
            taken.append(_Run(start, period, count))
        for group in groups * (len(groups) > 1):
            offer(group[0], group[-1] + period, period)
    return sorted(taken)


def _periodic(text: str, progress: Progress) -> Iterator[tuple[int, int, int]]:
    """The start, end and period of each longest stretch that repeats at least once."""
    whole: dict[tuple[int, int], int] = {}
    for period in range(1, min(len(text) // 2, LONGEST_LAYER) + 1):
        progress.check()
        end = 0
        # Such a stretch has a multiple of the period at which the text agrees with itself a period on.
        for at in range(0, len(text) - period, period):
            if at + period >= end and text[at] == text[at + period]:
                after = _agreeing(text, at, period, len(text) - period - at, 1)
                before = _agreeing(text, at, period, min(at, period), -1)
                start, end = at - before, at + after + period
                if before + after >= period and whole.setdefault((start, end), period) == period:
                    yield start, end, period


def _agreeing(text: str, at: int, period: int, most: int, direction: int) -> int:
    """For how many characters, from `at` on or back, the text equals itself a period later."""

    def differs(length: int) -> bool:
        start = at if direction > 0 else at - length
        return not text.startswith(text[start : start + length], start + period)

    bound = 2
    while bound < most and not differs(bound):
        bound *= 4
    return bisect_left(range(1, min(bound, most) + 1), True, key=differs)


def _crossing(entries: Sequence[_Entry]) -> list[int]:
    """For the place before each entry, and the end, how many values are made above it and used below."""
    made = {value: index for index, entry in enumerate(entries) for value in entry.gives}
    last = {value: index for index, entry in enumerate(entries) for value in entry.takes if value in made}
    steps = [0] * (len(entries) + 1)
    for value, index in last.items():
        if index > made[value]:
            steps[made[value] + 1] += 1
            steps[index + 1] -= 1
    return list(accumulate(steps))


def _wiring(layer: Sequence[_Entry]) -> list[int | None]:
    """Which of the layer's own values each operand is."""
    own = {value: number for number, value in enumerate(chain(*(entry.gives for entry in layer)))}
    return [own.get(value) for entry in layer for value in entry.takes]
