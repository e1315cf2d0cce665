"""What `irviz ops --json` says about an op.

This runs on every op of a model, so an ordinary op costs a few look-ups, and no constant is decoded.
"""

from collections.abc import Hashable
from functools import lru_cache

from irviz.ir import Module, Op
from irviz.tensors.arithmetic import arithmetic, is_in_scalar_body, may_compute
from irviz.tensors.constants.constant import Constant
from irviz.tensors.constants.search import constants_of, may_have_elements
from irviz.tensors.dynamic_sizes import dynamic_sizes
from irviz.tensors.elements import item_json
from irviz.tensors.encodings import encoding_name
from irviz.tensors.indexing.loops import INDEXED, has_loops, loop_nest
from irviz.tensors.indexing.windows import window
from irviz.tensors.layouts.indices import follow
from irviz.tensors.layouts.ops import READERS, rearrangement
from irviz.tensors.layouts.rearrangement import Rearrangement
from irviz.tensors.layouts.reshaping import reshape
from irviz.tensors.shapes import parse_shape

_LARGEST_COUNT = 2**63


def facts(module: Module, op: Op) -> dict[str, object]:
    """Plain data, ready for JSON; often empty. docs/tensors.md lists the keys."""
    found: dict[str, object] = {}
    if constants := constants_of(module, op):
        found["constant"] = _constant_facts(next(iter(constants.values())))
        if len(constants) > 1:
            found["constants"] = {name: _constant_facts(constant) for name, constant in constants.items()}
    if has_loops(op.name):
        found |= _loop_facts(module, op)
    elif op.operands and (count := arithmetic(module, op)) != 0:
        found["arithmetic"] = count
    if op.operands and (moved := rearrangement(module, op)):
        found["dimensions"] = _dimension_facts(moved)
    for value in op.results:
        if parse_shape(value.type):
            return found | _result_facts(module, op)
    return found


def facts_key(module: Module, op: Op) -> Hashable:
    """Ops of one module with equal keys have equal `facts`. Most of a model's share theirs with many."""
    if len(op.results) != 1 or "?" in (type := op.results[0].type or "") or may_have_elements(op):
        return op.id
    key = type, op.properties, op.attributes, bool(op.operands)
    if may_compute(op.name):
        is_simple = not (op.regions or has_loops(op.name) or op.name in READERS or op.dialect == "linalg")
        return (
            (op.name, is_in_scalar_body(module, op), key, *module.operand_types(op)) if is_simple else op.id
        )
    if op.name not in READERS:
        return key
    return (key, *module.operand_types(op)) if READERS.get(op.name) is reshape else op.id


def _constant_facts(constant: Constant) -> dict[str, object]:
    found: dict[str, object] = {
        "shape": list(constant.shape.dims or ()),
        "splat": constant.splat,
        "first": list(map(item_json, constant.first)),
    }
    if constant.storage == "elided":
        found["elided"] = True
    if constant.has_two_readings:
        found["read_as_packed"] = True
    return found


@lru_cache(maxsize=4096)
def _size(type: str | None) -> tuple[int, int | None] | None:
    """In elements and in bytes."""
    shape = parse_shape(type)
    if shape is None or shape.scalable or (count := shape.count) is None:
        return None
    return (count, shape.bytes) if max(count, shape.bytes or 0) < _LARGEST_COUNT else None


def _result_facts(module: Module, op: Op) -> dict[str, object]:
    found: dict[str, object] = {}
    type = op.results[0].type
    if encoding := encoding_name(module.history, type):
        found["encoding"] = encoding
    if "?" in (type or "") and (sizers := dynamic_sizes(module, op)):
        found["sized_by"] = {str(dim): size for dim, size in sizers.items()}
    if any(sizes := [_size(value.type) for value in op.results]):
        found["sizes"] = [size and {"elements": size[0], "bytes": size[1]} for size in sizes]
    return found


def _loop_facts(module: Module, op: Op) -> dict[str, object]:
    found: dict[str, object] = {}
    nest = loop_nest(module, op)
    if op.name in INDEXED:
        found["contraction"] = nest.contraction if nest else "other"
    if nest:
        loops = [{"letter": letter, "kind": kind, "extent": extent} for letter, kind, extent in nest.loops]
        found["indexing"] = {"einsum": nest.einsum, "loops": loops, "arithmetic": nest.arithmetic}
    if slid := window(module, op):
        ones = (1,) * len(slid.sliding)
        found["window"] = {
            name: None if numbers is None else list(numbers or ones)
            for name, numbers in (("strides", slid.strides), ("dilations", slid.dilations))
        }
    if (count := nest.arithmetic if nest else arithmetic(module, op)) != 0:
        found["arithmetic"] = count
    return found


def _dimension_facts(moved: Rearrangement) -> dict[str, object]:
    found: dict[str, object] = {"kind": moved.kind, "result": [index.text for index in follow(moved)]}
    for link in moved.links:
        if link.action == "concat":
            found |= {"axis": link.targets[0], "pieces": [piece.size for piece in link.segments]}
    return found
