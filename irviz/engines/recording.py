"""Running a recipe on a module, with whichever compiler it names."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from irviz.collector import collector_paused
from irviz.engines.embedded import client
from irviz.engines.embedded.driving import record_embedded
from irviz.engines.external.driving import record_embedded_by_pass, record_external
from irviz.engines.external.offers import mention_offer
from irviz.engines.naming import names_pattern
from irviz.engines.verification import first_invalid
from irviz.errors import Cancelled, IrvizError
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.text.reader import read_module
from irviz.trace import Finding, Recipe, Trace
from irviz.trace.findings import convergence_findings
from irviz.trace.recipe import DEFAULT_PIPELINE

OnStart = Callable[[Trace], None] | None


def record(
    trace: Trace,
    recipe: Recipe,
    progress: Progress | None = None,
    on_start: OnStart = None,
    *,
    offering: bool = True,
) -> Trace:
    """A new trace of the recipe's run on this trace's input. `on_start` gets it as soon as it has a step 0.

    Trouble with the compiler or the recipe, and cancelling, never raise: the trace keeps every step so far
    and says what happened in its `error`, `findings` and `problems`. With `offering`, a refusal waits for
    the search for another compiler that would accept it.
    """
    progress = progress or Progress()
    if not (recipe.pipeline or recipe.patterns):
        recipe = replace(recipe, pipeline=DEFAULT_PIPELINE)
    written = _as_written(trace)
    try:
        recorded = _run(written, recipe, _skipped_attempts(written, recipe, progress), progress, on_start)
    except (IrvizError, Cancelled) as error:
        message = "the recording was cancelled"
        if isinstance(error, IrvizError):
            message = f"{error.file}: {error.message}" if error.file else error.message
        problems = [*written.problems, Problem(message)]
        findings = [Finding("failed", 0, message)]
        recorded = Trace(
            written.history, written.source, problems, recipe=recipe, error=message, findings=findings
        )
    if recorded.exact:
        _warn_of_unused_vetoes(recorded, recipe)
        with contextlib.suppress(Cancelled):
            _examine(recorded, progress)
    if offering:
        with contextlib.suppress(Cancelled):
            mention_offer(recorded, recipe, progress)
    recorded.findings.sort(key=lambda finding: finding.step)
    return recorded


def _as_written(trace: Trace) -> Trace:
    """The input as the reader sees it, without what an earlier run added."""
    if trace.recipe is None and not (trace.steps or trace.exact):
        return trace
    history, problems = read_module(trace.source.text, trace.source.line)
    return Trace(history, trace.source, problems)


@collector_paused()
def _run(
    written: Trace, recipe: Recipe, skipped: list[tuple[str, int]], progress: Progress, on_start: OnStart
) -> Trace:
    if recipe.tool:
        return record_external(written, recipe, skipped, progress, on_start)
    if why := client.missing_features().get("rewrites"):
        return record_embedded_by_pass(written, recipe, why, progress, on_start)
    return record_embedded(written, recipe, skipped, progress, on_start)


def _skipped_attempts(written: Trace, recipe: Recipe, progress: Progress) -> list[tuple[str, int]]:
    """A recorder knows attempts, not steps, so run up to each skipped step to see which attempt made it."""
    skipped: list[tuple[str, int]] = []
    for number in recipe.skipped:
        so_far = _run(written, replace(recipe, max_steps=max(number, 0)), skipped, progress, None)
        if so_far.steps and so_far.steps[-1].projected:  # a conversion's folds are known only at its end
            so_far = _run(written, recipe, skipped, progress, None)
        progress.check()
        if not so_far.exact and so_far.error:
            return skipped
        if not 1 <= number <= len(so_far.steps):
            raise IrvizError(f"cannot skip step {number}: the run has {len(so_far.steps)} steps")
        step = so_far.step(number)
        if step.kind != "pattern" or step.inferred:
            what = so_far.caption(number)
            raise IrvizError(
                f"cannot skip step {number} ({what}): folds, dead ops and passes can't be skipped"
            )
        attempts = [each for each in so_far.attempts if each.pattern == step.name]
        made_it = (
            i
            for i, each in enumerate(attempts)
            if each.outcome == "applied" and each.after_step >= number - 1
        )
        skipped.append((step.name, next(made_it, len(attempts))))
    return skipped


def _warn_of_unused_vetoes(trace: Trace, recipe: Recipe) -> None:
    for typed in recipe.disabled:
        if not any(names_pattern(typed, name) for name in trace.attempts.strings):
            trace.problems.append(Problem(f"no pattern called '{typed}' was tried", severity="warning"))


def _examine(trace: Trace, progress: Progress) -> None:
    trace.findings += convergence_findings(trace, progress)
    if invalid := first_invalid(trace, progress):
        trace.findings.append(invalid)
