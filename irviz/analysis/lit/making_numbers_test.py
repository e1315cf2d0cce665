"""A lit test that fails for as long as a step changes the numbers."""

import json
from dataclasses import replace
from pathlib import Path

from irviz.analysis.check.report import CheckReport, evidence
from irviz.analysis.check.steps import check
from irviz.analysis.lit.generated_lines import RunLine
from irviz.analysis.lit.making import LitTest, irviz_command, smallest_reruns
from irviz.analysis.rerunning import last_valid_step, own_recipe
from irviz.errors import IrvizError, UsageError
from irviz.evaluate.inputs import read_given
from irviz.progress import Progress
from irviz.trace import Trace

_LONGEST_INPUTS = 2000
"""In characters. Longer ones are left to the seed."""


def numbers_test(
    trace: Trace, report: CheckReport, folder: Path, progress: Progress | None = None, trusted: bool = False
) -> LitTest:
    """`folder` is where the test will be kept. The difference is seen to happen in the test's own run."""
    if not (report.step and report.first_step and report.witness):
        raise UsageError("no step was found to change the numbers, so there is no test", trace.source.file)
    recipe, progress = own_recipe(trace, trusted=trusted), progress or Progress()
    step, before = trace.step(report.step), report.first_step - 1
    starts = (
        last_valid_step(trace, each, progress) for each in (before, trace.passes[step.pass_run].after_step, 0)
    )
    shown = [] if report.suspect else _inputs(report)
    seed = report.witness.seed if shown or not report.inputs else 0
    given = read_given(shown, seed=seed)
    options = [f"--function={report.function}", *(f"--input={each}" for each in shown)]
    options += [f"--seed={seed}"] * bool(seed)
    for start in dict.fromkeys(each for each in starts if each <= before):
        whole = replace(recipe, skipped=()) if start else recipe
        for text, rerun in smallest_reruns(
            trace, start, before, step, whole, progress, report.witness.function
        ):
            try:
                again = check(rerun, progress, function=report.function, given=given)
            except UsageError:  # the function had other arguments at that step
                continue
            if rerun.recipe and again.step and rerun.caption(again.step) == trace.caption(report.step):
                line = RunLine(folder)
                purpose = f"Fails while {trace.caption(report.step)} changes the numbers."
                lines = [
                    f"RUN: {irviz_command('check', rerun.recipe, line, *options)}",
                    purpose,
                    *evidence(again),
                ]
                header = "".join(f"// {' '.join(each.splitlines())}\n" for each in lines)
                return LitTest(f"{header}\n{text}", line.companions, line.notes)
    message = f"cannot make a test of step {report.step}: run again, it doesn't change the numbers"
    raise IrvizError(message, trace.source.file)


def _inputs(report: CheckReport) -> list[str]:
    """As `--input` takes them, by position, since printing may rename an argument."""
    assert report.witness and report.inputs is not None
    pairs = enumerate(zip(report.inputs.values(), report.witness.arguments, strict=True))
    listed = {at: value for at, (value, held) in pairs if not isinstance(held, tuple) and held.data.size}
    texts = [
        f"{at}={json.dumps(value, separators=(',', ':'))}".replace('"', "") for at, value in listed.items()
    ]
    is_short = sum(map(len, texts)) <= _LONGEST_INPUTS
    return texts if is_short and not any(isinstance(each, dict) for each in listed.values()) else []
