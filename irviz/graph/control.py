"""How loops, conditionals and branches hand values on, to block arguments and to results."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from irviz.ir import Block, Module, Op, Value, traits


class Handover(NamedTuple):
    """An op's operand becomes another value: a loop's initial value its argument, a yield's its result."""

    op: Op
    slot: int
    target: Value

    @property
    def value(self) -> int:
        return self.op.operands[self.slot]


def last_op(module: Module, block: int) -> Op | None:
    ids = list(module.history.op_ids(block, module.step))
    return module.op(ids[-1]) if ids else None


def is_control_flow(op: Op) -> bool:
    kinds = traits.LOOP, traits.CONDITIONAL, traits.RUNS_ONCE
    return op.name in traits.KNOWN_CONTROL_FLOW and any(op.name in each for each in kinds)


def is_terminator(op: Op) -> bool:
    """Custom syntax leaves an empty yield out, so a block's last op need not be one."""
    return op.name in traits.TERMINATOR or op.name in traits.LOOP_CONDITION


def exits(module: Module, blocks: Iterable[int]) -> list[Op]:
    """The last ops of those of these blocks that leave their region."""
    ends = (last_op(module, block) for block in blocks)
    return [op for op in ends if op and not (op.results or op.successors)]


def branch_handovers(module: Module, branch: Op) -> list[Handover]:
    """Its last operands are its successors' arguments. If their number doesn't fit, any may be any."""
    blocks = filter(None, map(module.find_block, branch.successors))
    arguments = [value for block in blocks for value in block.arguments]
    if len(arguments) <= len(branch.operands) and not branch.results:
        return list(_last_operands(branch, arguments))
    return [Handover(branch, slot, value) for slot in range(len(branch.operands)) for value in arguments]


def region_handovers(module: Module, op: Op) -> list[Handover] | None:
    """Those into, round and out of an op's regions. None if the op follows no known rule."""
    regions = [region for region in op.regions if region]
    if not (regions and is_control_flow(op)):
        return None
    entries, ends = [module.block(region[0]) for region in regions], [exits(module, each) for each in regions]
    ways = _loop_ways(op, entries, ends) if op.name in traits.LOOP else _choice_ways(op, entries, ends)
    if ways is None or any(len(giver.operands) < len(targets) for giver, targets in ways):
        return None
    return [each for giver, targets in ways for each in _last_operands(giver, targets)]


_Ways = list[tuple[Op, Sequence[Value]]]
"""Ops, each with the values that its last operands become."""


def _choice_ways(op: Op, entries: list[Block], ends: list[list[Op]]) -> _Ways | None:
    return None if any(block.arguments for block in entries) else [(end, op.results) for end in chain(*ends)]


def _loop_ways(op: Op, entries: list[Block], ends: list[list[Op]]) -> _Ways | None:
    first, results = entries[0].arguments, op.results
    if op.name in traits.WHILE and len(entries) == 2:
        second = entries[1].arguments
        if op.dialect == "scf":
            ways: _Ways = [(end, targets) for end in ends[0] for targets in (second, results)]
            return [(op, first), *ways, *((end, first) for end in ends[1])]
        # StableHLO's first region only decides, and both take all the values.
        return [(giver, targets) for giver in (op, *ends[1]) for targets in (first, second, results)]
    if len(entries) > 1:
        return None
    if op.name in traits.PARALLEL:
        return [(giver, results) for giver in [op] * (op.dialect == "scf") + ends[0]]
    if len(first) < len(results):
        return None
    carried = first[len(first) - len(results) :]
    givers = [op] if op.name in traits.FORALL else [op, *ends[0]]
    return [(giver, targets) for giver in givers for targets in (carried, results)]


def _last_operands(op: Op, targets: Sequence[Value]) -> Iterator[Handover]:
    return (Handover(op, slot, value) for slot, value in enumerate(targets, len(op.operands) - len(targets)))


def shared_writes(module: Module, loop: Op) -> Iterator[tuple[Op, Value]]:
    """For a forall, each op in its terminator with the result that it writes a part of."""
    if loop.name in traits.FORALL and any(loop.regions):
        arguments = [value.id for value in module.blocks_of(loop)[0].arguments]
        results = dict(zip(reversed(arguments), reversed(loop.results), strict=False))
        for op in chain.from_iterable(map(module.children, exits(module, loop.regions[0]))):
            yield from ((op, results[value]) for value in op.operands[1:] if value in results)


def handovers_near(module: Module, op: Op) -> list[Handover]:
    """Those of the op's own regions and successors, and for a terminator those of the op that it ends."""
    found = branch_handovers(module, op) if op.successors else region_handovers(module, op) or []
    if op.operands and not (op.results or op.successors or module.history.link(op.id, module.step)):
        holder = module.parent_op(op)
        found += (holder and region_handovers(module, holder)) or []
    return found


def handovers_to(module: Module, value: Value) -> list[Handover]:
    """All that a block argument or a result may have been."""
    block = module.find_block(value.owner)
    holder = module.op(block.parent if block else value.owner)
    found = region_handovers(module, holder) or []
    for region in holder.regions if block else ():
        if len(region) > 1 and value.owner in region:
            branches = filter(None, (last_op(module, id) for id in region))
            found += chain(*(branch_handovers(module, op) for op in branches if value.owner in op.successors))
    return [each for each in found if each.target.id == value.id]
