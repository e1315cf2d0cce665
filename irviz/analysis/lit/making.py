"""Make it a test: a lit file with the IR before a step, a RUN line, and CHECK lines for the result.

The CHECK lines are taken from what the RUN line really prints, and the step is seen to happen in that run.
"""

import filecmp
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from irviz import processes
from irviz.analysis.lit.generated_lines import RunLine, check_lines
from irviz.analysis.rerunning import (
    as_input,
    last_valid_step,
    outermost_run,
    own_recipe,
    pass_alone,
    portable_text,
    smallest_inputs,
)
from irviz.analysis.run_outcome import breakdown, cause_of_runaway, ending, never_ran, unfinished_pass
from irviz.analysis.why.attempts import failures
from irviz.confinement import Access, NeedsTrust
from irviz.engines.compilers import engine_for
from irviz.engines.custom_syntax import print_step
from irviz.engines.external.diagnostics import errors_in
from irviz.engines.recording import record
from irviz.errors import IrvizError, UsageError
from irviz.files import replacing
from irviz.inputs.recipes import recipe_arguments
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.trace import Recipe, Step, Trace
from irviz.trace.paths import without_folders

_SPARE_STEPS = 100
"""How far beyond the step's own number a run that doesn't converge is followed."""


class LitTest(NamedTuple):
    text: str
    companions: dict[str, Path]
    """The files that it needs, by their paths from the test's folder."""
    notes: list[str]

    def write(self, path: Path) -> list[str]:
        """Write it with its companions. Returns what to tell the user."""
        copies = {path.parent / name: source for name, source in self.companions.items()}
        for copy, source in copies.items():
            if copy.exists() and not filecmp.cmp(copy, source, shallow=False):
                raise IrvizError(f"the test needs a copy of {source} here, but this file differs", str(copy))
        with replacing(path) as scratch:
            scratch.write_text(self.text, encoding="utf-8")
            for copy, source in copies.items():
                if not copy.exists():
                    copy.parent.mkdir(exist_ok=True)
                    shutil.copy(source, copy)
        return [
            *(f"the test uses {copy}, a copy of {source}" for copy, source in copies.items()),
            *self.notes,
        ]


def lit_test(
    trace: Trace, number: int, folder: Path, progress: Progress | None = None, trusted: bool = False
) -> LitTest:
    """`folder` is where the test will be kept. `trusted` allows a saved trace's recipe to run."""
    recipe = own_recipe(trace, trusted=trusted)
    if not trace.steps:
        reason = ending(trace) or "No pass changed the IR."
        raise (IrvizError if trace.error else UsageError)(
            f"there is no step to test. {reason}", trace.source.file
        )
    if number == 0:
        raise UsageError("step 0 is the input; choose the step to test", trace.source.file)
    progress = progress or Progress()
    step = trace.step(number)
    run = trace.passes[step.pass_run]
    # A driver that starts afresh may go another way, so failing that, start where the pass did.
    starts = [
        last_valid_step(trace, each, progress) for each in (number - 1, outermost_run(trace, run).after_step)
    ]
    recipe = replace(recipe, skipped=(), max_steps=number + _SPARE_STEPS if cause_of_runaway(trace) else None)
    trouble = "the step does not happen again"
    for start in dict.fromkeys(starts):
        for text, rerun in smallest_reruns(trace, start, number - 1, step, recipe, progress):
            if again := next((each for each in rerun.steps if _is_like(rerun, each, trace, step)), None):
                line = RunLine(folder)
                command, printed = _passing_run(rerun, again, line, progress)
                checks = "".join(f"{each}\n" for each in check_lines(printed))
                header = _header(f"{command} | FileCheck %s", f"Tests {trace.caption(number)}.")
                return LitTest(f"{header}{text}\n{checks}", line.companions, line.notes)
            trouble = rerun.error or trouble
    message = f"cannot make a test of step {number}: on the IR after step {starts[-1]}, {trouble}"
    raise IrvizError(message, trace.source.file)


def reproducer(
    trace: Trace, folder: Path, progress: Progress | None = None, trusted: bool = False
) -> LitTest:
    """A test that fails as the run did, with as little of the IR and of the pipeline as will do."""
    recipe, failure = own_recipe(trace, trusted=trusted), breakdown(trace)
    if not failure or processes.CANCELLED in failure.message:
        reason = ending(trace) or "The run did not fail."
        raise IrvizError(f"there is no failure to reproduce. {reason}", trace.source.file)
    progress = progress or Progress()
    last_run = outermost_run(trace, unfinished_pass(trace) or trace.passes[-1])
    start = last_valid_step(trace, last_run.after_step, progress)
    alone = pass_alone(trace, last_run, replace(recipe, skipped=(), max_steps=None))
    inputs = smallest_inputs(trace, start, failure.step, [each.op for each in failures(trace)])
    for text, narrowed in chain(((text, alone) for text in inputs), [(portable_text(trace, 0), recipe)]):
        rerun = record(as_input(text, "test"), narrowed, progress, offering=False)
        progress.check()
        if _fails_alike(rerun, trace):
            line = RunLine(folder)
            header = _header(_failing_run(rerun, line, progress), f"Reproduces this: {_cause(rerun)}")
            return LitTest(header + text, line.companions, line.notes)
    outcome = (
        "it is refused" if never_ran(rerun) else "it fails in another way" if rerun.error else "it succeeds"
    )
    message = f"cannot make a reproducer: run again, {outcome}" + f": {rerun.error}" * bool(rerun.error)
    raise IrvizError(message, trace.source.file)


def smallest_reruns(
    trace: Trace, start: int, end: int, step: Step, recipe: Recipe, progress: Progress, *ops: int
) -> Iterator[tuple[str, Trace]]:
    """Inputs cut from the IR after `start`, each with its runs under the step's pass and the whole recipe.

    They keep the functions that hold the step's ops, and these others, after `end`.
    """
    recipes = dict.fromkeys([pass_alone(trace, trace.passes[step.pass_run], recipe), recipe])
    for text in smallest_inputs(trace, start, end, chain(ops, (step.root,), *step.changes)):
        for each in recipes:
            rerun = record(as_input(text, "test"), each, progress)
            progress.check()
            yield text, rerun


def _header(command: str, purpose: str) -> str:
    return f"// RUN: {command}\n// {without_folders(purpose.splitlines()[0])}\n\n"


def _cause(trace: Trace) -> str:
    return re.sub(r"<stdin>:[\d:]+ error: ", "", (trace.error or "").partition("\n")[0])


def _fails_alike(rerun: Trace, trace: Trace) -> bool:
    """Numbers and values' names don't count, since they change when the IR is cut down."""
    one, other = (re.sub(r"[%^][\w$.#-]+|\d+", "", _cause(each)) for each in (rerun, trace))
    return bool(breakdown(rerun)) and one == other


def _is_like(rerun: Trace, again: Step, trace: Trace, step: Step) -> bool:
    return again.kind == step.kind and rerun.caption(again.number) == trace.caption(step.number)


def _passing_run(rerun: Trace, again: Step, line: RunLine, progress: Progress) -> tuple[str, str]:
    """The RUN line's command and its output: a plain `*-opt` where one can do it, else `irviz print`."""
    if rerun.error or cause_of_runaway(rerun):  # there is no result, so stop at the step itself
        return _irviz_print(rerun, again.number, line), print_step(rerun, again.number)[0]
    plain = _plain_run(rerun, lambda output: output.succeeded, line, progress)
    return plain or (_irviz_print(rerun, None, line), print_step(rerun, len(rerun.steps))[0])


def _failing_run(rerun: Trace, line: RunLine, progress: Progress) -> str:
    known = {_headline(each) for each in rerun.problems if each.severity == "error"}

    def fails_alike(output: processes.Output) -> bool:
        if output.interrupted:
            return output.exit_reason in _cause(rerun)
        return not (output.succeeded or known.isdisjoint(map(_headline, errors_in(output.stderr))))

    plain = _plain_run(rerun, fails_alike, line, progress)
    return plain[0] if plain else _irviz_print(rerun, None, line)


def _headline(problem: Problem) -> str:
    return problem.message.partition("\n")[0].partition(": ")[0]


def irviz_command(name: str, recipe: Recipe, line: RunLine, *more: str) -> str:
    words = recipe_arguments(replace(recipe, tool=recipe.tool and line.program(recipe.tool), llvm=""))
    return f"irviz {name} %s {line.arguments([*words, *more])}"


def _irviz_print(rerun: Trace, max_steps: int | None, line: RunLine) -> str:
    assert rerun.recipe
    return irviz_command("print", replace(rerun.recipe, max_steps=max_steps), line)


def _plain_run(
    rerun: Trace, is_right: Callable[[processes.Output], bool], line: RunLine, progress: Progress
) -> tuple[str, str] | None:
    """A command for the compiler's own `*-opt` that is seen to do the same, and what it prints."""
    recipe = rerun.recipe
    if not recipe or recipe.patterns or recipe.disabled or recipe.skipped:
        return None
    progress.report("Running the test")
    engine = engine_for(recipe, progress)
    pipeline, access = engine.nested_pipeline(recipe, progress), Access() if recipe.confined else None
    for extra in ((), ("--allow-unregistered-dialect",)):
        flags = [*recipe.tool_arguments, *extra, f"--pass-pipeline={pipeline}"]
        with suppress(NeedsTrust):
            output = processes.run(
                [*engine.opt_command, *flags], rerun.source.text, recipe.timeout, progress, None, access
            )
            progress.check()
            if is_right(output):
                name = line.program(recipe.tool or "iree-opt")
                return f"{line.arguments([name])} %s {line.arguments(flags)}", output.stdout
    return None
