"""One op and all that it holds, indexed and fingerprinted for matching."""

from dataclasses import dataclass

from irviz.build.matching.normal_text import Normalizer, NormalText
from irviz.ir import Block, Module, Op, Value


@dataclass(slots=True, eq=False)
class TreeNode:
    op: Op
    position: int
    """In source order."""
    text: NormalText
    parent: "TreeNode | None"
    scope: int
    """The nearest op around this one that defines a symbol, else the top op."""
    symbol: str | None
    label: int
    """A hash of what the op says, whatever its values are called."""
    body: int = 0
    """A hash of the label and of every label nested in the op."""
    cone: int = 0
    """A hash of the body and of all that the op is computed from."""
    is_terminator: bool = False
    partner: "TreeNode | None" = None
    """The same op in the other state."""


class OpTree:
    def __init__(self, module: Module, top: Op, normalize: Normalizer) -> None:
        self.nodes: dict[int, TreeNode] = {}
        """In source order."""
        self.blocks: dict[int, Block] = {}
        self.children: dict[int, list[TreeNode]] = {}
        """The ops of each block."""
        self.values: dict[int, Value] = {}
        self.uses: dict[int, list[tuple[TreeNode, int]]] = {}
        """Each user of a value, with the operand's index."""
        self.in_scope: dict[int, list[TreeNode]] = {}
        for op in module.walk(top):
            self._add(module, op, normalize(op))
        self.top = self.nodes[top.id]
        for children in self.children.values():
            if children and not children[-1].op.results and not children[-1].op.regions:
                children[-1].is_terminator = True
        self._fingerprint()

    def blocks_of(self, node: TreeNode) -> list[Block]:
        return [self.blocks[id] for id in node.op.blocks]

    def definer(self, value: int) -> TreeNode | None:
        return self.nodes.get(self.values[value].owner) if value in self.values else None

    def users(self, value: int) -> list[TreeNode]:
        return [node for node, _ in self.uses.get(value, ())]

    def content(self, block: int) -> int:
        return hash(tuple(child.body for child in self.children[block]))

    def _add(self, module: Module, op: Op, text: NormalText) -> None:
        parent = self.nodes[self.blocks[op.parent].parent] if self.nodes else None
        scope = op.id
        if parent:
            scope = parent.op.id if parent.symbol else parent.scope
        said = text.skeleton if op.text else (op.properties, op.attributes)
        label = hash((op.name, len(op.results), said))
        node = self.nodes[op.id] = TreeNode(op, len(self.nodes), text, parent, scope, op.symbol, label)
        if parent:
            self.children[op.parent].append(node)
            self.in_scope.setdefault(scope, []).append(node)
        for value in op.results:
            self.values[value.id] = value
        for index, operand in enumerate(op.operands):
            self.uses.setdefault(operand, []).append((node, index))
        for block in module.blocks_of(op):
            self.blocks[block.id] = block
            self.children[block.id] = []
            self.values.update((value.id, value) for value in block.arguments)

    def _fingerprint(self) -> None:
        for node in reversed(self.nodes.values()):
            node.body = hash((node.label, *map(self.content, node.op.blocks)))
        # A value used before its definition has no cone yet, which is equally so in both states.
        cones = {
            value.id: hash((index, value.type))
            for block in self.blocks.values()
            for index, value in enumerate(block.arguments)
        }
        for node in self.nodes.values():
            node.cone = hash((node.body, *(cones.get(operand, 0) for operand in node.op.operands)))
            for index, value in enumerate(node.op.results):
                cones[value.id] = hash((node.cone, index))
