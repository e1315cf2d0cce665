"""The way that elements take to a value, through a chain of rearranging ops or a tree of concats."""

from collections.abc import Container, Hashable, Sequence
from itertools import islice
from typing import NamedTuple

from irviz.ir import Module, Op, traits
from irviz.tensors.attributes import Size, value_name, value_sizes
from irviz.tensors.constants.search import constant_value
from irviz.tensors.dynamic_sizes import size_value
from irviz.tensors.layouts.indices import Index, follow, initial_indices, picked
from irviz.tensors.layouts.ops import rearrangement
from irviz.tensors.layouts.rearrangement import DimensionLink, Rearrangement, data_operands
from irviz.tensors.shapes import Shape

Term = Hashable | None

MAX_STAGES = 12
_MAX_NESTING = 4
_USERS_TRIED = 8
_ENDS_OF_CHAINS = ("concat", "insert")


def initial_sizes(shape: Shape) -> tuple[Term, ...]:
    return tuple(("source", dim) if size is None else size for dim, size in enumerate(shape.dims or ()))


def sizes_after(module: Module, op: Op, moved: Rearrangement, sizes: Sequence[Term]) -> tuple[Term, ...]:
    """The result's sizes, given the source's."""
    dims = moved.result.dims or ()
    found: list[Term] = list(dims)
    for link in moved.links:
        sources = [sizes[each] for each in link.sources]
        is_static = all(isinstance(size, int) for size in sources)
        for dim in link.targets:
            # One chain may state a size that the other leaves dynamic, so what follows from a `?` is kept.
            if dims[dim] is None or not is_static:
                size = _size(module, op, moved, link, dim, sources)
                found[dim] = dims[dim] if size is None else size
    return tuple(found)


def pads(moved: Rearrangement) -> bool:
    return any(part.label == "padding" for link in moved.links for part in link.segments)


def padding_value(module: Module, op: Op) -> Term:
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
    constant = constant_value(module, value)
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
        shaped = zip(op.operands, module.operand_types(op), strict=True)
        return next((("dim", each, dim) for each, type in list(shaped)[1:] if "<" in (type or "")), None)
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


class Stage(NamedTuple):
    op: Op
    moved: Rearrangement


class RoutePiece(NamedTuple):
    """One operand of a concat."""

    value: int
    name: str
    size: Size
    parts: tuple["RoutePiece", ...] = ()
    """Its own pieces, where it is shown as a concat along the same axis."""

    @property
    def leaves(self) -> list[int]:
        return [leaf for part in self.parts for leaf in part.leaves] or [self.value]

    @property
    def concats(self) -> int:
        return bool(self.parts) + sum(part.concats for part in self.parts)


class Route(NamedTuple):
    source: int
    source_name: str
    shape: Shape
    """The source's."""
    stages: tuple[Stage, ...]
    pieces: tuple[RoutePiece, ...] = ()
    """If the first stage is a concat."""
    sizes: tuple[Term, ...] = ()
    """The result's, if there are stages."""
    padding: frozenset[Term] = frozenset()
    """What the stages pad with."""

    @property
    def result(self) -> Shape:
        return self.stages[-1].moved.result if self.stages else self.shape

    @property
    def indices(self) -> list[tuple[Index, ...]]:
        """The source's indices, then those after each stage."""
        rows = [initial_indices(self.shape)]
        for stage in self.stages:
            rows.append(follow(stage.moved, rows[-1]))
        return rows


def stages_to(module: Module, value: int) -> list[Stage]:
    """The rearranging ops that lead to a value, the last one first. A concat or an insert ends the chain."""
    stages: list[Stage] = []
    while len(stages) < MAX_STAGES and (op := module.defining_op(value)):
        if op.results[0].id != value or not (moved := rearrangement(module, op)):
            break
        stages.append(Stage(op, moved))
        if moved.kind in _ENDS_OF_CHAINS:
            break
        value = op.operands[0]
    return stages


def chain_through(module: Module, op: Op) -> list[Stage]:
    """The rearranging ops before and after this one, in program order, as far as the first fork."""
    if not (op.results and rearrangement(module, op)):
        return []
    for _ in range(MAX_STAGES // 2):
        value = op.results[0].id
        users = {user.id: user for user in islice(module.iter_users(value), _USERS_TRIED)}
        onward = [user for user in users.values() if user.results and _continues(module, user, value)]
        if len(onward) != 1:
            break
        op = onward[0]
    return stages_to(module, op.results[0].id)[::-1]


def _continues(module: Module, op: Op, value: int) -> bool:
    moved = rearrangement(module, op)
    return bool(moved and op.operands[0] == value and moved.kind not in _ENDS_OF_CHAINS)


def chains_among(module: Module, ops: Sequence[Op]) -> list[list[Stage]]:
    """The longest chains that start and end with these ops, in program order. Some have one stage."""
    chosen = {op.id for op in ops}
    # Each op's stages, last first, back to just after the nearest chosen op; and that op.
    links: dict[int, tuple[list[Stage], int]] = {}
    for op in ops:
        if op.results and (stages := stages_to(module, op.results[0].id)):
            at = next((at for at, stage in enumerate(stages) if at and stage.op.id in chosen), 0)
            links[op.id] = stages[: at or 1], stages[at].op.id if at else 0
    inner, chains = {earlier for _, earlier in links.values()}, []
    for id in filter(lambda id: id not in inner, links):
        chain, seen = [], set()
        while id in links and id not in seen:  # values may form a cycle in a graph region
            seen.add(id)
            stages, id = links[id]
            chain += stages
        chains.append(chain[::-1])
    return chains


def route_of(module: Module, stages: list[Stage], whole: Container[int] | None = None) -> Route:
    """`stages` are in program order. Given `whole`, pieces that are not in it show their own pieces."""
    first = stages[0]
    source = data_operands(module, first.op)[0]
    pieces = _pieces(module, first, whole, _MAX_NESTING) if first.moved.kind == "concat" else ()
    name = ", ".join(piece.name for piece in pieces) or value_name(module, source)
    sizes = initial_sizes(first.moved.source)
    for stage in stages:
        sizes = sizes_after(module, stage.op, stage.moved, sizes)
    padding = frozenset(padding_value(module, stage.op) for stage in stages if pads(stage.moved))
    return Route(source, name, first.moved.source, tuple(stages), pieces, sizes, padding)


def concat_link(moved: Rearrangement) -> DimensionLink | None:
    return next((link for link in moved.links if link.action == "concat"), None)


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
    if one.padding != other.padding or None in one.padding or len(one.padding) > 1:
        return False
    sizes = [route.sizes or initial_sizes(route.shape) for route in (one, other)]
    for size, other_size, dim, other_dim in zip(*sizes, *dims, strict=True):
        if None in (dim, other_dim) and not ({size, dim} & {other_size, other_dim}) - {None}:
            return False
    if kinds == {"reshape"} and None not in dims[0] + dims[1]:
        return True
    texts = [_placement(route) for route in (one, other)]
    return texts[0] == texts[1] and not any("?" in text for text in texts[0])


def _placement(route: Route) -> list[str]:
    """The last row's indices. Then those that were cut down to one place, which a later row may not have."""
    rows, picks, drops = route.indices, set(), False
    for stage, above, below in zip(route.stages, rows, rows[1:], strict=False):
        for link in filter(_drops, stage.moved.links):
            drops = True
            if not link.targets:
                picks.add(picked(link, above))
            elif (stage.moved.result.dims or ())[link.targets[0]] == 1:
                picks.add(below[link.targets[0]].text)
    sizes = route.sizes or initial_sizes(route.shape)
    last = ["0" if size == 1 and not drops else each.text for size, each in zip(sizes, rows[-1], strict=True)]
    return last + sorted(picks)


def _drops(link: DimensionLink) -> bool:
    parts = (part for part in link.segments if not part.data)
    skips = link.action == "slice" and link.stride != 1
    return skips or any(part.label == "dropped" or str(part.size).startswith("-") for part in parts)


def _pieces(
    module: Module, concat: Stage, whole: Container[int] | None, depth: int
) -> tuple[RoutePiece, ...]:
    link = concat_link(concat.moved)
    pieces = []
    for value, segment in zip(data_operands(module, concat.op), link.segments if link else (), strict=True):
        parts: tuple[RoutePiece, ...] = ()
        if whole is not None and value not in whole and depth and (inner := stages_to(module, value)):
            inner_link = concat_link(inner[0].moved)
            if link and inner_link and inner_link.targets == link.targets:
                parts = _pieces(module, inner[0], whole, depth - 1)
        pieces.append(RoutePiece(value, segment.label, segment.size, parts))
    return tuple(pieces)


def _joins(route: Route) -> tuple[tuple[int, ...], list[int]] | None:
    """The axis and the values of a route that is one concat."""
    link = concat_link(route.stages[0].moved) if len(route.stages) == 1 else None
    return (link.targets, [leaf for piece in route.pieces for leaf in piece.leaves]) if link else None


def _refills(route: Route) -> bool:
    """Elements are dropped and their places filled again, which the indices alone don't show."""
    dropped = False
    for stage in route.stages:
        parts = [part for link in stage.moved.links for part in link.segments if not part.data]
        if dropped and (stage.moved.kind == "broadcast" or any(part.label == "padding" for part in parts)):
            return True
        dropped = dropped or any(map(_drops, stage.moved.links))
    return False
