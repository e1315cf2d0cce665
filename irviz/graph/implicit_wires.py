"""The wires that are not operands: from writes to reads, and round a loop with each value that it carries.

A write is wired as if it were a value, under its op's id, so it crosses frames and bands as values do.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, product

from irviz.graph.buffers import Symbols
from irviz.graph.control import Handover, exits, is_control_flow, region_handovers
from irviz.graph.effects import is_on_tensors, may_hold_buffer, taken_buffers, touches_nothing
from irviz.graph.memory import memory_around
from irviz.graph.nodes import (
    MEMORY_SLOT,
    MOST_WIRES,
    Input,
    Node,
    Versions,
    defined_values,
    free_values,
    nested_versions,
    versions_in,
)
from irviz.graph.union import ALWAYS, StepMasks, StepUnion, changed_between, united
from irviz.graph.visibility import MOST_CARRIED, Visibility
from irviz.ir import traits

MOST_WRITES = 8
"""A read that may see more has a chip that counts the others."""


@dataclass(eq=False)
class _BufferEdges:
    """The edges of the buffers that may share memory, while nothing in `seen` changes."""

    step_mask: int
    seen: set[int]
    writers: dict[int, list[int]]
    readers: dict[int, list[int]]
    more: dict[int, int]
    """For each reader, how many writers are left out."""


class MemoryEdges:
    """Those of a union. A buffer is analysed when an op that takes it is drawn, and again if it changes."""

    def __init__(self, union: StepUnion) -> None:
        self._history, self._steps = union.history, union.steps
        self._symbols = Symbols()
        self._known: dict[int, list[_BufferEdges]] = {}

    def of_buffer(
        self, union: StepUnion, value: int, during: int, noted: set[_BufferEdges]
    ) -> Iterator[tuple[int, _BufferEdges]]:
        """Each with the steps for which it holds. `noted` has those whose `seen` the union already has."""
        while during:
            bit = during & -during
            found = next((each for each in self._known.get(value, ()) if each.step_mask & bit), None)
            found = found or self._analyse(union, value, bit.bit_length() - 1)
            if found not in noted:
                noted.add(found)
                union.seen.update(found.seen)
            yield during & found.step_mask, found
            during &= ~found.step_mask

    @cached_property
    def _changes(self) -> list[set[int] | None]:
        return [changed_between(self._history, *pair) for pair in pairwise(self._steps)]

    def _analyse(self, union: StepUnion, value: int, first: int) -> _BufferEdges:
        seen: set[int] = set()
        values, memory = memory_around(union.module(1 << first), [value], self._symbols, seen)
        later = enumerate(self._changes[first:], first + 1)
        end = next((index for index, changed in later if changed is None or not changed.isdisjoint(seen)), 0)
        found = _BufferEdges((1 << end) - (1 << first) if end else ALWAYS << first, seen, {}, {}, {})
        for reader, mask in united((read.op, read.same) for read in memory.reads).items():
            found.writers[reader] = list(islice(memory.writers(mask), MOST_WRITES))
            found.more[reader] = mask.bit_count() - len(found.writers[reader])
            for writer in found.writers[reader]:
                found.readers.setdefault(writer, []).append(reader)
        for each in values:
            self._known.setdefault(each, []).append(found)
        return found


class ImplicitWires:
    """Adds these wires to the nodes of one band."""

    def __init__(self, visibility: Visibility, memory: MemoryEdges) -> None:
        self._visibility, self._union, self._memory = visibility, visibility.union, memory
        self._readers: dict[int, StepMasks] = {}
        self._noted: set[_BufferEdges] = set()

    def add(self, nodes: Sequence[Node]) -> set[int]:
        """Returns the ids of the accesses that the nodes show or hide."""
        accesses: set[int] = set()
        for node in nodes:
            if node.kind in ("op", "group", "frame", "opening") and (versions := self._accesses(node)):
                accesses |= self._wire_memory(node, versions)
            if node.kind == "frame":
                accesses |= self._wire_frame(node)
        return accesses

    def add_unframed(self, block: int, mask: int, nodes: Sequence[Node]) -> None:
        """A loop that is too large for a frame has what it carries named on its arguments and its end."""
        blocks = self._union.blocks(block) if any(node.kind == "argument" for node in nodes) else []
        holders = [(blocks[-1][1].parent, nodes)] if blocks else []
        holders += [(node.id, [node]) for node in nodes if node.kind == "closing"]
        for id, among in holders:
            targets = {value: node for node in among for value in node.outputs}
            for own, each in self._handovers(versions_in(self._union, id, 0, mask)):
                if (node := targets.get(each.target.id)) and node.kind == "argument":
                    _add_input(node, int(each.op.id != id), own, each.value)
                elif node and node.kind == "closing" and each.op.id != id:
                    _add_input(node, node.outputs[each.target.id], own, each.value)

    def _accesses(self, node: Node) -> Versions:
        """The ops of a node that may take a buffer. Most of a model's nodes are dismissed by their names."""
        op = node.versions[-1][1]
        if node.kind == "group":
            mask = node.step_mask
            members = [each for id in node.members for each in versions_in(self._union, id, 0, mask)]
            return members + nested_versions(self._visibility, members)
        if touches_nothing(op) and not op.regions:
            return []
        inputs = [each for each in node.inputs if each.slot < 0] if is_on_tensors(op) else node.inputs
        types = (value.type for each in inputs for _, value in self._union.values(each.value))
        if not any(map(may_hold_buffer, types)):
            return []
        return node.versions + (nested_versions(self._visibility, node.versions) if node.kind == "op" else [])

    def _wire_memory(self, node: Node, versions: Versions) -> set[int]:
        union, inside = self._union, {op.id for _, op in versions}
        hidden = inside if len(inside) > 1 else set()
        # Folded layers have no wires to an op of many operands, such as a model's return.
        is_layers = node.id in self._visibility.layers
        for mask, op in versions:
            if is_layers and len(op.operands) > MOST_WIRES:
                continue
            for value in dict.fromkeys(taken_buffers(union.module(mask), op)):
                for own, found in self._memory.of_buffer(union, value, mask, self._noted):
                    for writer in found.writers.get(op.id, ()):
                        if writer not in hidden:
                            _add_input(node, MEMORY_SLOT + writer, own, writer)
                    if more := found.more.get(op.id):
                        node.more_writes[more] = node.more_writes.get(more, 0) | own
                    readers = self._readers.setdefault(op.id, {})
                    for reader in found.readers.get(op.id, ()):
                        if not is_layers or len(union.ops(reader)[-1][1].operands) <= MOST_WIRES:
                            readers[reader] = readers.get(reader, 0) | own
        self._add_writes(node, sorted(inside), hidden)
        return inside

    def _add_writes(self, node: Node, writers: Iterable[int], inside: set[int]) -> None:
        """Those that something outside reads. In a slice, a frame lets out only those that lead somewhere."""
        must_show = node.kind == "frame" and bool(inside) and self._visibility.only is not None
        for writer in writers:
            for reader, mask in self._readers.get(writer, {}).items():
                if reader in inside or not mask & node.step_mask:
                    continue
                if not must_show or any(
                    self._visibility.shows(op, own) for own, op in self._union.ops(reader)
                ):
                    node.writes[writer] = node.writes.get(writer, 0) | mask & node.step_mask
                    node.outputs.setdefault(writer, len(node.outputs))

    def _wire_frame(self, frame: Node) -> set[int]:
        accesses: set[int] = set()
        for bodies in frame.regions:
            for body in bodies:
                accesses |= (inside := self.add(body.nodes))
                if len(bodies) == 1 and frame.versions[-1][1].symbol is None:
                    self._add_writes(frame, [id for node in body.nodes for id in node.writes], inside)
        alone = frame.lone_blocks
        is_carrying = len(alone) == len(frame.regions) and self._carry(frame, alone)
        if accesses or is_carrying:
            local = defined_values(node for nodes in alone for node in nodes)
            for nodes in alone:
                for value, mask in free_values(self._visibility, nodes).items():
                    if value not in local or value in frame.writes:
                        _add_input(frame, -1 - value, mask, value)
        return accesses

    def _carry(self, frame: Node, bodies: list[list[Node]]) -> bool:
        """An initial value goes to its argument, and a yield gives the result, and the argument next time."""
        handovers = list(self._handovers(frame.versions))
        carried = {each.target.id for _, each in handovers if each.target.owner == frame.id}
        if not 0 < len(carried) <= MOST_CARRIED:
            return False
        places: dict[int, list[tuple[int, Node]]] = {}
        for number, nodes in enumerate(bodies):
            for node in nodes:
                places.setdefault(node.id, []).append((number, node))

        def shown(id: int, mask: int) -> list[tuple[int, Node, int]]:
            """A step may move a block to another region, so an op can have a node in each."""
            return [(body, node, own) for body, node in places.get(id, ()) if (own := mask & node.step_mask)]

        results: dict[tuple[int, int, int, int], int] = {}
        for mask, (op, slot, target) in handovers:
            for body, node, own in shown(op.id, mask) if target.owner == frame.id else ():
                _add_yield(node, own, target.id)
                results[op.id, slot, mask, body] = target.id
        for mask, op in frame.versions:
            for end in exits(self._union.module(mask), op.regions[0]) if op.name in traits.FORALL else ():
                for (_, node, own), value in product(shown(end.id, mask), op.results):
                    _add_yield(node, own, value.id)
        for mask, each in handovers:
            for body, argument, own in shown(each.target.id, mask):
                if each.op.id == frame.id:
                    frame.inputs = [
                        used._replace(step_mask=used.step_mask & ~own) if used.slot == each.slot else used
                        for used in frame.inputs
                    ]
                    _add_input(argument, 0, own, each.value)
                elif each.op.id in places:
                    _add_input(argument, 1, own, results.get((each.op.id, each.slot, mask, body), each.value))
        return True

    def _handovers(self, versions: Versions) -> Iterator[tuple[int, Handover]]:
        """Read again at each step at which a block's arguments or its last op may be different."""
        union = self._union
        for mask, op in versions:
            if not (op.results and is_control_flow(op)):
                continue
            while mask:
                module, own = union.module(mask), mask
                bit = mask & -mask
                ends = [end.id for end in exits(module, op.blocks)]
                for versions_of, ids in ((union.ops, ends), (union.blocks, op.blocks)):
                    for id in ids:
                        own &= next((each for each, _ in versions_of(id) if each & bit), ALWAYS)
                if not ends and bit < 1 << len(union.steps) - 1:
                    own = bit
                yield from ((own, each) for each in region_handovers(module, op) or ())
                mask &= ~own


def _add_input(node: Node, slot: int, mask: int, value: int) -> None:
    for index, used in enumerate(node.inputs):
        if (used.slot, used.value) == (slot, value):
            node.inputs[index] = used._replace(step_mask=used.step_mask | mask)
            return
    node.inputs.append(Input(slot, mask, value))


def _add_yield(node: Node, mask: int, result: int) -> None:
    node.yields[result] = node.yields.get(result, 0) | mask
    node.outputs.setdefault(result, len(node.outputs))
