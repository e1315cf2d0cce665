"""Which op of a module a dump shows. A header rarely says, and never says where the op is nested."""

from collections import Counter
from collections.abc import Iterable

from irviz.ir import Module, Op

MODULE = "builtin.module"
_MOST_NAMESAKES = 16


def dumped_op(dump: Module) -> Op:
    """The op that was printed, without the module that the reader put around it."""
    children = list(dump.children(dump.root)) if not dump.root.text else []
    return children[0] if len(children) == 1 else dump.root


def describe(op: Op) -> str:
    return f"{op.name} @{op.symbol}" if op.symbol else op.name


class Targets:
    """The ops that a pass may run on, by symbol or else by name."""

    def __init__(self, module: Module) -> None:
        self._ids: dict[str, dict[int, None]] = {}
        self.note(module.walk())

    def note(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if op.regions or op.symbol:
                self._ids.setdefault(_key(op), {})[op.id] = None

    def candidates(self, current: Module, dump: Module, top: Op) -> list[Op]:
        """The ops that this dump may show: usually one, and none for an op not seen before."""
        # Nested modules often have no name, or all the same one. The symbols they hold tell them apart.
        votes: Counter[int] = Counter()
        for child in dump.children(top):
            namesakes = self._ids.get(_key(child), ()) if child.symbol else ()
            if 0 < len(namesakes) <= _MOST_NAMESAKES:
                parents = (current.parent_op(op) for op in self._living(current, _key(child)))
                votes.update(op.id for op in parents if op and _may_be(op, top))
        if votes:
            most = max(votes.values())
            return [current.op(id) for id, count in votes.items() if count == most]
        found = [op for op in self._living(current, _key(top)) if op.name == top.name]
        if top.name == MODULE and (not top.symbol or not found):
            return [current.root]
        return found[:_MOST_NAMESAKES]

    def _living(self, module: Module, key: str) -> list[Op]:
        return [op for op in map(module.find_op, self._ids.get(key, ())) if op and _key(op) == key]


def _key(op: Op) -> str:
    return f"@{op.symbol}" if op.symbol else op.name


def _may_be(op: Op, top: Op) -> bool:
    return op.name == top.name and (op.symbol == top.symbol or not op.parent)
