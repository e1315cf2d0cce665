"""Recording with the embedded compiler: its cost, and how it scales."""

import gc
import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import IRVIZ, SDXL, Corpus, Figure, Ratio, percentile, process_seconds, tool
from irviz.engines.embedded import client
from irviz.engines.recording import record
from irviz.inputs.opening import open_paths, open_text
from irviz.progress import Progress
from irviz.trace import Recipe


def run(corpus: Corpus) -> Iterator[Ratio | Figure]:
    small, large = _in_own_process(10_000), _in_own_process(100_000)
    yield Ratio("Recording 100,000 steps", large["seconds"], "10,000 steps", small["seconds"], 12)
    yield Ratio("Memory for 100,000 steps", large["megabytes"], "10,000 steps", small["megabytes"], 12, "MB")
    yield Figure("Peak memory with a trace of 100,000 steps", large["megabytes"], "MB", at_most=1000)
    yield Figure(
        "Seeking to any of them and reading its changes, 95th percentile", large["seek"], "ms", at_most=16
    )

    model = corpus.file(SDXL)
    unwatched = process_seconds([tool("iree-opt"), model, "--torch-to-iree", "-o", "/dev/null"])
    watched = process_seconds([*IRVIZ, "steps", model, "-p", "torch-to-iree"], repeat=1)
    yield Ratio("Recording SDXL under torch-to-iree", watched, "iree-opt", unwatched, 8)
    yield Figure("From Run to its first step", _first_step_seconds(str(model)), "s")


def _first_step_seconds(path: str) -> float:
    written, started = open_paths([path]).traces[0], []
    start = time.perf_counter()
    progress = Progress(lambda _: progress.cancel() if started and started[0].steps else None)
    record(written, Recipe("torch-to-iree"), progress, started.append)
    return time.perf_counter() - start


def _in_own_process(steps: int) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.bench_recording", str(steps)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _measure(steps: int) -> dict[str, float]:
    """A chain of additions of zero, each of which folds, between multiplications that stay."""
    lines = ["func.func @f(%v0: i32) -> i32 {", "%zero = arith.constant 0 : i32"]
    for n in range(steps):
        lines += [f"%a{n} = arith.addi %v{n}, %zero : i32", f"%v{n + 1} = arith.muli %a{n}, %v0 : i32"]
    gc.disable()
    written = open_text("\n".join([*lines, f"return %v{steps} : i32", "}"]), "chain.mlir").traces[0]
    client.missing_features()
    start = time.perf_counter()
    trace = record(written, Recipe())
    seconds = time.perf_counter() - start
    assert len(trace.steps) >= steps, trace.error
    seeks = []
    for number in random.Random(0).sample(range(1, steps), 1000):
        start = time.perf_counter()
        list(map(trace.at(number).op, trace.step(number).changes.modified))
        seeks.append((time.perf_counter() - start) * 1000)
    # getrusage would count the peak of the process that started this one.
    megabytes = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return {"seconds": seconds, "megabytes": megabytes, "seek": percentile(seeks, 0.95)}


if __name__ == "__main__":
    print(json.dumps(_measure(int(sys.argv[1]))))
