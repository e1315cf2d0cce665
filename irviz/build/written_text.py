"""Keeping an op's written text for as long as it still tells the truth."""

from collections.abc import Iterator

from irviz.ir import Block, Delta, Module, Op, State, Value
from irviz.text.printer import rename_values

MOST_OPERANDS = 500
"""Text is not kept for each version of a wider op, since a step may change just one of its operands."""


def carry_text(delta: Delta, state: State) -> None:
    """Correct or drop the text of the ops of a state's next delta, and drop those that haven't changed."""
    old_ops, old_values = state.ops, state.values
    values = {value.id: value for value in _defined(delta)}
    # An op's text binds the arguments of its regions, so it has a new version when they change.
    rebound = {
        block.parent
        for id, block in delta.blocks.items()
        if block and (old_block := state.blocks.get(id)) and old_block.arguments != block.arguments
    }
    unchanged = []
    for id, op in delta.ops.items():
        if op and (old := old_ops.get(id)):
            if op.text is not None:
                op = delta.ops[id] = op.replace(text=_text(old, op, state, delta, values))
            if op == old and id not in rebound:
                unchanged.append(id)
    for id in unchanged:
        del delta.ops[id]
    for id, value in values.items():
        if (old_value := old_values.get(id)) and (old_value.name, old_value.type) != (value.name, value.type):
            for user in Module(state).users(id):
                if latest := delta.ops.get(user.id, user):
                    delta.ops[user.id] = latest.replace(text=None)


def _defined(delta: Delta) -> Iterator[Value]:
    for op in delta.ops.values():
        if op:
            yield from op.results
    for block in delta.blocks.values():
        if block:
            yield from block.arguments


def _text(old: Op, new: Op, state: State, delta: Delta, values: dict[int, Value]) -> tuple[str, ...] | None:
    def header(op: Op, changed: dict[int, Block | None]) -> tuple[object, ...]:
        entries = op.regions and [
            [
                (each.id, each.name, each.type)
                for each in (changed.get(region[0]) or state.blocks[region[0]]).arguments
            ]
            if region
            else None
            for region in op.regions
        ]
        return op.results, op.properties, op.attributes, op.successors, len(op.operands), entries

    if header(old, {}) != header(new, delta.blocks):
        return None
    if not old.text:  # implied by its parent's syntax, for as long as it stays there untouched
        return old.text if (old.parent, old.operands) == (new.parent, new.operands) else None
    if old.operands == new.operands:
        return old.text
    renames: dict[str, str] = {}
    old_value = state.values.get
    if len(new.operands) > MOST_OPERANDS:
        return None
    pairs = set(zip(old.operands, new.operands, strict=True))
    if len(pairs) != len(set(old.operands)):  # one name would have to become two
        return None
    for old_id, new_id in (pair for pair in pairs if pair[0] != pair[1]):
        was, now = old_value(old_id), values.get(new_id) or old_value(new_id)
        if not (was and now) or was.type != now.type:
            return None
        renames[was.name] = now.name
    return rename_values(old.text, renames)
