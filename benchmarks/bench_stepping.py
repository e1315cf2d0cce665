"""The graph pane along real traces: how still it holds."""

from collections.abc import Iterator, Sequence
from itertools import chain

from benchmarks.harness import RESNET, SDXL, Corpus, Figure
from benchmarks.models import open_pane, settle
from irviz.drawing.view import View
from irviz.engines.recording import record
from irviz.gui.canvas.camera import displacements
from irviz.gui.canvas.loader import SceneLoader
from irviz.inputs.opening import open_paths
from irviz.ir.symbols import enclosing_function
from irviz.trace import Recipe, Trace

FUSION = "linalg-generalize-named-ops,linalg-fuse-elementwise-ops,canonicalize"
PLACES, PRESSES = 10, 64
"""A long trace is sampled: so many presses in a row, at so many places spread evenly along it."""


def run(corpus: Corpus) -> Iterator[Figure]:
    resnet = record(open_paths([str(corpus.file(RESNET))]).traces[0], Recipe(FUSION))
    yield stillness("ResNet-50, whole trace", resnet, [range(1, len(resnet.steps) + 1)])
    sdxl = record(open_paths([str(corpus.file(SDXL))]).traces[0], Recipe("torch-to-iree"))
    yield stillness("SDXL UNet, sampled", sdxl, samples(sdxl))


def samples(trace: Trace) -> list[range]:
    starts = (1 + (2 * place + 1) * (len(trace.steps) - PRESSES) // (2 * PLACES) for place in range(PLACES))
    return [range(start, start + PRESSES + 1) for start in starts]


def stillness(name: str, trace: Trace, runs: Sequence[range]) -> Figure:
    """Of the nodes in view that survive a step, those that keep their place among the rest."""
    survived = moved = 0
    with open_pane() as pane:
        loader = pane.findChild(SceneLoader)
        assert loader
        for steps in runs:
            seen: dict[int, tuple[float, float]] = {}
            for step in steps:
                pane.show_steps(trace, step - 1, step, _view(trace, step))
                settle(pane)
                scene = loader.scene
                assert scene
                seen = {id: place for id, place in seen.items() if trace.at(step).find_op(id)}
                now = scene.positions(scene.bounds, step)
                survived += len(seen)
                # One that can no longer be found counts as moved.
                moved += len(displacements(seen, now)[1]) + len(seen.keys() - now.keys())
                seen = scene.positions(loader.camera.area, step)
    return Figure(f"{name}, visible nodes that hold still", 100 * (1 - moved / survived), "%", at_least=95)


def _view(trace: Trace, number: int) -> View:
    """The function that the step changed, as the window would choose."""
    step = trace.step(number)
    for module in (trace.at(number), trace.at(number - 1)):
        for op in filter(None, map(module.find_op, chain([step.root], *step.changes))):
            if function := enclosing_function(module, op):
                return View(scope=function.id)
    return View()
