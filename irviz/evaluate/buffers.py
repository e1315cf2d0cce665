"""What memrefs hold during a run: strided views of allocations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from irviz.evaluate.errors import Undefined
from irviz.evaluate.values import Array, Data, Opaque, Sizes, convert, storage
from irviz.tensors.elements import Element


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


Value = Array | Buffer | Opaque
