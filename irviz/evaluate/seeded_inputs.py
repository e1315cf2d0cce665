"""Inputs for the arguments that the user has not given."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import count
from typing import Any

import ml_dtypes
import numpy as np

from irviz.evaluate.errors import OverLimit
from irviz.evaluate.inputs import Given, Input
from irviz.evaluate.size_solver import SHAPED_DIALECTS, SizeSolver
from irviz.evaluate.values import Array, Data, Opaque, Sizes, Type, convert, parse_type, storage
from irviz.ir import Module, Op, Value, traits
from irviz.tensors.elements import Element

_MOST_ELEMENTS = 1 << 26
"""In all the inputs of one run."""
_EQUAL_SIZES = (4, 3, 2, 8, 1, 5)
_LARGEST_MENTIONED = 1024
_INTEGER = re.compile(r"(?<![\w.])-?\d{1,19}(?![\w.])")
_FLOAT = re.compile(r"-?\d+\.\d*(?:[eE][-+]?\d+)?")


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
        """`kind` is `counting`, `small`, `positive`, `edges` or `wide`. `layout` picks sizes and indices."""
        random = np.random.default_rng([self._given.seed, number])
        shapes, indices = self._layout(layout)
        if sum(map(math.prod, shapes)) > _MOST_ELEMENTS:
            raise OverLimit(f"the inputs have more than {_MOST_ELEMENTS:,} elements")
        has_small_indices = kind not in ("edges", "wide") or self._small_indices or self._sizes
        made: list[Input] = []
        counted, scalars = 0, count()
        for position, (type, shape) in enumerate(zip(self.types, shapes, strict=True)):
            element = type.element
            if position in self.fixed or type.kind == "opaque":
                made.append(self.fixed.get(position) or Opaque(type.text, f"argument {position}"))
                continue
            data: Any
            if element.name == "index" and has_small_indices:
                data = random.integers(0, 2 + number % 3, shape) if shape else indices[position]
            elif kind == "counting" and shape:
                data = np.arange(counted, counted := counted + math.prod(shape)).reshape(shape)
            elif kind == "counting":
                data = position + 1
            elif kind == "edges":
                edges = _edges(element, self._constants, self._floats, bool(shape))
                if shape:
                    at: Any = random.integers(0, len(edges), shape)
                elif (scalar := next(scalars)) < 2:  # they go through all pairs, and each meets all early
                    at = number + scalar * (number + number // len(edges))
                else:
                    at = random.integers(1 << 30)
                data = edges[at % len(edges), ...]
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
            return [_shape(type, iter(())) for type in self.types], []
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
        shapes = [_shape(type, sizes) for type in self.types]
        near = [0, 1, 2, *pool] + [max(pool[0] - 1, 0), 3, *self._mentioned, -1, -3] * (round > 1)
        choices = ([1], [0], pool, near)[turn] if round < 2 or (turn == 2 and round % 3 == 0) else near
        if round > 1 and turn == 0:
            choices = [0, 1, 1, 2]
        return shapes, [choices[each] for each in random.integers(0, len(choices), len(self.types))]


def _shape(type: Type, sizes: Iterator[int]) -> Sizes:
    dims = () if type.kind == "opaque" else (None,) if type.dims is None else type.dims
    return tuple(next(sizes) if dim is None else dim for dim in dims)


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
        high = np.asarray(bits).astype(object)
        return high << element.bits - 64 | high >> 1 & 2**62 - 1
    return bits >> random.integers(64 - element.bits, max(65 - element.bits, 61), shape)
