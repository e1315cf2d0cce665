"""A change's two sides together: fitted to a window, or as a whole picture for export."""

import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from irviz.drawing.cards import Fit
from irviz.drawing.headings import TEXT_SIZE, captioned, remark
from irviz.drawing.ir_text import draw_text, ir_lines
from irviz.drawing.legend import role_legend, values_legend
from irviz.drawing.picture_layout import MARGIN, Part, arranged, fits, room_of
from irviz.drawing.rewrite_drawer import Highlights, RewriteDrawer
from irviz.drawing.rewrite_layout import SideLayout, lay_out_side
from irviz.drawing.shapes import Drawing, Label, Shape, moved, text_width
from irviz.drawing.view import View
from irviz.errors import UsageError
from irviz.graph.excerpt import Excerpt, excerpt
from irviz.graph.excerpt_ops import Choices
from irviz.graph.marks import Mark, Role
from irviz.graph.rewrite import WHOLE, Change, Rewrite, find_rewrite
from irviz.ir import Module, Op, traits
from irviz.progress import Progress
from irviz.text.wording import elide
from irviz.trace import Trace

HEADING = 22.0
"""The height of the strip that names a side."""
PADDING = 16.0
"""Kept clear around a fitted side, for its rings and badges."""
LARGEST_ZOOM = 1.25
ZOOM_STEPS = 8
"""Fitted zooms are rounded down to this many in each doubling, since glyphs are cached for each size."""
SIMILAR_ZOOM = 1.4
"""Sides whose zooms are nearer than this share the smaller, so that a card is the same size in both."""
LEAST_SHARE = 0.22
PAGE = (1000.0, 750.0)
"""An export is arranged to read best on a page of this shape."""
MOST_CHANGES = 12
"""An export shows this many of a step's changes, unless it is told which."""
EVERY_CHANGE = range(1, sys.maxsize)


class LaidOutChange(NamedTuple):
    excerpt: Excerpt
    sides: tuple[SideLayout, SideLayout]

    @property
    def roles(self) -> set[Role]:
        """Those that are marked in the picture."""
        items = [card.item for side in self.sides for card in side.cards if card.item]
        on_chips = (each.role for item in items for each in item.operands if each.kind == "leaf")
        return {role for role in (*(item.role for item in items), *on_chips) if role}

    @property
    def wire_kinds(self) -> set[str]:
        return {link.kind for side in self.sides for link in side.links}

    @property
    def crumbs(self) -> list[tuple[int, str]]:
        """A function that has itself changed, and holds all that is shown, is the place too."""
        shown = self.excerpt
        tops = {item.id: item for side in shown.sides for body in side.bodies for item in body.items}
        alone = tops.values() if len(tops) == 1 else ()
        own = [item.op for item in alone if item.op and item.op.symbol and item.bodies]
        return breadcrumb([shown.rewrite.first_version(op.id) for op in (*shown.place, *own)])

    def absence(self, side: int) -> str:
        """What to say on a side that has nothing to draw."""
        if not any(each.cards for each in self.sides):
            return "No op changed"
        if self.excerpt.change.is_part:
            return "Nothing here: see the other changes"
        return "Nothing takes its place" if side else "Nothing was here"


class Arrangement(NamedTuple):
    is_stacked: bool
    share: float
    """The before's part of the width, or of the height if they are stacked."""
    zooms: tuple[float, float]


def lay_out_change(
    rewrite: Rewrite, change: Change, view: View, progress: Progress | None = None
) -> LaidOutChange:
    shown = excerpt(rewrite, change, Choices(view.rings, view.unfolded, view.folded, view.chips))
    if view.plain:
        shown = _plain(shown)
    fit = Fit(values=view.values and view.values.reporting_to(progress), steps=(rewrite.first, rewrite.last))
    return LaidOutChange(shown, (lay_out_side(shown.before, fit), lay_out_side(shown.after, fit)))


def _plain(shown: Excerpt) -> Excerpt:
    """Without steps' numbers, and without the frame of a function of which only the body has changed."""
    for item in (item for side in shown.sides for item in side.walk()):
        item.remarks = [re.sub(r", erased at step \d+", "", each) for each in item.remarks]
    tops = [item for side in shown.sides for body in side.bodies for item in body.items]
    is_one_op = len(tops) == 2 and tops[0].id == tops[1].id
    is_function = is_one_op and all(item.bodies and item.op and item.op.symbol for item in tops)
    if not is_function or any(each.name != "blocks" for each in tops[1].differences):
        return shown
    before, after = (side._replace(bodies=item.bodies) for side, item in zip(shown.sides, tops, strict=True))
    return shown._replace(before=before, after=after)


def arrange(sides: Sequence[SideLayout], width: float, height: float) -> Arrangement:
    """Side by side or one above the other, whichever shows the smaller side larger, up to full size."""
    widths, heights = [side.width for side in sides], [side.height for side in sides]
    across, down = 2 * PADDING, 2 * PADDING + HEADING
    beside = Arrangement(False, *_divide(widths, width, across, heights, height - down))
    stacked = Arrangement(True, *_divide(heights, height, down, widths, width - across))
    return stacked if min(*stacked.zooms, 1) > min(beside.zooms) else beside


def _divide(
    lengths: list[float], length: float, overhead: float, breadths: list[float], breadth: float
) -> tuple[float, tuple[float, float]]:
    """Share a length between two things that both span a breadth. Returns the first's share, and zooms."""
    lengths = [max(each, 1.0) for each in lengths]
    limits = [min(LARGEST_ZOOM, breadth / max(each, 1.0)) for each in breadths]
    room = length - 2 * overhead
    common = room / sum(lengths)
    first = min(limits[0], max(common, (room - lengths[1] * limits[1]) / lengths[0]))
    second = min(limits[1], (room - lengths[0] * first) / lengths[1])
    least = (lengths[0] * first + overhead) / length
    most = 1 - (lengths[1] * second + overhead) / length
    share = min(max(min(max(0.5, least), most), LEAST_SHARE), 1 - LEAST_SHARE)
    first = min(limits[0], (share * length - overhead) / lengths[0])
    second = min(limits[1], ((1 - share) * length - overhead) / lengths[1])
    if max(first, second) < SIMILAR_ZOOM * min(first, second):
        first = second = min(first, second)
    return share, (_rounded(first), _rounded(second))


def _rounded(zoom: float) -> float:
    steps = math.floor(ZOOM_STEPS * math.log2(min(max(zoom, 1e-3), LARGEST_ZOOM)) + 1e-9)
    return math.pow(2, steps / ZOOM_STEPS)


def place_name(module: Module, op: Op) -> str:
    """One step of a breadcrumb: `@main`, or `scf.for %i`."""
    if op.symbol is not None:
        return elide(f"@{op.symbol}", 40)
    arguments = [value for block in module.blocks_of(op)[:1] for value in block.arguments]
    named = [value for value in arguments if value.type == "index"][:3] or op.results[:1]
    return elide(f"{op.name} {', '.join(value.name for value in named)}".strip(), 40)


def breadcrumb(nest: Sequence[tuple[Module, Op]]) -> list[tuple[int, str]]:
    """The ids and names of some nested ops, outermost first. A nameless module around others is left out."""
    named = [(module, op) for module, op in nest if op.symbol or op.name != traits.MODULE] or nest[-1:]
    return [(op.id, place_name(module, op)) for module, op in named]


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
    shapes: Iterator[Shape] = RewriteDrawer(view, Highlights(shown.excerpt.rewrite.root)).draw(layout)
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
