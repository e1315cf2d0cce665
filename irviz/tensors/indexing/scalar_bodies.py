"""What the scalar body of a structured op computes."""

import re
from collections import Counter

from irviz.ir import Module, Op, traits
from irviz.tensors.attributes import written
from irviz.tensors.op_kinds import kind_of_name

_MULTIPLY_ADD = {("mulf", "addf"), ("muli", "addi"), ("andi", "ori"), ("mul", "add")}
_FREE = frozenset(("constant", "index", "extract", "load"))
_SHORT_FORM = re.compile(r"(?:\bapplies|\{)\s*\w+\.(\w+)\s*(?:across|\{|\})")


def body_ops(module: Module, op: Op) -> list[str]:
    """The names of the body's ops, without their dialects. Short forms, as `{ arith.addf }`, count too."""
    children = list(module.children(op))
    if not children and (short_form := _SHORT_FORM.search(written(module, op))):
        return [short_form[1]]
    return [_short(child) for child in children if child.name not in traits.TERMINATOR]


def summary(names: list[str]) -> str:
    """`mulf, addf`, or `3 mulf, addf, exp`."""
    counts = Counter(name for name in names if name != "constant")
    return ", ".join(name if count == 1 else f"{count} {name}" for name, count in counts.items())


def arithmetic(names: list[str]) -> int:
    """The arithmetic ops that one run of the body does. Casts and loads are not counted."""
    return sum(
        2 if name == "fma" else 1 for name in names if name not in _FREE and kind_of_name(name) != "cast"
    )


def multiplies_and_adds(module: Module, op: Op) -> bool:
    """The body yields `out + a * b`, give or take casts and the order of the operands."""
    arguments, yielded = _arguments_and_yielded(module, op)
    if len(arguments) != 3 or len(yielded) != 1:
        return False

    def uncast(value: int) -> int:
        seen = set()
        while (cast := module.defining_op(value)) and kind_of_name(cast.name) == "cast" and cast.operands:
            if value in seen:
                break
            seen.add(value)
            value = cast.operands[0]
        return value

    if (add := module.defining_op(uncast(yielded[0]))) is None:
        return False
    terms = [uncast(value) for value in add.operands]
    if _short(add) == "fma":
        return terms[2:] == arguments[2:] and set(terms[:2]) == set(arguments[:2])
    if len(terms) != 2 or arguments[2] not in terms:
        return False
    multiply = module.defining_op(terms[1 - terms.index(arguments[2])])
    if multiply is None or (_short(multiply), _short(add)) not in _MULTIPLY_ADD:
        return False
    return set(map(uncast, multiply.operands)) == set(arguments[:2])


def only_copies(module: Module, op: Op) -> bool:
    """The body yields its one input as it is."""
    arguments, yielded = _arguments_and_yielded(module, op)
    return len(arguments) == 2 and yielded == (arguments[0],)


def yielded_values(module: Module, op: Op) -> tuple[int, ...]:
    return _arguments_and_yielded(module, op)[1]


def _arguments_and_yielded(module: Module, op: Op) -> tuple[list[int], tuple[int, ...]]:
    blocks = module.blocks_of(op)
    body = list(module.ops_in(blocks[0].id)) if len(blocks) == 1 else []
    return ([value.id for value in blocks[0].arguments], body[-1].operands) if body else ([], ())


def _short(op: Op) -> str:
    return op.name.rpartition(".")[2]
