"""From a command's arguments to the traces that it is about."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from irviz.analysis.run_outcome import ending
from irviz.cli.shared.options import COMPILER_OPTIONS, RUN_OPTIONS, asked_recipe, check_recipe, refuse
from irviz.cli.shared.printing import note, print_json, report, terminal_progress, warn
from irviz.errors import UsageError
from irviz.inputs.document import Document
from irviz.inputs.lines import choose_module
from irviz.inputs.opening import open_paths
from irviz.inputs.recipes import choose_recipe, suggestion_of
from irviz.ir import Module, Op, Problem
from irviz.ir.symbols import function_named, functions
from irviz.trace import Recipe, Trace
from irviz.trace.trace import module_name
from irviz.trace.unshown import unshown_runs

if TYPE_CHECKING:
    from irviz.store.database import Store

_NOT_RUN = "has no effect on an input that comes with its steps; to run it again, give -p or --patterns too"


class ChosenModule(NamedTuple):
    """One module of the input."""

    number: int
    """From 1, as `--module` counts."""
    trace: Trace


class LoadedInput:
    """The opened input. It prints problems as they come up, and keeps the exit status they call for."""

    def __init__(self, arguments: argparse.Namespace, *, runs_again: bool = False, then: str = "") -> None:
        """With `runs_again`, the command has a run of its own, so even a log may come with `--opt`.

        `then` is that run's pipeline, if the user named one.
        """
        self._arguments = arguments
        self._runs_again = runs_again
        self._store: Store | None = None
        self._json: list[dict[str, object]] = []
        self.cancelled = False
        """The user interrupted a recording."""
        check_recipe(arguments)
        self.document: Document = open_paths(arguments.inputs)
        self.name = self.document.name
        self._runs_files_line = bool(then and suggestion_of(self.document, Recipe(then)))
        self.status = report(self.document.problems, self.name)
        line, *others = arguments.input_lines
        if any(each is not None for each in others):
            raise UsageError("of two inputs, only the first can have a :LINE")
        arguments.module, function = choose_module(self.document, arguments.module, line)
        arguments.function = arguments.function or function
        self.parts = self._chosen_parts()
        """Those that `FILE:LINE`, `--module` and `--function` ask for, as they were read."""

    def as_read(self) -> Iterator[ChosenModule]:
        for part in self.parts:
            self._report(part.trace)
            yield part

    def only_part(self) -> list[ChosenModule]:
        """For a command that is about one module."""
        if self.parts[1:]:
            raise UsageError(f"there are {len(self.parts)} modules; choose one with --module", self.name)
        return self.parts

    def recorded(self, parts: list[ChosenModule] | None = None) -> Iterator[ChosenModule]:
        """Each part with its steps, recorded when it is asked for. A log or a saved trace has its own."""
        recipe = self._recipe()
        parts = self.parts if parts is None else parts
        if recipe and recipe.skipped and parts[1:]:
            message = "each module numbers its own steps, and --skip applies to all; choose one with --module"
            note(message, self.name)
        told: set[Problem] = set()
        for done, (number, trace) in enumerate(parts, 1):
            trace = self._record(trace, recipe) if recipe else trace
            # What is wrong with the pipeline is the same for every module.
            self._report(
                replace(trace, problems=[each for each in trace.problems if each.line or each not in told])
            )
            told.update(trace.problems)
            if self.cancelled and parts[done:]:
                left_out = f"interrupted, so the modules after module {number} were not run"
                self.status |= report([Problem(left_out)], self.name)
            yield ChosenModule(number, trace)
            if self.cancelled:
                return

    def at_step(self) -> Iterator[tuple[ChosenModule, int, Op | None]]:
        """Each recorded part, with the step that `--step` names and the op that `--function` names there."""
        parts, asked = list(self.recorded()), self._arguments.step
        if not self.status:  # after a failure, what there is is still worth showing
            step_number(max((part.trace for part in parts), key=lambda trace: len(trace.steps)), asked)
        for part in parts:
            trace = part.trace
            # A module with fewer steps has reached its result.
            step = len(trace.steps) if asked == "last" else min(int(asked), len(trace.steps))
            _warn_if_cut_short(trace, asked)
            top = self.function(trace.at(step))
            if (name := self._arguments.function) and not top:
                warn(f"there is no function @{name} after step {step}", trace.source.file)
            else:
                yield part, step, top

    def function(self, module: Module) -> Op | None:
        """The op that `--function` names, at some step."""
        return function_named(module, self._arguments.function)

    def heading(self, part: ChosenModule, function: str | None = None) -> str:
        """`module 3 (@name), line 40`, to tell the parts of a split file apart. Empty for a lone one."""
        if len(self.document.traces) == 1:
            return ""
        function = function or self._arguments.function
        if part.trace.command:
            return f"module {part.number} ({f'@{function}' if function else module_name(part.trace)})"
        name = function or next((op.symbol for op in functions(part.trace.at(0))), None)
        return f"module {part.number}{f' (@{name})' if name else ''}, line {part.trace.source.line}"

    def print_heading(self, part: ChosenModule, function: str | None = None) -> None:
        if heading := self.heading(part, function):
            print(heading)

    def add_json(self, part: ChosenModule, **fields: object) -> None:
        self._json.append({"line": part.trace.source.line, **fields})

    def finish(self) -> int:
        """Print what `add_json` was given, if `--json` asks for it. Returns the exit status."""
        if self._arguments.json:
            print_json({"modules": self._json})
        return self.status

    def _record(self, trace: Trace, recipe: Recipe) -> Trace:
        from irviz.engines.recording import record
        from irviz.store.database import Store

        self._store = self._store or Store.for_recording()
        with terminal_progress() as progress:
            trace = record(trace, recipe, progress, store=self._store)
        self.cancelled = progress.cancelled
        return trace

    def _report(self, trace: Trace) -> None:
        self.status |= report(trace.problems, trace.source.file) | bool(trace.error)

    def _recipe(self) -> Recipe | None:
        asked = asked_recipe(self._arguments)
        if self.document.kind != "mlir" and not (asked.pipeline or asked.patterns):
            unused = RUN_OPTIONS if self._runs_again else RUN_OPTIONS + COMPILER_OPTIONS
            refuse(self._arguments, unused, _NOT_RUN)
            return None
        from irviz.engines.tool_offers import stand_in

        recipe, notes = choose_recipe(self.document, asked)
        if not (recipe.from_file or self._runs_files_line):
            if asked.pipeline or asked.patterns:
                reason = "is for the file's own pipeline; another one that you name is never confined"
                refuse(self._arguments, ("--trust",), reason)
            elif asked.trusted:
                notes.append(Problem("--trust has no effect: the file chose no pipeline", severity="note"))
        if standing := stand_in(self.document.text, recipe):
            notes.append(standing.note)
        report(notes, self.name)
        return recipe

    def _chosen_parts(self) -> list[ChosenModule]:
        parts = [ChosenModule(number, trace) for number, trace in enumerate(self.document.traces, 1)]
        if number := self._arguments.module:
            parts = [parts[number - 1]]
        if name := self._arguments.function:
            found = [
                {op.symbol for step in {0, len(trace.steps)} for op in functions(trace.at(step))}
                for _, trace in parts
            ]
            parts = [part for part, names in zip(parts, found, strict=True) if name in names]
            if not parts:
                others = sorted(f"@{each}" for names in found for each in names)
                listed = ", ".join(others[:8]) + (", …" if others[8:] else "") or "none"
                raise UsageError(f"there is no function @{name}; the functions are: {listed}", self.name)
        return parts


def step_number(trace: Trace, step: str) -> int:
    """What `--step` means in this trace."""
    if step != "last" and int(step) > len(trace.steps):
        raise UsageError(f"there is no step {step}: the last is {len(trace.steps)}", trace.source.file)
    return len(trace.steps) if step == "last" else int(step)


def _warn_if_cut_short(trace: Trace, step: str) -> None:
    """Otherwise the last IR before a failure would pass for the step or the result that was asked for."""
    last = len(trace.steps)
    if ending(trace) and (step == "last" or int(step) > last):
        shown = f"the IR after step {last}" if last else "the input"
        wanted = "the result" if step == "last" else f"step {step}"
        cause = "the log does not show its last pass" if unshown_runs(trace) else "the run did not finish"
        warn(f"{cause}, so this is {shown}, not {wanted}", trace.source.file)
