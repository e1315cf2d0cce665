"""Taking a shaped type apart, and putting it together."""

from functools import lru_cache
from typing import NamedTuple

from irviz.text.brackets import split_top_level
from irviz.text.regex import regex

_SHAPED = regex(
    r"(?s)(tensor|memref|vector|![\w.$]++)\s*+<\s*+((?:(?:[?*]|\d{1,19}|\[\s*+\d{1,19}\s*+\])\s*+x\s*+)*+)(.*)>"
)


class ShapedType(NamedTuple):
    """The parts of `tensor<4x?xf32, #encoding>`, as written."""

    kind: str
    dims: tuple[str, ...]
    """`4`, `?`, a scalable `[4]`, or the one `*` of an unranked type."""
    element: str
    extra: tuple[str, ...] = ()
    """The encoding, or the layout and the memory space."""

    @property
    def text(self) -> str:
        return f"{self.kind}<{', '.join(['x'.join([*self.dims, self.element]), *self.extra])}>"

    @property
    def as_tensor(self) -> str:
        return ShapedType("tensor", self.dims, self.element).text


@lru_cache(maxsize=4096)
def split_shaped(type: str | None) -> ShapedType | None:
    """A tensor, a memref, a vector, or a dialect's type whose parameters start as theirs do."""
    shaped = _SHAPED.fullmatch(type or "")
    if not (shaped and (parameters := split_top_level(shaped[3]))):
        return None
    dims = tuple("".join(shaped[2].split()).split("x")[:-1])
    if shaped[1].startswith("!") and not dims:
        return None
    return ShapedType(shaped[1], dims, parameters[0], tuple(parameters[1:]))
