"""Checking `abi`'s facts on a tiny module whose rewrites are known, before trusting them with the user's."""

import io
import json
from collections.abc import Callable
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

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


def _rewrites() -> bool:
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
