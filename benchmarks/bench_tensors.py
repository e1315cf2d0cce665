"""What tensor facts add to reading a model, and how a 200 MB constant weighs on the window."""

import os
import time
from collections.abc import Callable, Iterator
from itertools import pairwise

from benchmarks.harness import SDXL, Corpus, Figure, Ratio
from irviz.ir import Module
from irviz.tensors.constants.search import constant_problems
from irviz.tensors.facts import facts
from irviz.tensors.notes import node_notes
from irviz.text.reader import read_module
from irviz.trace import Source, Trace

ELEMENTS = 50_000_000


def run(corpus: Corpus) -> Iterator[Ratio | Figure]:
    yield from _large_constant()
    text = corpus.file(SDXL).read_text()
    start = time.process_time()
    module = Module(read_module(text)[0])
    reading = time.process_time() - start
    ops = list(module.walk())
    for work, seconds, target in (
        ("facts", _cpu_seconds(lambda: [facts(module, op) for op in ops]), 0.5),
        ("node notes", _cpu_seconds(lambda: [node_notes(module, op) for op in ops]), 0.5),
        ("constants' problems", _cpu_seconds(lambda: constant_problems(module)), 0.15),
    ):
        yield Ratio(f"SDXL, {work} of every op (CPU)", seconds, "reading it", reading, target)


def _large_constant() -> Iterator[Figure]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    import numpy as np
    from PySide6.QtWidgets import QApplication

    from irviz.drawing.theme import LIGHT
    from irviz.gui.panes.inspector.tensors import TensorPanel

    data = np.random.default_rng(0).normal(size=ELEMENTS // 100).astype(np.float32).tobytes().hex() * 100
    text = f'%w = arith.constant dense<"0x{data}"> : tensor<5000x{ELEMENTS // 5000}xf32>'
    del data
    trace = Trace(read_module(text)[0], Source("large.mlir", text))
    module = trace.at(0)
    op = next(module.children(module.root))
    seconds = _cpu_seconds(lambda: (facts(module, op), node_notes(module, op), constant_problems(module)))
    yield Figure("200 MB constant, facts, notes and problems (CPU)", 1000 * seconds, "ms", at_most=5)

    application = QApplication.instance() or QApplication([])
    panel = TensorPanel()
    panel.resize(320, 800)
    panel.show()
    application.processEvents()
    ticks = [time.thread_time()]
    panel.show_op(trace, (0, 0), op.id, LIGHT)
    while not panel.settled:
        ticks.append(time.thread_time())
        application.processEvents()
    ticks.append(time.thread_time())
    panel.grab()
    ticks.append(time.thread_time())
    longest = max(later - earlier for earlier, later in pairwise(ticks))
    yield Figure("200 MB constant, the inspector's longest stall (CPU)", 1000 * longest, "ms", at_most=100)
    yield Figure("200 MB constant, until its statistics show (CPU)", ticks[-1] - ticks[0], "s")


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start
