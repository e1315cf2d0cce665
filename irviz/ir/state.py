"""One state of a module, in memory: a plain file, or the latest step of a trace that is being built."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter

from irviz.ir.history import BLOCK, KINDS, OP, Delta, Form, History, Lifetime, form_of, nesting, outline
from irviz.ir.module import Module
from irviz.ir.records import Attributes, Block, Op, Value
from irviz.progress import Progress

_OPERANDS_PER_SLICE = 64


class State(History):
    """It is the same at every step. Only the builder that made one may `apply` steps to it."""

    aliases: Mapping[str, str] = {}
    resources = ""

    def __init__(
        self,
        root: int,
        ops: dict[int, Op],
        blocks: dict[int, Block],
        links: dict[int, int],
        aliases: Mapping[str, str] | None = None,
        resources: str = "",
    ) -> None:
        self.root, self.ops, self.blocks, self.links = root, ops, blocks, links
        self.aliases, self.resources = aliases or {}, resources
        self.steps = 0
        """How many have been applied."""
        self.released_at: dict[int, int] = {}
        """For each value, the latest rewrite that cost it a use, or else the step that made it."""

    def __reduce__(self) -> tuple[object, ...]:
        """Without the cached indexes, which another thread may add while this is being pickled."""
        return State, (self.root, self.ops, self.blocks, self.links, self.aliases, self.resources)

    @staticmethod
    def of(module: Module, progress: Progress | None = None) -> "State":
        """A copy. Its records are fetched by their ids, which reads each page of a store once."""
        history, checking = module.history, (progress or Progress()).checking
        entries = history.outline(module.step)
        op_ids, block_ids = (
            [entry // KINDS for entry in entries if entry % KINDS == kind] for kind in (OP, BLOCK)
        )
        ops = dict.fromkeys(op_ids, module.root) | {id: module.op(id) for id in checking(sorted(op_ids))}
        blocks = {id: module.block(id) for id in checking(sorted(block_ids))}
        links, last = {}, dict[int, int]()
        # Damage is looked for now, as the copy can't tell it from a bug.
        for op in ops.values():
            if op.id != history.root:
                if op.parent not in last:
                    raise history.fault(f"op {op.id} is not in its block at step {module.step}")
                links[last[op.parent]] = op.id
                last[op.parent] = op.id
            for id in op.blocks:
                if id in last or id not in blocks or blocks[id].parent != op.id:
                    raise history.fault(f"block {id} is not in op {op.id} at step {module.step}")
                last[id] = id
        if module.root.parent or len(last) < len(blocks):
            raise history.fault(f"a block is in no op at step {module.step}")
        return State(history.root, ops, blocks, links, history.aliases, history.resources)

    @cached_property
    def holders(self) -> dict[int, str]:
        return {op.id: op.name for op in self.ops.values() if op.regions}

    @cached_property
    def values(self) -> dict[int, Value]:
        values = {value.id: value for op in self.ops.values() for value in op.results}
        values.update((value.id, value) for block in self.blocks.values() for value in block.arguments)
        return values

    @cached_property
    def _users(self) -> defaultdict[int, dict[int, None]]:
        users: defaultdict[int, dict[int, None]] = defaultdict(dict)
        for op in self.ops.values():
            for value in op.operands:
                users[value][op.id] = None
        return users

    def op(self, id: int, step: int) -> Op | None:
        return self.ops.get(id)

    def block(self, id: int, step: int) -> Block | None:
        return self.blocks.get(id)

    def value(self, id: int, step: int) -> Value | None:
        return self.values.get(id)

    def link(self, id: int, step: int) -> int:
        return self.links.get(id, 0)

    def op_ids(self, block: int, step: int, start: int = 0) -> Iterator[int]:
        id = start or self.links.get(block)
        while id:
            yield id
            id = self.links.get(id)

    def outline(self, step: int) -> list[int]:
        return outline(self.root, self.links_and_nesting())

    def links_and_nesting(self) -> dict[int, int]:
        return self.links | dict(chain.from_iterable(nesting(self.ops[id]) for id in self.holders))

    def op_count(self, step: int) -> int:
        return len(self.ops)

    def users(self, value: int) -> Sequence[int]:
        return list(self._users.get(value, ()))

    def owners_named(self, test: Callable[[str], bool]) -> list[int]:
        return list(dict.fromkeys(value.owner for value in self.values.values() if test(value.name)))

    def ops_located(self, test: Callable[[str], bool]) -> list[int]:
        return [op.id for op in self.ops.values() if op.location and test(op.location)]

    def located_like(self, id: int, step: int) -> Sequence[int]:
        return self.ops_located(self.ops[id].location.__eq__) if id in self.ops else ()

    def input_lines(self) -> tuple[Sequence[int], Sequence[int]]:
        ops = sorted((op for op in self.ops.values() if op.line), key=attrgetter("line", "column"))
        return [op.line for op in ops], [op.id for op in ops]

    @cached_property
    def _ops_by_form(self) -> list[tuple[Form, list[Op]]]:
        found: dict[Form, list[Op]] = {}
        for op in self.ops.values():
            found.setdefault(form_of(op, self.blocks.get), []).append(op)
        return list(found.items())

    def forms(self, longest: int) -> Sequence[Form]:
        def cut(attributes: Attributes) -> Attributes:
            return tuple([(name, value[:longest]) for name, value in attributes])

        return [Form(*form[:3], cut(form.properties), cut(form.attributes)) for form, _ in self._ops_by_form]

    def lifetimes(self, forms: Iterable[int]) -> Iterator[Lifetime]:
        for form in forms:
            for op in self._ops_by_form[form][1]:
                yield Lifetime(op.id, form, 0, None, op.line, made=False, erased=False)

    def apply(self, delta: Delta, cause: int | None = None) -> list[tuple[int, int, int, bool]]:
        """Become the next step. Returns each use that begins or ends: value, user, step, and if it begins.

        For a step that removes a dead op, `cause` is the one that left it dead, and so released its operands.
        """
        ops, values, users, holders = self.ops, self.values, self._users, self.holders
        step = self.steps = self.steps + 1
        vars(self).pop("_ops_by_form", None)
        released_at = self.released_at
        gone: list[Value] = []
        come: list[Value] = []
        uses: list[tuple[int, int, int, bool]] = []
        for id, op in delta.ops.items():
            old = ops.get(id)
            if not (old and op and old.results == op.results):
                gone += old.results if old else ()
                come += op.results if op else ()
            if old and old.operands:
                for value in _new_operands(old.operands, op.operands) if op else old.operands:
                    released_at[value] = step if cause is None else max(cause, released_at.get(value, 0))
                    if op is None or value not in op.operands:
                        uses.append((value, id, step, False))
                        users[value].pop(id, None)
            if op is None:
                ops.pop(id, None)
                holders.pop(id, None)
                continue
            ops[id] = op
            if op.regions:
                holders[id] = op.name
            for value in _new_operands(op.operands, old.operands) if old else op.operands:
                uses.append((value, id, step, True))
                users[value][id] = None
        for id, block in delta.blocks.items():
            if old_block := self.blocks.pop(id, None):
                gone += old_block.arguments
            if block:
                self.blocks[id] = block
                come += block.arguments
        for id, link in delta.links.items():
            if link:
                self.links[id] = link
            else:
                self.links.pop(id, None)
        for each in gone:
            values.pop(each.id, None)
        for each in come:
            values[each.id] = each
            released_at.setdefault(each.id, step)
        for each in gone:
            if each.id not in values:
                released_at.pop(each.id, None)
                if not users[each.id]:  # a faulty rewrite may have left some
                    del users[each.id]
        return uses


def _new_operands(operands: tuple[int, ...], known: tuple[int, ...]) -> Iterator[int]:
    """All but those that stand where they did. An op may have thousands, so they are compared by slices."""
    for start in range(0, len(operands), _OPERANDS_PER_SLICE):
        part = slice(start, start + _OPERANDS_PER_SLICE)
        if (now := operands[part]) != (before := known[part]):
            yield from (value for value in now if value not in before)
