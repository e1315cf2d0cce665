"""Which colours a node gets."""

import math
import zlib
from functools import lru_cache
from typing import NamedTuple

from irviz.drawing.captions import Chip, Face
from irviz.drawing.theme import Theme, blend
from irviz.drawing.view import ColorBy
from irviz.graph.marks import Mark, Role
from irviz.tensors.op_kinds import Kind
from irviz.tensors.shapes import parse_shape
from irviz.text.wording import elide

SIGNS: dict[Mark, str] = {"added": "+", "erased": "−", "modified": "~", "moved": "↕", "dead": "×"}
INEXACT_MARK = "≈"

# Dialects and elements that meet in one function are given different hues; the rest are spread by a hash.
_HUES = {
    **dict.fromkeys(("tosa", "torch", "stablehlo", "mhlo", "onnx", "tt", "ttir", "llvm", "comb", "f32"), 0),
    **dict.fromkeys(("linalg", "vector", "seq", "ttg", "f16"), 1),
    **dict.fromkeys(("tensor", "torch_c", "gpu", "hw", "bf16"), 2),
    **dict.fromkeys(("scf", "cf", "affine", "f64"), 3),
    **dict.fromkeys(("memref", "bufferization", "i32", "si32"), 4),
    **dict.fromkeys(("arith", "i64", "si64", "index"), 5),
    **dict.fromkeys(("math", "i8", "si8"), 6),
    **dict.fromkeys(("", "func", "builtin", "util", "i1"), 7),
}
_KIND_HUES: dict[Kind, int] = {
    "contraction": 0, "reduction": 3, "elementwise": 2, "layout": 1, "cast": 4, "memory": 5, "other": 6,
}  # fmt: skip
"""Constants and control flow are grey."""
_LAYOUT_HUES = 0, 5, 2, 3, 4, 1
_LAYOUT_STRENGTHS = 0.22, 0.45, 0.08
MARKED_FILL = 0.16
SIZE_STOPS = (2**10, 2**15, 2**20, 2**25, 2**30)
"""Bytes. Colour by size runs from the first to the last."""


class Inks(NamedTuple):
    fill: str
    stroke: str
    accent: str
    text: str
    muted: str
    solid: str
    """For the whole node, when it is too small for text."""


def category_hue(theme: Theme, name: str) -> str:
    spread = zlib.crc32(name.encode(errors="replace")) % (len(theme.hues) - 1)
    return theme.hues[_HUES.get(name, spread)]


def size_hue(theme: Theme, size: int) -> tuple[str, float]:
    """A hue and a strength that both rise with the size, so that it reads in greyscale too."""
    low, high = math.log2(SIZE_STOPS[0]), math.log2(SIZE_STOPS[-1])
    share = min(1.0, max(0.0, (math.log2(size or 1) - low) / (high - low)))
    return blend(theme.hues[2], theme.hues[3], share), 0.06 + 0.5 * share


def element_of(type: str | None) -> str:
    shape = parse_shape(type)
    return shape.element if shape else type or ""


def category_name(color_by: ColorBy, face: Face) -> str:
    """What a legend calls a node's colour; empty if it has none."""
    if color_by == "kind":
        return face.kind if face.kind in _KIND_HUES else ""
    if color_by == "layout":
        return elide(face.encoding.name, 32) if face.encoding else ""
    return elide(element_of(face.type), 16)


def mark_color(theme: Theme, mark: Mark) -> str:
    return {"added": theme.added, "erased": theme.erased, "dead": theme.erased}.get(mark, theme.modified)


def role_inks(theme: Theme, role: Role, is_ground: bool = False) -> Inks:
    color = theme.muted if role == "unused" else mark_color(theme, role)
    strength = MARKED_FILL / (3 if is_ground else 2 if role in ("dead", "unused") else 1)
    return inks(theme, color, strength, False)._replace(stroke=color)


def node_hue(theme: Theme, color_by: ColorBy, subject: Face | Chip) -> tuple[str, float]:
    """A hue, and how strongly to fill with it. Contractions stand out, as the landmarks of a model."""
    type, strength = subject.type, 0.3 if subject.kind == "contraction" else 0.09
    if color_by == "kind":
        return theme.hues[_KIND_HUES.get(subject.kind, -1)], strength
    if color_by == "layout":
        if subject.encoding is None:
            return theme.hues[-1], 0.04
        turn, place = divmod(subject.encoding.number, len(_LAYOUT_HUES))
        return theme.hues[_LAYOUT_HUES[place]], _LAYOUT_STRENGTHS[turn % len(_LAYOUT_STRENGTHS)]
    if color_by == "size":
        shape = parse_shape(type)
        size = shape.bytes if shape else None
        return (theme.hues[-1], 0.04) if size is None else size_hue(theme, size)
    if color_by == "element":
        return category_hue(theme, element_of(type)), 0.2
    return category_hue(theme, subject.dialect), strength


@lru_cache(maxsize=4096)
def inks(theme: Theme, hue: str, strength: float, dimmed: bool) -> Inks:
    plain = Inks(
        blend(theme.surface, hue, strength),
        theme.tint(hue, 0.55 + strength / 2),
        blend(hue, theme.text, 0.15 + strength),
        theme.text,
        blend(theme.muted, theme.text, strength),
        theme.tint(hue, min(1.0, 0.25 + 2.5 * strength)),
    )
    if not dimmed:
        return plain
    fades = 0.35, 0.35, 0.15, 0.24, 0.1, 0.45
    return Inks(*(blend(color, theme.background, fade) for color, fade in zip(plain, fades, strict=True)))
