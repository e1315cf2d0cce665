"""Checking `abi`'s facts on a tiny module whose rewrites are known, before trusting them with the user's."""

import io
import json
from collections.abc import Callable, Iterable
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from irviz.engines.embedded import abi, capi, structure
from irviz.engines.embedded.contexts import new_context
from irviz.engines.embedded.recorder import Recorder
from irviz.engines.embedded.stream import Stream
from irviz.engines.embedded.vetoes import Vetoes
from irviz.engines.events import APPLIED, FAILED, VETOED, Event

# The addition folds in place, the two subtractions combine, and the multiplication is dead.
_GREEDY = """func.func @f(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %dead = arith.muli %x, %x : i32
  %a = arith.addi %one, %x : i32
  %b = arith.subi %a, %one : i32
  %c = arith.subi %b, %x : i32
  %d = arith.xori %c, %x : i32
  %e = arith.addi %x, %one : i32
  %f = arith.addi %e, %one : i32
  %g = arith.muli %f, %d : i32
  return %g : i32
}"""
_COMBINING_PATTERN = "AddIAddConstant"
_CONVERSION = """func.func @f(%x: index) -> index {
  %a = affine.apply affine_map<(d0) -> (d0 + 1)>(%x)
  return %a : index
}"""

# Ops with and without each optional part, and with results of both lengths.
_SHAPES = """func.func @f(%c: i1, %x: i32) {
  %many:8 = "a.many"(%x, %c) <{p = 1}> ({}, {"a.leaf"() : () -> ()}) {q}
    : (i32, i1) -> (i1, i2, i3, i4, i5, i6, i7, i8)
  %one = arith.constant 1 : i32
  cf.cond_br %c, ^left(%one : i32), ^right
^left(%y: i32):
  "a.jump"()[^right] ({^inner(%z: f32): "a.leaf"() : () -> ()}) : () -> ()
^right:
  return
}"""


def run(feature: str) -> bool:
    """Whether a feature works. A wrong fact may also crash this process, which says the same."""
    return _CHECKS[feature]()


def _record(text: str, pipeline: str, without: set[str], vetoes: Vetoes | None = None) -> list[Event]:
    """The events, with the names of patterns, passes and reasons spelled out."""
    written = io.BytesIO()
    with new_context():
        module: Any = ir.Module.parse(text)
        stream = Stream(written.write)
        recorder = Recorder(module, stream, vetoes, frozenset(without))
        recorder.start()
        PassManager.parse(f"builtin.module({pipeline})").run(module.operation)
        stream.flush()
    events = [json.loads(line) for line in written.getvalue().splitlines()]
    texts = {event[1]: event[2] for event in events if event[0] == "text"}
    return [[e[0], texts.get(e[1]), *e[2:]] if e[0] in ("try", "pass", "reason") else e for e in events]


def _outcomes(events: list[Event], pattern: str) -> set[int]:
    starts = [index for index, event in enumerate(events) if event[:2] == ["try", pattern]]
    return {next(event[1] for event in events[start:] if event[0] == "end") for start in starts}


def _reads_like_the_c_api(op: int) -> bool:
    def each(count: Callable[[int], int], item: Callable[[int, int], int], owner: int) -> list[int]:
        return [item(owner, index) for index in range(count(owner))]

    def chain(first: int, following: Callable[[int], int]) -> list[int]:
        return [first, *chain(following(first), following)] if first else []

    def types(tagged: Iterable[int]) -> list[int]:
        return list(map(structure.untagged, tagged))

    results = each(capi.result_count, capi.result, op)
    regions = [chain(capi.first_block(r), capi.block_next) for r in each(capi.region_count, capi.region, op)]
    location, successors, region_count, operands, tagged, properties, attributes = structure.contents(op)
    pairs: list[tuple[object, object]] = [
        (structure.name_identifier(structure.op_name(op)), capi.op_name(op)),
        (structure.position(op), (capi.op_block(op), capi.op_block(op) and capi.op_next(op))),
        ((structure.results(op), types(tagged)), (results, list(map(capi.value_type, results)))),
        ((structure.regions(op), region_count), (regions, len(regions))),
        ((location, properties), (capi.op_location(op), abi.properties(op))),
        (list(operands), each(capi.operand_count, capi.operand, op)),
        (list(successors), each(capi.successor_count, capi.successor, op)),
        (capi.entry_count(attributes), capi.discardable_count(op)),
    ]
    children = []
    for block in (block for region in regions for block in region):
        ops = chain(capi.first_op(block), capi.op_next)
        pairs.append((list(structure.ops_in(block)), [(child, structure.op_name(child)) for child in ops]))
        pairs.append((structure.arguments(block), each(capi.argument_count, capi.argument, block)))
        children += ops
    return all(ours == theirs for ours, theirs in pairs) and all(map(_reads_like_the_c_api, children))


def _rewrites() -> bool:
    with new_context():
        module = ir.Module.parse(_SHAPES)
        if not _reads_like_the_c_api(capi.address_of(module.operation, "Operation")):
            return False
    events = _record(_GREEDY, "canonicalize", {"reasons", "conversions"})
    kinds = {event[0] for event in events}
    replaced = [event for event in events if event[0] == "replaced"]
    return (
        ["pass", "canonicalize", 1] in events
        and ["iteration", 2] in events
        and {APPLIED, FAILED} == _outcomes(events, _COMBINING_PATTERN)
        and {"inserted", "modified", "erased"} <= kinds
        and all(values and all(values) for _, _, values in replaced)
        # Heard twice, the greedy driver was not recognised behind its rewriter.
        and len({op for _, op, _ in replaced}) == len(replaced)
        and any(event[0] == "op" and event[5] for event in events)
    )


def _reasons() -> bool:
    events = _record(_GREEDY, "canonicalize", {"conversions"})
    return any(event[0] == "reason" and "operand" in (event[1] or "") for event in events)


def _vetoes() -> bool:
    events = _record(_GREEDY, "canonicalize", {"reasons", "conversions"}, Vetoes([_COMBINING_PATTERN]))
    return _outcomes(events, _COMBINING_PATTERN) == {VETOED}


def _conversions() -> bool:
    kinds = [event[0] for event in _record(_CONVERSION, "lower-affine", {"reasons"})]
    return [kind for kind in kinds if kind in ("conversion", "remapped", "replaced")] == [
        "conversion", "remapped", "replaced",
    ]  # fmt: skip


_CHECKS: dict[str, Callable[[], bool]] = {
    "rewrites": _rewrites,
    "reasons": _reasons,
    "vetoes": _vetoes,
    "conversions": _conversions,
}
