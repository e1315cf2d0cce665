"""What the context view shows: a scope's layout at two steps, and what is where in it."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from irviz.drawing import cards
from irviz.drawing.captions import Chip, typed
from irviz.drawing.drawer import NO_EMPHASIS, Emphasis, Side, SideDrawer
from irviz.drawing.placed import BandLayout, PlacedNode
from irviz.drawing.scope_layout import ScopeLayout, Spot
from irviz.drawing.shapes import Point
from irviz.drawing.view import View
from irviz.graph.layer_runs import sum_up
from irviz.graph.marks import Marks
from irviz.graph.names import folded_name
from irviz.graph.nodes import Node
from irviz.trace import Trace

LEAST_WIDTH = 100.0
MOST_DESCRIBED_RESULTS = 12


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def center(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def holds(self, other: "Area") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom

    def grown(self, margin: float) -> "Area":
        return Area(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def raised(self, dy: float) -> "Area":
        return Area(self.left, self.top - dy, self.right, self.bottom - dy)

    def joined(self, other: "Area") -> "Area":
        return Area(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))


class SceneRequest(NamedTuple):
    trace: Trace
    first: int
    last: int
    view: View
    focus: tuple[int, ...] = ()
    """Of a step with many changes, the ops of the one to look at, the most telling first."""


class ChangeSpots(NamedTuple):
    """The node that best shows what happened, on each side that has one."""

    before: Spot | None = None
    after: Spot | None = None

    @property
    def main(self) -> Spot | None:
        return self.after or self.before


@dataclass(frozen=True, eq=False)
class Scene:
    request: SceneRequest
    layout: ScopeLayout
    marks: Marks
    change: ChangeSpots
    focus: tuple[Sequence[Spot], Sequence[Spot]] = ((), ())
    """The nodes of the request's focus, before and after."""
    anchor: Spot | None = None
    """A node that was in view in the scene before, if that had another layout."""
    revealed: int = 0
    """The op that was last looked for."""
    revealed_spot: Spot | None = None

    @property
    def view(self) -> View:
        return self.request.view

    @cached_property
    def bounds(self) -> Area:
        layout = self.layout
        return Area(layout.left, 0.0, max(layout.right, layout.left + LEAST_WIDTH), layout.tops[-1])

    def continues(self, old: "Scene") -> bool:
        """Does the other show the same scope of the same trace?"""
        return old.request.trace is self.request.trace and old.view.scope == self.view.scope

    def drawer(self, side: Side, emphasis: Emphasis = NO_EMPHASIS) -> SideDrawer:
        return SideDrawer(self.layout.visibility.union, self.marks, self.view, side, emphasis)

    def band_at(self, y: float) -> int:
        return max(0, min(bisect_right(self.layout.tops, y), len(self.layout.bands)) - 1)

    def bands_in(self, area: Area) -> range:
        if not self.layout.bands or area.bottom < 0 or area.top > self.bounds.bottom:
            return range(0)
        return range(self.band_at(area.top), self.band_at(area.bottom) + 1)

    def spots_in(self, area: Area, shown: int) -> Iterator[Spot]:
        """The nodes that touch an area at these steps, in painting order."""
        for index in self.bands_in(area):
            if band := self.layout.layouts[index]:
                local = area.raised(self.layout.tops[index])
                yield from (Spot(index, placed) for placed in nodes_in(band, local, shown))

    def area_of(self, spot: Spot) -> Area:
        _, card, x, y, _ = spot.placed
        top = self.layout.tops[spot.band] + y
        return Area(x, top - card.rise, x + card.width, top + card.height)

    def positions(self, area: Area, step: int) -> dict[int, Point]:
        """The corner of each node in an area. Leaves are left out, as one may be drawn in several bands."""
        return {
            placed.node.id: (placed.x, self.layout.tops[band] + placed.y)
            for band, placed in self.spots_in(area, self.layout.visibility.union.bit(step))
            if not placed.node.is_leaf and placed.node.kind != "closing"
        }


def nodes_in(band: BandLayout, area: Area, shown: int) -> Iterator[PlacedNode]:
    left, top, right, bottom = area
    for placed in band.placed_nodes:
        node, card, x, y, _ = placed
        within_rows = y - card.rise <= bottom and y + card.height >= top
        if within_rows and node.step_mask & shown and x <= right and x + card.width >= left:
            yield placed


class SceneHit(NamedTuple):
    """What is under the pointer."""

    node: Node
    op: int
    """The op that a click selects: the node's, a chip's, or the owner of an argument or a block."""
    chip: Chip | None = None
    on_fold_mark: bool = False


def hit_test(scene: Scene, shown: int, x: float, y: float) -> SceneHit | None:
    """The innermost thing at a point of the scene. The empty inside of a frame counts as background."""
    for band, (node, card, left, top, is_ground) in reversed(list(scene.spots_in(Area(x, y, x, y), shown))):
        across, down = x - left, y - scene.layout.tops[band] - top
        for box in card.chips:
            if box.chip.step_mask & shown and box.holds(across, down):
                return SceneHit(node, box.chip.op or node.id, box.chip)
        if down >= 0 and (down <= cards.TITLE_HEIGHT or not is_ground):
            return SceneHit(
                node, _op_of(scene, node, shown), None, node.folds and cards.is_on_fold_mark(across, down)
            )
    return None


def describe(scene: Scene, shown: int, hit: SceneHit) -> str:
    """The names and types in full, which a node may have cut short."""
    node, visibility = hit.node, scene.layout.visibility
    module = visibility.union.module((hit.chip or node).step_mask & shown)
    if hit.chip and not hit.chip.op:
        return typed(hit.chip.text, hit.chip.type)
    if (box := visibility.layers.get(node.id)) and not hit.chip:
        summary = sum_up(module, box)
        advice = "Double-click to open " + ("one" if box.repeats > 1 else "it")
        return "\n".join(filter(None, (summary.title, summary.landmarks, summary.work, advice)))
    if node.kind == "group" and not hit.chip:
        return (
            f"{folded_name(node.versions[0][1].location, visibility.folded_names)}\n{len(node.members)} ops"
        )
    if node.kind == "argument" and (argument := module.find_value(node.id)):
        return typed(argument.name, argument.type)
    if (op := module.find_op(hit.op)) is None:
        return ""
    results = [typed(value.name, value.type) for value in op.results[:MOST_DESCRIBED_RESULTS]]
    return "\n".join(filter(None, (op.name, *results, f"line {op.line}" if op.line else "")))


def _op_of(scene: Scene, node: Node, shown: int) -> int:
    module = scene.layout.visibility.union.module(node.step_mask & shown)
    argument = module.find_value(node.id) if node.kind == "argument" else None
    block = module.find_block(argument.owner if argument else node.id)
    return block.parent if block else node.id
