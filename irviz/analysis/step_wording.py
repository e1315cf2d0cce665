"""Steps in the sentences of `bisect` and `check`."""

from collections import defaultdict
from collections.abc import Iterable

from irviz.trace import Trace

_MOST_LISTED = 10


def caption_in_pass(trace: Trace, step: int) -> str:
    where, caption = trace.pass_name(trace.step(step)), trace.caption(step)
    return caption if where == caption else f"{caption}, in {where}"


def listed_steps(steps: list[int]) -> str:
    """`steps 1–4, 7`, with their number if there are too many to list."""
    runs: list[list[int]] = []
    for step in steps:
        if runs and runs[-1][1] == step - 1:
            runs[-1][1] = step
        else:
            runs.append([step, step])
    spans = (f"{first}–{last}" if last > first else str(first) for first, last in runs[:_MOST_LISTED])
    more = f", … ({len(steps):,} in all)" if runs[_MOST_LISTED:] else ""
    return f"step{'s' * (len(steps) != 1)} {', '.join(spans)}{more}"


def by_reason(title: str, remarks: Iterable[tuple[int, str]]) -> list[str]:
    """A sentence for each of the first reasons, with its steps, and one for all the rest."""
    grouped = defaultdict[str, list[int]](list)
    for step, reason in remarks:
        grouped[reason].append(step)
    reasons = list(grouped.items())
    lines = [f"{title}: {listed_steps(steps)} ({reason})." for reason, steps in reasons[:_MOST_LISTED]]
    if rest := sorted(step for _, steps in reasons[_MOST_LISTED:] for step in steps):
        lines.append(f"{title}, for other reasons: {listed_steps(rest)}.")
    return lines
