"""A constant as a view of its text. Making one, and asking for its first elements, reads only those."""

import math
import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

from irviz.tensors.elements import BadData, Element, Item, item_text, parse_element
from irviz.tensors.shapes import Shape
from irviz.text.regex import regex
from irviz.text.wording import count_text, counted, elide

FIRST = 16
"""How many elements a constant shows before anyone asks for its data."""
SHORT_TEXT = 2048
"""Every element is checked in a literal up to this long. Longer ones wait until they are decoded."""

LITERAL = regex(r'"(?:[^"\\]++|\\.)*+"|\([^()]*\)|(?:-\s*+)?[^\s,\[\]]+|-')
_EQUAL_LITERALS = regex(rf"({LITERAL.pattern})(?:[\s,\[\]]++\1(?=[\s,\]]))*+")
_COMPOUND = regex(r'"(?:[^"\\]++|\\.)*+"|\([^()]*\)')
_NOT_NESTING = re.compile(r"[^\[\],]+")
_SPARSE = re.compile(r"\s*([\[\]\dxA-Fa-f\s,]*\]|\w+)\s*,\s*")
_INDEX = re.compile(r"0x[\dA-Fa-f]{1,16}|\d{1,19}")
_PREVIEW_WIDTH = 24
_MAX_SETTING = 32

Storage = Literal["single", "list", "hex", "sparse", "elided"]


@dataclass(frozen=True, eq=False, repr=False)
class Constant:
    form: str
    """`dense`, `sparse`, `dense_resource`, `array` or `scalar`."""
    storage: Storage
    shape: Shape
    text: str
    """The data is `text[start:end]`, which is never copied whole."""
    start: int
    end: int

    @classmethod
    def of_literal(cls, form: str, shape: Shape, text: str, start: int, end: int) -> "Constant":
        """What stands between `dense<` and `>`."""
        if text.startswith('"0x', start) and parse_element(shape.element).kind != "other":
            return cls(form, "hex", shape, text, start + len('"0x'), end - 1)
        return cls(form, "list" if start == end or text[start] == "[" else "single", shape, text, start, end)

    @property
    def dims(self) -> tuple[int, ...]:
        return tuple(size for size in self.shape.dims or () if size is not None)

    @cached_property
    def count(self) -> int:
        return math.prod(self.dims)

    @cached_property
    def element(self) -> Element:
        return parse_element(self.shape.element)

    @cached_property
    def first(self) -> tuple[Item, ...]:
        """Up to `FIRST` elements in row-major order; none if they are elided or can't be read."""
        try:
            return tuple(islice(self.items(), FIRST))
        except BadData:
            return ()

    @cached_property
    def integers(self) -> tuple[int, ...] | None:
        """All the elements, if they are few enough to be an op's setting, and are integers."""
        if self.count > _MAX_SETTING or self.storage == "elided" or self.problem:
            return None
        integers = tuple(item for item in self.items() if isinstance(item, int))
        return integers if len(integers) == self.count else None

    @cached_property
    def splat(self) -> bool:
        """All the elements are equal. As in MLIR, `dense<[1, 1]>` is a splat too."""
        if self.holds_one:
            return True
        if self.form != "dense" or len(set(map(repr, self.first))) != 1 or self.problem:
            return False
        if self.storage == "hex":
            width = self.hex_width()
            if width:
                repeated = regex(rf"(.{{{2 * width * self.element.parts}}})\1*+")
                return repeated.fullmatch(self.text, self.start, self.end) is not None
            items = self.items()
        else:
            runs = _EQUAL_LITERALS.finditer(self.text, self.start, self.end)
            items = (self.element.parse(run[1]) for run in runs)
        try:
            return all(repr(item) == repr(self.first[0]) for item in items)
        except BadData:
            return False

    @property
    def is_slow_to_open(self) -> bool:
        """Even the first elements of sparse data are only known once all its indices are read."""
        return self.storage == "sparse" and self.end - self.start > 16 * SHORT_TEXT

    @property
    def holds_one(self) -> bool:
        """The text gives one element that stands for all."""
        if self.storage != "hex" or self.form != "dense":
            return self.storage == "single"
        if self._could_be_packed and self.text[self.start : self.start + 2].upper() not in ("00", "FF"):
            return False
        return self.end - self.start == 2 * self.element.bytes

    @cached_property
    def has_two_readings(self) -> bool:
        """One byte of booleans, which is read as packed bits, but is a splat to MLIR after version 22."""
        if self.storage != "hex" or self.count > 8 or not self._could_be_packed or self.problem:
            return False
        return any(item != bool(self._hex_bits(0, 1)) for item in self.first)

    @cached_property
    def problem(self) -> str | None:
        """Why the data doesn't fit the type."""
        try:
            if self.storage == "list":
                self._check_nesting()
            # An element beyond the first few can only be wrong if the text spells it out.
            spelled_out = self.storage != "sparse" and not self.holds_one
            everything = spelled_out and self.end - self.start <= SHORT_TEXT
            for _ in islice(self.items(), None if everything else FIRST):
                pass
        except BadData as error:
            return error.message
        return None

    @cached_property
    def preview(self) -> str:
        """A few characters for a node: `[1, 2, 258]`, `all 0.0`, `elided`."""
        if self.storage == "elided":
            return "elided"
        if self.is_slow_to_open:
            return "sparse"
        if not self.first:
            return "bad data" if self.problem else "empty"
        if self.end - self.start <= SHORT_TEXT and self.problem:
            return "bad data"
        texts = [elide(item_text(item, 4), _PREVIEW_WIDTH) for item in self.first]
        if not self.dims:
            return texts[0]
        # A preview must not wait for long data to be compared.
        if self.count > 1 and (self.holds_one or self.end - self.start <= SHORT_TEXT) and self.splat:
            return f"all {texts[0]}"
        while len(texts) > 1 and len(", ".join(texts)) > _PREVIEW_WIDTH:
            texts.pop()
        return f"[{', '.join(texts)}{', …' if len(texts) < self.count else ''}]"

    def is_view_of_same_data(self, other: "Constant") -> bool:
        """Without comparing long texts, which the steps of a trace share."""
        same_text = self.text is other.text or (len(self.text) <= SHORT_TEXT and self.text == other.text)
        return same_text and (self.start, self.shape) == (other.start, other.shape)

    def items(self) -> Iterator[Item]:
        """The elements in row-major order, read one by one. Raises `BadData`."""
        if self.storage == "elided":
            return iter(())
        if self.shape.dims is None or None in self.shape.dims:
            raise BadData(f"a constant needs a static shape, not {self.shape.dims_text}")
        if self.holds_one:
            only = self.only_item()
            return (only for _ in range(self.count))
        if self.storage == "hex":
            width = self.hex_width()
            return (self._hex_item(index, width) for index in range(self.count))
        if self.storage == "sparse":
            stored, zero = dict(reversed(list(self.sparse_entries()))), self.zero
            return (stored.get(index, zero) for index in range(self.count))
        literals = LITERAL.finditer(self.text, self.start, self.end)
        return (self.element.parse(literal[0]) for literal in literals)

    def only_item(self) -> Item:
        if self.storage == "hex":
            return self._hex_item(0, self.element.bytes // self.element.parts)
        return self.element.parse(self.text[self.start : self.end].strip())

    @property
    def zero(self) -> Item:
        if self.element.kind == "other":
            return ""
        zero = self.element.from_bits(0)
        return zero if self.element.parts == 1 else (zero, zero)

    def hex_width(self) -> int:
        """The bytes that each part of an element takes in hex data; 0 for booleans packed eight to a byte."""
        size, parts = (self.end - self.start) / 2, self.count * self.element.parts
        width = self.element.bytes // self.element.parts
        if self._could_be_packed:
            return 0
        # MLIR lets a resource be longer than its user needs.
        if size == parts * width or (self.form == "dense_resource" and size > parts * width):
            return width
        # Older versions of MLIR gave tf32 four bytes.
        if self.element.name == "tf32" and size == parts * 4:
            return 4
        raise BadData(f"the data has {size:,.15g} bytes, but {self._type} needs {count_text(parts * width)}")

    def sparse_entries(self) -> Iterator[tuple[int, Item]]:
        """Each stored element, after its row-major position. Of two at one place, the first counts."""
        if not LITERAL.search(self.text, self.start, self.end):
            return
        if not (indices := _SPARSE.match(self.text, self.start, self.end)):
            raise BadData("a sparse constant needs a list of indices, then their values")
        literals = _INDEX.finditer(self.text, *indices.span(1))
        numbers = (int(each[0], 16 if "x" in each[0] else 10) for each in literals)
        rank, total = len(self.dims), self.text.count(",", *indices.span(1)) + 1
        if self.text[indices.start(1)] != "[":
            numbers, total = (each for number in numbers for each in [number] * rank), rank
        if rank and total % rank:
            raise BadData(f"each sparse index of {self._type} needs {rank} coordinates")
        shape = self.shape._replace(dims=(total // rank if rank else 1,))
        values = Constant.of_literal("dense", shape, self.text, indices.end(), self.end)
        if values.problem:
            raise BadData(f"among the sparse values, {values.problem}")
        for item in values.items():
            yield self.position(list(islice(numbers, rank))), item

    def position(self, index: Sequence[int]) -> int:
        """In row-major order."""
        if len(index) != len(self.dims) or any(map(operator.ge, index, self.dims)):
            raise BadData(f"the sparse index {index} is outside {self._type}")
        position = 0
        for coordinate, size in zip(index, self.dims, strict=True):
            position = position * size + coordinate
        return position

    @property
    def _type(self) -> str:
        return f"{self.shape.dims_text} {elide(self.shape.element, 40)}"

    @property
    def _could_be_packed(self) -> bool:
        packed = (self.count + 7) // 8
        are_booleans = self.element.bits == self.element.parts == 1 < self.count
        return are_booleans and self.form == "dense" and self.end - self.start == 2 * packed

    def _hex_item(self, index: int, width: int) -> Item:
        if width == 0:
            return bool(self._hex_bits(index // 8, 1) >> (index % 8) & 1)
        if self.element.kind == "bool" and self.element.parts == 1:
            return self._hex_bits(index, 1) != 0
        if self.element.parts == 1:
            return self.element.from_bits(self._hex_bits(index, width))
        real, imaginary = self._hex_bits(2 * index, width), self._hex_bits(2 * index + 1, width)
        return self.element.from_bits(real), self.element.from_bits(imaginary)

    def _hex_bits(self, index: int, width: int) -> int:
        start = self.start + 2 * width * index
        digits = self.text[start : start + 2 * width]
        try:
            return int.from_bytes(bytes.fromhex(digits), "little")
        except ValueError:
            raise BadData(f"{digits[:40]} is not hexadecimal") from None

    def _check_nesting(self) -> None:
        if self.shape.count is None:
            return
        nesting = None
        if not LITERAL.search(self.text, self.start, self.end):
            found = 0
        elif self.end - self.start <= SHORT_TEXT or self.element.kind == "other":
            nesting = _NOT_NESTING.sub("", _COMPOUND.sub("", self.text[self.start : self.end]))
            found = nesting.count(",") + 1
        else:
            found = (self.text.count(",", self.start, self.end) + 1) // self.element.parts
        if found != self.count:
            elements = counted(found, "element")
            raise BadData(f"the data has {elements}, but {self._type} needs {count_text(self.count)}")
        if nesting is not None and self.form != "array":
            expected = ""
            for size in reversed(self.dims):
                expected = "[" + ",".join([expected] * size) + "]"
            if nesting != expected:
                raise BadData(f"the data's brackets are not nested as {self.shape.dims_text}")
