"""Running a recipe on a module, with whichever compiler it names."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from irviz.engines.compilers import engine_for
from irviz.engines.engine import Engine, Run
from irviz.engines.external.programs import tool_of
from irviz.engines.final_checks import examine, unused_vetoes
from irviz.engines.recorder import Skip, try_of
from irviz.engines.tool_offers import mention_offer
from irviz.engines.upgrading import run_upgrading
from irviz.errors import Cancelled, IrvizError
from irviz.ir import Problem, State
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.store.writer import complete
from irviz.text.reader import read_module
from irviz.trace import Finding, Recipe, Trace
from irviz.trace.recipe import DEFAULT_PIPELINE


def record(
    trace: Trace,
    recipe: Recipe,
    progress: Progress | None = None,
    on_start: Callable[[Trace], None] | None = None,
    *,
    store: Store | None = None,
    offering: bool = True,
) -> Trace:
    """A new trace of the recipe's run on this trace's input. `on_start` gets it as soon as it has a step 0.

    Trouble with the compiler or the recipe, and cancelling, never raise: the trace keeps every step so far
    and says what happened in its `error`, `findings` and `problems`. With `offering`, a refusal waits for
    the search for another compiler that would accept it.
    """
    progress, store = progress or Progress(), store or Store.for_recording()
    if not (recipe.pipeline or recipe.patterns):
        recipe = replace(recipe, pipeline=DEFAULT_PIPELINE)
    written = _as_written(trace)
    try:
        engine = engine_for(recipe, progress)
        in_full = tool_of(recipe).running(recipe) if recipe.tool else recipe
        run = Run(written, written.source.text, in_full, [], store, progress, on_start)
        recorded = run_upgrading(engine, run._replace(skipped=_skipped_tries(engine, run)))
    except (IrvizError, Cancelled) as error:
        message = "the recording was cancelled"
        if isinstance(error, IrvizError):
            message = f"{error.file}: {error.message}" if error.file else error.message
        refused = written.with_problems([Problem(message)])
        recorded = replace(refused, recipe=recipe, error=message, findings=[Finding("failed", 0, message)])
    if recorded.exact:
        recorded = recorded.with_problems(unused_vetoes([recorded], recipe.disabled))
    recorded = examine(recorded, progress)
    if offering:
        with contextlib.suppress(Cancelled):
            recorded = mention_offer(recorded, recipe, progress)
    return complete(store, recorded)


def _as_written(trace: Trace) -> Trace:
    """The input as the reader sees it, without what an earlier run added."""
    if trace.recipe is None and isinstance(trace.history, State):
        return replace(trace, engine="", stored=False, spellings={}, verdicts={})
    history, problems = read_module(trace.source.text, trace.source.line)
    return Trace(history, trace.source, problems)


def _skipped_tries(engine: Engine, run: Run) -> list[Skip]:
    """Only a run can tell which try makes a step, so run up to each that is skipped."""
    skipped: list[Skip] = []

    def up_to(step: int | None) -> Trace:
        recipe, store = replace(run.recipe, max_steps=step), Store.temporary()
        return run_upgrading(engine, run._replace(recipe=recipe, skipped=skipped, store=store, on_start=None))

    for number in run.recipe.skipped:
        so_far = up_to(max(number, 0))
        if so_far.steps and so_far.steps[-1].projected:  # a rollback may yet undo it
            so_far = up_to(None)
        run.progress.check()
        if not so_far.exact and so_far.error:
            return skipped
        skipped.append(Skip(try_of(so_far, number)))
    return skipped
