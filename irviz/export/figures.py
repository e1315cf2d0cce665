"""What an export shows, before any format is chosen."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from irviz.drawing.diagrams import draw_diagrams
from irviz.drawing.pictures import View, draw_change, draw_graph
from irviz.drawing.rewrite_picture import draw_rewrite
from irviz.drawing.shapes import Drawing, Label, Line, moved, scaled, stacked
from irviz.drawing.sheet import titled
from irviz.errors import UsageError
from irviz.graph.queries import neighborhood, producers, users
from irviz.ir import Module
from irviz.ir.symbols import enclosing_function
from irviz.progress import Progress
from irviz.trace import Trace
from irviz.trace.paths import without_folders

SLIDE_ZOOMS = (2.0, 1.6, 1.25, 1.0, 0.8)
NAMES_DESCRIBED = 6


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

    @property
    def is_change(self) -> bool:
        return self.first != self.last

    @property
    def is_rewrite(self) -> bool:
        return self.is_change and self.view.kind == "rewrite" and self.diagram is None


def change_figure(trace: Trace, first: int, last: int, view: View) -> Figure:
    """A before and after, in the function that changed unless the view has chosen a scope."""
    scope = view.scope or _only_function_changed(trace, first, last)
    return Figure(trace, first, last, replace(view, scope=scope))


def steps_within(trace: Trace, scope: int, among: Iterable[int] | None = None) -> list[int]:
    """The steps that changed this op or something in it; all of them for scope 0."""
    numbers = range(1, len(trace.steps) + 1) if among is None else among
    return [step for step in numbers if not scope or scope in _changed_functions(trace, step - 1, step)]


def around(figure: Figure, ops: Collection[int], distance: int) -> Figure:
    """Only these ops, and those within so many edges of them on either side of the change, in context."""
    modules = figure.trace.at(figure.first), figure.trace.at(figure.last)
    near = frozenset(id for module in modules for id in neighborhood(module, ops, distance))
    return figure._replace(view=replace(figure.view, kind="context", only=near, cropped=False))


def sliced(figure: Figure, kind: str, groups: Sequence[Sequence[int]]) -> Figure:
    """Only the `producers` or the `users` of these ops, or what lies `between` two groups of them."""
    found: set[int] = set()
    for module in map(figure.trace.at, {figure.first, figure.last}):
        if kind == "between":
            down, up = ([_reached(way, module, group) for group in groups] for way in (users, producers))
            found |= (down[0] & up[1]) | (down[1] & up[0])
        else:
            found |= _reached(users if kind == "users" else producers, module, chain(*groups))
    if not found:
        raise UsageError("there is no path between those two ops: neither depends on the other")
    return figure._replace(view=replace(figure.view, kind="context", only=frozenset(found), cropped=False))


def _reached(way: Callable[[Module, int], set[int]], module: Module, ops: Iterable[int]) -> set[int]:
    found: set[int] = set()
    for op in ops:
        if op not in found:
            found |= way(module, op)
    return found


def unfolded(figure: Figure) -> Figure:
    """With every region open."""
    modules = figure.trace.at(figure.first), figure.trace.at(figure.last)
    holders = frozenset(op.id for module in modules for op in module.walk() if op.regions)
    return figure._replace(view=replace(figure.view, unfolded=holders - figure.view.folded))


def draw(figure: Figure, progress: Progress | None = None) -> Drawing:
    return _on_slide(figure, progress) if figure.view.height else _draw(figure, progress)


def _on_slide(figure: Figure, progress: Progress | None) -> Drawing:
    """As large as fits, at the top."""
    width, height = figure.view.width, figure.view.height
    candidates = []
    for zoom in SLIDE_ZOOMS:
        drawing = _draw(figure._replace(view=replace(figure.view, width=round(width / zoom))), progress)
        zoom = min(width / drawing.width, height / drawing.height)
        candidates.append((zoom * min(smallest_label(drawing), 9), zoom, drawing))
    _, zoom, drawing = max(candidates, key=lambda each: each[0])
    left = (width - drawing.width * zoom) / 2
    shapes = moved(scaled(drawing.shapes, zoom), left, 0)
    return drawing._replace(width=width, height=height, shapes=shapes)


def smallest_label(drawing: Drawing) -> float:
    return min((shape.size for shape in drawing.shapes if isinstance(shape, Label)), default=math.inf)


def description(figure: Figure) -> str:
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


def _draw(figure: Figure, progress: Progress | None) -> Drawing:
    trace, first, last, view, ops, _, changes = figure
    if figure.is_rewrite:
        return draw_rewrite(trace, first, last, view, changes, progress)
    if ops is None:
        return draw_change(trace, first, last, view) if figure.is_change else draw_graph(trace, last, view)
    if (drawing := draw_diagrams(trace, first, last, ops, view)) is None:
        names = {op.name for id in ops for step in (first, last) if (op := trace.at(step).find_op(id))}
        steps = f"step {last}" if last - first <= 1 else f"the range from step {first + 1} to {last}"
        subject = " or ".join(sorted(names)) or (steps if last else "the input")
        raise UsageError(f"{subject} has no dimension diagram", trace.source.file)
    return titled(drawing._replace(title=without_folders(drawing.title)), view)


def op_diagram(figure: Figure, id: int) -> Drawing | None:
    return draw_diagrams(figure.trace, figure.first, figure.last, [id], figure.view)


def one_below_another(drawings: Sequence[Drawing], rule_color: str) -> Drawing:
    width = max(drawing.width for drawing in drawings)
    rule = Drawing(width, 0, [Line(((0, 0), (width, 0)), rule_color)])
    whole = stacked([part for drawing in drawings for part in (rule, drawing)][1:])
    return whole._replace(background=drawings[0].background, title="; ".join(each.title for each in drawings))


def _only_function_changed(trace: Trace, first: int, last: int) -> int:
    changed = _changed_functions(trace, first, last)
    function = changed.pop() if len(changed) == 1 else 0
    return function if trace.at(first).find_op(function) and trace.at(last).find_op(function) else 0


def _changed_functions(trace: Trace, first: int, last: int) -> set[int]:
    """With 0 for a change outside any function."""
    changed = [id for ids in trace.changes(first, last) for id in ids]
    found: set[int] = set()
    for module in (trace.at(first), trace.at(last)):
        # Siblings share their function, so one op of each block is enough, beside the functions themselves.
        ops = {op.id if op.symbol else op.parent: op for op in map(module.find_op, changed) if op}
        functions = (enclosing_function(module, op) for op in ops.values())
        found.update(function.id if function else 0 for function in functions)
    return found
