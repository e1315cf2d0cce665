"""What SSA values hold during a run: arrays with a poison mask, and their types."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irviz.evaluate.errors import Undefined, Unknown
from irviz.tensors.constants.values import dtype_of, rounded
from irviz.tensors.elements import Element, parse_element
from irviz.tensors.shapes import Dims, parse_shape, strided_layout
from irviz.text.floats import FLOATS
from irviz.text.wording import elide

Data = NDArray[Any]
Sizes = tuple[int, ...]

BOOL, INDEX, F64 = map(parse_element, ("i1", "index", "f64"))
_TOSA_SHAPE = re.compile(r"!tosa\.shape<(\d{1,9})>")
_NUMBER = re.compile(r"index|[su]?i[1-9]\d{0,3}|!quant\.uniform<[iu]\d\d?\b.*")

storage = lru_cache(maxsize=256)(dtype_of)
"""An element's dtype: `bool` for i1, else the narrowest that fits, and `object` beyond 64 bits."""


class Type(NamedTuple):
    text: str
    kind: str
    """`scalar`, `tensor`, `vector`, `memref`, or `opaque` for all types whose values aren't implemented."""
    dims: Dims | None
    """None when unranked."""
    element: Element
    layout: str = ""
    """A memref's layout and memory space, or a tensor's encoding."""

    @property
    def sizes(self) -> Sizes:
        """The dimensions of a type whose shape is static."""
        if self.dims is None or None in self.dims:
            raise Unknown(f"{self.text} has no static shape")
        return self.sizes_with(())

    def sizes_with(self, dynamic: Sequence[int]) -> Sizes:
        """The dimensions, with these numbers for the `?`s."""
        rest = iter(dynamic)
        sizes = tuple(next(rest) if size is None else size for size in self.dims or ())
        if any(size < 0 for size in sizes):
            raise Undefined("a size is negative")
        return sizes

    def admits(self, sizes: Sizes) -> bool:
        if self.dims is None or self.dims == sizes:
            return True
        same_rank = len(sizes) == len(self.dims)
        return same_rank and all(dim in (None, size) for dim, size in zip(self.dims, sizes, strict=True))

    @property
    def strided(self) -> tuple[int | None, Dims] | None:
        """A memref's offset and strides, with None for a `?`. None for the identity layout."""
        return strided_layout(self.layout)


@lru_cache(maxsize=4096)
def parse_type(text: str | None, wide: bool = False) -> Type:
    """With `wide`, every float is an f64. A scalable vector has a `vscale` of 1.

    A quantized element is the integer that stores it.
    """
    text = text or "?"
    if shape := _TOSA_SHAPE.fullmatch(text):
        return Type(text, "tensor", (int(shape[1]),), INDEX)
    kind, dims, name, _, layout = parse_shape(text) or ("scalar", (), text, (), "")
    element = parse_element(name)
    is_number = _NUMBER.fullmatch(name) or (name in FLOATS and FLOATS[name].dtype)
    is_plain = kind in ("scalar", "tensor", "vector", "memref") and not re.search("affine_map|sparse", layout)
    if not (is_number and is_plain):
        return Type(text, "opaque", dims, element, layout)
    return Type(text, kind, dims, F64 if wide and element.kind == "float" else element, layout)


def convert(data: Any, element: Element) -> Data:
    """Numbers as an element type holds them: integers wrap, and floats round to nearest."""
    array, dtype = np.asarray(data), storage(element)
    if element.kind == "float":
        return array if array.dtype == dtype else rounded(array, dtype)
    if array.dtype.kind == "O" or element.bits > 64:
        modulus = 1 << element.bits
        half = 0 if element.kind in ("unsigned", "bool") else modulus >> 1
        return np.asarray((array.astype(object) + half) % modulus - half, object).astype(dtype)
    if element.kind == "bool":
        return array if array.dtype == dtype else np.asarray(array.astype(np.uint8) & 1, bool)
    array = array.astype(dtype, copy=False)
    spare = dtype.itemsize * 8 - element.bits
    return np.asarray(array << spare >> spare, dtype) if spare else array


def any_of(*masks: Any) -> Any:
    """The union of poison masks, which broadcast. None stands for an empty one."""
    present = [mask for mask in masks if mask is not None]
    return reduce(np.logical_or, present) if present else None


@dataclass(slots=True, weakref_slot=True, eq=False)
class Array:
    """A scalar, a vector or a tensor. Neither it nor its arrays are ever changed, so they may be views."""

    data: Data
    """In the element's `storage`. Signless integers are held as signed, except that i1 is `bool`."""
    element: Element
    poison: Data | None = None
    """Which elements are poison, in the shape of `data`. None if none is."""

    @classmethod
    def of(cls, data: Any, element: Element, *masks: Any) -> "Array":
        """From any numbers, which are converted. They are poison where any of the masks says so."""
        array, poison = convert(data, element), any_of(*masks)
        if poison is None or not np.count_nonzero(poison):
            return cls(array, element)
        if np.shape(poison) != array.shape:
            array, poison = np.broadcast_arrays(array, poison)
        return cls(array, element, np.asarray(poison))

    @classmethod
    def poisoned(cls, shape: Sizes, element: Element) -> "Array":
        zeros = np.broadcast_to(np.zeros((), storage(element)), shape)
        return cls(zeros, element, np.broadcast_to(True, shape))

    @property
    def shape(self) -> Sizes:
        return self.data.shape

    @property
    def mask(self) -> Data:
        """`poison`, as an array even if nothing is poison."""
        return np.broadcast_to(False, self.shape) if self.poison is None else self.poison

    def rearranged(self, move: Callable[[Data], Any]) -> "Array":
        """The same move made on the data and on the mask: `a.rearranged(lambda x: x.T)`."""
        poison = None if self.poison is None else np.asarray(move(self.poison))
        data = np.asarray(move(self.data), self.data.dtype)
        return Array(data, self.element, poison if poison is not None and poison.any() else None)

    def __getitem__(self, index: Any) -> "Array":
        return self.rearranged(lambda data: data[index])

    def broadcast(self, shape: Sequence[int]) -> "Array":
        return self if self.shape == shape else self.rearranged(lambda data: np.broadcast_to(data, shape))

    def transposed(self, axes: Sequence[int]) -> "Array":
        return self.rearranged(lambda data: data.transpose(axes))

    def reshaped(self, shape: Sequence[int]) -> "Array":
        if min(shape, default=0) < 0 or math.prod(shape) != self.data.size:
            raise Undefined(f"{self.data.size} elements don't have the shape {list(shape)}")
        return self.rearranged(lambda data: data.reshape(shape))

    def slices(self, axis: int) -> Iterator["Array"]:
        """One for each index along the axis, which they keep with a size of 1."""
        return (self[(slice(None),) * axis + (slice(at, at + 1),)] for at in range(self.shape[axis]))

    def as_element(self, element: Element) -> "Array":
        return Array.of(self.data, element, self.poison)

    def read(self) -> "Array":
        """Itself, for an op that takes a tensor or a `Buffer`."""
        return self

    def updated(self, index: Any, part: "Array") -> "Array":
        """A copy with `[index] = part`."""
        data, poison = self.data.copy(), self.mask.copy()
        data[index], poison[index] = part.data[()], part.mask
        return Array.of(data, self.element, poison)

    def defined(self, what: str = "an operand") -> Data:
        """The data, where using poison is undefined behaviour."""
        if self.poison is not None and self.poison.any():
            raise Undefined(f"{what} is poison")
        return self.data

    def __int__(self) -> int:
        """A scalar that is used as a size, an index or a condition."""
        return int(self.defined("a size, index or condition"))

    def signed(self) -> Data:
        """Integers read as signed, in int64 or beyond that as Python's. A true i1 is -1."""
        if self.element.kind in ("bool", "unsigned"):
            return Array.of(self.data, Element("", "signed", self.element.bits)).signed()
        return self.data if self.element.bits > 64 else self.data.astype(np.int64, copy=False)

    def unsigned(self) -> Data:
        """Integers read as unsigned: in int64 below 64 bits, in uint64 at 64, and beyond that as Python's."""
        bits = self.element.bits
        if bits == 64:
            return self.data.astype(np.uint64)
        dtype = object if bits > 64 else np.int64
        return np.asarray(self.data.astype(dtype) & ((1 << bits) - 1), dtype)


def combined(join: Callable[[list[Data]], Any], arrays: Sequence[Array]) -> Array:
    """As `Array.rearranged`, for several: `combined(np.stack, arrays)`."""
    has_poison = any(array.poison is not None for array in arrays)
    poison = join([array.mask for array in arrays]) if has_poison else None
    return Array.of(join([array.data for array in arrays]), arrays[0].element, poison)


def chosen(condition: Array, if_true: Array, if_false: Array) -> Array:
    """Poison in an element that isn't chosen has no effect."""
    picked = combined(lambda parts: np.where(condition.data, *parts), (if_true, if_false))
    return Array.of(picked.data, picked.element, picked.poison, condition.poison)


def within(shape: Sequence[int], indices: Sequence[Any]) -> tuple[Any, ...]:
    """An index for numpy, from a number or an array for each dimension, all of which must be in bounds."""
    for size, index in zip(shape, indices, strict=True):
        if np.any(is_outside := (index < 0) | (index >= size)):
            raise Undefined(f"index {np.extract(is_outside, index)[0]} is outside a dimension of size {size}")
    return tuple(indices)


def row_major(shape: Sizes) -> Sizes:
    return tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape)))


class Opaque(NamedTuple):
    """A value of a type that isn't implemented. It can be passed on, and compared with `==`."""

    type: str
    source: str
    """Where it came from, such as `argument 0`; or `poison`."""

    def unknown(self) -> Unknown:
        return Unknown(f"the type {elide(self.type, 60)} isn't implemented")
