"""The loop nest of a structured op or a contraction: its loops, and the operand dimensions they index."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from irviz.ir import Module, Op, Value, traits
from irviz.tensors.attributes import attribute, parse_sizes, written
from irviz.tensors.indexing.einsums import BATCH_REDUCE, CLASSES, classify, einsum, loop_letters, maps_of
from irviz.tensors.indexing.scalar_bodies import multiplies_and_adds, scalar_body
from irviz.tensors.indexing.windows import WINDOWED, window, window_loops
from irviz.tensors.shapes import parse_shape
from irviz.text.affine_maps import AffineMap, map_of, parse_maps
from irviz.text.brackets import list_items

_MATMUL, _BATCH_MATMUL = CLASSES["row-major-matmul"], CLASSES["row-major-batch-matmul"]
NAMED = {
    "linalg.matmul": _MATMUL,
    "linalg.matmul_unsigned": _MATMUL,
    "linalg.matmul_transpose_a": "km,kn→mn",
    "linalg.matmul_transpose_b": "mk,nk→mn",
    "linalg.quantized_matmul": "mk,kn,,→mn",
    "linalg.batch_matmul": _BATCH_MATMUL,
    "linalg.batch_matmul_transpose_a": "bkm,bkn→bmn",
    "linalg.batch_matmul_transpose_b": "bmk,bnk→bmn",
    "linalg.quantized_batch_matmul": "bmk,bkn,,→bmn",
    "linalg.batch_reduce_matmul": BATCH_REDUCE,
    "linalg.matvec": CLASSES["matvec"],
    "linalg.vecmat": CLASSES["vecmat"],
    "linalg.batch_matvec": CLASSES["batch-matvec"],
    "linalg.batch_vecmat": CLASSES["batch-vecmat"],
    "linalg.dot": "k,k→",
    "linalg.mmt4d": "MKmk,NKnk→MNmn",
    "linalg.batch_mmt4d": "bMKmk,bNKnk→bMNmn",
    "tosa.matmul": _BATCH_MATMUL,
    "torch.aten.mm": _MATMUL,
    "torch.aten.bmm": _BATCH_MATMUL,
    "torch.aten.mv": CLASSES["matvec"],
}
_BY_RANK = frozenset(("stablehlo.dot", "mhlo.dot", "torch.aten.matmul", "onnx.MatMul", "tt.dot"))
_RANKED = {
    (1, 1): "k,k→",
    (2, 1): CLASSES["matvec"],
    (1, 2): CLASSES["vecmat"],
    (2, 2): _MATMUL,
    (3, 2): "bmk,kn→bmn",
    (3, 3): _BATCH_MATMUL,
    (4, 2): "Bbmk,kn→Bbmn",
    (4, 4): "Bbmk,Bbkn→Bbmn",
}
_DOT_GENERAL = frozenset(("stablehlo.dot_general", "mhlo.dot_general", "ttir.dot_general"))
_OTHERS = "linalg.generic", "linalg.indexed_generic", "linalg.contract", "vector.contract"
INDEXED = frozenset((*NAMED, *_BY_RANK, *_DOT_GENERAL, *_OTHERS))
"""The ops that state or imply indexing maps, apart from those with a window."""


class Loop(NamedTuple):
    letter: str
    kind: str
    """`parallel` or `reduction`."""
    extent: int | None


class LoopNest(NamedTuple):
    loops: tuple[Loop, ...]
    maps: tuple[AffineMap, ...]
    operands: tuple[Value | None, ...]
    """What each map indexes. The last may be the op's result."""
    inputs: int
    """How many of the operands are read; the others are written."""
    contracts: bool
    """The op adds up products of its two inputs."""
    body: str
    """The body in a few words, where the op has one of its own: `mulf, addf`."""
    arithmetic_each: int
    """Arithmetic ops in one iteration."""
    window: str = ""
    """`convolution` or `pool`, for a named one."""

    @property
    def letters(self) -> tuple[str, ...]:
        return tuple(loop.letter for loop in self.loops)

    @property
    def einsum(self) -> str:
        return einsum(self.maps, self.letters, self.inputs)

    @property
    def contraction(self) -> str:
        """The class of the maps alone."""
        return classify(self.maps)

    @property
    def title(self) -> str:
        """`matmul`, `batch matvec` or plain `contraction` if the body multiplies and adds; else empty."""
        if self.window or not self.contracts:
            return self.window
        name = self.contraction.removeprefix("row-major-").removeprefix("column-major-").replace("-", " ")
        return "contraction" if name == "other" else name

    @property
    def arithmetic(self) -> int | None:
        if not self.arithmetic_each:
            return 0
        extents = [loop.extent for loop in self.loops if loop.extent is not None]
        return math.prod(extents) * self.arithmetic_each if len(extents) == len(self.loops) else None


def has_loops(name: str) -> bool:
    return name in INDEXED or name in WINDOWED


def loop_nest(module: Module, op: Op) -> LoopNest | None:
    """None for an op that has no indexing maps, or whose maps can't be read."""
    if op.name in WINDOWED:
        return _window_nest(module, op)
    if op.name not in INDEXED:
        return None
    states_maps = op.dialect in ("linalg", "vector")
    text = attribute(module, op, "indexing_maps") if states_maps else None
    if not (maps := _implied_maps(module, op) if text is None else parse_maps(text)):
        return None
    operands = [module.find_value(value) for value in op.operands]
    if not states_maps:
        operands = [*operands[:2], *op.results]
    operands = (operands + [None] * len(maps))[: len(maps)]

    inputs, contracts, summary, arithmetic = len(maps) - 1, True, "", 2
    if op.name in traits.GENERIC:
        body = scalar_body(module, op)
        inputs = max(len(maps) - (len(body.yielded) or 1), 0)
        contracts = len(maps) == 3 and multiplies_and_adds(module, body)
        summary, arithmetic = body.summary, body.arithmetic
    elif op.name == "vector.contract":
        contracts = "add" in (op.attribute("kind") or "add")

    stated = attribute(module, op, "iterator_types") if states_maps else None
    kinds = _kinds(stated or "[]", maps, inputs)
    contracts = contracts and "reduction" in kinds
    loops = _loops(maps, kinds, contracts, tuple(value.type if value else None for value in operands))
    return LoopNest(loops, maps, tuple(operands), inputs, contracts, summary, arithmetic)


def _window_nest(module: Module, op: Op) -> LoopNest | None:
    if not (found := window(module, op)) or len(op.operands) < 1 + bool(found.layouts[1]):
        return None
    source = module.find_value(op.operands[0])
    filter = module.find_value(op.operands[1]) if found.layouts[1] else None
    result = op.results[0] if op.results else module.find_value(op.operands[-1])
    if not (nest := window_loops(found, [each.type if each else None for each in (source, filter, result)])):
        return None
    loops = tuple(
        Loop(letter, "parallel" if number < nest.parallel else "reduction", nest.extents[letter])
        for number, letter in enumerate(nest.letters)
    )
    operands = (source, filter, result) if found.layouts[1] else (source, result)
    title, each = ("pool", 1) if found.is_pool else ("convolution", 2)
    return LoopNest(loops, nest.maps, operands, len(operands) - 1, not found.is_pool, "", each, title)


def _implied_maps(module: Module, op: Op) -> tuple[AffineMap, ...] | None:
    if op.name in NAMED:
        return maps_of(NAMED[op.name])
    shapes = map(parse_shape, module.operand_types(op)[:2])
    ranks = [len(shape.dims) for shape in shapes if shape and shape.dims is not None]
    if len(ranks) != 2:
        return None
    if op.name in _DOT_GENERAL:
        return _dot_general_maps(module, op, ranks)
    by_rank = _RANKED.get((ranks[0], ranks[1])) if op.name in _BY_RANK else None
    return maps_of(by_rank) if by_rank else None


def _dot_general_maps(module: Module, op: Op, ranks: list[int]) -> tuple[AffineMap, ...] | None:
    """The result has the batch dimensions, then the free ones of the left operand, then of the right."""
    text = (
        op.attribute("dot_dimension_numbers") or written(module, op) or " ".join(map("=".join, op.properties))
    )

    def dims(side: int, role: str) -> list[int]:
        generic = re.search(rf"{('lhs', 'rhs')[side]}_{role}_dimensions\s*=\s*(\[.*?\]|dense<.*?>.*?>)", text)
        custom = re.search(rf"{role}_dims\s*=\s*(\[.*?\])\s*x\s*(\[.*?\])", text)
        generic = generic or re.search(rf"{role[:-3]}_dims_{('lhs', 'rhs')[side]}\s*=\s*(array<.*?>)", text)
        listed = generic[1] if generic else custom[side + 1] if custom else ""
        return [size for size in parse_sizes(listed) if isinstance(size, int)]

    batch, summed = ([dims(side, role) for side in (0, 1)] for role in ("batching", "contracting"))
    free = [[dim for dim in range(ranks[side]) if dim not in batch[side] + summed[side]] for side in (0, 1)]
    parallel = len(batch[0]) + len(free[0]) + len(free[1])
    loops = parallel + len(summed[0])
    maps = []
    for side in (0, 1):
        first_free = len(batch[0]) + side * len(free[0])
        loop_of = {dim: loop for loop, dim in enumerate(batch[side])}
        loop_of |= {dim: loop for loop, dim in enumerate(free[side], first_free)}
        loop_of |= {dim: loop for loop, dim in enumerate(summed[side], parallel)}
        if sorted(loop_of) != list(range(ranks[side])) or max(loop_of.values(), default=-1) >= loops:
            return None
        maps.append(map_of(loops, [loop_of[dim] for dim in range(ranks[side])]))
    return (*maps, map_of(loops, list(range(parallel))))


def _kinds(iterator_types: str, maps: tuple[AffineMap, ...], inputs: int) -> tuple[str, ...]:
    loops = max(map.dims for map in maps)
    if len(stated := list_items(iterator_types)) == loops:
        return tuple("reduction" if "reduction" in kind else "parallel" for kind in stated)
    kept = {loop for map in maps[inputs:] for loop in map.used_dims}
    return tuple("parallel" if loop in kept else "reduction" for loop in range(loops))


@lru_cache(maxsize=1024)
def _loops(
    maps: tuple[AffineMap, ...], kinds: tuple[str, ...], contracts: bool, types: tuple[str | None, ...]
) -> tuple[Loop, ...]:
    return tuple(map(Loop, loop_letters(maps, contracts), kinds, _extents(maps, types)))


def _extents(maps: tuple[AffineMap, ...], types: tuple[str | None, ...]) -> list[int | None]:
    extents: list[int | None] = [None] * max(map.dims for map in maps)
    for map, type in zip(maps, types, strict=True):
        shape = parse_shape(type)
        if shape and shape.dims and len(shape.dims) == len(map.results):
            for dim, (loop, size) in enumerate(zip(map.positions, shape.dims, strict=True)):
                # A 1 gives way, since torch broadcasts it.
                if loop is not None and size is not None and extents[loop] in (None, 1):
                    extents[loop] = None if dim in shape.scalable else size
    return extents
