"""The ops that a query finds at any step, and when. No step is replayed.

Most terms are tested once for each form, and the store lists when each op has that form. Only the ops that a
name, a location or a line may decide are fetched.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial
from itertools import chain
from typing import Literal, NamedTuple

from irviz.ir import Block, History, traits
from irviz.progress import Progress
from irviz.search.query import LONGEST_SEARCHED, TYPE_FIELDS, Query, Term
from irviz.search.steps import StepEvents
from irviz.text.wording import counted
from irviz.trace import Trace

_CACHED_STEPS = 256
_MOST_NAMED_SPANS = 3

Beginning = Literal["input", "made", "changed"]
Ending = Literal["erased", "changed"]


class Span(NamedTuple):
    """An op matches after each step from `first` to `last`."""

    first: int
    last: int
    began: Beginning
    ended: Ending | None
    """By the step after `last`; None if there is no such step."""


class Found(NamedTuple):
    id: int
    name: str
    line: int
    """Where the op itself was written; 0 if it wasn't."""
    spans: list[Span]
    steps: tuple[int, ...] = ()
    """Those that did to it what the query asks for, if it asks."""

    def matches_at(self, step: int) -> bool:
        return any(span.first <= step <= span.last for span in self.spans)


class Results:
    def __init__(self, query: Query, last_step: int, found: list[Found]) -> None:
        self.query, self.found = query, found
        self.last_step = last_step
        """A trace that is being recorded may have more by now."""
        self.ranges: list[tuple[int, int]] = []
        """The first and last of each run of steps after which some op matches."""
        self._spans: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        """By the power of two above their length, so that `at` looks at few besides those it finds."""
        for span in sorted((span.first, span.last, each.id) for each in found for span in each.spans):
            first, last, _ = span
            self._spans[1 << (last - first).bit_length()].append(span)
            if not self.ranges or first > self.ranges[-1][1] + 1:
                self.ranges.append((first, last))
            elif last > self.ranges[-1][1]:
                self.ranges[-1] = self.ranges[-1][0], last

    @cached_property
    def events(self) -> dict[int, Counter[str]]:
        """For each step, how many of the ops it made, changed and erased."""
        counts: dict[int, Counter[str]] = defaultdict(Counter)
        for each in self.found:
            events = dict.fromkeys(each.steps, "changed")
            for span in each.spans:
                events |= {span.first: span.began} | ({span.last + 1: span.ended} if span.ended else {})
            for step in each.steps or events.keys() - {0}:
                counts[step][events[step]] += 1
        return counts

    def at(self, step: int) -> list[int]:
        """The ids of the ops that match after this step, in no order."""
        near = (
            spans[bisect_left(spans, (step - length,)) : bisect_left(spans, (step + 1,))]
            for length, spans in self._spans.items()
        )
        return [id for _, last, id in chain(*near) if step <= last]

    def nearest_step(self, step: int) -> int:
        """The next at which some op matches, else the latest before. There must be one."""
        return next((max(first, step) for first, last in self.ranges if last >= step), self.ranges[-1][1])

    def elsewhere(self) -> str:
        """For a step at which nothing matches: `it does at steps 3–9 and 12`."""
        if not self.ranges:
            return "nor at any other"
        named = [f"{a:,}" if a == b else f"{a:,}–{b:,}" for a, b in self.ranges[:_MOST_NAMED_SPANS]]
        if more := len(self.ranges) - len(named):
            named.append(counted(more, "more range"))
        listed = " and ".join(filter(None, (", ".join(named[:-1]), named[-1])))
        is_one = self.ranges[0][0] == self.ranges[-1][1]
        return f"but some do at step{'s' * (not is_one)} {listed}"


def search(trace: Trace, query: Query, progress: Progress | None = None) -> Results:
    """In the order in which they first match. An empty query finds nothing."""
    progress, history, last = progress or Progress(), trace.history, len(trace.steps)
    anywhere = Query(term for term in query.op_terms if term.field != "function")
    found = _by_form(history, anywhere, last, progress) if query else {}
    fetched = {id for term in anywhere.terms for id in _decided_by_record(history, term)}
    if asks_function := len(anywhere.terms) < len(query.op_terms):
        fetched.update(found)
    moves = cache(partial(_moves_around, history))
    for id in progress.checking(sorted(fetched)):
        found.pop(id, None)
        steps = {0, *history.op_steps(id)}
        versions = list(filter(None, [history.op(id, step) for step in steps]))
        steps.update(*map(history.block_steps, {block for op in versions for block in op.blocks}))
        steps.update(*(moves(op.parent) for op in versions if asks_function))
        if each := _by_record(trace, query, id, sorted(step for step in steps if step <= last), last):
            found[id] = each
    ordered = sorted(found.values(), key=lambda each: (each.spans[0].first, each.id))
    if len(query.op_terms) < len(query.terms):
        ordered = list(_with_events(trace, query, progress.checking(ordered)))
    return Results(query, last, ordered)


def _by_form(history: History, query: Query, last: int, progress: Progress) -> dict[int, Found]:
    forms = history.forms(LONGEST_SEARCHED)
    chosen = [
        index for index, form in enumerate(progress.checking(forms)) if query.matches_form(history, form)
    ]
    lifetimes = sorted(progress.checking(history.lifetimes(chosen)), key=lambda each: each.first)
    found: dict[int, Found] = {}
    for id, form, first, end, line, made, erased in progress.checking(lifetimes):
        if first > last:
            break
        began: Beginning = "input" if not first else "made" if made else "changed"
        if end is None or end > last:
            span = Span(first, last, began, None)
        else:
            span = Span(first, end - 1, began, "erased" if erased else "changed")
        if (known := found.get(id)) is None:
            found[id] = Found(id, forms[form].name, line, [span])
        elif (earlier := known.spans[-1]).last + 1 == first:
            known.spans[-1] = Span(earlier.first, span.last, earlier.began, span.ended)
        else:
            known.spans.append(span)
    return found


def _decided_by_record(history: History, term: Term) -> Iterator[int]:
    """At least the ops of which the term `fits_record` at some step."""
    if term.field in ("", "loc"):
        yield from history.ops_located(term.fits_location)
    if term.field in ("", "value"):
        for owner in history.owners_named(term.value_test()):
            yield from {block.parent for block in _block_versions(history, owner)} or [owner]
    if term.field in TYPE_FIELDS:
        yield from (id for id, blocks in _later_blocks(history) if term.fits_arguments(history, blocks))
    if term.field == "id":
        yield from map(int, term.words)
    if term.field == "line":
        lines = set(map(int, term.words))
        every = history.lifetimes(range(len(history.forms(0))))
        yield from (each.op for each in every if each.line in lines)


def _later_blocks(history: History) -> Iterator[tuple[int, list[Block]]]:
    """Each op that ever has blocks besides entry blocks, with every version of those."""
    for id, name in history.holders.items():
        if name not in traits.STARTS_FOLDED:  # which are most of a model's, and have one block
            ops = filter(None, (history.op(id, step) for step in (0, *history.op_steps(id))))
            if ids := {block for op in ops for region in op.regions for block in region[1:]}:
                yield id, [block for each in ids for block in _block_versions(history, each)]


def _block_versions(history: History, id: int) -> Iterator[Block]:
    return filter(None, (history.block(id, step) for step in (0, *history.block_steps(id))))


def _moves_around(history: History, block: int) -> set[int]:
    """The steps that move this block, or move or rename anything around it."""
    steps, pending = set[int](), [block]
    for id in pending:
        place: tuple[int, str | None] | None = None
        for step in (0, *(history.op_steps(id) or history.block_steps(id))):
            op = history.op(id, step)
            if record := op or history.block(id, step):
                if place != (place := (record.parent, op.symbol if op else None)):
                    steps.add(step)
                if record.parent and record.parent not in pending:
                    pending.append(record.parent)
    return steps


def _by_record(trace: Trace, query: Query, id: int, steps: list[int], last: int) -> Found | None:
    """`steps` are those at which the answer may change."""
    found, existed = None, False
    for step in steps:
        module = trace.at(step)
        op = module.find_op(id)
        is_open = found is not None and found.spans[-1].ended is None
        if op and query.matches_op(module, op):
            found = found or Found(id, op.name, op.line, [])
            if not is_open:
                found.spans.append(
                    Span(step, last, "changed" if existed else "made" if step else "input", None)
                )
        elif found and is_open:
            found.spans[-1] = found.spans[-1]._replace(last=step - 1, ended="changed" if op else "erased")
        existed = op is not None
    return found


def _with_events(trace: Trace, query: Query, found: Iterable[Found]) -> Iterator[Found]:
    """Those to which a step that the query chooses did what it asks for."""
    events_at = lru_cache(_CACHED_STEPS)(lambda number: StepEvents(trace, number, query))
    is_chosen = cache(lambda number: query.matches_step(trace, trace.steps.summary(number)))
    wanted, asked = query.wanted_events, query.wanted_events | query.unwanted_events
    spans_tell = asked <= {"made", "erased"} and (wanted or not query.step_terms)
    for each in found:
        events: dict[int, set[str]] = {}
        if spans_tell:
            events |= {span.first: {"made"} for span in each.spans if span.began == "made"}
            events |= {span.last + 1: {"erased"} for span in each.spans if span.ended == "erased"}
            events = {step: what for step, what in events.items() if is_chosen(step)}
        else:
            for step in filter(is_chosen, trace.steps.about(each.id)):
                if what := events_at(step).of(each.id):
                    events[step] = what
        if not query.matches_events(set().union(*events.values())):
            continue
        if wanted or (query.step_terms and not asked):
            if steps := sorted(step for step, what in events.items() if what & wanted or not wanted):
                yield each._replace(steps=tuple(steps))
        else:
            yield each
