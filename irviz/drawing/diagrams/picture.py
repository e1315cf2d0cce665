"""Several diagrams as one picture, for export."""

from collections.abc import Iterator, Sequence

from irviz.drawing.diagrams.builder import DiagramBuilder
from irviz.drawing.diagrams.ops import chain_columns, op_diagrams
from irviz.drawing.diagrams.steps import change_diagrams, changes_between
from irviz.drawing.mlir_names import named_stages
from irviz.drawing.shapes import Drawing, Line, Shape, moved, scaled
from irviz.drawing.view import View
from irviz.ir import Op
from irviz.tensors.layouts.broadcasts import alignment
from irviz.tensors.layouts.chains import Route, Stage, chains_among
from irviz.trace import Trace

_MOST_SHOWN = 12
"""Of the changed values or the chains, where the user did not choose them."""


def draw_diagrams(trace: Trace, first: int, last: int, ops: Sequence[int], view: View) -> Drawing | None:
    """Of these ops. With none, of what the steps changed, or of one step's chains and broadcasts.

    An op is shown as it is after the steps, or before them if it is gone. None if there is nothing to show.
    """
    if ops:
        gone = [id for id in ops if not trace.at(last).find_op(id)]
        subjects = [
            (step, each)
            for step, ids in ((first, gone), (last, ops))
            for each in _subjects(trace, step, list(filter(None, map(trace.at(step).find_op, ids))))
        ]
        drawn = [(each, found) for step, each in subjects if (found := _draw(trace, step, each, view))]
        groups = [found for _, found in drawn]
        title = "; ".join(dict.fromkeys(_name(each) for each, _ in drawn))
    elif first == last:
        module = trace.at(last)
        every = _subjects(trace, last, list(module.walk(module.find_op(view.scope))))
        telling = [
            each
            for each in every
            if isinstance(each, list) or ((aligned := alignment(module, each)) and aligned.broadcasts)
        ]
        groups = [_draw(trace, last, each, view) for each in telling[:_MOST_SHOWN]]
        groups += _note(len(telling), "chains and broadcasts", view)
        title = "; ".join(dict.fromkeys(map(_name, telling[:_MOST_SHOWN])))
    else:
        changes = list(changes_between(trace, first, last, scope=view.scope))
        if view.mlir_names:
            changes = [
                each._replace(before=_named(trace, first, each.before), after=_named(trace, last, each.after))
                for each in changes
            ]
        groups = [
            change_diagrams(each, view.theme, 1, view.width, not view.plain) for each in changes[:_MOST_SHOWN]
        ]
        steps = "this step" if last == first + 1 else "these steps"
        groups += _note(len(changes), f"values that {steps} changed", view)
        title = trace.caption(last) if last == first + 1 else f"steps {first + 1} to {last}"
    if not groups:
        return None
    if last and trace.step(last).projected:
        groups.append(_paragraph("This step is projected: the conversion has not yet applied it.", view))
    return _in_rows(groups, view)._replace(title=title)


def _named(trace: Trace, step: int, route: Route | None) -> Route | None:
    return route and route._replace(stages=named_stages(trace.at(step), route.stages))


def _subjects(trace: Trace, step: int, ops: list[Op]) -> Iterator[list[Stage] | Op]:
    """In order, with each chain in the place of its last op."""
    chains = {stages[-1].op.id: stages for stages in chains_among(trace.at(step), ops)}
    chained = {stage.op.id for stages in chains.values() for stage in stages}
    return (chains.get(op.id, op) for op in ops if op.id in chains or op.id not in chained)


def _name(subject: list[Stage] | Op) -> str:
    return " → ".join(stage.op.name for stage in subject) if isinstance(subject, list) else subject.name


def _draw(trace: Trace, step: int, subject: list[Stage] | Op, view: View) -> list[Drawing]:
    if isinstance(subject, list) and subject[1:]:
        stages = named_stages(trace.at(step), subject) if view.mlir_names else subject
        return chain_columns(trace, step, stages, view.theme, room=view.width)
    op = subject[0].op if isinstance(subject, list) else subject
    return op_diagrams(trace.at(step), op, view.theme, room=view.width, mlir_names=view.mlir_names)


def _note(count: int, noun: str, view: View) -> list[list[Drawing]]:
    return [_paragraph(f"These are {_MOST_SHOWN} of {count:,} {noun}.", view)] if count > _MOST_SHOWN else []


def _paragraph(text: str, view: View) -> list[Drawing]:
    note = DiagramBuilder(view.theme)
    note.paragraph(text)
    return [note.drawing("")]


def _in_rows(groups: Sequence[Sequence[Drawing]], view: View) -> Drawing:
    """As many side by side as the width has room for. A group is split only if it fills a row by itself."""
    rows: list[list[tuple[int, Drawing]]] = []
    for number, group in enumerate(groups):
        for at, drawing in enumerate(group):
            needed = drawing.width if at else sum(each.width for each in group)
            if not rows or sum(each.width for _, each in rows[-1]) + needed > view.width:
                rows.append([])
            rows[-1].append((number, drawing))
    widths = [sum(each.width for _, each in row) for row in rows]
    width, y, previous = max(widths), 0.0, 0
    shapes: list[Shape] = []
    for row, row_width in zip(rows, widths, strict=True):
        x, height = (width - row_width) / 2, max(each.height for _, each in row)
        for at, (number, drawing) in enumerate(row):
            if number != previous:
                ends = ((x, y + 8), (x, y + height - 8)) if at else ((0, y), (width, y))
                shapes.append(Line(ends, view.theme.border, kind="rule"))
            shapes += moved(drawing.shapes, x, y)
            x, previous = x + drawing.width, number
        y += height
    if view.width:
        zoom = min(1, view.width / width)
        shapes = moved(scaled(shapes, zoom), (view.width - width * zoom) / 2, 0)
        width, y = view.width, y * zoom
    return Drawing(width, y, shapes, view.theme.background)
