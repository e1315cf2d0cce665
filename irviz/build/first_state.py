"""Step 0: the engine's exact IR, under the names, lines and text that the user wrote."""

from collections import Counter

from irviz.build.current_ir import CurrentIR, own_location
from irviz.build.events import Event
from irviz.build.fact_reader import FactReader
from irviz.ir import Block, Module, Op, State, Value
from irviz.text.alignment import Alignment, align

_IMPLIED = Op(0, "", text=())


def first_state(ir: CurrentIR, facts: list[Event], root: int, written: Module) -> State:
    """The facts are applied to `ir`, which must be empty."""
    ir.root, reader = root, ir.reader
    for fact in facts:
        if fact[0] in ("order", "place"):
            ir.apply(fact)
    order = ir.order
    links = {id: following for id, following in order.next.items() if following in order.block_of}

    # A stream from a compiler that irviz did not start may come with nothing written.
    pairs = Alignment({}, {}, {}, set())
    if written.root.regions:
        exact = _outline(facts, root, links, reader)
        # The reader wraps any other op in a module that the compiler does not have.
        is_wrapped = exact.root.name != written.root.name
        pairs = align(written, exact, top=next(written.children(written.root), None) if is_wrapped else None)
    names = {id: value.name for id, value in pairs.values.items()}
    reader.keep_names(names, (block.label for block in pairs.blocks.values()))

    for fact in facts:
        if fact[0] in ("op", "block"):
            ir.apply(fact)
    ops = {}
    for id in ir.ops:
        source = pairs.ops.get(id)
        if source and source.text and not _has_written_names(ir, id, pairs):
            source = source.replace(text=None)
        ops[id] = ir.op_record(id, source or (_IMPLIED if id in pairs.implied else None))
    blocks = {
        id: Block(id, ir.owner[id], block.arguments, pairs.blocks[id].label)
        if id in pairs.blocks
        else ir.block_record(id, None)
        for id, block in ir.blocks.items()
    }
    ir.forget_changes()
    keys = {id: (op.name, own_location(op.location)) for id, op in ops.items() if op.line}
    counts = Counter(keys.values())
    ir.origins = {key: ops[id] for id, key in keys.items() if counts[key] == 1}
    return State(root, ops, blocks, links, written.history.aliases, written.history.resources)


def _has_written_names(ir: CurrentIR, id: int, pairs: Alignment) -> bool:
    """In unknown syntax the reader may miss a region's arguments. Text that names them is then of no use."""
    op = ir.ops[id]
    entries = (ir.blocks[region[0]] for region in op.regions if region and region[0] in pairs.blocks)
    return all(value in pairs.values for value in op.operands) and all(
        value.id in pairs.values for block in entries for value in block.arguments
    )


def _outline(facts: list[Event], root: int, links: dict[int, int], reader: FactReader) -> Module:
    """As much of the IR as pairing needs, since values can't be named until they are paired."""

    def values(flat: list[int], owner: int) -> tuple[Value, ...]:
        return tuple([Value(id, "", None, owner) for id in flat[::2]])

    ops, blocks, texts = {}, {}, reader.texts
    for fact in facts:
        if fact[0] == "op":
            _, id, name, _, results, _, _, regions, _, location = fact
            held = tuple(map(tuple, regions))
            ops[id] = Op(id, texts[name], results=values(results, id), regions=held, location=texts[location])
        elif fact[0] == "block":
            blocks[fact[1]] = Block(fact[1], 0, values(fact[2], fact[1]))
    return Module(State(root, ops, blocks, links))
