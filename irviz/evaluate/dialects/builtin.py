"""The `builtin` dialect, and the other dialects' ops that only pass values out of a region."""

from collections.abc import Sequence

from irviz.evaluate.buffers import Buffer, Value
from irviz.evaluate.errors import Unknown
from irviz.evaluate.node import Exit, Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array, Type

_TERMINATORS = """
    affine.yield func.return linalg.yield memref.alloca_scope.return memref.atomic_yield scf.condition
    scf.forall.in_parallel scf.reduce scf.reduce.return scf.yield tensor.yield tosa.yield vector.yield
"""


@meaning(*_TERMINATORS.split(), any_type=True)
def yield_(op: Node, *values: Value) -> Exit:
    return Exit(values)


@meaning("builtin.unrealized_conversion_cast", any_type=True)
def conversion_cast(op: Node, *values: Value) -> Sequence[Value]:
    """Only a conversion knows what its casts mean. Those that can keep every bit are taken to."""
    if [type.text for type in op.operand_types] == [type.text for type in op.types]:
        return values
    if not values:
        return op.evaluator.call_unknown(op.name, op, values)
    if len(values) == len(op.types) == 1 and _keeps_bits(op.operand_types[0], op.type):
        (value,) = values
        if isinstance(value, Array) and op.type.admits(value.shape):
            return [op.result(value.data, value.poison)]
        if isinstance(value, Buffer) and value.element == op.type.element and op.type.admits(value.shape):
            return values
    before, after = (", ".join(type.text for type in types) for types in (op.operand_types, op.types))
    raise Unknown(f"a cast from {before:.60} to {after:.60} has no meaning of its own")


def _keeps_bits(source: Type, target: Type) -> bool:
    a, b = source.element, target.element
    same_element = a == b or (a.bits == b.bits and "float" not in (a.kind, b.kind))
    return source.kind == target.kind != "opaque" and same_element
