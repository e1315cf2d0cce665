"""Steps, the passes they belong to, and findings about them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple, overload

from msgspec import Struct

from irviz.ir import Block, Module, Op

StepKind = Literal["pattern", "fold", "dead", "pass", "other"]
FindingKind = Literal["loop", "no-change", "invalid", "limit", "crash", "failed", "numbers"]
Driver = Literal["greedy", "conversion"]

END_OF_CONVERSION, ROLLBACK = "end of conversion", "conversion rolled back"
"""The names of the step from a conversion's last projection to the live IR."""


class Changes(NamedTuple):
    """How two states of a module differ, as op ids. Nested ops are listed too."""

    inserted: tuple[int, ...] = ()
    erased: tuple[int, ...] = ()
    modified: tuple[int, ...] = ()
    """Ops whose name, operands, result types, attributes, successors or blocks changed."""
    moved: tuple[int, ...] = ()
    """Ops that are the same but stand somewhere else."""


class Step(NamedTuple):
    number: int
    """From 1. Step n leads from `trace.at(n - 1)` to `trace.at(n)`."""
    kind: StepKind
    pass_run: int
    """An index into the trace's passes."""
    name: str
    """The pattern's or the pass's name, or a few words for the other kinds."""
    root: int
    """The op that was matched, folded or found dead, or that the pass ran on; 0 for none."""
    changes: Changes
    replaced: tuple[tuple[int, int], ...] = ()
    """Each replaced value, and the value that took its place."""
    projected: bool = False
    """Inside a dialect conversion: the IR is shown as if the pending replacements had been made."""
    inferred: bool = False
    """Ops were matched by structure between two dumps, not reported by the compiler."""
    exact: bool = True
    """False where the recorder did not read the whole function, and so can't vouch that this was its IR."""
    try_number: int = 0
    """By which the recorder can be told to skip this step; 0 if it can't, or if that is unknown."""


class StepSummary(Struct, frozen=True, gc=False):
    """A step without its lists of ops. It is several times quicker to read."""

    number: int
    kind: StepKind
    pass_run: int
    name: str
    root: int
    root_name: str
    counts: tuple[int, int, int, int]
    """The lengths of the step's `changes`."""
    op_count: int
    """In the whole module, after the step."""
    projected: bool
    inferred: bool
    exact: bool
    cause: int
    """Of a dead op's step: the rewrite that left the op dead, or that made it unused; 0 if none did."""

    @property
    def caption(self) -> str:
        """In a few words: `ConsecutiveConcatOptimization on tosa.concat`."""
        if not self.root_name or self.kind in ("pass", "other"):
            return self.name
        return f"{self.name}{' on' * (self.kind == 'pattern')} {self.root_name}"


class StepTotals(NamedTuple):
    inferred: int = 0
    inexact: int = 0
    most_ops: int = 0
    """In the input, or after any step."""


class OpGroup(NamedTuple):
    """Ops that are alike in their form, their operands' types, their own ops, and the loops around them."""

    name: str
    op: int
    """One of them, as it is after `step`."""
    step: int


class Stretch(NamedTuple):
    """What some steps in a row, all of one pass run, amount to. The input is a stretch of run -1."""

    pass_run: int
    first: int
    last: int
    groups: dict[OpGroup, int]
    """By how many ops each has grown."""
    patterns: dict[str, int]
    """How many of the steps each made."""


class Steps(Sequence[Step]):
    """A trace's steps, fetched when they are asked for. `steps[0]` is step 1. This class has none."""

    def __len__(self) -> int:
        return 0

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        numbers = range(1, len(self) + 1)[index]
        return self.numbered(numbers) if isinstance(numbers, int) else list(map(self.numbered, numbers))

    def __iter__(self) -> Iterator[Step]:
        return map(self.numbered, range(1, len(self) + 1))

    @property
    def totals(self) -> StepTotals:
        return StepTotals()

    def numbered(self, number: int) -> Step:
        raise IndexError(f"no step {number} in a trace of {len(self)}")

    def summary(self, number: int) -> StepSummary:
        raise IndexError(f"no step {number} in a trace of {len(self)}")

    def summaries(self, first: int = 0, last: int | None = None) -> Iterator[StepSummary]:
        """Of the steps after `first`, up to `last`."""
        return map(self.summary, range(1, len(self) + 1)[first:last])

    def stretches(self) -> Iterator[Stretch]:
        """In order. They cover the input and every step, and no step is fetched."""
        return iter(())

    def settling(self, number: int) -> int:
        """The first step after this projected one that is not projected; 0 if there is none."""
        return 0

    def about(self, op: int) -> list[int]:
        """The numbers of the steps that matched, made, changed, moved or erased this op, in order."""
        return []


class PassRun(NamedTuple):
    """One run of a pass on one op. A pass that changed nothing has a run and no steps."""

    name: str
    target: str
    """What it ran on, such as `func.func @main`."""
    after_step: int
    """How many steps there were when it began."""
    parent: int = -1
    """The run that started this one, as the inliner starts the canonicalizer; -1 for none."""
    nanoseconds: int | None = None
    """With the runs that it started. None if it was not timed, as in a log, or has not ended."""
    drivers: tuple[Driver, ...] = ()
    """Those that it was seen to run. A conversion is seen only once it tries a pattern."""


class Verdict(NamedTuple):
    outcome: Literal["valid", "invalid", "unknown"]
    reason: str = ""
    """The verifier's complaint, or why there is no verdict."""
    op: int = 0
    """The op that the complaint is about, if that is known."""


class Finding(NamedTuple):
    kind: FindingKind
    step: int
    message: str
    patterns: tuple[str, ...] = ()
    op: int = 0
    pass_run: int = -1
    """The run that failed, if that is known. Passes on other functions may follow it."""


def compare(before: Module, after: Module, ops: Iterable[int], blocks: Iterable[int]) -> Changes:
    """Classify the given ops, and the owners of the given blocks, between two states of one history."""
    return classify(
        ((before.find_op(id), after.find_op(id)) for id in ops),
        ((before.find_block(id), after.find_block(id)) for id in blocks),
        before.find_op,
    )


def classify(
    ops: Iterable[tuple[Op | None, Op | None]],
    blocks: Iterable[tuple[Block | None, Block | None]],
    find_old_op: Callable[[int], Op | None],
) -> Changes:
    """Each pair is a record before and after."""
    inserted, erased, moved = [], [], []
    modified: dict[int, None] = {}
    blocks = list(blocks)
    new_ids = _renumbered(blocks)
    for old, new in ops:
        if old and new:
            if new_ids and old.successors:
                old = old.replace(successors=tuple(new_ids.get(each, each) for each in old.successors))
            if _meaning(old) != _meaning(new) or (old.text and new.text and old.text != new.text):
                modified[new.id] = None
            elif new.parent not in (old.parent, new_ids.get(old.parent)):
                moved.append(new.id)
        elif new:
            inserted.append(new.id)
        elif old:
            erased.append(old.id)
    for old_block, new_block in blocks:
        if (
            old_block
            and new_block
            and old_block.arguments != new_block.arguments
            and find_old_op(new_block.parent)
        ):
            modified[new_block.parent] = None
    return Changes(tuple(inserted), tuple(erased), tuple(modified), tuple(moved))


def _renumbered(blocks: list[tuple[Block | None, Block | None]]) -> dict[int, int]:
    """When a long block is split or merged, its id stays with most of its ops, and its label with itself."""
    if not any(old and new and old.label != new.label for old, new in blocks):
        return {}
    now = {(new.parent, new.label): new.id for _, new in blocks if new}
    return {old.id: now[old.parent, old.label] for old, _ in blocks if old and (old.parent, old.label) in now}


_meaning = attrgetter("operands", "name", "results", "properties", "attributes", "regions", "successors")
