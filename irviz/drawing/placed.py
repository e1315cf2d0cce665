"""A laid-out piece of a graph: where everything is at every step of a union, but not yet its colours."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from irviz.drawing.node_cards import Card
from irviz.drawing.shapes import Point
from irviz.graph.nodes import Node
from irviz.graph.union import ALWAYS
from irviz.ir.records import Record

WireKind = Literal["use", "capture", "pass", "stub", "jump", "carry"]
"""It ends at a user, or at a folded op whose body uses it; goes on in another wire; stands for uses that
aren't wired; is control flow; or takes a loop's value to the next iteration."""


class PlacedNode(NamedTuple):
    """A node in its place."""

    node: Node
    card: Card
    x: float
    y: float
    is_ground: bool = False
    """A frame or a block, which lies under the wires and holds other nodes."""


class Wire(Record, frozen=True):
    curve: tuple[Point, ...]
    """A start, then two control points and an end for each Bézier segment."""
    step_mask: int
    kind: WireKind
    source: int = 0
    """The id of the op, or the argument, that it comes from."""
    target: int = 0
    """The id of the op that it leads to, if that is known here."""
    is_memory: bool = False
    """It leads from a write to a read."""
    label: str = ""
    label_at: Point | None = None

    def moved(self, dx: float, dy: float) -> "Wire":
        curve = tuple([(x + dx, y + dy) for x, y in self.curve])
        return self.replace(
            curve=curve, label_at=self.label_at and (self.label_at[0] + dx, self.label_at[1] + dy)
        )


class End(NamedTuple):
    """Where a value crosses a band's top or bottom."""

    x: float
    step_mask: int
    source: int
    is_memory: bool = False

    def wire(self, curve: tuple[Point, ...]) -> Wire:
        """One that takes the value further."""
        return Wire(curve, self.step_mask, "pass", self.source, 0, self.is_memory)


def shifted(ends: dict[int, End], dx: float) -> dict[int, End]:
    return {value: end._replace(x=end.x + dx) for value, end in ends.items()}


@dataclass(eq=False)
class BandLayout:
    """Its cached properties are for when it is complete."""

    left: float = 0.0
    right: float = 0.0
    height: float = 0.0
    placed_nodes: list[PlacedNode] = field(default_factory=list)
    """Each frame comes before what it holds."""
    wires: list[Wire] = field(default_factory=list)
    entries: dict[int, End] = field(default_factory=dict)
    exits: dict[int, End] = field(default_factory=dict)
    parts: list[tuple["BandLayout", float, float]] = field(default_factory=list)
    """Nested layouts and their offsets, until `flatten` takes them in."""

    @property
    def width(self) -> float:
        return self.right - self.left

    @cached_property
    def is_constant(self) -> bool:
        """Is it the same at every step of its union?"""
        masks = {wire.step_mask for wire in self.wires}
        for node, card, *_ in self.placed_nodes:
            masks.update([node.step_mask], node.hidden_changes, [face.step_mask for face in card.faces])
        return masks <= {ALWAYS}

    @cached_property
    def wire_kinds(self) -> set[str]:
        """For the legend."""
        return {"memory" if wire.is_memory else wire.kind for wire in self.wires}

    @cached_property
    def wire_bounds(self) -> list[tuple[Wire, float, float, float, float]]:
        """Each wire with the left, top, right and bottom of its points."""
        return [
            (wire, min(xs), min(ys), max(xs), max(ys))
            for wire in self.wires
            for xs, ys in [zip(*wire.curve, strict=True)]
        ]

    @cached_property
    def frames(self) -> list[PlacedNode]:
        """The ops whose regions are open, outermost first."""
        return [placed for placed in self.placed_nodes if placed.node.kind in ("frame", "opening")]

    @cached_property
    def groups(self) -> list[PlacedNode]:
        """The boxes of folded layers and names."""
        return [placed for placed in self.placed_nodes if placed.node.kind == "group"]

    def include(self, other: "BandLayout", dx: float, dy: float) -> None:
        self.parts.append((other, dx, dy))

    def centered(self) -> "BandLayout":
        """A copy whose middle is at x = 0."""
        shift = -(self.left + self.right) / 2
        copy = BandLayout(self.left + shift, self.right + shift, self.height)
        copy.entries, copy.exits = shifted(self.entries, shift), shifted(self.exits, shift)
        copy.include(self, shift, 0)
        return copy.flatten()

    def flatten(self) -> "BandLayout":
        """Copy in the nodes and wires of all the parts, each moved just once however deep it lies."""
        for part, dx, dy in self.parts:
            self.placed_nodes += [
                PlacedNode(node, card, x + dx, y + dy, ground)
                for node, card, x, y, ground in part.placed_nodes
            ]
            self.wires += [wire.moved(dx, dy) for wire in part.wires]
            self.parts += [(inner, dx + x, dy + y) for inner, x, y in part.parts]
        self.parts = []
        return self
