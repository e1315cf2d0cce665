"""The graph pane along real traces: how still it holds, and how soon it shows a step."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain

from PySide6.QtCore import QEventLoop, QTimer

from benchmarks.harness import RESNET, SDXL, Corpus, Figure, Ratio, percentile, process_seconds, tool
from benchmarks.models import open_pane, settle
from irviz.drawing.pictures import View
from irviz.engines.recording import record
from irviz.gui.canvas.director import Director
from irviz.gui.canvas.glide import displacements, positions
from irviz.inputs.opening import open_paths
from irviz.ir.symbols import enclosing_function
from irviz.trace import Recipe, Trace

FUSION = "linalg-generalize-named-ops,linalg-fuse-elementwise-ops,canonicalize"
KEY_REPEAT = 1 / 30
PLACES, PRESSES = 10, 64
"""A long trace is sampled: so many presses in a row, at so many places spread evenly along it."""


def run(corpus: Corpus) -> Iterator[Ratio | Figure]:
    resnet = record(open_paths([str(corpus.file(RESNET))]).traces[0], Recipe(FUSION))
    yield stillness("ResNet-50, whole trace", resnet, [range(1, len(resnet.steps) + 1)])
    model = corpus.file(SDXL)
    sdxl = record(open_paths([str(model)]).traces[0], Recipe("torch-to-iree"))
    yield stillness("SDXL UNet, sampled", sdxl, samples(sdxl))
    yield from latency("SDXL UNet", sdxl, process_seconds([tool("iree-opt"), model]))


def samples(trace: Trace) -> list[range]:
    starts = (1 + (2 * place + 1) * (len(trace.steps) - PRESSES) // (2 * PLACES) for place in range(PLACES))
    return [range(start, start + PRESSES + 1) for start in starts]


def stillness(name: str, trace: Trace, runs: Sequence[range]) -> Figure:
    """Of the nodes in view that survive a step, those that keep their place among the rest."""
    survived = moved = 0
    with open_pane() as pane:
        director = pane.findChild(Director)
        assert director
        for steps in runs:
            seen: dict[int, tuple[float, float]] = {}
            for step in steps:
                pane.show_steps(trace, step - 1, step, _view(trace, step))
                director.glide = None
                settle(pane)
                scene = director.scene
                assert scene
                seen = {id: place for id, place in seen.items() if trace.at(step).find_op(id)}
                now = positions(scene, scene.bounds, step)
                survived += len(seen)
                # One that can no longer be found counts as moved.
                moved += len(displacements(seen, now)[1]) + len(seen.keys() - now.keys())
                seen = positions(scene, director.camera.area, step)
    return Figure(f"{name}, visible nodes that hold still", 100 * (1 - moved / survived), "%", at_least=95)


def latency(name: str, trace: Trace, peer: float) -> Iterator[Ratio | Figure]:
    """Under a held key, until the step's own picture is painted. Times are the GUI thread's CPU time."""
    presses, seeks, stalls = [], [], []
    with open_pane() as pane:
        director = pane.findChild(Director)
        assert director
        for steps in samples(trace):
            for step in steps:
                view, start = _view(trace, step), time.thread_time()
                pane.show_steps(trace, step - 1, step, view)
                director.glide = None
                stalls += [time.thread_time() - start, settle(pane)]
                taken = time.thread_time() - start
                (presses if step > steps.start else seeks).append(taken)
                _idle(KEY_REPEAT - taken)
    yield Ratio(
        f"{name}, step to painted graph, 95th percentile", percentile(presses, 0.95), "iree-opt", peer, 1 / 40
    )
    yield Figure(f"{name}, the same, median", percentile(presses, 0.5) * 1000, "ms")
    yield Figure(f"{name}, far seek to painted graph, median", percentile(seeks, 0.5) * 1000, "ms")
    yield Figure(f"{name}, longest stall of the graph", max(stalls) * 1000, "ms", at_most=100)


def _view(trace: Trace, number: int) -> View:
    """The function that the step changed, as the window would choose."""
    step = trace.step(number)
    for module in (trace.at(number), trace.at(number - 1)):
        for op in filter(None, map(module.find_op, chain([step.root], *step.changes))):
            if function := enclosing_function(module, op):
                return View(scope=function.id)
    return View()


def _idle(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(max(0, round(seconds * 1000)), loop.quit)
    loop.exec()
