"""Whether two chains of rearranging ops evidently take every element to the same place."""

from collections.abc import Hashable

from irviz.ir import Module, Op, traits
from irviz.tensors.attributes import Size, value_name, value_sizes
from irviz.tensors.constants.search import constant_value
from irviz.tensors.dynamic_sizes import size_value
from irviz.tensors.layouts.chains import Route, concat_link
from irviz.tensors.layouts.indices import picked
from irviz.tensors.layouts.rearrangement import DimensionLink, Rearrangement, shaped_operands

Term = Hashable | None
"""A size or a padding value. Equal terms are equal at run time; None is unknown."""


def same_layout(one: Route, other: Route) -> bool:
    """Both take every element of one source to the same place. False only means that this isn't evident."""
    dims = one.result.dims or (), other.result.dims or ()
    if len(dims[0]) != len(dims[1]) or any(a != b and None not in (a, b) for a, b in zip(*dims, strict=True)):
        return False
    if len(one.pieces) > 1 or len(other.pieces) > 1:
        joins = [_joins(route) for route in (one, other)]
        return joins[0] is not None and joins[0] == joins[1]
    kinds = {stage.moved.kind for stage in one.stages + other.stages}
    if one.source != other.source or kinds & {"reduce", "insert"} or _refills(one) or _refills(other):
        return False
    # With two padding values, the indices don't say which is where.
    padding = _padding_values(one)
    if padding != _padding_values(other) or None in padding or len(padding) > 1:
        return False
    sizes = _result_sizes(one), _result_sizes(other)
    for size, other_size, dim, other_dim in zip(*sizes, *dims, strict=True):
        if None in (dim, other_dim) and not ({size, dim} & {other_size, other_dim}) - {None}:
            return False
    if kinds == {"reshape"} and None not in dims[0] + dims[1]:
        return True
    texts = _placement(one, sizes[0]), _placement(other, sizes[1])
    return texts[0] == texts[1] and not any("?" in text for text in texts[0])


def _placement(route: Route, sizes: list[Term]) -> list[str]:
    """The last row's indices. Then those that were cut down to one place, which a later row may not have."""
    rows, picks, drops = route.indices, set(), False
    for stage, above, below in zip(route.stages, rows, rows[1:], strict=False):
        for link in filter(_drops, stage.moved.links):
            drops = True
            if not link.targets:
                picks.add(picked(link, above))
            elif (stage.moved.result.dims or ())[link.targets[0]] == 1:
                picks.add(below[link.targets[0]].text)
    last = ["0" if size == 1 and not drops else each.text for size, each in zip(sizes, rows[-1], strict=True)]
    return last + sorted(picks)


def _drops(link: DimensionLink) -> bool:
    parts = (part for part in link.segments if not part.data)
    skips = link.action == "slice" and link.stride != 1
    return skips or any(part.label == "dropped" or str(part.size).startswith("-") for part in parts)


def _joins(route: Route) -> tuple[tuple[int, ...], list[int]] | None:
    """The axis and the values of a route that is one concat."""
    link = concat_link(route.stages[0].moved) if len(route.stages) == 1 else None
    return (link.targets, [leaf for piece in route.pieces for leaf in piece.leaves]) if link else None


def _refills(route: Route) -> bool:
    """Elements are dropped and their places filled again, which the indices alone don't show."""
    dropped = False
    for stage in route.stages:
        if dropped and (stage.moved.kind == "broadcast" or _pads(stage.moved)):
            return True
        dropped = dropped or any(map(_drops, stage.moved.links))
    return False


def _result_sizes(route: Route) -> list[Term]:
    dims = route.shape.dims or ()
    sizes: list[Term] = [("source", dim) if size is None else size for dim, size in enumerate(dims)]
    for op, moved in route.stages:
        dims = moved.result.dims or ()
        before, sizes = sizes, list(dims)
        for link in moved.links:
            sources = [before[each] for each in link.sources]
            is_static = all(isinstance(size, int) for size in sources)
            for dim in link.targets:
                # The other chain may leave dynamic what this one states, so what follows from a `?` is kept.
                if dims[dim] is None or not is_static:
                    size = _size(route.module, op, moved, link, dim, sources)
                    sizes[dim] = dims[dim] if size is None else size
    return sizes


def _padding_values(route: Route) -> set[Term]:
    return {_padding_value(route.module, op) for op, moved in route.stages if _pads(moved)}


def _pads(moved: Rearrangement) -> bool:
    return any(part.label == "padding" for link in moved.links for part in link.segments)


def _padding_value(module: Module, op: Op) -> Term:
    """Of an op that pads."""
    if op.regions:
        body = list(module.children(op))
        value = body[-1].operands[0] if body and body[-1].operands else 0
    else:
        place = 1 if op.dialect in ("stablehlo", "mhlo") else 2
        value = op.operands[place] if place < len(op.operands) else 0
        if op.name.endswith(".pack"):  # custom syntax has it before the destination
            types = zip(op.operands, module.operand_types(op), strict=True)
            value = next((each for each, type in list(types)[1:3] if "<" not in (type or "")), value)
    constant = constant_value(module, module.defining_op(value))
    if constant and constant.count == 1 and constant.storage != "elided" and not constant.problem:
        return "constant", repr(next(constant.items()))
    return ("value", value) if value else None


def _size(
    module: Module, op: Op, moved: Rearrangement, link: DimensionLink, dim: int, sizes: list[Term]
) -> Term:
    if link.action == "keep":
        return sizes[0]
    if link.action == "slice":
        return _named(module, op, link.length)
    if moved.kind == "pad":
        margins = [_named(module, op, part.size) for part in link.segments if not part.data]
        return _made_of("padded", *sizes, link.stride, *margins)
    if moved.kind == "pack":
        tile = _named(module, op, link.tile)
        if dim == link.targets[1]:
            return tile
        if isinstance(sizes[0], int) and isinstance(tile, int) and tile:
            return -(-sizes[0] // tile)
        return _made_of("tiles", *sizes, tile)
    targets = [(moved.result.dims or ())[each] for each in link.targets]
    if moved.kind == "reshape" and targets.count(None) == 1 and (moved.result.dims or ())[dim] is None:
        return _made_of("regrouped", *sizes, tuple(targets))
    stated = _of_value(module, size_value(module, op, 0, dim)) if op.results else None
    if stated is None and moved.kind == "unpack":
        return next((("dim", each, dim) for each in shaped_operands(module, op)[1:]), None)
    return stated


def _made_of(*parts: Term) -> Term:
    return None if None in parts else parts


def _named(module: Module, op: Op, size: Size | None) -> Term:
    if isinstance(size, int):
        return size
    return _of_value(module, next((each for each in op.operands if value_name(module, each) == size), 0))


def _of_value(module: Module, value: int) -> Term:
    if not value:
        return None
    op = module.defining_op(value)
    if op and op.name in traits.DIM and len(op.operands) == 2:
        return _made_of("dim", op.operands[0], _of_value(module, op.operands[1]))
    sizes = value_sizes(module, value)
    return sizes[0] if len(sizes) == 1 and isinstance(sizes[0], int) else ("value", value)
