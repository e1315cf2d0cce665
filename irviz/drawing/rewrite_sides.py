"""A change's two sides together: laid out, named by their place, and fitted to a window or a page."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from irviz.drawing.cards import Fit
from irviz.drawing.rewrite_layout import SideLayout, lay_out_side
from irviz.drawing.view import View
from irviz.graph.excerpt import Excerpt, excerpt
from irviz.graph.excerpt_ops import Choices
from irviz.graph.marks import Role
from irviz.graph.rewrite import Change, Rewrite
from irviz.ir import Module, Op, traits
from irviz.progress import Progress
from irviz.text.wording import elide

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
