"""What every reader of a rearranging op needs: its shapes, and its settings in either spelling."""

from collections.abc import Sequence
from typing import TypeVar

from irviz.ir import Module, Op
from irviz.tensors.attributes import (
    Size,
    attribute,
    bracketed,
    integers,
    parse_sizes,
    value_sizes,
)
from irviz.tensors.layouts.rearrangement import Link, Rearrangement
from irviz.tensors.shapes import Shape, parse_shape

T = TypeVar("T")


class ShapedOp:
    """An op with ranked shapes. Asking for what its text doesn't say raises `LookupError`."""

    def __init__(self, module: Module, op: Op) -> None:
        self.module, self.op = module, op
        self.source = self.shape_of(data_operands(module, op)[0])
        # On buffers there is no result, and the destination is the last shaped operand.
        buffers = (
            value for value in reversed(op.operands) if parse_shape(known(module.find_value(value)).type)
        )
        self.result = self.shape_of(op.results[0].id if op.results else known(next(buffers, None)))
        self.source_dims, self.result_dims = known(self.source.dims), known(self.result.dims)

    def shape_of(self, value: int) -> Shape:
        type = known(known(self.module.find_value(value)).type)
        return parse_shape(type) or Shape("scalar", (), type)

    def integers(self, *names: str, operand: int | None = None) -> tuple[int, ...]:
        return known(integers(self.module, self.op, *names, operand=operand))

    def axes(self, *names: str, operand: int | None = None) -> list[int]:
        """Dimensions of the source, where negative ones count from the end."""
        return [axis + len(self.source_dims) * (axis < 0) for axis in self.integers(*names, operand=operand)]

    def has(self, *names: str) -> bool:
        return attribute(self.module, self.op, *names) is not None

    def unnamed_lists(self) -> list[str]:
        return bracketed(self.module, self.op)

    def operand_sizes(self, operand: int) -> tuple[Size, ...]:
        return value_sizes(self.module, self.op.operands[operand])

    def made(self, kind: str, links: Sequence[Link], *notes: str) -> Rearrangement:
        return Rearrangement(kind, self.source, self.result, tuple(links), notes)


def data_operands(module: Module, op: Op) -> tuple[int, ...]:
    """The values whose elements a rearranging op moves: the first operand, or all the pieces of a concat."""
    if not op.name.lower().endswith((".concat", ".concatenate", ".concatenation", ".cat")):
        return op.operands[:1]
    pieces = module.defining_op(op.operands[0]) if op.dialect == "torch" and op.operands else op
    return pieces.operands if pieces else ()


def known(value: T | None) -> T:
    if value is None:
        raise LookupError("the IR does not say")
    return value


def numbers(text: str) -> list[int]:
    return [int(size) for size in parse_sizes(text)]
