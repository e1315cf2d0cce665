"""Running a lit file: which modules fail, on which line, and what came instead."""

import re
from dataclasses import replace
from functools import cache

from irviz.analysis.lit.lit_file import LitFile
from irviz.analysis.lit.offending import offending_op
from irviz.analysis.lit.report import Failure, ModuleResult, TestReport, Unknown
from irviz.analysis.lit.run_line import Outcome, run_line
from irviz.analysis.run_outcome import breakdown, ending
from irviz.engines.recording import record
from irviz.engines.tool_offers import stand_in
from irviz.ir import Problem
from irviz.ir.symbols import functions
from irviz.trace import Recipe, Trace

_SUITES_WORD = re.compile(r"^[ \t]*//[ \t]*(XFAIL|REQUIRES|UNSUPPORTED):", re.MULTILINE)


def run_tests(file: LitFile, module: int | None = None, function: str | None = None) -> TestReport:
    """The whole file runs in any case, since one module's CHECK lines may depend on another's."""
    found: list[list[Outcome]] = [[] for _ in file.document.traces]
    for position, test in enumerate(file.tests):
        for index, outcome in run_line(file, test):
            found[index].append(outcome)
            file.troubles[index + 1, position] += 1
            if isinstance(outcome, Failure):
                file.test_of[outcome] = test
    results = []
    for number, (trace, own) in enumerate(zip(file.document.traces, found, strict=True), 1):
        names = [op.symbol for op in functions(trace.at(0))]
        if module in (None, number) and (not function or function in names):
            results.append(_result(file, number, own, function, next(iter(names), None)))
    only_numbers = all(each.irviz_command == "check" for each in file.tests)
    checker = "irviz check" if only_numbers else file.filecheck.title
    return TestReport(file.compiler.title, checker, _notes(file), results)


def with_steps(file: LitFile, report: TestReport) -> TestReport:
    """Record the failing modules, to name the step behind each offending op, or the last before a crash."""
    return replace(report, modules=[_with_steps(file, each) for each in report.modules])


def _with_steps(file: LitFile, result: ModuleResult) -> ModuleResult:
    @cache
    def recorded(recipe: Recipe) -> Trace:
        trace = record(file.document.traces[result.module - 1], recipe, file.progress, offering=False)
        file.progress.check()
        return trace

    def explained(failure: Failure) -> Failure:
        if not ((failure.output_line or failure.kind == "compiler") and (recipe := file.recipe(failure))):
            return failure
        trace = recorded(recipe)
        if found := offending_op(trace, failure):
            op, step = found
            failure = replace(failure, op=op.name, step=step, step_name=trace.caption(step) if step else None)
        return (
            replace(failure, came=ending(trace))
            if failure.kind == "compiler" and breakdown(trace)
            else failure
        )

    return replace(result, failures=list(map(explained, result.failures)))


def _notes(file: LitFile) -> list[Problem]:
    text, standing = file.document.text, stand_in(file.document.text, file.compiler.asked)
    notes = [standing.note] if standing else []
    for found in _SUITES_WORD.finditer(text):
        message = f"irviz runs the test whatever {found[1]} says, and reports what happens"
        notes.append(Problem(message, text.count("\n", 0, found.start()) + 1, 0, "note"))
    if file.compiler.is_varied:
        notes.append(Problem("your options change what the RUN lines run", severity="note"))
    return notes


def _result(
    file: LitFile, number: int, found: list[Outcome], function: str | None, first: str | None
) -> ModuleResult:
    unknown = list(dict.fromkeys(each for each in found if isinstance(each, Unknown)))
    failures = []
    for each in dict.fromkeys(each for each in found if isinstance(each, Failure)):
        if not function or each.kind != "check" or each.function in (None, function):
            failures.append(each)
            continue
        checks = file.checks(file.test_of[each], [number - 1])
        unchecked = range(each.line + 1, checks.block(each.line).stop)
        if any(file.function_at(line) == function for line in checks.directives if line in unchecked):
            reason = f"FileCheck stops at line {each.line}, with no CHECK-LABEL before this function's lines"
            unknown.append(Unknown(each.run_line, reason))
    check_line = failures[0].line if failures else None
    if (
        failures
        and failures[0].kind == "compiler"
        and (test := file.test_of[failures[0]]).checking is not None
    ):
        # Nothing was printed, so its first CHECK line fails.
        check_line = min(file.checks(test, [number - 1]).directives, default=check_line)
    name = function or (failures[0].function if failures else None) or first
    passed = False if failures else None if unknown else True
    line = file.document.traces[number - 1].source.line
    return ModuleResult(number, line, name, passed, check_line, failures, unknown)
