"""The outcome of running a lit file, as plain data."""

from dataclasses import dataclass, field
from typing import Literal

from irviz.ir import Problem


@dataclass(frozen=True)
class Failure:
    run_line: int
    kind: Literal["check", "diagnostic", "compiler", "numbers"]
    """A CHECK line failed; an `expected-error` or its like did; the compiler did; or `irviz check` did."""
    line: int
    function: str | None
    message: str
    expected: str = ""
    came: str = ""
    """The line of the output that is in the way, or is most like what was expected; or the diagnostics."""
    output: str = field(default="", repr=False)
    """What the compiler printed for the module."""
    output_line: int | None = None
    """Where `came` is in that."""
    op: str | None = None
    """The name of the op on that line."""
    step: int | None = None
    """The step that made that op, else the last that changed it; 0 if it is as the input has it."""
    step_name: str | None = None

    @property
    def can_update(self) -> bool:
        return self.kind == "check" and bool(self.expected)


@dataclass(frozen=True)
class Unknown:
    run_line: int
    reason: str


@dataclass(frozen=True)
class ModuleResult:
    module: int
    """From 1."""
    line: int
    function: str | None
    passed: bool | None
    """None if nothing failed, but something is unknown."""
    check_line: int | None
    failures: list[Failure]
    unknown: list[Unknown]


@dataclass(frozen=True)
class TestReport:
    __test__ = False  # for pytest, in a user's module that imports this

    compiler: str
    filecheck: str
    notes: list[Problem]
    modules: list[ModuleResult]

    @property
    def passed(self) -> bool:
        return all(each.passed for each in self.modules)

    @property
    def summary(self) -> str:
        return f"{self._counts()} on {self.compiler}, checked by {self.filecheck}"

    def _counts(self) -> str:
        verdicts = [each.passed for each in self.modules]
        words = {False: ("fails", "fail"), None: ("is unknown", "are unknown"), True: ("passes", "pass")}
        counts = [(verdicts.count(key), forms) for key, forms in words.items() if key in verdicts]
        if not counts[1:] and not verdicts[1:]:
            return f"The module {counts[0][1][0]}"
        total = f" of {len(verdicts):,} modules"
        return ", ".join(f"{n:,}{total * (not i)} {forms[n > 1]}" for i, (n, forms) in enumerate(counts))
