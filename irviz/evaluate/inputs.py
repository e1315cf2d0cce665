"""Inputs for runs: the user's own, and seeded ones."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from irviz.errors import IrvizError, UsageError
from irviz.evaluate.errors import OverLimit
from irviz.evaluate.size_solver import SHAPED_DIALECTS, SizeSolver
from irviz.evaluate.values import Array, Data, Opaque, Sizes, Type, convert, parse_type, storage
from irviz.ir import Module, Op, Value, traits
from irviz.ir.symbols import functions, main_function
from irviz.tensors.elements import Element

KINDS = ("counting", "small", "edges", "wide")
Input = Array | Opaque

_MOST_ELEMENTS = 1 << 26
"""In all the inputs of one run."""
_EQUAL_SIZES = (4, 3, 2, 8, 1, 5)
_LARGEST_MENTIONED = 1024
_NAMED = re.compile(r"%?([\w$.#-]+)=(.*)", re.DOTALL)
_INTEGER = re.compile(r"(?<![\w.])-?\d{1,19}(?![\w.])")
_FLOAT = re.compile(r"-?\d+\.\d*(?:[eE][-+]?\d+)?")
_SPECIAL = {"nan": "NaN", "inf": "Infinity"}


class Given(NamedTuple):
    """What the user has chosen. All else is seeded."""

    arrays: Mapping[str, Any] = MappingProxyType({})
    """By an argument's name without its `%`, or its position."""
    sizes: Sizes = ()
    """For the `?`s of the arguments, in order. The last stands for all that follow."""
    seed: int = 0


class Witness(NamedTuple):
    """What it takes to run the difference again."""

    function: int
    """Its id before the step."""
    arguments: Sequence[Input]
    """Empty for a suspect."""
    values: dict[int, Input]
    """All the inputs by value id: the function's arguments, or a suspect's free inputs."""
    ops: dict[int, list[int]]
    """For a suspect, the ops that were run, in order, by the steps before and after."""
    names: Sequence[str]
    seed: int
    before: Input | str
    after: Input | str


def read_given(inputs: Iterable[str] = (), sizes: Sequence[int] = (), seed: int = 0) -> Given:
    """Each input is `[NAME=]FILE.npy`, or `[NAME=]` and a number or a list. One with no name is the next."""
    arrays: dict[str, Data] = {}
    for position, text in enumerate(inputs):
        name, value = found.groups() if (found := _NAMED.fullmatch(text)) else (str(position), text)
        if name in arrays:
            raise UsageError(f"the input {name} is given twice")
        arrays[name] = _load(value) if value.endswith(".npy") else _literal(value)
    return Given(arrays, tuple(sizes), seed)


def given_of(inputs: Mapping[str, object] | Sequence[object], sizes: Sequence[int], seed: int) -> Given:
    """From a caller's own arrays and numbers, in order or by name."""
    if not all(isinstance(each, int | np.integer) and each >= 0 for each in (*sizes, seed)):
        raise UsageError("sizes and the seed must be whole numbers from 0")
    if not isinstance(inputs, Mapping | list | tuple):
        raise UsageError("`inputs` must be a list with an item for each argument, or a dict by their names")
    named = inputs.items() if isinstance(inputs, Mapping) else enumerate(inputs)
    arrays = {
        str(name): each if isinstance(each, np.ndarray) else np.array(each, object) for name, each in named
    }
    return Given(arrays, tuple(sizes), seed)


def _load(path: str) -> Data:
    try:
        # Mapped, so that a header can't ask for more memory than the file has.
        return np.asarray(np.lib.format.open_memmap(Path(path).expanduser(), mode="r"))
    except OSError as error:
        raise IrvizError(f"cannot read the input: {error.strerror or error}", path) from None
    except Exception as error:  # numpy lets the errors of Python's tokenizer through
        reason = "it holds Python objects, which are never unpickled" if "object" in str(error) else error
        raise IrvizError(f"cannot read this as an array of numbers: {reason}", path) from None


def _literal(text: str) -> Data:
    try:
        return np.array(json.loads(re.sub("nan|inf", lambda found: _SPECIAL[found[0]], text)), object)
    except (ValueError, RecursionError):
        raise UsageError(f"expected FILE.npy, a number or a list such as [1,2], not {text[:60]!r}") from None


def receiver(module: Module, name: str | None) -> Op:
    """The function that gets the user's arrays: the one so named, or else the main one."""
    named = (each for each in functions(module) if each.symbol == name)
    if not (function := next(named, None) if name else main_function(module)):
        raise UsageError("there is no function to give the inputs to")
    return function


def given_arguments(module: Module, function: Op, given: Given) -> dict[int, Array]:
    """The user's arrays by position, in their arguments' types."""
    parameters = parameters_of(module, function)
    names = [each.name.removeprefix("%") for each in parameters]
    positions = {str(index): index for index in range(len(names))} | {n: i for i, n in enumerate(names)}
    found: dict[int, Array] = {}
    for name, data in given.arrays.items():
        if (position := positions.get(name.removeprefix("%"))) is None:
            listed = ", ".join(f"%{each}" for each in names[:12]) + ", …" * bool(names[12:])
            raise UsageError(f"there is no argument {name}; the arguments are: {listed or 'none'}")
        if position in found:
            raise UsageError(f"the input %{names[position]} is given twice")
        found[position] = _fitted(np.asarray(data), parameters[position])
    return found


def _fitted(data: Data, parameter: Value) -> Array:
    type = parse_type(parameter.type)
    element, what = type.element, f"{parameter.name}, which is {type.text}"
    if type.kind == "opaque":
        raise UsageError(f"no input can be given for {what}")
    if not data.ndim and type.dims and None not in type.dims:
        data = np.broadcast_to(data, type.sizes)
    if not type.admits(data.shape):
        raise UsageError(f"an input of shape {list(data.shape)} doesn't fit {what}")
    if data.dtype.kind == "V" and not data.dtype.names and data.itemsize == storage(element).itemsize:
        data = data.view(storage(element))  # numpy saves bf16 and f8 as bare bytes
    is_listed = data.dtype == object and all(
        isinstance(each, int | float | np.integer | np.floating) for each in data.flat
    )
    if not (
        is_listed or data.dtype.kind in "biuf" or (element.kind == "float" and data.dtype == storage(element))
    ):
        raise UsageError(f"the input is not an array of real numbers, so it doesn't fit {what}")
    if element.kind == "float":
        try:
            with np.errstate(all="ignore"):
                return Array.of(data.astype(np.float64) if is_listed else data, element)
        except OverflowError:
            raise UsageError(f"a number is too large for {what}") from None
    least, greatest = (0, 1) if element.kind == "bool" else element.limits
    numbers = data.astype(object)
    for number in numbers.flat:
        if not (least <= number <= greatest and number == int(number)):
            raise UsageError(f"{number} doesn't fit {what}")
    return Array.of(np.frompyfunc(int, 1, 1)(numbers), element)


def parameters_of(module: Module, function: Op) -> tuple[Value, ...]:
    return module.block(function.regions[0][0]).arguments


def make_inputs(module: Module, function: Op, kind: str, given: Given | None = None) -> list[Input]:
    """The first input of this kind."""
    given = given or Given()
    fixed = given_arguments(module, function, given)
    return Inputs(module, parameters_of(module, function), (), fixed, given).make(kind)


class Inputs:
    """Seeded inputs for some ops. The same arguments always give the same input."""

    def __init__(
        self,
        module: Module,
        parameters: Sequence[Value],
        ops: Sequence[Op],
        fixed: Mapping[int, Array],
        given: Given,
    ) -> None:
        self._solver = cache(partial(SizeSolver, module, parameters, ops))
        self._may_solve = not (fixed or given.sizes) and any(op.dialect in SHAPED_DIALECTS for op in ops)
        self.types = [parse_type(each.type) for each in parameters]
        self.fixed, self._given = fixed, given
        self.has_given_sizes = bool(given.sizes)
        self._sizes = {size for type in self.types for size in type.dims or () if size}
        constants, floats, self._small_indices = set[int](), set[float](), False
        for op in ops:
            # Affine ops take it that no index overflows, in whatever order they are lowered.
            self._small_indices |= bool(op.successors) or op.name in traits.LOOP or op.dialect == "affine"
            self._sizes.update(
                size for each in op.results for size in parse_type(each.type).dims or () if size
            )
            if op.name in traits.CONSTANT and len(value := op.attribute("value") or "") < 80:
                constants.update(map(int, _INTEGER.findall(value)))
                floats.update(map(float, _FLOAT.findall(value)))
        self._floats = tuple(sorted(floats - {0, 1, -1}, key=abs)[:4])
        self._constants = tuple(sorted(constants, key=abs)[:4])
        self._mentioned = sorted(each for each in self._sizes | constants if 0 < each <= _LARGEST_MENTIONED)

    def make(self, kind: str, number: int = 0, layout: int = 0) -> list[Input]:
        """`kind` is one of `KINDS`, or `positive`. `layout` numbers the choices of sizes and indices."""
        random = np.random.default_rng([self._given.seed, number])
        shapes, indices = self._layout(layout)
        if sum(map(math.prod, shapes)) > _MOST_ELEMENTS:
            raise OverLimit(f"the inputs have more than {_MOST_ELEMENTS:,} elements")
        made: list[Input] = []
        counted = scalars = 0
        for position, (type, shape) in enumerate(zip(self.types, shapes, strict=True)):
            element = type.element
            if position in self.fixed or type.kind == "opaque":
                made.append(self.fixed.get(position) or Opaque(type.text, f"argument {position}"))
                continue
            data: Any
            if element.name == "index" and (
                kind not in ("edges", "wide") or self._small_indices or self._sizes
            ):
                data = random.integers(0, 2 + number % 3, shape) if shape else indices[position]
            elif kind == "counting":
                data = (
                    np.arange(counted, counted + math.prod(shape)).reshape(shape) if shape else position + 1
                )
                counted += math.prod(shape) if shape else 0
            elif kind == "edges":
                edges = _edges(element, self._constants, self._floats, bool(shape))
                if shape:
                    data = edges[random.integers(0, len(edges), shape)]
                else:  # the first two scalars go through all pairs, and each meets all its values early
                    at = (
                        number + scalars * (number + number // len(edges))
                        if scalars < 2
                        else random.integers(1 << 30)
                    )
                    data, scalars = edges[at % len(edges), ...], scalars + 1
            elif kind == "wide":
                data = _wide(random, element, shape)
            elif kind == "positive" and number % 2 and shape and element.kind != "float":
                data = random.integers(0, 2, shape, np.int8)  # they may be a gather's indices
            else:
                data = random.integers(1 if kind == "positive" else -8, 9, shape, np.int8)
                data = data / np.float32(4) if element.kind == "float" else data
            with np.errstate(all="ignore"):
                made.append(Array.of(data, element))
        return made

    def _layout(self, layout: int) -> tuple[list[Sizes], list[int]]:
        """Dynamic sizes are all equal at first, and then those that the ops mention or demand."""
        if not any(t.element.name == "index" or t.dims is None or None in t.dims for t in self.types):
            return [self._shape(type, iter(())) for type in self.types], []
        random = np.random.default_rng([self._given.seed, layout, 1])
        if self._may_solve and layout % 3 == 2:
            return self._solver().solve(random)
        round, turn = divmod(layout, 4)
        pool = [_EQUAL_SIZES[round // 2 % len(_EQUAL_SIZES)]]
        if round % 2 and self._mentioned:
            pool = random.choice(self._mentioned, 1 + turn).tolist() + pool * (turn > 1)
        elif round > 2 and turn == 3:
            pool = [0, *_EQUAL_SIZES] if round % 4 else [2, 3, 5]
        of_given = [
            size
            for position, array in self.fixed.items()
            for dim, size in zip(self.types[position].dims or (), array.shape, strict=False)
            if dim is None
        ]
        chosen, pool = list(self._given.sizes), list(self._given.sizes[-1:]) or of_given or pool
        sizes = iter(lambda: chosen.pop(0) if chosen else pool[random.integers(len(pool))], None)
        shapes = [self._shape(type, sizes) for type in self.types]
        near = [0, 1, 2, *pool] + [max(pool[0] - 1, 0), 3, *self._mentioned, -1, -3] * (round > 1)
        choices = ([1], [0], pool, near)[turn] if round < 2 or (turn == 2 and round % 3 == 0) else near
        if round > 1 and turn == 0:
            choices = [0, 1, 1, 2]
        return shapes, [choices[each] for each in random.integers(0, len(choices), len(self.types))]

    def _shape(self, type: Type, sizes: Iterator[int]) -> Sizes:
        if type.kind == "opaque":
            return ()
        return tuple(
            next(sizes) if dim is None else dim for dim in ((None,) if type.dims is None else type.dims)
        )


@lru_cache(maxsize=256)
def _edges(element: Element, constants: Sizes, floats: tuple[float, ...], is_array: bool) -> Data:
    if element.kind == "float":
        numbers = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, math.inf, -math.inf, math.nan]
        numbers += [each for each in floats if not is_array or 2**-10 <= abs(each) <= 2**10]
        # In a sum, these would absorb the other terms even in f64, and any order of summing would differ.
        if not is_array:
            limits = ml_dtypes.finfo(storage(element))
            numbers += [float(limits.max), float(limits.min), float(limits.smallest_subnormal)]
        with np.errstate(all="ignore"):
            return convert(numbers, element)
    half = 1 << element.bits - 1
    integers = [0, 1, -1, 2, -half, half - 1, 7, 1 - half, -2, element.bits - 1, *constants]
    return convert(np.array(list(dict.fromkeys(each % (2 * half) for each in integers)), object), element)


def _wide(random: np.random.Generator, element: Element, shape: Sizes) -> Any:
    if element.kind == "float":
        reach = 8 if element.bits > 16 else 2
        return np.ldexp(random.standard_normal(shape), random.integers(-reach, reach + 1, shape, np.int32))
    bits = random.integers(-(2**63), 2**63, shape)
    if element.bits > 64:
        return np.asarray(bits).astype(object) << element.bits - 64 | np.asarray(
            bits >> 1 & 2**62 - 1
        ).astype(object)
    return bits >> random.integers(64 - element.bits, max(65 - element.bits, 61), shape)
