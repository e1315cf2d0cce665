"""How much arithmetic ops do. A multiply and an add count as two; moving and casting data counts as none."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from irviz.ir import Module, Op, traits
from irviz.tensors.indexing.loops import has_loops, loop_nest
from irviz.tensors.indexing.scalar_bodies import scalar_body
from irviz.tensors.loop_bounds import trip_count
from irviz.tensors.op_kinds import kind_of_name
from irviz.tensors.shapes import parse_shape
from irviz.text.wording import count_text, counted

_COMPUTING = "contraction", "reduction", "elementwise"
_NUMBER = re.compile(r"[su]?i\d+|b?f\d+\w*|complex<.*")
_COUNTED_LOOPS = "scf.for", "scf.parallel", "affine.for"


class Total(NamedTuple):
    arithmetic: int = 0
    uncounted: int = 0
    """How many ops may do arithmetic that is not in the sum."""
    uncounted_names: tuple[tuple[str, int], ...] = ()
    """Those ops by name, the most frequent first."""

    @property
    def text(self) -> str:
        """`7.75 GFLOP`, or `7.75 GFLOP, 3 ops not counted`."""
        missing = f", {counted(self.uncounted, 'op')} not counted" if self.uncounted else ""
        return arithmetic_text(self.arithmetic) + missing


def arithmetic_text(count: int) -> str:
    """`236 MFLOP`. Integer arithmetic goes by the same unit."""
    for power, prefix in enumerate(("", "k", "M", "G", "T", "P", "E")):
        if abs(count) < 999.5 * 1000**power:
            return f"{count / 1000**power:.3g} {prefix}FLOP"
    return f"{'-' * (count < 0)}{count_text(abs(count))} FLOP"


def may_compute(name: str) -> bool:
    """False if no op of this name adds to a total, as a count or as uncounted."""
    return kind_of_name(name) in (*_COMPUTING, "other")


def is_in_scalar_body(module: Module, op: Op) -> bool:
    holder = module.parent_op(op)
    return holder is not None and kind_of_name(holder.name) in _COMPUTING


def arithmetic(module: Module, op: Op) -> int | None:
    """What one run of the op does, with its scalar body. None if irviz can't tell.

    The ops inside such a body count 0.
    """
    if not may_compute(op.name) or is_in_scalar_body(module, op):
        return 0
    if has_loops(op.name):
        nest = loop_nest(module, op)
        return nest.arithmetic if nest else None
    kind = kind_of_name(op.name)
    if kind == "other":
        types = [*(value.type for value in op.results), *module.operand_types(op)]
        return None if op.operands and any(_elements(type) != 0 for type in types) else 0
    if not op.operands:
        return 0
    if kind == "contraction" or (kind == "reduction" and op.name not in traits.SIMPLE_REDUCTION):
        return None
    if kind == "reduction":
        type = module.operand_types(op)[0]
    else:
        type = op.results[0].type if op.results else module.operand_types(op)[-1]
        if type == "i1" and module.operand_types(op)[0] == "index":
            return 0
    each = 1 + op.name.endswith(("fma", "fmuladd"))
    if op.regions or op.dialect == "linalg":
        body = scalar_body(module, op)
        each = body.arithmetic if body.names or op.regions else each
    count = _elements(type)
    return None if count is None else count * each


def total(module: Module, ops: Iterable[Op] | None = None) -> Total:
    """The sum over these ops, or over the whole module. Totals of separate ops add up.

    An op counts once for each iteration of the loops around it, and is uncounted if that number is not a
    constant. A function counts once, however often it is called. A scalar body counts with its op.
    """
    flops, uncounted, runs = 0, Counter[str](), dict[int, int | None]()
    for op in module.walk() if ops is None else ops:
        if not may_compute(op.name) or (times := _runs(module, op, runs)) == 0:
            continue
        if (each := arithmetic(module, op)) is None or (each and times is None):
            uncounted[op.name] += 1
        else:
            flops += each * (times or 0)
    return Total(flops, uncounted.total(), tuple(uncounted.most_common()))


def _elements(type: str | None) -> int | None:
    """How many numbers a value holds. An index, or a handle of some dialect, holds none."""
    if shape := parse_shape(type):
        return None if shape.scalable else 0 if shape.element == "index" else shape.count
    return None if type is None else int(bool(_NUMBER.fullmatch(type)))


def _runs(module: Module, op: Op, known: dict[int, int | None]) -> int | None:
    """How often the op's block runs in one call of its function. `known` has the answers by block."""
    inner: list[tuple[int, Op]] = []
    block, around = op.parent, module.ancestors(op)
    while block and block not in known:
        inner.append((block, holder := next(around)))
        block = holder.parent
    times = known.get(block, 1)
    for block, holder in reversed(inner):
        each = _iterations(module, holder, block)
        times = known[block] = 0 if 0 in (times, each) else times and each and times * each
    return times


def _iterations(module: Module, op: Op, block: int) -> int | None:
    if kind_of_name(op.name) in _COMPUTING:
        return 0  # a scalar body
    if op.name in traits.RUNS_ONCE or op.name in traits.HOLDS_PROGRAM:
        return 1 if op.blocks[:1] == (block,) else None
    return trip_count(module, op) if op.name in _COUNTED_LOOPS else None
