"""The queries through which a module is read at any step, wherever its records are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from irviz.errors import Damaged
from irviz.ir.records import Attributes, Block, Op, Value
from irviz.progress import Progress

OP, OP_END, BLOCK, BLOCK_END = range(4)
KINDS = 4
"""An entry of an outline is `id * KINDS + kind`: the start or the end of an op or a block."""


class Delta(NamedTuple):
    """The records that one step changed, as they are after it. None removes a record."""

    ops: dict[int, Op | None]
    blocks: dict[int, Block | None]
    links: dict[int, int | None]
    """Program order: a block's first op, or the op after an op. None ends the block."""


class Touched(NamedTuple):
    """The keys of some steps' deltas, each once."""

    ops: Sequence[int] = ()
    blocks: Sequence[int] = ()
    links: Sequence[int] = ()


class Form(NamedTuple):
    """What many ops share. A model's million records have a few thousand forms."""

    name: str
    result_types: tuple[str | None, ...]
    argument_types: tuple[str | None, ...]
    """Of its regions' entry blocks."""
    properties: Attributes
    attributes: Attributes


class Lifetime(NamedTuple):
    """An op has one form after each step from `first` until just before `end`."""

    op: int
    form: int
    """An index into `History.forms`."""
    first: int
    end: int | None
    """None if it still has the form after the last step."""
    line: int
    """The op's, at `first`."""
    made: bool
    """Step `first` made the op. Otherwise that step changed it, or it is the input's."""
    erased: bool
    """Step `end` erased the op. Otherwise that step changed it."""


class History(ABC):
    """One module through time. An answer about a step never changes, and any thread may ask.

    A stored history fetches a record together with those of nearby ids, so asking for neighbours is cheap.
    """

    root: int

    @property
    @abstractmethod
    def aliases(self) -> Mapping[str, str]:
        """The `#map` and `!type` definitions that the ops' written text may use."""

    @property
    @abstractmethod
    def resources(self) -> str:
        """The `{-# … #-}` sections, whole."""

    @property
    @abstractmethod
    def holders(self) -> Mapping[int, str]:
        """The ops that have regions at any step, with their names."""

    @abstractmethod
    def op(self, id: int, step: int) -> Op | None: ...

    @abstractmethod
    def block(self, id: int, step: int) -> Block | None: ...

    @abstractmethod
    def value(self, id: int, step: int) -> Value | None: ...

    @abstractmethod
    def link(self, id: int, step: int) -> int:
        """A block's first op, or the op after an op; 0 at the end of the block."""

    @abstractmethod
    def op_ids(self, block: int, step: int, start: int = 0) -> Iterator[int]:
        """A block's own ops in order, from the first or from a given one, without their records."""

    @abstractmethod
    def outline(self, step: int) -> list[int]:
        """The whole module's entries in source order. An op with no blocks has no end."""

    @abstractmethod
    def op_count(self, step: int) -> int: ...

    @abstractmethod
    def users(self, value: int) -> Sequence[int]:
        """The ops that use this value at any step."""

    @abstractmethod
    def owners_named(self, test: Callable[[str], bool]) -> list[int]:
        """The ops and blocks that define, at any step, a value whose name passes the test."""

    @abstractmethod
    def ops_located(self, test: Callable[[str], bool]) -> list[int]:
        """The ops that have, at any step, a known location which passes the test."""

    def users_at(self, value: int, step: int) -> Sequence[int]:
        """At least the ops that use this value at this step. Most of a constant's users come and go."""
        return self.users(value)

    @abstractmethod
    def input_lines(self) -> tuple[Sequence[int], Sequence[int]]:
        """The ops of the input that were written in its file, in that order: their lines, and their ids."""

    @abstractmethod
    def forms(self, longest: int) -> Sequence[Form]:
        """Those that any op has at any step, with attributes cut to `longest` characters."""

    @abstractmethod
    def lifetimes(self, forms: Iterable[int]) -> Iterator[Lifetime]:
        """Of the ops that ever have one of these forms, in no order. No record is fetched."""

    def op_names(self, ids: Iterable[int], step: int) -> Iterator[str]:
        """Of those of these ops that exist. It is several times quicker than fetching their records."""
        return (op.name for id in ids if (op := self.op(id, step)))

    @abstractmethod
    def located_like(self, id: int, step: int) -> Sequence[int]:
        """The ops that have, at any step, the known location which this op has at this step."""

    def fault(self, what: str) -> Exception:
        """For records that contradict each other, which is a bug unless they came from a file."""
        return KeyError(what)

    def op_steps(self, id: int) -> Sequence[int]:
        """The steps that made, changed or removed this op's record, in order."""
        return ()

    def block_steps(self, id: int) -> Sequence[int]:
        return ()

    def value_steps(self, id: int) -> Sequence[int]:
        return ()

    def touched(self, first: int, last: int, progress: Progress | None = None) -> Touched:
        """By the steps after `first`, up to `last`."""
        return Touched()

    def distance(self, one: int, other: int) -> int:
        """How many steps, records and links lie between two states. It takes no time to tell."""
        return 0

    def spelling(self, id: int, step: int) -> tuple[str, ...] | None:
        """The custom syntax that the compiler gave for the op's version at this step, as in `Op.text`."""
        return None


def form_of(op: Op, find_block: Callable[[int], Block | None]) -> Form:
    entries = [find_block(region[0]) for region in op.regions if region]
    arguments = tuple([value.type for block in entries if block for value in block.arguments])
    return Form(op.name, tuple([value.type for value in op.results]), arguments, op.properties, op.attributes)


def nesting(op: Op) -> Iterator[tuple[int, int]]:
    """Links under negated ids: from an op to its first block, and from each block to the next."""
    return ((-id, following) for id, following in pairwise([op.id, *op.blocks, 0]))


def outline(root: int, links: Mapping[int, int]) -> list[int]:
    """`History.outline`, from all the links of a step and the `nesting` of its ops."""
    link, entries = links.get, []
    around: list[tuple[int, int]] = []
    id = root
    for _ in range(3 * len(links) + 2):
        if id:
            entries.append(id * KINDS)
            holder, block = id, link(-id)
        elif around:
            holder, ended = around.pop()
            entries.append(ended * KINDS + BLOCK_END)
            if not (block := link(-ended)):
                entries.append(holder * KINDS + OP_END)
        else:
            return entries
        if block:
            around.append((holder, block))
            entries.append(block * KINDS + BLOCK)
        id = link(block or holder, 0)
    raise Damaged("its ops are linked in a circle")
