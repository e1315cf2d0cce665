"""A constant's elements in numpy, and as a `.npy` file that numpy loads without pickle or ml_dtypes."""

import binascii
import math
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irviz.errors import IrvizError
from irviz.files import replacing
from irviz.progress import Progress
from irviz.tensors.constants.constant import SHORT_TEXT, Constant
from irviz.tensors.elements import BadData, Element, Item
from irviz.tensors.shapes import Shape
from irviz.text.floats import FLOATS
from irviz.text.wording import bytes_text

Array = NDArray[Any]

CHUNK = 1 << 16
"""Elements that numpy handles, or characters that Python splits, between two checks for cancellation."""
MAX_EXPANSION = 1 << 30
"""A splat or a sparse constant is only written out if the file stays under this many bytes."""
_SLOW_CHUNK = 1 << 10
_SPACED_MINUS = re.compile(r"-\s+")
_PUNCTUATION = str.maketrans("[](),", "     ")


@dataclass(frozen=True, eq=False)
class Values:
    """The elements that a constant's text holds. A splat stays one element, and sparse data stays sparse."""

    constant: Constant
    stored: Array
    """Flat, with a last axis of two for complex numbers."""
    sparse: dict[int, Item]
    """A sparse constant's elements by their row-major positions, in the order of `stored`."""
    poison: "Values | None" = None
    """Of a computed value: true for the elements that are poison."""

    @classmethod
    def of_array(cls, array: Array, element: Element, poison: Array | None = None) -> "Values":
        """A computed value, to be shown as a constant is."""
        constant = Constant("dense", "list", Shape("tensor", array.shape, element.name), "", 0, 0)
        mask = None if poison is None else cls.of_array(poison, Element("i1", "bool", 1))
        return cls(constant, array.reshape(-1), {}, mask)

    def item(self, index: Sequence[int]) -> Item:
        position = self.constant.position(index)
        if self.constant.storage == "sparse":
            return self.sparse.get(position, self.constant.zero)
        return self.to_item(self.stored[0 if self.constant.holds_one else position])

    def array(self) -> Array:
        """In the constant's shape. A splat is a read-only view of its one element."""
        constant, stored = self.constant, self.stored
        if constant.element.parts == 2 and constant.element.kind == "float":
            stored = _portable(stored)
        shape = constant.dims + stored.shape[1:]
        if constant.storage == "sparse":
            whole = np.zeros((constant.count, *stored.shape[1:]), stored.dtype)
            if constant.element.kind == "other":
                whole[:] = constant.zero
            whole[list(self.sparse)] = stored
            return whole.reshape(shape)
        is_splat = constant.holds_one and constant.count != 1
        return np.broadcast_to(stored.reshape(stored.shape[1:]), shape) if is_splat else stored.reshape(shape)

    def to_item(self, stored: Any) -> Item:
        """One entry of `stored` as a Python value."""
        if self.constant.element.parts == 2:
            return self._to_part(stored[0]), self._to_part(stored[1])
        part: Item = self._to_part(stored)
        return part

    def plane(self, index: Sequence[int], axes: Sequence[int], limit: int) -> NDArray[np.float64]:
        """The slice along `axes` through `index`, thinned evenly to at most `limit` each way, as floats."""
        dims = self.constant.dims
        steps = {axis: -(-dims[axis] // limit) for axis in axes}
        if self.constant.storage == "sparse":
            return self._sparse_plane(index, steps)
        if self.constant.holds_one:
            return np.full([-(-dims[axis] // steps[axis]) for axis in axes], self.floats(self.stored)[0])
        strides = [math.prod(dims[dim + 1 :]) for dim in range(len(dims))]
        positions = np.array(sum(index[dim] * strides[dim] for dim in range(len(dims)) if dim not in steps))
        for axis, step in steps.items():
            positions = np.add.outer(positions, np.arange(0, dims[axis], step) * strides[axis])
        return self.floats(self.stored[positions])

    def floats(self, stored: Array) -> NDArray[np.float64]:
        """Some of `stored` as floats; a complex number gives its magnitude."""
        if stored.dtype == object:
            stored = np.clip(stored, -int(sys.float_info.max), int(sys.float_info.max))
        with np.errstate(all="ignore"):
            floats = stored.astype(np.float64)
            return np.hypot(floats[..., 0], floats[..., 1]) if self.constant.element.parts == 2 else floats

    def _to_part(self, part: Any) -> Any:
        if self.constant.element.kind == "float":
            # numpy prints an f32 as the shortest decimal that means it.
            return float(str(part)) if isinstance(part, np.float32) else float(part)
        return part.item() if isinstance(part, np.generic) else part

    def _sparse_plane(self, index: Sequence[int], steps: dict[int, int]) -> NDArray[np.float64]:
        dims = self.constant.dims
        plane = np.zeros([-(-dims[axis] // step) for axis, step in steps.items()])
        rest = np.array(list(self.sparse), np.int64 if self.constant.count < 2**63 else object)
        inside, cells = np.ones(len(rest), bool), {}
        for axis in reversed(range(len(dims))):
            rest, coordinates = rest // dims[axis], rest % dims[axis]
            if axis in steps:
                cells[axis] = (coordinates // steps[axis]).astype(np.intp)
            else:
                inside &= coordinates == index[axis]
        plane[tuple(cells[axis][inside] for axis in steps)] = self.floats(self.stored)[inside]
        return plane


def decode(constant: Constant, progress: Progress | None = None) -> Values:
    """Raises `BadData` if the data is elided or doesn't fit its type."""
    progress = progress or Progress()
    if constant.storage == "elided":
        raise BadData("the data was elided")
    # Checking a long list takes a pass over it, and decoding finds the same faults without stalling.
    length = constant.end - constant.start
    long_list = constant.storage == "list" and length > SHORT_TEXT and length > constant.count
    if not (long_list or constant.is_slow_to_open) and constant.problem:
        raise BadData(constant.problem)
    element, count = constant.element, constant.count
    sparse: dict[int, Item] = {}
    if constant.holds_one:
        count, chunks = 1, _item_chunks(element, iter([constant.only_item()]))
    elif constant.storage == "sparse":
        for number, (position, item) in enumerate(constant.sparse_entries()):
            sparse.setdefault(position, item)
            if number % _SLOW_CHUNK == 0:
                progress.check()
        count, chunks = len(sparse), _item_chunks(element, iter(sparse.values()))
    elif element.kind == "other" or element.bits > 64:
        chunks = _item_chunks(element, constant.items())
    else:
        chunks = _hex_chunks(constant) if constant.storage == "hex" else _list_chunks(constant)
    stored, filled = np.empty(count * element.parts, dtype_of(element)), 0
    for chunk in chunks:
        stored[filled : filled + len(chunk)] = chunk[: max(len(stored) - filled, 0)]
        filled += len(chunk)
        progress.check()
    if filled != len(stored):
        raise BadData(f"the data has {filled // element.parts:,} elements, but its type needs {count:,}")
    return Values(constant, stored.reshape(-1, 2) if element.parts == 2 else stored, sparse)


def dtype_of(element: Element) -> np.dtype[Any]:
    """The narrowest dtype that holds one part of an element. Only f80 and f128 lose precision."""
    if element.kind == "float":
        name = FLOATS[element.name].dtype or ("float32" if element.bits <= 32 else "float64")
        if not hasattr(np, name):
            import ml_dtypes  # noqa: F401 (gives numpy its names; slow to load in some releases)
        return np.dtype(name)
    if element.kind == "bool":
        return np.dtype(bool)
    if element.kind == "other" or element.bits > 64:
        return np.dtype(object)
    size = next(size for size in (1, 2, 4, 8) if element.bits <= 8 * size)
    return np.dtype(f"{'u' if element.kind == 'unsigned' else 'i'}{size}")


def rounded(numbers: Array, dtype: np.dtype[Any]) -> Array:
    """The nearest floats of a dtype."""
    if dtype.itemsize >= 4 or numbers.dtype == np.float32:
        return numbers.astype(dtype)
    # ml_dtypes goes by way of f32, and so rounds twice. That does no harm if the first rounding is to odd.
    doubles = numbers.astype(np.float64)
    singles = doubles.astype(np.float32)
    toward_zero = singles.view(np.uint32) - (abs(singles) > abs(doubles))
    return np.asarray(toward_zero | (singles != doubles)).view(np.float32).astype(dtype)


def _item_chunks(element: Element, items: Iterator[Item]) -> Iterator[Array]:
    while batch := list(islice(items, _SLOW_CHUNK)):
        yield np.array(batch, dtype_of(element)).reshape(-1)


def _hex_chunks(constant: Constant) -> Iterator[Array]:
    element, width = constant.element, constant.hex_width()
    total = constant.count * element.parts
    for first in range(0, total, CHUNK):
        length = min(CHUNK, total - first)
        offset, size = (first * width, length * width) if width else (first // 8, (length + 7) // 8)
        start = constant.start + 2 * offset
        try:
            raw = np.frombuffer(binascii.a2b_hex(constant.text[start : start + 2 * size]), np.uint8)
        except ValueError:
            raise BadData("the data is not hexadecimal") from None
        if width:
            yield _from_bytes(element, raw.reshape(length, width))
        else:
            yield np.unpackbits(raw, count=length, bitorder="little")


def _from_bytes(element: Element, rows: NDArray[np.uint8]) -> Array:
    dtype = dtype_of(element)
    if element.kind == "bool":
        return rows.reshape(-1).astype(dtype)
    if element.kind == "float" and element.bits <= 8 and not FLOATS[element.name].dtype:
        return np.array([element.from_bits(byte) for byte in range(256)], dtype)[rows.reshape(-1)]
    if rows.shape[1] != dtype.itemsize:
        rows = np.pad(rows, ((0, 0), (0, dtype.itemsize - rows.shape[1])))
    spare = 8 * dtype.itemsize - element.bits
    # With its top bit at the top of the word, an integer can be shifted back with its sign, and tf32 is f32.
    raised: Array = rows.view(f"<u{dtype.itemsize}").reshape(-1) << spare
    if element.name == "tf32":
        return raised.view(dtype)
    return raised.view(dtype) >> spare if dtype.kind == "i" else (raised >> spare).view(dtype)


def _list_chunks(constant: Constant) -> Iterator[Array]:
    start = constant.start
    while start < constant.end:
        comma = constant.text.find(",", start + CHUNK // 4, constant.end)
        end = constant.end if comma < 0 else comma
        yield _from_literals(constant.element, _split(constant.text[start:end]))
        start = end + 1


def _split(text: str) -> list[str]:
    return _SPACED_MINUS.sub("-", text).translate(_PUNCTUATION).split()


def _from_literals(element: Element, literals: list[str]) -> Array:
    try:
        # ml_dtypes makes NaN of what is too small for a format without a sign, and MLIR does not.
        if (format := FLOATS.get(element.name)) and format.signed and element.name != "tf32":
            with np.errstate(all="ignore"):
                return rounded(np.array(list(map(float, literals))), dtype_of(element))
    except ValueError:
        pass  # bit patterns among the decimals, or a literal whose fault the slow way will name
    return np.array([element.parse_part(literal) for literal in literals], dtype_of(element))


def save_npy(values: Values, path: str | os.PathLike[str], progress: Progress | None = None) -> None:
    """bf16 and the small floats become float32. Strings, and integers wider than 64 bits, become text."""
    progress = progress or Progress()
    constant = values.constant
    stored = values.stored.astype(str) if values.stored.dtype == object else values.stored
    dtype = _portable(stored[:0]).dtype
    size = constant.count * dtype.itemsize
    if len(stored) < constant.count and size > MAX_EXPANSION:
        raise IrvizError(f"written out in full, this constant would take {bytes_text(size)}", str(path))
    shape = constant.dims + _portable(stored[:0]).shape[1:]
    positions = np.array(list(values.sparse), np.int64)
    with replacing(path) as scratch, scratch.open("wb") as file:
        header: dict[str, Any] = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, constant.count, CHUNK):
            length = min(CHUNK, constant.count - start)
            if constant.storage == "sparse":
                chunk = np.full((length, *stored.shape[1:]), constant.zero, stored.dtype)
                inside = (start <= positions) & (positions < start + length)
                chunk[positions[inside] - start] = stored[inside]
            else:
                chunk = (
                    stored.repeat(length, axis=0) if constant.holds_one else stored[start : start + length]
                )
            file.write(_portable(chunk).tobytes())
            progress.check()


def _portable(stored: Array) -> Array:
    """Complex integers keep their last axis of two, since numpy's complex numbers would round them."""
    if stored.dtype.kind in "biuU":
        return stored
    if stored.ndim == 2:
        wide = stored.dtype == np.float64
        return stored.astype("f8" if wide else "f4").view("c16" if wide else "c8").reshape(-1)
    return stored if stored.dtype in (np.float16, np.float32, np.float64) else stored.astype(np.float32)
