"""The values of a trace on the input that the user has chosen."""

from typing import TYPE_CHECKING

from irviz.errors import UsageError
from irviz.progress import Progress
from irviz.trace import Trace

if TYPE_CHECKING:
    from irviz.evaluate.trace_values import Valuation


def valuation(
    options: tuple[str, tuple[str, ...], tuple[int, ...], int, str | None],
    trace: Trace,
    progress: Progress | None = None,
) -> "Valuation":
    """`options` are the fields of an `InputChoice`. For the check's input, this runs the check."""
    # Imported here, so that an export without values doesn't load numpy.
    from irviz.analysis.check import check
    from irviz.evaluate.trace_values import InputChoice, Valuation

    choice, witness = InputChoice(*options), None
    if choice.values == "check":
        witness = check(trace, progress, function=choice.function, given=choice.read()).witness
        if witness is None:
            raise UsageError("the check finds no step that changes the numbers, so it has no input to show")
    return Valuation.on(trace, choice, witness).reporting_to(progress)
