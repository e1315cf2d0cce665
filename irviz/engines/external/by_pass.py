"""Recording any tool pass by pass, from the IR that it prints around each."""

import re
from dataclasses import replace
from pathlib import Path

from irviz import processes
from irviz.build.logs.dumps import Dump, index_log
from irviz.build.logs.replay import Replay
from irviz.build.matching import Matcher
from irviz.engines.engine import Run
from irviz.engines.external.diagnostics import problems_in
from irviz.engines.external.pipelines import Pipeline
from irviz.engines.external.programs import Program
from irviz.engines.pattern_sources import INTERPRETER, PRELOAD, PatternSource
from irviz.errors import Cancelled, IrvizError
from irviz.ir import Module, Problem, State
from irviz.store.database import NoRoom
from irviz.store.writer import TraceWriter
from irviz.text.reader import read_module
from irviz.trace import Finding, Trace

_MODULE = re.compile(r'^(?:module|"builtin\.module")', re.MULTILINE)
_DUMP_FLAGS = ("--mlir-print-ir-before-all", "--mlir-print-ir-after-all")


def record_passes(program: Program, pipeline: Pipeline, run: Run) -> Trace | processes.Output:
    """The trace, or what the tool printed if it never got as far as a pass."""
    progress, why = run.progress, program.fit.why_whole_passes
    progress.report(f"Running {program.name}")
    # A first dump may show only one function, so step 0 is what the tool prints when it runs no pass.
    input = processes.run(program.command(), run.text_on_its_lines, run.recipe.timeout, progress)
    if not input.succeeded:
        return input
    command = program.command(pipeline.flag, *_DUMP_FLAGS)
    output = processes.run(
        command, run.text_on_its_lines, run.recipe.timeout, progress, access=pipeline.access()
    )
    dumps = _named(index_log(output.stderr, run.written.source.file), pipeline.script)
    if not (dumps or output.succeeded):
        return output
    if not (_MODULE.search(input.stdout) and (dumps or output.stdout == input.stdout)):
        raise IrvizError(f"{program.name} printed no IR around its passes, though it was asked to")
    writer = TraceWriter(run.store, replace(run.written, engine=program.title, recipe=run.recipe))
    writer.header.problems += [Problem(why, severity="warning"), *_diagnostics(output, dumps)]
    writer.start(_restated(run, input.stdout))
    if run.on_start:
        run.on_start(writer.read())
    try:
        finished = _replay(run, writer, dumps)
    except Cancelled:
        output = output._replace(status=None, exit_reason=processes.CANCELLED, last_error_line="")
        finished = True
    except NoRoom:  # `finish` tells of it
        finished = False
    if finished and (output.interrupted or not (output.succeeded or writer.header.error)):
        _note_bad_end(writer, output, dumps[-1] if dumps else None)
    return writer.finish()


def _restated(run: Run, printed: str) -> State:
    """The input as the tool prints it, with the user's own names and lines.

    Otherwise the tool's spelling would be taken for the first pass's work.
    """
    state, dump = State.of(run.written.at(0)), Module(read_module(printed, progress=run.progress)[0])
    if difference := Matcher(state, run.progress).compare(
        state.ops[state.root], dump, dump.root, respelled=True
    ):
        state.apply(difference.delta)
    return State.of(Module(state))


def _diagnostics(output: processes.Output, dumps: list[Dump]) -> list[Problem]:
    """A pass may print an error and succeed. That is told as a warning, under the pass's name."""
    survived = {
        error: error._replace(
            message=f"{dump.pass_name} reported an error: {error.message}", severity="warning"
        )
        for dump in dumps
        if dump.when == "after" or output.succeeded
        for error in problems_in("\n".join(dump.reported))
    }
    return [survived.get(each, each) for each in dict.fromkeys(problems_in(output.stderr))]


def _named(dumps: list[Dump], script: PatternSource | None) -> list[Dump]:
    """The two passes that apply `--patterns` are one pass to the user."""
    if not script:
        return dumps
    name = Path(script.name).name
    ours = (dump._replace(pass_name=name) for dump in dumps[:4] if dump.pass_name == INTERPRETER)
    failed = (dump for dump in dumps[:2] if dump.pass_name == PRELOAD and dump.error)
    return [*failed, *ours, *dumps[4:]]


def _replay(run: Run, writer: TraceWriter, dumps: list[Dump]) -> bool:
    """Returns False if the step limit came first."""
    replay, limit = Replay(writer, run.progress), run.recipe.max_steps
    for number, dump in enumerate(dumps, 1):
        if limit is not None and writer.step_count >= limit:
            writer.header.findings.append(Finding("limit", limit, f"stopped at the limit of {limit:,} steps"))
            return False
        run.progress.report(f"Reading dump {number} of {len(dumps)}")
        replay.add(dump._replace(reported=()), dump.read())
    return True


def _note_bad_end(writer: TraceWriter, output: processes.Output, last: Dump | None) -> None:
    running = last is not None and last.when == "before"
    where = f" {'in' if running else 'after'} pass {last.pass_name}" if last else ""
    # What a tool printed last is usually the end of a dump.
    words = output.last_error_line if any(each.isalpha() for each in output.last_error_line) else ""
    error = f"the compiler {output.exit_reason}{where}" + (f": {words}" if words else "")
    writer.fail("crash" if output.interrupted or running else "failed", error)
    writer.header.problems.append(Problem(error))
