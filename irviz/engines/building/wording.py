"""Keeping an op's written text for as long as it still tells the truth."""

from irviz.ir import Block, Delta, Module, Op, Value
from irviz.text.printer import rename_values


def carry_text(delta: Delta, before: Module) -> None:
    """Correct or drop the text of the delta's ops, and remove from it the ops that then haven't changed."""
    values: dict[int, Value] = {}
    for op in delta.ops.values():
        if op:
            values.update((value.id, value) for value in op.results)
    for block in delta.blocks.values():
        if block:
            values.update((value.id, value) for value in block.arguments)
    for id, op in list(delta.ops.items()):
        if op and (old := before.find_op(id)):
            if op.text is not None:
                op = delta.ops[id] = op._replace(text=_text(old, op, before, delta, values))
            if op == old:
                del delta.ops[id]
    for value in values.values():
        if (old_value := before.find_value(value.id)) and old_value.type != value.type:
            for user in before.users(value.id):
                if user.id not in delta.ops:
                    delta.ops[user.id] = user._replace(text=None)


def _text(old: Op, new: Op, before: Module, delta: Delta, values: dict[int, Value]) -> tuple[str, ...] | None:
    def header(op: Op, changed: dict[int, Block | None]) -> tuple[object, ...]:
        entries = [
            (changed.get(region[0]) or before.block(region[0])).arguments if region else None
            for region in op.regions
        ]
        return op.results, op.properties, op.attributes, op.successors, len(op.operands), entries

    if header(old, {}) != header(new, delta.blocks):
        return None
    if not old.text:  # implied by its parent's syntax, for as long as it stays there untouched
        return old.text if (old.parent, old.operands) == (new.parent, new.operands) else None
    renames: dict[str, str] = {}
    for old_id, new_id in zip(old.operands, new.operands, strict=True):
        was, now = before.find_value(old_id), values.get(new_id) or before.find_value(new_id)
        if not (was and now) or was.type != now.type or renames.setdefault(was.name, now.name) != now.name:
            return None
    return rename_values(old.text, renames)
