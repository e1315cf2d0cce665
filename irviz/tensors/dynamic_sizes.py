"""The values that give a result its `?` dimensions, where the IR says."""

from irviz.ir import Module, Op, traits
from irviz.tensors.attributes import Size, mixed_sizes, value_name, value_sizes
from irviz.tensors.layouts.ops import rearrangement
from irviz.tensors.layouts.rearrangement import shaped_operands
from irviz.tensors.shapes import parse_shape

_TORCH_SHAPED = frozenset(("torch.aten.view", "torch.aten.reshape", "torch.aten.expand"))
_MAX_HOPS = 16


def dynamic_sizes(module: Module, op: Op, result: int = 0) -> dict[int, str]:
    """For each `?` of a result whose size is known to be a value: `%n`, or `%n = dim 0 of %x`."""
    shape = parse_shape(op.results[result].type)
    if shape is None or shape.dims is None:
        return {}
    sizers = {dim: size_value(module, op, result, dim) for dim, size in enumerate(shape.dims) if size is None}
    return {dim: _describe(module, value) for dim, value in sizers.items() if value}


def size_value(module: Module, op: Op, result: int, dim: int) -> int:
    """Follows the dimension back through destinations and rearrangements. 0 if the trail ends."""
    for _ in range(_MAX_HOPS):
        if value := _stated_size(module, op, dim):
            return value
        if op.dialect == "linalg" or op.name == "tensor.insert_slice":
            shaped = shaped_operands(module, op)
            earlier = shaped[result - len(op.results)] if len(shaped) >= len(op.results) else 0
        elif (moved := rearrangement(module, op)) and (
            kept := [link for link in moved.links if link.targets == (dim,) and link.action == "keep"]
        ):
            earlier, dim = op.operands[0], kept[0].sources[0]
        else:
            return 0
        if (producer := module.defining_op(earlier)) is None:
            return 0
        op, result = producer, [value.id for value in producer.results].index(earlier)
    return 0


def _stated_size(module: Module, op: Op, dim: int) -> int:
    shape = parse_shape(op.results[0].type)
    dims = (shape.dims if shape else None) or ()
    if dim >= len(dims) or dims[dim] is not None:
        return 0
    earlier_dynamic = dims[:dim].count(None)
    if op.name in traits.SIZED_BY_OPERANDS:
        values = [
            v
            for v, type in zip(op.operands, module.operand_types(op), strict=True)
            if type in ("index", None)
        ]
        # The first of these is the element to repeat, or an offset in bytes.
        values = values[-dims.count(None) :] if op.name.endswith(("splat", "view")) else values
        return values[earlier_dynamic] if earlier_dynamic < len(values) else 0
    if op.name in _TORCH_SHAPED and len(op.operands) > 1:
        sizes = module.defining_op(op.operands[1])
        listed = sizes.operands if sizes and len(sizes.operands) == len(dims) else ()
        return listed[dim] if listed and value_sizes(module, listed[dim]) != (-1,) else 0
    name: Size | None = None
    if op.name.endswith(".expand_shape") and (lists := mixed_sizes(module, op, "output_shape")):
        name = lists[0][dim] if dim < len(lists[0]) else None
    elif (moved := rearrangement(module, op)) and moved.kind == "slice":
        name = next(link.length for link in moved.links if link.targets == (dim,))
    return next((value for value in op.operands if value_name(module, value) == name), 0)


def _describe(module: Module, value: int) -> str:
    name, op = value_name(module, value), module.defining_op(value)
    if op and op.name in traits.DIM and len(op.operands) == 2:
        dims = value_sizes(module, op.operands[1])
        return f"{name} = dim {dims[0] if dims else '?'} of {value_name(module, op.operands[0])}"
    sizes = value_sizes(module, value)
    return f"{name} = {sizes[0]}" if len(sizes) == 1 and isinstance(sizes[0], int) else name
