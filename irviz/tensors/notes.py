"""The few short things worth showing on an op's card. No constant is decoded for them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from irviz.ir import Module, Op, traits
from irviz.tensors.attributes import integers, written
from irviz.tensors.computations import computation
from irviz.tensors.constants.search import constants_of
from irviz.tensors.encodings import encoding_name
from irviz.tensors.indexing.loops import INDEXED, loop_nest
from irviz.tensors.indexing.scalar_bodies import scalar_body
from irviz.tensors.indexing.windows import window, window_notes
from irviz.tensors.layouts.ops import READERS, RESHAPES, rearrangement
from irviz.tensors.op_kinds import kind_of_name
from irviz.tensors.shapes import parse_shape
from irviz.text.brackets import split_top_level
from irviz.text.regex import regex
from irviz.text.syntax import RESULTS, SYMBOL, VALUE, is_type, split_words
from irviz.text.wording import elide

_MAX_NOTE = 40
_SCALAR_BODIES = frozenset(("linalg.map", "linalg.reduce", "stablehlo.reduce", "mhlo.reduce", "tt.reduce"))
_AXIS_NAMES = ("axis", "dimension", "dim")
_INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
_PREDICATES = {
    "arith.cmpi": _INTEGER_PREDICATES,
    "arith.cmpf": _FLOAT_PREDICATES,
    "llvm.icmp": _INTEGER_PREDICATES,
    "llvm.fcmp": _FLOAT_PREDICATES,
    "comb.icmp": f"{_INTEGER_PREDICATES} ceq cne weq wne",
}
_AFFINE = frozenset(("affine.apply", "affine.min", "affine.max"))
_AFFINE_MAP = re.compile(r"affine_map\s*<\s*(\([^()]*\)\s*(?:\[[^\]]*\])?)\s*->\s*\(([^>]*)\)\s*>")
_KNOWN_DIALECTS = frozenset(
    ("builtin", "func", "scf", "cf", "affine", "linalg", "tensor", "tosa", "arith", "math", "bufferization")
)

_LONGEST_READ = 4000
_LONGEST_PORTS = 36
"""Inputs and outputs share a line up to this length."""
_HEAD = regex(rf'\s*(?:{RESULTS})?\s*("?)[\w$.]+')
_INITIALIZER = r'(?:\{\w++\} )?= #[\w.]++<(?:[\w:, ]++|"[^"\\]*+")*+>'
_NO_WORDS = regex(rf"(?:[\s,]++|{VALUE}|(?:private )?{SYMBOL}|{_INITIALIZER})*+(?::[^:@]*+)?")
"""Most ops, and a model's globals, have only names and types, and need not be cut into words."""
_WORD = re.compile(r'\w|"[^"]|-\d|<\w+>$|\[[\d, ]+\]$')
_ARGUMENT = re.compile(r"\([\w-]{1,16}\)")
_GROUP = re.compile(r"\(|\[[%#]")
"""The keyword before one says nothing by itself."""
_PORT = re.compile(r'((?:\w+ )?[\w$.]+|"[^"]*")\s*:|(@[\w$.]+)$')
_SETTING = re.compile(r'(?:#[\w.]+<(?:\w+ )?([\w ,|]+)>|("[^"]*"|-?[\d.e+-]+|\w+))(?: : \w+)?')
_FILLERS = frozenset(
    ("attributes", "attrs", "private", "public", "nested", "ins", "outs", "iter_args", "loc", "offset", "sym")
)
_JOINERS = frozenset(("to", "into", "in", "from", "step", "as", "of", "and", "with"))
_UNSAID = frozenset(("false", "none", "sym_name", "sym_visibility"))


def node_notes(module: Module, op: Op, limit: int = _MAX_NOTE) -> list[str]:
    """The few short things worth showing on the op's node."""
    notes = known_notes(module, op)
    if not (notes or _says_enough(op.name)):
        notes = _own_words(op)
    if op.operands and (change := _encoding_change(module, op)):
        notes.append(change)
    return [elide(note, limit) for note in notes if note]


def known_notes(module: Module, op: Op) -> list[str]:
    """Those that come from knowing what the op is."""
    notes = []
    if constants := list(constants_of(module, op).values())[:2]:
        notes = [constant.preview for constant in constants]
        if any(constant.has_two_readings for constant in constants):
            notes.append("read as packed bits")
    if not op.is_constant:
        notes += filter(None, _setting_notes(module, op))
    if op.name in _SCALAR_BODIES and (summary := scalar_body(module, op).summary):
        notes.append(summary)
    return notes


@lru_cache(maxsize=4096)
def _says_enough(name: str) -> bool:
    """Whether what matters of such an op is among the known notes."""
    return name.partition(".")[0] in _KNOWN_DIALECTS or name in READERS or name in traits.CONSTANT


def _setting_notes(module: Module, op: Op) -> Sequence[str]:
    if op.name in RESHAPES:
        return []  # its shapes say it all
    if op.name == "linalg.elementwise":
        return [computation(module, op).name]
    if op.name in _AFFINE:
        return [_affine_map(module, op)]
    if op.name in _PREDICATES:
        return [_predicate(module, op)]
    if moved := rearrangement(module, op):
        return [" ".join([moved.kind, *moved.notes])] if op.name == "linalg.generic" else moved.notes
    if slid := window(module, op):
        return window_notes(module, op, slid)
    if op.name in INDEXED and (nest := loop_nest(module, op)):
        elementwise = all(map == nest.maps[-1] for map in nest.maps)
        return ["" if elementwise else f"{nest.title} {nest.einsum}".strip(), nest.body]
    has_axis = op.name.startswith(("tosa.", "linalg.softmax")) or op.attribute(*_AXIS_NAMES)
    if has_axis and (axis := integers(module, op, *_AXIS_NAMES)):
        return [f"axis {','.join(map(str, axis))}"]
    return []


def _affine_map(module: Module, op: Op) -> str:
    """A long one loses the list of its dimensions, which are the op's operands in order."""
    found = _AFFINE_MAP.search(op.attribute("map") or written(module, op))
    if not found:
        return ""
    whole = " ".join(f"{found[1].strip()} → {found[2]}".split())
    return whole if len(whole) <= _MAX_NOTE else " ".join(found[2].split())


def _encoding_change(module: Module, op: Op) -> str:
    """`#blocked → #mma`, for an op that changes nothing else of its operand's type."""
    operand = module.find_value(op.operands[0])
    if len(op.results) != 1 or not operand:
        return ""
    old, new = parse_shape(operand.type), parse_shape(op.results[0].type)
    if not (old and new):
        return ""
    if old.extra == new.extra:
        return "to the same layout" if op.name.endswith("convert_layout") and old == new else ""
    if old.label != new.label:
        return ""
    if len(op.operands) > 1 and kind_of_name(op.name) not in ("layout", "cast"):
        return ""
    before, after = (encoding_name(module.history, value.type) for value in (operand, op.results[0]))
    if "strides" in before + after or not (before and after):
        return "" if after else f"drops {before}"  # the result's type says the rest
    return f"{before} → {after}" if len(before + after) < _MAX_NOTE - 3 else f"from {before}"


def _predicate(module: Module, op: Op) -> str:
    names = _PREDICATES[op.name].split()
    number = re.match(r"\d{1,2}\b", op.attribute("predicate") or "")
    if number and int(number[0]) < len(names):
        return names[int(number[0])]
    word = re.search(r'cmp[if]?\s+(?:bin )?"?(\w+)', written(module, op))
    return word[1] if word else ""


def _own_words(op: Op) -> list[str]:
    """What is left of its syntax without values, types and symbols: `eq`, `from 4`, `"u"`, `(clock, by)`.

    Of generic form, that is its short properties.
    """
    head = _HEAD.match(op.text[0]) if op.text else None
    if not (op.text and head) or head[1]:
        return _settings(op.properties or (op.attributes if head else ()))
    if _NO_WORDS.fullmatch(op.text[0], head.end(), _LONGEST_READ):
        return []
    words = split_words(op.text[0][head.end() : _LONGEST_READ].removesuffix("{"))
    notes: list[list[str]] = [[]]
    is_type_list = False
    for (previous, word), following in zip(pairwise(["", *words]), [*words[1:], ""], strict=False):
        is_type_list |= word == ":"
        if word[0] == "(" and (ports := _ports(word)):
            listed = f"({', '.join(ports)})"
            if previous == "->" and len(notes) > 1 and len("".join(notes[-2]) + listed) < _LONGEST_PORTS:
                notes[-2] += ["→", listed]
            else:
                notes += [["→"] * (previous == "->") + [listed], []]
        elif is_type_list or word in _FILLERS or is_type(word) or previous == "=":
            continue
        elif following == "=":
            notes += [_settings(((word, op.attribute(word) or ""),)), []]
        elif word in (*_JOINERS, "x") and following and (following[:1] in "%@^([" or is_type(following)):
            continue
        elif word.isidentifier() and _ARGUMENT.fullmatch(following):
            notes[-1].append(word + following)
        elif _WORD.match(word) and not (word.isidentifier() and _GROUP.match(following)):
            notes[-1].append(word)
    return [" ".join(note) for note in notes if not _JOINERS.issuperset(note)]


def _ports(group: str) -> list[str]:
    """The names in `(clock: %c: i1, by: %b: i4)` or `(@f, %x)`."""
    return [
        port[1] or port[2] for item in split_top_level(group[1:-1]) if (port := _PORT.match(item.strip()))
    ]


def _settings(attributes: tuple[tuple[str, str], ...]) -> list[str]:
    notes = []
    for name, text in attributes:
        setting = _SETTING.fullmatch(text) if len(text) < _LONGEST_READ else None
        value = (setting[1] or setting[2]) if setting else ""
        if value and not is_type(value) and _UNSAID.isdisjoint((name, value)):
            is_flag = value in ("unit", "true")
            notes.append(name if is_flag else value if value[0] == '"' else f"{name} {value}")
        elif name.endswith("Names") and text.startswith('["'):
            notes.append("(" + text[1:_LONGEST_READ].rstrip("]").replace('"', "") + ")")
    return notes[:4]
