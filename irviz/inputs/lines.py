"""`FILE:LINE` as an input: the module and the function that a line belongs to."""

import os
import re
from itertools import pairwise
from typing import NamedTuple

from irviz.errors import UsageError
from irviz.inputs.document import Document
from irviz.ir import Op
from irviz.ir.symbols import functions
from irviz.trace import Trace

_WITH_LINE = re.compile(r"(.+?):([0-9]{1,18})(?::[0-9]+)?:?")
_LABEL = re.compile(r"-LABEL(?:\{LITERAL\})?:(.*)|\bfunc\b[^@]*(@.*)")
_NAME = re.compile(r"[\w$.-]+")


class Holder(NamedTuple):
    module: int
    """From 1."""
    function: str | None


def split_line(given: str) -> tuple[str, int | None]:
    """`a.mlir:50:16` is line 50 of `a.mlir`, unless a file has that very name."""
    found = _WITH_LINE.fullmatch(given)
    if found and not os.path.lexists(given) and os.path.lexists(found[1]):
        return found[1], int(found[2])
    return given, None


def choose_module(document: Document, module: int | None, line: int | None) -> tuple[int | None, str | None]:
    """The module that the user asks for by its number or by a line, and the function at that line."""
    if line is not None:
        holder = holder_of(document, line)
        if module not in (None, holder.module):
            raise UsageError(f"line {line} is in module {holder.module}, not in {module}", document.name)
        return holder
    if module is not None and not 1 <= module <= len(document.traces):
        raise UsageError(f"there is no module {module}: the input has {len(document.traces)}", document.name)
    return module, None


def holder_of(document: Document, line: int) -> Holder:
    modules = module_lines(document)
    for index, lines in enumerate(modules):
        if line in lines:
            return Holder(index + 1, function_at(document.traces[index], line))
    raise UsageError(f"there is no line {line}: the last is {modules[-1].stop - 1}", document.name)


def module_lines(document: Document) -> list[range]:
    """Every line is some module's. What stands between two modules goes with the later one."""
    ends = [each.source.line + each.source.text.removesuffix("\n").count("\n") for each in document.traces]
    ends[-1] = max(ends[-1], document.text.removesuffix("\n").count("\n") + 1)
    return [range(before + 1, end + 1) for before, end in pairwise([0, *ends])]


def function_at(trace: Trace, line: int) -> str | None:
    """CHECK lines may stand before, in or after their function, so their label decides."""
    module, lines = trace.at(0), dict(enumerate(trace.source.text.split("\n"), trace.source.line))
    written = [op for op in functions(module) if op.line]
    before = next((op for op in reversed(written) if op.line <= line), None)
    after = next((op for op in written if op.line > line), None)
    end = _last_line(trace, before, lines) if before else trace.source.line - 1
    if before and line <= end and (line == before.line or not _label(lines[line])):
        return before.symbol
    if not lines.get(line, "").lstrip().startswith("//") or "RUN:" in lines[line]:
        return None
    names = {op.symbol for op in written}
    for number in range(line, min(end, line - 1), -1):
        if named := [name for name in _NAME.findall(_label(lines.get(number, ""))) if name in names]:
            return str(named[-1])
    follows_on = before and all(lines[number].strip() for number in range(end + 1, line))
    chosen = before if follows_on or not after else after
    return chosen.symbol if chosen else None


def _label(line: str) -> str:
    found = _LABEL.search(line) if line.lstrip().startswith("//") else None
    return (found[1] or found[2] or "") if found else ""


def _last_line(trace: Trace, function: Op, lines: dict[int, str]) -> int:
    """The reader keeps no op's end, so braces are counted from where the function begins."""
    depth, last_op = 0, max(op.line for op in trace.at(0).walk(function))
    for number in range(function.line, max(lines) + 1):
        code = re.sub(r'"(?:[^"\\]|\\.)*"|//.*', "", lines.get(number, ""))
        depth += code.count("{") - code.count("}")
        if depth <= 0 and number >= last_op:
            return number
    return max(lines)
