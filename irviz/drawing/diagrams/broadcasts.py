"""An implicit broadcast: each operand's dimensions, lined up above those of the result."""

from irviz.drawing.diagrams.builder import Cell, DiagramBuilder, hue, row_width, widest_cells
from irviz.drawing.theme import Theme
from irviz.tensors.layouts.broadcasts import AlignedOperand, Alignment
from irviz.tensors.layouts.indices import COPIED

_MAX_OPERANDS = 8


def broadcast_builder(aligned: Alignment, theme: Theme, length: int = 1, width: float = 0) -> DiagramBuilder:
    op, shown = aligned.op, aligned.operands[: _MAX_OPERANDS * length]
    result = [Cell(size, f"d{dim}", hue(theme, dim)) for dim, size in enumerate(aligned.result.dim_texts)]
    rows = [_cells(operand, result) for operand in shown]
    widest = widest_cells(result, *rows)
    diagram = DiagramBuilder(theme, max(width, row_width(widest)))
    spans = diagram.spans(widest)
    for operand, cells in zip(shown, rows, strict=True):
        indices = f"[{', '.join(operand.indices)}]"
        diagram.heading(operand.value.name + indices, operand.shape.label)
        diagram.y += 2
        diagram.row(cells, spans)
        diagram.y += 6
    diagram.more(len(aligned.operands) - len(shown), "operands")
    diagram.y += 10
    diagram.rule(diagram.y, theme.border)
    diagram.pill([op.name], diagram.y)
    diagram.y += 16
    diagram.row(result, spans)
    diagram.y += 3
    diagram.heading(op.results[0].name if op.results else "destination", aligned.result.label)
    if any(column.reading == "either" for operand in shown for column in operand.columns):
        diagram.paragraph("A ? is copied if it is 1 at run time.")
    return diagram


def _cells(operand: AlignedOperand, result: list[Cell]) -> list[Cell]:
    cells = []
    for (dim, reading), whole in zip(operand.columns, result, strict=True):
        size = "–" if dim is None else operand.shape.dim_texts[dim]
        caption = {"follows": whole.caption, "copied": COPIED, "either": f"{COPIED}?"}[reading]
        cells.append(
            Cell(size, caption * (whole.size != "1" or dim is not None), whole.color, reading != "follows")
        )
    return cells
