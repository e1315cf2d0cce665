"""Custom syntax that the recorder sent, put under the names that the trace has for an op's values."""

import re
from collections.abc import Iterable
from functools import lru_cache

from irviz.build.casts import FIRST_CAST_ID
from irviz.build.written_text import MOST_OPERANDS
from irviz.ir import Module, Op, State, traits
from irviz.store.writer import TraceWriter
from irviz.text.printer import result_names

_RESULTS = re.compile(r"%\d+(?::\d+)?(?:, %\d+(?::\d+)?)* = ")
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|([%^])(\d+)|(\{\.\.\.\})|([{}])')


class Spellings:
    def __init__(self, writer: TraceWriter) -> None:
        self._writer = writer
        self._templates: dict[int, str] = {}
        self._new: list[int] = []

    def hear(self, op: int, template: str) -> None:
        self._templates[op] = template
        self._new.append(op)

    def forget(self, ops: Iterable[int]) -> None:
        for op in ops:
            self._templates.pop(op, None)

    def add_step(self, ops: Iterable[int]) -> None:
        """Spell the ops of the latest step."""
        self._new += ops if self._templates else filter(FIRST_CAST_ID.__le__, ops)
        if self._new:
            self.add_late()

    def add_late(self) -> None:
        """Spell the ops whose syntax has come since their latest version did."""
        state = self._writer.state
        for id in dict.fromkeys(self._new):
            if (op := state.ops.get(id)) and not op.text:
                template = (
                    _cast_template(Module(state), op) if id >= FIRST_CAST_ID else self._templates.get(id)
                )
                if template and (pieces := _spelled(state, op, template)):
                    self._writer.add_spelling(id, pieces)
        self._new = []


def _cast_template(module: Module, cast: Op) -> str:
    positions = ", ".join(f"%{position}" for position in range(1, len(cast.operands) + 1))
    inputs = f" {positions} : {', '.join(map(str, module.operand_types(cast)))}" if cast.operands else ""
    return f"{traits.CONVERSION_CAST}{inputs} to {cast.results[0].type}"


def _spelled(state: State, op: Op, template: str) -> tuple[str, ...] | None:
    if len(op.operands) > MOST_OPERANDS:
        return None
    operands = [state.values.get(id) for id in op.operands]
    successors = [state.blocks.get(id) for id in op.successors]
    if None in operands or None in successors:
        return None
    entries = (state.blocks[region[0]] for region in op.regions if region)
    values = [*op.results, *operands, *(value for block in entries for value in block.arguments)]
    names = [value.name for value in values if value]
    labels = [block.label or "^bb0" for block in successors if block]
    first, *rest = (piece.format(names, labels) for piece in _formats(template))
    if op.dialect == "builtin" and not first.startswith(("builtin.", '"')):  # only some parents imply that
        first = f"builtin.{first}"
    return (f"{result_names(op)} = {first}" if op.results else first, *rest)


@lru_cache(maxsize=1 << 12)
def _formats(template: str) -> tuple[str, ...]:
    """The pieces between the op's regions, without its results, as format strings of names and labels."""

    def replace(found: re.Match[str]) -> str:
        if found[1]:
            return f"{{{'%^'.index(found[1])}[{found[2]}]}}"
        return "{{\0}}" if found[3] else found[0].replace("{", "{{").replace("}", "}}")

    results = _RESULTS.match(template)
    return tuple(_TOKEN.sub(replace, template[results.end() if results else 0 :].rstrip()).split("\0"))
