"""The table of spellings that changed, apart from TOSA's."""

import re
from collections.abc import Callable
from typing import NamedTuple

from irviz.tensors.indexing.einsums import maps_of
from irviz.tensors.indexing.loops import NAMED
from irviz.text.affine_maps import map_of
from irviz.text.brackets import STRING, split_top_level
from irviz.text.regex import regex
from irviz.text.shaped_types import ShapedType
from irviz.text.syntax import SYMBOL, VALUE
from irviz.upgrades.edits import (
    NEWEST,
    RELEASED,
    TYPE,
    Edit,
    NoUpgrade,
    OldText,
    read_dictionary,
    write_dictionary,
)
from irviz.upgrades.numbers import integer, integers

Rewrite = Callable[[re.Match[str], OldText], str | None]


class Rule(NamedTuple):
    names: str
    """The ops or attributes it is tried on, with spaces between."""
    old: str
    """Matched from the start of the name, or of the quote before it."""
    new: str | Rewrite
    reason: str
    """What the user is told; `{op}` is the old name."""
    versions: tuple[int, ...] = (RELEASED, NEWEST)
    """Those that need it."""
    gone: bool = False
    """These versions have no op of that name, so the user is told of one that no rule fits."""


def upgrade_by_table(source: OldText, name: str, start: int, version: int) -> Edit | None:
    """The first rule that fits is used."""
    rules = [rule for rule in _RULES.get(name, ()) if version in rule.versions]
    for rule in rules:
        found = regex(rule.old).match(source.code, start)
        if found and (
            new := found.expand(rule.new) if isinstance(rule.new, str) else rule.new(found, source)
        ):
            return Edit(start, found.end(), new, [rule.reason.format(op=name)])
    if any(rule.gone for rule in rules):
        raise NoUpgrade("the op is gone, and there is a rule only for its usual custom syntax")
    return None


_OP = r"[\w.]++"
_UP_TO_DICTIONARY = rf'(?:[^{{}}:"]|{STRING})*+'
_ENTRIES = rf'(?:[^{{}}"]|{STRING}|\{{(?:[^{{}}"]|{STRING}|\{{[^{{}}]*+\}})*+\}})*+'
_DICTIONARY = rf"\{{({_ENTRIES})\}}"
_ANY_DICTIONARY = rf"\s*+(?:\{{{_ENTRIES}\}}\s*+)?+"
_INITIAL_VALUE = rf'=\s*+\w++\s*+(?:<(?:[^<>"]++|{STRING})*+>)?+\s*+'
_GLOBAL = rf'[\s\w"]*+{SYMBOL}\s*+:\s*+{TYPE}\s*+(?:{_INITIAL_VALUE})?+'
_CLAUSES = "{op} now has its attributes as clauses"


def _renamed(old: str, new: str) -> Rule:
    return Rule(old, rf'("?){_OP}', rf"\g<1>{new}", f"{old} is now {new}")


def _clause_value(attribute: str) -> str:
    """Clauses take plain numbers, where a dictionary also took types, aliases and hexadecimal."""
    if attribute in ("true", "false"):
        return attribute
    return str(integers(attribute) if attribute.startswith("[") else integer(attribute))


def _clauses(names: str, templates: dict[str, str], joined: str = " ", head: str = _UP_TO_DICTIONARY) -> Rule:
    """Attributes that left the `{…}` dictionary for clauses of their own, which come in this order."""

    def rewrite(found: re.Match[str], source: OldText) -> str | None:
        attributes = read_dictionary(found[2])
        clauses = joined.join(
            template.format(_clause_value(source.resolve(attributes.pop(name))))
            for name, template in templates.items()
            if name in attributes
        )
        return f"{found[1].rstrip()} {clauses}{write_dictionary(attributes)}" if clauses else None

    return Rule(names, rf"({_OP}{head}){_DICTIONARY}", rewrite, _CLAUSES, (NEWEST,))


def _properties(names: str, inherent: str) -> Rule:
    """Attributes that left the `{…}` dictionary for a `<{…}>` one."""

    def rewrite(found: re.Match[str], source: OldText) -> str | None:
        attributes = read_dictionary(found[2])
        moved = {name: attributes.pop(name) for name in inherent.split() if name in attributes}
        return (
            f"{found[1]}<{write_dictionary(moved).strip()}>{write_dictionary(attributes)}" if moved else None
        )

    reason = "{op} now has its attributes as properties"
    return Rule(names, rf"({_OP}{_UP_TO_DICTIONARY})(?<!<){_DICTIONARY}", rewrite, reason, (NEWEST,))


def _fast_math(found: re.Match[str], source: OldText) -> str | None:
    attributes = read_dictionary(found[2])
    flags = source.resolve(attributes.pop("fastmathFlags", ""))
    return found[1] + flags.removeprefix("#llvm.") + write_dictionary(attributes) if flags else None


def _elementwise(kinds: str, suffix: str = "") -> Rule:
    def rewrite(found: re.Match[str], source: OldText) -> str:
        shapes = [source.shape(type) for type in [*split_top_level(found[2]), found[3]]]
        ranks = [len(shape.dims) if shape else 0 for shape in shapes]
        new = f"linalg.elementwise <{found[1]}{suffix}>"
        if len(set(ranks)) == 1:
            return new
        # The named ops broadcast an operand of rank 0 without being asked.
        maps = (map_of(ranks[-1], range(ranks[-1] if rank else 0)).text for rank in ranks)
        return f"{new} indexing_maps = [{', '.join(maps)}]"

    operands = rf"ins\s*+\([^:]*+:((?:\s*+{TYPE}\s*+,?)++)\)\s*+outs\s*+\([^:]*+:\s*+({TYPE})"
    return Rule(
        " ".join(f"linalg.{kind}" for kind in kinds.split()),
        rf"linalg\.(\w++)(?={_ANY_DICTIONARY}{operands})",
        rewrite,
        "{op} is now a kind of linalg.elementwise",
        (NEWEST,),
        gone=True,
    )


def _transposed_matmul(found: re.Match[str], source: OldText) -> str:
    maps = ", ".join(map.text for map in maps_of(NAMED[found[0]]))
    return f"linalg.{found[1]}matmul indexing_maps = [{maps}]"


def _shape(source: OldText, type: str) -> ShapedType:
    if not (shape := source.shape(type)):
        raise NoUpgrade(f"irviz can't tell the shape of {type[:60]}")
    return shape


def _with_tensor_type(found: re.Match[str], source: OldText) -> str:
    tensor = _shape(source, found[3]).as_tensor
    if found[1] == "tensor":
        return f"bufferization.to_tensor{found[2]}{found[3]} to {tensor}"
    return f"bufferization.to_buffer{found[2]}{tensor} to {found[3]}"


def _with_output_shape(found: re.Match[str], source: OldText) -> str:
    dims = _shape(source, found[3]).dims
    if "?" in dims:
        raise NoUpgrade("it must now state its output_shape, and a size is dynamic")
    return f"{found[1]} output_shape [{', '.join(dims)}]{found[2]}{found[3]}"


def _with_extracted_type(found: re.Match[str], source: OldText) -> str:
    shape = _shape(source, found[3])
    dims = shape.dims[len(split_top_level(found[2])) :]
    return f"{found[1]}{shape._replace(dims=dims).text if dims else shape.element} from {found[3]}"


def _splat_as_broadcast(found: re.Match[str], source: OldText) -> str:
    return f"vector.broadcast{found[1]}{_shape(source, found[2]).element} to {found[2]}"


def _segment_sizes(found: re.Match[str], source: OldText) -> str:
    return f"{found[1]}array<i32: {', '.join(map(str, integers(found[2])))}>"


_TABLE = [
    _renamed("tensor.pack", "linalg.pack"),
    _renamed("tensor.unpack", "linalg.unpack"),
    _renamed("arith.maxf", "arith.maximumf"),
    _renamed("arith.minf", "arith.minimumf"),
    _renamed("llvm.mlir.null", "llvm.mlir.zero"),
    Rule(
        "operand_segment_sizes result_segment_sizes",
        rf"(\w++\s*+=\s*+)(dense<[^<>]*+>\s*+:\s*+{TYPE})",
        _segment_sizes,
        "{op} is now an array",
    ),
    _clauses("memref.alloc memref.alloca", {"alignment": "alignment = {}"}),
    _clauses("vector.load vector.store", {"alignment": "alignment = {}", "nontemporal": "nontemporal = {}"}),
    _clauses("memref.global", {"alignment": "alignment = {} "}, head=_GLOBAL),
    _clauses("memref.load memref.store", {"alignment": "alignment({})", "nontemporal": "nontemporal({})"}),
    _clauses(
        "vector.extract_strided_slice vector.insert_strided_slice",
        {"offsets": "offsets = {}", "sizes": "sizes = {}", "strides": "strides = {}"},
        ", ",
    ),
    _clauses("vector.scan", {"reduction_dim": "reduction_dim = {}", "inclusive": "inclusive = {}"}, ", "),
    _properties(
        "llvm.load llvm.store", "alignment nontemporal access_groups alias_scopes noalias_scopes tbaa"
    ),
    _properties("bufferization.alloc_tensor", "memory_space"),
    _properties("tm_tensor.scatter", "dimension_map"),
    Rule(
        "llvm.fadd llvm.fsub llvm.fmul llvm.fdiv llvm.frem llvm.fneg",
        rf"({_OP}{_UP_TO_DICTIONARY}){_DICTIONARY}",
        _fast_math,
        _CLAUSES,
        (NEWEST,),
    ),
    _elementwise("exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf"),
    _elementwise("add sub mul div div_unsigned powf select"),
    _elementwise("max min", "_signed"),
    Rule(
        "linalg.elementwise",
        rf"({_OP})\s+kind\s*=\s*#linalg\.elementwise_kind",
        r"\1 ",
        "{op} now has its kind without `kind=`",
        (NEWEST,),
    ),
    Rule(
        "linalg.elementwise",
        rf"({_OP})\s*(?=<)",
        r"\1 kind=#linalg.elementwise_kind",
        "{op} has its kind after `kind=` in that version",
        (RELEASED,),
    ),
    Rule(
        " ".join(f"linalg.{batch}matmul_transpose_{side}" for batch in ("", "batch_") for side in "ab"),
        r"linalg\.(batch_|)matmul_transpose_[ab]",
        _transposed_matmul,
        "{op} is now a matmul with indexing maps",
        gone=True,
    ),
    Rule(
        "linalg.init_tensor",
        rf"{_OP}\s*\[([^\[\]]*+)\]",
        lambda found, _: f"tensor.empty({', '.join(regex(VALUE).findall(found[1]))})",
        "{op} is now tensor.empty",
        gone=True,
    ),
    Rule(
        "bufferization.to_tensor bufferization.to_memref",
        rf"bufferization\.to_(\w++)(\s++{VALUE}[\w\s]*+{_ANY_DICTIONARY}:\s*+)({TYPE})(?!\s*+(?:to\b|->))",
        _with_tensor_type,
        "{op} now names both its types, and to_memref is to_buffer",
    ),
    _renamed("bufferization.to_memref", "bufferization.to_buffer"),
    Rule(
        "tensor.expand_shape memref.expand_shape",
        rf"({_OP}\s+{VALUE}\s*\[[\d\s,\[\]]*\])({_ANY_DICTIONARY}:\s*{TYPE}\s*into\s*)({TYPE})",
        _with_output_shape,
        "{op} now states its output_shape",
    ),
    Rule(
        "vector.extract",
        rf"({_OP}\s+{VALUE}\s*\[([^\[\]]*+)\]{_ANY_DICTIONARY}:\s*+)({TYPE})(?!\s*from\b)",
        _with_extracted_type,
        "{op} now states its result type",
    ),
    Rule(
        "vector.splat",
        rf"{_OP}(\s+{VALUE}{_ANY_DICTIONARY}:\s*+)({TYPE})",
        _splat_as_broadcast,
        "{op} is now vector.broadcast",
        gone=True,
    ),
    Rule("vector.splat", rf'"{_OP}"', '"vector.broadcast"', "{op} is now vector.broadcast"),
]

_RULES: dict[str, list[Rule]] = {}
for _each in _TABLE:
    for _name in _each.names.split():
        _RULES.setdefault(_name, []).append(_each)
