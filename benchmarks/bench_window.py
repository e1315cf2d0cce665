"""The whole window at 1366×768, on SDXL under `torch-to-iree`. Each part has a process of its own.

Keys come 30 times a second, as from a held key. A press is timed from when it is due, so the wait for
whatever the window was doing counts, until its step has been painted. A stall is the wall time between two
turns of the event loop. A "parse" is `iree-opt`'s parse and print of the model.
"""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

from benchmarks.harness import IRVIZ, SDXL, Corpus, Figure, Ratio, percentile, process_seconds, tool
from benchmarks.models import back_and_forth, chain_of_adds

if TYPE_CHECKING:
    from irviz.drawing.view import ViewKind
    from irviz.gui.tab import Tab

PIPELINE = "torch-to-iree"
FIVE_STEPS = Path(__file__).resolve().parent.parent / "samples" / "concat.mlir"
PLACES = 7, 2, 9, 4, 0, 5, 8, 1, 6, 3
"""Tenths of the trace, in an order that makes every seek a far one."""
PRESSES_AT_EACH = 50
KEY_SECONDS = 1 / 30
FRAME_MS, STALL_MS, CANCEL_MS, SEEK_MS = 1000 / 60, 50, 200, 150
PRESS_MS: dict["ViewKind", int] = {"rewrite": 24, "context": 50}
PATIENCE_SECONDS = 600

Results = Iterator[Ratio | Figure]


def run(corpus: Corpus) -> Results:
    model = corpus.file(SDXL)
    parse = process_seconds([tool("iree-opt"), model])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settled = process_seconds([*IRVIZ, model, "-p", "canonicalize", "--screenshot", folder / "s.png"])
        yield Ratio("The window settled, with canonicalize recorded", settled, "a parse", parse, 6)
        yield from apart(recording, model, parse)
        trace = saved(model, PIPELINE, folder / "model.irtrace")
        yield from opening(trace, saved(FIVE_STEPS, "canonicalize", folder / "small.irtrace"), parse)
        for kind in PRESS_MS:
            yield from apart(seeking, trace, kind)
            yield from apart(stepping, trace, kind)
        yield from apart(stepping_in_the_default_layout, trace)
        yield from apart(cancelling, trace)
        yield from scaling(folder)


def recording(model: Path, parse: float) -> Results:
    with Driver.opened(model, PIPELINE) as driver:
        yield Ratio("The first picture", time.perf_counter() - driver.asked_at, "a parse", parse, 6)
        session, presses = driver.tab.session, {kind: list[float]() for kind in PRESS_MS}
        driver.run_until(lambda: len(session.trace.steps) > 4 * PRESSES_AT_EACH)
        while session.growing:
            for kind, times in presses.items():
                driver.show_text_and(kind)
                driver.seek(len(session.trace.steps) - 4 * PRESSES_AT_EACH)
                times += driver.hold_key() if session.growing else []
        for kind, times in presses.items():
            yield _presses(f"{kind} view and text, while recording", times, PRESS_MS[kind])
        yield driver.longest_stall("while opening and recording")


def opening(trace: Path, small: Path, parse: float) -> Results:
    def seconds(file: Path, step: int) -> float:
        start = time.perf_counter()
        return float(apart(_painted_at, file, step)[0]) - start

    least = min(seconds(small, 1) for _ in range(3))
    (steps,) = apart(_step_count, trace)
    slowest = max(min(seconds(trace, steps * part // 4 or 1) for _ in range(2)) for part in range(5))
    peer = "1.5 times a short trace's, plus a parse"
    yield Ratio("Saved trace to a painted step, slowest of five", slowest, peer, 1.5 * least + parse, 1)


def seeking(trace: Path, kind: "ViewKind") -> Results:
    with Driver.opened(trace) as driver:
        driver.show_text_and(kind)
        driver.run_until(lambda: driver.tab.index.settled)
        name = f"{kind} view and text"
        seeks = [driver.seek(step) for step in driver.places()]
        yield Figure(f"Seek, {name}, median", median(seeks) * 1000, "ms", at_most=SEEK_MS)
        yield Figure(f"Seek, {name}, slowest", max(seeks) * 1000, "ms", at_most=SEEK_MS)
        yield Figure(f"Peak memory after ten seeks, {name}", _peak_megabytes(), "MB", at_most=400)
        yield driver.longest_stall(f"opening and seeking, {name}")


def stepping(trace: Path, kind: "ViewKind") -> Results:
    with Driver.opened(trace) as driver:
        driver.show_text_and(kind)
        driver.run_until(lambda: driver.tab.index.settled)
        driver.forget_stalls()
        name = f"{kind} view and text"
        yield _presses(name, driver.step_around()[1], PRESS_MS[kind])
        yield driver.longest_stall(f"seeking and stepping, {name}")
        yield Figure(f"Peak memory after seeking and stepping, {name}", _peak_megabytes(), "MB")


def stepping_in_the_default_layout(trace: Path) -> Results:
    with Driver.opened(trace) as driver:
        driver.run_until(lambda: driver.tab.index.settled)
        seeks, presses = driver.step_around()
        yield Figure("Seek, rewrite view alone, slowest", max(seeks) * 1000, "ms", at_most=SEEK_MS)
        yield _presses("rewrite view alone", presses, FRAME_MS)


def cancelling(trace: Path) -> Results:
    """Cancel is pressed at several moments of comparing the whole trace, and the pass with the most steps."""
    with Driver.opened(trace) as driver:
        session, bar, times = driver.tab.session, driver.tab.transport, []
        driver.run_until(lambda: driver.tab.settled)
        driver.forget_stalls()
        last = len(session.trace.steps)
        starts = [run.after_step for run in session.trace.passes]
        longest = max(pairwise([*starts, last]), key=lambda span: span[1] - span[0])
        for first, step in (longest, (0, last)):
            for delay in (0.02, 0.1, 0.3, 1.0):
                driver.seek(1)
                session.go_to(step, first)
                driver.wait_until(time.perf_counter() + delay)
                if bar.busy:
                    start = time.perf_counter()
                    bar.cancel_button.click()
                    driver.run_until(lambda: not bar.busy)
                    times.append(time.perf_counter() - start)
        yield Figure("Time for Cancel to end a comparison, slowest", max(times) * 1000, "ms", CANCEL_MS)
        session.go_to(*reversed(longest))
        driver.run_until(lambda: session.span == longest and driver.has_step())
        yield driver.longest_stall("while comparing")


def scaling(folder: Path) -> Results:
    """One module of a fixed size, rewritten back and forth."""
    (model := folder / "chain.mlir").write_text(chain_of_adds(2000))
    pipelines = map(back_and_forth, (2, 20))
    few, many = (apart(_seeks, saved(model, each, folder / "chain.irtrace"))[0] for each in pipelines)
    yield Ratio("Seek among 80,000 steps, median", many, "among 8,000", few, 2, "ms")


def saved(model: Path, pipeline: str, trace: Path) -> Path:
    command = [*IRVIZ, "steps", model, "-p", pipeline, "-o", trace]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return trace


def apart(part: Callable[..., Iterator[Any]], *arguments: object) -> list[Any]:
    """What a part yields in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_listed, part, *arguments).result()


def _listed(part: Callable[..., Iterator[Any]], *arguments: object) -> list[Any]:
    return list(part(*arguments))


def _step_count(trace: Path) -> Iterator[int]:
    from irviz.inputs.opening import open_paths

    yield len(open_paths([str(trace)]).traces[0].steps)


def _painted_at(trace: Path, step: int) -> Iterator[float]:
    with Driver.opened(trace, step=step):
        yield time.perf_counter()


def _seeks(trace: Path) -> Iterator[float]:
    with Driver.opened(trace) as driver:
        driver.show_text_and("context")
        driver.run_until(lambda: driver.tab.index.settled)
        steps = len(driver.tab.session.trace.steps)
        yield median(driver.seek(steps * (2 * place + 1) // 21) for place in PLACES) * 1000


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def _presses(name: str, times: list[float], target: float) -> Figure:
    work = f"Key press to painted step, {name}, 95th percentile (median {median(times) * 1000:.0f} ms)"
    return Figure(work, percentile(times, 0.95) * 1000, "ms", at_most=round(target, 1))


class Driver:
    """Runs Qt's event loop for a window, with a note of when it turned."""

    tab: "Tab"

    def __init__(self) -> None:
        self.asked_at = time.perf_counter()
        self._turns: list[float] = []

    @classmethod
    @contextmanager
    def opened(cls, file: Path, pipeline: str = "", step: int | None = None) -> Iterator["Driver"]:
        """From when the file's first picture has been painted."""
        from irviz.gui.app import connect

        application = connect(offscreen_will_do=True)
        from irviz.gui.event_loop import SWITCH_SECONDS
        from irviz.gui.state.opening import Start
        from irviz.gui.window import MainWindow
        from irviz.trace import Recipe

        sys.setswitchinterval(SWITCH_SECONDS)
        window = MainWindow("light", remembers=False)
        window.resize(1366, 768)
        window.show()
        window.activateWindow()
        application.processEvents()
        driver = cls()
        try:
            window.open_paths([str(file)], Start(Recipe(pipeline), step=step))
            driver.run_until(lambda: window.tab)
            assert window.tab
            driver.tab = window.tab
            driver.paint_step()
            yield driver
        finally:
            window.shut_down()

    def has_step(self) -> bool:
        tab = self.tab
        return tab.graph.is_laid_out and not tab.text.diff.is_building and not tab.session.comparer.busy

    def paint_step(self) -> None:
        from PySide6.QtCore import QCoreApplication

        if not self.has_step():
            self.run_until(self.has_step, check_ms=1)
        QCoreApplication.sendPostedEvents()

    def show_text_and(self, kind: "ViewKind") -> None:
        self.tab.show_pane(self.tab.text)
        self.run_until(lambda: True)
        self.tab.graph.choose_view(kind)
        self.paint_step()

    def seek(self, step: int) -> float:
        start = time.perf_counter()
        self.tab.session.go_to(step)
        self.paint_step()
        return time.perf_counter() - start

    def hold_key(self) -> list[float]:
        from PySide6.QtCore import Qt
        from PySide6.QtTest import QTest

        due, times, start = time.perf_counter(), [], self.tab.session.step
        for _ in range(PRESSES_AT_EACH):
            due = max(due + KEY_SECONDS, time.perf_counter())
            self.wait_until(due)
            QTest.keyClick(self.tab.graph, Qt.Key.Key_Right)
            self.paint_step()
            times.append(time.perf_counter() - due)
        assert self.tab.session.step > start
        return times

    def places(self) -> list[int]:
        return [1 + len(self.tab.session.trace.steps) * place // len(PLACES) for place in PLACES]

    def step_around(self) -> tuple[list[float], list[float]]:
        """Seek to places spread over the trace and hold the key down at each. Times seeks and presses."""
        seeks, presses = [], []
        for step in self.places():
            seeks.append(self.seek(step))
            presses += self.hold_key()
        return seeks, presses

    def run_until(self, condition: Callable[[], object], check_ms: int = 5) -> None:
        from PySide6.QtCore import QEventLoop, Qt, QTimer

        loop, timer = QEventLoop(), QTimer(interval=check_ms, timerType=Qt.TimerType.PreciseTimer)
        deadline = time.perf_counter() + PATIENCE_SECONDS

        def turn() -> None:
            self._turns.append(time.perf_counter())
            if condition() or time.perf_counter() > deadline:
                loop.quit()

        timer.timeout.connect(turn)
        timer.start()
        self._turns.append(time.perf_counter())
        loop.exec()
        timer.stop()
        if time.perf_counter() > deadline:
            raise TimeoutError(f"the window did not get there in {PATIENCE_SECONDS} s")

    def wait_until(self, moment: float) -> None:
        self.run_until(lambda: time.perf_counter() >= moment, check_ms=1)

    def forget_stalls(self) -> None:
        self._turns.clear()

    def longest_stall(self, work: str) -> Figure:
        longest = max(later - earlier for earlier, later in pairwise(self._turns))
        return Figure(f"Longest stall, {work}", longest * 1000, "ms", at_most=STALL_MS)
