"""Running two programs on the same inputs, and shrinking an input on which they differ."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import numpy as np

from irviz.analysis.check.programs import Program
from irviz.evaluate import Array, Limits, Outcome, OverLimit, Undefined, Unknown
from irviz.evaluate.comparing import Mismatch, beyond_rounding, is_slight_in_f64, mismatches, only_poison
from irviz.evaluate.errors import OutOfRange
from irviz.evaluate.inputs import Given, Input
from irviz.evaluate.seeded_inputs import Inputs
from irviz.evaluate.values import Type, parse_type

ROUNDING, ZEROS_SIGN = "rounding only", "only the sign of a zero"

_FIRST_KINDS = ("small", "positive", "wide", "edges", "counting")
_LATER_KINDS = ("edges", "edges", "small", "edges", "edges", "wide", "edges", "edges")
_OP_RUNS = 700
"""About so many ops are run for each state, so a small function gets many inputs."""
_ELEMENTS_PER_OP = 2000
_FEWEST, _MOST = 2, 200
_SHAPED_OP = 10
"""An op on arrays costs about this many on scalars, and one input holds many cases."""
_USUAL = 16
"""However many ops there are, as long as the values are small."""
_SEARCH = 120
"""How many inputs are tried before it is said that none is valid."""
_MOST_OVER_LIMIT = 3

# Budgets count work, and not time, so that a check gives the same answer on any machine.
QUICK_WORK = 80_000
"""For a run that is made at every step, and for shrinking an input. It takes about a second."""
_STATE_WORK = 20_000
"""For all the inputs of one state, once there are the fewest."""
_TRY_WORK = 40
"""To make a smaller input, start two runs and compare them."""
_SLOWER, _LEAST_WORK = 50, 2000
"""A run may take this many times the work of the first, so that a huge loop bound costs little."""


class NoAnswer(Exception):
    """The programs run, and still can't be compared."""


class Trial(NamedTuple):
    inputs: Sequence[Input]
    seed: int
    outcome: Outcome
    """Of the earlier program."""
    work: float = 0


class Difference(NamedTuple):
    inputs: Sequence[Input]
    seed: int
    mismatch: Mismatch


class Agreement(NamedTuple):
    inputs: int
    """How many were tried."""
    notes: set[str]
    """The mild differences."""
    in_part: bool = False
    """Only the rewritten ops were run."""


class Baseline:
    """A program that ran, with the inputs on which it is defined. Making one may raise `Unknown`."""

    def __init__(self, program: Program, fixed: Mapping[int, Array], given: Given, limits: Limits) -> None:
        self.program, self.limits, self._seed = program, limits, given.seed
        self._inputs = Inputs(program.module, program.parameters, program.ops, fixed, given)
        self._trials = self._valid_trials(self._wanted_trials())

    @property
    def step(self) -> int:
        return self.program.module.step

    def _wanted_trials(self) -> int:
        program = self.program
        values = program.elements / _ELEMENTS_PER_OP
        shaped = sum(any(parse_type(each.type).dims for each in op.results) for op in program.ops)
        by_ops = _OP_RUNS / (len(program.ops) + shaped * _SHAPED_OP + values)
        by_values = min(_USUAL, _OP_RUNS / (1 + 4 * values))
        most = _MOST
        if len(self._inputs.fixed) == len(program.parameters):  # only the seed is left to vary
            most = 8 if program.unknown_ops else 1
        return min(most, int(max(_FEWEST, by_ops, by_values)))

    def _valid_trials(self, wanted: int) -> list[Trial]:
        program, limits = self.program, self.limits
        trials, layouts = list[Trial](), list[int]()
        numbers = {kind: count() for kind in _FIRST_KINDS}
        undefined, over_limit, failed, spent = "", 0, False, 0.0
        first_error: OverLimit | None = None
        searching = min(limits.work, QUICK_WORK * limits.seconds)
        for turn in range(wanted + _SEARCH if wanted > 1 else 1):
            if len(trials) == wanted or spent > (_STATE_WORK if len(trials) >= _FEWEST else searching):
                break
            kind = _FIRST_KINDS[turn] if turn < len(_FIRST_KINDS) else _LATER_KINDS[turn % len(_LATER_KINDS)]
            if over_limit >= _MOST_OVER_LIMIT or (not trials and turn > len(_LATER_KINDS)):
                kind = ("positive", "small", "small")[turn % 3]
            # After a failure, sizes and indices that have worked are used again.
            layout = layouts[turn % len(layouts)] if failed and layouts else turn
            seed, failed = self._seed + turn, True
            try:
                inputs = self._inputs.make(kind, next(numbers[kind]), layout)
                outcome = program.run(inputs, seed, self._limits_after(trials[0]) if trials else limits)
            except Undefined as error:
                undefined = undefined or str(error)
            except OverLimit as error:
                over_limit += 1
                if turn == 0:
                    if limits.work > QUICK_WORK:
                        raise
                    first_error = error  # that cost little, and a loop may end on other inputs
                    continue
            else:
                trials.append(Trial(inputs, seed, outcome, program.work))
                layouts.append(layout)
                failed = False
            spent += program.work
        if not trials:
            raise first_error or NoAnswer(f"no valid input was found ({undefined})")
        return trials

    def _limits_after(self, first: Trial) -> Limits:
        return self.limits._replace(work=min(self.limits.work, max(_LEAST_WORK, first.work * _SLOWER)))

    def compare(self, later: Program) -> Difference | Agreement:
        """If they agree, `later` becomes the baseline."""
        if all(only_poison(trial.outcome) for trial in self._trials):
            raise NoAnswer("there is only poison to compare")
        notes, trials, spent = set[str](), list[Trial](), 0.0
        doubt: NoAnswer | None = None
        undefined: Difference | None = None
        for trial in self._trials:
            if len(trials) >= _FEWEST and spent > 2 * _STATE_WORK:
                break
            try:
                outcome, mismatch = self._judge(trial, later, notes)
            except NoAnswer as error:
                doubt = error
                continue
            if mismatch and mismatch.kind != "run":
                return Difference(trial.inputs, trial.seed, mismatch)
            if mismatch:  # a wrong value tells more, so the other inputs are tried for one
                undefined = undefined or Difference(trial.inputs, trial.seed, mismatch)
            trials.append(trial._replace(outcome=outcome))
            spent += later.work
        if undefined:
            return undefined
        if doubt:
            raise doubt
        self.program, self._trials = later, trials
        return Agreement(len(trials), notes)

    def _judge(self, trial: Trial, later: Program, notes: set[str]) -> tuple[Outcome, Mismatch | None]:
        try:
            outcome = later.run(trial.inputs, trial.seed, self.limits)
        except OutOfRange as error:
            raise NoAnswer(f"on an input that was valid before the step, {error.reason}") from None
        except Undefined as error:
            return trial.outcome, Mismatch("run", None, "defined", f"undefined ({error})")
        found, signs = mismatches(trial.outcome, outcome)
        if signs:
            notes.add(ZEROS_SIGN)
        if not found:
            return outcome, None
        wide = found
        with suppress(Undefined, Unknown):
            runs = [each.run(trial.inputs, trial.seed, self.limits, True) for each in (self.program, later)]
            wide, _ = mismatches(*runs)
        if not (left := beyond_rounding(found, wide)):
            notes.add(ROUNDING)
            return outcome, None
        if clear := next((each for each in left if not is_slight_in_f64(each)), None):
            return outcome, clear
        raise NoAnswer("an f64 differs in its last digits, and there is no wider type to tell rounding by")

    def shrunk(self, found: Difference, later: Program) -> Difference:
        """The smallest input that is found to differ too. What the user gave stays."""
        limits, spent = self._limits_after(self._trials[0]), 0.0
        free = [at for at in range(len(found.inputs)) if at not in self._inputs.fixed]
        types = self._inputs.types if not self._inputs.has_given_sizes else None
        while True:
            for inputs in _smaller(found.inputs, free, types):
                spent += _TRY_WORK + self.program.work + later.work
                if spent > QUICK_WORK:
                    return found
                with suppress(Undefined, Unknown, NoAnswer):
                    trial = Trial(inputs, found.seed, self.program.run(inputs, found.seed, limits))
                    mismatch = self._judge(trial, later, set())[1]
                    if mismatch and (mismatch.kind != "run" or found.mismatch.kind == "run"):
                        found = Difference(inputs, found.seed, mismatch)
                        break
            else:
                return found


def _smaller(inputs: Sequence[Input], free: list[int], types: list[Type] | None) -> Iterator[list[Input]]:
    """Inputs with smaller dynamic sizes, then with more zeros, then with numbers nearer to zero."""
    arrays = {at: value for at in free if isinstance(value := inputs[at], Array)}

    def having(changed: Mapping[int, Array]) -> list[Input]:
        return [changed.get(at, value) for at, value in enumerate(inputs)]

    if types:
        dynamic = {at: [dim is None for dim in types[at].dims or ()] for at in arrays}
        sizes = {n for at in arrays for n, cut in zip(arrays[at].shape, dynamic[at], strict=False) if cut}
        for size in sorted(sizes, reverse=True):
            for less in sorted({1, size // 2, size - 1} & set(range(1, size))):
                yield having({at: _cut(arrays[at], dynamic[at], size, less) for at in arrays})
    for at, array in arrays.items():
        for data in _simpler(array):
            yield having({at: Array.of(data.reshape(array.shape), array.element)})


def _cut(array: Array, dynamic: list[bool], size: int, less: int) -> Array:
    cuts = zip(array.shape, dynamic, strict=False)
    return array[(*(slice(less if is_dynamic and dim == size else None) for dim, is_dynamic in cuts), ...)]


def _simpler(array: Array) -> Iterator[np.ndarray]:
    flat = array.data.reshape(-1)
    with np.errstate(all="ignore"):
        places = np.flatnonzero(flat != 0)
    width = len(places)
    while width:
        for start in reversed(range(0, len(places), width)):
            data = flat.copy()
            data[places[start : start + width]] = 0
            yield data
        width //= 2
    if len(places) > 1 and (flat[places] != 1).any():
        yield (flat != 0).astype(flat.dtype)
    for place in places if array.element.kind != "bool" else ():
        number = float(flat[place]) if array.element.kind == "float" else int(flat[place])
        nearer: list[float] = [1, -1, 2, -2, 3, -3]
        if isinstance(number, int):
            sign = 1 if number > 0 else -1
            nearer += [sign * (abs(number) - (abs(number) >> shift)) for shift in (1, 2, 3)] + [number - sign]
        elif np.isfinite(number):
            nearer += [round(number), round(number / 2), round(number * 4) / 4]
        for each in dict.fromkeys(nearer):
            if _rank(each) < _rank(number) and (each > 0 or array.element.kind != "unsigned"):
                data = flat.copy()
                data[place] = each
                if _rank(float(data[place])) < _rank(number):  # the type may round or wrap it
                    yield data


def _rank(number: float) -> tuple[bool, bool, float, bool]:
    if isinstance(number, float) and not np.isfinite(number):
        return True, True, 0, False
    return number * 4 % 1 != 0, number % 1 != 0, abs(number), number < 0
