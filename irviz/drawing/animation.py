"""Rewrites as a series of scenes in one layout, so that only what a rewrite changes ever moves.

Only a rewrite that splits or merges blocks starts another layout.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from irviz.drawing.context_picture import near_change, opened_apart
from irviz.drawing.drawer import Side, SideDrawer
from irviz.drawing.headings import doubts_about
from irviz.drawing.placed import PlacedNode, Wire
from irviz.drawing.scope_drawing import draw_scope
from irviz.drawing.scope_layout import ScopeLayout, lay_out_scope
from irviz.drawing.shapes import Box, Drawing, Shape, moved
from irviz.drawing.view import View
from irviz.graph.dead_ops import Deaths
from irviz.graph.marks import MARKS, Mark, Marks
from irviz.graph.ops import holds_at_most
from irviz.graph.union import StepUnion
from irviz.graph.visibility import ops_changed_inside
from irviz.progress import Progress
from irviz.trace import Trace
from irviz.trace.paths import without_folders

UNCROPPED_OPS = 30
"""A scope this small is shown whole. Of a larger one, only what is near some rewrite."""


class Scene(NamedTuple):
    kind: Literal["start", "before", "between", "after", "end"]
    """`between` has only what its before and its after have in common."""
    title: str
    subtitle: str
    doubts: str
    """Why the picture may not be the compiler's own IR. No style leaves this out."""
    shapes: list[Shape]
    done: float
    """The share of the rewrites that have been made."""
    changed: Sequence[Box] = ()
    """The cards to keep in sight."""
    also: Sequence[Box] = ()
    """Cards to have in sight too, if there is room for all."""


class Span(NamedTuple):
    """The steps after `first` up to `last`: a rewrite, and those that only erase dead ops around it."""

    first: int
    last: int
    rewrite: int
    """The first rewrite among them; 0 if there is none."""
    is_combined: bool = False
    """There are more."""


def without_dead_steps(trace: Trace, spans: Iterable[tuple[int, int]]) -> list[Span]:
    """A dead step, or one that changes no op, is joined to the rewrite before it, or else to the next."""

    def is_rewrite(number: int) -> bool:
        step = trace.steps.summary(number)
        # A driver's own step that only moves ops is its hoisting of constants, which a graph doesn't show.
        return step.kind != "dead" and any(step.counts[:3] if step.kind == "other" else step.counts)

    found: list[Span] = []
    for first, last in spans:
        rewrite, *others = list(filter(is_rewrite, range(first + 1, last + 1))) or [0]
        if found and found[-1].last == first and not (rewrite and found[-1].rewrite):
            found[-1] = found[-1]._replace(last=last, rewrite=found[-1].rewrite or rewrite)
        elif first < last:
            found.append(Span(first, last, rewrite, bool(others)))
    return [span for span in found if span.rewrite] or found


class Animation:
    def __init__(
        self, trace: Trace, spans: Sequence[Span], view: View, room: float, progress: Progress
    ) -> None:
        self._trace, self._spans, self._progress = trace, spans, progress
        self._steps = sorted({step for span in spans for step in span[:2]}) or [0]
        opened = (
            ops_changed_inside(trace, StepUnion(trace.history, (span.rewrite - 1, span.rewrite)))
            for span in progress.checking(spans)
            if span.rewrite
        )
        apart = {span.last: opened_apart(trace, span.first, span.last, view) for span in spans}
        view = replace(view, unfolded=view.unfolded.union(*opened, *apart.values()))
        if view.cropped and spans and not holds_at_most(trace.at(self._steps[0]), view.scope, UNCROPPED_OPS):
            near = (
                near_change(trace, Marks(trace, first, last), trace.changes(first, last, progress))
                for first, last, *_ in spans
            )
            view = replace(view, only=frozenset().union(*near) or None)
        self._view, self._room = view, room
        runs: list[list[int]] = [[]]
        for step in self._steps:
            runs += [[]] if apart.get(step) else []
            runs[-1].append(step)
        self._layouts: dict[int, ScopeLayout] = {}
        stills = []
        for run in runs:
            layout = lay_out_scope(trace, run, replace(view, width=round(room)), progress)
            self._layouts |= dict.fromkeys(run, layout)
            drawer = SideDrawer(layout.visibility.union, Marks(trace, run[0], run[0]), view, "after")
            stills.append(draw_scope(layout, drawer, room))
        self.layout = self._layouts[self._steps[0]]
        self._width, height = max(each.width for each in stills), max(each.height for each in stills)
        self.start = Drawing(self._width, height, self._centered(stills[0]))
        """The graph before the first rewrite, as large as every scene."""

    def scenes(self) -> Iterator[Scene]:
        trace, count, (first, *_) = self._trace, len(self._spans), self._steps
        remark = "" if count else "no rewrite applied"
        start = Scene("start", f"After step {first}" if first else "Input", remark, "", self.start.shapes, 0)
        if not count:
            yield start
            return
        for number, span in enumerate(self._spans, 1):
            before, after = (self._draw(span, side) for side in ("before", "after"))
            kept = set(after)
            old, new = _changed_cards(before), _changed_cards(after)
            if number == 1:
                yield start._replace(changed=old or new, also=_cards(start.shapes))
            scene = Scene(
                "before", *self._caption(span, number), before, (number - 1) / count, old or new, new
            )
            yield scene
            yield scene._replace(kind="between", shapes=[shape for shape in before if shape in kept])
            yield scene._replace(
                kind="after", shapes=after, done=number / count, changed=new or old, also=old
            )
        last = self._steps[-1]
        is_cut_short = trace.error or any(each.kind == "limit" for each in trace.findings)
        title = "Result" if last == len(trace.steps) and not is_cut_short else f"After step {last}"
        shapes = self._draw(Span(last, last, 0), "after")
        yield Scene(
            "end", title, "", "inexact" * (not trace.step(last).exact), shapes, 1, new, _cards(shapes)
        )

    def _draw(self, span: Span, side: Side) -> list[Shape]:
        marks = _LiveMarks(self._trace, span, self._steps[0], self._progress)
        layout = self._layouts[span.first if side == "before" else span.last]
        drawer = _LiveDrawer(layout.visibility.union, marks, self._view, side)
        return self._centered(draw_scope(layout, drawer, self._room))

    def _centered(self, graph: Drawing) -> list[Shape]:
        return moved(graph.shapes, round((self._width - graph.width) / 2), 0)

    def _caption(self, span: Span, number: int) -> tuple[str, str, str]:
        trace, step = self._trace, self._trace.steps.summary(span.rewrite or span.last)
        title = trace.caption(span.rewrite) if span.rewrite else "Dead ops are erased"
        words = [f"{number:,} of {len(self._spans):,}", f"step {step.number}", trace.pass_name(step)]
        if span.is_combined:
            title, words = f"Steps {span.first + 1} to {span.last}", []
        doubts = doubts_about(trace, step.number, span[:2])
        return without_folders(title), without_folders(" · ".join(words)), " · ".join(doubts)


def _cards(shapes: Iterable[Shape]) -> list[Box]:
    return [shape for shape in shapes if isinstance(shape, Box) and shape.op and "frame" not in shape.kind]


def _changed_cards(shapes: Iterable[Shape]) -> list[Box]:
    """Those that come or go, if any do. A value's many users can lie anywhere."""
    cards = _cards(shapes)
    for marks in (MARKS[:2], MARKS):
        if found := [card for card in cards if any(mark in card.kind for mark in marks)]:
            return found
    return []


class _LiveMarks(Marks):
    """An op goes with the rewrite that leaves it dead, however much later the compiler erases it.

    One that is dead from the start is in no rewrite, unless erasing such ops is all that happens.
    """

    def __init__(self, trace: Trace, span: Span, start: int, progress: Progress) -> None:
        super().__init__(trace, span.first, span.last)
        self.root = (
            Marks(trace, span.rewrite - 1, span.rewrite).root if span.rewrite and not span.is_combined else 0
        )
        self._dead = {
            step: (trace.at(step), Deaths(trace, step, progress))
            for step in span[:2]
            if step != start or span.rewrite
        }

    def is_gone(self, id: int, step: int) -> bool:
        if step not in self._dead:
            return False
        module, deaths = self._dead[step]
        op = module.find_op(id)
        return op is not None and any(map(deaths.erased_at, (op, *module.ancestors(op))))

    def of(self, id: int) -> Mark | None:
        return "erased" if self.first != self.last and self.is_gone(id, self.last) else super().of(id)

    def is_dead(self, id: int, step: int) -> bool:
        return False


class _LiveDrawer(SideDrawer):
    marks: _LiveMarks

    def draw_band(self, placed_nodes: Iterable[PlacedNode], wires: Iterable[Wire]) -> Iterator[Shape]:
        step = self.marks.first if self.side == "before" else self.marks.last
        placed_nodes = [placed for placed in placed_nodes if placed.node.step_mask & self.shown]
        gone = {placed.node.id for placed in placed_nodes if self.marks.is_gone(placed.node.id, step)}
        # Blocks and arguments are not ops, and go with the frame that they lie in.
        frames = [placed for placed in placed_nodes if placed.is_ground and placed.node.id in gone]
        gone.update(
            placed.node.id for placed in placed_nodes if any(_holds(frame, placed) for frame in frames)
        )
        return super().draw_band(
            (placed for placed in placed_nodes if placed.node.id not in gone),
            (wire for wire in wires if wire.source not in gone and wire.target not in gone),
        )


def _holds(frame: PlacedNode, placed: PlacedNode) -> bool:
    return 0 < placed.x - frame.x < frame.card.width and 0 < placed.y - frame.y < frame.card.height
