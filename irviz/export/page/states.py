"""A module's text and ops at some steps, at the cost of what changed between them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import PurePath
from typing import TypeVar

import numpy as np

from irviz.drawing.diagrams import op_diagrams
from irviz.drawing.shapes import printable
from irviz.export.page import data
from irviz.ir import Module, Op
from irviz.ir.history import BLOCK, BLOCK_END, KINDS, OP, OP_END
from irviz.progress import Progress
from irviz.tensors.arithmetic import arithmetic, arithmetic_text
from irviz.tensors.encodings import type_label
from irviz.tensors.notes import node_notes
from irviz.tensors.shapes import parse_shape, size_text
from irviz.text.outline import Diff, diff, entry, outline
from irviz.text.strings import quote
from irviz.trace import Trace
from irviz.trace.entry_texts import EntryTexts, shortened
from irviz.trace.paths import without_folders_in_locations

T = TypeVar("T")

LONGEST_NOTE = 200
_ALIAS = re.compile(r"[#!][\w$.-]+")


class StateWriter:
    def __init__(self, trace: Trace, page: data.PageWriter, progress: Progress) -> None:
        """It starts with the input."""
        self.ir = data.Ir()
        self._trace, self._page, self._progress = trace, page, progress
        self._file_names = quote(trace.source.file), quote(PurePath(trace.source.file).name)
        self._outline = outline(trace.at(0))
        self._texts = EntryTexts(trace, 0, self._shown)
        entries = self._outline.entries.tolist()
        self.ir.order.append((0, [(0, 0, entries)]))
        self._write(entries)

    def add(self, step: int) -> None:
        """Steps are added in order."""
        if step == self._outline.module.step:
            return
        before, self._texts = self._texts, EntryTexts(self._trace, step, self._shown)
        change = diff(self._outline, self._texts.module, (), self._progress)
        self._outline = change.after
        self.ir.order.append((step, list(_edits(change))))
        self._write(sorted({*change.entries[change.signs > 0].tolist(), *_stale(before, self._texts)}))

    def _write(self, entries: list[int]) -> None:
        ir, trace, module = self.ir, self._trace, self._texts.module
        for each in self._progress.checking(entries):
            if each % KINDS == BLOCK_END:
                continue
            op, depth, lines, _ = self._texts[each]
            text = "\n".join(map(printable, lines))
            if text or each in ir.texts:
                self._add_aliases(text)
                _add_version(
                    ir.texts, each, module.step, data.Text(op.id, depth, self._page.strings.index(text))
                )
            if each % KINDS == OP:
                if made := trace.created_at(op.id):
                    ir.made[op.id] = made
                if erased := trace.erased_at(op.id):
                    ir.erased[op.id] = erased
                _add_version(ir.ops, op.id, module.step, self._op(module, op))

    def _add_aliases(self, text: str) -> None:
        defined, names = self._trace.history.aliases, _ALIAS.findall(text)
        for name in names:
            if name in defined and name not in self.ir.aliases:
                self.ir.aliases[name] = printable(self._shown(defined[name]))
                names += _ALIAS.findall(self.ir.aliases[name])

    def _op(self, module: Module, op: Op) -> data.Op:
        page = self._page
        arguments = [
            value.id for region in op.regions if region for value in module.block(region[0]).arguments
        ]
        is_own_place = op.location.startswith(f'loc("{self._trace.source.file}":{op.line}:')
        count = arithmetic(module, op)
        work = "arithmetic not counted" if count is None else arithmetic_text(count) if count else ""
        return data.Op(
            printable(op.name),
            printable(op.symbol or ""),
            op.line,
            self._values(module, op.operands),
            self._values(module, (value.id for value in op.results)),
            self._values(module, arguments),
            tuple(self._string(f"{name} = {value}") for name, value in op.properties + op.attributes),
            tuple(map(self._string, filter(None, [*node_notes(module, op, LONGEST_NOTE), work]))),
            self._string("" if is_own_place else op.location),
            tuple(map(page.picture, op_diagrams(module, op, page.theme))),
        )

    def _values(self, module: Module, ids: Iterable[int]) -> tuple[int, ...]:
        page, values = self._page, []
        for value in map(module.find_value, ids):
            type = printable(self._shown(value.type or "")) if value else ""
            shape = parse_shape(type)
            index = page.types.index((type, type_label(module, type), size_text(shape) if shape else ""))
            if value:
                owner = value.owner if module.find_op(value.owner) else module.block(value.owner).parent
                values.append(data.Value(value.id, printable(value.name), index, owner))
            else:
                values.append(data.Value(0, "undefined", index, 0))
        return tuple(map(page.values.index, values))

    def _string(self, text: str) -> int:
        return self._page.strings.index(printable(self._shown(text)))

    def _shown(self, ir: str) -> str:
        """Folders go first, since a path that has been cut can't be told from other text."""
        return shortened(without_folders_in_locations(ir.replace(*self._file_names)) if '"' in ir else ir)


def _add_version(versions: dict[int, list[tuple[int, T]]], key: int, step: int, version: T) -> None:
    known = versions.setdefault(key, [])
    if not known or known[-1][1] != version:
        known.append((step, version))


def _edits(change: Diff) -> Iterator[tuple[int, int, list[int]]]:
    _, entries, signs = change
    bounds = np.flatnonzero(np.diff(signs != 0, prepend=False, append=False)).tolist()
    removed = 0
    for start, end in list(pairwise(bounds))[::2]:
        added = entries[start:end][signs[start:end] > 0].tolist()
        yield start - removed, end - start - len(added), added
        removed += end - start - len(added)


def _stale(before: EntryTexts, after: EntryTexts) -> Iterator[int]:
    """The entries whose text or details may differ: those that changed, and those that show parts of them."""
    old, new = before.module, after.module
    touched = new.history.touched(old.step, new.step)
    ops, blocks, values = set(touched.ops), {*touched.blocks, *touched.links}, list[int]()
    for id in touched.ops:
        was, now = old.find_op(id), new.find_op(id)
        # An op's notes and diagrams tell of its body, and of the ops that give its operands.
        ops.update(block.parent for op in (was, now) if op and (block := new.find_block(op.parent)))
        if now and not (was and was.replace(parent=now.parent) == now):
            values += (value.id for value in now.results)
    holders: list[Op] = []
    for id in touched.blocks:
        if last := new.find_block(id):
            values += (value.id for value in last.arguments)
            ops.add(last.parent)
            if (first := old.find_block(id)) and first.parent != last.parent:
                holders += new.ops_in(id)
    # A new op or block can take over an old value, which leaves its users' records as they are.
    ops.update(user.id for value in filter(old.find_value, values) for user in new.iter_users(value))
    for op in filter(None, map(new.find_op, ops)):
        if op.regions and (was := old.find_op(op.id)) and before.nesting(was) != after.nesting(op):
            holders.append(op)
    for op in chain.from_iterable(map(new.walk, holders)):
        ops.add(op.id)
        blocks.update(*op.regions)
    for op in filter(None, map(new.find_op, ops)):
        yield entry(op.id)
        if any(op.regions):
            yield entry(op.id, OP_END)
            blocks.update(region[0] for region in op.regions if region)
    yield from (entry(id, BLOCK) for id in blocks if new.find_block(id))
