"""File to SVG, whole process, against MLIR's `--view-op-graph` into Graphviz."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import DEEPSEEK, IRVIZ, NANOGPT, RESNET, Corpus, Ratio, process_seconds, tool

CUT_OFF = 90.0


def run(corpus: Corpus) -> Iterator[Ratio]:
    for name, file, opt, target in (
        ("ResNet-50", RESNET, "mlir-opt-19", 1 / 3),
        ("NanoGPT", NANOGPT, "mlir-opt-19", 1 / 30),
        ("DeepSeek", DEEPSEEK, "mlir-opt-22", 1 / 30),
    ):
        model = corpus.file(file)
        theirs = _graphviz_seconds(tool(opt), model)
        with tempfile.TemporaryDirectory() as folder:
            ours = process_seconds([*IRVIZ, "export", model, "-o", Path(folder) / "graph.svg"])
        peer = f"{opt} into dot" + (", cut off" if theirs >= CUT_OFF else "")
        yield Ratio(f"{name}, file to SVG", ours, peer, theirs, target)


def _graphviz_seconds(opt: str, model: Path) -> float:
    dot, start = tool("dot"), time.perf_counter()
    command = [opt, "--allow-unregistered-dialect", "--view-op-graph", str(model)]
    try:
        graph = subprocess.run(command, check=True, capture_output=True, timeout=CUT_OFF).stderr
        left = CUT_OFF - (time.perf_counter() - start)
        subprocess.run([dot, "-Tsvg"], input=graph, check=True, capture_output=True, timeout=left)
    except subprocess.TimeoutExpired:
        return CUT_OFF
    return time.perf_counter() - start
