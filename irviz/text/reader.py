"""Reading MLIR text of any dialect and any age, with no engine. `docs/reader.md` describes the method."""

import re
from contextlib import suppress

from irviz.ir import Problem, State
from irviz.progress import Progress
from irviz.text.aliases import Aliases
from irviz.text.brackets import QUOTED, skip, split_top_level
from irviz.text.canonical_types import CanonicalTypes
from irviz.text.reading.builder import ModuleBuilder, NeedsImplicitRoot
from irviz.text.reading.partial_ops import CHECK_EVERY, OpenOp
from irviz.text.reading.problems import Problems, quoted
from irviz.text.reading.scanner import PLAIN_LINE, Scanner, Statement, split_location
from irviz.text.reading.scopes import Region
from irviz.text.reading.templates import Context, Template, read_custom, read_generic
from irviz.text.regex import regex
from irviz.text.syntax import (
    RESULTS,
    STRING_OR_WORD,
    SUFFIX,
    TRIVIA,
    VALUE,
    find_names,
    full_name,
    skip_line,
    skip_trivia,
)

_HEAD = regex(rf"{TRIVIA}((?:({RESULTS}){TRIVIA})?+({STRING_OR_WORD}))")
_RESULT = regex(rf"//[^\n]*+|(%{SUFFIX})(?:\s*+:\s*+(\d++))?")
_VALUE_LIST = regex(rf"(?:%{SUFFIX}(?:\s*+:\s*+\d++)?+\s*+,{TRIVIA}(?=%))*+")
_ALIAS = regex(rf"([#!]{SUFFIX})\s*+={TRIVIA}(?:type\s++)?")
_LABEL = regex(rf"(\^{SUFFIX})\s*+(?:(?=\()|:)")
_RESOURCES = regex(rf'\{{-#(?:[^"#]++|{QUOTED}|#(?!-\}}))*+(#-\}})?')
_VALUE = regex(f"({VALUE})")
_ONE_REFERENCE = regex(r"[^@]*+(@[\w$.-]++)(?=\(| : )[^@]*+")

_Key = tuple[object, ...]
"""An op's text without its names, and what else decides how it is read."""

_LONGEST_SHARED = 10_000
"""Longer text is a constant, which is unlikely to come again."""

# `%r:1000000000` takes a few characters to write, so the results of a module are limited by its length.
_FREE_RESULTS = 10_000


def read_module(
    text: str, first_line: int = 1, progress: Progress | None = None
) -> tuple[State, list[Problem]]:
    """Read one module. Bad text gives problems; only text beyond the limits raises `IrvizError`."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    Problems(text, first_line).check_op_lines()
    progress = progress or Progress()
    with suppress(NeedsImplicitRoot):
        return _Reader(text, first_line, implicit_root=False).read(progress)
    return _Reader(text, first_line, implicit_root=True).read(progress)


class _Reader:
    """Goes through the text a statement at a time. Each `_read_…` returns the offset after what it read."""

    def __init__(self, text: str, first_line: int, implicit_root: bool) -> None:
        self._text = text
        self._problems = Problems(text, first_line)
        self._scanner = Scanner(text, self._problems)
        self._aliases = Aliases(len(text), self._problems)
        self._canonical = CanonicalTypes(self._aliases)
        self._templates: dict[_Key, Template] = {}
        self._lines: dict[_Key, tuple[str, Template]] = {}
        """The name and template of each kind of line that has proved to be one whole op."""
        self._builder = ModuleBuilder(text, first_line, self._canonical, self._problems, implicit_root)
        self._resources: list[str] = []
        self._results_left = _FREE_RESULTS + len(text)

    def read(self, progress: Progress) -> tuple[State, list[Problem]]:
        text = self._text
        position = statements = 0
        while position < len(text):
            if not statements % CHECK_EVERY:
                progress.check()
            statements += 1
            if line := PLAIN_LINE.match(text, position):
                position = self._read_plain_line(line)
            else:
                position = self._read_statement(position)
        if self._builder.depth:
            self._close_regions(0, "the text ends before this region is closed")
        module = self._builder.finish()
        history = module.history(self._aliases, "\n".join(self._resources), progress)
        return history, self._problems.in_order()

    def _read_plain_line(self, line: re.Match[str]) -> int:
        """Most lines of a model repeat an earlier one but for their names, and need no scanning."""
        written, result, rest = line.groups()
        location = ""
        if " loc(" in rest:
            rest, location = split_location(rest)
            written = written.removesuffix(" " + location) if location else written
        symbol = found[1] if result and "@" in rest and (found := _ONE_REFERENCE.fullmatch(rest)) else ""
        parts = _VALUE.split(rest.replace(symbol, "@") if symbol else rest)
        builder, region = self._builder, self._builder.region
        key = (bool(result), bool(symbol), region.default_dialect, region.function_dialect, *parts[::2])
        if known := self._lines.get(key):
            name, template = known
            op = builder.begin_op(name, line.start(1), [result] if result else [])
            op.text, op.location = (written,), location
            builder.end_op(op, template.referring_to(symbol) if symbol else template, parts[1::2])
            return line.end()
        first = len(builder.module.ops)
        position = self._read_statement(line.start())
        if position == line.end() and len(builder.module.ops) > first and builder.region is region:
            op = builder.module.ops[-1]
            references = [value for _, value in op.template.attributes if value.startswith("@")]
            is_whole = op.text == (written,) and op.template.shareable and not op.template.complaint
            if is_whole and (not symbol or references == [symbol]):
                self._lines[key] = op.name, op.template
        return position

    def _read_statement(self, position: int) -> int:
        text = self._text
        if head := _HEAD.match(text, position):
            return self._read_op(head)
        position = skip_trivia(text, position)
        if position == len(text):
            return position
        if text[position] == "}" and self._builder.region.stray_braces:
            self._builder.region.stray_braces -= 1
            return self._skip_junk(position)
        if self._builder.depth:
            if text[position] == "}":
                return self._read_after_region(position + 1)
            if label := _LABEL.match(text, position):
                return self._read_label(label)
        if alias := _ALIAS.match(text, position):
            return self._read_alias(alias)
        if resources := _RESOURCES.match(text, position):
            if resources[1]:
                self._resources.append(resources[0])
            else:
                self._problems.add(position, "this '{-#' is never closed")
            return resources.end()
        return self._read_junk(position)

    def _read_op(self, head: re.Match[str]) -> int:
        _, results, written = head.groups()
        start, region = head.start(1), self._builder.region
        name = full_name(written, region.default_dialect, region.function_dialect, results is not None)
        if name is None:
            return self._read_junk(start)
        if region.function_dialect and name.endswith(".func") and written[0] != '"':
            self._close_forgotten_function(name)
        op = self._builder.begin_op(name, start, self._result_names(results, start) if results else [])
        generic = written[0] == '"'
        opened = OpenOp(op.column, generic, op=op, bare=not generic and "." not in written)
        lead = self._scanner.head(opened, start, head.end())
        opened.head_length = len(lead)
        return self._read_piece(opened, lead, head.end(), None)

    def _read_after_region(self, position: int) -> int:
        region = self._builder.close_region()
        return self._read_piece(region.owner, "}", position, region)

    def _read_piece(self, opened: OpenOp, lead: str, position: int, previous: Region | None) -> int:
        position, opens_region = self._scanner.scan(opened, lead, position)
        if opens_region:
            self._builder.open_region(opened, position, previous)
        else:
            bound = tuple(previous.bound) if previous else ()
            template, names = self._template(opened, bound)
            self._builder.end_op(opened.close(), template, names)
        return position

    def _template(self, opened: OpenOp, bound: tuple[int, ...]) -> tuple[Template, list[str]]:
        """The op's template, and all the `%names` after its own name."""
        op, text, start = opened.op, "".join(opened.pieces), opened.head_length
        in_function = bool(self._builder.region.function_dialect)
        context = Context(op.name, len(op.results), bound, bool(opened.regions), in_function)
        may_share = len(text) <= _LONGEST_SHARED and not opened.broken
        parts = _VALUE.split(text[start:]) if may_share else []
        key = (context, opened.generic, *parts[::2])
        if template := self._templates.get(key):
            return template, parts[1::2]

        values = find_names(text, "%", start)
        if opened.generic:
            template = read_generic(text, start, values, len(op.results), self._canonical)
        else:
            template = read_custom(text, start, values, context, self._canonical)
        if opened.broken:
            identity = tuple(entry for entry in template.attributes if entry[0].startswith("sym_"))
            template = Template(
                attributes=identity, operands=template.operands, successors=template.successors
            )
        # The key also leaves out what only looks like a name, in a string or a dialect's type.
        template.shareable &= may_share and len(values) == len(parts) // 2
        if template.shareable:
            self._templates[key] = template
        return template, [value.text for value in values]

    def _result_names(self, results: str, offset: int) -> list[str]:
        names = []
        for name, digits in _RESULT.findall(results):
            count = int(digits[:12] or 1)
            if not 0 < count <= self._results_left:
                self._problems.add(offset, f"{quoted(name)} can't have {quoted(digits)} results")
                count = 1
            self._results_left -= count - 1
            if name:
                names += [f"{name}#{index}" for index in range(count)] if count > 1 else [name]
        return names

    def _read_label(self, label: re.Match[str]) -> int:
        self._builder.begin_block(label[1], label.start())
        if label[0].endswith(":"):
            return label.end()
        arguments, end = self._scanner.scan_arguments(label.end())
        for argument in split_top_level(arguments):
            if (name := _RESULT.match(argument)) and name[1]:
                type = self._canonical.first_type(argument[name.end(1) :])
                self._builder.add_argument(name[1], type, label.start())
            else:
                self._problems.add(label.start(), f"expected '%name: type', but found {quoted(argument)}")
        return end

    def _read_alias(self, alias: re.Match[str]) -> int:
        statement = Statement(column=1, generic=True)
        end, _ = self._scanner.scan(statement, "", alias.end())
        if statement.pieces[0] and not statement.broken:
            self._aliases.define(alias[1], statement.pieces[0], alias.start())
        elif not statement.broken:
            self._problems.add(alias.start(), f"the alias {quoted(alias[1])} has no definition")
        return end

    def _read_junk(self, position: int) -> int:
        end = self._skip_junk(position)
        self._problems.add(position, f"expected an op, but found {quoted(self._text[position:end].rstrip())}")
        return end

    def _skip_junk(self, position: int) -> int:
        """Skip a line. If it opens a region, the ops in that are kept, in the region around it."""
        end = skip_line(self._text, skip(_VALUE_LIST, self._text, position))
        self._builder.region.stray_braces += self._text[position:end].rstrip().endswith("{")
        return end

    def _close_forgotten_function(self, name: str) -> None:
        """Functions don't nest, so a missing `}` need not put all the later ones inside this one."""
        if (depth := self._builder.depth_of_open(name)) is not None:
            self._close_regions(depth, "the next function starts before this region is closed")

    def _close_regions(self, depth: int, complaint: str) -> None:
        self._problems.add(self._builder.region.offset, complaint)
        while self._builder.depth > depth:
            owner = self._builder.region.owner
            # A generic op's type is lost with its end, and one problem is enough for them all.
            owner.broken |= bool(owner.brackets)
            self._read_after_region(len(self._text))
