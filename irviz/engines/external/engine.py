"""An `*-opt` as an engine: recorded as finely as it allows."""

import re
from dataclasses import replace
from itertools import accumulate

from irviz import processes
from irviz.build.backtraces import Frame
from irviz.engines import recorder
from irviz.engines.engine import Engine, Refusal, Reply, Run
from irviz.engines.external.by_pass import record_passes
from irviz.engines.external.diagnostics import INPUT_NAME, errors_in
from irviz.engines.external.pipelines import Pipeline
from irviz.engines.external.programs import Program
from irviz.engines.following import follow
from irviz.errors import IrvizError
from irviz.files import temporary_folder
from irviz.ir import Problem
from irviz.processes import Output
from irviz.progress import Progress
from irviz.trace import Recipe, Trace

_MARKER = "// -----"


class ToolEngine(Engine):
    version = None

    def __init__(self, program: Program) -> None:
        self.name, self.opt_command, self._program = program.name, [program.path], program

    def record(self, run: Run) -> Trace | Refusal:
        program, why = self._program, self._program.fit.why_whole_passes
        if why and (run.recipe.disabled or run.recipe.skipped):
            raise IrvizError(f"patterns can't be disabled or skipped here. {why}")
        method = record_passes if why else record_rewrites
        with temporary_folder() as folder:
            pipeline = Pipeline(program, run.recipe, folder)
            while not isinstance(result := method(program, pipeline, run), Trace):
                run.progress.check()
                if not pipeline.answer_complaint(result.stderr, run.progress):
                    return Refusal(program.title, _objections(program, result))
        return replace(
            result,
            error=result.error and pipeline.reword(result.error),
            problems=[each._replace(message=pipeline.reword(each.message)) for each in result.problems],
            findings=[each._replace(message=pipeline.reword(each.message)) for each in result.findings],
        )

    def reprint(self, texts: list[str], custom: bool, timeout: float, progress: Progress) -> list[Reply]:
        flags = ["--mlir-print-local-scope", *["--split-input-file"] * (len(texts) > 1)]
        output = processes.run(self._program.command(*flags), f"{_MARKER}\n".join(texts), timeout, progress)
        progress.check()
        printed = re.split(rf"(?m)^{_MARKER}\n", output.stdout)
        errors = errors_in(output.stderr)
        if len(texts) == 1:
            return [(output.stdout, []) if output.succeeded else (None, errors)]
        if output.interrupted or len(printed) != len(texts):
            raise IrvizError(f"{self.name} {output.account}")
        starts = [0, *accumulate(text.count("\n") + 1 for text in texts)]
        return [
            (text, [])
            if text.strip()
            else (
                None,
                [each._replace(line=each.line - start) for each in errors if start < each.line <= end],
            )
            for text, start, end in zip(printed, starts, starts[1:], strict=False)
        ]

    def nested_pipeline(self, recipe: Recipe, progress: Progress) -> str:
        with temporary_folder() as folder:
            pipeline = Pipeline(self._program, recipe, folder)
            pipeline.nest_passes(progress)
            return pipeline.text


def _objections(program: Program, output: Output) -> list[Problem]:
    """What a tool that ran no pass has against the input. Raises if the trouble is something else."""
    if output.succeeded:
        raise IrvizError(f"{program.name} ran no pass that can be recorded")
    if output.interrupted or not (errors := errors_in(output.stderr)):
        raise IrvizError(f"before its first pass, {program.name} {output.account}")
    if "PassManager" in errors[0].message:
        raise IrvizError(f"{program.name} cannot run the pipeline: {errors[0].message}")
    return errors


def record_rewrites(program: Program, pipeline: Pipeline, run: Run) -> Trace | processes.Output:
    """The trace, or what the tool printed if it never got as far as a pass."""
    builder, command = run.builder(program.title, INPUT_NAME, pipeline.script), program.command(pipeline.flag)
    with recorder.events_file() as events:
        variables = run.recorder_settings(events) | recorder.preloading(events.parent)
        access = pipeline.access(writable=(events.parent,))
        with processes.started(command, run.text_on_its_lines, variables, access=access) as child:
            interruption = follow(events, builder, child.supervise, run.recipe.timeout, run.progress)
            if interruption is not None:
                child.stop(interruption)
            output = child.output()
    if builder.has_given_up:
        return builder.finish()
    if not builder.started:
        return output
    # A wrapper script reports its compiler's crash as a mere status, but a pass is then left open.
    if output.interrupted or builder.running():
        builder.ending.frames = _with_sources(builder.ending.frames, program)
        return builder.finish(builder.ending.crash or output.exit_reason, output.last_error_line)
    if not (output.succeeded or builder.header.error):
        builder.ending.hear_diagnostic("error", f"{program.name} {output.account}", "")
    return builder.finish()


def _with_sources(frames: list[Frame], program: Program) -> list[Frame]:
    """Where the tool has debug information, its LLVM's symbolizer knows each frame's line."""
    if not (frames and (symbolizer := program.utility("llvm-symbolizer"))):
        return frames
    addresses = "".join(f'"{frame.file}" {frame.offset:#x}\n' for frame in frames)
    command = [symbolizer, "--no-inlines", "--functions=none", "--output-style=GNU", "--no-debuginfod"]
    lines = processes.ask(command, addresses).stdout.splitlines()
    places = [line.partition(" (discriminator")[0] for line in lines]
    if len(places) != len(frames):
        return frames
    pairs = zip(frames, places, strict=True)
    return [frame if place.endswith(":0") else frame._replace(source=place) for frame, place in pairs]
