"""Pairing the ops that someone wrote with the ops that an engine made of them.

The engine has more: implicit terminators, hidden bodies, and constants that an upgrade added. Locations
can't pair them, since `loc(…)` overrides those, so position and name do.
"""

from typing import NamedTuple

from irviz.ir import Block, Module, Op, Value
from irviz.progress import Progress

# How far to look for an op's partner before deciding that the engine has none.
_LOOKAHEAD = 12


class Alignment(NamedTuple):
    """The written record for each of the engine's ids that has one."""

    ops: dict[int, Op]
    blocks: dict[int, Block]
    values: dict[int, Value]
    implied: set[int]
    """The engine's ops that their parent's syntax leaves unwritten."""


def align(
    written: Module, exact: Module, progress: Progress | None = None, top: Op | None = None
) -> Alignment:
    """`top` is the written op that the engine's root stands for, if that is not the written root."""
    check = (progress or Progress()).check
    pairs = Alignment({}, {}, {}, set())
    pending = [(top or written.root, exact.root)]
    while pending:
        check()
        source, op = pending.pop()
        pairs.ops[op.id] = source
        _pair_values(source.results, op.results, pairs)
        if not op.regions:
            continue
        for source_block, block in _paired_blocks(source, op):
            pairs.blocks[block] = written.block(source_block)
            _pair_values(pairs.blocks[block].arguments, exact.block(block).arguments, pairs)
            pending += _paired_ops(list(written.ops_in(source_block)), list(exact.ops_in(block)), pairs)
        for block in op.blocks:
            if block not in pairs.blocks:
                pairs.implied.update(each.id for child in exact.ops_in(block) for each in exact.walk(child))
    return pairs


def _pair_values(written: tuple[Value, ...], exact: tuple[Value, ...], pairs: Alignment) -> None:
    # Results may go unnamed, and a region may have arguments that its op's header doesn't bind.
    if len(written) == len(exact):
        pairs.values.update(
            (value.id, source) for source, value in zip(written, exact, strict=True) if source.name
        )


def _paired_blocks(source: Op, op: Op) -> list[tuple[int, int]]:
    written, exact = source.regions, op.regions
    if len(written) != len(exact):  # custom syntax leaves empty regions out
        exact = tuple(filter(None, exact))
    return [pair for regions in zip(written, exact, strict=False) for pair in zip(*regions, strict=False)]


def _paired_ops(written: list[Op], exact: list[Op], pairs: Alignment) -> list[tuple[Op, Op]]:
    if len(written) == len(exact):
        return list(zip(written, exact, strict=True))
    paired, position = [], 0
    for source in written:
        nearby = range(position, min(position + _LOOKAHEAD, len(exact)))
        # An op's dialect may be left out, and an upgrade may move it to another.
        found = next((i for i in nearby if exact[i].mnemonic == source.mnemonic), None)
        if found is None:  # an upgrade may have given it another name, but not another line
            found = next((i for i in reversed(nearby) if f":{source.line}:" in exact[i].location), None)
        if found is not None:
            paired.append((source, exact[found]))
            position = found + 1
    if position == len(exact) - 1 and not exact[-1].results:
        pairs.implied.add(exact[-1].id)
    return paired
