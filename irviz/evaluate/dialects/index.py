"""The `index` dialect, for a target whose indices have 64 bits."""

from irviz.evaluate.dialects.arith import BINARY, cast, compare_integers
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array

_AS_ARITH = {f"index.{name.removesuffix('i')}": name for name in BINARY if name.endswith("i")}


@meaning(*_AS_ARITH, broadcasts=True)
def binary(op: Node, a: Array, b: Array) -> Array:
    return BINARY[_AS_ARITH[op.name]](a, b)


@meaning("index.constant", "index.bool.constant", attributes="value", broadcasts=True)
def constant(op: Node) -> Array:
    return op.constant("value")


@meaning("index.cmp", attributes="pred", broadcasts=True)
def cmp(op: Node, a: Array, b: Array) -> Array:
    return compare_integers(op.word("pred"), a, b)


@meaning("index.casts", "index.castu", broadcasts=True)
def casting(op: Node, a: Array) -> Array:
    return cast("index_cast" if op.name == "index.casts" else "index_castui", a, op.type.element)


@meaning("index.sizeof", broadcasts=True)
def sizeof(op: Node) -> Array:
    return op.result(op.type.element.bits)
