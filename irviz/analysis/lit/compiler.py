"""What a RUN line's compiler prints for each module, or how it fails there.

The compiler runs with the line's own flags and no recorder. It gets the whole file, and fewer modules only to
find out which of them it fails on.
"""

import os
import re
from dataclasses import replace
from importlib import metadata
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from irviz import processes
from irviz.analysis.run_outcome import ending, never_ran
from irviz.confinement import Access
from irviz.engines import pass_catalog
from irviz.engines.custom_syntax import print_step
from irviz.engines.external import programs
from irviz.engines.external.diagnostics import errors_in
from irviz.engines.recording import record
from irviz.errors import IrvizError
from irviz.inputs.document import Document
from irviz.inputs.lines import module_lines
from irviz.inputs.suggestions import vet
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.text.lit import DEFAULT_MARKER, Flag
from irviz.text.lit_tests import RunTest
from irviz.text.printer import generic_text
from irviz.trace import Recipe

# A tool acts on its flags before it is confined, so only these and its passes are given to it unasked.
_HARMLESS = re.compile(
    r"""split-input-file | allow-unregistered-dialects? | no-implicit-module
    | verify-(diagnostics|each|roundtrip) | mlir-disable-threading | mlir-elide-[a-z-]+-if-larger
    | mlir-print-(op-generic|local-scope|debuginfo|unique-ssa-ids|value-users|assume-verified|skip-regions)
    | mlir-print-(op-on-diagnostic|elementsattrs-with-hex-if-larger) | mlir-use-nameloc-as-prefix
    | mlir-pretty-debuginfo | iree-gpu-test-target""",
    re.VERBOSE,
)
_IRVIZ_FLAGS = ("p", "pipeline", "patterns", "max-steps", "disable")
_OUTPUT_MARKER = re.compile(rf"^{DEFAULT_MARKER}\n", re.MULTILINE)


class Printed(NamedTuple):
    modules: range
    """Their indexes: one module's, or all if the line runs them as one."""
    text: str = ""
    errors: tuple[Problem, ...] = ()
    """If the compiler failed. One with no line says how it ended."""


class _Chunk(NamedTuple):
    """What `--split-input-file` makes. Unlike a module, it may hold only comments."""

    line: int
    text: str


Outcome = str | list[Problem]


class Compiler:
    """The one that the user chose. It stands for each `*-opt` of the RUN lines."""

    def __init__(self, document: Document, asked: Recipe, progress: Progress) -> None:
        self._document, self.asked, self._progress = document, asked, progress
        self.program = (
            programs.locate(programs.tool_of(asked), progress, asked.timeout) if asked.tool else None
        )
        self._path = self.program.path if self.program else str(pass_catalog.wheel_folder() / "iree-opt")
        self._arguments = self.program.tool.arguments if self.program else ()
        self._name = self.program.name if self.program else "the embedded compiler"
        self._folder = document.path.parent if document.path else None
        self.is_varied = bool(
            asked.pipeline or asked.patterns or asked.disabled or asked.skipped or asked.max_steps is not None
        )
        """The user's options change what the RUN lines run."""

    @property
    def title(self) -> str:
        if self.program:
            return self.program.title
        return f"{self._name} (iree-base-compiler {metadata.version('iree-base-compiler')})"

    def recipe(self, test: RunTest) -> Recipe | None:
        """What records the same passes; None if there are none."""
        asked, suggestion = self.asked, vet(test.request, self._folder)
        if asked.pipeline or asked.patterns:
            return asked
        if suggestion.needs_consent and not asked.trusted:
            raise IrvizError(f"{suggestion.note.partition(';')[0]}. If you trust the file, pass --trust")
        own = suggestion.as_written or suggestion.recipe
        disabled = [each.value or "" for each in test.stages[0] if each.name == "disable"]
        recipe = replace(
            asked, pipeline=own.pipeline, patterns=own.patterns, from_file=True,
            disabled=(*asked.disabled, *disabled),
            max_steps=own.max_steps if asked.max_steps is None else asked.max_steps,
        )  # fmt: skip
        return recipe if own.pipeline or own.patterns else None

    def refuse_other_flags(self, test: RunTest, *also: str) -> None:
        """For a line that runs irviz itself."""
        if other := next((each for each in test.stages[0] if each.name not in (*_IRVIZ_FLAGS, *also)), None):
            raise IrvizError(f"irviz does not take {Flag(other.name)} from a file")
        if "left out" in (note := vet(test.request, self._folder).note):
            raise IrvizError(f"irviz {note}")

    def outputs(self, test: RunTest) -> list[Printed]:
        """Raises if the line can't be run as it is written."""
        recipe = self.recipe(test)
        if test.irviz_command:
            self.refuse_other_flags(test)
            return self._recorded(recipe or self.asked, None)
        if self.is_varied and recipe:
            if test.request.left_out and recipe.from_file:
                raise IrvizError(f"with your options, irviz would leave out {test.request.left_out[0]}")
            return self._recorded(recipe, test.stages[-1])
        commands, modules = list(map(self._command, test.stages)), module_lines(self._document)
        markers = [_marker(flags) for flags in test.stages]
        marker = markers[0] if all(each == DEFAULT_MARKER for each in markers[1:]) else ""
        texts = self._document.text.split(marker) if marker else [self._document.text]
        chunks = list(map(_Chunk, accumulate((each.count("\n") for each in texts), initial=1), texts))
        outcomes = self._outcomes(commands, chunks, marker, verifies(test))
        if not marker:
            return [_printed(range(len(modules)), outcomes)]
        by_module: list[list[Outcome]] = [[] for _ in modules]
        for position, (chunk, outcome) in enumerate(zip(chunks, outcomes, strict=True)):
            line = chunk.line + bool(position)
            by_module[next((i for i, lines in enumerate(modules) if line in lines), -1)].append(outcome)
        if not all(by_module):  # another RUN line splits the file elsewhere
            return [_printed(range(len(modules)), outcomes)]
        return [_printed(range(index, index + 1), each) for index, each in enumerate(by_module)]

    def _command(self, flags: tuple[Flag, ...]) -> list[str]:
        words, folder = [], str(self._folder or ".")
        for flag in flags:
            if not (self.asked.trusted or self._is_safe(flag)):
                raise IrvizError(
                    f"{Flag(flag.name)} is no pass of {self._name}. If it is a flag of the tool's, "
                    "and you trust the file, pass --trust"
                )
            words.append(re.sub(r"%%|%[Sp]\b", lambda at: "%" if at[0] == "%%" else folder, str(flag)))
        return [self._path, *self._arguments, *words]

    def _is_safe(self, flag: Flag) -> bool:
        if flag.name in ("p", "pass-pipeline") or _HARMLESS.fullmatch(flag.name):
            return True
        if str(flag).lstrip("-") in (each.lstrip("-") for each in self._arguments):
            return True
        return any(each.name == flag.name for each in pass_catalog.passes(self._path, self._arguments))

    def _pipe(self, commands: list[list[str]], text: str) -> tuple[processes.Output, bool]:
        """The output of the last stage that ran, and whether that was the first."""
        named = (Path(each.rpartition("=")[2]) for each in self._arguments)
        access = None if self.asked.trusted else Access(tuple(filter(os.path.isfile, named)))
        for command in commands:
            output = processes.run(command, text, self.asked.timeout, self._progress, None, access)
            self._progress.check()
            if not output.succeeded:
                break
            text = output.stdout
        return output, command is commands[0]

    def _outcomes(
        self, commands: list[list[str]], chunks: list[_Chunk], marker: str, verifying: bool
    ) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        pending, trouble = [list(range(len(chunks)))], ""
        while pending:
            if not (group := pending.pop()):
                continue
            self._progress.report(f"Running {self._name}: {len(outcomes):,} of {len(chunks):,} parts done")
            output, is_first = self._pipe(commands, _on_their_lines([chunks[i] for i in group], marker))
            texts = _OUTPUT_MARKER.split(output.stdout) if group[1:] else [output.stdout]
            errors = [each if is_first else Problem(each.message) for each in errors_in(output.stderr)]
            if not (output.succeeded or output.interrupted or outcomes or any(each.line for each in errors)):
                empty, _ = self._pipe(commands, "\n")
                if not empty.succeeded and empty.stderr == output.stderr:
                    said = re.sub(r"^.*?(error|opt[-\d]*): ", "", output.stderr.strip().partition("\n")[0])
                    raise IrvizError(f"{self._name} cannot run it: {said or output.exit_reason}")
            trouble = trouble or ("" if output.succeeded else output.exit_reason)
            is_split = len(texts) == len(group) and not output.interrupted
            if output.succeeded and is_split:
                outcomes.update(zip(group, texts, strict=True))
            elif not group[1:]:
                ended = [Problem(f"{self._name} {output.account}")]
                outcomes[group[0]] = ended + errors if output.interrupted or not errors else errors
            elif is_split and (failed := _failed(chunks, group, texts, errors, verifying)):
                outcomes |= failed
                pending.append([index for index in group if index not in failed])
            elif output.status is None:  # each halving would wait for the hang again
                pending += ([index] for index in group)
            else:
                pending += group[len(group) // 2 :], group[: len(group) // 2]
        if trouble and all(isinstance(each, str) for each in outcomes.values()):
            raise IrvizError(f"{self._name} {trouble} on the whole file, but on none of its parts")
        return [outcomes[index] for index in range(len(chunks))]

    def _recorded(self, recipe: Recipe, printing: tuple[Flag, ...] | None) -> list[Printed]:
        """Only a recording can leave out patterns or stop early. `printing` are an `*-opt`'s flags."""
        kept = tuple(each for each in printing or () if _HARMLESS.fullmatch(each.name))
        if any(each.name == "verify-diagnostics" for each in kept):
            raise IrvizError("expected diagnostics are checked only with the line's own passes")
        found = []
        for index, written in enumerate(self._document.traces):
            trace = record(written, recipe, self._progress, offering=False)
            self._progress.check()
            errors = [each for each in trace.problems if each.severity == "error" and each.line]
            if never_ran(trace) and not errors:
                raise IrvizError(trace.error or "")
            outcome: Outcome
            if trace.error:
                outcome = errors or [Problem(ending(trace))]
            elif printing is None:
                outcome = print_step(trace, len(trace.steps))[0]
            else:
                command = self._command((*kept, Flag("allow-unregistered-dialect")))
                output, _ = self._pipe([command], generic_text(trace.at(len(trace.steps))))
                refusals = [Problem(each.message) for each in errors_in(output.stderr)]
                outcome = output.stdout if output.succeeded else refusals or [Problem(output.account)]
            found.append(_printed(range(index, index + 1), [outcome]))
        return found


def verifies(test: RunTest) -> bool:
    return any(each.name == "verify-diagnostics" and each.is_on for flags in test.stages for each in flags)


def joined(texts: list[str]) -> str:
    return f"{DEFAULT_MARKER}\n".join(texts)


def _marker(flags: tuple[Flag, ...]) -> str:
    flag = next((each for each in flags if each.name == "split-input-file" and each.is_on), None)
    return (
        "" if not flag else flag.value if flag.value and flag.value not in ("true", "1") else DEFAULT_MARKER
    )


def _on_their_lines(chunks: list[_Chunk], marker: str) -> str:
    """Blank lines take the place of the chunks that are left out, so messages have the file's lines."""
    texts, line = [], 1
    for chunk in chunks:
        texts.append("\n" * (chunk.line - line) + chunk.text)
        line = chunk.line + chunk.text.count("\n")
    return marker.join(texts)


def _failed(
    chunks: list[_Chunk], group: list[int], texts: list[str], errors: list[Problem], verifying: bool
) -> dict[int, Outcome]:
    """A pass may print an error and still succeed. Then its module is printed too."""
    failed: dict[int, Outcome] = {}
    for index, text in zip(group, texts, strict=True):
        first, last = chunks[index].line, chunks[index].line + chunks[index].text.count("\n")
        if (own := [each for each in errors if first <= each.line <= last]) and (
            verifying or not text.strip()
        ):
            failed[index] = own
    return failed


def _printed(modules: range, outcomes: list[Outcome]) -> Printed:
    errors = tuple(error for each in outcomes if isinstance(each, list) for error in each)
    return Printed(modules, joined([each for each in outcomes if isinstance(each, str)]), errors)
