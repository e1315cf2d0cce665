"""Shaped types: tensors, memrefs, vectors, and dialects' own."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from irviz.tensors.elements import parse_element
from irviz.text.brackets import split_top_level
from irviz.text.shaped_types import split_shaped
from irviz.text.wording import bytes_text, count_text, elide

Dims = tuple[int | None, ...]
"""None is a `?`."""

_MAX_LABEL = 40
_TORCH = re.compile(r"!torch\.v?tensor(?:<\s*(?:\*|\[([\d\s?,]*)\])\s*,\s*(.*)>)?", re.DOTALL)
_WRAPPED = re.compile(r"![\w.]*tensor\w*<(?:\w+:)?(tensor<.*>)>", re.DOTALL)
_STRIDED = re.compile(r"\bstrided\s*<\s*\[([^\]]*)\]\s*(?:,\s*offset\s*:([^>]*))?")
_TORCH_ELEMENTS = {"qint8": "si8", "quint8": "ui8", "qint16": "si16", "qint32": "si32"}


class Shape(NamedTuple):
    kind: str
    """`tensor`, `memref`, `vector`, or a dialect's name for the type, such as `!torch.vtensor`."""
    dims: Dims | None
    """None when unranked."""
    element: str
    """The element type as written; empty when the type doesn't say."""
    scalable: tuple[int, ...] = ()
    """The positions of the dimensions that are multiplied by the machine's `vscale`."""
    extra: str = ""
    """The encoding, layout and memory space."""

    @property
    def count(self) -> int | None:  # type: ignore[override]
        """How many elements there are (at least, for a scalable vector); None when it isn't known."""
        if self.dims is None:
            return None
        known = math.prod(size for size in self.dims if size is not None)
        return None if known and None in self.dims else known

    @property
    def bytes(self) -> int | None:
        """The size when stored densely, with each element taking whole bytes."""
        lanes, element = 1, self.element
        if (vector := parse_shape(element)) and vector.kind == "vector" and not vector.scalable:
            lanes, element = vector.count or 0, vector.element
        each = parse_element(_TORCH_ELEMENTS.get(element.removeprefix("!torch."), element)).bytes
        count = self.count
        return count * lanes * each if each and count is not None else None

    @property
    def dim_texts(self) -> list[str]:
        """Each dimension as MLIR writes it: `4`, `?` or `[4]`. An unranked shape has one `*`."""
        if self.dims is None:
            return ["*"]
        return [
            f"[{size}]" if position in self.scalable else "?" if size is None else str(size)
            for position, size in enumerate(self.dims)
        ]

    @property
    def dims_text(self) -> str:
        return "×".join(self.dim_texts) or "0-d"

    @property
    def label(self) -> str:
        if self.kind == "scalar":
            return short_element(self.element)
        kind = self.kind if self.kind in ("memref", "vector") else ""
        return " ".join(filter(None, (kind, self.dims_text, short_element(self.element))))


@lru_cache(maxsize=8192)
def parse_shape(type: str | None) -> Shape | None:
    """None for a scalar, and for any other type without a shape."""
    if not type:
        return None
    if torch := _TORCH.fullmatch(type):
        return _torch_shape(type.partition("<")[0], torch[1], torch[2] or "")
    if wrapped := _WRAPPED.fullmatch(type):
        inner = _listed_shape(wrapped[1])
        return inner and inner._replace(kind=type.partition("<")[0])
    return _listed_shape(type)


@lru_cache(maxsize=8192)
def short_type(type: str | None) -> str:
    """`1×2×?×7 f32` for a tensor; memrefs and vectors say what they are; other types are only cut short."""
    shape = parse_shape(type)
    return shape.label if shape else elide(type or "", _MAX_LABEL)


def short_element(element: str) -> str:
    if element.startswith("!quant."):
        return "q" + parse_element(element).name
    return element.partition("<")[0] if len(element) > _MAX_LABEL // 2 else element


def strided_layout(extra: str) -> tuple[int | None, Dims] | None:
    """A memref's offset and strides, with None for a `?`. None for any other layout."""
    if not (found := _STRIDED.search(extra)):
        return None
    texts = found[2] or "0", *split_top_level(found[1])
    offset, *strides = (int(text) if re.fullmatch(r"\s*-?\d{1,19}\s*", text) else None for text in texts)
    return offset, tuple(strides)


def memory_strides(shape: Shape) -> Dims:
    """How many elements apart a memref's neighbours lie in each dimension; None where it isn't stated."""
    dims = shape.dims or ()
    if (strided := strided_layout(shape.extra)) and len(strided[1]) == len(dims):
        return strided[1]
    if "->" in shape.extra:
        return (None,) * len(dims)
    return tuple(shape._replace(dims=dims[dim + 1 :]).count for dim in range(len(dims)))


def size_text(shape: Shape) -> str:
    """`784 elements · 3.1 KiB`, or as much of that as is known."""
    count, size = shape.count, shape.bytes
    if count is None:
        return "unranked" if shape.dims is None else "dynamic size"
    scale = " × vscale" if shape.scalable else ""
    elements = f"{count_text(count)}{scale} element{'' if count == 1 and not scale else 's'}"
    return elements if size is None else f"{elements} · {bytes_text(size)}{scale}"


def _listed_shape(type: str) -> Shape | None:
    if not (shaped := split_shaped(type)):
        return None
    kind, sizes, element, extra = shaped
    dims = None if "*" in sizes else tuple(None if size == "?" else int(size.strip("[]")) for size in sizes)
    scalable = tuple(index for index, size in enumerate(sizes) if size.startswith("["))
    return Shape(kind, dims, element, scalable, ", ".join(extra))


def _torch_shape(kind: str, sizes: str | None, rest: str) -> Shape:
    element, *extra = split_top_level(rest) or [""]
    dims = None
    if sizes is not None:
        dims = tuple(None if size == "?" else int(size) for size in re.findall(r"\?|\d{1,19}", sizes))
    return Shape(kind, dims, "" if element == "unk" else element, (), ", ".join(extra))
