"""The `bufferization` dialect. Going from a tensor to a buffer, or back, copies the elements."""

from irviz.evaluate.buffers import Buffer
from irviz.evaluate.dialects import memref
from irviz.evaluate.dialects.tensor import dynamic_shape
from irviz.evaluate.errors import Undefined
from irviz.evaluate.node import Node
from irviz.evaluate.registry import meaning
from irviz.evaluate.values import Array


@meaning("bufferization.alloc_tensor", attributes="memory_space")
def alloc_tensor(op: Node, *operands: Array) -> Array:
    sizes, copied, _ = op.segments(operands)
    return copied[0] if copied else Array.poisoned(dynamic_shape(op, sizes), op.type.element)


@meaning("bufferization.to_tensor", attributes="restrict writable")
def to_tensor(op: Node, buffer: Buffer) -> Array:
    return buffer.read()


@meaning("bufferization.to_buffer", "bufferization.to_memref", attributes="read_only")
def to_buffer(op: Node, tensor: Array) -> Buffer:
    return op.evaluator.buffer_of(op.type, tensor, "constant" if op.flag("read_only") else "heap")


@meaning("bufferization.materialize_in_destination", attributes="restrict writable")
def materialize_in_destination(op: Node, source: Array, destination: Array | Buffer) -> Array | None:
    if source.shape != destination.shape:
        raise Undefined("the source and the destination differ in shape")
    if isinstance(destination, Array):
        return source
    destination.write(source)
    return None


@meaning("bufferization.clone")
def clone(op: Node, buffer: Buffer) -> Buffer:
    return op.evaluator.buffer_of(op.type, buffer.read())


@meaning("bufferization.dealloc")
def dealloc(op: Node, *operands: Array | Buffer) -> list[Array]:
    buffers, conditions, retained = op.segments(operands)
    owned = {
        buffer.memory.allocation: buffer
        for buffer, owns in zip(buffers, conditions, strict=True)
        if int(owns)
    }
    for memory in owned.keys() - {buffer.memory.allocation for buffer in retained}:
        memref.dealloc(op, owned[memory])
    return [op.result(buffer.memory.allocation in owned) for buffer in retained]
