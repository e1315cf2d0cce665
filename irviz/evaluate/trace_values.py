"""What each value holds at each step, on one chosen input. A function is run when it is first asked about."""

import threading
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from irviz.errors import UsageError
from irviz.evaluate.comparing import differing, first_index
from irviz.evaluate.errors import OverLimit, Stopped, Undefined
from irviz.evaluate.evaluator import Evaluator, Limits
from irviz.evaluate.inputs import (
    Given,
    Witness,
    given_arguments,
    parameters_of,
    read_given,
    receiver,
)
from irviz.evaluate.seeded_inputs import Inputs
from irviz.evaluate.values import F64, Array, Data, Opaque, any_of
from irviz.ir import Module, Op, traits
from irviz.ir.symbols import callee, enclosing_function, function_named
from irviz.progress import Progress
from irviz.tensors.elements import Item, item_text, parse_element
from irviz.trace import Trace

LIMITS = Limits(seconds=5.0, bytes=1 << 28)
"""Less than the check's, since every value of a run is kept, and someone waits for the picture."""
_KEPT_RUNS = 3
"""Of the largest; more of smaller ones."""
_LOCK_SECONDS = 0.05
_GENERATORS = {"counting": "counting", "seeded": "small", "edges": "edges"}
_TITLES = {
    "counting": "inputs that count from 0",
    "seeded": "seeded inputs",
    "edges": "seeded edge values",
    "check": "the input that the check found",
}


class InputChoice(NamedTuple):
    """As the options of these names give it."""

    values: str = "counting"
    """What fills the arguments that `input` doesn't give."""
    input: tuple[str, ...] = ()
    size: tuple[int, ...] = ()
    seed: int = 0
    function: str | None = None
    """The one that `input` is for; by default the main one."""

    def read(self) -> Given:
        return read_given(self.input, self.size, self.seed)


@dataclass(frozen=True)
class Computed:
    """One value at one step."""

    array: Array | None
    reason: str = ""
    """Why there is no array."""
    is_expected: bool = False
    """The run went well, and this value has no single content all the same."""
    remark: str = ""
    """Which of its contents this is, or that it is made up."""
    changed: Data | None = None
    """Which elements differ on the other side of the change, if the value has a counterpart there."""
    counted: tuple[int, ...] = ()
    """With counting inputs, the number at which each array among them ends."""

    @property
    def differs(self) -> bool:
        return self.changed is not None and bool(self.changed.any())

    def text_at(self, index: tuple[int, ...], digits: int = 0) -> str:
        """With no `digits`, exactly."""
        assert self.array
        if self.array.mask[index]:
            return "poison"
        item = item_of(self.array, index)
        if not isinstance(item, float):
            return item_text(item)
        return (item_text(item, digits) if digits else repr(item)).removesuffix(".0")

    def first_texts(self, count: int, digits: int = 0) -> list[str]:
        assert self.array
        return [self.text_at(index, digits) for index in islice(np.ndindex(self.array.shape), count)]

    def as_one(self, digits: int = 0) -> str:
        """A scalar, or all the elements if they are the same. Otherwise empty."""
        array = self.array
        assert array
        if not array.data.size:
            return "no elements"
        first = (0,) * len(array.shape)
        if array.mask.all():
            return "poison"
        if array.mask.any() or (array.data.size > 1 and not (array.data == array.data[first]).all()):
            return ""
        if array.element.kind == "float" and (np.signbit(array.data) != np.signbit(array.data[first])).any():
            return ""
        return "all " * (array.data.size > 1) + self.text_at(first, digits)

    def origin_at(self, index: tuple[int, ...]) -> tuple[int, float] | None:
        """Which of the counting arrays has this element's number, and how far along, from 0 to 1."""
        assert self.array
        number = item_of(self.array, index)
        assert isinstance(number, int | float)
        is_counted = 0 <= number < max(self.counted, default=0) and number == int(number)
        if not is_counted or self.array.mask[index]:
            return None
        array = bisect_right(self.counted, number)
        start = self.counted[array - 1] if array else 0
        return array, (number - start) / (self.counted[array] - start)


def item_of(array: Array, index: tuple[int, ...]) -> Item:
    stored = array.data[index]
    if array.element.kind == "float":
        # numpy prints an f32 as the shortest decimal that means it.
        return float(str(stored)) if isinstance(stored, np.float32) else float(stored)
    return bool(stored) if array.element.kind == "bool" else int(stored)


def changed_elements(before: Array, after: Array) -> Data | None:
    """Poison may become anything, and all NaNs are equal. None if they can't be compared."""
    if (before.shape, before.data.dtype) != (after.shape, after.data.dtype):
        return None
    return differing(before, after)


class _Run(NamedTuple):
    values: dict[int, Array | Opaque]
    stop: str = ""
    """Why it ended early, or didn't start."""
    made_up: frozenset[int] = frozenset()
    """The values that come from an unknown op or an external function, or depend on one that does."""
    counted: tuple[int, ...] = ()

    def weight(self) -> int:
        arrays = (each.data for each in self.values.values() if isinstance(each, Array))
        return min(sum(200 + each.nbytes * (0 not in each.strides) for each in arrays) + 200, LIMITS.bytes)


@dataclass(frozen=True)
class Valuation:
    """Any thread but the window's may ask it. Each function is run by itself, on inputs of its own."""

    trace: Trace
    choice: InputChoice
    given: Given = field(compare=False)
    witness: Witness | None = field(default=None, compare=False)
    _given_to: str | None = None
    """The function that has the user's arrays."""
    _progress: Progress = field(default_factory=Progress, compare=False)
    _runs: LRUCache[tuple[int, int], _Run] = field(
        default_factory=lambda: LRUCache(_KEPT_RUNS * LIMITS.bytes, _Run.weight), compare=False
    )
    _replaced: LRUCache[tuple[int, int], list[dict[int, int]]] = field(
        default_factory=lambda: LRUCache(_KEPT_RUNS), compare=False
    )
    _lock: Any = field(default_factory=threading.Lock, compare=False)

    @classmethod
    def on(cls, trace: Trace, choice: InputChoice, witness: Witness | None = None) -> "Valuation":
        """Reads the user's files. Raises if they don't fit the function."""
        given, module = choice.read(), trace.at(0)
        if not given.arrays:
            return cls(trace, choice, given, witness)
        function = receiver(module, choice.function)
        given_arguments(module, function, given)
        return cls(trace, choice, given, witness, function.symbol)

    @property
    def title(self) -> str:
        kind = _TITLES[self.choice.values]
        if self.witness:
            return kind
        kind += f" (seed {self.choice.seed})" * bool(self.choice.seed)
        return f"your inputs, and otherwise {kind}" if self.choice.input else kind

    def reporting_to(self, progress: Progress | None) -> "Valuation":
        """The same, with runs that this progress can cancel."""
        return replace(self, _progress=progress) if progress else self

    def of(self, id: int, step: int, steps: Sequence[int] = ()) -> Computed:
        """If `steps` are two, of which this is one, it is compared with its counterpart at the other."""
        own = self._computed(id, step)
        if len(set(steps)) != 2 or not own.array:
            return own
        side = steps.index(step)
        other = self.counterpart(id, steps, 1 - side)
        if not (other and (array := self._computed(other, steps[1 - side]).array)):
            return own
        return replace(own, changed=changed_elements(*((array, own.array) if side else (own.array, array))))

    def counterpart(self, id: int, steps: Sequence[int], side: int) -> int:
        """The value itself if that side has it, or else the one that its users have there; 0 if none."""
        first, last = steps
        if self.trace.at(steps[side]).find_value(id):
            return id
        if (found := self._replaced.get((first, last))) is None:
            found = [{}, {}]
            for op in self.trace.changes(first, last, self._progress).modified:
                old, new = (self.trace.at(step).op(op).operands for step in steps)
                if len(old) == len(new):
                    found[0].update(zip(new, old, strict=True))
                    found[1].update(zip(old, new, strict=True))
            with self._lock:
                self._replaced[first, last] = found
        return found[side].get(id, 0)

    def _computed(self, id: int, step: int) -> Computed:
        module = self.trace.at(step)
        if not (value := module.find_value(id)):
            return Computed(None, "it is not defined")
        op = module.find_op(value.owner)
        holder = module.parent_op(op) if op else module.op(module.block(value.owner).parent)
        if not (holder and (function := enclosing_function(module, holder))):
            return Computed(None, "it is outside any function")
        around = [holder, *module.ancestors(holder)]
        around = around[: around.index(function)]
        if not (entry := self._witnessed(module) if self.witness else function):
            return Computed(None, "the function that the check ran doesn't exist here")
        run = self._run(module, entry)
        found = run.values.get(id)
        is_for_all_elements = isinstance(found, Array) and found.shape and "<" not in (value.type or "")
        if is_for_all_elements or any(each.dialect == "linalg" for each in around):
            return Computed(None, "per element", True)
        if found is None:
            return Computed(None, run.stop or "not reached", not run.stop)
        if isinstance(found, Opaque):
            return Computed(None, found.unknown().reason)
        remarks = ["made up"] * (id in run.made_up)
        if (value.type or "").startswith("memref"):
            remarks.append("when it stopped" if run.stop else "at the end")
        elif entry != function or _may_repeat(op.parent if op else value.owner, holder, around):
            remarks.append("last time")
        return Computed(found, remark=", ".join(remarks), counted=run.counted)

    def _witnessed(self, module: Module) -> Op | None:
        """The function that the check ran, or the one that has taken its name."""
        assert self.witness
        id = self.witness.function
        name = self.trace.at(self.trace.created_at(id)).op(id).symbol
        return module.find_op(id) or function_named(module, name)

    def _run(self, module: Module, function: Op) -> _Run:
        while not self._lock.acquire(timeout=_LOCK_SECONDS):
            self._progress.check()
        try:
            if (key := (module.step, function.id)) not in self._runs:
                self._progress.report(f"Computing the values after step {module.step:,}")
                self._runs[key] = self._evaluate(module, function)
            return self._runs[key]
        finally:
            self._lock.release()

    def _evaluate(self, module: Module, function: Op) -> _Run:
        if not self.trace.exact:
            return _Run({}, "no compiler has given this IR in generic form")
        evaluator, witness, stop = Evaluator(module, LIMITS, self._progress), self.witness, ""
        sizes = []
        try:
            if witness is None:
                given = self.given if function.symbol == self._given_to else self.given._replace(arrays={})
                fixed = given_arguments(module, function, given)
                inputs = Inputs(module, parameters_of(module, function), (), fixed, given)
                arguments = inputs.make(_GENERATORS[self.choice.values])
                if self.choice.values == "counting" and not given.arrays:
                    sizes = [each.data.size for each in arguments if isinstance(each, Array) and each.shape]
                evaluator.run(function, arguments, self.choice.seed, keep=True)
            else:
                stop = _run_witness(evaluator, function, witness)
        except Undefined as error:
            stop = f"undefined behaviour in {error}" if error.op else f"undefined behaviour: {error}"
        except OverLimit as error:
            stop = error.reason
        except Stopped as error:
            stop = str(error)
        except UsageError as error:
            stop = error.message
        outcome = evaluator.outcome
        made_up = _made_up(module, {call.op for call in outcome.calls})
        return _Run(outcome.values, stop, made_up, tuple(accumulate(sizes)))


def _may_repeat(block: int, holder: Op, around: Sequence[Op]) -> bool:
    """In a loop, or in a block that branches lead to."""
    is_entry = any(region[:1] == (block,) for region in holder.regions)
    return not is_entry or any(not each.name.endswith(".if") for each in around)


def _run_witness(evaluator: Evaluator, function: Op, witness: Witness) -> str:
    """Returns why the values that it leaves out are missing, if that is not the program's doing."""
    module = evaluator.module
    if not witness.ops:
        if len(witness.arguments) != len(parameters_of(module, function)):
            return "the function has other arguments here than where the check ran it"
        evaluator.run(function, witness.arguments, witness.seed, keep=True)
        return ""
    if ops := witness.ops.get(module.step):
        evaluator.run_ops(list(map(module.op, ops)), witness.values, (), witness.seed, keep=True)
    return "the check ran only the ops that its step rewrote"


def _made_up(module: Module, unknown: set[int]) -> frozenset[int]:
    """All that may depend on these ops: through uses, regions, branches, calls and buffers."""
    pending, visited, found = [module.op(id) for id in unknown], set[int](), set[int]()
    while pending:
        if (op := pending.pop()).id in visited:
            continue
        visited.add(op.id)
        if op.symbol:
            pending += (each for each in module.walk() if "call" in each.name and callee(module, each) == op)
            continue
        if op.name in traits.TERMINATOR:
            pending += filter(None, [module.parent_op(op)])
        operands = filter(None, map(module.find_value, op.operands))
        buffers = [value for value in operands if (value.type or "").startswith("memref")]
        pending += filter(None, (module.defining_op(value.id) for value in buffers))
        blocks = (*module.blocks_of(op), *map(module.block, op.successors))
        for value in (*op.results, *buffers, *(each for block in blocks for each in block.arguments)):
            if value.id not in found:
                found.add(value.id)
                pending += module.iter_users(value.id)
    return frozenset(found)


def compared(before: Computed, after: Computed) -> tuple[str, Array | None]:
    """In a sentence, and as after minus before where that says more."""
    old, new = before.array, after.array
    assert old
    assert new
    if (changed := changed_elements(old, new)) is None:
        return "before and after have different shapes or types", None
    if not changed.any():
        refined = ", but for poison that became a number" * bool((old.mask & ~new.mask).any())
        return f"the same before and after{refined}", None
    index = first_index(changed)
    change = f"{before.text_at(index)} became {after.text_at(index)}"
    if changed.size == 1:
        return change, None
    count = int(np.count_nonzero(changed))
    sentence = (
        f"{count:,} of {changed.size:,} elements differ{'s' * (count == 1)}. At {list(index)}, {change}"
    )
    # Python's integers, since a difference may not fit the type.
    dtype, element = (np.float64, F64) if old.element.kind == "float" else (object, parse_element("si128"))
    with np.errstate(all="ignore"):
        difference = np.where(changed, new.data.astype(dtype) - old.data.astype(dtype), 0)
    return sentence, Array(difference.astype(dtype), element, any_of(old.poison, new.poison))
