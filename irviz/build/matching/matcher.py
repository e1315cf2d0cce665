"""From a dump to the step that leads to it."""

from collections import defaultdict
from itertools import chain, count, filterfalse, pairwise
from typing import NamedTuple

from irviz.build.matching.normal_text import Normalizer
from irviz.build.matching.op_tree import OpTree, TreeNode
from irviz.build.matching.pairing import Pairing
from irviz.build.matching.value_names import NamePool, ValueNames
from irviz.ir import Block, Delta, Module, Op, State, Value, traits
from irviz.ir.sequences import longest_in_order
from irviz.progress import Progress
from irviz.store.writer import TraceWriter
from irviz.trace.steps import StepKind


class DumpDifference(NamedTuple):
    delta: Delta
    top: int
    """The id that the dumped op has in the trace."""
    reordered: tuple[int, ...]
    replaced: tuple[tuple[int, int], ...]

    def add_to(self, writer: TraceWriter, kind: StepKind, pass_run: int, name: str, root: int = 0) -> None:
        writer.add_step(
            self.delta, kind, pass_run, name, root or self.top, replaced=self.replaced,
            reordered=self.reordered, inferred=True,
        )  # fmt: skip


class Matcher:
    """Compares dumps with a state, to which nothing but its differences may be applied meanwhile."""

    def __init__(self, state: State, progress: Progress | None = None) -> None:
        self.current = Module(state)
        self._progress = progress or Progress()
        self._normalize = Normalizer(state)
        self._pools: defaultdict[int, NamePool] = defaultdict(NamePool)
        self._fresh_ids = count(max(chain(state.ops, state.blocks, state.values)) + 1)
        self._last_found = 0

    def compare(self, old: Op, dump: Module, new: Op, *, respelled: bool = False) -> DumpDifference | None:
        """What turns `old`, in the last step, into the dump's op `new`; None if only the numbering differs.

        `respelled` promises that they are the same IR, as written and as printed.
        """
        writer = self._pair(old, dump, new, respelled)
        delta = writer.delta(self.current)
        return DumpDifference(delta, old.id, writer.reordered(), writer.replaced()) if any(delta) else None

    def insertion(self, dump: Module, new: Op) -> DumpDifference:
        """What adds the dump's op to the end of the module."""
        root = self.current.root
        block = self.current.blocks_of(root)[0].id if any(root.regions) else next(self._fresh_ids)
        empty = Op(next(self._fresh_ids), "", block)
        delta = self._pair(empty, dump, new, respelled=False).delta(self.current)
        if not any(root.regions):
            delta.ops[root.id] = root.replace(regions=((block,),))
            delta.blocks[block] = Block(block, root.id)
        delta.links[self._end_of(block)] = empty.id
        return DumpDifference(delta, empty.id, (), ())

    def _pair(self, old: Op, dump: Module, new: Op, respelled: bool) -> "_Writer":
        before, after = (
            OpTree(self.current, old, self._normalize),
            OpTree(dump, new, Normalizer(dump.history)),
        )
        pairing = Pairing(before, after, respelled, self._progress)
        ids = {node.op.id: node.partner.op.id for node in after.nodes.values() if node.partner}
        ids |= pairing.blocks | pairing.values | {0: 0}
        unpaired = [id for id in (*after.nodes, *after.blocks, *after.values) if id not in ids]
        ids.update(zip(unpaired, self._fresh_ids, strict=False))
        return _Writer(pairing, ids, ValueNames(pairing, ids, self._pools))

    def _end_of(self, block: int) -> int:
        """The block's last op, sought from the one found last time: a log may add thousands of functions."""
        current = self.current
        known = current.find_op(self._last_found)
        self._last_found = known.id if known and known.parent == block else block
        while following := current.history.link(self._last_found, current.step):
            self._last_found = following
        return self._last_found


class _Writer:
    """The dump's records under the trace's ids and names."""

    def __init__(self, pairing: Pairing, ids: dict[int, int], names: ValueNames) -> None:
        self._old, self._new = pairing.old, pairing.new
        self._ids, self._names = ids, names

    def delta(self, current: Module) -> Delta:
        old, new, ids = self._old, self._new, self._ids
        ops: dict[int, Op | None] = dict.fromkeys(old.nodes)
        blocks: dict[int, Block | None] = dict.fromkeys(old.blocks)
        links: dict[int, int | None] = dict.fromkeys([*old.blocks, *old.nodes])
        del links[old.top.op.id]
        for node in new.nodes.values():
            ops[ids[node.op.id]] = self._op(node)
        for id, block in new.blocks.items():
            arguments = tuple(self._value(value, same_text=True) for value in block.arguments)
            blocks[ids[id]] = Block(ids[id], ids[block.parent], arguments, self._names.labels[id])
            links.update(pairwise([ids[id], *(ids[child.op.id] for child in new.children[id])]))
        return Delta(
            {id: op for id, op in ops.items() if op != current.find_op(id)},
            {id: block for id, block in blocks.items() if block != current.find_block(id)},
            {id: to for id, to in links.items() if (to or 0) != current.history.link(id, current.step)},
        )

    def reordered(self) -> tuple[int, ...]:
        """The fewest ops whose moving explains the new order within each block."""
        place = {
            node.op.id: index for nodes in self._old.children.values() for index, node in enumerate(nodes)
        }
        moved: list[int] = []
        for block, nodes in self._new.children.items():
            stayed = [n.partner.op.id for n in nodes if n.partner and n.partner.op.parent == self._ids[block]]
            moved += filterfalse(longest_in_order(stayed, place).__contains__, stayed)
        return tuple(moved)

    def replaced(self) -> tuple[tuple[int, int], ...]:
        """Each value that is gone, and the value that a surviving user reads in its place."""
        survivors = set(self._ids.values())
        found: dict[int, int] = {}
        for node in self._new.nodes.values():
            if node.partner and len(node.partner.op.operands) == len(node.op.operands):
                for was, now in zip(node.partner.op.operands, node.op.operands, strict=True):
                    if was not in survivors and self._ids.get(now):
                        found.setdefault(was, self._ids[now])
        return tuple(found.items())

    def _op(self, node: TreeNode) -> Op:
        op, ids, partner = node.op, self._ids, node.partner
        text = node.text.renamed(self._names_in(node))
        if partner and not node.parent and op.name == partner.op.name == traits.MODULE:
            # Dumped alone it is `module`, but inside another dialect's op it must be `builtin.module`.
            text = text._replace(dialect=partner.text.dialect if op.text and op.text[0][0] != '"' else "")
        same_text = False
        if partner and partner.op.text and op.text:
            same_text = op.name == partner.op.name and text.reads_as(partner.text)
        elif partner:  # A module that is implied on one side only.
            is_alike = (partner.op.name, partner.op.attributes) == (op.name, op.attributes)
            same_text = is_alike and not op.operands
        results = tuple(self._value(value, same_text) for value in op.results)
        if partner and same_text and results == partner.op.results:
            op = partner.op
        else:
            line, column = (partner.op.line, partner.op.column) if partner else (0, 0)
            op = op.replace(line=line, column=column, text=text.written(results) or None)
        return op.replace(
            id=ids[node.op.id],
            parent=ids[node.op.parent] if node.parent else self._old.top.op.parent,
            operands=tuple(ids.get(value, 0) for value in node.op.operands),
            results=results,
            regions=tuple(tuple(ids[block] for block in region) for region in node.op.regions),
            successors=tuple(ids.get(block, 0) for block in node.op.successors),
        )

    def _value(self, value: Value, same_text: bool) -> Value:
        id, type = self._ids[value.id], value.type
        # The reader learns some types from their uses, and losing or gaining a use changes no type.
        if same_text and (old := self._old.values.get(id)) and None in (old.type, type):
            type = old.type
        return Value(id, self._names.values[value.id], type, self._ids[value.owner])

    def _names_in(self, node: TreeNode) -> dict[str, str]:
        """What to write for each name in the op's text: operands, successors and a header's arguments."""
        new, values, labels = self._new, self._names.values, self._names.labels
        entries = [block for block in reversed(new.blocks_of(node)) if not block.label]
        return (
            {value.name: values[value.id] for block in entries for value in block.arguments}
            | {new.values[id].name: values[id] for id in node.op.operands if id in new.values}
            | {new.blocks[id].label: labels[id] for id in node.op.successors if id in new.blocks}
        )
