"""Immutable records of ops, blocks and values.

Records refer to each other by id. The three kinds share one space of positive ids, and an id means the
same thing at every step of a trace; 0 means "none". Types, attributes and locations are MLIR's own text,
with aliases resolved. An attribute can be hundreds of megabytes long, so slice it before showing it.
"""

from itertools import chain
from typing import NamedTuple, Self

from msgspec import Struct, structs

from irviz.ir import traits

Attributes = tuple[tuple[str, str], ...]
"""Names and values, such as `("axis", "1 : i32")`. A unit attribute's value is `unit`."""


class Record(Struct, frozen=True, gc=False):
    """Records hold no cycles, so the garbage collector need not know of a model's millions."""

    def replace(self, **fields: object) -> Self:
        return structs.replace(self, **fields)


class Value(Record, frozen=True):
    id: int
    name: str
    """As a use spells it: `%x`, or `%r#1` in a result group."""
    type: str | None
    """None when the text doesn't say."""
    owner: int
    """The op whose result this is, or the block whose argument it is."""


def base_name(name: str) -> str:
    """`%r` for the value `%r#1`."""
    return name.partition("#")[0]


def is_named(name: str, wanted: str) -> bool:
    return wanted in (name, base_name(name))


class Block(Record, frozen=True):
    id: int
    parent: int
    """The op that holds the block's region."""
    arguments: tuple[Value, ...] = ()
    label: str = ""
    """`^bb1`; empty for an entry block that was written without one."""


class Op(Record, frozen=True):
    id: int
    name: str
    parent: int = 0
    """The block that holds the op; 0 for the root."""
    operands: tuple[int, ...] = ()
    """Value ids, 0 for an undefined one. In written order from the reader, in MLIR's from an engine."""
    results: tuple[Value, ...] = ()
    properties: Attributes = ()
    """The `<{…}>` of generic form. Properties that are not a dictionary are one entry with no name."""
    attributes: Attributes = ()
    """The `{…}` dictionary. From custom syntax, also its `name = value` clauses and a constant's `value`."""
    regions: tuple[tuple[int, ...], ...] = ()
    """The block ids of each region."""
    successors: tuple[int, ...] = ()
    location: str = ""
    """`loc(…)`, or empty when unknown."""
    line: int = 0
    """Where the op starts in the whole input file, from 1; 0 if it was not written there."""
    column: int = 0
    text: tuple[str, ...] | None = None
    """The op as written, cut around the contents of its regions: `("scf.if %c {", "} else {", "}")`.

    Comments and a trailing location are left out. None when no such text is known, and empty for an op
    that its parent's syntax implies.
    """

    @property
    def dialect(self) -> str:
        return self.name.partition(".")[0]

    @property
    def mnemonic(self) -> str:
        """The last part of its name: `addf`."""
        return self.name.rpartition(".")[2]

    @property
    def is_constant(self) -> bool:
        return not self.operands and self.name in traits.CONSTANT

    @property
    def symbol(self) -> str | None:
        """The name that the op defines, without its `@`."""
        name = self.attribute("sym_name")
        return name.strip('"') if name else None

    @property
    def title(self) -> str:
        """`func.func @main`, or just the name of an op that defines no symbol."""
        return f"{self.name} @{symbol}" if (symbol := self.symbol) else self.name

    @property
    def blocks(self) -> tuple[int, ...]:
        """Those of all its regions."""
        return self.regions[0] if len(self.regions) == 1 else tuple(chain(*self.regions))

    def attribute(self, *names: str) -> str | None:
        """The first of these spellings that the op has, as a property or as an attribute."""
        for name in names:
            for key, value in self.properties + self.attributes:
                if key == name:
                    return value
        return None


class Problem(NamedTuple):
    """Something wrong, or worth knowing, at a place in the input."""

    message: str
    line: int = 0
    column: int = 0
    severity: str = "error"
    """`error`, `warning` or `note`."""
