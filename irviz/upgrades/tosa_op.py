"""One TOSA op taken apart, to be written again in generic form."""

import re
from dataclasses import dataclass, field

from irviz.text.brackets import split_top_level
from irviz.text.floats import FLOATS
from irviz.text.regex import regex
from irviz.text.shaped_types import ShapedType
from irviz.text.syntax import VALUE
from irviz.upgrades.edits import NoUpgrade, OldText, read_dictionary, write_dictionary
from irviz.upgrades.numbers import integer_type, integers, limits

_RESULTS = regex(rf"(?:{VALUE}(?::\d+)?\s*,\s*)*{VALUE}(?::\d+)?\s*=\s*$")
_OPERANDS = regex(rf"\s*\(?\s*((?:{VALUE}\s*,?\s*)*+)\)?\s*")
_CLAUSE = re.compile(r"\s*(\w+)\s*[(<]")
_DICTIONARY = re.compile(r"\s*>?\s*<?\s*\{")
_INPUT_TYPES = re.compile(r"\s*>?\s*:\s*\(")
_RESULT_TYPES = re.compile(r"\s*->\s*(?:\(|[!\w.$]+(?:\s*<)?)")


@dataclass
class TosaOp:
    source: OldText
    start: int
    end: int
    results: str
    """`%0 = `, as written."""
    name: str
    operands: list[tuple[str, str]]
    """Each operand's name and type."""
    attributes: dict[str, str]
    clauses: dict[str, str]
    """What is in the brackets of the newest syntax: `axis(0)`, `mode<BILINEAR>`."""
    result_types: str
    added: list[str] = field(default_factory=list)
    """The ops that go just before this one."""

    def get(self, name: str, default: str = "") -> str:
        """An attribute with its aliases replaced."""
        return self.source.resolve(self.attributes.get(name, default))

    def take(self, name: str, default: str = "") -> str:
        """As `get`, and removes it."""
        return self.source.resolve(self.attributes.pop(name, default))

    def shape(self, operand: int | None = None) -> ShapedType:
        """Of an operand, or of the result."""
        type = self.result_types if operand is None else self.operands[operand][1]
        if not (shape := self.source.shape(type)):
            raise NoUpgrade(f"{type[:60]} is not a tensor")
        return shape

    def constant(self, operand: int, role: str) -> list[int]:
        if (attribute := self.source.constant(self.start, operand)) is None:
            raise NoUpgrade(f"its {role} must now be a constant")
        return integers(attribute)

    def add(
        self, name: str, attributes: dict[str, str], type: str, *operands: tuple[str, str]
    ) -> tuple[str, str]:
        """Put an op before this one; returns its result as an operand."""
        result = self.source.fresh_name()
        self.added.append(f"{result} = {_generic(name, list(operands), attributes, type)}")
        return result, type

    def add_shape(self, sizes: list[int]) -> tuple[str, str]:
        values = f"dense<{sizes or ''}> : tensor<{len(sizes)}xindex>"
        return self.add("tosa.const_shape", {"values": values}, f"!tosa.shape<{len(sizes)}>")

    def add_vector(
        self, role: str, numbers: list[int], element: str, unsigned: bool = False
    ) -> tuple[str, str]:
        """A constant that holds exactly these numbers. `unsigned` is how this op reads a signless one."""
        stored = integer_type(element)
        if not stored and element not in FLOATS:
            raise NoUpgrade(f"its {role} can't be written as {element[:60]}")
        least, greatest = limits(stored, unsigned) if stored else (0, 0)
        for number in numbers:
            if not least <= number <= greatest:
                raise NoUpgrade(f"its {role} must now be of type {element[:60]}, which can't be {number}")
        literal = numbers if stored else [0.0] * len(numbers)
        values = f"dense<{literal}> : tensor<{len(numbers)}x{stored.name if stored else element}>"
        return self.add("tosa.const", {"values": values}, f"tensor<{len(numbers)}x{element}>")

    def text(self) -> str:
        itself = self.results + _generic(self.name, self.operands, self.attributes, self.result_types)
        return " ".join([*self.added, itself])


def read_op(source: OldText, name: str, start: int, position: int) -> TosaOp | None:
    """The op whose name lies between these positions, if it is `operands clauses {…} : (types) -> types`."""
    code = source.code
    results = _RESULTS.search(code, max(0, start - 200), start)
    operands = _OPERANDS.match(code, position)
    if not operands:
        return None
    position, attributes, clauses = operands.end(), {}, {}
    while clause := _CLAUSE.match(code, position):
        if (end := source.closing(clause.end() - 1)) < 0:
            return None
        clauses[clause[1]], position = code[clause.end() : end].strip(), end + 1
    while opened := _DICTIONARY.match(code, position):
        if (end := source.closing(opened.end() - 1)) < 0:
            return None
        attributes.update(read_dictionary(code[opened.end() : end]))
        position = end + 1
    inputs = _INPUT_TYPES.match(code, position)
    if not inputs or (end := source.closing(inputs.end() - 1)) < 0:
        return None
    names, types = regex(VALUE).findall(operands[1]), split_top_level(code[inputs.end() : end])
    outputs = _RESULT_TYPES.match(code, end + 1)
    if not outputs or len(names) != len(types):
        return None
    end = source.closing(outputs.end() - 1) + 1 if outputs[0][-1] in "(<" else outputs.end()
    if end <= 0:
        return None
    result_types = code[outputs.start() : end].partition("->")[2].strip()
    typed = list(zip(names, types, strict=True))
    if result_types.startswith("(") and len(listed := split_top_level(result_types[1:-1])) == 1:
        result_types = listed[0]
    first = results.start() if results else start
    return TosaOp(source, first, end, code[first:start], name, typed, attributes, clauses, result_types)


def _generic(
    name: str, operands: list[tuple[str, str]], attributes: dict[str, str], result_types: str
) -> str:
    names, types = (", ".join(operand[part] for operand in operands) for part in (0, 1))
    return f'"{name}"({names}){write_dictionary(attributes)} : ({types}) -> {result_types}'
