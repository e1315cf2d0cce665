"""The answer, as plain data and in words."""

from collections import Counter
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from irviz.analysis.step_wording import by_reason, caption_in_pass
from irviz.evaluate import Array, Opaque
from irviz.evaluate.comparing import Seen
from irviz.evaluate.inputs import Witness
from irviz.tensors.elements import item_json, item_text
from irviz.text.wording import counted
from irviz.trace import Finding, Trace

MOST_LISTED = 4096
"""An array with more elements is given by its shape alone."""
_MOST_SHOWN = 16
_LINE = 90


@dataclass(frozen=True)
class Remark:
    step: int
    reason: str


@dataclass(frozen=True)
class CheckReport:
    """The fields are the keys of `irviz check --json`, but for `witness`."""

    verdict: str
    """`same`, `differs` or `unknown`."""
    checked: int = 0
    unknown: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    """Steps that were judged, and changed only the rounding or the sign of a zero."""
    in_part: int = 0
    """How many of the judged steps had only their rewritten ops run."""
    fewest_inputs: int | None = None
    """On which any step was run."""
    ending: str | None = None
    """Why the steps stop short of the pipeline's result."""
    step: int | None = None
    first_step: int | None = None
    """Less than `step` if the states between couldn't be run, so that any of those steps may be at fault."""
    name: str | None = None
    function: str | None = None
    suspect: str | None = None
    """If only the rewritten ops show the difference, why no whole run does."""
    inputs: dict[str, Any] | None = None
    where: str | None = None
    before: Any = None
    after: Any = None
    index: list[int] | None = None
    element_before: Any = None
    element_after: Any = None
    witness: Witness | None = field(default=None, repr=False, compare=False)


def plain(value: Seen) -> Any:
    """As JSON holds it: nested lists, with `"poison"`, `"nan"` and `"inf"` as text."""
    if not isinstance(value, Array):
        return value.source if isinstance(value, Opaque) else value
    if value.data.size > MOST_LISTED:
        return {"shape": list(value.shape)}
    items = ["poison" if item is None else item_json(item) for item in _items(value)]
    return np.array(items, object).reshape(value.shape).tolist()


def _items(array: Array) -> list[Any]:
    data = array.data.astype(np.float64) if array.element.kind == "float" else array.data
    return [None if bad else item for item, bad in zip(data.ravel().tolist(), array.mask.flat, strict=True)]


def value_text(value: Seen) -> str:
    if not isinstance(value, Array):
        return str(plain(value))
    digits = 17 if value.element.bits > 32 else 9
    first = value.rearranged(lambda data: data.flat[:_MOST_SHOWN])
    texts = ["poison" if item is None else item_text(item, digits) for item in _items(first)]
    if value.data.size > _MOST_SHOWN or not value.data.size:
        return f"[{', '.join([*texts, '…'] if texts else [])}] ({'×'.join(map(str, value.shape))})"
    return str(np.array(texts, object).reshape(value.shape).tolist()).replace("'", "")


def headline(trace: Trace, report: CheckReport) -> str:
    if report.step is None:
        count = len(report.unknown)
        if report.verdict == "same":
            return "No step changes the numbers." if report.checked else "There is no step to check."
        if not report.checked:
            return "No step could be judged."
        if not count:
            return "No step that was taken changes the numbers."
        return (
            f"No difference was found, but {count:,} of {count + report.checked:,} steps could not be judged."
        )
    caption = caption_in_pass(trace, report.step)
    claim = "is suspected of changing" if report.suspect else "changes"
    if report.first_step != report.step:
        span = f"{report.first_step:,}–{report.step:,}"
        return f"One of steps {span} {claim} the numbers of @{report.function}. The last is {caption}."
    return f"Step {report.step:,} {claim} the numbers of @{report.function}: {caption}."


def evidence(report: CheckReport) -> list[str]:
    """The input, and what differs on it."""
    if not (witness := report.witness):
        return []
    inputs = [
        f"{name} = {value_text(v)}" for name, v in zip(witness.names, witness.values.values(), strict=True)
    ]
    lines = [f"Input: {each}" for each in inputs[:_MOST_SHOWN]] or ["It takes no input."]
    if 0 < len(joined := ", ".join(inputs)) <= _LINE and len(inputs) <= _MOST_SHOWN:
        lines = [f"Input: {joined}"]
    lines += [f"… and {len(inputs) - _MOST_SHOWN:,} more inputs"] * (len(inputs) > _MOST_SHOWN)
    before, after, where = witness.before, witness.after, (report.where or "")
    where = where[:1].upper() + where[1:]
    if report.index and isinstance(before, Array) and isinstance(after, Array):
        one, other = (value_text(each[tuple(report.index)]) for each in (before, after))
        lines.append(f"{where}, at {report.index}: {one} before, {other} after.")
        lines += [f"Before: {value_text(before)}", f"After:  {value_text(after)}"]
    else:
        lines.append(f"{where}: {value_text(before)} before, {value_text(after)} after.")
    if report.suspect:
        lines.append(
            f"Only the rewritten ops show this, on inputs that they may never get: {report.suspect}."
        )
    return lines


def summary(trace: Trace, report: CheckReport) -> list[str]:
    """The answer in a sentence, and then what supports and qualifies it."""
    lines = [headline(trace, report), *evidence(report)]
    if report.checked and not report.step:
        judged = f"{counted(report.checked, 'step')} judged"
        if fewest := report.fewest_inputs:
            judged += f", on at least {counted(fewest, 'input')}"
        if report.in_part:
            judged += f"; {report.in_part:,} by the rewritten ops alone, on seeded inputs and sizes"
        lines.append(f"{judged}.")
    for title, remarks in (("Slightly changed", report.notes), ("Not judged", report.unknown)):
        counts = Counter(each.reason for each in remarks)
        commonest_first = sorted(remarks, key=lambda each: -counts[each.reason])
        lines += by_reason(title, map(astuple, commonest_first))
    return [*lines, report.ending] if report.ending else lines


def finding(trace: Trace, report: CheckReport) -> Finding | None:
    if report.step is None:
        return None
    step = trace.step(report.step)
    patterns = (step.name,) if step.kind == "pattern" else ()
    return Finding("numbers", step.number, "\n".join([headline(trace, report), *evidence(report)]), patterns)
