"""The `func` dialect."""

from collections.abc import Sequence

from irviz.evaluate.buffers import Value
from irviz.evaluate.errors import Unknown
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Opaque

_HINTS = "arg_attrs res_attrs no_inline"


@meaning("func.call", attributes=f"callee {_HINTS}", any_type=True)
def call(op: Node, *arguments: Value) -> Sequence[Value]:
    return _call(op, op.word("callee"), arguments)


@meaning("func.constant", attributes="value", any_type=True)
def constant(op: Node) -> Opaque:
    return Opaque(op.type.text, "@" + op.word("value"))


@meaning("func.call_indirect", attributes=_HINTS, any_type=True)
def call_indirect(op: Node, callee: Opaque, *arguments: Value) -> Sequence[Value]:
    if not callee.source.startswith("@"):
        return op.evaluator.call_unknown(callee.source, op, arguments)
    return _call(op, callee.source[1:], arguments)


def _call(op: Node, name: str, arguments: Sequence[Value]) -> Sequence[Value]:
    callee = op.evaluator.symbol(op, name)
    if callee.name != "func.func":
        raise Unknown(f"calling a {callee.name} isn't implemented")
    if any(callee.record.regions):
        return op.evaluator.call_function(callee.record, arguments)
    return op.evaluator.call_unknown(f"@{name}", op, arguments)
