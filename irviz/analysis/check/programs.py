"""What is run on each side of a step: a whole function, or only the ops that the step rewrote."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count

from irviz.evaluate import Evaluator, Limits, Outcome, Unknown, free_inputs, is_implemented, parse_type
from irviz.evaluate.inputs import Input, parameters_of
from irviz.ir import Module, Op, Value, traits
from irviz.ir.symbols import callee
from irviz.progress import Progress
from irviz.trace import Changes

_LARGE_CONSTANT = 64
"""One with more elements that both sides use becomes an input, since a model's splat weights hide faults."""
_MOST_REWRITTEN = 400
_CALL = "func.call"


class Program:
    """A function; or with `inputs`, some ops in order, which give the values of `results`."""

    def __init__(
        self,
        module: Module,
        tops: Sequence[Op],
        progress: Progress,
        inputs: Sequence[Value] | None = None,
        results: Sequence[int] = (),
    ) -> None:
        self.module, self.tops, self.results = module, tops, results
        self.is_function = inputs is None
        self.parameters = parameters_of(module, tops[0]) if inputs is None else inputs
        self._evaluators = [Evaluator(module, None, progress, wide) for wide in (False, True)]

    def run(self, inputs: Sequence[Input], seed: int, limits: Limits, wide: bool = False) -> Outcome:
        evaluator = self._evaluators[wide]
        evaluator.limits = limits
        if self.is_function:
            return evaluator.run(self.tops[0], inputs, seed)
        given = {each.id: value for each, value in zip(self.parameters, inputs, strict=True)}
        return evaluator.run_ops(self.tops, given, self.results, seed)

    @property
    def work(self) -> float:
        """Of the latest run that was not `wide`, even if it stopped."""
        return self._evaluators[0].work

    def missed(self, ids: set[int]) -> bool:
        """Whether it has some of these ops and no run has reached any, apart from hoisted constants."""
        blocks = {op.parent for op in self.ops if op.id in ids and not (op.symbol or op.is_constant)}
        return bool(blocks) and not any(map(self._evaluators[0].has_entered, blocks))

    @cached_property
    def ops(self) -> list[Op]:
        """With those of the functions that it calls."""
        found, pending, seen = list[Op](), list(self.tops), {top.id for top in self.tops}
        while pending:
            for op in self.module.walk(pending.pop()):
                found.append(op)
                if op.name == _CALL and (called := callee(self.module, op)) and called.id not in seen:
                    seen.add(called.id)
                    pending.append(called)
        return found

    @cached_property
    def calls(self) -> set[str]:
        """The names of the functions that it calls, directly or not."""
        return {op.symbol for op in self.ops[1:] if op.symbol and op.regions}

    @cached_property
    def elements(self) -> int:
        """In its inputs and the results of its ops, as far as their types tell."""
        values = chain(self.parameters, *(op.results for op in self.ops))
        return sum(math.prod(filter(None, parse_type(each.type).dims or ())) for each in values)

    @cached_property
    def unknown_ops(self) -> Counter[tuple[str, Hashable]]:
        """Those with no meaning here, and the calls of external functions, each by its name and form."""
        return Counter(
            (name, (op.properties, op.attributes, *(each.type for each in op.results)))
            for op in self.ops
            if (name := unknown_name(self.module, op))
        )

    @property
    def form(self) -> Hashable:
        """Equal for the same ops in each layer of a model."""
        numbers, fresh = dict[int, int](), count()

        def numbered(values: Iterable[Value]) -> tuple[object, ...]:
            return tuple((numbers.setdefault(each.id, next(fresh)), each.type) for each in values)

        def of(op: Op) -> Hashable:
            blocks = tuple(numbered(block.arguments) for block in self.module.blocks_of(op))
            operands = tuple(map(numbers.get, op.operands))
            results = numbered(op.results)
            return op.name, op.properties, op.attributes, op.successors, operands, blocks, results

        return numbered(self.parameters), tuple(map(of, self.ops)), tuple(map(numbers.get, self.results))


def unknown_name(module: Module, op: Op) -> str:
    """How to speak of an op that the evaluator can only note; empty for any other."""
    if op.name == _CALL:
        called = callee(module, op)
        return "" if called and any(called.regions) else f"a call of the external {op.attribute('callee')}"
    if is_implemented(op.name) or (op.symbol and not op.results):
        return ""
    return f"{op.name}, which isn't implemented"


def touches_memory(module: Module, op: Op) -> bool:
    types = (type or "" for each in module.walk(op) for type in module.operand_types(each))
    return any(type in traits.BUFFER_TYPE for type in types)


def rewritten(
    before: Module, after: Module, changes: Changes, depth: int, progress: Progress
) -> tuple[Program, Program]:
    """The ops that differ, on the same free inputs, with `depth` more levels of the ops that feed them."""
    sides = before, after
    changed, replaced = _changed(before, after, changes)
    home = _common_block(sides, changed)
    chosen = {_within(side, op, home) for side in sides for op in _present(side, changed)}
    outputs = {(old, new) for old, new, user in replaced if not _is_inside(after, after.op(user), chosen)}
    for id in chosen:
        if (old := before.find_op(id)) and (new := after.find_op(id)):
            outputs.update(
                (a.id, b.id) for a, b in zip(old.results, new.results, strict=False) if a.id == b.id
            )
    ordered = sorted(pair for pair in outputs if next(after.iter_users(pair[1]), None))

    def needs(position: int) -> list[int]:
        ops = _present(sides[position], chosen)
        made = {value.id for op in ops for value in op.results}
        wanted = [pair[position] for pair in ordered if pair[position] not in made]
        return list(dict.fromkeys([*free_inputs(sides[position], ops), *wanted]))

    def feeding(values: Iterable[int], shared: bool) -> set[int]:
        ops = (op for value in values if (op := after.defining_op(value)) and before.find_op(op.id))
        return {op.id for op in ops if _may_join(after, op, home, shared)}

    # What only one side uses was looked through by the rewrite, so it must be computed.
    for level in range(depth + 1):
        one, other = set(needs(0)), set(needs(1))
        chosen |= feeding(one ^ other, False) | (feeding(one & other, True) if level else set())
    chosen |= _memory_between(sides, chosen, home)
    constants = feeding({*needs(0), *needs(1)}, True)
    chosen |= {id for id in constants if not after.op(id).operands}
    if len(chosen) > _MOST_REWRITTEN:
        raise Unknown("the step rewrites too many ops to run them alone")
    made = {value.id for op in _present(before, chosen) for value in op.results}
    if any(old != new and old not in made for old, new in ordered):
        raise Unknown("the step relies on what the ops around it rule out")
    inputs = []
    for id in dict.fromkeys([*needs(0), *needs(1)]):
        old_value, new_value = before.find_value(id), after.find_value(id)
        if not (old_value and new_value and old_value.type == new_value.type):
            raise Unknown("the step changes the arguments of a block")
        inputs.append(old_value)
    one_side, other_side = (
        Program(side, _in_order(side, chosen), progress, inputs, [pair[position] for pair in ordered])
        for position, side in enumerate(sides)
    )
    return one_side, other_side


def _changed(before: Module, after: Module, changes: Changes) -> tuple[set[int], list[tuple[int, int, int]]]:
    """The ops to run; and each value whose use was replaced, with the new value and the user."""
    changed, replaced = {*changes.inserted, *changes.erased, *changes.moved}, []
    for id in changes.modified:
        old, new = before.op(id), after.op(id)
        is_alike = old.replace(operands=new.operands, text=new.text, location=new.location) == new
        if is_alike and len(old.operands) == len(new.operands) and id not in changed:
            swapped = [(a, b, id) for a, b in zip(old.operands, new.operands, strict=True) if a != b]
            is_gone = all(not after.find_value(a) for a, _, _ in swapped) or _ends_block(after, new)
            if swapped and is_gone and before.operand_types(old) == after.operand_types(new):
                replaced += swapped
                continue
            changed.update(_constraining(before, old, {*old.operands} - {*new.operands}))
        changed.add(id)
    for side in (before, after):
        for op in _present(side, changed):
            if op.parent and _ends_block(side, op):
                changed.add(side.block(op.parent).parent)
    return changed, replaced


def _constraining(module: Module, user: Op, values: set[int]) -> Iterator[int]:
    """The ops around a user that limit what these values hold: a loop's arguments, an `if`'s condition."""
    for op in module.ancestors(user):
        blocks = list(module.blocks_of(op))[1 if op.symbol else 0 :]  # a function's own arguments are free
        if not values.isdisjoint([*op.operands, *(each.id for block in blocks for each in block.arguments)]):
            yield op.id


def _ends_block(module: Module, op: Op) -> bool:
    return not module.history.link(op.id, module.step)


def _present(module: Module, ids: Iterable[int]) -> list[Op]:
    return list(filter(None, map(module.find_op, sorted(ids))))


def _common_block(sides: Sequence[Module], changed: set[int]) -> int:
    """The innermost that holds all these ops, apart from constants, on both sides. 0 if only constants."""
    common: list[int] | None = None
    for side in sides:
        for op in _present(side, changed):
            if op.symbol and not op.results:
                raise Unknown("the step changes the function's own blocks")
            if not op.is_constant:
                blocks = [
                    each.parent for each in (op, *side.ancestors(op)) if each.results or not each.symbol
                ]
                common = [id for id in (blocks if common is None else common) if id in blocks]
    found = next((id for id in common or () if id and all(side.find_block(id) for side in sides)), 0)
    if common is not None and (not found or sides[0].op(sides[0].block(found).parent).name == traits.MODULE):
        raise Unknown("the step changes several blocks")
    return found


def _within(module: Module, op: Op, block: int) -> int:
    return next((each.id for each in (op, *module.ancestors(op)) if each.parent == block != 0), op.id)


def _is_inside(module: Module, op: Op, chosen: set[int]) -> bool:
    return any(each.id in chosen for each in (op, *module.ancestors(op)))


def _may_join(module: Module, op: Op, home: int, shared: bool) -> bool:
    """Whether an op that the step left alone can be run with the others, and is worth it."""
    if not is_implemented(op.name) or op.name in ("linalg.index", _CALL) or op.name in traits.ALLOCATION:
        return False
    if not (op.operands or op.regions):
        count = math.prod(filter(None, parse_type(op.results[0].type).dims or ()))
        return not shared or (op.is_constant and count <= _LARGE_CONSTANT)
    if not home or any(unknown_name(module, each) for each in module.walk(op)):
        return False
    if op.parent == home:
        return True
    around = module.op(module.block(home).parent)
    is_outside = any(op.parent == each.parent for each in (around, *module.ancestors(around)))
    return is_outside and (op.name in traits.VIEW or not touches_memory(module, op))


def _memory_between(sides: Sequence[Module], chosen: set[int], home: int) -> set[int]:
    """If the chosen ops use memory, the others that do between the first of them and the last."""
    found = set[int]()
    if home and any(touches_memory(side, op) for side in sides for op in _present(side, chosen)):
        for side in sides:
            ids = list(side.history.op_ids(home, side.step))
            places = [at for at, id in enumerate(ids) if id in chosen and side.op(id).operands]
            between = map(side.op, ids[places[0] : places[-1]] if places else ())
            found.update(op.id for op in between if op.name == _CALL or touches_memory(side, op))
    return found


def _in_order(module: Module, ids: set[int]) -> list[Op]:
    """Constants, then the ops of outer blocks, then those of inner ones."""
    ops = [op for op in _present(module, ids) if not any(each.id in ids for each in module.ancestors(op))]
    by_block: dict[int, list[Op]] = {}
    for op in ops:
        if not op.is_constant:
            by_block.setdefault(op.parent, []).append(op)
    groups = sorted(by_block.values(), key=lambda group: len(list(module.ancestors(group[0]))))
    return [*(op for op in ops if op.is_constant), *chain.from_iterable(map(module.in_order, groups))]
