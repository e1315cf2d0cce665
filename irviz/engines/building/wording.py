"""Keeping an op's written text for as long as it still tells the truth."""

from collections.abc import Iterator

from irviz.ir import Block, Delta, History, Module, Op, Value
from irviz.text.printer import rename_values


def carry_text(delta: Delta, history: History) -> None:
    """Correct or drop the text of the ops of a history's next delta, and drop those that haven't changed."""
    old_ops, old_values = history.ops.latest, history.values.latest
    values = {value.id: value for value in _defined(delta)}
    unchanged = []
    for id, op in delta.ops.items():
        if op and (old := old_ops.get(id)):
            if op.text is not None:
                op = delta.ops[id] = op._replace(text=_text(old, op, history, delta, values))
            if op == old:
                unchanged.append(id)
    for id in unchanged:
        del delta.ops[id]
    for id, value in values.items():
        if (old_value := old_values.get(id)) and old_value.type != value.type:
            for user in Module(history, len(history.deltas)).users(id):
                if user.id not in delta.ops:
                    delta.ops[user.id] = user._replace(text=None)


def _defined(delta: Delta) -> Iterator[Value]:
    for op in delta.ops.values():
        if op:
            yield from op.results
    for block in delta.blocks.values():
        if block:
            yield from block.arguments


def _text(
    old: Op, new: Op, history: History, delta: Delta, values: dict[int, Value]
) -> tuple[str, ...] | None:
    def header(op: Op, changed: dict[int, Block | None]) -> tuple[object, ...]:
        entries = op.regions and [
            (changed.get(region[0]) or history.blocks.latest[region[0]]).arguments if region else None
            for region in op.regions
        ]
        return op.results, op.properties, op.attributes, op.successors, len(op.operands), entries

    if header(old, {}) != header(new, delta.blocks):
        return None
    if not old.text:  # implied by its parent's syntax, for as long as it stays there untouched
        return old.text if (old.parent, old.operands) == (new.parent, new.operands) else None
    renames: dict[str, str] = {}
    old_value = history.values.latest.get
    for old_id, new_id in zip(old.operands, new.operands, strict=True):
        was, now = old_value(old_id), values.get(new_id) or old_value(new_id)
        if not (was and now) or was.type != now.type or renames.setdefault(was.name, now.name) != now.name:
            return None
    return rename_values(old.text, renames)
