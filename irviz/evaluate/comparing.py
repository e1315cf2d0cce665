"""How the outcome of a later run differs from that of an earlier one. Poison may become anything."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from irviz.evaluate.evaluator import Call, Outcome
from irviz.evaluate.values import Array, Data, Opaque, Sizes
from irviz.text.wording import elide

Seen = Array | Opaque | str
"""Text stands for what is no value, such as a list of calls."""

_ULPS = 2
_COARSEST = 1 / 8
"""Two units in the last place of an f8 can be a factor of two, which is no matter of rounding."""
_SHRINKING = 1024
"""An error of rounding is far more than this many times smaller in f64."""


class Mismatch(NamedTuple):
    kind: str
    """`result`, `argument`, `global`, `call`, or `run` if the later one is undefined."""
    key: Any
    """A position, a value's id, a global's name, or a call's number, name and operand."""
    before: Seen
    after: Seen
    elements: Data | None = None
    """Which of them differ. None if they can't be paired."""


def first_index(mask: Data) -> Sizes:
    return tuple(map(int, np.unravel_index(int(mask.argmax()), mask.shape)))


def pairs(before: Outcome, after: Outcome) -> Iterator[Mismatch]:
    """All that is compared, whether or not it differs."""
    for position, results in enumerate(zip(before.results, after.results, strict=True)):
        yield Mismatch("result", position, *results)
    for key, contents in before.arguments.items():
        yield Mismatch("argument", key, contents, after.arguments[key])
    for name, contents in before.globals.items():
        if name in after.globals:
            yield Mismatch("global", name, contents, after.globals[name])
    for number in range(max(len(before.calls), len(after.calls))):
        one, other = (each.calls[number] if number < len(each.calls) else None for each in (before, after))
        if not (one and other and _form(one) == _form(other)):
            yield Mismatch("call", (number, None, None), _call_text(one), _call_text(other))
            return
        for position, operands in enumerate(zip(one.operands, other.operands, strict=True)):
            yield Mismatch("call", (number, one.name, position), *operands)


def _form(call: Call) -> tuple[object, ...]:
    return call.name, call.attributes, len(call.operands)


def _call_text(call: Call | None) -> str:
    if not call:
        return "no call"
    attributes = ", ".join(f"{name} = {elide(text, 40)}" for name, text in call.attributes.items())
    return f"{call.name} {{{attributes}}}" if attributes else call.name


def mismatches(before: Outcome, after: Outcome) -> tuple[list[Mismatch], bool]:
    """Exactly, with all NaNs equal; and whether a zero changed its sign, which is no mismatch."""
    found, signs = [], False
    for pair in pairs(before, after):
        one, other = pair.before, pair.after
        if not (isinstance(one, Array) and isinstance(other, Array)):
            if isinstance(one, str) or not (one == other or is_poison(one)):
                found.append(pair)
        elif one.shape != other.shape or one.data.dtype != other.data.dtype:
            if one.data.size or other.data.size or one.shape != other.shape:
                found += [pair] * (one.data.ndim > 0 or not is_poison(one))
        elif (
            other.poison is not None or one.data.dtype == object or one.data.tobytes() != other.data.tobytes()
        ):
            differs = differing(one, other)
            if differs.any():
                found.append(pair._replace(elements=differs))
            elif one.element.kind == "float":
                flipped = (np.signbit(one.data) != np.signbit(other.data)) & (one.data == 0)
                signs |= bool((flipped & ~one.mask).any())
    return found, signs


def differing(one: Array, other: Array) -> Data:
    with np.errstate(all="ignore"):
        differs = one.data != other.data
        if one.element.kind == "float":
            differs &= ~(np.isnan(one.data) & np.isnan(other.data))
    return np.asarray((differs | other.mask) & ~one.mask, bool)


def is_poison(value: Seen) -> bool:
    if isinstance(value, Array):
        return value.poison is not None and bool(value.poison.all())
    return isinstance(value, Opaque) and value.source == "poison"


def only_poison(outcome: Outcome) -> bool:
    """It gives results, and nothing in it is defined."""
    seen = [*outcome.results, *outcome.arguments.values(), *outcome.globals.values()]
    seen += [operand for call in outcome.calls for operand in call.operands]
    return bool(seen) and all(map(is_poison, seen)) and all(call.operands for call in outcome.calls)


def beyond_rounding(found: list[Mismatch], wide: list[Mismatch]) -> list[Mismatch]:
    """What is left of these mismatches, given those between the same two runs in f64."""
    left = []
    in_f64 = {(each.kind, each.key): each for each in wide}
    for each in found:
        if (again := in_f64.get((each.kind, each.key))) is None:
            continue
        if each.elements is None or again.elements is None or again.elements.shape != each.elements.shape:
            left.append(each)
        elif (elements := each.elements & again.elements & ~_vanishing(each, again)).any():
            left.append(each._replace(elements=np.asarray(elements)))
    return left


def _vanishing(narrow: Mismatch, wide: Mismatch) -> Any:
    """Where the results in f64 agree as far as the program's own type can tell, or have come far closer."""
    assert isinstance(narrow.before, Array)
    if narrow.before.element.kind != "float":
        return np.False_
    (gap, _), (wide_gap, size) = _gaps(narrow), _gaps(wide)
    precision = min(_ULPS * float(ml_dtypes.finfo(narrow.before.data.dtype).eps), _COARSEST)
    return np.isfinite(wide_gap) & (
        (wide_gap <= size * precision) | (np.isfinite(gap) & (wide_gap <= gap / _SHRINKING))
    )


def is_slight_in_f64(mismatch: Mismatch) -> bool:
    """An f64 differs by less than an f32 could show. With no wider type, that can't be told from rounding."""
    before = mismatch.before
    if not (isinstance(before, Array) and before.element.name == "f64" and mismatch.elements is not None):
        return False
    gap, size = _gaps(mismatch)
    return bool((np.isfinite(gap) & (gap <= size * np.finfo(np.float32).eps))[mismatch.elements].all())


def _gaps(mismatch: Mismatch) -> tuple[Data, Data]:
    """How far apart the elements are, which is NaN where the later is poison, and how large."""
    assert isinstance(mismatch.before, Array) and isinstance(mismatch.after, Array)
    with np.errstate(all="ignore"):
        one, other = mismatch.before.data.astype(np.float64), mismatch.after.data.astype(np.float64)
        return np.where(mismatch.after.mask, np.nan, abs(one - other)), np.maximum(abs(one), abs(other))
