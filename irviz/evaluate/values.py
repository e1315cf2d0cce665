"""What SSA values hold during a run: arrays with a poison mask, and buffers."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irviz.evaluate.errors import Undefined, Unknown
from irviz.tensors.constants.values import dtype_of, rounded
from irviz.tensors.elements import Element, parse_element
from irviz.tensors.shapes import Dims, elide, parse_shape, strided_layout
from irviz.text.floats import FLOATS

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
    def of(cls, data: Any, element: Element, poison: Any = None) -> "Array":
        """From any numbers, which are converted, and any mask that broadcasts with them."""
        array = convert(data, element)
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


@dataclass(eq=False)
class Memory:
    """One allocation, flat."""

    data: Data
    poison: Data
    element: Element
    origin: str
    """`heap`, `stack`, `argument`, `global`, or `constant` if it may not be written."""
    freed: bool = False
    base: "Memory | None" = None
    """For a `memref.view`, the allocation of bytes, in which it starts at `shift`."""
    shift: int = 0
    typed: "_Typed | None" = None
    """For a view, the copy that `data` is part of. For its allocation, the copy that was used last."""
    copies: dict[Element, "_Typed"] = field(default_factory=dict)

    @property
    def allocation(self) -> "Memory":
        return self.base or self

    def viewed(self, shift: int, stored: Element, element: Element) -> "Memory":
        """Its bytes from `shift` on, as `stored` elements. In a run in f64, `element` is wider than that."""
        width = storage(stored).itemsize
        if stored not in self.copies:
            count = len(self.data) // width
            self.copies[stored] = _Typed(np.zeros(count, storage(element)), np.ones(count, bool), stored)
        typed, first = self.copies[stored], shift // width
        data, poison = typed.data[first:], typed.poison[first:]
        return Memory(data, poison, element, self.origin, base=self, shift=shift, typed=typed)

    def refresh(self) -> None:
        """Bring in what was written through views of another element type."""
        whole, wanted = self.allocation, self.typed if self.base else None
        if whole.typed is not wanted:
            if whole.typed:
                whole.typed.write_to(whole)
            if wanted:
                data, poison = wanted.parts_of(whole)
                wanted.data[:], wanted.poison[:] = data, poison.any(axis=1)
            whole.typed = wanted


class _Typed(NamedTuple):
    """A copy of an allocation of bytes, which all its views of one element type share."""

    data: Data
    poison: Data
    stored: Element

    def parts_of(self, whole: Memory) -> tuple[Data, Data]:
        """In place: the allocation's elements, and a row of its mask for each."""
        dtype = storage(self.stored)
        end = len(self.data) * dtype.itemsize
        return whole.data[:end].view(dtype), whole.poison[:end].reshape(-1, dtype.itemsize)

    def write_to(self, whole: Memory) -> None:
        """An element that was poison and still is may have defined bytes, which stay."""
        data, poison = self.parts_of(whole)
        data[~self.poison] = convert(self.data, self.stored)[~self.poison]
        changed = self.poison != poison.any(axis=1)
        poison[changed] = self.poison[changed, None]


@dataclass(frozen=True, slots=True, eq=False)
class Buffer:
    """A memref: a strided view of an allocation, counted in elements."""

    memory: Memory
    offset: int
    shape: Sizes
    strides: Sizes

    @property
    def element(self) -> Element:
        return self.memory.element

    def views(self, writing: bool = False) -> tuple[Data, Data]:
        """The data and the mask, in place."""
        memory = self._accessed(writing)
        if 0 in self.shape:
            return np.empty(self.shape, memory.data.dtype), np.empty(self.shape, bool)
        spans = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        first = self.offset + sum(span for span in spans if span < 0)
        if first < 0 or self.offset + sum(span for span in spans if span > 0) >= len(memory.data):
            raise Undefined("the memref reaches outside its allocation")
        steps = [stride if size > 1 else 0 for size, stride in zip(self.shape, self.strides, strict=True)]

        def view(flat: Data) -> Data:
            # as_strided loses the dtypes of ml_dtypes.
            raw = flat if flat.dtype == object else flat.view(f"u{flat.itemsize}")
            strides = [step * flat.itemsize for step in steps]
            strided = np.lib.stride_tricks.as_strided(raw[self.offset :], self.shape, strides)
            return strided if flat.dtype == object else strided.view(flat.dtype)

        return view(memory.data), view(memory.poison)

    def read(self) -> Array:
        """A copy of the contents."""
        data, poison = self.views()
        return Array(data.copy(), self.element, poison.copy() if poison.any() else None)

    def write(self, array: Array) -> None:
        data, poison = self.views(writing=True)
        data[...], poison[...] = array.data, False if array.poison is None else array.poison

    def load(self, indices: Sequence[int]) -> Array:
        at, memory = self._position(indices), self._accessed(False)
        return Array(memory.data[at, ...].copy(), self.element, np.array(True) if memory.poison[at] else None)

    def store(self, indices: Sequence[int], scalar: Array) -> None:
        at, memory = self._position(indices), self._accessed(True)
        memory.data[at], memory.poison[at] = scalar.data[()], scalar.poison is not None and scalar.poison

    def _position(self, indices: Sequence[int]) -> int:
        position = self.offset
        for index, size, stride in zip(indices, self.shape, self.strides, strict=True):
            if not 0 <= index < size:
                raise Undefined(f"index {index} is outside a dimension of size {size}")
            position += index * stride
        if not 0 <= position < len(self.memory.data):
            raise Undefined("the element is outside its allocation")
        return position

    def _accessed(self, writing: bool) -> Memory:
        if self.memory.allocation.freed:
            raise Undefined("the buffer was freed")
        if writing and self.memory.origin == "constant":
            raise Undefined("the buffer is constant")
        self.memory.refresh()
        return self.memory


def row_major(shape: Sizes) -> Sizes:
    return tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape)))


class Opaque(NamedTuple):
    """A value of a type that isn't implemented. It can be passed on, and compared with `==`."""

    type: str
    source: str
    """Where it came from, such as `argument 0`; or `poison`."""

    def unknown(self) -> Unknown:
        return Unknown(f"the type {elide(self.type, 60)} isn't implemented")


Value = Array | Buffer | Opaque
