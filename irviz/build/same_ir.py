"""Whether two steps of one history hold the same IR, apart from identities, value names and locations.

A greedy driver that is caught in a loop never gets round to dead code, so the helper ops of each lap pile
up unused. That litter doesn't count. All of this costs what the steps changed, not the size of the module.
"""

from collections import Counter
from collections.abc import Callable
from itertools import chain

from irviz.ir import History, Module, Op, Value


class Fingerprint:
    """A number that follows the IR from step to step. Equal IR has equal numbers; the reverse is likely.

    It is a sum over the ops, so it needs no walk of the module, and knows nothing of their order.
    """

    def __init__(self, history: History) -> None:
        self.number = 0
        self._history = history
        self._counted: dict[int, tuple[int, Op]] = {}
        """The term of each op in the sum that a step has touched."""
        self._helpers: dict[int, Op] = {}
        """The ops made on the way that count only while something that counts uses them."""
        self._helper_of: dict[int, int] = {}
        self._uses: Counter[int] = Counter()
        self._value_labels: dict[int, int] = {}

    def is_litter(self, id: int) -> bool:
        return id in self._helpers and id not in self._counted

    def advance(self, step: int) -> int:
        """Take in the next step."""
        history, helpers = self._history, self._helpers
        changed = {id: history.op(id, step) for id in history.touched(step - 1, step).ops}
        released: list[int] = []
        for id, op in changed.items():
            may_be_helper = helpers.pop(id, None) is not None
            if id in self._counted:
                released += self._uncount(id)
            elif not may_be_helper and (old := history.op(id, step - 1)):
                self.number -= self._term(old, step - 1)
            else:
                may_be_helper = True
            if op and may_be_helper and op.results and not op.regions:
                helpers[id] = op
                for value in op.results:
                    self._helper_of[value.id] = id
        # New uses go first, or each step would release and take back all that its op is computed from.
        needed = [op for id, op in changed.items() if op and (id not in helpers or self._uses[id])]
        while needed:
            if (op := needed.pop()).id not in self._counted:
                needed += [helpers[id] for id in self._count(op, step) if id in helpers]
        while released:
            if (id := released.pop()) in helpers and id in self._counted and not self._uses[id]:
                released += self._uncount(id)
        return self.number

    def _count(self, op: Op, step: int) -> list[int]:
        term = self._term(op, step)
        self._counted[op.id] = term, op
        self.number += term
        return self._note_uses(op, 1)

    def _uncount(self, id: int) -> list[int]:
        term, op = self._counted.pop(id)
        self.number -= term
        return self._note_uses(op, -1)

    def _note_uses(self, op: Op, change: int) -> list[int]:
        used = list(filter(None, map(self._helper_of.get, op.operands)))
        for id in used:
            self._uses[id] += change
        return used

    def _term(self, op: Op, step: int) -> int:
        labels = self._value_labels
        for id in set(op.operands).difference(labels):
            self._label(id, step)
        operands = map(labels.__getitem__, op.operands)
        term = hash((op.name, op.properties, op.attributes, *[value.type for value in op.results], *operands))
        return term * term  # tuples' hashes are nearly linear, so plain sums of them collide

    def _label(self, id: int, step: int) -> int:
        """What kind of value this is. It is fixed when first seen, so that no change spreads to the users."""
        module, label = Module(self._history, step), 1
        if value := module.find_value(id):
            if op := module.find_op(value.owner):
                label = hash((op.name, () if op.operands or op.regions else op.properties))
            elif (block := module.find_block(value.owner)) and value in block.arguments:
                label = 2 + block.arguments.index(value)
        self._value_labels[id] = label
        return label


def same_ir(history: History, first: int, last: int, is_litter: Callable[[int], bool]) -> bool:
    """True only if the IR is the same. A record that is in both steps has to stand for itself."""
    return _Comparison(Module(history, first), Module(history, last), is_litter).holds()


class _Comparison:
    def __init__(self, old: Module, new: Module, is_litter: Callable[[int], bool]) -> None:
        self._old, self._new = old, new
        self._is_litter = is_litter
        self._successors: dict[int, int] = {}
        """What took the place of each op, block and value that is gone."""
        self._pending: list[tuple[int, int]] = []
        self._ops: list[tuple[Op, Op]] = []

    def holds(self) -> bool:
        touched = set(chain(*self._old.history.touched(self._old.step, self._new.step)))
        self._pending = [(id, id) for id in touched if _has(self._old, id) and _has(self._new, id)]
        while self._pending:
            if not self._match(*self._pending.pop()):
                return False
        now = self._successors.get
        return all(
            tuple(now(id, id) for id in old.operands + old.successors) == new.operands + new.successors
            for old, new in self._ops
        )

    def _match(self, old_id: int, new_id: int) -> bool:
        """Compare two ops or two blocks, and queue what they hold and what follows them."""
        old, new = self._old.find_op(old_id), self._new.find_op(new_id)
        if old and new:
            self._ops.append((old, new))
            alike = (
                _label(old) == _label(new)
                and self._pair_values(old.results, new.results)
                and all(map(self._pair, old.blocks, new.blocks))
            )
        else:
            alike = self._pair_values(self._old.block(old_id).arguments, self._new.block(new_id).arguments)
        return alike and self._pair(*self._following(old_id, new_id))

    def _following(self, old_id: int, new_id: int) -> tuple[int, int]:
        """The next op on each side, passing over new litter unless it stands in for an op that is gone."""
        link = self._old.history.link
        old, new = link(old_id, self._old.step), link(new_id, self._new.step)
        gone = None if self._new.find_op(old) else self._old.find_op(old)
        while self._is_litter(new) and not self._old.find_op(new):
            if gone and _label(gone) == _label(self._new.op(new)):
                break
            new = link(new, self._new.step)
        return old, new

    def _pair(self, old: int, new: int) -> bool:
        if old == new:
            return True
        if not (old and new) or _has(self._new, old) or _has(self._old, new):
            return False
        self._successors[old] = new
        self._pending.append((old, new))
        return True

    def _pair_values(self, old: tuple[Value, ...], new: tuple[Value, ...]) -> bool:
        if [value.type for value in old] != [value.type for value in new]:
            return False
        pairs = {was.id: now.id for was, now in zip(old, new, strict=True) if was.id != now.id}
        self._successors.update(pairs)
        return not any(map(self._new.find_value, pairs))


def _has(module: Module, id: int) -> bool:
    return bool(module.find_op(id) or module.find_block(id))


def _label(op: Op) -> tuple[object, ...]:
    return op.name, op.properties, op.attributes, len(op.operands), [len(region) for region in op.regions]
