"""Models of any size, and a graph pane to show them in, for the benchmarks of the picture."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtWidgets import QApplication

from irviz.gui.canvas.context_canvas import ContextCanvas
from irviz.text.reader import read_module
from irviz.trace import Source, Trace

OPS_PER_LAYER = 10
PANE_SIZE = (1100, 600)


def residual_model(ops: int) -> Trace:
    """Layers with weights, two branches and a shortcut."""
    type = "tensor<8x64xf32>"
    one, two = f"({type}) -> {type}", f"({type}, {type}) -> {type}"
    layers = ops // OPS_PER_LAYER
    lines = [f"func.func @main(%x0: {type}) -> {type} {{"]
    for n in range(layers):
        lines += [
            f"%w{n} = arith.constant dense<{n}.0> : {type}",
            f"%v{n} = arith.constant dense<0.5> : {type}",
            f'%n{n} = "net.norm"(%x{n}) : {one}',
            f'%t{n} = "net.transpose"(%w{n}) : {one}',
            f'%a{n} = "net.matmul"(%n{n}, %t{n}) : {two}',
            f'%b{n} = "net.matmul"(%n{n}, %v{n}) : {two}',
            f"%g{n} = math.tanh %a{n} : {type}",
            f"%m{n} = arith.mulf %g{n}, %b{n} : {type}",
            f'%o{n} = "net.matmul"(%m{n}, %v{n}) : {two}',
            f"%x{n + 1} = arith.addf %x{n}, %o{n} : {type}",
        ]
    text = "\n".join([*lines, f"return %x{layers} : {type}", "}"])
    return Trace(read_module(text)[0], Source("model.mlir", text))


@contextmanager
def open_pane() -> Iterator[ContextCanvas]:
    application = QApplication.instance() or QApplication([])
    pane = ContextCanvas()
    pane.resize(*PANE_SIZE)
    pane.show()
    application.processEvents()
    try:
        yield pane
    finally:
        pane.close()


def settle(pane: ContextCanvas) -> float:
    """Run the event loop until the picture is final and painted. Returns the longest turn, in CPU seconds."""
    longest = 0.0
    while True:
        was_settled, start = pane.settled, time.thread_time()
        QApplication.processEvents()
        longest = max(longest, time.thread_time() - start)
        if was_settled and pane.settled:
            return longest


def chain_of_adds(count: int) -> str:
    type = "tensor<8xf32>"
    ops = (
        f"%{n + 1} = linalg.add ins(%{n}, %0 : {type}, {type}) outs(%0 : {type}) -> {type}\n"
        for n in range(count)
    )
    return f"func.func @f(%0: {type}) -> {type} {{\n{''.join(ops)}return %{count} : {type}\n}}"


def back_and_forth(rounds: int) -> str:
    """A pipeline that takes two steps a round for each op of `chain_of_adds`, and ends where it began."""
    return ",".join(["linalg-generalize-named-ops,linalg-specialize-generic-ops"] * rounds)
