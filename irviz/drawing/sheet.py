"""A whole scope, as a column of bands that are each laid out only when someone looks at them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain
from operator import or_

from irviz.drawing.composer import Composer, Work
from irviz.drawing.panel import Figure, Panel, Wire
from irviz.drawing.theme import LIGHT
from irviz.drawing.view import View
from irviz.graph.lens import Lens, ops_around, ops_changed_inside
from irviz.graph.nodes import Whens, place_leaves
from irviz.graph.outline import Start, Stretch, outline
from irviz.graph.span import Span, changed_between
from irviz.ir import Module, Op
from irviz.layout.curves import smooth
from irviz.trace import Trace

REACH = 4
"""A value is wired to users up to this many bands on. Further ones name it in a chip."""
SEAM, SEAM_PER_WIRE, TALLEST_SEAM = 30.0, 3.0, 120.0
HEIGHT_PER_OP = 72.0
"""A guess, for bands that have not been laid out."""


class Sheet:
    """Its bands depend only on the trace, the steps and the view. An earlier sheet only saves work."""

    def __init__(self, trace: Trace, steps: Sequence[int], view: View) -> None:
        self.trace = trace
        self.steps = steps
        self.view = _geometry(view)
        span = Span(trace.history, steps)
        holders = ops_around(span, view.only) if view.only else frozenset()
        opened = view.unfolded | holders | ops_changed_inside(trace, span) | {view.scope}
        self.lens = Lens(
            span, opened, view.folded - {view.scope}, view.folded_names, view.only, holders, view.chips
        )
        self.stretches: list[Stretch] = []
        self._bands: dict[int, Panel] = {}
        self._crossings: dict[int, Whens] = {}
        self._made: dict[Stretch, tuple[object, Panel]] = {}
        """The last band made of each stretch, and the crossings that it was made for."""

    def serves(self, trace: Trace, steps: Sequence[int], view: View) -> bool:
        return trace is self.trace and steps == self.steps and _geometry(view) == self.view

    def prepare(self, earlier: "Sheet | None" = None) -> Work[None]:
        """Cut the scope into stretches. This must be finished before anything else is asked."""
        for stretch in outline(self.lens, self.view.scope, self._spared(earlier) if earlier else {}):
            self.stretches.append(stretch)
            if earlier and stretch in earlier._made:
                self._made[stretch] = earlier._made[stretch]
            yield

    def band(self, index: int) -> Panel | None:
        """The band, if it has been laid out."""
        return self._bands.get(index)

    def likely_band(self, index: int) -> Panel | None:
        """The band, or else the one that an earlier sheet made of the same ops."""
        made = self._made.get(self.stretches[index])
        return made[1] if made else None

    def build(self, index: int) -> Work[Panel]:
        if index not in self._bands:
            for near in self.stretches[max(0, index - REACH) : index + REACH + 1]:
                near.flow(self.lens)
                yield
            stretch, entering, leaving = (
                self.stretches[index],
                self._crossing(index),
                self._crossing(index + 1),
            )
            crossings = list(entering.items()), list(leaving.items())
            if stretch not in self._made or self._made[stretch][0] != crossings:
                lens = self.lens.noting(stretch.seen)
                flow = stretch.flow(self.lens)
                nodes = place_leaves(lens, flow.nodes, flow.needed)
                band = yield from Composer(lens, self.view.merged).panel(nodes, entering, leaving)
                self._made[stretch] = crossings, band.flatten()
            self._bands[index] = self._made[stretch][1]
        return self._bands[index]

    def height(self, index: int) -> float:
        """Of a band and the seam below it. Until the band is laid out, this is a guess."""
        band = self.likely_band(index)
        if band is None:
            return self.stretches[index].rows * HEIGHT_PER_OP + SEAM
        return band.height + min(SEAM + SEAM_PER_WIRE * len(band.exits), TALLEST_SEAM)

    def seam(self, index: int) -> list[Wire]:
        """The wires from this band's bottom to the next band's top, in this band's coordinates."""
        above = self.likely_band(index)
        below = self.likely_band(index + 1) if index + 1 < len(self.stretches) else None
        if not (above and below):
            return []
        bottom = self.height(index)
        return [
            Wire(
                smooth([(end.x, above.height), (below.entries[value].x, bottom)]),
                end.when,
                "pass",
                end.source,
            )
            for value, end in above.exits.items()
            if value in below.entries
        ]

    def locate(self, id: int, module: Module) -> Work[tuple[int, Figure] | None]:
        """The band and figure that show an op at a step: its own, a user's for a chip, or a folded op's."""
        bit = self.lens.span.bit(module.step)
        for op in self._stand_ins(id, module):
            for index, stretch in enumerate(self.stretches):
                if op.id in stretch.seen and stretch.holds(
                    [op.id, *(each.id for each in module.ancestors(op))]
                ):
                    band = yield from self.build(index)
                    for figure in band.figures:
                        if figure.node.when & bit and (
                            figure.node.id == op.id or op.id in figure.node.members
                        ):
                            return index, figure
        return None

    def _stand_ins(self, id: int, module: Module) -> Iterator[Op]:
        if op := module.find_op(id):
            yield op
            users = [op]
            while users and self.lens.is_leaf_op(users[0]):
                users = [user for user in module.users(users[0].results[0].id)[:8] if user.id != users[0].id]
                for user in users:
                    yield from chain([user], module.ancestors(user) if user.parent != op.parent else ())
            yield from module.ancestors(op)

    def _spared(self, earlier: "Sheet") -> dict[Start, Stretch]:
        """The earlier sheet's stretches that nothing between it and this one has touched."""
        same_folds = replace(earlier.view, folded=self.view.folded, unfolded=self.view.unfolded)
        if earlier.trace is not self.trace or same_folds != self.view:
            return {}
        ends = earlier.steps[0], earlier.steps[-1], self.steps[0], self.steps[-1]
        changed = changed_between(self.trace.history, min(ends), max(ends))
        if changed is None:
            return {}
        old, new = earlier.lens, self.lens
        changed.update(old.opened ^ new.opened, old.folded ^ new.folded, old.holders ^ new.holders)
        return {stretch.start: stretch for stretch in earlier.stretches if changed.isdisjoint(stretch.seen)}

    def _crossing(self, index: int) -> Whens:
        """The values that enter this band from the one above, oldest first."""
        if index not in self._crossings:
            crossing = self._crossings[index] = {}
            for owner in range(max(0, index - REACH), index):
                defined = self.stretches[owner].flow(self.lens).defined
                needs = [user.flow(self.lens).needed for user in self.stretches[index : owner + REACH + 1]]
                for value in filter(set().union(*needs).__contains__, defined):
                    if when := defined[value] & reduce(or_, [needed.get(value, 0) for needed in needs]):
                        crossing[value] = crossing.get(value, 0) | when
        return self._crossings[index]


def _geometry(view: View) -> View:
    """The view without the choices that move nothing."""
    return replace(view, color_by="dialect", cropped=False, theme=LIGHT)
