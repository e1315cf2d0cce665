"""Running one RUN line, and telling which modules its failures belong to.

FileCheck first gets the whole file and the whole output, as under lit. A module that fails is then taken out
of both and the rest are checked again, since FileCheck may stop at a failure.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from irviz.analysis.check import check, evidence, headline, summary
from irviz.analysis.lit.compiler import Printed, joined, verifies
from irviz.analysis.lit.lit_file import Checks, LitFile
from irviz.analysis.lit.offending import offending_line
from irviz.analysis.lit.report import Failure, Unknown
from irviz.engines.filecheck import Mismatch
from irviz.engines.recording import record
from irviz.errors import IrvizError
from irviz.evaluate.inputs import read_given
from irviz.text.lit_tests import RunTest
from irviz.trace.recipe import DEFAULT_PIPELINE

Outcome = Failure | Unknown

_LACKING = re.compile(r"Dialect `.*' not found|custom op '.*' is unknown|unregistered (dialect|operation)")


def run_line(file: LitFile, test: RunTest) -> list[tuple[int, Outcome]]:
    """Each with the index of its module. A module that passes has none."""
    try:
        if test.obstacle:
            raise IrvizError(test.obstacle)
        file.filecheck.check_flags(test.checking or ())
        return list(_numbers(file, test) if test.irviz_command == "check" else _compile_and_check(file, test))
    except IrvizError as error:
        return [(index, Unknown(test.line, error.message)) for index in range(len(file.document.traces))]


def _compile_and_check(file: LitFile, test: RunTest) -> Iterator[tuple[int, Outcome]]:
    parts = file.compiler.outputs(test)
    failing = [(part, list(_compiler_failures(file, test, part))) for part in parts if part.errors]
    if test.checking is not None:
        failing += _check_failures(file, test, [each for each in parts if not each.errors], not failing)
    for part, outcomes in failing:
        blamed = set()
        for outcome in outcomes:
            line = outcome.line if isinstance(outcome, Failure) else 0
            holders = [index for index in part.modules if line in file.module_lines[index]]
            for index in holders or part.modules:
                blamed.add(index)
                yield index, outcome
        together = Unknown(test.line, "this line runs all modules as one, and another of them fails")
        yield from ((index, together) for index in part.modules if index not in blamed)


def _numbers(file: LitFile, test: RunTest) -> Iterator[tuple[int, Outcome]]:
    """An `irviz check` line. As in any line, the tool that it names is never run."""

    def values(name: str) -> list[str]:
        return [each.value or "" for each in test.stages[0] if each.name == name]

    file.compiler.refuse_other_flags(test, "opt", "function", "input", "size", "seed")
    if values("opt") and not file.compiler.program:
        raise IrvizError(f"it is a test of {values('opt')[0]}; name your tool with --opt")
    if any(each.endswith(".npy") for each in values("input")):
        raise IrvizError("irviz does not read an input that a RUN line names")
    if not all(re.fullmatch("[0-9]{1,18}", each) for each in values("size") + values("seed")):
        raise IrvizError("its sizes and its seed must be whole numbers from 0")
    given = read_given(values("input"), list(map(int, values("size"))), int(["0", *values("seed")][-1]))
    function = next((each.removeprefix("@") for each in values("function")), None)
    recipe = file.compiler.recipe(test) or replace(file.compiler.asked, pipeline=DEFAULT_PIPELINE)
    for index, written in enumerate(file.document.traces):
        trace = record(written, recipe, file.progress, offering=False)
        found = check(trace, file.progress, function=function, given=given)
        if found.step:
            message, came = headline(trace, found), "\n".join(evidence(found))
            failure = Failure(test.line, "numbers", test.line, found.function, message, came=came)
            yield index, replace(failure, step=found.step, step_name=trace.caption(found.step))
        elif found.verdict != "same":
            yield index, Unknown(test.line, " ".join(summary(trace, found)))


def _compiler_failures(file: LitFile, test: RunTest, part: Printed) -> Iterator[Outcome]:
    first = part.errors[0]
    if not file.compiler.program and _LACKING.search(first.message):
        yield Unknown(test.line, "the embedded compiler lacks an op or a dialect; name your tool with --opt")
    elif verifies(test) and first.line:
        missing = [each for each in part.errors if each.message.endswith("was not produced")]
        came = "\n".join(f"line {each.line}: {each.message}" for each in part.errors if each not in missing)
        for each in missing or part.errors:
            expected = file.lines.get(each.line, "").strip() if missing else ""
            function = file.function_at(each.line)
            yield Failure(test.line, "diagnostic", each.line, function, each.message, expected, came)
    else:
        line = first.line or file.document.traces[part.modules[0]].source.line
        yield Failure(test.line, "compiler", line, file.function_at(line), first.message)


def _check_failures(
    file: LitFile, test: RunTest, parts: list[Printed], is_whole: bool
) -> Iterator[tuple[Printed, list[Outcome]]]:
    while parts:
        file.progress.report(f"Running FileCheck on {len(parts):,} modules")
        checks = file.checks(test, chain(*(each.modules for each in parts)))
        try:
            found = file.mismatches(checks, joined([each.text for each in parts]), is_whole)
        except IrvizError as error:
            if not parts[1:]:
                yield parts[0], [Unknown(test.line, error.message)]
                return
            # One pattern that FileCheck can't handle need not cost the other modules their verdicts.
            yield from _check_failures(file, test, parts[: len(parts) // 2], False)
            yield from _check_failures(file, test, parts[len(parts) // 2 :], False)
            return
        if not found:
            return
        blamed = _blamed(file, test, parts, found, is_whole)
        yield from blamed.items()
        parts, is_whole = [each for each in parts if each not in blamed], False


def _blamed(
    file: LitFile, test: RunTest, parts: list[Printed], found: list[Mismatch], is_whole: bool
) -> dict[Printed, list[Outcome]]:
    """At least one part, with all its failures."""
    spans, start = {}, 1
    for part in parts:
        spans[part] = range(start, start + part.text.count("\n") + 1)
        start = spans[part].stop
    suspects: dict[Printed, Mismatch] = {}
    for each in found:
        for part, span in spans.items():
            is_its = any(each.line in file.module_lines[index] for index in part.modules)
            if is_its if each.line else each.found in span:
                scanned, seen = (n - span.start + 1 if n in span else 0 for n in (each.scanned, each.found))
                suspects.setdefault(part, each._replace(scanned=scanned, found=seen))
    if not suspects:
        return {part: [Failure(test.line, "check", test.line, None, found[0].message)] for part in parts}
    known = None if parts[1:] else found
    blamed = {part: own for part in suspects if (own := _alone(file, test, part, known))}
    first, mismatch = next(iter(suspects.items()))
    if mismatch.lacks_variable and is_whole:
        others = (each for each in blamed.get(first, ()) if isinstance(each, Failure))
        return {first: [_failure(file, test, first, mismatch), *others]}
    if blamed:
        return blamed
    # A CHECK line with no label after it may have matched in a later module, which then fails.
    for part in reversed(parts[: parts.index(first)][-3:]):
        if any(isinstance(each, Failure) for each in _alone(file, test, part)):
            return {part: _alone(file, test, part)}
    return {first: [_failure(file, test, first, mismatch)]}


def _alone(file: LitFile, test: RunTest, part: Printed, known: list[Mismatch] | None = None) -> list[Outcome]:
    """The first failure under each label, on this part's own output. `known` saves a run."""
    whole = checks = file.checks(test, part.modules)
    kinds = {number: each.kind for number, each in whole.directives.items()}
    outcomes: dict[int, Outcome] = {}
    while found := [
        each for each in known or file.mismatches(checks, part.text) if each.line not in outcomes
    ]:
        known, dropped = None, set[int]()
        for each in found:
            outcomes[each.line] = (
                Unknown(test.line, f"line {each.line} needs a variable from lines that fail or are elsewhere")
                if each.lacks_variable
                else _failure(file, test, part, each)
            )
            block = whole.block(each.line)
            dropped |= {number for number in block if kinds.get(number) != "LABEL"} | {each.line}
            if kinds.get(each.line) == "LABEL":  # the CHECK-NOTs before it would reach further
                dropped |= {number for number in whole.block(each.line - 1) if kinds.get(number) == "NOT"}
        checks = Checks({n: text for n, text in checks.lines.items() if n not in dropped}, test)
        if checks.directives.keys() <= {whole.block(line).start for line in outcomes}:
            break  # only the labels of the failures are left
    return [outcomes[line] for line in sorted(outcomes)]


def _failure(file: LitFile, test: RunTest, part: Printed, mismatch: Mismatch) -> Failure:
    line = mismatch.line or test.line
    checks = file.checks(test, part.modules)
    at = offending_line(checks, mismatch, part.text)
    return Failure(
        test.line, "check", line, file.function_at(line), mismatch.message,
        file.lines[line].strip() if mismatch.line else "",
        part.text.split("\n")[at - 1].strip() if at else "", part.text, at or None,
    )  # fmt: skip
