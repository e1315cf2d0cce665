"""How large an op's shaped values are, and what gives their dynamic dimensions."""

from irviz.drawing.diagrams.builder import DiagramBuilder
from irviz.drawing.shapes import Drawing
from irviz.drawing.theme import Theme
from irviz.ir import Module, Op
from irviz.tensors.dynamic_sizes import dynamic_sizes
from irviz.tensors.encodings import encoding_name
from irviz.tensors.shapes import memory_strides, parse_shape, size_text
from irviz.text.wording import elide

_MAX_VALUES = 6


def draw_sizes(module: Module, op: Op, theme: Theme, length: int = 1) -> Drawing | None:
    """The results, then the operands, then the entry block's arguments. None if none has a shape."""
    arguments = module.block(op.regions[0][0]).arguments if op.regions and op.regions[0] else ()
    values = dict.fromkeys((*op.results, *map(module.find_value, op.operands), *arguments))
    shaped = [(value, shape) for value in values if value and (shape := parse_shape(value.type))]
    diagram = DiagramBuilder(theme)
    most = _MAX_VALUES * length
    for value, shape in shaped[:most]:
        diagram.y += 6 if diagram.y else 0
        diagram.heading(
            ("→ " if value.owner == op.id else "") + value.name, shape.label, bold=value.owner == op.id
        )
        diagram.paragraph(size_text(shape))
        if shape.element.startswith("!quant"):
            diagram.paragraph(shape.element[:200])
        if shape.kind == "memref" and shape.dims and "strided" not in shape.extra and "->" not in shape.extra:
            strides = ", ".join("?" if each is None else str(each) for each in memory_strides(shape))
            diagram.paragraph(f"strides [{strides}]")
        name = encoding_name(module.history, value.type)
        is_alias = name.startswith("#") and "strides" not in name and name != shape.extra
        diagram.paragraph(elide(f"{name} = {shape.extra}" if is_alias else shape.extra, 400))
        if producer := module.defining_op(value.id):
            for dim, size in dynamic_sizes(module, producer, producer.results.index(value)).items():
                diagram.paragraph(f"d{dim} is {size}", theme.accent)
    if len(shaped) > most:
        diagram.y += 6
        diagram.more(len(shaped) - most)
    return diagram.drawing("Sizes") if shaped else None
