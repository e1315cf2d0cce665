"""The table of old spellings, apart from TOSA's."""

import re
from collections.abc import Callable
from typing import NamedTuple

from irviz.text.brackets import split_top_level
from irviz.text.patterns import regex
from irviz.text.upgrades.edits import VALUE, integers, read_dictionary, shape_of, shaped, write_dictionary

Rewrite = Callable[[re.Match[str]], str | None]


class Rule(NamedTuple):
    names: str
    """The ops or attributes it is tried on, with spaces between."""
    old: re.Pattern[str]
    """Matched from the start of the name, or of the quote before it."""
    new: str | Rewrite
    reason: str
    """What the user is told; `{op}` is the old name."""


_OP = r"[\w.]++"
_OPERANDS = rf"(?:{VALUE}|[\s,()\[\]]|<\w+>)*+"
_DICTIONARY = r"\{((?:[^{}]|\{[^{}]*+\})*+)\}"
_TYPE = r"\w+<(?:->|[^<>]|<(?:->|[^<>]|<[^<>]*+>)*+>)*+>"


def _rule(names: str, old: str, new: str | Rewrite, reason: str) -> Rule:
    return Rule(names, regex(old), new, reason)


def _renamed(old: str, new: str) -> Rule:
    return _rule(old, rf'("?){_OP}', rf"\g<1>{new}", f"{old} is now {new}")


def _clauses(names: str, templates: dict[str, str], joined: str = " ", head: str = _OPERANDS) -> Rule:
    """Attributes that left the `{…}` dictionary for clauses of their own, which come in this order."""

    def rewrite(found: re.Match[str]) -> str | None:
        attributes = read_dictionary(found[2])
        values = {
            name: re.sub(r"\s*:\s*i64$", "", attributes.pop(name)) for name in templates if name in attributes
        }
        clauses = joined.join(templates[name].format(value) for name, value in values.items())
        return found[1] + clauses + write_dictionary(attributes) if clauses else None

    return _rule(names, rf"({_OP}{head}){_DICTIONARY}", rewrite, "{op} now has its attributes as clauses")


def _properties(names: str, *inherent: str) -> Rule:
    """Attributes that left the `{…}` dictionary for a `<{…}>` one."""

    def rewrite(found: re.Match[str]) -> str | None:
        attributes = read_dictionary(found[2])
        moved = {name: attributes.pop(name) for name in inherent if name in attributes}
        return (
            f"{found[1]}<{write_dictionary(moved).strip()}>{write_dictionary(attributes)}" if moved else None
        )

    return _rule(
        names, rf"({_OP}{_OPERANDS}){_DICTIONARY}", rewrite, "{op} now has its attributes as properties"
    )


def _elementwise(kinds: str, suffix: str = "") -> Rule:
    names = " ".join(f"linalg.{kind}" for kind in kinds.split())
    new = rf"linalg.elementwise <\1{suffix}>"
    return _rule(names, r"linalg\.(\w+)", new, "{op} is now a kind of linalg.elementwise")


def _transposed_matmul(found: re.Match[str]) -> str:
    batch = "b, " if found[1] else ""
    operands = ("k, m", "k, n", "m, n") if found[2] == "a" else ("m, k", "n, k", "m, n")
    maps = ", ".join(f"affine_map<({batch}m, n, k) -> ({batch}{each})>" for each in operands)
    return f"linalg.{found[1]}matmul indexing_maps = [{maps}]"


def _with_tensor_type(found: re.Match[str]) -> str | None:
    if not (shape := shape_of(found[3])):
        return None
    tensor = shaped("tensor", *shape)
    if found[1] == "tensor":
        return f"bufferization.to_tensor{found[2]}{found[3]} to {tensor}"
    return f"bufferization.to_buffer{found[2]}{tensor} to {found[3]}"


def _with_output_shape(found: re.Match[str]) -> str | None:
    shape = shape_of(found[3])
    if not shape or "?" in shape.dims:
        return None
    return f"{found[1]} output_shape [{', '.join(shape.dims)}]{found[2]}{found[3]}"


def _with_extracted_type(found: re.Match[str]) -> str | None:
    if not (shape := shape_of(found[3])):
        return None
    dims = shape.dims[len(split_top_level(found[2])) :]
    return f"{found[1]}{shaped('vector', dims, shape.element) if dims else shape.element} from {found[3]}"


def _splat_as_broadcast(found: re.Match[str]) -> str | None:
    shape = shape_of(found[2])
    return f"vector.broadcast{found[1]}{shape.element} to {found[2]}" if shape else None


def _segment_sizes(found: re.Match[str]) -> str:
    sizes = integers(found[2] or "")
    if found[2] and "[" not in found[2]:
        sizes *= int(found[3])
    return f"{found[1]}SegmentSizes = " + (f"array<i32: {', '.join(map(str, sizes))}>" if found[2] else "")


_TABLE = [
    _renamed("tensor.pack", "linalg.pack"),
    _renamed("tensor.unpack", "linalg.unpack"),
    _renamed("arith.maxf", "arith.maximumf"),
    _renamed("arith.minf", "arith.minimumf"),
    _renamed("llvm.mlir.null", "llvm.mlir.zero"),
    _rule(
        "operand_segment_sizes result_segment_sizes",
        r"(operand|result)_segment_sizes\s*=\s*(?:dense<([\d\s,\[\]]+)>\s*:\s*\w+<(\d{1,2})xi32>)?",
        _segment_sizes,
        "{op} is now in camel case",
    ),
    _clauses("memref.alloc memref.alloca vector.load vector.store", {"alignment": "alignment = {}"}),
    _clauses("memref.global", {"alignment": "alignment = {} "}, head=r'[\s\w"]*+@[^{}\n@]*+'),
    _clauses("memref.load memref.store", {"alignment": "alignment({})", "nontemporal": "nontemporal({})"}),
    _clauses("llvm.load llvm.store", {"alignment": "<alignment = {}>"}),
    _clauses(
        "vector.extract_strided_slice vector.insert_strided_slice",
        {"offsets": "offsets = {}", "sizes": "sizes = {}", "strides": "strides = {}"},
        ", ",
    ),
    _clauses("vector.scan", {"reduction_dim": "reduction_dim = {}", "inclusive": "inclusive = {}"}, ", "),
    _properties("bufferization.alloc_tensor", "memory_space"),
    _properties("tm_tensor.scatter", "dimension_map"),
    _rule(
        "llvm.fadd llvm.fsub llvm.fmul llvm.fdiv llvm.frem llvm.fneg",
        rf"({_OP}{_OPERANDS})\{{\s*fastmathFlags\s*=\s*#llvm\.(fastmath<[\w\s,]*>)\s*\}}",
        r"\1\2",
        "{op} now has its attributes as clauses",
    ),
    _elementwise("exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf"),
    _elementwise("add sub mul div div_unsigned powf select"),
    _elementwise("max min", "_signed"),
    _rule(
        "linalg.elementwise",
        rf"({_OP})\s+kind\s*=\s*#linalg\.elementwise_kind",
        r"\1 ",
        "{op} now has its kind without `kind=`",
    ),
    _rule(
        " ".join(f"linalg.{batch}matmul_transpose_{side}" for batch in ("", "batch_") for side in "ab"),
        r"linalg\.(batch_|)matmul_transpose_([ab])",
        _transposed_matmul,
        "{op} is now a matmul with indexing maps",
    ),
    _rule(
        "linalg.init_tensor",
        rf"{_OP}\s*\[([^\[\]]*+)\]",
        lambda found: f"tensor.empty({', '.join(re.findall(VALUE, found[1]))})",
        "{op} is now tensor.empty",
    ),
    _rule(
        "bufferization.to_tensor bufferization.to_memref",
        rf"bufferization\.to_(\w+)(\s+{VALUE}[\w\s]*+:\s*)(?=memref)({_TYPE})(?!\s*to\b)",
        _with_tensor_type,
        "{op} now names both its types, and to_memref is to_buffer",
    ),
    _renamed("bufferization.to_memref", "bufferization.to_buffer"),
    _rule(
        "tensor.expand_shape memref.expand_shape",
        rf"({_OP}\s+{VALUE}\s*\[[\d\s,\[\]]*\])(\s*(?:\{{[^{{}}]*+\}}\s*)?:\s*{_TYPE}\s*into\s*)({_TYPE})",
        _with_output_shape,
        "{op} now states its output_shape",
    ),
    _rule(
        "vector.extract",
        rf"({_OP}\s+{VALUE}\s*\[([^\[\]]*+)\]\s*:\s*)({_TYPE})(?!\s*from\b)",
        _with_extracted_type,
        "{op} now states its result type",
    ),
    _rule(
        "vector.splat",
        rf"{_OP}(\s+{VALUE}\s*:\s*)({_TYPE})",
        _splat_as_broadcast,
        "{op} is now vector.broadcast",
    ),
]

RULES: dict[str, list[Rule]] = {}
"""The rules for each name, of which the first that applies is used."""
for _each in _TABLE:
    for _name in _each.names.split():
        RULES.setdefault(_name, []).append(_each)
