"""Names for a dump's values and blocks: survivors keep theirs, and new ones collide with nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from irviz.build.matching.op_tree import TreeNode
from irviz.build.matching.pairing import Pairing
from irviz.ir import Value
from irviz.ir.records import base_name

_NUMBERED = re.compile(r"([%^](?:arg|bb)?)\d+")


class NamePool:
    """The names that one function has ever had, so that none comes to mean something else."""

    def __init__(self) -> None:
        self.used: set[str] = set()
        self._counters: dict[str, Iterator[int]] = {}

    def take(self, wanted: str, also_taken: dict[str, list[str]]) -> str:
        numbered = _NUMBERED.fullmatch(wanted)
        stem = numbered[1] if numbered else re.sub(r"_\d+$", "", wanted) + "_"
        name = wanted
        while name in self.used or also_taken.get(name):
            name = f"{stem}{next(self._counters.setdefault(stem, count()))}"
        self.used.add(name)
        return name


class ValueNames:
    """`values` and `labels` give the name of each of the dump's values and blocks, by its id there."""

    def __init__(self, pairing: Pairing, ids: dict[int, int], pools: defaultdict[int, NamePool]) -> None:
        self.values: dict[int, str] = {}
        self.labels: dict[int, str] = {}
        self._pairing, self._ids, self._pools = pairing, ids, pools
        self._visible: dict[str, list[str]] = {}
        """For each name in scope, what the dump calls the values that bear it."""
        self._note_old_names()
        self._holds_survivor: set[TreeNode | None] = set()
        for node in reversed(pairing.new.nodes.values()):
            if node.partner or node in self._holds_survivor:
                self._holds_survivor.update((node, node.parent))
        pending = [self._name_op(pairing.new.top, [])]
        while pending:
            if inner := next(pending[-1], None):
                pending.append(self._name_op(*inner))
            else:
                pending.pop()

    def _note_old_names(self) -> None:
        old = self._pairing.old
        for node in old.nodes.values():
            self._pools[node.scope].used.update(_base_names(node.op.results))
            for block in old.blocks_of(node):
                self._pools[_inner_scope(node)].used.update((block.label, *_base_names(block.arguments)))

    def _name_op(self, node: TreeNode, defined: list[str]) -> Iterator[tuple[TreeNode, list[str]]]:
        """Name what an op defines, in the parser's order. Yields each op inside when its turn comes."""
        new = self._pairing.new
        for region in node.op.regions:
            scope, inside = self._ids[_inner_scope(node)], list[str]()
            self._name_blocks(region, self._pools[scope])
            for block in region:
                self._define(new.blocks[block].arguments, scope, node, inside)
                for child in new.children[block]:
                    yield child, inside
            for name in inside:
                self._visible[name].pop()
        self._define(node.op.results, self._ids[node.scope], node.parent, defined)

    def _name_blocks(self, region: Sequence[int], pool: NamePool) -> None:
        pairing = self._pairing
        taken: dict[str, list[str]] = {}
        for block in sorted(region, key=lambda id: id not in pairing.blocks):
            label = pairing.new.blocks[block].label
            kept = pairing.old.blocks[pairing.blocks[block]].label if block in pairing.blocks else ""
            if label and kept and kept not in taken:
                label = kept
            elif label and len(region) > 1:
                label = pool.take(label, taken)
            taken[label] = [label]
            self.labels[block] = label

    def _define(
        self, values: Sequence[Value], scope: int, holder: TreeNode | None, defined: list[str]
    ) -> None:
        pairing = self._pairing
        chosen: dict[tuple[bool, str], str] = {}
        for value in values:
            survives = value.id in pairing.values
            source = pairing.old.values[pairing.values[value.id]] if survives else value
            group = (survives, base_name(source.name))
            if group not in chosen:
                name, in_dump = group[1], base_name(value.name)
                bearers = self._visible.get(name)
                if survives:
                    # A move may bring two values of one name together; the dump's own shadowing is legal.
                    is_free = not bearers or bearers[-1] == in_dump
                else:
                    # Every new `linalg.generic` may have its `%in` and `%out`, as in MLIR's own printing.
                    is_free = not bearers and holder not in self._holds_survivor and not name[1].isdigit()
                chosen[group] = name if is_free else self._pools[scope].take(name, self._visible)
                self._visible.setdefault(chosen[group], []).append(in_dump)
                defined.append(chosen[group])
            self.values[value.id] = chosen[group] + source.name[len(group[1]) :]


def _base_names(values: Sequence[Value]) -> list[str]:
    return [base_name(value.name) for value in values]


def _inner_scope(node: TreeNode) -> int:
    return node.op.id if node.symbol else node.scope
