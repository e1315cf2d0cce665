"""Step 0: the engine's exact IR, under the names, lines and text that the user wrote."""

from irviz.engines.building.mirror import Mirror
from irviz.engines.building.records import Records
from irviz.engines.events import Event
from irviz.ir import History, Module
from irviz.text.alignment import Alignment, align


def first_state(facts: list[Event], root: int, records: Records, written: Module) -> tuple[Mirror, History]:
    mirror = Mirror(records, root)
    for fact in facts:
        mirror.apply(fact)
    delta, _ = mirror.take_delta(Module(History(root, {}, {}, {})))
    ops = {id: op for id, op in delta.ops.items() if op}
    blocks = {id: block for id, block in delta.blocks.items() if block}
    links = {id: link for id, link in delta.links.items() if link}
    exact = Module(History(root, ops, blocks, links))
    # A stream from a compiler that irviz did not start may come with nothing written.
    pairs = align(written, exact) if written.root.regions else Alignment({}, {}, {}, set())

    records.keep_names(
        {id: value.name for id, value in pairs.values.items()}, (b.label for b in pairs.blocks.values())
    )
    for fact in facts:
        if fact[0] == "op" and (id := fact[1]) in ops:
            mirror.ops[id] = records.op(fact)
            ops[id] = ops[id]._replace(results=mirror.ops[id].results)
            if source := pairs.ops.get(id):
                ops[id] = ops[id]._replace(line=source.line, column=source.column, text=source.text)
            elif id in pairs.implied:
                ops[id] = ops[id]._replace(text=())
        elif fact[0] == "block" and (id := fact[1]) in blocks:
            mirror.blocks[id] = records.block(fact)
            label = pairs.blocks[id].label if id in pairs.blocks else blocks[id].label and records.new_label()
            blocks[id] = blocks[id]._replace(arguments=mirror.blocks[id].arguments, label=label)
    return mirror, History(root, ops, blocks, links, written.history.aliases, written.history.resources)
