"""A lit file: its RUN lines and CHECK lines, with the compiler and the FileCheck that run them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from irviz.analysis.lit.compiler import Compiler
from irviz.analysis.lit.report import Failure
from irviz.engines.filecheck import FileCheck, Mismatch, filecheck_for
from irviz.errors import IrvizError, UsageError
from irviz.inputs.document import Document
from irviz.inputs.lines import function_at, module_lines
from irviz.progress import Progress
from irviz.text.lit_tests import Directive, RunTest, directives, find_tests
from irviz.trace import Recipe


@dataclass(frozen=True)
class Checks:
    """Some lines of the file, by their numbers, as one RUN line's FileCheck reads them."""

    lines: dict[int, str]
    test: RunTest

    @cached_property
    def directives(self) -> dict[int, Directive]:
        return directives(self.lines, self.test.checking or ())

    def block(self, line: int) -> range:
        """From the CHECK-LABEL at or before this line to the next one."""
        labels = [number for number, each in self.directives.items() if each.kind == "LABEL"]
        return range(
            max((each for each in labels if each <= line), default=min(self.lines)),
            min((each for each in labels if each > line), default=max(self.lines) + 1),
        )


class LitFile:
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
        """For the failures that running it has found."""
        self.troubles = Counter[tuple[int, int]]()
        """Those and the unknowns, by module number and test index, which an edit doesn't change."""

    def recipe(self, failure: Failure) -> Recipe | None:
        return self.compiler.recipe(self.test_of[failure])

    def checks(self, test: RunTest, modules: Iterable[int]) -> Checks:
        """The lines of the modules with these indexes."""
        return Checks({n: self.lines[n] for index in modules for n in self.module_lines[index]}, test)

    def mismatches(self, checks: Checks, output: str, is_whole: bool = False) -> list[Mismatch]:
        if not (is_whole or checks.directives):
            return []
        flags = checks.test.checking or ()
        return self.filecheck.run(checks.lines, output, flags, is_whole, self.progress)

    def function_at(self, line: int) -> str | None:
        index = next((index for index, lines in enumerate(self.module_lines) if line in lines), None)
        return None if index is None else function_at(self.document.traces[index], line)
