"""Implicit broadcasts: which element of each operand an elementwise op reads for an element of its result."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from irviz.ir import Module, Op, Value
from irviz.tensors.attributes import attribute
from irviz.tensors.shapes import Dims, Shape, parse_shape
from irviz.text.affine_maps import AffineMap, parse_maps

TOSA_BROADCASTS = """add sub mul div int_div intdiv pow maximum minimum equal greater greater_equal select
    bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor
    arithmetic_right_shift logical_left_shift logical_right_shift"""
_BY_SHAPES = {
    "tosa.": TOSA_BROADCASTS,
    "torch.aten.": """add.Tensor sub.Tensor mul.Tensor div.Tensor div.Tensor_mode pow.Tensor_Tensor maximum
        minimum eq.Tensor ne.Tensor lt.Tensor le.Tensor gt.Tensor ge.Tensor bitwise_and.Tensor
        bitwise_or.Tensor bitwise_xor.Tensor logical_and logical_or logical_xor remainder.Tensor fmod.Tensor
        atan2 where.self masked_fill.Scalar masked_fill.Tensor addcmul addcdiv lerp.Tensor""",
    "onnx.": "Add Sub Mul Div Pow Mod Max Min Sum Equal Less Greater And Or Xor Where",
    "ttir.": "add subtract multiply div pow maximum minimum eq ne lt le gt ge where",
    "chlo.broadcast_": "add subtract multiply divide power maximum minimum compare and or xor select",
}
_LIKE_NUMPY = frozenset(dialect + name for dialect, names in _BY_SHAPES.items() for name in names.split())
_BY_MAPS = frozenset(("linalg.generic", "linalg.elementwise"))

Reading = Literal["follows", "copied", "either"]
"""`either`: a `?` that follows the result's index, unless it is 1 at run time and is copied."""


class Column(NamedTuple):
    """What an operand has under one of the result's dimensions."""

    dim: int | None
    """None if it has no dimension there."""
    reading: Reading


class AlignedOperand(NamedTuple):
    value: Value
    shape: Shape
    columns: tuple[Column, ...]
    made_by: str
    """The name of the op that defines it, if one does."""

    @property
    def indices(self) -> list[str]:
        """Of the element that is read for the result's `d0`, `d1`, …."""
        texts = ["0"] * len(self.shape.dims or ())
        for number, (dim, reading) in enumerate(self.columns):
            if dim is not None and reading != "copied":
                texts[dim] = f"d{number}" + " or 0" * (reading == "either")
        return texts


class Alignment(NamedTuple):
    op: Op
    operands: tuple[AlignedOperand, ...]
    result: Shape

    @property
    def broadcasts(self) -> bool:
        """Is any element read more than once, or may it be?"""
        return any(
            column.reading != "follows" and size != 1
            for operand in self.operands
            for column, size in zip(operand.columns, self.result.dims or (), strict=True)
        )


def alignment(module: Module, op: Op) -> Alignment | None:
    """None for any other op, and where shapes are unranked or don't fit each other."""
    if op.name not in _LIKE_NUMPY and op.name not in _BY_MAPS:
        return None
    values = list(map(module.find_value, op.operands))
    if op.name in _BY_MAPS:
        return _by_maps(module, op, values, parse_maps(attribute(module, op, "indexing_maps") or "") or ())
    if attribute(module, op, "broadcast_dimensions"):  # chlo's, which need not align at the right
        return None
    if op.dialect in ("tosa", "ttir"):  # a shift or a destination may follow
        values = values[: 3 if op.name in ("tosa.select", "ttir.where") else 2]
    result = parse_shape(op.results[0].type) if op.results else None
    if not (result and result.dims and all(value and value.type for value in values)):
        return None
    shaped = [(value, shape) for value in values if value and (shape := parse_shape(value.type))]
    rank = len(result.dims)
    if any(shape.dims is None or len(shape.dims) > rank for _, shape in shaped):
        return None
    sizes = {value.id: (1,) * (rank - len(shape.dims or ())) + (shape.dims or ()) for value, shape in shaped}
    operands = []
    for value, shape in shaped:
        missing, columns = rank - len(shape.dims or ()), []
        for number, (size, wanted) in enumerate(zip(sizes[value.id], result.dims, strict=True)):
            if size not in (1, None) and wanted not in (size, None):
                return None
            # If no other operand can be longer, the result has this one's size.
            is_alone = wanted == 1 or all(each[number] == 1 for id, each in sizes.items() if id != value.id)
            reading: Reading = "follows"
            if number < missing or (size in (1, None) and not is_alone):
                reading = "either" if size is None else "copied"
            columns.append(Column(None if number < missing else number - missing, reading))
        operands.append(AlignedOperand(value, shape, tuple(columns), _made_by(module, value)))
    return Alignment(op, tuple(operands), result)


def _made_by(module: Module, value: Value) -> str:
    op = module.defining_op(value.id)
    return op.name if op else ""


def _by_maps(
    module: Module, op: Op, values: Sequence[Value | None], maps: Sequence[AffineMap]
) -> Alignment | None:
    """Each loop must be one dimension of the one result, and each other index a loop or a 0."""
    if not maps or len(maps) != len(values) or op.results[1:] or not all(values):
        return None
    *inputs, (_, result) = [(value, parse_shape(value.type)) for value in values if value]
    loops = maps[-1].positions
    if not (result and result.dims) or len(result.dims) != len(loops):
        return None
    if len(loops) != maps[-1].dims or set(loops) != set(range(len(loops))):
        return None
    operands = []
    for (value, shape), map in zip(inputs, maps, strict=False):
        if shape is not None:
            if (columns := _mapped_columns(shape.dims, map, loops)) is None:
                return None
            operands.append(AlignedOperand(value, shape, columns, _made_by(module, value)))
    return Alignment(op, tuple(operands), result)


def _mapped_columns(
    dims: Dims | None, map: AffineMap, loops: Sequence[int | None]
) -> tuple[Column, ...] | None:
    read = [loop for loop in map.positions if loop is not None]
    zeros = [dim for dim, index in enumerate(map.results) if index == "0"]
    if dims is None or not len(dims) == len(map.results) == len(set(read) & set(loops)) + len(zeros):
        return None
    columns = []
    for number, loop in enumerate(loops):
        # A map doesn't tie a 0 to a loop, so it stands where numpy would have it.
        beneath = number - len(loops) + len(dims)
        copied = Column(beneath if beneath in zeros else None, "copied")
        columns.append(Column(map.positions.index(loop), "follows") if loop in read else copied)
    return tuple(columns)
