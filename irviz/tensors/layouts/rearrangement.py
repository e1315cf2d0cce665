"""How an op takes the dimensions of its operand to those of its result, and the settings that say so."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeVar

from irviz.ir import Module, Op
from irviz.tensors.attributes import Size, attribute, bracketed, integers, parse_sizes, value_sizes
from irviz.tensors.shapes import Dims, Shape, parse_shape

Action = Literal["keep", "regroup", "broadcast", "reduce", "slice", "place", "concat"]


class Segment(NamedTuple):
    """A stretch of one dimension."""

    size: Size
    label: str
    """What is there: an operand's name, `padding`, `dropped`."""
    data: bool
    """It holds elements that pass from the operand to the result."""


class DimensionLink(NamedTuple):
    """Some dimensions of the operand, and those of the result that they become."""

    sources: tuple[int, ...]
    targets: tuple[int, ...]
    action: Action = "keep"
    """`regroup` counts through the sources in row-major order, and through the targets alike.

    `slice` takes the source's `offset + i * stride` to `i`, and `place` takes `i` there in the target.
    """
    offset: Size = 0
    stride: Size = 1
    length: Size | None = None
    """How many elements a slice takes or places."""
    tile: Size | None = None
    """For a pack or an unpack, the size of the inner dimension."""
    segments: tuple[Segment, ...] = ()
    """How the longer side divides, where the two sides differ in length."""


class Rearrangement(NamedTuple):
    kind: str
    """`transpose`, `pack`, `unpack`, `reshape`, `broadcast`, `reduce`, `slice`, `insert`, `pad`, `concat`."""
    source: Shape
    result: Shape
    links: tuple[DimensionLink, ...]
    """Every dimension of either side is in exactly one."""
    notes: tuple[str, ...] = ()
    """The settings in a few words: `perm [2,0,1]`."""

    @property
    def is_consistent(self) -> bool:
        return _ranks(self.links) == (len(self.source.dims or ()), len(self.result.dims or ()))


@lru_cache(maxsize=1024)
def _ranks(links: tuple[DimensionLink, ...]) -> tuple[int, int] | None:
    """Of the two sides; None unless each of their dimensions is linked exactly once."""
    sources = sorted(dim for link in links for dim in link.sources)
    targets = sorted(dim for link in links for dim in link.targets)
    complete = sources == list(range(len(sources))) and targets == list(range(len(targets)))
    return (len(sources), len(targets)) if complete else None


def note(name: str, sizes: Sequence[Size]) -> str:
    return f"{name} [{','.join(map(str, sizes))}]"


def segments(
    total: int | None, offset: Size, size: Size | None, stride: Size, rest: str
) -> tuple[Segment, ...]:
    """A dimension of which `size` elements, `stride` apart, hold data. `rest` names what is around them."""
    span: Size = "?" if size is None else size
    if stride != 1:
        span = (
            max((span - 1) * abs(stride) + 1, 0) if isinstance(span, int) and isinstance(stride, int) else "?"
        )
    if isinstance(stride, int) and stride < 0:  # the offset is then that of the last element
        offset = offset - span + 1 if isinstance(offset, int) and isinstance(span, int) else "?"
    known = total is not None and isinstance(offset, int) and isinstance(span, int)
    after: Size = (total or 0) - int(offset) - int(span) if known else "?"
    label = "data" if stride == 1 else f"in steps of {stride}"
    parts = Segment(offset, rest, False), Segment(span, label, True), Segment(after, rest, False)
    return tuple(part for part in parts if part.data or part.size != 0)


def regroup(sources: Sequence[int], targets: Sequence[int]) -> DimensionLink:
    return DimensionLink(
        tuple(sources), tuple(targets), "keep" if len(sources) == len(targets) == 1 else "regroup"
    )


@lru_cache(maxsize=4096)
def reshape_links(source: Dims, result: Dims) -> tuple[DimensionLink, ...]:
    """The finest groups of dimensions with equal sizes. What lies between the outermost `?`s is one group."""
    sources, targets = list(range(len(source))), list(range(len(result)))
    links = []
    for direction in (1, -1):
        while taken := _next_group(
            [source[d] for d in sources[::direction]], [result[d] for d in targets[::direction]]
        ):
            group = sorted(sources[::direction][: taken[0]]), sorted(targets[::direction][: taken[1]])
            links.append(regroup(*group))
            sources = [dim for dim in sources if dim not in group[0]]
            targets = [dim for dim in targets if dim not in group[1]]
    if sources or targets:
        links.append(regroup(sources, targets))
    return tuple(sorted(links))


def _next_group(source: list[int | None], result: list[int | None]) -> tuple[int, int] | None:
    """How many leading dimensions of each side make the first group; None if static sizes don't tell."""
    units = int(source[:1] == [1]), int(result[:1] == [1])
    if any(units):
        return units
    sources = targets = 1
    while sources <= len(source) and targets <= len(result):
        left, right = (math.prod(size or 0 for size in side) for side in (source[:sources], result[:targets]))
        if not (left and right):
            return None
        if left == right:
            return sources, targets
        sources, targets = sources + (left < right), targets + (right < left)
    return None


T = TypeVar("T")


class ShapedOp:
    """An op with ranked shapes. Asking for what its text doesn't say raises `LookupError`."""

    def __init__(self, module: Module, op: Op) -> None:
        self.module, self.op = module, op
        self.source = self.shape_of(data_operands(module, op)[0])
        # On buffers there is no result, and the destination is the last shaped operand.
        if not op.results and 0 in op.operands:
            raise LookupError("the destination may be the operand that is not defined")
        self.result = self.shape_of(op.results[0].id if op.results else shaped_operands(module, op)[-1])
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

    def made(self, kind: str, links: Sequence[DimensionLink], *notes: str) -> Rearrangement:
        return Rearrangement(kind, self.source, self.result, tuple(links), notes)


def data_operands(module: Module, op: Op) -> tuple[int, ...]:
    """The values whose elements a rearranging op moves: the first operand, or all the pieces of a concat."""
    if not op.name.lower().endswith((".concat", ".concatenate", ".concatenation", ".cat")):
        return op.operands[:1]
    pieces = module.defining_op(op.operands[0]) if op.dialect == "torch" and op.operands else op
    return pieces.operands if pieces else ()


def shaped_operands(module: Module, op: Op) -> list[int]:
    types = module.operand_types(op)
    return [value for value, type in zip(op.operands, types, strict=True) if parse_shape(type)]


def known(value: T | None) -> T:
    if value is None:
        raise LookupError("the IR does not say")
    return value


def numbers(text: str) -> list[int]:
    return [int(size) for size in parse_sizes(text)]
