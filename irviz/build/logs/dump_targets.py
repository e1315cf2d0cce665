"""Which op of a module a dump shows. A header rarely says, and never says where the op is nested."""

from collections.abc import Iterable, Iterator
from itertools import islice

from irviz.ir import Module, Op, traits
from irviz.ir.symbols import is_function

_MOST_NAMESAKES = 16


def dumped_op(dump: Module) -> Op:
    """The op that was printed, without the module that the reader put around it."""
    children = list(dump.children(dump.root)) if not dump.root.text else []
    return children[0] if len(children) == 1 else dump.root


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
        if not is_function(dump, top) and (holders := self._by_contents(current, dump, top)):
            return holders
        found = [op for op in self._living(current, _key(top)) if op.name == top.name]
        if top.name == traits.MODULE and (not top.symbol or not found):
            return [current.root]
        return found[:_MOST_NAMESAKES]

    def _by_contents(self, current: Module, dump: Module, top: Op) -> list[Op]:
        """Nested modules often have no name, or all the same one. The symbols they hold tell them apart."""
        held = list(_held(dump, top))
        deeper = {op.symbol for each in held if each.name == top.name for op in _held(dump, each)}
        symbols = {op.symbol for op in held if op.symbol} - deeper
        holders: dict[int, Op] = {}
        for symbol in symbols:
            if len(self._ids.get(f"@{symbol}", ())) <= _MOST_NAMESAKES:
                for op in self._living(current, f"@{symbol}"):
                    holder = next((each for each in current.ancestors(op) if each.name == top.name), None)
                    if holder and (holder.symbol == top.symbol or not holder.parent):
                        holders[holder.id] = holder

        def share_kept(holder: Op) -> float:
            # An op that holds far more than the dump scores low without being counted to its end.
            own = [op.symbol for op in islice(_held(current, holder), 4 * len(held) + 16) if op.symbol]
            return sum(symbol in symbols or symbol in deeper for symbol in own) / max(1, len(own))

        shares = {id: share_kept(holders[id]) for id in sorted(holders)}
        best = max(shares.values(), default=0)
        return [holders[id] for id, share in shares.items() if share == best]

    def _living(self, module: Module, key: str) -> list[Op]:
        return [op for op in map(module.find_op, self._ids.get(key, ())) if op and _key(op) == key]


def _key(op: Op) -> str:
    return f"@{op.symbol}" if op.symbol else op.name


def _held(module: Module, top: Op) -> Iterator[Op]:
    """The ops in this one, but not those inside a function or inside another op of its kind."""
    return module.descendants(top, lambda op: op.name != top.name and not is_function(module, op))
