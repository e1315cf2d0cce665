"""The way that elements take to a value, through a chain of rearranging ops or a tree of concats."""

from collections.abc import Container, Sequence
from itertools import islice
from typing import NamedTuple

from irviz.ir import Module, Op
from irviz.tensors.attributes import Size, value_name
from irviz.tensors.layouts.indices import Index, follow, initial_indices
from irviz.tensors.layouts.ops import rearrangement
from irviz.tensors.layouts.rearrangement import DimensionLink, Rearrangement, data_operands
from irviz.tensors.shapes import Shape

_MAX_STAGES = 12
_MAX_NESTING = 4
_USERS_TRIED = 8
_ENDS_OF_CHAINS = ("concat", "insert")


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
    """A chain with the value that it starts from."""

    module: Module
    source: int
    source_name: str
    shape: Shape
    """The source's."""
    stages: tuple[Stage, ...]
    pieces: tuple[RoutePiece, ...] = ()
    """If the first stage is a concat."""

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
    while len(stages) < _MAX_STAGES and (op := module.defining_op(value)):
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
    for _ in range(_MAX_STAGES // 2):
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
    return Route(module, source, name, first.moved.source, tuple(stages), pieces)


def concat_link(moved: Rearrangement) -> DimensionLink | None:
    return next((link for link in moved.links if link.action == "concat"), None)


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
