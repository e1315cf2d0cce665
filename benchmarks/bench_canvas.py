"""How panning, zooming and layout grow with the size of a model. Times are the GUI thread's CPU time."""

import time
import tracemalloc
from collections.abc import Callable, Iterator

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from benchmarks.harness import Corpus, Figure, Ratio, percentile
from benchmarks.models import open_pane, residual_model, settle
from irviz.drawing.context_picture import draw_graph
from irviz.drawing.view import View
from irviz.gui.canvas.context_canvas import ContextCanvas
from irviz.trace import Trace

FRAMES = 120


def run(corpus: Corpus) -> Iterator[Ratio | Figure]:
    small, medium, large = map(residual_model, (1_000, 10_000, 100_000))
    few, many = _frames(small), _frames(large)
    for work in ("pan", "zoom", "pan with the whole model in view"):
        yield Ratio(f"100,000 ops, {work}, 95th percentile", many[work], "1,000 ops", few[work], 2, "ms")
    yield Figure("100,000 ops, longest stall while fitting them all", many["stall"], "ms", at_most=100)
    yield Ratio("Laying out and drawing 100,000 ops", _seconds(large), "10,000 ops", _seconds(medium), 12)
    yield Ratio("Memory to draw 10,000 ops", _megabytes(medium), "1,000 ops", _megabytes(small), 12, "MB")


def _frames(trace: Trace) -> dict[str, float]:
    with open_pane() as pane:
        pane.show_steps(trace, 0, 0, View())
        settle(pane)
        results = {"pan": _time(pane, lambda _: _scroll(pane, -60))}
        results["zoom"] = _time(pane, lambda frame: pane.zoom_by(0.94 if frame // 30 % 2 == 0 else 1 / 0.94))
        pane.fit()
        results["stall"] = settle(pane) * 1000
        results["pan with the whole model in view"] = _time(
            pane, lambda frame: _scroll(pane, 5 - frame % 2 * 10)
        )
        return results


def _time(pane: ContextCanvas, move: Callable[[int], None]) -> float:
    """From an input to the frame that shows it, in milliseconds. What is left for later is not waited for."""
    times = []
    for frame in range(FRAMES):
        start = time.thread_time()
        move(frame)
        QApplication.processEvents()
        times.append(time.thread_time() - start)
        settle(pane)
    return percentile(times, 0.95) * 1000


def _scroll(pane: ContextCanvas, pixels: int) -> None:
    keys, buttons, at = Qt.KeyboardModifier.NoModifier, Qt.MouseButton.NoButton, QPointF(100, 100)
    event = QWheelEvent(
        at, at, QPoint(0, pixels), QPoint(), buttons, keys, Qt.ScrollPhase.ScrollUpdate, False
    )
    QApplication.sendEvent(pane, event)


def _seconds(trace: Trace) -> float:
    start = time.thread_time()
    draw_graph(trace, 0, View())
    return time.thread_time() - start


def _megabytes(trace: Trace) -> float:
    tracemalloc.start()
    draw_graph(trace, 0, View())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20
