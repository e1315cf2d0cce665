"""Choosing dynamic sizes and index arguments that fit the ops which use them.

Sizes drawn at random seldom suit a slice, a convolution or a pack. So the ops' demands become equations.
One that lacks a single number gives it, and when none does, a number is guessed. The result may still be
invalid: only a run decides that.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from irviz.evaluate.affine_maps import apply_map
from irviz.evaluate.dialects import linalg
from irviz.evaluate.errors import Stopped
from irviz.evaluate.evaluator import Evaluator
from irviz.evaluate.node import SLICE, Node
from irviz.evaluate.values import Sizes, parse_type
from irviz.ir import Module, Op, Value
from irviz.tensors.attributes import DYNAMIC
from irviz.text.affine_maps import AffineMap

Term = Hashable
"""An `int` is itself. `(id, dim)` is a value's size, and `(id, None)` a scalar's value."""

SHAPED_DIALECTS = ("tensor", "memref", "bufferization", "linalg")
_SAME_SHAPE = {"cast", "bitcast", "to_tensor", "to_buffer", "to_memref", "clone", "insert", "copy", "softmax"}


class _Equation(NamedTuple):
    whole: Term
    function: Callable[[Sequence[int]], int]
    parts: Sequence[Term]


class SizeSolver:
    def __init__(self, module: Module, parameters: Sequence[Value], ops: Iterable[Op]) -> None:
        self._module, self._parameters = module, parameters
        self._equations: list[_Equation] = []
        self._starts: set[Term] = set()
        """Offsets and paddings, which are guessed first."""
        self._rests: set[Term] = set()
        """What follows a slice in each dimension. It is guessed after the slice's size."""
        evaluator = Evaluator(module)
        for op in ops:
            with suppress(Stopped, LookupError, ValueError):  # the run will say what is wrong with it
                self._add(Node(evaluator, op))
        self._uses: dict[Term, list[_Equation]] = defaultdict(list)
        for equation in self._equations:
            for term in (equation.whole, *equation.parts):
                self._uses[term].append(equation)

    def solve(self, random: np.random.Generator) -> tuple[list[Sizes], list[int]]:
        """Each parameter's shape, and its value if it is an index."""
        known: dict[Term, int] = {term: term for term in self._uses if isinstance(term, int)}
        self._propagate(known, list(known))
        computed = {each.whole for each in self._equations if each.function is not sum or each.parts[1:]}
        computed = self._equal_to(computed)
        shapes = [self._dims(each.id) for each in self._parameters]
        scalars = [(each.id, None) for each in self._parameters]
        terms = [*self._uses, *scalars, *(term for shape in shapes for term in shape)]
        terms.sort(key=lambda term: (term in computed, term in self._rests, term not in self._starts))
        for term in terms:
            if term not in known:
                guess = random.integers(*((0, 2) if term in self._starts or term in self._rests else (1, 5)))
                known[term] = term if isinstance(term, int) else int(guess)
                self._propagate(known, [term])
        return [tuple(known[term] for term in shape) for shape in shapes], [known[term] for term in scalars]

    def _equal_to(self, terms: set[Term]) -> set[Term]:
        pending = [term for term in terms if not isinstance(term, int)]
        while pending:
            for whole, function, parts in self._uses[pending.pop()]:
                if function is sum and len(parts) == 1:
                    new = {each for each in (whole, *parts) if not isinstance(each, int)} - terms
                    pending += new
                    terms |= new
        return terms

    def _propagate(self, known: dict[Term, int], pending: list[Term]) -> None:
        while pending:
            for whole, function, parts in self._uses.get(pending.pop(), ()):
                missing = [term for term in (whole, *parts) if term not in known]
                if len(missing) != 1:
                    continue
                others = [known[term] for term in parts if term in known]
                if missing == [whole]:
                    number = function(others)
                elif function is sum:
                    number = known[whole] - sum(others)
                elif function is math.prod and all(others):
                    number = -(-known[whole] // math.prod(others))
                else:
                    continue
                known[missing[0]] = max(number, 0)
                pending += missing

    def _dims(self, id: int) -> list[Term]:
        value = self._module.find_value(id)
        dims = parse_type(value.type if value else None).dims
        if dims is None:
            casts = (op.results[0] for op in self._module.users(id) if op.name.endswith(".cast"))
            dims = next(filter(None, (parse_type(each.type).dims for each in casts)), (None,))
        return [(id, dim) if size is None else size for dim, size in enumerate(dims)]

    def _is(self, whole: Term, function: Callable[[Sequence[int]], int], *parts: Term) -> None:
        self._equations.append(_Equation(whole, function, parts))

    def _same(self, one: Iterable[Term], other: Iterable[Term]) -> None:
        for a, b in zip(one, other, strict=False):
            self._is(a, sum, b)

    def _add(self, op: Node) -> None:
        dialect, _, name = op.name.partition(".")
        shapes = [self._dims(id) for id in op.record.operands]
        scalars: list[Term] = [(id, None) for id in op.record.operands]
        made = [(each.id, None) for each in op.record.results]
        result = self._dims(op.record.results[0].id) if made else []
        if op.name == "arith.constant" and op.type.text == "index":
            self._same(made, [int(op.constant("value"))])
        elif op.meaning and op.meaning.function is linalg.structured:
            self._add_loops(op, shapes)
        elif dialect not in SHAPED_DIALECTS:
            return
        elif name in _SAME_SHAPE:
            for shape in shapes:
                self._same(result or shapes[0], shape)
        elif name == "dim" and (index := self._module.defining_op(op.record.operands[1])):
            self._same(made, [shapes[0][int(Node(op.evaluator, index).constant("value"))]])
        elif name in ("empty", "alloc", "alloca", "alloc_tensor", "generate", "splat"):
            self._same([term for term in result if not isinstance(term, int)], scalars[name == "splat" :])
        elif name in ("collapse_shape", "expand_shape"):
            few, many = (result, shapes[0]) if name == "collapse_shape" else (shapes[0], result)
            for whole, group in zip(few, op.groups("reassociation"), strict=True):
                self._is(whole, math.prod, *(many[dim] for dim in group))
            if name == "expand_shape":
                self._same(result, op.filled("static_output_shape", scalars[1:]))
        elif name == "pad":
            _, lows, highs = op.segments(scalars)
            parts = shapes[0], op.filled("static_low", lows), op.filled("static_high", highs)
            self._starts.update(lows, highs)
            for whole, *each in zip(result, *parts, strict=True):
                self._is(whole, sum, *each)
        elif name == "concat":
            for dim, (whole, *sizes) in enumerate(zip(result, *shapes, strict=True)):
                if dim == op.integer("dim"):
                    self._is(whole, sum, *sizes)
                else:
                    self._same([whole] * len(sizes), sizes)
        elif name in ("extract_slice", "subview"):
            self._add_slice(op, shapes[0], result, scalars)
        elif name in ("insert_slice", "parallel_insert_slice"):
            self._add_slice(op, shapes[1], shapes[0], scalars)
            self._same(result, shapes[1])
        elif name in ("pack", "unpack"):
            plain, packed = shapes[:2] if name == "pack" else shapes[1::-1]
            self._add_tiles(op, plain, packed, scalars)
            self._same(result, shapes[1])

    def _add_loops(self, op: Node, shapes: list[list[Term]]) -> None:
        maps = linalg.indexing_maps(op)
        loops = [(op.record.id, "loop", loop) for loop in range(maps[0].dims)]
        for map, shape in zip(maps, shapes, strict=True):
            for dim, (loop, size) in enumerate(zip(map.positions, shape, strict=True)):
                if loop is None:
                    self._is(size, partial(_extent, map, dim), *loops)
                else:
                    self._is(size, sum, loops[loop])
        for result, shape in zip(op.record.results[::-1], shapes[::-1], strict=False):
            self._same(self._dims(result.id), shape)

    def _add_slice(self, op: Node, whole: list[Term], part: list[Term], scalars: list[Term]) -> None:
        offsets, sizes, strides = map(op.filled, SLICE.split(), op.segments(scalars)[-3:])
        self._same(*([term for term in terms if not isinstance(term, int)] for terms in (part, sizes)))
        bounds = zip(whole, offsets, sizes, strides, strict=True)
        for dim, (extent, offset, size, stride) in enumerate(bounds):
            span, rest = (op.record.id, "span", dim), (op.record.id, "rest", dim)
            self._is(span, math.prod, size, stride)
            self._is(extent, sum, offset, span, rest)
            self._starts.add(offset)
            self._rests.add(rest)

    def _add_tiles(self, op: Node, plain: list[Term], packed: list[Term], scalars: list[Term]) -> None:
        count = op.integers("static_inner_tiles").count(DYNAMIC)
        tiles = op.filled("static_inner_tiles", scalars[len(scalars) - count :])
        self._same(packed[len(plain) :], tiles)
        tile_of = dict(zip(op.integers("inner_dims_pos"), tiles, strict=True))
        for outer, dim in zip(packed, op.integers("outer_dims_perm", ()) or range(len(plain)), strict=False):
            if dim in tile_of:
                self._is(plain[dim], math.prod, outer, tile_of[dim])
            else:
                self._is(plain[dim], sum, outer)


def _extent(map: AffineMap, dim: int, loops: Sequence[int]) -> int:
    with suppress(Stopped):
        return int(apply_map(map, [size - 1 for size in loops])[dim]) + 1
    return 1
