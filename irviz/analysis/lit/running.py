"""Running a lit file: which modules fail, on which line, and what came instead.

FileCheck first gets the whole file and the whole output, as under lit. A module that fails is then taken out
of both and the rest are checked again, since FileCheck may stop at a failure.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from irviz.analysis.check import check, evidence, headline, summary
from irviz.analysis.lit.compiler import Compiler, Printed, joined, verifies
from irviz.analysis.lit.offending import Checks, offending_line, offending_op
from irviz.analysis.lit.report import Failure, ModuleResult, TestReport, Unknown
from irviz.analysis.run_outcome import breakdown, ending
from irviz.engines.filecheck import FileCheck, Mismatch, filecheck_for
from irviz.engines.recording import record
from irviz.engines.tool_offers import stand_in
from irviz.errors import IrvizError, UsageError
from irviz.evaluate.inputs import read_given
from irviz.inputs.document import Document
from irviz.inputs.lines import function_at, module_lines
from irviz.ir import Problem
from irviz.ir.symbols import functions
from irviz.progress import Progress
from irviz.text.lit_tests import RunTest, find_tests
from irviz.trace import Recipe, Trace
from irviz.trace.recipe import DEFAULT_PIPELINE

_LACKING = re.compile(r"Dialect `.*' not found|custom op '.*' is unknown|unregistered (dialect|operation)")
_SUITES_WORD = re.compile(r"^[ \t]*//[ \t]*(XFAIL|REQUIRES|UNSUPPORTED):", re.MULTILINE)


class LitFile:
    """A file's RUN lines, with the compiler and the FileCheck that run them."""

    def __init__(self, document: Document, asked: Recipe, progress: Progress) -> None:
        if document.kind != "mlir":
            raise UsageError("a test is one file of MLIR text with RUN lines", document.name)
        self.document, self.progress = document, progress
        self.tests = find_tests(document.text)
        if not self.tests:
            raise IrvizError("there is no RUN line, so there is nothing to test", document.name)
        self.compiler = Compiler(document, asked, progress)
        self.filecheck: FileCheck = filecheck_for(self.compiler.program, asked.timeout)
        self.lines = dict(enumerate(document.text.split("\n"), 1))
        self.module_lines = module_lines(document)
        self.test_of: dict[Failure, RunTest] = {}
        self.troubles = Counter[tuple[int, int]]()
        """Failures and unknowns, by module number and test index, which an edit doesn't change."""

    def run(self, module: int | None = None, function: str | None = None) -> TestReport:
        """The whole file runs in any case, since one module's CHECK lines may depend on another's."""
        found: list[list[Failure | Unknown]] = [[] for _ in self.document.traces]
        self.troubles = Counter()
        for test in self.tests:
            try:
                if test.obstacle:
                    raise IrvizError(test.obstacle)
                self.filecheck.check_flags(test.checking or ())
                outcomes = list(
                    self._numbers(test) if test.irviz_command == "check" else self._outcomes(test)
                )
            except IrvizError as error:
                outcomes = [(index, Unknown(test.line, error.message)) for index in range(len(found))]
            for index, outcome in outcomes:
                found[index].append(outcome)
                self.troubles[index + 1, self.tests.index(test)] += 1
                if isinstance(outcome, Failure):
                    self.test_of[outcome] = test
        results = []
        for number, (trace, own) in enumerate(zip(self.document.traces, found, strict=True), 1):
            names = [op.symbol for op in functions(trace.at(0))]
            if module in (None, number) and (not function or function in names):
                results.append(self._result(number, own, function, next(iter(names), None)))
        only_numbers = all(each.irviz_command == "check" for each in self.tests)
        checker = "irviz check" if only_numbers else self.filecheck.title
        return TestReport(self.compiler.title, checker, self._notes(), results)

    def with_steps(self, result: ModuleResult) -> ModuleResult:
        """Record the module, to name the step behind each offending op, or the last before a failure."""
        traces: dict[Recipe, Trace] = {}
        failures = []
        for failure in result.failures:
            test = self.test_of[failure]
            if (failure.output_line or failure.kind == "compiler") and (recipe := self.recipe(failure)):
                if recipe not in traces:
                    written = self.document.traces[result.module - 1]
                    traces[recipe] = record(written, recipe, self.progress, offering=False)
                    self.progress.check()
                trace = traces[recipe]
                if found := offending_op(trace, failure):
                    op, step = found
                    name = trace.caption(step) if step else None
                    failure = replace(failure, op=op.name, step=step, step_name=name)
                if failure.kind == "compiler" and breakdown(trace):
                    failure = replace(failure, came=ending(trace))
            self.test_of[failure] = test
            failures.append(failure)
        return replace(result, failures=failures)

    def recipe(self, failure: Failure) -> Recipe | None:
        return self.compiler.recipe(self.test_of[failure])

    def mismatches(self, checks: Checks, output: str, is_whole: bool = False) -> list[Mismatch]:
        if not (is_whole or checks.directives):
            return []
        flags = checks.test.checking or ()
        return self.filecheck.run(checks.lines, output, flags, is_whole, self.progress)

    def _notes(self) -> list[Problem]:
        text, standing = self.document.text, stand_in(self.document.text, self.compiler.asked)
        notes = [standing.note] if standing else []
        for found in _SUITES_WORD.finditer(text):
            message = f"irviz runs the test whatever {found[1]} says, and reports what happens"
            notes.append(Problem(message, text.count("\n", 0, found.start()) + 1, 0, "note"))
        if self.compiler.is_varied:
            notes.append(Problem("your options change what the RUN lines run", severity="note"))
        return notes

    def _result(
        self, number: int, found: list[Failure | Unknown], function: str | None, first: str | None
    ) -> ModuleResult:
        unknown = list(dict.fromkeys(each for each in found if isinstance(each, Unknown)))
        failures = []
        for each in dict.fromkeys(found):
            if not isinstance(each, Failure):
                continue
            if not function or each.kind != "check" or each.function in (None, function):
                failures.append(each)
            elif function in map(self._function, self._unchecked_after(each, number)):
                reason = (
                    f"FileCheck stops at line {each.line}, with no CHECK-LABEL before this function's lines"
                )
                unknown.append(Unknown(each.run_line, reason))
        check_line = failures[0].line if failures else None
        if failures and failures[0].kind == "compiler":  # nothing was printed, so its first CHECK line fails
            own = self._checks(self.test_of[failures[0]], [range(number - 1, number)])
            check_line = (
                min(own.directives, default=check_line) if own.test.checking is not None else check_line
            )
        name = function or (failures[0].function if failures else None) or first
        passed = False if failures else None if unknown else True
        line = self.document.traces[number - 1].source.line
        return ModuleResult(number, line, name, passed, check_line, failures, unknown)

    def _unchecked_after(self, failure: Failure, module: int) -> list[int]:
        """FileCheck goes on only at the next label."""
        checks = self._checks(self.test_of[failure], [range(module - 1, module)])
        return [n for n in checks.directives if failure.line < n < checks.block(failure.line).stop]

    def _checks(self, test: RunTest, parts: list[range]) -> Checks:
        numbers = (number for modules in parts for index in modules for number in self.module_lines[index])
        return Checks({number: self.lines[number] for number in numbers}, test)

    def _outcomes(self, test: RunTest) -> Iterator[tuple[int, Failure | Unknown]]:
        parts = self.compiler.outputs(test)
        failing = [(part, list(self._compiler_failures(test, part))) for part in parts if part.errors]
        if test.checking is not None:
            failing += self._check_failures(test, [each for each in parts if not each.errors], not failing)
        for part, outcomes in failing:
            blamed = set()
            for outcome in outcomes:
                line = outcome.line if isinstance(outcome, Failure) else 0
                for index in [
                    each for each in part.modules if line in self.module_lines[each]
                ] or part.modules:
                    blamed.add(index)
                    yield index, outcome
            together = Unknown(test.line, "this line runs all modules as one, and another of them fails")
            yield from ((index, together) for index in part.modules if index not in blamed)

    def _numbers(self, test: RunTest) -> Iterator[tuple[int, Failure | Unknown]]:
        """An `irviz check` line. As in any line, the tool that it names is never run."""

        def values(name: str) -> list[str]:
            return [each.value or "" for each in test.stages[0] if each.name == name]

        self.compiler.refuse_other_flags(test, "opt", "function", "input", "size", "seed")
        if values("opt") and not self.compiler.program:
            raise IrvizError(f"it is a test of {values('opt')[0]}; name your tool with --opt")
        if any(each.endswith(".npy") for each in values("input")):
            raise IrvizError("irviz does not read an input that a RUN line names")
        if not all(re.fullmatch("[0-9]{1,18}", each) for each in values("size") + values("seed")):
            raise IrvizError("its sizes and its seed must be whole numbers from 0")
        given = read_given(values("input"), list(map(int, values("size"))), int(["0", *values("seed")][-1]))
        function = next((each.removeprefix("@") for each in values("function")), None)
        recipe = self.compiler.recipe(test) or replace(self.compiler.asked, pipeline=DEFAULT_PIPELINE)
        for index, written in enumerate(self.document.traces):
            trace = record(written, recipe, self.progress, offering=False)
            found = check(trace, self.progress, function=function, given=given)
            if found.step:
                message, came = headline(trace, found), "\n".join(evidence(found))
                failure = Failure(test.line, "numbers", test.line, found.function, message, came=came)
                yield index, replace(failure, step=found.step, step_name=trace.caption(found.step))
            elif found.verdict != "same":
                yield index, Unknown(test.line, " ".join(summary(trace, found)))

    def _function(self, line: int) -> str | None:
        index = next((index for index, lines in enumerate(self.module_lines) if line in lines), None)
        return None if index is None else function_at(self.document.traces[index], line)

    def _compiler_failures(self, test: RunTest, part: Printed) -> Iterator[Failure | Unknown]:
        first = part.errors[0]
        if not self.compiler.program and _LACKING.search(first.message):
            yield Unknown(
                test.line, "the embedded compiler lacks an op or a dialect; name your tool with --opt"
            )
        elif verifies(test) and first.line:
            missing = [each for each in part.errors if each.message.endswith("was not produced")]
            came = "\n".join(
                f"line {each.line}: {each.message}" for each in part.errors if each not in missing
            )
            for each in missing or part.errors:
                expected = self.lines.get(each.line, "").strip() if missing else ""
                function = self._function(each.line)
                yield Failure(test.line, "diagnostic", each.line, function, each.message, expected, came)
        else:
            line = first.line or self.document.traces[part.modules[0]].source.line
            yield Failure(test.line, "compiler", line, self._function(line), first.message)

    def _check_failures(
        self, test: RunTest, parts: list[Printed], is_whole: bool
    ) -> Iterator[tuple[Printed, list[Failure | Unknown]]]:
        while parts:
            self.progress.report(f"Running FileCheck on {len(parts):,} modules")
            checks = self._checks(test, [each.modules for each in parts])
            try:
                found = self.mismatches(checks, joined([each.text for each in parts]), is_whole)
            except IrvizError as error:
                if not parts[1:]:
                    yield parts[0], [Unknown(test.line, error.message)]
                    return
                # One pattern that FileCheck can't handle need not cost the other modules their verdicts.
                yield from self._check_failures(test, parts[: len(parts) // 2], False)
                yield from self._check_failures(test, parts[len(parts) // 2 :], False)
                return
            if not found:
                return
            blamed = self._blamed(test, parts, found, is_whole)
            yield from blamed.items()
            parts, is_whole = [each for each in parts if each not in blamed], False

    def _blamed(
        self, test: RunTest, parts: list[Printed], found: list[Mismatch], is_whole: bool
    ) -> dict[Printed, list[Failure | Unknown]]:
        """At least one part, with all its failures."""
        spans, start = {}, 1
        for part in parts:
            spans[part] = range(start, start + part.text.count("\n") + 1)
            start = spans[part].stop
        suspects: dict[Printed, Mismatch] = {}
        for each in found:
            for part, span in spans.items():
                is_its = any(each.line in self.module_lines[index] for index in part.modules)
                if is_its if each.line else each.found in span:
                    scanned, seen = (
                        n - span.start + 1 if n in span else 0 for n in (each.scanned, each.found)
                    )
                    suspects.setdefault(part, each._replace(scanned=scanned, found=seen))
        if not suspects:
            return {part: [Failure(test.line, "check", test.line, None, found[0].message)] for part in parts}
        known = None if parts[1:] else found
        blamed = {part: own for part in suspects if (own := self._alone(test, part, known))}
        first, mismatch = next(iter(suspects.items()))
        if mismatch.lacks_variable and is_whole:
            others = (each for each in blamed.get(first, ()) if isinstance(each, Failure))
            return {first: [self._failure(test, first, mismatch), *others]}
        if blamed:
            return blamed
        # A CHECK line with no label after it may have matched in a later module, which then fails.
        for part in reversed(parts[: parts.index(first)][-3:]):
            if any(isinstance(each, Failure) for each in self._alone(test, part)):
                return {part: self._alone(test, part)}
        return {first: [self._failure(test, first, mismatch)]}

    def _alone(
        self, test: RunTest, part: Printed, known: list[Mismatch] | None = None
    ) -> list[Failure | Unknown]:
        """The first failure under each label, on this part's own output. `known` saves a run."""
        whole = checks = self._checks(test, [part.modules])
        kinds = {number: each.kind for number, each in whole.directives.items()}
        outcomes: dict[int, Failure | Unknown] = {}
        while found := [
            each for each in known or self.mismatches(checks, part.text) if each.line not in outcomes
        ]:
            known, dropped = None, set[int]()
            for each in found:
                outcomes[each.line] = (
                    Unknown(
                        test.line, f"line {each.line} needs a variable from lines that fail or are elsewhere"
                    )
                    if each.lacks_variable
                    else self._failure(test, part, each)
                )
                block = whole.block(each.line)
                dropped |= {number for number in block if kinds.get(number) != "LABEL"} | {each.line}
                if kinds.get(each.line) == "LABEL":  # the CHECK-NOTs before it would reach further
                    dropped |= {number for number in whole.block(each.line - 1) if kinds.get(number) == "NOT"}
            checks = Checks({n: text for n, text in checks.lines.items() if n not in dropped}, test)
            if checks.directives.keys() <= {whole.block(line).start for line in outcomes}:
                break  # only the labels of the failures are left
        return [outcomes[line] for line in sorted(outcomes)]

    def _failure(self, test: RunTest, part: Printed, mismatch: Mismatch) -> Failure:
        line = mismatch.line or test.line
        checks = self._checks(test, [part.modules])
        at = offending_line(checks, mismatch, part.text)
        return Failure(
            test.line, "check", line, self._function(line), mismatch.message,
            self.lines[line].strip() if mismatch.line else "",
            part.text.split("\n")[at - 1].strip() if at else "", part.text, at or None,
        )  # fmt: skip
