"""How a step changed the shapes and layouts of the values that it replaced."""

from collections.abc import Callable
from typing import NamedTuple

from irviz.ir import Module, Value, traits
from irviz.tensors.layouts.broadcasts import Alignment, alignment
from irviz.tensors.layouts.chains import Route, Stage, route_of, stages_to
from irviz.tensors.layouts.equivalence import same_layout
from irviz.tensors.layouts.rearrangement import data_operands
from irviz.tensors.shapes import Shape, parse_shape


class ShapeChange(NamedTuple):
    old: Value
    new: Value
    old_shape: Shape
    new_shape: Shape
    before: Route | None
    """The rearrangements that gave the old value, from the nearest value that the new one comes from too."""
    after: Route | None
    broadcast: tuple[Alignment, Alignment] | None = None
    """The ops that give the old value and the new, if both are elementwise and they differ in a broadcast."""

    @property
    def same_layout(self) -> bool:
        return bool(self.before and self.after and same_layout(self.before, self.after))


def shape_change(before: Module, after: Module, value: int, now: Callable[[int], int]) -> ShapeChange | None:
    """If a value and its replacement differ in type, or in how they are made. `now` gives any replacement."""
    old, new = before.find_value(value), after.find_value(_under_new_cast(before, after, now(value)))
    if not (old and new and (old_shape := parse_shape(old.type)) and (new_shape := parse_shape(new.type))):
        return None
    routes = _routes(before, after, old, new, new_shape, now)
    broadcast = None if routes[0] else _broadcast(before, after, old, new)
    is_changed = old_shape != new_shape or routes[0] or broadcast
    return ShapeChange(old, new, old_shape, new_shape, *routes, broadcast) if is_changed else None


def _broadcast(before: Module, after: Module, old: Value, new: Value) -> tuple[Alignment, Alignment] | None:
    was, now = (
        op and alignment(module, op)
        for module, value in ((before, old), (after, new))
        for op in [module.defining_op(value.id)]
    )
    if not (was and now and (was.broadcasts or now.broadcasts)):
        return None
    looks = [
        (each.op.name, [(operand.shape, operand.columns) for operand in each.operands]) for each in (was, now)
    ]
    return (was, now) if looks[0] != looks[1] else None


def _under_new_cast(before: Module, after: Module, value: int) -> int:
    """A pattern that learns a shape casts its result back to the old type. What it learnt is underneath."""
    cast = after.defining_op(value)
    is_new_cast = (
        cast and cast.name in traits.CAST and len(cast.operands) == 1 and not before.find_op(cast.id)
    )
    return cast.operands[0] if cast and is_new_cast else value


def _routes(
    before: Module, after: Module, old: Value, new: Value, shape: Shape, now: Callable[[int], int]
) -> tuple[Route | None, Route | None]:
    old_stages, new_stages = stages_to(before, old.id), stages_to(after, new.id)
    if not old_stages or old_stages == new_stages:
        return None, None
    old_count, new_count = _back_to_shared_value(old_stages, new_stages, old.id, new.id, now)
    old_stages, new_stages = old_stages[:old_count][::-1], new_stages[:new_count][::-1]
    old_route = route_of(before, old_stages, _operands(after, new_stages))
    if new_stages:
        return old_route, route_of(after, new_stages, _operands(before, old_stages))
    if new.id in (old_route.source, now(old_route.source)):
        return old_route, Route(after, new.id, new.name, shape, ())
    return None, None


def _back_to_shared_value(
    old: list[Stage], new: list[Stage], old_id: int, new_id: int, now: Callable[[int], int]
) -> tuple[int, int]:
    """How many stages of each chain lie after the nearest value that is on both; else one of each."""

    def inputs(stages: list[Stage]) -> list[int]:
        return [stage.op.operands[0] for stage in stages if stage.moved.kind != "concat"]

    # An op that was changed in place has the same result on both sides, which says nothing.
    new_values = [new_id if new_id != old_id else 0, *inputs(new)]
    # Several steps may have replaced even the value that both chains start from.
    for values in (inputs(old), list(map(now, inputs(old)))):
        for count, value in enumerate(values, 1):
            if value in new_values:
                return count, new_values.index(value)
    return 1, 1


def _operands(module: Module, stages: list[Stage]) -> set[int]:
    return set(data_operands(module, stages[0].op)) if stages else set()
