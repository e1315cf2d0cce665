"""How many ops each dialect has at each step."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irviz.progress import Progress
from irviz.trace import Trace

OTHER_DIALECTS = "others"


class OpCounts(NamedTuple):
    steps: list[int]
    """The steps that were sampled, with the first and the last."""
    dialects: dict[str, list[int]]
    """The count at each of those steps, the largest dialect first."""
    every_step: dict[str, NDArray[np.int32]]
    """The same for all steps from the first to the last."""


def op_counts(
    trace: Trace,
    most_points: int,
    most_dialects: int,
    progress: Progress | None = None,
    span: tuple[int, int] | None = None,
) -> OpCounts:
    """The smallest dialects are added together, so that there are at most `most_dialects` series."""
    history, (first, last) = trace.history, span or (0, len(trace.steps))
    steps = [*range(first, last, (last - first) // most_points + 1), last]
    names = [form.name.partition(".")[0] for form in history.forms(longest=0)]
    changes: defaultdict[str, list[int]] = defaultdict(lambda: [0] * (last + 1))
    for each in (progress or Progress()).checking(history.lifetimes(range(len(names)))):
        if each.op != history.root and each.first <= last:
            series = changes[names[each.form]]
            series[each.first] += 1
            if each.end is not None and each.end <= last:
                series[each.end] -= 1
    totals = {name: np.cumsum(series, dtype=np.int32)[first:] for name, series in changes.items()}
    counts = {name: series for name, series in totals.items() if series.any()}
    largest_first = sorted(counts, key=lambda name: (-counts[name].max(), name))
    named = largest_first if len(counts) <= most_dialects else largest_first[: most_dialects - 1]
    dialects = {name: counts.pop(name) for name in named}
    if counts:
        dialects[OTHER_DIALECTS] = np.sum(list(counts.values()), axis=0, dtype=np.int32)
    sampled = {name: [int(series[step - first]) for step in steps] for name, series in dialects.items()}
    return OpCounts(steps, sampled, dialects)
