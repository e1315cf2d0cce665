"""A loop's bounds and step, from its custom syntax or from its attributes."""

import math
import re
from collections.abc import Sequence
from itertools import islice

from irviz.ir import Module, Op, traits
from irviz.tensors.attributes import DYNAMIC, integers, parse_sizes, value_name, value_sizes, written
from irviz.text.affine_maps import parse_map
from irviz.text.brackets import split_top_level
from irviz.text.regex import regex
from irviz.text.syntax import VALUE

_GROUP = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_LISTS = re.compile(rf"\)\s*(?:in|=\s*({_GROUP})\s*to)\s*({_GROUP})(?:\s*step\s*({_GROUP}))?")
_RANGE = re.compile(
    r"\.for\s+%\S+\s*=\s*(.+?)\s+to\s+(.+?)(?:\s+step\s+(\d+))?\s*(?:iter_args|\{|$)", re.DOTALL
)
_APPLIED = re.compile(r"(?:m(?:in|ax)\s+)?(affine_map<.*>)\s*\(([^()]*)\)\s*(?:\[([^\[\]]*)\])?", re.DOTALL)
_NAME = regex(VALUE)
_INTEGER = re.compile(r"-?\d{1,19}")
_LONGEST_HEADER = 2000

_Bounds = tuple[Sequence[str], Sequence[str], Sequence[str]]
"""The lower bound, the upper bound and the step of each index."""


def loop_ranges(module: Module, op: Op) -> list[str]:
    """`%i = 0 to %n step 2` for each index. Nothing for an op whose bounds can't be told."""
    return [f"{index} = {lower} to {upper} step {step}" for index, lower, upper, step in _ranges(module, op)]


def trip_count(module: Module, op: Op) -> int | None:
    """None unless the op is a loop whose bounds are all constants."""
    counts = []
    for _, *bounds in _ranges(module, op):
        if not all(map(_INTEGER.fullmatch, bounds)) or int(bounds[2]) < 1:
            return None
        lower, upper, step = map(int, bounds)
        counts.append(max(0, -((lower - upper) // step)))
    return math.prod(counts) if counts else None


def _ranges(module: Module, op: Op) -> list[tuple[str, str, str, str]]:
    if op.name not in traits.LOOP or not any(op.regions):
        return []
    indices = module.blocks_of(op)[0].arguments
    if op.name not in traits.PARALLEL:  # the values that it carries follow
        indices = indices[: 1 if op.name in traits.SEQUENTIAL_LOOP else len(indices) - len(op.results)]
    lower, upper, steps = _bounds(module, op, len(indices))
    if not len(indices) == len(lower) == len(upper) == len(steps):
        return []
    return list(zip([index.name for index in indices], lower, upper, steps, strict=True))


def _bounds(module: Module, op: Op, count: int) -> _Bounds:
    operands = [_number_or_name(module, value) for value in op.operands]
    if op.name in ("scf.for", "scf.parallel"):
        return operands[:count], operands[count : 2 * count], operands[2 * count : 3 * count]
    if op.attribute("staticUpperBound"):
        dynamic = iter(operands)
        lower, upper, steps = (
            [next(dynamic, "?") if size == DYNAMIC else str(size) for size in parse_sizes(text or "")]
            for text in map(op.attribute, ("staticLowerBound", "staticUpperBound", "staticStep"))
        )
        return lower, upper, steps
    if op.attribute("upperBoundMap", "upperBoundsMap"):
        return _affine_bounds(module, op, operands)
    if op.name not in ("scf.forall", "affine.for", "affine.parallel"):
        return (), (), ()
    said = {value_name(module, value): text for value, text in zip(op.operands, operands, strict=True)}
    text = _NAME.sub(lambda name: said.get(name[0], name[0]), written(module, op)[:_LONGEST_HEADER])
    if op.name == "affine.for":
        found = _RANGE.search(text)
        return (
            ([_bound(found[1], "max")], [_bound(found[2], "min")], [found[3] or "1"])
            if found
            else ((), (), ())
        )
    if not (found := _LISTS.search(text)):
        return (), (), ()
    lower, upper, steps = (
        split_top_level(re.sub(r"symbol\(([^()]*)\)", r"\1", group[1:-1])) if group else [default] * count
        for group, default in zip(found.groups(), ("0", "?", "1"), strict=True)
    )
    return lower, upper, steps


def _affine_bounds(module: Module, op: Op, operands: list[str]) -> _Bounds:
    ends = []
    for end, choice in (("lower", "max"), ("upper", "min")):
        results, operands = _applied(op.attribute(f"{end}BoundMap", f"{end}BoundsMap") or "", operands)
        left = iter(results)
        groups = integers(module, op, f"{end}BoundsGroups") or [len(results)]
        ends.append([_one_of(list(islice(left, max(size, 0))), choice) for size in groups])
    return ends[0], ends[1], [str(step) for step in integers(module, op, "step", "steps") or ()]


def _bound(text: str, choice: str) -> str:
    if not (found := _APPLIED.fullmatch(text)):
        return text
    return _one_of(_applied(found[1], split_top_level(found[2]) + split_top_level(found[3] or ""))[0], choice)


def _applied(text: str, operands: list[str]) -> tuple[list[str], list[str]]:
    """A map's results in terms of the first operands, and the operands that are left."""
    if not (map := parse_map(text)) or len(operands) < map.dims + map.symbols:
        return [], operands

    def operand(name: re.Match[str]) -> str:
        return operands[int(name[2]) + map.dims * (name[1] == "s")]

    results = [re.sub(r"\b([ds])(\d+)\b", operand, each) for each in map.results]
    return results, operands[map.dims + map.symbols :]


def _one_of(results: list[str], choice: str) -> str:
    return f"{choice}({', '.join(results)})" if results[1:] else results[0] if results else "?"


def _number_or_name(module: Module, value: int) -> str:
    sizes = value_sizes(module, value)
    return str(sizes[0]) if len(sizes) == 1 else value_name(module, value)
