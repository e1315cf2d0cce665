"""Running a function, or some ops, on given inputs."""

import math
import time
import weakref
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from irviz.evaluate.buffers import Buffer, Memory, Value
from irviz.evaluate.errors import OverLimit, Stopped, Undefined, Unknown
from irviz.evaluate.node import Exit, Node
from irviz.evaluate.values import Array, Data, Opaque, Sizes, Type, parse_type, row_major, storage
from irviz.ir import Module, Op
from irviz.ir.symbols import is_symbol_table
from irviz.progress import Progress
from irviz.text.wording import bytes_text

_SMALL = 4096
"""Arrays of fewer elements are not counted against the limit on memory."""
_SEEDED_SIZE = 4
"""The dynamic sizes of what unknown ops return."""
_MAX_CALLS = 50
_BYTES_PER_OP = 32_000
"""Computing so much of an array takes about as long as an op on scalars."""


class Limits(NamedTuple):
    seconds: float = 10.0
    """Processor time, for each run."""
    bytes: int = 1 << 30
    """For the values and buffers that are alive at once."""
    work: float = math.inf
    """For each run: an op counts as 1, and more if its arrays are large. It is the same on any machine."""


class Call(NamedTuple):
    """A call of an external function, or a run of an op that has no meaning here."""

    name: str
    """`@print`, or the op's name."""
    operands: list[Array | Opaque]
    """With the contents that memrefs had at the time."""
    op: int
    attributes: Mapping[str, str]
    """Of an op that has no meaning here."""


@dataclass
class Outcome:
    """All that can be seen of a run. A memref is given as its contents at the end."""

    results: list[Array | Opaque] = field(default_factory=list)
    arguments: dict[int, Array] = field(default_factory=dict)
    """The memrefs among the inputs: by position for a function, and by value id for ops."""
    globals: dict[str, Array] = field(default_factory=dict)
    """Those that can be written."""
    calls: list[Call] = field(default_factory=list)
    values: dict[int, Array | Opaque] = field(default_factory=dict)
    """With `keep`, the last that each value held, by id."""


def free_inputs(module: Module, ops: Sequence[Op]) -> list[int]:
    """The values that these ops and their regions use but don't define, in order of use."""
    nested = [each for op in ops for each in module.walk(op)]
    defined = {result.id for op in nested for result in op.results}
    defined |= {
        argument.id for op in nested for block in module.blocks_of(op) for argument in block.arguments
    }
    return list(dict.fromkeys(value for op in nested for value in op.operands if value not in defined))


class Evaluator:
    """Runs the IR of one step, which must be in generic form and verify. One thread may use it at a time.

    A run raises `Undefined`, `Unknown` or `Cancelled`. With `wide`, every float is computed as an f64.
    """

    def __init__(
        self,
        module: Module,
        limits: Limits | None = None,
        progress: Progress | None = None,
        wide: bool = False,
    ) -> None:
        self.module = module
        self.limits = limits or Limits()
        self.progress = progress or Progress()
        self.wide = wide
        self._blocks: dict[int, tuple[list[int], list[Node]]] = {}
        self._last_uses: dict[int, dict[int, list[int]]] = {}
        self._tables: dict[int, list[Op]] = {}
        self._symbols: dict[tuple[int, str], Node] = {}
        self._reset(0, False)

    def _node(self, op: Op) -> Node:
        """The evaluator keeps its nodes, so they must not keep it, and through it the trace."""
        return Node(weakref.proxy(self), op)

    def _reset(self, seed: int, keep: bool) -> None:
        self.outcome = Outcome()
        """Of the latest run. After one that stopped, it has the calls and the kept values until then."""
        self.work = 0.0
        """Of the latest run, as `Limits` counts it."""
        self.values: dict[int, Any] = {}
        """Of the function that is running, by id."""
        self.loops: list[Sequence[Array]] = []
        """The indices of the structured ops that are running, innermost last."""
        self.addresses: dict[Memory, int] = {}
        self._seed = seed
        self._kept: dict[int, Value] | None = {} if keep else None
        self._globals: dict[int, Buffer] = {}
        self._stacks: list[list[Memory]] = [[]]
        self._depth = 0
        self._counts: Counter[str] = Counter()
        self._held: weakref.WeakKeyDictionary[Memory | Array, int] = weakref.WeakKeyDictionary()
        self._most_held = 0
        """An upper bound on the sum of `_held`, which is too slow to take after each op."""
        self._started = time.thread_time()
        self._next_look = time.monotonic() + self.limits.seconds

    def run(
        self, function: Op, arguments: Sequence[Array | Opaque], seed: int = 0, keep: bool = False
    ) -> Outcome:
        """A memref is passed as its contents. The seed decides what unknown ops and functions return."""
        with self._running(seed, keep) as outcome:
            if not (function.regions and function.regions[0]):
                raise Unknown("the function has no body")
            parameters = self.module.block(function.regions[0][0]).arguments
            inputs = [
                self._input(each.type, given) for each, given in zip(parameters, arguments, strict=True)
            ]
            outcome.results = [_contents(result) for result in self.call_function(function, inputs)]
            self._finish(function, dict(enumerate(inputs)))
        return outcome

    def run_ops(
        self,
        ops: Sequence[Op],
        inputs: Mapping[int, Array | Opaque],
        results: Sequence[int],
        seed: int = 0,
        keep: bool = False,
    ) -> Outcome:
        """Run ops in the given order on their `free_inputs`. `results` are the ids of the values wanted."""
        with self._running(seed, keep) as outcome:
            types = {id: value.type for id in inputs if (value := self.module.find_value(id))}
            given = {id: self._input(types.get(id), value) for id, value in inputs.items()}
            self._assign(list(given), list(given.values()))
            for op in ops:
                if self._run_op(self._node(op)):
                    raise Unknown(f"{op.name} can't be run without its block")
            outcome.results = [_contents(self.values[id]) for id in results]
            self._finish(ops[0] if ops else self.module.root, given)
        return outcome

    @contextmanager
    def _running(self, seed: int, keep: bool) -> Iterator[Outcome]:
        self._reset(seed, keep)
        try:
            with np.errstate(all="ignore"):
                yield self.outcome
        except RecursionError:
            raise OverLimit("regions or calls nest too deeply") from None
        except MemoryError:
            raise OverLimit("there is not enough memory") from None
        finally:
            self.outcome.values = {id: _last_contents(value) for id, value in (self._kept or {}).items()}
            self.values, self._kept, self._globals, self._stacks = {}, None, {}, [[]]

    def _input(self, text: str | None, value: Array | Opaque) -> Value:
        type = parse_type(text, self.wide)
        if isinstance(value, Opaque):
            return value
        if type.kind == "opaque":
            raise Opaque(type.text, "").unknown()
        if not type.admits(value.shape):
            raise Unknown(f"an input of shape {list(value.shape)} doesn't fit {type.text}")
        value = value.as_element(type.element)
        return self.buffer_of(type, value, "argument") if type.kind == "memref" else value

    def _finish(self, op: Op, inputs: Mapping[int, Value]) -> None:
        buffers = {key: value for key, value in inputs.items() if isinstance(value, Buffer)}
        self.outcome.arguments = {key: _last_contents(buffer) for key, buffer in buffers.items()}
        for node in (self._node(each) for each in self._table(op) if each.name == "memref.global"):
            if not node.flag("constant") and parse_type(node.text("type")).kind != "opaque":
                self.outcome.globals[node.word("sym_name")] = self.global_buffer(node).read()

    # Regions and calls

    def nodes(self, block: int) -> list[Node]:
        return self._block(block)[1]

    def has_entered(self, block: int) -> bool:
        """In any run so far."""
        return block in self._blocks

    def _block(self, block: int) -> tuple[list[int], list[Node]]:
        if block not in self._blocks:
            nodes = [self._node(op) for op in self.progress.checking(self.module.ops_in(block))]
            self._blocks[block] = [argument.id for argument in self.module.block(block).arguments], nodes
        return self._blocks[block]

    def run_region(self, blocks: Sequence[int], arguments: Sequence[Any]) -> Sequence[Any]:
        block = blocks[0]
        while block:
            parameters, nodes = self._block(block)
            self._assign(parameters, arguments)
            for node in nodes:
                if leaving := self._run_op(node):
                    arguments, block = leaving
                    break
                if self._held and len(blocks) == 1:
                    for id in self._dead_after(block).get(node.record.id, ()):
                        del self.values[id]
            else:
                arguments, block = self._after_unknown(block)
        return arguments

    def _after_unknown(self, block: int) -> Exit:
        """Where an unknown terminator leads: to a successor that the seed picks, or out of its function."""
        last = self.nodes(block)[-1].record
        if not last.successors and self.module.op(self.module.block(block).parent).attribute("function_type"):
            return Exit(())
        # Only its dialect knows which operands it passes on.
        if not last.successors or (last.operands and any(self._block(each)[0] for each in last.successors)):
            raise Unknown(f"{last.name}: the op isn't implemented")
        source = f"the branch after {len(self.outcome.calls)} calls"
        successor = last.successors[self._random(source).integers(len(last.successors))]
        types = [parse_type(each.type, self.wide) for each in self.module.block(successor).arguments]
        return Exit([self.seeded(type, f"value {n} of {source}") for n, type in enumerate(types)], successor)

    def _dead_after(self, block: int) -> dict[int, list[int]]:
        """For each op, the results of the block's ops that no later op uses."""
        if block not in self._last_uses:
            *nodes, terminator = self.nodes(block)
            last: dict[int, int] = {}
            for node in (*nodes, terminator):
                used = [id for op in self.module.walk(node.record) for id in op.operands if id in last]
                last.update(
                    dict.fromkeys(used + [result.id for result in node.record.results], node.record.id)
                )
            dead = self._last_uses[block] = {}
            for value, op in last.items():
                dead.setdefault(op, []).append(value)
        return self._last_uses[block]

    def _run_op(self, node: Node) -> Exit | None:
        try:
            self._spend(1)
            operands = [self.values[id] for id in node.record.operands]
            returned = self._apply(node, operands)
            if isinstance(returned, Exit):
                return returned
            results = (returned,) if isinstance(returned, Array | Buffer | Opaque) else returned or ()
            for type, result in zip(node.types, results, strict=True):
                if type.kind != "scalar" and not isinstance(result, Opaque) and not type.admits(result.shape):
                    raise Undefined(f"a result of shape {list(result.shape)} doesn't fit {type.text}")
            self._assign([result.id for result in node.record.results], results)
            return None
        except Stopped as stopped:
            stopped.op = stopped.op or node.record
            raise
        except (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError) as error:
            # Meanings rely on the verifier, and on the forms that known versions of MLIR give their ops.
            unknown = Unknown(f"this form of the op isn't implemented ({error!r:.100})")
            unknown.op = node.record
            raise unknown from error

    def _apply(self, node: Node, operands: list[Any]) -> Any:
        if not node.meaning:
            if any(node.record.regions):
                raise Unknown("the op isn't implemented")
            return self.call_unknown(node.name, node, operands)
        if node.obstacle:
            raise Unknown(node.obstacle)
        for operand in () if node.meaning.any_type else operands:
            if isinstance(operand, Opaque):
                raise Undefined("a memref is poison") if operand.source == "poison" else operand.unknown()
        for type in node.types:
            if type.dims and type.kind != "memref" and (count := math.prod(filter(None, type.dims))) > _SMALL:
                self.reserve(count * type.element.bytes)
        is_elementwise = node.meaning.broadcasts and node.types and node.type.kind == "tensor"
        if is_elementwise and len({each.shape for each in operands} - {()}) > 1:
            raise Undefined("the operands' shapes differ")
        return node.meaning.function(node, *operands)

    def _assign(self, ids: Sequence[int], values: Sequence[Any]) -> None:
        for id, value in zip(ids, values, strict=True):
            self.values[id] = value
            if self._kept is not None:
                self._kept[id] = value
            if isinstance(value, Array) and value.data.size > _SMALL:
                self._hold(value, 0 if 0 in value.data.strides else value.data.nbytes)

    def call_function(self, function: Op, arguments: Sequence[Any]) -> Sequence[Any]:
        if self._depth == _MAX_CALLS:
            raise OverLimit(f"calls nest more than {_MAX_CALLS} deep")
        outer, self.values, self._depth = self.values, {}, self._depth + 1
        with self.stack_scope():
            results = self.run_region(function.regions[0], arguments)
        self.values, self._depth = outer, self._depth - 1
        return results

    def call_unknown(self, name: str, node: Node, operands: Sequence[Value]) -> list[Value]:
        """Note the operands, and make up results that depend only on the seed and on the calls so far."""
        contents = [_last_contents(each) for each in operands]
        self.outcome.calls.append(
            Call(name, contents, node.record.id, {} if node.meaning else node.attributes)
        )
        for operand in contents:
            if isinstance(operand, Array) and operand.data.size > _SMALL:
                self._hold(operand, operand.data.nbytes)
        # Ops that differ in their attributes may be reordered without changing what either returns.
        kind = name if node.meaning else name + str([text[:100] for text in node.attributes.values()] or "")
        self._counts[kind] += 1
        source = f"call {self._counts[kind]} of {kind}"
        # An external function may write to its memrefs or leave them alone, so some seeds do each.
        for index, buffer in enumerate(operands if node.meaning and self._seed % 2 else ()):
            if isinstance(buffer, Buffer):
                type = node.operand_types[index - len(operands)]
                written = self._numbers(type, buffer.shape, f"operand {index} of {source}")
                with suppress(Undefined):  # it is constant, or freed
                    buffer.write(Array.of(written, buffer.element))
        return [self.seeded(type, f"result {index} of {source}") for index, type in enumerate(node.types)]

    def seeded(self, type: Type, source: str) -> Value:
        """Small numbers, with floats in quarters. Indices are small enough for most sizes."""
        if type.kind == "opaque":
            return Opaque(type.text, source)
        shape = (_SEEDED_SIZE,) if type.dims is None else type.sizes_with([_SEEDED_SIZE] * len(type.dims))
        array = Array.of(self._numbers(type, shape, source), type.element)
        return self.buffer_of(type, array, "argument") if type.kind == "memref" else array

    def _numbers(self, type: Type, shape: Sizes, source: str) -> Data:
        """In the element type as written, so that a wide run gets the same."""
        self.reserve(8 * math.prod(shape))
        element = parse_type(type.text).element
        numbers = self._random(source).integers(*((0, 4) if element.name == "index" else (-8, 9)), shape)
        return Array.of(numbers / 4 if element.kind == "float" else numbers, element).data

    def _random(self, source: str) -> np.random.Generator:
        return np.random.default_rng([self._seed, zlib.crc32(source.encode())])

    def symbol(self, user: Node, name: str) -> Node:
        if (user.record.id, name) not in self._symbols:
            if not (found := next((op for op in self._table(user.record) if op.symbol == name), None)):
                raise Unknown(f"@{name} isn't in the nearest module")
            self._symbols[user.record.id, name] = self._node(found)
        return self._symbols[user.record.id, name]

    def _table(self, op: Op) -> list[Op]:
        """The ops of the nearest module."""
        table = next(filter(is_symbol_table, self.module.ancestors(op)), self.module.root)
        if table.id not in self._tables:
            self._tables[table.id] = list(self.module.children(table))
        return self._tables[table.id]

    # Memory

    def allocate(self, type: Type, shape: Sizes, origin: str = "heap") -> Buffer:
        """Poison, laid out as the type says. A dynamic offset is 0, and dynamic strides are dense."""
        offset, stated = type.strided or (0, row_major(shape))
        strides, extent = list[int](), 1
        for size, stride in zip(reversed(shape), reversed(stated), strict=True):
            strides.insert(0, extent if stride is None else stride)
            extent += max(size - 1, 0) * abs(strides[0])
        if any(stride < 0 for stride in (offset or 0, *strides)):
            raise Unknown("allocating with a negative offset or stride isn't implemented")
        count, dtype = 0 if 0 in shape else (offset or 0) + extent, storage(type.element)
        self.reserve(count * (dtype.itemsize + 1))
        memory = Memory(np.zeros(count, dtype), np.ones(count, bool), type.element, origin)
        if count > _SMALL:
            self._hold(memory, count * (dtype.itemsize + 1))
        if origin == "stack":
            self._stacks[-1].append(memory)
        return Buffer(memory, offset or 0, shape, tuple(strides))

    def buffer_of(self, type: Type, contents: Array, origin: str = "heap") -> Buffer:
        buffer = self.allocate(type, contents.shape)
        buffer.write(contents)
        buffer.memory.origin = origin
        return buffer

    def global_buffer(self, node: Node) -> Buffer:
        """The buffer of a `memref.global`."""
        if node.record.id not in self._globals:
            if node.obstacle:
                raise Unknown(node.obstacle)
            type = parse_type(node.text("type"), self.wide)
            if "initial_value" not in node.attributes:
                contents = _contents(self.seeded(type, node.word("sym_name")))
            elif node.text("initial_value") == "unit":
                contents = Array.poisoned(type.sizes, type.element)
            else:
                contents = node.constant("initial_value")
            assert isinstance(contents, Array)
            origin = "constant" if node.flag("constant") else "global"
            self._globals[node.record.id] = self.buffer_of(type, contents, origin)
        return self._globals[node.record.id]

    @contextmanager
    def stack_scope(self) -> Iterator[None]:
        """Frees, at its end, what `memref.alloca` made within."""
        self._stacks.append([])
        yield
        for memory in self._stacks.pop():
            memory.freed = True

    # Limits

    def reserve(self, size: int) -> None:
        """Check that so many more bytes may be used, and that there is time left."""
        if size + self._most_held > self.limits.bytes:
            self._most_held = sum(self._held.values())
        if size + self._most_held > self.limits.bytes:
            raise OverLimit(f"the run needs more than {bytes_text(self.limits.bytes)} of memory")
        self._spend(1 + size / _BYTES_PER_OP)

    def _hold(self, value: Memory | Array, size: int) -> None:
        self._held[value] = size
        self._most_held += size
        self.work += size / _BYTES_PER_OP
        self.reserve(0)

    def _spend(self, work: float) -> None:
        self.progress.check()
        self.work += work
        if self.work > self.limits.work:
            raise OverLimit(f"the run takes longer than {self.limits.work:,.0f} ops on scalars would")
        # The processor's clock is slow to read, and can't be ahead of the wall's.
        if time.monotonic() > self._next_look:
            left = self.limits.seconds - (time.thread_time() - self._started)
            if left <= 0:
                raise OverLimit(f"the run takes more than {self.limits.seconds:g} s")
            self._next_look = time.monotonic() + left


def _contents(value: Value) -> Array | Opaque:
    return value.read() if isinstance(value, Buffer) else value


def _last_contents(value: Value) -> Any:
    """A buffer that may not be read counts as poison."""
    try:
        return _contents(value)
    except Undefined:
        assert isinstance(value, Buffer)
        return Array.poisoned(value.shape, value.element)
