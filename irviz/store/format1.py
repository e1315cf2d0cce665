"""Traces of format 1, a zip of JSON lines, which are checked and copied into a store."""

import json
import zipfile
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, ValidationError, convert

from irviz.errors import Damaged, IrvizError
from irviz.ir import Attributes, Block, Delta, Op, Problem, State, Value
from irviz.ir.sequences import pairs
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.store.pages import Id, Ids
from irviz.store.writer import TraceWriter, complete
from irviz.trace import Finding, PassRun, Recipe, Source, Trace
from irviz.trace.attempts import OUTCOMES
from irviz.trace.steps import StepKind, Verdict

Values = list[tuple[Id, str, Id]]
OpRow = tuple[Id, Id, Id, Ids, Values, Ids, Ids, tuple[Ids, ...], Ids, Id, Id, Id, Ids | None]
BlockRow = tuple[Id, Id, Values, str]
StepRow = tuple[StepKind, Id, Id, Id, Ids, Ids, bool, bool]

_MANIFEST = "irtrace.json"
_LARGEST_UNPACKED = 8 << 30
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, TypeError,
    LookupError, OverflowError, ValidationError,
)  # fmt: skip

_DEEPEST = 2_000


class _Input(Struct):
    root: Id
    file: str
    line: Id
    text: Id
    aliases: dict[str, Id]
    resources: Id
    engine: str
    exact: bool
    recipe: Recipe | None
    error: str | None
    command: tuple[str, ...] = ()
    backtrace: tuple[str, ...] = ()
    inexact: frozenset[Id] = frozenset()
    verdicts: list[tuple[Id, Literal["valid", "invalid"], str, Id]] = []


def read_format_1(path: Path, name: str, store: Store, progress: Progress) -> list[Trace]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _LARGEST_UNPACKED:
                raise IrvizError(f"this trace unpacks to more than {_LARGEST_UNPACKED >> 30} GiB", name)
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["version"] != 1 or manifest["modules"] < 1:
                raise ValueError("it holds no module of format 1")
            return [_module(archive, number + 1, store, progress) for number in range(manifest["modules"])]
    except Damaged as error:
        raise IrvizError(error.message, name) from error
    except _DAMAGE as error:
        raise Damaged(error, name) from error


def _module(archive: zipfile.ZipFile, number: int, store: Store, progress: Progress) -> Trace:
    records = _Records(lambda digest: archive.read(f"blobs/{digest}").decode(errors="surrogatepass"))
    with archive.open(f"modules/{number}.jsonl") as member:
        rows = records.other_rows(map(json.loads, member))
        kind, fields = next(rows, ("", None))
        if kind != "input":
            raise ValueError("a module has no input")
        module = _Module(records, convert(fields, _Input), store)
        for kind, *fields in rows:
            progress.report(
                f"Converting a trace of format 1: {module.writer.step_count // 1000 * 1000:,} steps"
            )
            module.add(kind, fields)
            module.writer.note_change()
            store.commit_if_due()
    return module.finish()


class _Records:
    """The strings so far, and the records that have gathered since the last step."""

    def __init__(self, load_blob: Callable[[str], str]) -> None:
        self.strings: dict[int, str] = {}
        self._load_blob = load_blob
        self._dictionaries: dict[Ids, Attributes] = {}
        self._delta = Delta({}, {}, {})

    def other_rows(self, rows: Iterable[list[Any]]) -> Iterator[list[Any]]:
        for row in rows:
            if row[0] == "strings":
                for entry in row[1]:
                    string = entry if isinstance(entry, str) else self._load_blob(entry["blob"])
                    self.strings[len(self.strings) + 1] = string
            elif row[0] == "records":
                _, ops, blocks, links = row
                self._delta.ops.update((convert(op[0], int), self._op(op) if op[1:] else None) for op in ops)
                self._delta.blocks.update(
                    (convert(b[0], int), self._block(b) if b[1:] else None) for b in blocks
                )
                self._delta.links.update((id, link or None) for id, link in pairs(convert(links, Ids)))
            else:
                yield row

    def take_delta(self) -> Delta:
        delta, self._delta = self._delta, Delta({}, {}, {})
        return delta

    def _op(self, row: list[Any]) -> Op:
        id, name, parent, operands, results, properties, attributes, *rest = convert(row, OpRow)
        regions, successors, location, line, column, text = rest
        return Op(
            id, self.strings[name], parent, operands, self._values(results, id), self._dictionary(properties),
            self._dictionary(attributes), regions, successors, self.strings[location], line, column,
            text and tuple(self.strings[piece] for piece in text),
        )  # fmt: skip

    def _block(self, row: list[Any]) -> Block:
        id, parent, arguments, label = convert(row, BlockRow)
        return Block(id, parent, self._values(arguments, id), label)

    def _values(self, rows: Values, owner: int) -> tuple[Value, ...]:
        return tuple(
            [Value(id, name, self.strings[type] if type else None, owner) for id, name, type in rows]
        )

    def _dictionary(self, flat: Ids) -> Attributes:
        if flat not in self._dictionaries:
            self._dictionaries[flat] = tuple((self.strings[a], self.strings[b]) for a, b in pairs(flat))
        return self._dictionaries[flat]


class _Module:
    def __init__(self, records: _Records, input: _Input, store: Store) -> None:
        self._records, self._input = records, input
        self._validator = Validator(input.root)
        self._validator.check(first := records.take_delta())
        strings = records.strings
        state = State(
            input.root,
            {id: op for id, op in first.ops.items() if op},
            {id: block for id, block in first.blocks.items() if block},
            {id: link for id, link in first.links.items() if link},
            {name: strings[id] for name, id in input.aliases.items()},
            strings[input.resources],
        )
        written = Trace(
            state, Source(input.file, strings[input.text], input.line), [], input.engine, input.exact,
            input.recipe and input.recipe.without_consent(), True, input.error,
            backtrace=input.backtrace, command=input.command,
        )  # fmt: skip
        self.writer = TraceWriter(store, written)
        self.writer.start(state)
        self._passes: deque[PassRun] = deque()
        """They all come before the first step, and the store takes each in its turn."""
        self._attempt_strings: list[str] = []

    def add(self, kind: str, fields: list[Any]) -> None:
        writer = self.writer
        if kind == "step":
            self._add_step(*convert(fields, StepRow))
        elif kind == "pass":
            self._passes.append(convert(fields, PassRun))
        elif kind == "problem":
            writer.header.problems.append(convert(fields, Problem))
        elif kind == "finding":
            writer.header.findings.append(convert(fields, Finding))
        elif kind == "spelling":
            op, version, pieces = convert(fields, tuple[Id, Id, Ids])
            writer.add_spelling(op, tuple(self._records.strings[id] for id in pieces), version)
        elif kind == "attempt-strings":
            self._attempt_strings = convert(fields[0], list[str])
        elif kind == "attempts":
            self._add_attempts(convert(fields[0], Ids))
        else:
            raise ValueError(f"unknown row {kind!r}")

    def finish(self) -> Trace:
        self.writer.passes += self._passes
        trace = self.writer.read()
        trace.verdicts.update((row[0], Verdict(*row[1:])) for row in self._input.verdicts)
        return complete(self.writer.store, trace)

    def _add_step(
        self,
        kind: StepKind,
        run: int,
        name: int,
        root: int,
        replaced: Ids,
        moved: Ids,
        projected: bool,
        inferred: bool,
    ) -> None:
        writer, delta = self.writer, self._records.take_delta()
        self._validator.check(delta)
        while self._passes and self._passes[0].after_step <= writer.step_count:
            writer.passes.append(self._passes.popleft())
        writer.add_step(
            delta, kind, run, self._records.strings[name], root, replaced=tuple(pairs(replaced)),
            reordered=moved, projected=projected, inferred=inferred,
            exact=writer.step_count + 1 not in self._input.inexact,
        )  # fmt: skip
        if run >= len(writer.passes) or not writer.state.ops.keys() >= set(moved):
            raise ValueError(f"step {writer.step_count} has no pass, or moves an op that is not there")

    def _add_attempts(self, numbers: Ids) -> None:
        writer, text = self.writer, self._attempt_strings
        for op, name, pattern, run, step, outcome, reason, time in zip(*[iter(numbers)] * 8, strict=True):
            if run >= len(writer.passes) + len(self._passes) or step > writer.step_count:
                raise ValueError("an attempt has no pass or no step")
            writer.add_attempt(
                op, text[name], text[pattern], run, step, OUTCOMES[outcome], text[reason], time
            )


class Validator:
    """Takes a history's deltas in order, the first of them holding all of step 0."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._ops: dict[int, Op] = {}
        self._blocks: dict[int, Block] = {}
        self._links: dict[int, int] = {}
        self._linked_from: dict[int, int] = {}
        self._listed: dict[int, set[int]] = {}
        """The blocks of each op that has regions."""
        self._holders: dict[int, int] = {}
        """The other way round."""
        self._sizes: Counter[int] = Counter()

    def check(self, delta: Delta) -> None:
        """Raises ValueError. Costs what the delta changed."""
        suspects = self._apply(delta)
        _require(self._root in self._ops and not self._ops[self._root].parent, "the root is missing")
        for id in suspects:
            op, block = self._ops.get(id), self._blocks.get(id)
            _require(id > 0 and not (op and block), f"id {id} is used twice")
            if op:
                self._check_op(op)
            elif block:
                _require(self._holders.get(id) == block.parent, f"block {id} has no op")
            else:
                gone = id not in self._links and id not in self._linked_from and not self._sizes[id]
                _require(gone, f"{id} is gone but still in use")
            _require(block or id not in self._holders, f"an op lists {id}, which is no block")
            if id in self._links:
                follower = self._ops.get(self._links[id])
                _require(follower and follower.parent == (op.parent if op else id), f"{id} links astray")

    def _apply(self, delta: Delta) -> set[int]:
        suspects = {*delta.ops, *delta.blocks, *delta.links}
        for id in delta.links:
            if target := self._links.pop(id, 0):
                del self._linked_from[target]
                suspects.add(target)
        for id, link in delta.links.items():
            if link is not None:
                _require(link not in self._linked_from, f"op {link} is in two places")
                self._links[id], self._linked_from[link] = link, id
        for id, op in delta.ops.items():
            if old := self._ops.pop(id, None):
                self._sizes[old.parent] -= 1
            if op:
                self._ops[id] = op
                self._sizes[op.parent] += 1
            if id in self._linked_from:
                suspects.add(self._linked_from[id])
        suspects |= self._list_blocks(delta)
        for id, block in delta.blocks.items():
            if old_block := self._blocks.pop(id, None):
                suspects.add(old_block.parent)
            if block:
                self._blocks[id] = block
        return suspects

    def _list_blocks(self, delta: Delta) -> set[int]:
        """Returns the blocks that an op has begun or ceased to list."""
        changed: set[int] = set()
        gained = []
        for id, op in delta.ops.items():
            old, new = self._listed.pop(id, set()), set(op.blocks) if op else set()
            if op and op.regions:
                _require(len(new) == len(op.blocks), f"op {id} lists a block twice")
                self._listed[id] = new
            for block in old - new:
                del self._holders[block]
            gained += [(block, id) for block in new - old]
            changed |= old ^ new
        for block, id in gained:
            _require(self._holders.setdefault(block, id) == id, f"op {id} lists a block that isn't its own")
        return changed

    def _check_op(self, op: Op) -> None:
        listed = self._listed.get(op.id)
        if op.id == self._root:
            return
        _require(op.id in self._linked_from and op.parent in self._blocks, f"op {op.id} is in no block")
        outer: Op | None = op
        for _ in range(_DEEPEST if listed else 0):
            block = self._blocks.get(outer.parent) if outer else None
            outer = self._ops.get(block.parent) if block else None
            if outer is None:
                return
        _require(not listed, f"op {op.id} is nested in itself")


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)
