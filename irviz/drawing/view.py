"""The choices that, with a trace and its steps, decide a picture."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from irviz.drawing.theme import LIGHT, Theme

if TYPE_CHECKING:
    from irviz.evaluate.trace_values import Valuation

ColorBy = Literal["kind", "dialect", "size", "element", "layout"]
ViewKind = Literal["rewrite", "context"]
InputKind = Literal["counting", "seeded", "edges", "check"]

MOST_RINGS = 6


@dataclass(frozen=True)
class View:
    """Change one with `dataclasses.replace`. Ids that a trace doesn't have are ignored."""

    kind: ViewKind = "rewrite"
    """How a change is shown: as a rule, or as a place in its function. A single graph has only one view."""
    rings: int = 0
    """How many rings of neighbours the rewrite view shows around a change."""
    scope: int = 0
    """The op to draw, usually a function; 0 for the whole module."""
    folded: frozenset[int] = frozenset()
    """Ops whose regions are hidden."""
    unfolded: frozenset[int] = frozenset()
    """Ops whose regions are shown although they start folded, as a `linalg.generic` does."""
    folded_names: frozenset[str] = frozenset()
    """Location names, such as `model/layer3`, whose consecutive ops are drawn as one node."""
    fold_repeats: bool = False
    """Draw each run of repeated layers as one box. It gives way to `only`, and `folded_names` to it."""
    opened_layers: frozenset[tuple[int, int]] = frozenset()
    """An op in each layer that is drawn in full nonetheless, with the `depth` of the layer's box."""
    only: frozenset[int] | None = None
    """Draw just these ops, and the frames around them."""
    chips: bool = True
    """Draw constants and other shared leaves on their users, instead of as nodes."""
    color_by: ColorBy = "kind"
    values: "Valuation | None" = None
    """Show what each value holds on some input. Laying out then runs the IR."""
    sides: tuple[str, str] = ("Before", "After")
    """What the two sides of a change are called. Two runs' results have the names of the runs."""
    merged: bool = False
    """Show a change as one graph, instead of before beside after."""
    cropped: bool = False
    """Show only a change and its neighbours. `draw_change` alone heeds this."""
    theme: Theme = LIGHT
    width: int = 0
    """The pixels that an export is laid out for; 0 for as many as it takes."""
    height: int = 0
    """With a width, the pixels that it should also fit in, as on a slide; 0 for any."""
    title: str | None = None
    """An export's caption; None for the step's own."""
    plain: bool = False
    """Leave out what serves only the window: fold triangles, the function's frame, and counts."""
    ir: bool = False
    """An export has the IR as text beside its graph."""
    mlir_names: bool = False
    """Attributes are written as MLIR writes them, instead of in short."""
