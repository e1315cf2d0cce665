"""A step in the rewrite view as a whole picture, for export."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from irviz.drawing.cards import Fit
from irviz.drawing.headings import TEXT_SIZE, captioned, remark
from irviz.drawing.ir_text import draw_text, ir_lines
from irviz.drawing.legend import role_legend, values_legend
from irviz.drawing.picture_layout import MARGIN, Part, arranged, fits, room_of
from irviz.drawing.rewrite_drawer import RewriteDrawer
from irviz.drawing.rewrite_layout import lay_out_side
from irviz.drawing.rewrite_sides import LaidOutChange, arrange, lay_out_change
from irviz.drawing.shapes import Drawing, Label, Shape, moved, text_width
from irviz.drawing.view import View
from irviz.errors import UsageError
from irviz.graph.marks import Mark, Role
from irviz.graph.rewrite import WHOLE, Change, Rewrite, find_rewrite
from irviz.ir import traits
from irviz.progress import Progress
from irviz.trace import Trace

PAGE = (1000.0, 750.0)
"""An export is arranged to read best on a page of this shape."""
MOST_CHANGES = 12
"""An export shows this many of a step's changes, unless it is told which."""
EVERY_CHANGE = range(1, sys.maxsize)


def chosen_changes(rewrite: Rewrite, scope: int, numbers: range | None) -> dict[int, Change]:
    """The changes within an op that have these numbers, or the first few. Numbers count all the step's."""
    changes = enumerate(rewrite.changes or [Change(())], 1)
    wanted = (each for each in changes if each[0] in (numbers or EVERY_CHANGE))
    within = (each for each in wanted if rewrite.is_within(each[1], scope))
    chosen = dict(islice(within, None if numbers else MOST_CHANGES))
    if not chosen and numbers and numbers != EVERY_CHANGE:
        count = max(len(rewrite.changes), 1)
        reason = f": step {rewrite.last} has {count:,}" if numbers.start > count else " in that function"
        raise UsageError(f"there is no change {numbers.start:,}{reason}", rewrite.trace.source.file)
    return chosen or {0: Change(())}


def draw_rewrite(
    trace: Trace,
    first: int,
    last: int,
    view: View,
    numbers: range | None = None,
    progress: Progress | None = None,
) -> Drawing:
    """The changes between two steps, one above the other, with a caption and a legend."""
    progress = progress or Progress()
    rewrite, theme = find_rewrite(trace, first, last, progress), view.theme
    changes, count = chosen_changes(rewrite, view.scope, numbers), len(rewrite.changes)
    parts: list[Drawing] = []
    roles: set[Role] = set()
    wires: set[str] = set()
    for number, change in progress.checking(changes.items()):
        shown = _folded_to_fit(rewrite, change, view, progress)
        roles |= shown.roles
        wires |= shown.wire_kinds
        crumbs = [name for id, name in shown.crumbs if not (view.plain and _is_outer(rewrite, id))]
        words = [" › ".join(crumbs)]
        if count > 1 and number:
            words = [f"change {number:,} of {count:,}" * (not view.plain), *words, rewrite.title(change)]
        parts += remark(" · ".join(filter(None, words)), theme.muted, view), _draw_pair(shown, view)
    if len(changes) < count and 0 not in changes:
        is_run = max(changes) - min(changes) + 1 == len(changes)
        several = f"changes {min(changes):,} to {max(changes):,}" if is_run else f"{len(changes):,} changes"
        shown_numbers = several if len(changes) > 1 else "one change"
        parts.append(remark(f"This shows only {shown_numbers} of {count:,}.", theme.modified, view))
    parts.append(role_legend(roles, bool(rewrite.root), theme, wires, room_of(view)))
    parts += values_legend(view)
    return captioned(trace, first, last, parts, view)


def _is_outer(rewrite: Rewrite, id: int) -> bool:
    _, op = rewrite.first_version(id)
    return op.symbol is not None or op.name == traits.MODULE


def _folded_to_fit(rewrite: Rewrite, change: Change, view: View, progress: Progress) -> LaidOutChange:
    """Where wrapping is not enough, the bodies of ops that come or go are folded, from the inside out."""
    while True:
        shown = lay_out_change(rewrite, change, view, progress)
        wide = [
            side
            for number, side in enumerate(shown.excerpt.sides)
            if view.width and not fits([partial(_draw_side, shown, number, view)], view)
        ]
        innermost = {
            item.id
            for side in wide
            for item in side.walk()
            if item.bodies
            and item.role in WHOLE
            and not any(each.bodies for body in item.bodies for each in body.items)
        }
        if not innermost - view.unfolded - view.folded:
            return shown
        view = replace(view, folded=view.folded | innermost - view.unfolded)


def _draw_pair(shown: LaidOutChange, view: View) -> Drawing:
    graphs = [partial(_draw_side, shown, side, view) for side in (0, 1)]
    texts = [_text(shown, side, view) for side in (0, 1) if view.ir]
    return arranged(graphs, texts, view, arrange(shown.sides, *PAGE).is_stacked)


def _draw_side(shown: LaidOutChange, side: int, view: View, room: float) -> Drawing:
    layout = shown.sides[side]
    if layout.width > room or view.mlir_names:
        drawn = shown.excerpt.sides[side]
        steps = shown.excerpt.rewrite.first, shown.excerpt.rewrite.last
        layout = lay_out_side(drawn, Fit(room, view.mlir_names, view.values, steps))
    shapes: Iterator[Shape] = RewriteDrawer(view, shown.excerpt.rewrite.root).draw(layout)
    width, height = layout.width, layout.height
    if not layout.cards:
        shapes = iter([Label(0, 20, shown.absence(side), TEXT_SIZE, view.theme.muted)])
        width, height = text_width(shown.absence(side), TEXT_SIZE), 24
    return Drawing(max(width, 60) + 2 * MARGIN, height + MARGIN, moved(shapes, MARGIN, 0))


def _text(shown: LaidOutChange, side: int, view: View) -> Part:
    """Of the ops that are drawn, as cards or as chips."""
    drawn = shown.excerpt.sides[side]
    items = [item for item in drawn.walk() if item.kind in ("op", "user")]
    chips = [each for item in items for each in item.operands if each.kind == "leaf" and each.producer]
    roles = {each.producer.id: each.role for each in chips if each.producer}
    roles |= {item.id: item.role for item in items}
    roles |= {id: item.role for item in drawn.walk() if item.kind == "leaves" for id in item.members}
    whole = {item.id for item in items if item.role in WHOLE or (item.kind == "op" and not item.bodies)}
    rewrite = shown.excerpt.rewrite
    lines = ir_lines(rewrite.trace, drawn.module.step, roles, whole)
    marks: dict[int, Mark] = {}
    for op in filter(None, map(drawn.module.find_op, {line.op for line in lines})):
        holders = (roles.get(each.id) for each in drawn.module.ancestors(op))
        role = rewrite.roles.get(op.id) or roles.get(op.id) or next((r for r in holders if r in WHOLE), None)
        if role and role != "unused":
            marks[op.id] = role
    return partial(draw_text, lines, marks, view.theme)
