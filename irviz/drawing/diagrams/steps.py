"""What steps did to the values that they replaced: their shapes, and their layouts before and after."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from irviz.drawing.diagrams.bars import draw_pieces
from irviz.drawing.diagrams.broadcasts import broadcast_builder
from irviz.drawing.diagrams.builder import MARGIN, WIDTH, Cell, DiagramBuilder, row_width, widest_cells
from irviz.drawing.diagrams.ribbons import STAGE_HEIGHT, route_builder
from irviz.drawing.shapes import Drawing, Line
from irviz.drawing.theme import Theme
from irviz.drawing.view import View
from irviz.ir import Module, Value
from irviz.tensors.changes import ShapeChange, shape_change
from irviz.tensors.layouts.broadcasts import Alignment
from irviz.tensors.layouts.chains import Route
from irviz.tensors.shapes import Shape, short_element
from irviz.trace import Trace

_MAX_CHANGES = 3
_MAX_VALUES = _MAX_STEPS = 200
"""A pass can make thousands of steps and replace thousands of values; the inspector looks at only so many."""
_GUTTER = 32
_ARROW = 18

Names = tuple[str, str]


def step_diagrams(
    trace: Trace, first: int, last: int, theme: Theme, op: int = 0, length: int = 1, names: Names = View.sides
) -> list[Drawing]:
    """For the first few values that differ between two steps, starting with those of `op`, in one column."""
    if last <= first:
        return []
    note, drawings, most = DiagramBuilder(theme), [], _MAX_CHANGES * length
    if last - first > _MAX_STEPS:
        note.paragraph(f"Drawn here for up to {_MAX_STEPS} steps. An exported diagram takes any number.")
    else:
        changes = list(islice(changes_between(trace, first, last, op, _MAX_VALUES), most + 1))
        for change in changes[:most]:
            drawings += change_diagrams(change, theme, length, WIDTH + 2 * MARGIN, names=names)
        if changes[most:]:
            note.paragraph(f"These are the first {most} of the values that changed.")
            note.has_more = True
    drawings += [note.drawing("Shapes")] if note.shapes else []
    steps = "this step" if last == first + 1 else "these steps"
    where = f"in {steps}" if names == View.sides else "in the two results"
    return [drawing._replace(title=f"{drawing.title} {where}") for drawing in drawings]


def changes_between(
    trace: Trace, first: int, last: int, op: int = 0, most: int | None = None, scope: int = 0
) -> Iterator[ShapeChange]:
    """Of each replaced value, and each result of an op changed in place. Only `most` values are looked at."""
    before, after, steps = trace.at(first), trace.at(last), trace.steps[first:last]
    # The last step first, since it has the end of a chain that was folded one op at a time.
    replaced = {old: new for step in reversed(steps) for old, new in step.replaced}

    def now(value: int) -> int:
        seen = set()
        while value in replaced and value not in seen:
            seen.add(value)
            value = replaced[value]
        return value

    near = (before.find_op(id) or after.find_op(id) for id in (op, steps[-1].root))
    wanted = {value.id for each in near if each for value in each.results}
    olds = sorted(replaced, key=lambda old: old not in wanted and now(old) not in wanted)
    # An op that merely uses a replaced value counts as modified, but the news is that value's.
    substitutes = set(replaced.values())
    modified = map(after.find_op, dict.fromkeys(id for step in steps for id in step.changes.modified))
    in_place = (
        value.id
        for each in modified
        if each and substitutes.isdisjoint(each.operands)
        for value in each.results
        if value.id not in replaced
    )
    shown: set[int] = set()
    for old in islice(chain(olds, in_place), most):
        if (change := shape_change(before, after, old, now)) and _is_within(before, change.old, scope):
            users = {user.id for user in islice(before.iter_users(old), len(shown) + 1)}
            if not (change.before and steps[1:] and users and users <= shown):
                shown.update(stage.op.id for stage in (change.before.stages[1:] if change.before else ()))
                yield change


def _is_within(module: Module, value: Value, scope: int) -> bool:
    op = module.defining_op(value.id) or module.op(module.block(value.owner).parent)
    return not scope or any(each.id == scope for each in chain([op], module.ancestors(op)))


def change_diagrams(
    change: ShapeChange,
    theme: Theme,
    length: int,
    room: float,
    counts: bool = True,
    names: Names = View.sides,
) -> list[Drawing]:
    """Before is beside after if there is room, or if `room` is 0."""
    drawings = []
    if change.old_shape != change.new_shape:
        drawings.append(_shape_builder(change, theme).drawing("Shape"))
    if change.before and change.after:
        diagram = _layout_builder(change, (change.before, change.after), theme, length, room, counts, names)
        drawings.append(diagram.drawing("Layout"))
    if change.broadcast:
        diagram = _broadcasts_builder(change.broadcast, theme, length, room, names)
        drawings.append(diagram.drawing("Broadcast"))
    return drawings


def _shape_builder(change: ShapeChange, theme: Theme) -> DiagramBuilder:
    old, new = change.old_shape, change.new_shape
    rows = _compared(old, new, theme), _compared(new, old, theme)
    aligned = len(rows[0]) == len(rows[1])
    widest = widest_cells(*rows)
    diagram = DiagramBuilder(theme, max(map(row_width, (*rows, widest))))
    spans = diagram.spans(widest) if aligned else None
    diagram.heading(change.old.name, old.label)
    diagram.y += 2
    diagram.row(rows[0], spans)
    differences = [x for (x, _), a, b in zip(spans or (), *rows, strict=False) if a.size != b.size]
    for x in differences if aligned else [diagram.width / 2]:
        top, tip = diagram.y + 3, diagram.y + _ARROW - 3
        diagram.shapes.append(Line(((x, top), (x, tip - 4)), theme.modified, 1.6))
        diagram.shapes.append(Line(((x - 4, tip - 6), (x + 4, tip - 6), (x, tip)), None, fill=theme.modified))
    diagram.y += _ARROW
    diagram.row(rows[1], spans)
    diagram.y += 3
    diagram.heading(change.new.name, new.label)
    for what, was, now in (("kind", old.kind, new.kind), ("layout or encoding", old.extra, new.extra)):
        if was != now:
            diagram.paragraph(f"{what}: {was[:80] or 'none'} → {now[:80] or 'none'}", theme.modified)
    return diagram


def _compared(shape: Shape, other: Shape, theme: Theme) -> list[Cell]:
    """A shape's dimensions and element type, marked where the other's differ."""
    names = [f"d{dim}" for dim in range(len(shape.dims))] if shape.dims is not None else ["unranked"]
    sizes, others = ([*each.dim_texts, short_element(each.element) or "?"] for each in (shape, other))
    if len(others) != len(sizes):
        others = [""] * (len(sizes) - 1) + others[-1:]
    return [
        Cell(size, name, theme.edge if size == was else theme.modified)
        for size, was, name in zip(sizes, others, [*names, "element"], strict=True)
    ]


def _layout_builder(
    change: ShapeChange,
    routes: Sequence[Route],
    theme: Theme,
    length: int,
    room: float,
    counts: bool,
    names: Names,
) -> DiagramBuilder:
    is_beside = _has_room_for_two(WIDTH, room)
    each_room = (room - _GUTTER) / 2 + MARGIN if room and is_beside else room
    width = max(route_builder(route, theme, room=each_room).width for route in routes)
    is_beside = _has_room_for_two(width, room)
    longest = max(len(route.stages) for route in routes) if is_beside else 0
    sides = []
    for route in routes:
        stretch = max(longest - len(route.stages), 0) * STAGE_HEIGHT
        side = route_builder(route, theme, width, stretch, each_room)
        draw_pieces(side, route, length)
        count = len(route.stages) + sum(piece.concats for piece in route.pieces)
        sides.append((side, {0: "no op", 1: "1 op"}.get(count, f"{count} ops") * counts))
    diagram = _before_and_after(sides, is_beside, names)
    if change.same_layout:
        same = f"take each element of {routes[0].source_name} to the same place"
        same = "join the same pieces in the same order" if routes[0].pieces[1:] else same
        diagram.y += 12
        diagram.paragraph(f"✓ Same layout: both {same}.", theme.added)
    return diagram


def _broadcasts_builder(
    both: Sequence[Alignment], theme: Theme, length: int, room: float, names: Names
) -> DiagramBuilder:
    width = max(broadcast_builder(each, theme, length).width for each in both)
    sides = [(broadcast_builder(each, theme, length, width), "") for each in both]
    old = {operand.value.id for operand in both[0].operands}
    for operand in both[1].operands:
        if operand.value.id not in old and operand.made_by:
            sides[1][0].paragraph(f"{operand.value.name} comes from {operand.made_by}.")
    return _before_and_after(sides, _has_room_for_two(width, room), names)


def _has_room_for_two(width: float, room: float) -> bool:
    return not room or 2 * (width + MARGIN) + _GUTTER <= room


def _before_and_after(
    sides: Sequence[tuple[DiagramBuilder, str]], is_beside: bool, names: Names
) -> DiagramBuilder:
    """Two diagrams of one width, each under a heading with a remark."""
    theme, width = sides[0][0].theme, sides[0][0].width
    diagram, bottom = DiagramBuilder(theme, 2 * width + _GUTTER if is_beside else width), 0.0
    headings = (f"− {names[0]}", theme.erased), (f"+ {names[1]}", theme.added)
    for number, ((contents, remark), (name, color)) in enumerate(zip(sides, headings, strict=True)):
        side = DiagramBuilder(theme, width)
        side.heading(name, remark, color)
        side.rule(side.y + 1, theme.tint(color, 0.5))
        side.y += 6
        side.place(contents, (side.width - contents.width) / 2)
        side.y += contents.y
        diagram.y = bottom + 12 if number and not is_beside else 0
        diagram.place(side, number * is_beside * (width + _GUTTER))
        bottom = max(bottom, diagram.y + side.y)
    diagram.y = bottom
    return diagram
