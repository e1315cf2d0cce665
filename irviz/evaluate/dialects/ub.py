"""The `ub` dialect."""

from irviz.evaluate.errors import Undefined, Unknown
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array, Opaque


@meaning("ub.poison", attributes="value", broadcasts=True, any_type=True)
def poison(op: Node) -> Array | Opaque:
    if op.word("value", "#ub.poison") != "#ub.poison":
        raise Unknown("partial poison isn't implemented")
    if op.type.kind in ("opaque", "memref"):
        return Opaque(op.type.text, "poison")
    return Array.poisoned(op.type.sizes, op.type.element)


@meaning("ub.unreachable")
def unreachable(op: Node) -> None:
    raise Undefined("it was reached")
