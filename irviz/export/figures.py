"""A figure is one picture that an export shows. Here it becomes a drawing, before any format is chosen."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from irviz.drawing.context_picture import draw_change, draw_graph
from irviz.drawing.diagrams import draw_diagrams
from irviz.drawing.headings import titled
from irviz.drawing.rewrite_picture import draw_rewrite
from irviz.drawing.shapes import Box, Drawing, Label, Line, Shape, moved, scaled, stacked, text_width
from irviz.drawing.view import View
from irviz.errors import UsageError
from irviz.export import limits
from irviz.export.request import Request
from irviz.ir import Module
from irviz.progress import Progress
from irviz.trace import Trace
from irviz.trace.paths import without_folders

Warn = Callable[[str], None]
"""Is told if a picture had to be shrunk to its width until it is hard to read."""

SLIDE_ZOOMS = (2.0, 1.6, 1.25, 1.0, 0.8)
NAMES_DESCRIBED = 6
_ROW = 64
"""Boxes are looked up by the rows of this height that they cross, since a model has thousands."""


class Figure(NamedTuple):
    """The graph at one step when `first == last`; otherwise the before and after of the steps between."""

    trace: Trace
    first: int
    last: int
    view: View
    diagram: tuple[int, ...] | None = None
    """Instead of the graph, the dimension diagrams of these ops; with none, of the steps or the graph."""
    module: tuple[int, int] = (1, 1)
    """The number of the trace's module, and how many modules the input has."""
    changes: range | None = None
    """The numbers, from 1, of the separate changes that the rewrite view shows; None for the first few."""

    def with_view(self, **changes: Any) -> "Figure":
        return self._replace(view=replace(self.view, **changes))

    @property
    def modules(self) -> list[Module]:
        """The IR before and after, or only one if it is no change."""
        return [self.trace.at(step) for step in dict.fromkeys((self.first, self.last))]

    @property
    def is_change(self) -> bool:
        return self.first != self.last

    @property
    def is_rewrite(self) -> bool:
        return self.is_change and self.view.kind == "rewrite" and self.diagram is None


def compose(figures: Sequence[Figure], request: Request, progress: Progress, warn: Warn) -> Drawing:
    """The one drawing that a still picture of these figures shows."""
    view, drawings = figures[0].view, []
    for figure in figures:
        progress.check()
        if figures[1:] and view.title:  # the title is that of all together
            figure = figure.with_view(title=None)
        drawings.append(draw(figure, progress))
    drawing = titled(_ruled(drawings, view.theme.border), view) if figures[1:] else drawings[0]
    if view.width and (advice := limits.legibility(_smallest_label(drawing), view.width)):
        warn(advice)
    alt = " ".join(map(_description, figures)) if request.alt is None else request.alt
    drawing = drawing._replace(description=alt)
    return without_background(drawing) if request.transparent else drawing


def draw(figure: Figure, progress: Progress | None = None) -> Drawing:
    return _on_slide(figure, progress) if figure.view.height else _draw(figure, progress)


def _draw(figure: Figure, progress: Progress | None) -> Drawing:
    trace, first, last, view, ops, _, changes = figure
    if figure.is_rewrite:
        return draw_rewrite(trace, first, last, view, changes, progress)
    if ops is None:
        return draw_change(trace, first, last, view) if figure.is_change else draw_graph(trace, last, view)
    if (drawing := draw_diagrams(trace, first, last, ops, view)) is None:
        names = {op.name for id in ops for module in figure.modules if (op := module.find_op(id))}
        steps = f"step {last}" if last - first <= 1 else f"the range from step {first + 1} to {last}"
        subject = " or ".join(sorted(names)) or (steps if last else "the input")
        raise UsageError(f"{subject} has no dimension diagram", trace.source.file)
    return titled(drawing._replace(title=without_folders(drawing.title)), view)


def _on_slide(figure: Figure, progress: Progress | None) -> Drawing:
    """As large as fits, at the top."""
    width, height = figure.view.width, figure.view.height
    candidates = []
    for zoom in SLIDE_ZOOMS:
        drawing = _draw(figure.with_view(width=round(width / zoom)), progress)
        zoom = min(width / drawing.width, height / drawing.height)
        candidates.append((zoom * min(_smallest_label(drawing), 9), zoom, drawing))
    _, zoom, drawing = max(candidates, key=lambda each: each[0])
    left = (width - drawing.width * zoom) / 2
    shapes = moved(scaled(drawing.shapes, zoom), left, 0)
    return drawing._replace(width=width, height=height, shapes=shapes)


def _smallest_label(drawing: Drawing) -> float:
    return min((shape.size for shape in drawing.shapes if isinstance(shape, Label)), default=math.inf)


def _description(figure: Figure) -> str:
    """The picture in words, for someone who can't see it."""
    trace, first, last, view = figure.trace, figure.first, figure.last, figure.view
    if not figure.is_change:
        module = trace.at(last)
        scope = module.find_op(view.scope)
        subject = f"@{scope.symbol}" if scope and scope.symbol else "a module"
        if figure.diagram == ():
            return f"The dimensions of the rearranging ops and broadcasts of {subject}."
        if view.only is None and not figure.diagram:
            return f"The dataflow graph of {subject}."
        names = _counted(
            op.name for id in figure.diagram or sorted(view.only or ()) if (op := module.find_op(id))
        )
        return (
            f"The dimensions of {names}." if figure.diagram else f"Part of the graph of {subject}: {names}."
        )
    caption = trace.caption(last) if last == first + 1 else f"steps {first + 1} to {last}"
    sentences = [f"{'Dimensions before' if figure.diagram is not None else 'Before'} and after {caption}."]
    for verb, ids in zip(("Added", "Erased", "Modified", "Moved"), trace.changes(first, last), strict=True):
        if ids:
            step = first if verb == "Erased" else last
            sentences.append(f"{verb}: {_counted(trace.history.op_names(ids, step))}.")
    return without_folders(" ".join(sentences))


def _counted(names: Iterable[str]) -> str:
    counts = Counter(names).most_common()
    words = [name if count == 1 else f"{count:,} {name}" for name, count in counts[:NAMES_DESCRIBED]]
    rest = sum(count for _, count in counts[NAMES_DESCRIBED:])
    return ", ".join(words) + f" and {rest:,} more" * bool(rest)


def _ruled(drawings: Sequence[Drawing], rule_color: str) -> Drawing:
    """One below the other, with lines between them."""
    width = max(drawing.width for drawing in drawings)
    rule = Drawing(width, 0, [Line(((0, 0), (width, 0)), rule_color)])
    whole = stacked([part for drawing in drawings for part in (rule, drawing)][1:])
    return whole._replace(background=drawings[0].background, title="; ".join(each.title for each in drawings))


def without_background(drawing: Drawing) -> Drawing:
    """Text that lay on the background keeps a patch of it, or a page of the text's colour would hide it."""
    rows: dict[float, list[Box]] = defaultdict(list)
    patches: list[Shape] = []
    for shape in drawing.shapes:
        if isinstance(shape, Box) and shape.fill:
            for row in range(int(shape.y // _ROW), int((shape.y + shape.height) // _ROW) + 1):
                rows[row].append(shape)
        elif isinstance(shape, Label) and shape.text.strip():
            size, width = shape.size, text_width(shape.text, shape.size)
            x, y = shape.x + width / 2, shape.y - size / 3
            if not any(
                0 <= x - box.x <= box.width and 0 <= y - box.y <= box.height for box in rows[y // _ROW]
            ):
                place = shape.x - 4, shape.y - size - 1, width + 8, 1.3 * size + 3
                patches.append(Box(*place, drawing.background, radius=3, kind="patch"))
    return drawing._replace(background=None, shapes=patches + drawing.shapes)
