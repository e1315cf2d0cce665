"""What the scalar body of a structured op computes."""

import re
from collections import Counter
from typing import NamedTuple

from irviz.ir import Module, Op, traits
from irviz.tensors.attributes import written
from irviz.tensors.op_kinds import kind_of_name

_MULTIPLY_ADD = {("mulf", "addf"), ("muli", "addi"), ("andi", "ori"), ("mul", "add")}
_FREE = frozenset(("constant", "index", "extract", "load"))
_SHORT_FORM = re.compile(r"(?:\bapplies|\{)\s*\w+\.(\w+)\s*(?:across|\{|\})")


class ScalarBody(NamedTuple):
    names: list[str]
    """Of its ops, without their dialects or the terminator."""
    arguments: list[int]
    yielded: tuple[int, ...]

    @property
    def summary(self) -> str:
        """`mulf, addf`, or `3 mulf, addf, exp`."""
        counts = Counter(name for name in self.names if name != "constant")
        return ", ".join(name if count == 1 else f"{count} {name}" for name, count in counts.items())

    @property
    def computing(self) -> list[str]:
        """The names of the ops that do arithmetic, which casts and loads don't."""
        return [name for name in self.names if name not in _FREE and kind_of_name(name) != "cast"]

    @property
    def arithmetic(self) -> int:
        """What one run does."""
        return len(self.computing) + self.names.count("fma")

    @property
    def only_copies(self) -> bool:
        """It yields its one input as it is."""
        return len(self.arguments) == 2 and self.yielded == (self.arguments[0],)


def scalar_body(module: Module, op: Op) -> ScalarBody:
    """Short forms, as `{ arith.addf }`, count too."""
    children, blocks = list(module.children(op)), module.blocks_of(op)
    if not children:
        short_form = _SHORT_FORM.search(written(module, op))
        return ScalarBody([short_form[1]] if short_form else [], [], ())
    names = [child.mnemonic for child in children if child.name not in traits.TERMINATOR]
    if len(blocks) > 1:
        return ScalarBody(names, [], ())
    return ScalarBody(names, [value.id for value in blocks[0].arguments], children[-1].operands)


def multiplies_and_adds(module: Module, body: ScalarBody) -> bool:
    """The body yields `out + a * b`, give or take casts and the order of the operands."""
    _, arguments, yielded = body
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
    if add.mnemonic == "fma":
        return terms[2:] == arguments[2:] and set(terms[:2]) == set(arguments[:2])
    if len(terms) != 2 or arguments[2] not in terms:
        return False
    multiply = module.defining_op(terms[1 - terms.index(arguments[2])])
    if multiply is None or (multiply.mnemonic, add.mnemonic) not in _MULTIPLY_ADD:
        return False
    return set(map(uncast, multiply.operands)) == set(arguments[:2])
