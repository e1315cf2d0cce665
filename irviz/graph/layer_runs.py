"""What repeated layers amount to: the words on a box, and the rows of `irviz layers`."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from irviz.graph.repeats import layers_of
from irviz.graph.visibility import LayerBox
from irviz.ir import Module, Op, traits
from irviz.progress import Progress
from irviz.tensors.arithmetic import Total, total
from irviz.tensors.computations import computation
from irviz.tensors.op_kinds import Kind, plain_name

MOST_LANDMARKS = 3
_TELLING: tuple[Kind, ...] = "contraction", "reduction", "other", "elementwise", "memory", "layout"


class Summary(NamedTuple):
    """What a box says."""

    name: str
    repeats: int
    ops: int
    """Of one layer, without its constants and what is nested in its ops."""
    kind: Kind
    landmarks: str
    """The ops of one layer that tell most about it: `7 matmul, 2 sum`."""
    total: Total
    """Of all the layers, which may take inputs of different sizes."""

    @property
    def title(self) -> str:
        return f"{self.repeats:,} × {self.name}" if self.name else f"{self.ops:,} other ops"

    @property
    def work(self) -> str:
        """`130 ops each; in all 2.94 GFLOP`."""
        each, in_all = (" each", "in all ") if self.repeats > 1 else ("", "")
        parts = (
            f"{self.ops:,} ops{each}" * bool(self.name and self.ops > 1),
            (in_all + self.total.text) * any(self.total),
        )
        return "; ".join(filter(None, parts))


def sum_up(module: Module, box: LayerBox) -> Summary:
    ops = [op for op in map(module.find_op, box.last) if op and not _is_constant(op)]
    counts = Counter[tuple[int, str]]()
    for op in ops:
        kind, name = computation(module, op)
        if kind in _TELLING:
            counts[_TELLING.index(kind), name or plain_name(op.name)] += 1
    ranked = sorted(counts, key=lambda key: (key[0], -counts[key]))[:MOST_LANDMARKS]
    kind = _TELLING[ranked[0][0]] if ranked and box.name else "control"
    ranked = [key for key in ranked if not box.name.endswith(f".{key[1]}")]
    landmarks = ", ".join(f"{counts[key]} {key[1]}".removeprefix("1 ") for key in ranked)
    members = filter(None, map(module.find_op, box.members))
    counted = total(module, (each for op in members for each in (module.walk(op) if op.regions else (op,))))
    return Summary(box.name, box.repeats, len(ops), kind, landmarks, counted)


def _is_constant(op: Op) -> bool:
    return bool(op.results) and not op.operands and op.name in traits.LEAF


@dataclass(frozen=True)
class LayerRun:
    """A box of the folded graph. The fields are the keys of `irviz layers --json`."""

    name: str | None
    """None for the ops between runs."""
    count: int
    ops: int
    """Of one layer, without constants and nested ops."""
    landmarks: str
    arithmetic: int
    uncounted: int
    """Both of the whole run."""
    depth: int
    """A run inside the first layer of another follows that one, a level deeper."""
    function: str | None
    first_line: int | None
    last_line: int | None
    first_op: int
    last_op: int


def layer_runs(module: Module, scope: int = 0, progress: Progress | None = None) -> list[LayerRun]:
    """In source order. Empty if nothing repeats."""
    runs = []
    for box in layers_of(module, scope, progress):
        summary = sum_up(module, box)
        first, last = module.op(box.members[0]), module.op(box.members[-1])
        symbols = (each.symbol for each in module.ancestors(first) if each.parent)
        function = next(filter(None, symbols), None)
        sizes = box.repeats, summary.ops, summary.landmarks, summary.total.arithmetic, summary.total.uncounted
        place = function, first.line or None, last.line or None, first.id, last.id
        runs.append(LayerRun(box.name or None, *sizes, box.depth, *place))
    return runs
