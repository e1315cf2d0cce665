"""The diagrams of ops: of each alone, and of those that feed each other as one chain."""

import math
from collections.abc import Sequence

from irviz.drawing.diagrams.bars import draw_pieces, draw_segments
from irviz.drawing.diagrams.broadcasts import broadcast_builder
from irviz.drawing.diagrams.builder import MARGIN, WIDTH
from irviz.drawing.diagrams.loops import loops_builder
from irviz.drawing.diagrams.ribbons import route_builder
from irviz.drawing.mlir_names import named_stages
from irviz.drawing.shapes import Drawing
from irviz.drawing.theme import Theme
from irviz.ir import Module, Op
from irviz.tensors.indexing.loops import loop_nest
from irviz.tensors.layouts.broadcasts import alignment
from irviz.tensors.layouts.chains import Stage, chain_through, route_of
from irviz.tensors.layouts.ops import rearrangement
from irviz.trace import Trace
from irviz.trace.paths import without_folders

_MAX_REASONS = 3
_WITH_REASONS = 400
"""A chain is this wide if there is room, as patterns have long names."""
_TALLEST_COLUMN = 4
"""A chain of more ops is wrapped into columns, where there is room."""


def op_diagrams(
    module: Module, op: Op, theme: Theme, length: int = 1, room: float = 0, mlir_names: bool = False
) -> list[Drawing]:
    """`Dimensions` if the op rearranges elements, `Broadcast` if it does so implicitly, and `Loops`.

    Their lists may be `length` times as long as usual. They keep to `room` pixels, unless that is 0.
    """
    drawings = []
    if moved := rearrangement(module, op):
        stages = [Stage(op, moved)]
        route = route_of(module, list(named_stages(module, stages)) if mlir_names else stages)
        diagram = route_builder(route, theme, room=room)
        draw_pieces(diagram, route, length)
        draw_segments(diagram, route)
        drawings.append(diagram.drawing("Dimensions"))
    elif (aligned := alignment(module, op)) and aligned.broadcasts:
        drawings.append(broadcast_builder(aligned, theme, length).drawing("Broadcast"))
    if nest := loop_nest(module, op):
        drawings.append(loops_builder(nest, theme, length).drawing("Loops"))
    return drawings


def chain_diagram(trace: Trace, step: int, op: Op, theme: Theme, length: int = 1) -> list[Drawing]:
    """The whole chain that the op is part of, in one column; nothing if it stands alone."""
    stages = chain_through(trace.at(step), op)
    return chain_columns(trace, step, stages, theme, length, WIDTH + 2 * MARGIN) if stages[1:] else []


def chain_columns(
    trace: Trace, step: int, stages: Sequence[Stage], theme: Theme, length: int = 1, room: float = 0
) -> list[Drawing]:
    """All indices are in terms of the first row. Each column starts with the last row of the one before."""
    route = route_of(trace.at(step), list(stages))
    count = max(1, min(int(room // (WIDTH + 2 * MARGIN)), -(-len(stages) // _TALLEST_COLUMN)))
    each = -(-len(stages) // count)
    reasons = _why_not_folded(trace, [stage.op for stage in stages])
    width = min(_WITH_REASONS, (room or math.inf) / count - 2 * MARGIN) if reasons else 0
    columns = [
        route_builder(route, theme, width, room=room / count, part=slice(start, start + each))
        for start in range(0, len(stages), each)
    ]
    draw_pieces(columns[0], route, length)
    if reasons is not None:
        last = columns[-1]
        last.y += 6
        last.paragraph(
            f"Not folded: all {len(stages)} ops are in the result.".replace("all 2", "both"), theme.modified
        )
        for reason in reasons[: _MAX_REASONS * length]:
            last.y += 3
            last.paragraph(reason, lines=8)
        last.more(len(reasons) - _MAX_REASONS * length, "reasons")
    return [column.drawing("Chain") for column in columns]


def _why_not_folded(trace: Trace, ops: Sequence[Op]) -> list[str] | None:
    """What each pattern said when it was last tried. None unless the chain outlasted a complete run."""
    has_ended = trace.passes and trace.passes[-1].nanoseconds is not None and not trace.error
    if not has_ended or any(each.kind == "limit" for each in trace.findings):
        return None
    lasting = map(trace.at(len(trace.steps)).find_op, (op.id for op in ops))
    if not all(now and now.operands[:1] == op.operands[:1] for op, now in zip(ops, lasting, strict=True)):
        return None
    # A pattern that absorbs an op starts from the op's user, so the first op has nothing to tell.
    latest = {
        (op.id, each.pattern): each
        for op in reversed(ops[1:])
        for each in trace.attempts.on_op(op.id).values()
    }
    failed = (each for each in latest.values() if each.outcome == "failed" and each.reason)
    return list(dict.fromkeys(f"{each.pattern}: {without_folders(each.reason)}" for each in failed))
