"""A loop nest: its loops, and each operand's dimensions in the colour of the loop that indexes them."""

from irviz.drawing.diagrams.builder import Cell, DiagramBuilder, hue, row_width
from irviz.drawing.theme import Theme
from irviz.tensors.indexing.einsums import index_texts
from irviz.tensors.indexing.loops import LoopNest
from irviz.tensors.shapes import parse_shape, short_type
from irviz.text.wording import count_text

_MAX_OPERANDS = 12
_KINDS_SPELLED_OUT = 4
"""With more loops than this, `reduction` doesn't fit in a box."""


def loops_builder(nest: LoopNest, theme: Theme, length: int = 1) -> DiagramBuilder:
    short = len(nest.loops) > _KINDS_SPELLED_OUT
    loops = [
        Cell(
            f"{loop.letter}={'?' if loop.extent is None else loop.extent}",
            loop.kind[:3] if short else loop.kind,
            hue(theme, number),
            dashed=loop.kind == "reduction",
        )
        for number, loop in enumerate(nest.loops)
    ]
    rows = [
        _operand_cells(nest, number, theme) for number in range(min(len(nest.maps), _MAX_OPERANDS * length))
    ]
    diagram = DiagramBuilder(theme, max(map(row_width, (loops, *rows))))
    diagram.heading(
        nest.einsum, nest.title if nest.contraction == "other" or not nest.title else nest.contraction
    )
    if loops:
        diagram.y += 2
        diagram.row(loops)
    diagram.y += 9
    diagram.rule(diagram.y, theme.tint(theme.border, 0.6), kind="")
    for number, (operand, cells) in enumerate(zip(nest.operands, rows, strict=False)):
        diagram.y += 5
        name = ("→ " if number >= nest.inputs else "") + (operand.name if operand else "?")
        diagram.heading(name, short_type(operand.type) if operand else "", bold=False)
        if cells:
            diagram.row(cells)
    diagram.y += 8
    diagram.more(len(nest.maps) - len(rows), "operands")
    if nest.body:
        diagram.paragraph(f"body: {nest.body}")
    diagram.paragraph(_arithmetic(nest))
    return diagram


def _operand_cells(nest: LoopNest, number: int, theme: Theme) -> list[Cell]:
    map, operand = nest.maps[number], nest.operands[number]
    shape = parse_shape(operand.type) if operand else None
    sizes = (
        shape.dim_texts if shape and len(shape.dims or ()) == len(map.results) else ["?"] * len(map.results)
    )
    return [
        Cell(size, index, hue(theme, loop), dashed=loop is not None and nest.loops[loop].kind == "reduction")
        for size, index, loop in zip(sizes, index_texts(map, nest.letters), map.positions, strict=False)
    ]


def _arithmetic(nest: LoopNest) -> str:
    if nest.arithmetic_each == 0:
        return "no arithmetic"
    if nest.arithmetic is None:
        factors = [loop.letter if loop.extent is None else str(loop.extent) for loop in nest.loops]
        return f"{'·'.join((str(nest.arithmetic_each), *factors))} arithmetic ops"
    return f"{count_text(nest.arithmetic)} arithmetic ops"
