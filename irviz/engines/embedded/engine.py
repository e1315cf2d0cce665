"""The embedded compiler, seen from the parent process."""

import re
import sys
from importlib import metadata
from pathlib import Path

from irviz.build.pattern_names import did_you_mean
from irviz.confinement import Access
from irviz.engines import pass_catalog, recorder
from irviz.engines.embedded import client
from irviz.engines.engine import Engine, Refusal, Reply, Run
from irviz.engines.following import NO_ROOM, follow
from irviz.engines.pattern_sources import PatternSource, pattern_source, transform_script
from irviz.errors import IrvizError
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.trace import Recipe, Trace
from irviz.upgrades import NEWEST


class EmbeddedEngine(Engine):
    name = "the embedded compiler"
    version = NEWEST
    opt_command = (sys.executable, "-P", "-m", "iree.compiler.tools.scripts.iree_opt")

    def record(self, run: Run) -> Trace | Refusal:
        recipe, patterns = run.recipe, list(map(pattern_source, run.recipe.patterns))
        title = f"iree-base-compiler {metadata.version('iree-base-compiler')}"
        builder = run.builder(title, "-", transform_script(patterns))
        with (
            client.worker() as worker,
            recorder.events_file() as events,
            worker.confined(Access((recorder.library(),), (events.parent,)) if recipe.confined else None),
        ):
            # The user's Python may have changed anything in that process.
            worker.reusable = not any(source.kind == "python" for source in patterns)
            worker.send(
                "record",
                text=run.text_on_its_lines,
                pipeline=recipe.pipeline,
                patterns=patterns,
                library=str(recorder.library()),
                settings=run.recorder_settings(events),
                working_folder=str(Path.cwd()),
            )
            interruption = follow(events, builder, worker.has_replied, recipe.timeout, run.progress)
            if interruption is not None:
                worker.reusable = False
                worker.kill()
                return builder.finish(interruption)
            try:
                is_refused, diagnostics = worker.reply()
            except client.CompilerGone:
                worker.reusable, output = False, worker.output()
                return builder.finish(builder.ending.crash or output.exit_reason, output.last_error_line)
            except client.RequestFailed as error:
                error.message = _with_advice(error.message, patterns)
                raise
        for diagnostic in diagnostics:
            builder.ending.hear_diagnostic(*diagnostic)
        trace = builder.finish()
        if is_refused:
            errors = [
                each for each in trace.problems[len(run.written.problems) :] if each.severity == "error"
            ]
            return Refusal(trace.engine, errors, ". Try another with --opt TOOL")
        if not (builder.started or builder.has_given_up):
            raise IrvizError(NO_ROOM)
        return trace

    def reprint(self, texts: list[str], custom: bool, timeout: float, progress: Progress) -> list[Reply]:
        replies = client.ask("reprint", progress, texts=texts, custom=custom)
        return [(text, [_problem(*each) for each in diagnostics]) for text, diagnostics in replies]

    def nested_pipeline(self, recipe: Recipe, progress: Progress) -> str:
        return str(client.ask("resolve", progress, pipeline=recipe.pipeline))


def _with_advice(error: str, patterns: list[PatternSource]) -> str:
    for source in patterns:
        if source.kind == "set" and source.name not in (known := pass_catalog.pattern_sets()):
            return f"unknown pattern set '{source.name}'{did_you_mean(source.name, known)}"
    if not (unknown := re.fullmatch(r"unknown pass '(.*)'", error)):
        return error
    hint = did_you_mean(unknown[1], [each.name for each in pass_catalog.passes()])
    hint = hint or "; choose another pipeline with -p, or another compiler with --opt"
    return f"{error} in the embedded compiler{hint}"


def _problem(severity: str, message: str, location: str) -> Problem:
    found = re.search(r'"-":(\d+):(\d+)', location)
    return Problem(message, int(found[1]) if found else 0, int(found[2]) if found else 0, severity)
