"""Updating failing CHECK lines to what the compiler prints. FileCheck must accept every change.

A failing line is mended where it stands, with its author's variables. Only if that does not do are the lines
under its CHECK-LABEL written anew. Nothing but CHECK lines is ever changed.
"""

import os
import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher, diff_bytes, unified_diff
from pathlib import Path

from irviz.analysis.lit.generated_lines import check_lines, literal
from irviz.analysis.lit.lit_file import Checks, LitFile
from irviz.analysis.lit.offending import PATTERN_BLOCK, offending_line
from irviz.analysis.lit.report import Failure, TestReport
from irviz.analysis.lit.running import run_tests
from irviz.engines.filecheck import Mismatch
from irviz.errors import IrvizError
from irviz.files import replacing
from irviz.inputs import decoding
from irviz.inputs.file_text import FileText
from irviz.inputs.opening import open_text
from irviz.text.lit import DEFAULT_MARKER
from irviz.text.lit_tests import RunTest

_TOKEN = re.compile(rf"\s*(?:%?(?:{PATTERN_BLOCK})(?:#\d+)?|%[\w$.#-]*|[\w.$-]+|\S)")
_MOST_WORDS, _MOST_STARTS = 600, 20
_LEAST_KEPT = 0.5
"""The share of a pattern's words that a mended line must keep, or it is another line."""

Edits = dict[int, list[str]]
"""The lines that take the place of each changed line of the file."""


@dataclass(frozen=True)
class Update:
    name: str
    original: str
    edits: Edits
    left: list[str]
    """For each failure that stays, why."""
    warnings: list[str]
    """For each CHECK-NOT that goes. Unlike another line, it has none that takes its place."""

    def applied_to(self, text: str) -> str:
        """`text` is the file as the editor has it. Raises if it is not what was tested."""
        self._require_unchanged(text, text)
        return self._edited(text)

    @property
    def diff(self) -> str:
        """To be read. It applies only to a file with plain line ends, unlike `patch`."""
        return self._unified(self.original.encode(), self._edited(self.original).encode()).decode(
            errors="replace"
        )

    def patch(self, path: Path) -> bytes:
        data = path.read_bytes()
        return self._unified(data, self._edited_bytes(data))

    def write(self, path: Path) -> None:
        data = self._edited_bytes(path.read_bytes())
        with replacing(path) as scratch:
            scratch.write_bytes(data)

    def _require_unchanged(self, decoded: str, lines: str) -> None:
        if decoding.tidy(decoded) != self.original or lines.count("\n") != self.original.count("\n"):
            raise IrvizError("the file has changed since it was tested, so it was not updated", self.name)

    def _edited(self, text: str) -> str:
        return "\n".join(new for n, old in enumerate(text.split("\n"), 1) for new in self.edits.get(n, [old]))

    def _edited_bytes(self, data: bytes) -> bytes:
        """The other lines keep their bytes."""
        file = FileText(data)
        self._require_unchanged(decoding.decode(data), file.text)
        return file.encode(self._edited(file.text))

    def _unified(self, *sides: bytes) -> bytes:
        old, new = (re.findall(rb".*\n|.+", each) for each in sides)
        lines = diff_bytes(unified_diff, old, new, os.fsencode(self.name), os.fsencode(self.name))
        return b"".join(each + b"\n\\ No newline at end of file\n" * (each[-1:] != b"\n") for each in lines)


def update_checks(file: LitFile, report: TestReport) -> Update:
    """For the report's failures. A module's edits are dropped if another of its RUN lines would suffer."""
    by_module: dict[int, Edits] = {}
    left = []
    for result in report.modules:
        for failure in result.failures:
            file.progress.report(f"Updating line {failure.line}")
            try:
                earlier = by_module.get(result.module, {})
                by_module[result.module] = _block_edits(file, result.module, failure, earlier)
            except IrvizError as error:
                file.progress.check()
                left.append(f"line {failure.line} stays: {error.message}")

    def update() -> Update:
        edits = {line: new for each in by_module.values() for line, new in each.items()}
        replaced = {n: file.lines[n] for n in sorted(edits) if file.lines[n] not in edits[n]}
        warnings = (
            f"line {number}'s {each.prefix}-NOT goes, since it does not hold for the new lines"
            for test in file.tests
            for number, each in Checks(replaced, test).directives.items()
            if each.kind == "NOT"
        )
        return Update(file.document.name, file.document.text, edits, left, list(dict.fromkeys(warnings)))

    while by_module:
        edited = open_text(update().applied_to(file.document.text), file.document.name, file.progress)
        again = LitFile(replace(edited, path=file.document.path), file.compiler.asked, file.progress)
        run_tests(again)
        if not (worse := {module for module, _ in again.troubles - file.troubles}):
            break
        for module in worse & by_module.keys() or list(by_module):
            del by_module[module]
            left.append(f"module {module} stays: updated, it would break another RUN line or module")
    return update()


def _block_edits(file: LitFile, module: int, failure: Failure, earlier: Edits) -> Edits:
    """`earlier`, with what makes the lines under the failure's label pass. Raises if irviz finds nothing."""
    if not failure.can_update:
        raise IrvizError("it is not a CHECK line that fails")
    test, numbers = file.test_of[failure], file.module_lines[module - 1]
    checks = file.checks(test, [module - 1])
    block, directives = checks.block(failure.line), checks.directives
    # The lines before the first label define the aliases, and the next label ends the search.
    opening = range(numbers.start, min((n for n in directives if directives[n].kind == "LABEL"), default=0))
    judged = sorted({*opening, *block, block.stop} & {*numbers})

    def mismatch(edits: Edits) -> tuple[int, Checks, Mismatch] | None:
        """With the line of the file that it is about."""
        lines = [(number, line) for number in judged for line in edits.get(number, [file.lines[number]])]
        now = Checks({index: line for index, (_, line) in enumerate(lines, 1)}, test)
        found = file.mismatches(now, failure.output)
        return (lines[found[0].line - 1][0], now, found[0]) if found else None

    edits = dict(earlier)
    while found := mismatch(edits):
        number, now, first = found
        if number in edits or number not in block or not (mended := _mended(now, first, failure.output)):
            break
        edits[number] = [mended]
    else:
        return edits
    own = [number for number in directives if number in block]
    if any(number in earlier and len(earlier[number]) != 1 for number in own):
        raise IrvizError("the lines under its label are already written anew for another RUN line")
    prefix = directives[failure.line].prefix
    for other in file.tests:
        shares = other.checking is not None and Checks({n: file.lines[n] for n in own}, other).directives
        if shares and not Checks({1: f"{prefix}:"}, other).directives:
            raise IrvizError(f"new {prefix} lines would replace lines that RUN line {other.line} checks")
    has_label, has_next = directives[own[0]].kind == "LABEL", block.stop in numbers
    printed = (
        _function_text(failure.output, failure.function) if has_label else _body(failure.output, has_next)
    )
    if not printed.strip():
        raise IrvizError("the output has nothing from which to write its lines anew")
    indent = re.sub(r"\S.*", "", file.lines[own[0]])
    new = [indent + line.replace("CHECK", prefix, 1) for line in check_lines(printed)]
    holding = [n for n in own if directives[n].kind == "NOT" and _holds(file, test, n, printed)]
    # A CHECK-NOT that is kept comes after the new lines, where it reaches further.
    for kept in (holding, []) if holding else ([],):
        edits = dict(earlier)
        for number in own:
            # Code or other words before the directive stay.
            start = re.sub(r"\s*(//[/\s]*)?$", "", file.lines[number][: directives[number].start])
            edits[number] = [file.lines[number]] if number in kept else [start] if start else []
        edits[own[0]] += new
        if not mismatch(edits):
            return edits
    raise IrvizError("FileCheck accepts no update that irviz could make")


def _holds(file: LitFile, test: RunTest, line: int, output: str) -> bool:
    """Whether this line passes by itself."""
    try:
        return not file.mismatches(Checks({line: file.lines[line]}, test), output)
    except IrvizError:
        return False


def _mended(checks: Checks, mismatch: Mismatch, output: str) -> str:
    """The failing line, with the output's words where its own differ. Empty if too little would be left."""
    directive, at = checks.directives.get(mismatch.line), offending_line(checks, mismatch, output)
    if not (directive and at) or directive.kind in ("NOT", "EMPTY") or directive.is_literal:
        return ""
    line = checks.lines[mismatch.line]
    ours = _TOKEN.findall(line[directive.pattern_start :])
    theirs = re.findall(r"\s*(?:%[\w$.#-]*|[\w.$-]+|\S)", output.split("\n")[at - 1].strip())

    def words(tokens: list[str]) -> list[str]:
        return ["%" if each.lstrip().startswith("%") else each.strip() for each in tokens]

    def alignment(start: int) -> tuple[float, int, SequenceMatcher[str]]:
        matcher = SequenceMatcher(None, wanted, came[start:], autojunk=False)
        return sum(each.size for each in matcher.get_matching_blocks()), start, matcher

    # A line often has two like types, and the pattern's first word tells which is meant.
    wanted, came = words(ours), words(theirs)
    if not wanted or len(came) > _MOST_WORDS:
        return ""
    starts = [0, *(index for index, word in enumerate(came) if word == wanted[0])][:_MOST_STARTS]
    kept, skipped, matcher = max(map(alignment, starts), key=lambda each: each[:2])
    if kept < _LEAST_KEPT * len(ours):
        return ""
    pattern, theirs = "", theirs[skipped:]
    for action, start, end, their_start, their_end in matcher.get_opcodes():
        old = "".join(ours[start:end])
        if action == "equal" or re.search(PATTERN_BLOCK, old):
            pattern += old
        elif not (action == "insert" and start in (0, len(ours))):  # a pattern need not cover its line
            new = literal("".join(theirs[their_start:their_end]))
            pattern += re.sub(r"%[\w$.#-]+", "%{{.*}}", new)
    return line[: directive.pattern_start] + pattern.strip()


def _function_text(output: str, name: str | None) -> str:
    head = rf'^( *)[\w.]+ (?:\w+ )?@"?{re.escape(name or "")}"?\(.*\{{\n'
    found = re.search(rf"{head}(?:.*\n)*?\1\}}.*\n", output, re.MULTILINE)
    return found[0] if found else ""


def _body(output: str, only_aliases: bool) -> str:
    """Without the module around it, which tests seldom check."""
    text = output.rpartition(f"{DEFAULT_MARKER}\n")[2] if output.startswith("module {\n}") else output
    if only_aliases:
        return "".join(re.findall(r"^[#!].*\n", text, re.MULTILINE))
    return re.sub(r"(?ms)^module \{\n(.*)^\}\n", r"\n\1", text)
