"""Finding the constants that an op holds, in its attributes or in its custom syntax."""

import re
from functools import lru_cache
from weakref import WeakKeyDictionary

from irviz.ir import History, Module, Op, Problem, traits
from irviz.tensors.constants.constant import SHORT_TEXT, Constant
from irviz.tensors.elements import parse_element
from irviz.tensors.shapes import Shape, parse_shape
from irviz.text.brackets import closing
from irviz.text.regex import regex

_OPENINGS = ("dense", "sparse", "opaque", "array")
_OPENING = re.compile(r"(?<![\w.#!])(dense_resource|dense|sparse|opaque)\s*+<\s*+(?!tensor<|vector<)")
_DATA = regex(r'(?:[^">]++|"(?:[^"\\]++|\\.)*+")*+(?=>)')
_LONG_DATA_END = re.compile(r'[\]"](?=\s*>)')
_TYPE = re.compile(r"\s*:\s*((?:tensor|vector|memref|![\w.]+))\s*(<)?")
_ARRAY = re.compile(r"array\s*<\s*(\w+)\s*:?\s*")
_SCALAR = re.compile(r'(true|false|[-+]?\s*\d[\w.+-]*|"(?:[^"\\]|\\.)*")(?:\s*:\s*(\S+))?')
_RESOURCE = re.compile(r'("[^"]*"|[\w$.-]+)\s*:\s*"')
_ALIGNMENT = len("0x") + 8
"""A resource starts with its alignment, in four bytes."""

_VALUE_NAMES = ("value", "values", "initial_value")


_resources: WeakKeyDictionary[History, dict[str, tuple[int, int]]] = WeakKeyDictionary()


def constants_of(module: Module, op: Op) -> dict[str, Constant]:
    """The op's data by attribute name, its value first. Settings, such as a permutation, are left out."""
    found = {}
    for name, text in op.properties + op.attributes:
        if text.startswith(_OPENINGS):
            constant = read_constant(text, module.history, _declared_shape(op))
            if constant and not _is_setting(op, name, constant):
                found[name] = constant
        elif name == "value" and len(op.results) == 1 and not op.operands:
            constant = _scalar(text, op.results[0].type) if len(text) <= SHORT_TEXT else None
            if constant:
                found[name] = constant
    if len(found) > 1:
        return dict(sorted(found.items(), key=lambda entry: entry[0] not in _VALUE_NAMES))
    return _unnamed(module, op) if not found and _may_have_unnamed(op) else found


def constant_problems(module: Module) -> list[Problem]:
    """The input's constants whose data doesn't fit their types, each at its op."""
    return [
        Problem(f"{op.name}: {constant.problem}", op.line, op.column)
        for op in filter(may_have_elements, module.walk())
        for constant in constants_of(module, op).values()
        # A lone number in unknown syntax need not be of the result's type.
        if constant.form != "scalar" and not constant.is_slow_to_open and constant.problem
    ]


def may_have_elements(op: Op) -> bool:
    """A quick look. If not, `constants_of` finds a scalar at most."""
    for _, text in op.properties + op.attributes:
        if text.startswith(_OPENINGS):
            return True
    return _may_have_unnamed(op)


def _may_have_unnamed(op: Op) -> bool:
    head = op.text[0][:SHORT_TEXT] if op.text and not op.regions else ""
    return "dense" in head or "sparse" in head


def constant_value(module: Module, op: Op | None) -> Constant | None:
    """The constant that an op's result is."""
    if op is None or op.operands:
        return None
    return next(iter(constants_of(module, op).values()), None)


def read_constant(text: str, history: History | None = None, shape: Shape | None = None) -> Constant | None:
    """An attribute that is a number, an array or elements. `shape` is for elements that state no type.

    Without a history, a resource's data counts as elided.
    """
    if text.startswith("array"):
        return _array(text)
    if text.startswith(_OPENINGS):
        return _elements(text, 0, history, shape)
    return _scalar(text, None) if len(text) <= SHORT_TEXT else None


def _is_setting(op: Op, name: str, constant: Constant) -> bool:
    if name in _VALUE_NAMES:
        return False
    if name in traits.BOOKKEEPING or name.startswith(("static_", "mask_dim_sizes")):
        return True
    like_indices = constant.element.name == "i64" or constant.form == "array"
    return bool(op.operands) and like_indices and constant.integers is not None


def _unnamed(module: Module, op: Op) -> dict[str, Constant]:
    """Data that custom syntax gives no name, as in `memref.global @g : memref<2xf32> = dense<1.0>`."""
    if op.text and (opening := _OPENING.search(op.text[0], 0, SHORT_TEXT)):
        before = op.text[0][: opening.start()]
        in_string_or_dictionary = before.count('"') % 2 or before.count("{") > before.count("}")
        constant = _elements(op.text[0], opening.start(), module.history, _declared_shape(op))
        if constant and not in_string_or_dictionary:
            return {"value": constant}
    return {}


def _elements(text: str, at: int, history: History | None, declared: Shape | None) -> Constant | None:
    """The elements attribute that starts at this position."""
    if not (opening := _OPENING.match(text, at)):
        return None
    form, start = opening[1], opening.end()
    end = _data_end(text, start)
    if end is None or (shape := _shape_after(text, text.find(">", end) + 1) or declared) is None:
        return None
    if form == "dense_resource":
        span = resource_spans(history).get(text[start:end].strip('" ')) if history else None
        if not (history and span) or parse_element(shape.element).kind == "other":
            return Constant(form, "elided", shape, text, start, end)
        return Constant(form, "hex", shape, history.resources, *span)
    if form == "opaque" or text.startswith('"__elided__"', start):
        return Constant(form, "elided", shape, text, start, end)
    if form == "sparse":
        return Constant(form, "sparse", shape, text, start, end)
    return (_short_dense if len(text) <= SHORT_TEXT else Constant.of_literal)(form, shape, text, start, end)


_short_dense = lru_cache(maxsize=4096)(Constant.of_literal)
"""Models repeat their small constants. Long text stays out of caches: even hashing it would read it all."""


def _data_end(text: str, start: int) -> int | None:
    if len(text) - start > 4 * SHORT_TEXT and text[start] in '["':
        tail = _LONG_DATA_END.search(text, len(text) - SHORT_TEXT)
        if tail:
            return tail.end()
    if not (data := _DATA.match(text, start)):
        return None
    end = data.end()
    while end > start and text[end - 1].isspace():
        end -= 1
    return end


def _shape_after(text: str, position: int) -> Shape | None:
    type = _TYPE.match(text, position)
    return parse_shape(text[type.start(1) : closing(text, type.start(2)) + 1]) if type and type[2] else None


def _declared_shape(op: Op) -> Shape | None:
    """The type of data that is written without one: the op's result's, or a global's."""
    if op.results:
        return parse_shape(op.results[0].type)
    head = op.text[0][:SHORT_TEXT] if op.text else ""
    return parse_shape(op.attribute("type")) or _shape_after(head, max(head.find(":"), 0))


def _array(text: str) -> Constant | None:
    if not (array := _ARRAY.match(text)):
        return None
    start, end = array.end(), len(text) - 1
    length = text.count(",") + 1 if start < end else 0
    return Constant("array", "list", Shape("array", (length,), array[1]), text, start, end)


@lru_cache(maxsize=4096)
def _scalar(text: str, result_type: str | None) -> Constant | None:
    if not (scalar := _SCALAR.fullmatch(text)):
        return None
    literal = scalar[1]
    if literal.startswith('"'):
        type = "string"
    elif literal in ("true", "false"):
        type = "i1"
    elif parse_element(type := scalar[2] or result_type or "").kind == "other":
        is_integer = re.fullmatch(r"[-+]?\s*(\d+|0x\w+)", literal) and result_type != "!torch.float"
        type = "i64" if is_integer else "f64"
    return Constant("scalar", "single", Shape("scalar", (), type), text, 0, len(literal))


def resource_spans(history: History) -> dict[str, tuple[int, int]]:
    """Where each resource's hex digits are in the module's `{-# … #-}` text."""
    if (spans := _resources.get(history)) is None:
        spans, text, position = {}, history.resources, 0
        while (entry := _RESOURCE.search(text, position)) and (end := text.find('"', entry.end())) >= 0:
            if text.startswith("0x", entry.end()):
                spans[entry[1].strip('"')] = (min(entry.end() + _ALIGNMENT, end), end)
            position = end + 1
        _resources[history] = spans
    return spans
