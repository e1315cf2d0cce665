"""The whole window on a large model: its first picture, a key press, and the longest stall.

A stall is the time between two turns of the event loop: as the GUI thread's CPU time, and as wall time,
which also counts waiting for the GIL and for other programs.
"""

import os
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.harness import SDXL, Corpus, Figure, Ratio, percentile, process_seconds, tool

PRESSES = 200


def run(corpus: Corpus) -> Iterator[Ratio | Figure]:
    model = corpus.file(SDXL)
    yield from measure("SDXL UNet", model, "torch-to-iree", process_seconds([tool("iree-opt"), model]))


def measure(name: str, model: Path, pipeline: str, peer: float) -> Iterator[Ratio | Figure]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QEventLoop, Qt, QTimer
    from PySide6.QtTest import QTest

    from irviz.gui import display
    from irviz.gui.model.start import Start
    from irviz.gui.responsiveness import Responsiveness
    from irviz.gui.window import MainWindow
    from irviz.trace import Recipe

    application = display.connect(offscreen_will_do=True)
    responsiveness = Responsiveness(application)
    window = MainWindow("light", remembers=False)
    window.resize(1366, 768)
    window.show()
    window.activateWindow()
    turns: list[tuple[float, float]] = []

    def wait_until(condition: Callable[[], object]) -> None:
        loop, timer = QEventLoop(), QTimer(interval=5)

        def turn() -> None:
            turns.append((time.thread_time(), time.perf_counter()))
            if condition():
                loop.quit()

        timer.timeout.connect(turn)
        timer.start()
        loop.exec()

    def stalls(work: str) -> Iterator[Figure]:
        for clock, words in enumerate(("CPU", "wall")):
            longest = max(b[clock] - a[clock] for a, b in pairwise(turns))
            yield Figure(f"{name}, longest stall {work} ({words})", longest * 1000, "ms", at_most=100)
        turns.clear()

    start = time.perf_counter()
    window.open_paths([str(model)], Start(Recipe(pipeline)))
    wait_until(lambda: window.workspace and window.workspace.graph.settled)
    yield Ratio(f"{name}, first picture in the window", time.perf_counter() - start, "iree-opt", peer, 6)
    wait_until(lambda: window.settled)
    yield from stalls("while reading and recording")
    tab = window.workspace
    assert tab
    count = len(tab.session.trace.steps)
    presses = []
    for step in (count * quarter // 4 for quarter in range(4)):
        tab.session.go_to(step)
        wait_until(lambda: tab.graph.settled and tab.text.diff.rows.after.module.step == tab.session.step)
        for _ in range(PRESSES // 4):
            start = time.perf_counter()
            QTest.keyClick(tab.graph, Qt.Key.Key_Right)
            application.processEvents()
            presses.append(time.perf_counter() - start)
            wait_until(lambda: time.perf_counter() > start + 1 / 30)  # noqa: B023
    work = f"{name}, key press to painted window, 95th percentile"
    yield Ratio(work, percentile(presses, 0.95), "iree-opt", peer, 1 / 40)
    yield Figure(f"{name}, the same, median", percentile(presses, 0.5) * 1000, "ms")
    yield from stalls("while seeking and stepping")
    window.close()
    responsiveness.deleteLater()
