"""One TOSA op taken apart, to be written again in generic form."""

import re
from dataclasses import dataclass, field

from irviz.text.brackets import split_top_level
from irviz.text.patterns import regex
from irviz.text.upgrades.edits import VALUE, Source, read_dictionary, write_dictionary

_RESULTS = re.compile(rf"(?:{VALUE}(?::\d+)?\s*,\s*)*{VALUE}(?::\d+)?\s*=\s*$")
_OPERANDS = regex(rf"\s*\(?\s*((?:{VALUE}\s*,?\s*)*+)\)?\s*")
_DICTIONARY = re.compile(r"\s*<?\{")
_INPUT_TYPES = re.compile(r">?\s*:\s*\(")
_RESULT_TYPES = re.compile(r"\s*->\s*(?:\(|[!\w.]+<?)")


@dataclass
class TosaOp:
    source: Source
    start: int
    end: int
    results: str
    """`%0 = `, as written."""
    name: str
    operands: list[tuple[str, str]]
    """Each operand's name and type."""
    attributes: dict[str, str]
    result_types: str
    added: list[str] = field(default_factory=list)
    """The ops that go just before this one."""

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

    def add_vector(self, numbers: list[int], element: str) -> tuple[str, str]:
        type = f"tensor<{len(numbers)}x{element}>"
        literal = numbers if element.startswith(("i", "ui", "si")) else [float(each) for each in numbers]
        return self.add("tosa.const", {"values": f"dense<{literal}> : {type}"}, type)

    def text(self) -> str:
        itself = self.results + _generic(self.name, self.operands, self.attributes, self.result_types)
        return " ".join([*self.added, itself])


def read_op(source: Source, name: str, start: int, position: int) -> TosaOp | None:
    """The op whose name lies between these positions, if it is `operands {attributes} : (types) -> types`."""
    code = source.code
    results = _RESULTS.search(code, max(0, start - 200), start)
    operands = _OPERANDS.match(code, position)
    if not results or not operands:
        return None
    position, attributes = operands.end(), {}
    while opened := _DICTIONARY.match(code, position):
        if (end := source.closing(opened.end() - 1)) < 0:
            return None
        attributes.update(read_dictionary(code[opened.end() : end]))
        position = end + (2 if "<" in opened[0] else 1)
    inputs = _INPUT_TYPES.match(code, position)
    if not inputs or (end := source.closing(inputs.end() - 1)) < 0:
        return None
    names, types = re.findall(VALUE, operands[1]), split_top_level(code[inputs.end() : end])
    outputs = _RESULT_TYPES.match(code, end + 1)
    if not outputs or len(names) != len(types):
        return None
    end = source.closing(outputs.end() - 1) + 1 if outputs[0][-1] in "(<" else outputs.end()
    if end <= 0:
        return None
    result_types = code[outputs.start() : end].partition("->")[2].strip()
    typed = list(zip(names, types, strict=True))
    return TosaOp(source, results.start(), end, results[0], name, typed, attributes, result_types)


def _generic(
    name: str, operands: list[tuple[str, str]], attributes: dict[str, str], result_types: str
) -> str:
    names, types = (", ".join(operand[part] for operand in operands) for part in (0, 1))
    return f'"{name}"({names}){write_dictionary(attributes)} : ({types}) -> {result_types}'
