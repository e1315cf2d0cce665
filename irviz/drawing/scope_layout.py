"""A whole scope, as a column of bands that are each laid out only when someone looks at them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import accumulate, chain, islice
from operator import or_
from typing import NamedTuple

from irviz.drawing.band_layout import lay_out_band
from irviz.drawing.cards import Fit
from irviz.drawing.placed import BandLayout, PlacedNode, Wire
from irviz.drawing.theme import LIGHT
from irviz.drawing.view import View
from irviz.graph.bands import Band, BandNodes, BandStart, cut_bands
from irviz.graph.implicit_wires import MemoryEdges
from irviz.graph.nodes import place_leaves
from irviz.graph.order import UnitedOrder
from irviz.graph.repeats import find_layers
from irviz.graph.union import StepMasks, StepUnion, changed_between
from irviz.graph.visibility import Visibility, ops_around, ops_changed_inside
from irviz.ir import Module, Op
from irviz.layout.curves import smooth
from irviz.progress import Progress
from irviz.trace import Trace

REACH, REACH_IN_LARGE_MODULE = 4, 2
"""A value is wired to users up to this many bands on. Further ones name it in a chip."""
SEAM, SEAM_PER_WIRE, TALLEST_SEAM = 30.0, 3.0, 120.0
"""A seam is the gap below a band, where its wires bend towards the next."""
USERS_TRIED = 8
HEIGHT_PER_OP = 72.0
"""A guess, for bands that have not been laid out."""


class Spot(NamedTuple):
    """A node, and the index of the band that it is in."""

    band: int
    placed: PlacedNode


@dataclass(frozen=True, eq=False)
class ScopeLayout:
    """A scope's bands stacked from y = 0, as far as they are laid out. Any thread may read it."""

    visibility: Visibility
    bands: Sequence[Band]
    layouts: Sequence[BandLayout | None]
    final: frozenset[int]
    """The bands that are laid out. Another may have the layout that its ops had at nearby steps."""
    heights: Sequence[float]
    """Of each band with the seam below it. Until the band is laid out, this is a guess."""
    left: float
    right: float

    @cached_property
    def tops(self) -> list[float]:
        """Of each band, then the bottom of the last."""
        return list(accumulate(self.heights, initial=0.0))

    @property
    def is_complete(self) -> bool:
        return len(self.final) == len(self.bands)

    def seam(self, index: int) -> list[Wire]:
        """The wires from this band's bottom to the next band's top, in this band's coordinates."""
        above, below = self.layouts[index], self.layouts[index + 1] if index + 1 < len(self.layouts) else None
        if not (above and below):
            return []
        top, bottom = above.height, self.heights[index]
        return [
            end.wire(smooth([(end.x, top), (below.entries[value].x, bottom)]))
            for value, end in above.exits.items()
            if value in below.entries
        ]


def lay_out_scope(
    trace: Trace, steps: Sequence[int], view: View, progress: Progress | None = None
) -> ScopeLayout:
    """All of it at once, as an export needs."""
    progress = progress or Progress()
    builder = LayoutBuilder(trace, steps, view, progress)
    for index in range(len(builder.bands)):
        builder.lay_out(index, progress)
    return builder.result()


@dataclass
class _Made:
    """What has been made of a band, and the ids that were read to make it."""

    content: BandNodes
    seen: set[int]
    layout: BandLayout | None = None
    crossings: object = None
    """What entered and left the band when it was laid out."""


class LayoutBuilder:
    """Cuts a scope into bands, and lays them out on demand. One thread at a time may use it.

    The result depends only on the trace, the steps and the view. An earlier builder only saves work.
    """

    def __init__(
        self,
        trace: Trace,
        steps: Sequence[int],
        view: View,
        progress: Progress,
        earlier: "LayoutBuilder | None" = None,
    ) -> None:
        self.trace, self.steps, self.view = trace, steps, _geometry(view)
        self.visibility = _visibility(trace, steps, view)
        if view.fold_repeats and view.only is None:
            layers = find_layers(self.visibility, view.scope, view.opened_layers, progress)
            self.visibility = self.visibility._replace(layers=layers)
        self._memory = MemoryEdges(self.visibility.union)
        self.bands: list[Band] = []
        self._reach = REACH_IN_LARGE_MODULE if self.visibility.union.is_large else REACH
        self._heights: list[float] = []
        self._left = self._right = 0.0
        self._made: dict[int, _Made] = {}
        self._final: set[int] = set()
        self._crossings: dict[int, StepMasks] = {}
        self._last_found: int = earlier._last_found if earlier else 0
        known, made = self._unchanged_since(earlier) if earlier else ({}, {})
        for band in cut_bands(self.visibility, view.scope, known, framed=not view.plain):
            progress.check()
            self._append(band, made.get(band.start))

    def serves(self, trace: Trace, steps: Sequence[int], view: View) -> bool:
        return trace is self.trace and steps == self.steps and _geometry(view) == self.view

    def result(self) -> ScopeLayout:
        """What has been laid out so far."""
        layouts: list[BandLayout | None] = [None] * len(self.bands)
        for index, made in self._made.items():
            layouts[index] = made.layout
        final, heights = frozenset(self._final), tuple(self._heights)
        return ScopeLayout(self.visibility, self.bands, layouts, final, heights, self._left, self._right)

    def lay_out(self, index: int, progress: Progress) -> BandLayout:
        if index in self._final and (layout := self._made[index].layout):
            return layout
        stop = min(index + self._reach + 1, len(self.bands))
        for near in range(max(0, index - self._reach), stop):
            progress.check()
            if near not in self._made:
                seen: set[int] = set()
                content = self.bands[near].read(self.visibility.noting(seen), self._memory)
                self._made[near] = _Made(content, seen)
        made, entering, leaving = self._made[index], self._crossing(index), self._crossing(index + 1)
        on_right = {value for user in range(index + 1, stop) for value in self._made[user].content.on_right}
        on_right &= leaving.keys()
        crossings = list(entering.items()), list(leaving.items()), on_right
        if made.layout is None or made.crossings != crossings:
            visibility = self.visibility.noting(made.seen)
            nodes = place_leaves(visibility, made.content.nodes, made.content.needed)
            view, merged = self.view, self.view.merged
            values = view.values and view.values.reporting_to(progress)
            fit = Fit(view.width or math.inf, view.mlir_names, values, self.steps)
            layout = lay_out_band(visibility, nodes, entering, leaving, on_right, merged=merged, fit=fit)
            made.layout, made.crossings = layout.flatten(), crossings
            self._measure(index, layout)
        self._final.add(index)
        return made.layout

    def locate(self, id: int, step: int, progress: Progress) -> Spot | None:
        """The node that shows an op at a step: its own, a user's for a chip, or a folded op's."""
        bit, module = self.visibility.union.bit(step), self.trace.at(step)
        for op in self._stand_ins(id, module):
            nest = [op.id, *(each.id for each in module.ancestors(op))]
            for index in self._near_last_found():
                if op.id in self.bands[index].seen and self.bands[index].holds(nest):
                    for placed in self.lay_out(index, progress).placed_nodes:
                        node = placed.node
                        if node.step_mask & bit and (node.id == op.id or op.id in node.members):
                            self._last_found = index
                            return Spot(index, placed)
        return None

    def _near_last_found(self) -> Iterator[int]:
        """All the bands, beginning where the next step is likeliest to be."""
        start = max(0, min(self._last_found, len(self.bands)) - self._reach)
        return chain(range(start, len(self.bands)), reversed(range(start)))

    def _stand_ins(self, id: int, module: Module) -> Iterator[Op]:
        """The ops whose nodes could show this one, best first."""
        if (op := module.find_op(id)) is None:
            return
        itself = [op, *module.ancestors(op)]
        is_chip = self.visibility.chips and self.visibility.is_leaf_op(op)
        if not is_chip:
            yield op
        if self.visibility.is_leaf_op(op):
            for user in islice(module.iter_users(op.results[0].id), USERS_TRIED):
                yield from self._stand_ins(user.id, module)
        yield from itself[not is_chip :]

    def _append(self, band: Band, made: _Made | None) -> None:
        index = len(self.bands)
        self.bands.append(band)
        self._heights.append(band.rows * HEIGHT_PER_OP + SEAM)
        if made:
            self._made[index] = made
            if made.layout:
                self._measure(index, made.layout)

    def _measure(self, index: int, layout: BandLayout) -> None:
        self._heights[index] = layout.height + min(SEAM + SEAM_PER_WIRE * len(layout.exits), TALLEST_SEAM)
        self._left, self._right = min(self._left, layout.left), max(self._right, layout.right)

    def _unchanged_since(
        self, earlier: "LayoutBuilder"
    ) -> tuple[dict[BandStart, Band], dict[BandStart, _Made]]:
        """What the earlier builder has that no step between it and this one has touched."""
        same_folds = replace(earlier.view, folded=self.view.folded, unfolded=self.view.unfolded)
        if earlier.trace is not self.trace or same_folds != self.view:
            return {}, {}
        # A change to one layer alters how the others fold, and any change may alter every later value.
        if self.view.fold_repeats or self.view.values:
            return {}, {}
        ends = earlier.steps[0], earlier.steps[-1], self.steps[0], self.steps[-1]
        if (changed := changed_between(self.trace.history, min(ends), max(ends))) is None:
            return {}, {}
        old, new = earlier.visibility, self.visibility
        changed.update(old.opened ^ new.opened, old.folded ^ new.folded, old.holders ^ new.holders)
        known, made = {}, {}
        for index, band in enumerate(earlier.bands):
            if changed.isdisjoint(band.seen):
                known[band.start] = band
                if (kept := earlier._made.get(index)) and changed.isdisjoint(kept.seen):
                    made[band.start] = replace(kept, seen=set(kept.seen))
        return known, made

    def _crossing(self, index: int) -> StepMasks:
        """The values that enter this band from the one above, oldest first."""
        if index not in self._crossings:
            crossing = self._crossings[index] = {}
            for owner in range(max(0, index - self._reach), index):
                defined = self._made[owner].content.defined
                users = range(index, min(owner + self._reach + 1, len(self.bands)))
                needs = [self._made[user].content.needed for user in users]
                for value in filter(set().union(*needs).__contains__, defined):
                    if mask := defined[value] & reduce(or_, [needed.get(value, 0) for needed in needs]):
                        crossing[value] = crossing.get(value, 0) | mask
        return self._crossings[index]


def _visibility(trace: Trace, steps: Sequence[int], view: View) -> Visibility:
    union = StepUnion(trace.history, steps)
    holders = ops_around(union, view.only) if view.only else frozenset()
    opened = view.unfolded | holders | ops_changed_inside(trace, union) | {view.scope}
    folded = view.folded - {view.scope}
    return Visibility(
        union, UnitedOrder(union), opened, folded, view.folded_names, view.only, holders, view.chips
    )


def _geometry(view: View) -> View:
    """The view without the choices that move nothing."""
    return replace(view, kind="context", rings=0, color_by=View.color_by, cropped=False, theme=LIGHT)
