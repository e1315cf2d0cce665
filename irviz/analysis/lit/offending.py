"""From a CHECK line that fails to the line of the output, the op and the step that are at fault."""

import re
from difflib import SequenceMatcher

from irviz.analysis.lit.lit_file import Checks
from irviz.analysis.lit.report import Failure
from irviz.analysis.op_lookup import ops_at_line
from irviz.engines.filecheck import Mismatch
from irviz.ir import Module, Op
from irviz.text.lit import DEFAULT_MARKER
from irviz.text.reader import read_module
from irviz.trace import Trace

PATTERN_BLOCK = r"\{\{.*?\}\}(?!\})|\[\[(?!\[)[#$@A-Za-z_](?:\[[^\]]*\]|[^\]])*\]\]"
"""A regular expression or a variable in a CHECK line."""
_FUNCTION_HEAD = re.compile(r" {0,2}[\w.]+ (\w+ )?@")
_SEARCHED_LINES, _COMPARED_LENGTH = 400, 400


def offending_line(checks: Checks, mismatch: Mismatch, output: str) -> int:
    """The line that must not be there or had to match, else the one most like the pattern. 0 for none."""
    lines, directive = output.split("\n"), checks.directives.get(mismatch.line)
    if mismatch.found or not directive:
        return mismatch.found
    if directive.kind == "SAME" and mismatch.scanned:
        return mismatch.scanned
    if directive.kind in ("NEXT", "EMPTY") and mismatch.scanned:
        return min(mismatch.scanned + 1, len(lines))
    wanted = _skeleton(checks.lines[mismatch.line][directive.pattern_start :])
    first = mismatch.scanned if directive.kind != "LABEL" and mismatch.scanned else 1
    numbers = range(first, min(len(lines), first + _SEARCHED_LINES) + 1)
    if checks.directives.get(checks.block(mismatch.line).start, directive).kind == "LABEL" != directive.kind:
        heads = (n for n in numbers[1:] if _FUNCTION_HEAD.match(lines[n - 1]))
        numbers = range(first, next(heads, numbers.stop))
    names = set(re.findall(r"\b[a-z_]\w*\.[\w.]+|@[\w$.-]+|\breturn\b", wanted))

    def likeness(number: int) -> tuple[bool, bool, float]:
        line = _skeleton(lines[number - 1])
        common = sum(each.size for each in SequenceMatcher(None, wanted, line, False).get_matching_blocks())
        shares_name = any(re.search(rf"{re.escape(name)}\b", line) for name in names)
        # A function's head is long enough to have letters in common with any op.
        is_other_kind = bool(names and _FUNCTION_HEAD.match(lines[number - 1]))
        return shares_name, not is_other_kind, common / (len(wanted) + len(line) / 4 + 1)

    return max((number for number in numbers if lines[number - 1].strip()), key=likeness, default=0)


def _skeleton(text: str) -> str:
    without_names = re.sub(r"%[\w$.#-]*", "%", re.sub(PATTERN_BLOCK, "", text[: 4 * _COMPARED_LENGTH]))
    return " ".join(without_names.split())[:_COMPARED_LENGTH]


def offending_op(trace: Trace, failure: Failure) -> tuple[Op, int] | None:
    """The op on the failure's line of the output, and the step that made it or else last changed it.

    None if the line holds no op, or the recording's result is not like the output there. Where the
    compiler failed, it is the op and the step with which the failing pass first left invalid IR.
    """
    if failure.kind == "compiler" and trace.error:
        for each in (each for each in trace.findings if each.kind == "invalid" and each.step):
            is_last_pass = trace.step(each.step).pass_run == trace.step(len(trace.steps)).pass_run
            if is_last_pass and (op := trace.op_near(each.op or trace.step(each.step).root, each.step)):
                return op, each.step
    if not failure.output_line or trace.error:
        return None
    text, line = "", failure.output_line
    for text in failure.output.split(f"{DEFAULT_MARKER}\n"):
        if line <= text.count("\n"):
            break
        line -= text.count("\n") + 1
    printed, result = Module(read_module(text)[0]), trace.at(len(trace.steps))
    if not (ops := [op for op in ops_at_line(printed, line) if op.parent]):
        return None
    found = result.root
    for op in reversed([ops[0], *printed.ancestors(ops[0])][:-1]):
        theirs = [each.id for each in printed.children(printed.parent_op(op) or op) if each.name == op.name]
        ours = [each for each in result.children(found) if each.name == op.name]
        if len(ours) != len(theirs):
            return None
        found = ours[theirs.index(op.id)]
    changed = [n for n in trace.steps.about(found.id) if found.id in trace.step(n).changes.modified]
    return found, trace.created_at(found.id) or max(changed, default=0)
