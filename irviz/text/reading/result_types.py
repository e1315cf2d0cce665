"""Result types that custom syntax leaves to be understood. Where habits disagree, the type stays unknown.

A few well-known ops have a rule by their full name, some more by the part after the dialect, and every other
op is judged by comparing the types that it lists with those of its operands.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from irviz.text.brackets import split_top_level
from irviz.text.reading.templates import Template, Types
from irviz.text.regex import regex
from irviz.text.shaped_types import ShapedType, split_shaped
from irviz.text.syntax import is_type

Rule = Callable[[Template, Types], Types]
"""From an op's template and its operands' types to its results' types; a single one stands for them all."""

_WRAPPER = regex(r"(?:![\w$.]++|complex|tuple)<")
_POINTER = regex(r"!tt\.ptr<([^<>,]++)[^<>]*+>")
_AGGREGATE = regex(r'(?:!llvm\.)?(?:array<\d++ x (.+)>|struct<(?:"[^"]*+", )?(?:packed )?\((.*)\)>)')
_DEEPEST_MEMBER = 16
_CHANGES_TYPE = regex(
    r"(?:^|[._])(?:cmp\w*|compare|eq|ne|neq|lt|le|gt|ge|is|has|test|load|read|get|extract\w*|create|await"
    r"|size|len|length|count|num|shape|to|from|cast|concat|parity|reduce|wrap|unwrap|ptr|pointer)(?:$|[._])"
    r"|Equal|Less|Greater|^Is|rdered$"
)


def infer_results(name: str, template: Template, operands: Types, count: int) -> Types:
    """One type or None for each result."""
    dialect, _, mnemonic = name.partition(".")
    types: Types
    if template.tied_results:
        tied = dict(template.tied_results)
        types = tuple(operands[tied[result]] if result in tied else None for result in range(count))
    elif template.is_async:
        token = "!gpu.async.token" if dialect == "gpu" else None
        types = (*template.listed_types[: count - 1], token)
    elif rule := _rule_for(name):
        types = rule(template, operands)
        types *= count if len(types) == 1 else 1
    else:
        types = _by_shape(template, operands, count, may_keep_type=not _CHANGES_TYPE.search(mnemonic))
    return types if len(types) == count else (None,) * count


@lru_cache(maxsize=4096)
def _rule_for(name: str) -> Rule | None:
    by_family = (rule for family, rule in _BY_FAMILY.items() if re.match(family, name))
    return _BY_NAME.get(name) or _BY_MNEMONIC.get(name.partition(".")[2]) or next(by_family, None)


def _by_shape(template: Template, operands: Types, count: int, may_keep_type: bool = True) -> Types:
    listed = template.listed_types
    if not operands or not listed:
        return listed
    known = set(operands)
    if template.has_predicate or None in listed:
        return ()
    if None not in known and len(unexplained := tuple(t for t in listed if t not in known)) == count:
        # The listed types that no operand has can only be those of the results.
        return unexplained
    if not may_keep_type or template.subscript:
        return ()
    if len(operands) == 1 and _WRAPPER.match(listed[0] or ""):
        # As likely as not, the op takes something out of a wrapper such as `!async.value<f32>`.
        return ()
    return listed if known <= {listed[0], None} or operands == listed else ()


def _listed_shape(template: Template) -> ShapedType | None:
    """Of the first listed type, if that is a tensor, a memref or a vector."""
    shaped = split_shaped(template.listed_types[0]) if template.listed_types else None
    return shaped if shaped and not shaped.kind.startswith("!") else None


def _always(type: str) -> Rule:
    return lambda template, operands: (type,)


def _first(template: Template, operands: Types) -> Types:
    return template.listed_types[:1]


def _last(template: Template, operands: Types) -> Types:
    return template.listed_types[-1:]


def _constant(template: Template, operands: Types) -> Types:
    is_boolean = dict(template.attributes).get("value") in ("true", "false")
    return template.listed_types[-1:] or (("i1",) if is_boolean else ())


def _arith_constant(template: Template, operands: Types) -> Types:
    """A number with no type is 64 bits wide."""
    value = dict(template.attributes).get("value", "")
    if template.listed_types or not value.lstrip("-")[:1].isdigit():
        return _constant(template, operands)
    return ("f64" if "." in value else "i64",)


def _comparison(template: Template, operands: Types) -> Types:
    """`i1`, in the shape of the operands."""
    if len(template.listed_types) != 1 or not (type := template.listed_types[0]):
        return ()
    if shaped := _listed_shape(template):
        return (shaped._replace(element="i1").text,)
    return ("i1",) if not type.startswith("!") or type.startswith("!llvm.ptr") else ()


def _element(template: Template, operands: Types) -> Types:
    return (shaped.element,) if (shaped := _listed_shape(template)) else ()


def _loaded(template: Template, operands: Types) -> Types:
    if not template.subscript:
        return _by_shape(template, operands, 1, may_keep_type=False)
    if len(template.listed_types) != 1:
        return _last(template, operands) if len(template.listed_types) == 2 else ()
    # Indices are scalars; with vectors of them the op gathers, and gives no single element.
    is_indexed = all(type in ("index", "i32", "i64", None) for type in operands[1:])
    return (
        _element(template, operands)
        if is_indexed and operands[:1] in ((None,), template.listed_types)
        else ()
    )


def _extracted(template: Template, operands: Types) -> Types:
    """An element, unless it comes from a vector, whose rows can be extracted too."""
    is_vector = any(type and type.startswith("vector<") for type in template.listed_types)
    return () if is_vector else _loaded(template, operands)


def _pointed_at(template: Template, operands: Types) -> Types:
    """Triton's `load` lists its pointers, and gives what they point at."""
    type = template.listed_types[0] if len(template.listed_types) == 1 else None
    return (_POINTER.sub(r"\1", type),) if type and _POINTER.search(type) else ()


def _member(template: Template, operands: Types) -> Types:
    """The part of an LLVM struct or array at `[1, 0]`. Inside these, types drop their `!llvm.`."""
    type = template.listed_types[0] if template.listed_types else None
    if template.subscript.count(",") >= _DEEPEST_MEMBER:
        return ()
    for index in split_top_level(template.subscript[1:-1]):
        if not (aggregate := _AGGREGATE.fullmatch(type or "")) or not index.isdecimal() or len(index) > 9:
            return ()
        members = [aggregate[1]] if aggregate[1] else split_top_level(aggregate[2])[int(index) :]
        type = members[0] if members else None
    if not type or type == template.listed_types[0]:
        return ()
    return (type if is_type(type) else f"!llvm.{type}",)


def _shuffled(template: Template, operands: Types) -> Types:
    """As many rows as the mask has."""
    shaped = _listed_shape(template)
    if not (shaped and shaped.kind == "vector" and template.subscript) or "[" in "".join(shaped.dims):
        return ()
    rows = str(template.subscript.count(",") + 1)
    return (ShapedType("vector", (rows, *shaped.dims[1:]), shaped.element).text,)


def _complex_part(template: Template, operands: Types) -> Types:
    return tuple(type[8:-1] for type in template.listed_types if type and type.startswith("complex<"))


def _as_tensor(template: Template, operands: Types) -> Types:
    return (shaped.as_tensor,) if (shaped := _listed_shape(template)) else ()


def _table(rules: dict[str, Rule]) -> dict[str, Rule]:
    return {name: rule for names, rule in rules.items() for name in names.split()}


_BY_MNEMONIC = _table(
    {
        "constant Constant": _constant,
        "cmpi cmpf icmp fcmp isnan isinf isfinite isnormal": _comparison,
        "load vector_load generic_atomic_rmw": _loaded,
        "extract": _extracted,
        "extractelement to_elements": _element,
        "dim rank vscale": _always("index"),
        "select Select mux atomicrmw transfer_read transfer_write insert insertelement insertvalue": _last,
        "shuffle shufflevector": _shuffled,
        "addptr fpowi tie_shape dispatch.tie_shape mulsi_extended mului_extended": _first,
    }
)
_BY_NAME = _table(
    {
        "affine.apply affine.min affine.max index.constant index.sizeof index.add index.sub index.mul "
        "index.divs index.divu index.ceildivs index.ceildivu index.floordivs index.rems index.remu "
        "index.maxs index.maxu index.mins index.minu index.shl index.shrs index.shru index.and index.or "
        "index.xor linalg.index gpu.thread_id gpu.block_id gpu.block_dim gpu.grid_dim gpu.global_id "
        "gpu.lane_id": _always("index"),
        "index.cmp index.bool.constant complex.eq complex.neq torch_c.to_i1": _always("i1"),
        "complex.abs complex.re complex.im complex.angle": _complex_part,
        "bufferization.to_tensor": _as_tensor,
        "arith.constant": _arith_constant,
        "llvm.extractvalue": _member,
        "stream.timepoint.await vector.scan": lambda template, operands: template.listed_types,
        "pdl.attribute": _always("!pdl.attribute"),
        "pdl.operation": _always("!pdl.operation"),
        "pdl.operand pdl.result": _always("!pdl.value"),
        "pdl.type": _always("!pdl.type"),
        "tt.load": _pointed_at,
        "torch.constant.int torch_c.from_i64": _always("!torch.int"),
        "torch.constant.float torch_c.from_f64": _always("!torch.float"),
        "torch.constant.bool torch_c.from_i1": _always("!torch.bool"),
        "torch.constant.none": _always("!torch.none"),
        "torch.constant.str": _always("!torch.str"),
        "torch.constant.device": _always("!torch.Device"),
        "torch_c.to_i64": _always("i64"),
        "torch_c.to_f64": _always("f64"),
    }
)
_BY_FAMILY: dict[str, Rule] = {
    r"spirv\.\w*(?:Equal|Than)$": _comparison,
    r"complex\.": _first,
    r"util\.cmp\.": _always("i1"),
    r"vm\.cmp\.": _always("i32"),
    r"vm\.select\.": _last,
    **{rf"vm\.const\.{type}\b": _always(type) for type in ("i32", "i64", "f32", "f64")},
}
