"""The `cf` dialect."""

from irviz.evaluate.buffers import Value
from irviz.evaluate.errors import Undefined
from irviz.evaluate.node import Exit, Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array


@meaning("cf.br", any_type=True)
def br(op: Node, *values: Value) -> Exit:
    return Exit(values, op.record.successors[0])


@meaning("cf.cond_br", attributes="branch_weights", any_type=True)
def cond_br(op: Node, condition: Array, *values: Value) -> Exit:
    taken = 0 if int(condition) else 1
    return Exit(op.segments((condition, *values))[1 + taken], op.record.successors[taken])


@meaning("cf.switch", attributes="case_values case_operand_segments", any_type=True)
def switch(op: Node, flag: Array, *values: Value) -> Exit:
    _, default, passed = op.segments((flag, *values))
    cases = op.constant("case_values").data.tolist() if "case_values" in op.attributes else []
    if int(flag) not in cases:
        return Exit(default, op.record.successors[0])
    case = cases.index(int(flag))
    return Exit(op.segments(passed, "case_operand_segments")[case], op.record.successors[1 + case])


@meaning("cf.assert", attributes="msg")
def assert_(op: Node, condition: Array) -> None:
    """A run that aborts has no results to compare, like one that is undefined."""
    if not int(condition):
        raise Undefined(f"the assertion {op.text('msg'):.80} fails")
