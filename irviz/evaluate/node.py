"""An op as the function that gives its meaning sees it: attributes, result types and regions."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from irviz.evaluate.errors import Undefined, Unknown
from irviz.evaluate.registry import meanings
from irviz.evaluate.values import Array, Opaque, Sizes, Type, combined, parse_type
from irviz.ir import Op
from irviz.tensors.attributes import DYNAMIC, parse_sizes
from irviz.tensors.constants.search import read_constant
from irviz.tensors.constants.values import decode
from irviz.tensors.elements import BadData, Element
from irviz.text.affine_maps import AffineMap, parse_map
from irviz.text.brackets import list_items

if TYPE_CHECKING:
    from irviz.evaluate.evaluator import Evaluator

T = TypeVar("T")

SLICE = "static_offsets static_sizes static_strides"
_ENUM = re.compile(r"#[\w.]+<(?:\w+ (?=\w))?([^<>]*)>")


class Exit(NamedTuple):
    """What a terminator returns: the values that leave its block, and the block that gets them, if any."""

    values: Sequence[Any]
    successor: int = 0


class Node:
    """Made once for each op, and used by all the runs of one evaluator."""

    def __init__(self, evaluator: "Evaluator", record: Op) -> None:
        self.evaluator = evaluator
        self.record = record
        self.name = record.name
        self.meaning = meanings().get(record.name)
        self.attributes = dict(record.attributes + record.properties)
        self.types = [parse_type(result.type, evaluator.wide) for result in record.results]
        self._constants: dict[str, Array] = {}

    @property
    def type(self) -> Type:
        """Of the first result."""
        return self.types[0]

    @cached_property
    def operand_types(self) -> list[Type]:
        texts = self.evaluator.module.operand_types(self.record)
        return [parse_type(text, self.evaluator.wide) for text in texts]

    @cached_property
    def obstacle(self) -> str | None:
        """Why an op that has a meaning can't be run all the same."""
        assert self.meaning
        for name, _ in self.record.properties or self.record.attributes:
            if name not in self.meaning.attributes and not self._is_discardable(name):
                return f"the attribute {name} isn't implemented"
        for type in () if self.meaning.any_type else self.types:
            if type.kind == "opaque":
                return Opaque(type.text, "").unknown().reason
        return None

    def _is_discardable(self, name: str) -> bool:
        """In IR that has properties, only they bear on what an op means. MLIR may drop the rest at will."""
        if self.record.properties:
            return False
        return "." in name or any(op.properties for op in self.evaluator.module.ancestors(self.record))

    def result(self, data: Any, *poison: Any, index: int = 0) -> Array:
        """Numbers, wrapped or rounded to a result's element type."""
        return Array.of(data, self.types[index].element, *poison)

    def reserve(self, shape: Sequence[int], itemsize: int = 8) -> None:
        """Call before making an array that may be much larger than the operands. Also checks the time."""
        self.evaluator.reserve(math.prod(shape) * itemsize)

    # Attributes

    def text(self, *names: str) -> str:
        """The first of these attributes that the op has, as MLIR prints it."""
        for name in names:
            if name in self.attributes:
                return self.attributes[name]
        raise Unknown(f"the attribute {names[0]} is missing")

    def flag(self, name: str) -> bool:
        """A unit or boolean attribute."""
        return self.attributes.get(name, "false") != "false"

    def word(self, name: str, default: str | None = None) -> str:
        """A string, a symbol or an enum's case: `add` for `#vector.kind<add>`."""
        if default is not None and name not in self.attributes:
            return default
        text = self.text(name)
        return enum[1] if (enum := _ENUM.fullmatch(text)) else text.removeprefix("@").strip('"')

    def integer(self, name: str, default: int | None = None) -> int:
        return self.integers(name, None if default is None else (default,))[0]

    def integers(self, name: str, default: Sequence[int] | None = None) -> Sizes:
        """`array<i64: 1, 2>`, `[1, 2]` or `dense<1> : tensor<2xi64>`, flattened."""
        if default is not None and name not in self.attributes:
            return tuple(default)
        return _integers(self.text(name))

    def groups(self, name: str) -> list[Sizes]:
        """`[[0, 1], [2]]`."""
        return [_integers(item) for item in list_items(self.text(name))]

    def affine_map(self, name: str) -> AffineMap:
        return _map(self.text(name))

    def affine_maps(self, name: str) -> list[AffineMap]:
        return [_map(item) for item in list_items(self.text(name))]

    def constant(self, name: str, element: Element | None = None) -> Array:
        """A number or an elements attribute, in its own element type unless one is given."""
        if name not in self._constants:
            if not (constant := read_constant(self.text(name), self.evaluator.module.history)):
                raise Unknown(f"the attribute {name} = {self.text(name)[:40]} isn't implemented")
            type = parse_type(constant.shape.element, self.evaluator.wide)
            if type.kind == "opaque":
                raise Opaque(type.text, "").unknown()
            self.reserve(() if constant.holds_one else constant.dims, type.element.bytes)
            try:
                values = decode(constant, self.evaluator.progress)
            except BadData as error:
                raise Unknown(error.message) from None
            stored = values.stored[0] if constant.holds_one else values.array()
            array = Array.of(stored, element or type.element)
            self._constants[name] = array.rearranged(lambda data: np.broadcast_to(data, constant.dims))
        return self._constants[name]

    # Operands

    def segments(self, operands: Sequence[Any], name: str = "operandSegmentSizes") -> list[Sequence[Any]]:
        """All the op's operands, in groups of the sizes that the attribute gives."""
        ends = accumulate(self.integers(name), initial=0)
        return [operands[start:end] for start, end in pairwise(ends)]

    def mixed(self, name: str, dynamic: Sequence[Array]) -> Sizes:
        """A `static_…` attribute, with these operands for its dynamic entries."""
        return self.filled(name, map(int, dynamic))

    def filled(self, name: str, dynamic: Iterable[T]) -> tuple[int | T, ...]:
        rest = iter(dynamic)
        return tuple([next(rest) if each == DYNAMIC else each for each in self.integers(name)])

    def slice(self, dynamic: Sequence[Sequence[Array]], shape: Sizes) -> tuple[Sizes, Sizes, Sizes]:
        """Offsets, sizes and strides, from their three groups of operands. They must fit the shape."""
        offsets, sizes, strides = map(self.mixed, SLICE.split(), dynamic)
        for offset, size, stride, whole in zip(offsets, sizes, strides, shape, strict=True):
            inside = 0 <= offset < whole and 0 <= offset + (size - 1) * stride < whole
            if size < 0 or not (inside if size else 0 <= offset <= whole):
                raise Undefined("the slice reaches outside its source")
        return offsets, sizes, strides

    # Regions

    def body(self, region: int = 0) -> list["Node"]:
        """The ops of a region's first block, with its terminator."""
        return self.evaluator.nodes(self.record.regions[region][0])

    def call(self, region: int, arguments: Sequence[Any] = ()) -> Sequence[Any]:
        """Run a region once, and return what it yields."""
        return self.evaluator.run_region(self.record.regions[region], arguments)

    def broadcasts(self, region: int = 0) -> bool:
        """Whether `call` may be given whole arrays for scalars. Its results then broadcast too."""
        *ops, _ = self.body(region)
        return len(self.record.regions[region]) == 1 and all(
            op.meaning and op.meaning.broadcasts and all(type.kind == "scalar" for type in op.types)
            for op in ops
        )

    def call_on_arrays(self, region: int, arguments: Sequence[Array], shape: Sizes) -> list[Array]:
        """Run a region on scalars at each point of a shape, to which the arguments broadcast."""
        self.reserve(shape)
        if 0 in shape:
            return [Array.poisoned(shape, type.element) for type in self.body(region)[-1].operand_types]
        if self.broadcasts(region):
            return [result.broadcast(shape) for result in self.call(region, arguments)]
        whole = [argument.broadcast(shape) for argument in arguments]
        points = [self.call(region, [each[point] for each in whole]) for point in np.ndindex(*shape)]
        return [combined(np.stack, each).reshaped(shape) for each in zip(*points, strict=True)]


@lru_cache(maxsize=4096)
def _integers(text: str) -> Sizes:
    sizes = parse_sizes(text.replace("true", "1").replace("false", "0"))
    numbers = tuple(size for size in sizes if isinstance(size, int))
    if len(numbers) != len(sizes):
        raise Unknown(f"{text[:40]} can't be read as integers")
    return numbers


def _map(text: str) -> AffineMap:
    if (map := parse_map(text)) is None:
        raise Unknown(f"{text[:40]} can't be read as an affine map")
    return map
