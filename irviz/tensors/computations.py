"""What an op computes, in a word or two, where its name doesn't say."""

import re
from itertools import combinations
from typing import NamedTuple

from irviz.ir import Module, Op, traits
from irviz.tensors.attributes import written
from irviz.tensors.indexing.loops import LoopNest, loop_nest
from irviz.tensors.indexing.scalar_bodies import ScalarBody, scalar_body
from irviz.tensors.layouts.ops import rearrangement
from irviz.tensors.op_kinds import Kind, kind_of_name
from irviz.text.affine_maps import DIM

_MOST_WORDS = 3
_TYPE_SUFFIX = re.compile(r"(?<=...)(?:imum|num)?(?:f|[su]?i)$")
_REDUCTIONS = {"add": "sum", "mul": "product", "and": "all", "or": "any"}
_QUOTED_NAME = re.compile(r'"([\w.]+)"')


class Computation(NamedTuple):
    kind: Kind
    name: str
    """Empty if the op's own name says it."""


def computation(module: Module, op: Op) -> Computation:
    """A `linalg.generic` may be a `matmul`, a `sum`, a `transpose`, or `mul add`."""
    if op.name == "torch.operator":
        quoted = _QUOTED_NAME.search(op.attribute("name") or written(module, op))
        kind = kind_of_name(quoted[1]) if quoted else "other"
        name = quoted[1].removeprefix("torch.aten.") if quoted else ""
        return Computation(kind, "attention" if "attention" in name else name)
    if op.name in ("linalg.map", "linalg.reduce"):
        return _of_body(scalar_body(module, op), op.name == "linalg.reduce")
    if op.name == "linalg.elementwise":
        stated = re.search(r"<(\w+)>", op.attribute("kind") or written(module, op).partition("(")[0])
        return Computation("elementwise", stated[1] if stated else "")
    if op.name in traits.GENERIC and (nest := loop_nest(module, op)):
        return _of_generic(module, op, nest)
    return Computation(kind_of_name(op.name), "")


def _of_generic(module: Module, op: Op, nest: LoopNest) -> Computation:
    slides = any(len(DIM.findall(index)) > 1 for map in nest.maps[: nest.inputs] for index in map.results)
    if nest.contracts:
        return Computation("contraction", "convolution" if slides else nest.title)
    body = scalar_body(module, op)
    names = body.names
    if any(loop.kind == "reduction" for loop in nest.loops):
        found = _of_body(body, reduces=True)
        if found.name.startswith("sum") and {"mulf", "muli"} & set(names) and _pairs_its_inputs(nest):
            return Computation("contraction", "fused convolution" if slides else "fused contraction")
        return found._replace(name=f"{found.name} pool") if slides else found
    if {"extract", "load"} & set(names) and "index" in names:
        return Computation("layout", "gather")
    if set(names) - {"constant"}:
        return _of_body(body, reduces=False)
    if moved := rearrangement(module, op):
        return Computation("layout", moved.kind)
    if not body.only_copies:
        return Computation("memory", "copy" if nest.inputs else "fill")
    return Computation("memory", "copy") if len(set(nest.maps)) == 1 else Computation("layout", "rearrange")


def _pairs_its_inputs(nest: LoopNest) -> bool:
    """Two inputs are reduced together, and one is used again for each row of the other."""
    reduced = {number for number, loop in enumerate(nest.loops) if loop.kind == "reduction"}
    used = [map.used_dims for map in nest.maps[: nest.inputs]]
    kept = [loops - reduced for loops in used if loops & reduced]
    return any(one - other and other - one for one, other in combinations(kept, 2))


def _of_body(body: ScalarBody, reduces: bool) -> Computation:
    names, computing = body.names, body.computing
    words = list(dict.fromkeys(_TYPE_SUFFIX.sub("", name) for name in computing))
    if reduces:
        last = _TYPE_SUFFIX.sub("", computing[-1]) if computing else ""
        is_plain = last in (*_REDUCTIONS, "max", "min")
        first = _REDUCTIONS.get(last, last) if is_plain else "reduce"
        words = [
            first,
            *["of"] * (is_plain and len(words) > 1),
            *(w for w in words if w != last or not is_plain),
        ]
    elif not words:
        if {"extract", "load"} & set(names):
            return Computation("layout", "gather")
        return (
            Computation("constant", "iota") if "index" in names else Computation("cast", "cast" * bool(names))
        )
    name = " ".join(words[:_MOST_WORDS]) + "…" * (len(words) > _MOST_WORDS)
    return Computation("reduction" if reduces else "elementwise", name)
