"""The rows that answer for much at once: a step's order, the ops of each form, and what a pass amounts to."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from itertools import chain, pairwise, repeat

from irviz.ir import Block, Delta, Op, State, traits
from irviz.ir.history import Form, form_of
from irviz.ir.sequences import common_ends
from irviz.store.pages import ENTERED, ERASED, LEFT, MADE, PAGE_BITS, PageWriter

_LEAST_BETWEEN_KEYFRAMES = 5_000


class OrderIndex:
    """Writes the `order` rows: all the links and the nesting at a keyframe, and then their changes."""

    def __init__(self, pages: PageWriter, state: State) -> None:
        self._pages, self._state = pages, state
        self._unwritten: list[int] = []
        """A step, an id, its link, and so on."""
        self._add_keyframe(0)

    def add_step(self, step: int, delta: Delta) -> None:
        """Before the state becomes that step."""
        old_ops, unwritten = self._state.ops, self._unwritten
        for id, op in delta.ops.items():
            if op and op.regions != (old.regions if (old := old_ops.get(id)) else ()):
                after = id, *op.blocks, 0
                head, tail = common_ends((id, *old.blocks, 0) if old else (), after)
                for each, following in pairwise(after[max(head - 1, 0) : len(after) - tail + 1]):
                    unwritten += step, -each, following
        for id, link in delta.links.items():
            unwritten += step, id, link or 0
        self._since_keyframe += len(delta.links)

    def add_keyframe_if_due(self, step: int) -> None:
        """Once the state is that step. The rows before the keyframe leave the step's links to it."""
        if self._since_keyframe > max(len(self._state.links) // 2, _LEAST_BETWEEN_KEYFRAMES):
            del self._unwritten[3 * bisect_left(self._unwritten[::3], step) :]
            self.flush()
            self._add_keyframe(step)

    def _add_keyframe(self, step: int) -> None:
        self._pages.totals.keyframes.append(step)
        links = self._state.links_and_nesting()
        self._add_row([step] * len(links), [*links], [*links.values()])
        self._since_keyframe = 0

    def flush(self) -> None:
        if unwritten := self._unwritten:
            self._add_row(unwritten[::3], unwritten[1::3], unwritten[2::3])
            unwritten.clear()

    def _add_row(self, steps: list[int], ids: list[int], links: list[int]) -> None:
        self._pages.add("order", (len(self._pages.totals.keyframes) - 1 << PAGE_BITS, steps, ids, links))


class FormIndex:
    """Writes the `form` and `lifetime` rows."""

    def __init__(self, pages: PageWriter) -> None:
        self._pages = pages
        self.of_op: dict[int, int] = {}
        """The key of each living op's form."""
        self._keys: dict[Hashable, int] = {}
        self._events: defaultdict[int, list[int]] = defaultdict(list)
        """For each form: an op, a step, what happened to the op, its line, and so on."""

    def add(
        self,
        step: int,
        ops: Mapping[int, Op | None],
        blocks: Mapping[int, Block | None],
        old_ops: Mapping[int, Op],
        old_blocks: Mapping[int, Block],
    ) -> list[int]:
        """Returns the ops that had another form."""

        def find_block(id: int) -> Block | None:
            return blocks.get(id) or old_blocks.get(id)

        of_op, events, changed = self.of_op, self._events, []
        if blocks:  # their arguments are part of their ops' forms
            holders = (old_ops.get(block.parent) for block in blocks.values() if block)
            ops = {op.id: op for op in holders if op} | dict(ops)
        for id, op in ops.items():
            old = of_op.get(id)
            if op is None:
                if old:
                    events[of_op.pop(id)] += id, step, ERASED, 0
                continue
            # For the commonest ops, a plain tuple is much quicker to make than a form.
            alike: Hashable
            if op.regions or op.results[1:]:
                alike = form_of(op, find_block)
            else:
                alike = op.name, op.properties, op.attributes, op.results and op.results[0].type
            new = self._keys.get(alike) or self._add_form(alike, form_of(op, find_block))
            if new != old:
                of_op[id] = new
                if old:
                    events[old] += id, step, LEFT, 0
                    changed.append(id)
                events[new] += id, step, MADE if step and not old else ENTERED, op.line
        return changed

    def _add_form(self, alike: Hashable, form: Form) -> int:
        pages, strings = self._pages, self._pages.strings
        key = self._keys[alike] = pages.totals.forms = len(self._keys) + 1
        lists = form.result_types, form.argument_types, chain(*form.properties), chain(*form.attributes)
        pages.add("form", (key, strings[form.name], *([strings[each] for each in texts] for texts in lists)))
        return key

    def flush(self) -> None:
        for key, events in self._events.items():
            self._pages.add("lifetime", (key, *(events[column::4] for column in range(4))))
        self._events.clear()


class GroupIndex:
    """Writes the `group` and `stretch` rows. An op is put in its group once a stretch, not once a step."""

    def __init__(self, pages: PageWriter, state: State, forms: FormIndex, is_exact: bool) -> None:
        self._pages, self._state, self._forms, self._is_exact = pages, state, forms.of_op, is_exact
        self._keys: dict[Hashable, int] = {}
        self._of_op: dict[int, int] = {}
        self._block_of: dict[int, int] = {}
        self._places: dict[Hashable, int] = {}
        self._bodies: set[int] = set()
        """The places of linalg's scalar bodies, which count with their ops."""
        self._around: dict[int, int] = {}
        """Each block's place."""
        self._pass_run, self._runs_begun, self._first = -1, 0, 0
        self._ops, self._blocks = set(state.ops), set[int]()
        """The stretch may have changed these ops' groups, and these blocks' ops."""
        self._patterns: Counter[int] = Counter()

    def begin_step(self, pass_run: int, runs_begun: int) -> None:
        """Even a run that makes no step ends a stretch."""
        if (pass_run, runs_begun) != (self._pass_run, self._runs_begun):
            self.flush()
            self._pass_run, self._runs_begun = pass_run, runs_begun

    def add_step(self, delta: Delta, new_in_form: list[int], pattern: str | None) -> None:
        """Before the state becomes that step."""
        if pattern is not None:
            self._patterns[self._pages.strings[pattern]] += 1
        state, ops, blocks = self._state, self._ops, self._blocks
        ops.update(delta.ops)
        for id in new_in_form:  # its users may have other types, or other bounds
            ops.update(*(state.users(value.id) for value in state.ops[id].results))
        for id, block in delta.blocks.items():
            blocks.add(id)
            old_block = state.blocks.get(id)
            if block and old_block and block.arguments != old_block.arguments:
                ops.update(*(state.users(value.id) for value in old_block.arguments))

    def flush(self) -> None:
        """End the stretch."""
        state, last = self._state, self._pages.totals.steps
        if last < self._first:
            return
        self._add_holders_and_nested_ops()
        of_op, ids = self._of_op, sorted(self._ops)
        before = Counter(map(of_op.pop, ids, repeat(0)))
        after = {op.id: self._group(op, last) for op in map(state.ops.get, ids) if op}
        of_op |= after
        (changes := Counter(after.values())).subtract(before)
        grown = {key: change for key, change in changes.items() if key and change}
        self._pages.add("stretch", (0, self._pass_run, self._first, last, grown, dict(self._patterns)))
        self._first, self._ops, self._blocks, self._patterns = last + 1, set(), set(), Counter()

    def _add_holders_and_nested_ops(self) -> None:
        state, ops, around = self._state, self._ops, self._around
        blocks = {op.id: op.parent for op in map(state.ops.get, ops) if op}
        self._blocks.update(blocks.values(), map(self._block_of.pop, ops, repeat(0)))
        self._block_of |= blocks
        for id in self._blocks:
            if block := state.blocks.get(id):
                ops.add(block.parent)
            else:
                around.pop(id, None)
        pending = [id for holder in ops & state.holders.keys() for id in state.ops[holder].blocks]
        placed: set[int] = set()
        while pending:
            id, outwards = pending.pop(), []
            while id not in placed and id in state.blocks:
                placed.add(id)
                outwards.append((id, holder := state.ops[state.blocks[id].parent]))
                id = holder.parent
            for id, holder in reversed(outwards):
                if around.get(id) != (place := self._place(id, holder)):
                    around[id] = place
                    ops.update(nested := list(state.op_ids(id, 0)))
                    pending += [block for each in nested for block in state.ops[each].blocks]

    def _place(self, block: int, holder: Op) -> int:
        """Blocks in the same place are in the same function, and run equally often."""
        alike: Hashable = self._around.get(holder.parent), holder.name
        if not (is_body := holder.dialect == "linalg"):
            alike = alike, holder.symbol, holder.regions[0][:1] == (block,)
        if holder.name in traits.LOOP:
            alike = alike, self._form(holder), *map(self._constant, holder.operands)
        place = self._places.setdefault(alike, len(self._places))
        if is_body:
            self._bodies.add(place)
        return place

    def _constant(self, id: int) -> Hashable:
        op = (value := self._state.values.get(id)) and self._state.ops.get(value.owner)
        return op and not op.operands and self._form(op)

    def _form(self, op: Op) -> Hashable:
        """The reader leaves some of an op's attributes in its text."""
        return self._forms[op.id] if self._is_exact else (self._forms[op.id], op.text)

    def _group(self, op: Op, step: int) -> int:
        place = self._around.get(op.parent)
        if op.operands and place not in self._bodies:
            alike = self._likeness(op, place)
        else:  # it computes nothing by itself, and may be one of a model's thousands of weights
            alike = op.name, place, op.regions and op.symbol
        if (key := self._keys.get(alike)) is None:
            key = self._keys[alike] = len(self._keys) + 1
            self._pages.add("group", (key, self._pages.strings[op.name], op.id, step))
        return key

    def _likeness(self, op: Op, place: int | None) -> tuple[Hashable, ...]:
        state = self._state
        types = [value.type if value else None for value in map(state.values.get, op.operands)]
        alike = self._form(op), place, *types
        if op.regions:
            return alike, *[self._forms[id] for block in op.blocks for id in state.op_ids(block, 0)]
        if op.name.startswith("torch."):  # whose settings are operands
            pairs = zip(op.operands, types, strict=True)
            return alike, *[self._constant(id) for id, type in pairs if "<" not in (type or "")]
        return alike
