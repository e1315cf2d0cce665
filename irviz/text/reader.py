"""Reading MLIR text of any dialect and any age, with no engine. `docs/reader.md` describes the method."""

import re
import sys

from irviz.ir import History, Problem
from irviz.progress import Progress
from irviz.text.brackets import STRING, skip, split_top_level
from irviz.text.reading.aliases import Aliases
from irviz.text.reading.bindings import Binding, find_bindings
from irviz.text.reading.custom import Context, defined_symbol, read_custom
from irviz.text.reading.drafts import CHECK_EVERY, BlockDraft, Drafts, OpDraft
from irviz.text.reading.forms import Form
from irviz.text.reading.generic import read_generic
from irviz.text.reading.problems import Lines, Problems, quoted
from irviz.text.reading.regions import Region, Scopes
from irviz.text.reading.scanner import Scanner, Statement
from irviz.text.reading.syntax import RESULTS, SUFFIX, TRIVIA, VALUE, WORD, find_names, tokenize
from irviz.text.reading.type_spelling import TypeSpeller

MOST_OPS = 2_000_000
DEEPEST_NESTING = 1000

_TRIVIA = re.compile(TRIVIA)
_HEAD = re.compile(rf"{TRIVIA}((?:({RESULTS}){TRIVIA})?+(?:({WORD})|({STRING})(?=\s*+\()))")
_RESULT = re.compile(rf"//[^\n]*+|(%{SUFFIX})(?:\s*+:\s*+(\d++))?")
_VALUE = re.compile(f"({VALUE})")
_ALIAS = re.compile(rf"([#!]{SUFFIX})\s*+={TRIVIA}(?:type\s++)?")
_LABEL = re.compile(rf"(\^{SUFFIX})\s*+(?:(?=\()|:)")
_LABEL_WITH_ARGUMENTS = re.compile(rf"{TRIVIA}\^{SUFFIX}\s*+\(\s*+%")
_RESOURCES = re.compile(rf'\{{-#(?:[^"#]++|{STRING}|"|#(?!-\}}))*+(#-\}})?')
_REST_OF_LINE = re.compile(r"[^\n]*+")
_HEAD_BREAK = re.compile(r"(?://[^\n]*+)?\n\s*+")

_BUILTIN_OPS = ("module", "unrealized_conversion_cast")
_FUNC_OPS = ("func", "return", "call", "call_indirect", "constant")
_LONGEST_SHARED_FORM = 10_000


def read_module(
    text: str, first_line: int = 1, progress: Progress | None = None
) -> tuple[History, list[Problem]]:
    """Read one module. Bad text gives problems; only text beyond the limits raises `IrvizError`."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    progress = progress or Progress()
    try:
        return _Reader(text, first_line, progress, implicit_root=False).read()
    except _NotOneModule:
        return _Reader(text, first_line, progress, implicit_root=True).read()


class _NotOneModule(Exception):
    """The text needs an implicit module around it, which takes the first id."""


class _Reader:
    def __init__(self, text: str, first_line: int, progress: Progress, implicit_root: bool) -> None:
        self._text = text
        self._progress = progress
        self._lines = Lines(text, first_line)
        self._problems = Problems(text, first_line)
        self._scanner = Scanner(text, self._problems)
        self._aliases = Aliases(len(text), self._problems)
        self._speller = TypeSpeller(self._aliases)
        self._scopes = Scopes(text, self._problems)
        self._drafts = Drafts()
        self._forms: dict[tuple[object, ...], Form] = {}
        self._resources: list[str] = []
        self._results_left = len(text) + 10_000
        self._implicit_root = implicit_root

        root = OpDraft(0, "builtin.module", 0, 0, 0, Statement(0), 0, range(0))
        self._regions = [Region(root, 0, "builtin", False, [])]
        if implicit_root:
            root.id = self._drafts.new_id()
            self._drafts.ops.append(root)
            root.regions = ((self._add_block(self._regions[0]).id,),)

    def read(self) -> tuple[History, list[Problem]]:
        text, position = self._text, 0
        statements = 0
        while position < len(text):
            if not statements % CHECK_EVERY:
                self._progress.check()
            statements += 1
            if head := _HEAD.match(text, position):
                position = self._read_op(head)
            else:
                position = self._read_other(skip(_TRIVIA, text, position))
        if len(self._regions) > 1:
            self._problems.add(self._regions[-1].offset, "the text ends before this region is closed")
        while len(self._regions) > 1:
            self._regions[-1].owner.statement.brackets.clear()
            self._regions[-1].owner.statement.broken = self._regions[-1].owner.statement.generic
            self._close_region(len(text))
        if not self._drafts.ops:
            raise _NotOneModule
        self._scopes.leave(self._regions[0], None)
        history = self._drafts.history(self._aliases, "\n".join(self._resources), self._progress)
        return history, self._problems.in_order()

    def _read_other(self, position: int) -> int:
        text = self._text
        if position == len(text):
            return position
        if text[position] == "}" and len(self._regions) > 1:
            return self._close_region(position + 1)
        if len(self._regions) > 1 and (label := _LABEL.match(text, position)):
            return self._read_label(label)
        if alias := _ALIAS.match(text, position):
            statement = Statement(self._lines.locate(position)[1], generic=True)
            end, _ = self._scanner.scan(statement, "", alias.end())
            self._aliases.define(alias[1], statement.pieces[0], position)
            return end
        if resources := _RESOURCES.match(text, position):
            if resources[1]:
                self._resources.append(resources[0])
            else:
                self._problems.add(position, "this '{-#' is never closed")
            return resources.end()
        return self._skip_line(position)

    def _skip_line(self, position: int) -> int:
        end = skip(_REST_OF_LINE, self._text, position)
        self._problems.add(position, f"expected an op, but found {quoted(self._text[position:end].rstrip())}")
        return end

    def _read_label(self, label: re.Match[str]) -> int:
        region = self._regions[-1]
        if region.last == region.blocks[0].id and not region.blocks[0].label if region.blocks else False:
            block = region.blocks[0]
        else:
            block = self._add_block(region)
        block.label = label[1]
        if block.label in region.labels:
            self._problems.add(label.start(), f"the block {quoted(block.label)} is defined twice")
        region.labels[block.label] = block.id
        if label[0].endswith(":"):
            return label.end()
        arguments, end = self._scanner.scan_arguments(label.end())
        for argument in split_top_level(arguments):
            if name := _VALUE.match(argument):
                self._add_argument(region, block, name[0], self._speller.spell_first(argument), label.start())
        return end

    def _add_block(self, region: Region) -> BlockDraft:
        block = BlockDraft(self._drafts.new_id(), region.owner.id)
        self._drafts.blocks.append(block)
        region.blocks.append(block)
        region.last = block.id
        return block

    def _add_argument(
        self, region: Region, block: BlockDraft, name: str, type: str | None, offset: int
    ) -> int:
        value = self._drafts.new_id(name)
        self._drafts.types[value] = type
        block.arguments.append(value)
        self._scopes.define(region, name, value, offset)
        return value

    def _read_op(self, head: re.Match[str]) -> int:
        lead, results, name, quoted_name = head.groups()
        region, drafts = self._regions[-1], self._drafts
        start = head.start(1)
        if quoted_name:
            name = quoted_name[1:-1]
        elif "." not in name:
            if (
                not (results or name in _BUILTIN_OPS or name in _FUNC_OPS)
                and region.default_dialect == "builtin"
            ):
                return self._skip_line(start)
            name = _full_name(name, region.default_dialect)
        if len(self._regions) == 1 and not self._implicit_root:
            if drafts.ops or name != "builtin.module":
                raise _NotOneModule
        elif not region.blocks:
            self._add_block(region)
        if len(drafts.ops) - self._implicit_root >= MOST_OPS:
            raise self._problems.refusal(
                start, f"the module has more than {MOST_OPS:,} ops, which is the limit"
            )
        if "\n" in lead:
            lead = _HEAD_BREAK.sub("\n    ", lead)

        line, column = self._lines.locate(start)
        id = drafts.new_id()
        values = drafts.new_values(self._result_names(results, start) if results else [])
        parent = region.blocks[-1].id if region.blocks else 0
        statement = Statement(column, bool(quoted_name))
        op = OpDraft(id, sys.intern(name), parent, start, line, statement, len(lead), values)
        drafts.ops.append(op)
        if parent:
            drafts.links[region.last] = id
            region.last = id
        position, opens_region = self._scanner.scan(statement, lead, head.end())
        if opens_region:
            self._open_region(op, position, None)
        else:
            self._finish(op, ())
        return position

    def _result_names(self, results: str, offset: int) -> list[str]:
        if results.count("%") == 1 and ":" not in results:
            return [results[:-1].rstrip()]
        names = []
        for name, digits in _RESULT.findall(results):
            count = int(digits[:12] or 1)
            if not 0 < count <= self._results_left:
                self._problems.add(
                    offset, f"{quoted(f'{name}:{digits}')} is not a possible number of results"
                )
                count = 1
            self._results_left -= count
            if name:
                names += [f"{name}#{index}" for index in range(count)] if count > 1 else [name]
        return names

    def _open_region(self, op: OpDraft, position: int, previous: Region | None) -> None:
        if len(self._regions) > DEEPEST_NESTING + (not self._implicit_root):
            message = f"regions are nested more than {DEEPEST_NESTING:,} deep, which is the limit"
            raise self._problems.refusal(position - 1, message)
        outer, statement = self._regions[-1], op.statement
        header = statement.pieces[-1] if previous else statement.pieces[0][op.head_length :]
        region = Region(op, position - 1, outer.default_dialect, outer.in_function, [])
        if previous:
            region.default_dialect, region.in_function = previous.default_dialect, previous.in_function
            region.bound, region.slots, region.inherited = previous.bound, previous.slots, previous.inherited
        is_symbol = False
        if not previous:
            words = [] if statement.generic else [token.text for token in tokenize(header)]
            is_symbol = defined_symbol(words, Context(op.name, len(op.results), (), True, False)) is not None
            if is_symbol or not outer.in_function or op.name == "builtin.module":
                region.default_dialect = op.name.partition(".")[0]
                region.in_function = op.name != "builtin.module" and (
                    any(word[0] == "(" for word in words) or not is_symbol
                )
        self._regions.append(region)
        if statement.generic:
            return
        block = self._add_block(region)
        first_slot = region.slots
        region.slots += len(find_names(header, "%"))
        if _LABEL_WITH_ARGUMENTS.match(self._text, position):
            return
        bindings = find_bindings(header, self._scopes.visible, is_symbol, self._speller)
        if not bindings:
            bindings = [each._replace(slot=-1, certain=False) for each in region.inherited]
        elif not previous:
            region.inherited = bindings[:64]
        initial = [self._scopes.visible.get(each.like.removesuffix("#0"), 0) for each in bindings]
        for binding, first_value in zip(bindings, initial, strict=True):
            if binding.slot >= 0:
                binding = binding._replace(slot=binding.slot + first_slot)
            if binding.certain:
                value = self._add_argument(region, block, binding.name, binding.type, op.offset)
                region.bound.append(binding.slot)
            else:
                value = self._drafts.new_id(binding.name)
                self._drafts.types[value] = binding.type
                region.possible_arguments.append((binding, value))
            if first_value:
                self._drafts.starts_as.setdefault(op.id, []).append((value, first_value))

    def _close_region(self, position: int) -> int:
        region = self._regions.pop()
        op = region.owner
        if region.possible_arguments:
            self._settle_arguments(region)
        self._scopes.leave(region, self._regions[-1])
        op.regions += (tuple(block.id for block in region.blocks),)
        position, opens_region = self._scanner.scan(op.statement, "}", position)
        if opens_region:
            self._open_region(op, position, region)
        else:
            self._finish(op, tuple(region.bound))
        return position

    def _settle_arguments(self, region: Region) -> None:
        """A name that the header left in doubt is an argument if the region uses it."""
        tests_a_value = region.owner.name.endswith(("if", "switch"))
        any_used = any(binding.name in region.awaited for binding, _ in region.possible_arguments)
        for binding, value in region.possible_arguments:
            used = any_used if binding.slot < 0 else binding.name in region.awaited or binding.leading
            if used and not tests_a_value and binding.name not in region.shadowed:
                self._scopes.define(region, binding.name, value, region.offset)
                region.blocks[0].arguments.append(value)
                region.bound.append(binding.slot)
        region.blocks[0].arguments.sort()

    def _finish(self, op: OpDraft, bound: tuple[int, ...]) -> None:
        region, statement, drafts = self._regions[-1], op.statement, self._drafts
        body = "".join(statement.pieces)[op.head_length :]
        parts = _VALUE.split(body) if len(body) < _LONGEST_SHARED_FORM and not statement.broken else []
        names = parts[1::2]
        context = (op.name, len(op.results), bound, bool(op.regions), region.in_function)
        key = (context, statement.generic, *parts[::2])
        if (form := self._forms.get(key)) is None:
            values = find_names(body, "%")
            if statement.generic:
                form = read_generic(body, values, len(op.results), self._speller)
            else:
                form = read_custom(body, values, Context(*context), self._speller)
            if statement.broken:
                kept = tuple(each for each in form.attributes if each[0] in ("sym_name", "sym_visibility"))
                form = Form(attributes=kept, operands=form.operands, successors=form.successors)
            if parts and form.shareable and len(values) == len(names):
                self._forms[key] = form
            names = [value.text for value in values]
        op.form = form
        if form.complaint:
            self._problems.add(op.offset, form.complaint)
        if len(form.operands) < len(names):
            names = [names[slot] for slot in form.operands]
        self._scopes.use(region, op, names)
        if form.successors:
            region.branches.append(op)
        for value in op.results:
            self._scopes.define(region, drafts.names[value], value, op.offset)
        if form.result_types:
            if not op.results:
                op.results = drafts.new_values(
                    [f"%_{op.id}_{index}" for index in range(len(form.result_types))]
                )
            drafts.types.update(zip(op.results, form.result_types, strict=True))


def _full_name(name: str, default_dialect: str) -> str:
    if name in _BUILTIN_OPS:
        return f"builtin.{name}"
    if default_dialect not in ("builtin", "func") and name != "func":
        return f"{default_dialect}.{name}"
    # Before 2022 the standard dialect had no prefix; `func` has kept a few of its ops.
    return f"func.{name}" if name in _FUNC_OPS else f"std.{name}"
