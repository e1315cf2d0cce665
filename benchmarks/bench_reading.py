"""`irviz ops` against MLIR's own parser, and how reading grows with the size of the text."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.harness import IRVIZ, SDXL, Corpus, Figure, Ratio, process_seconds, tool
from irviz.text.reader import read_module

# Ten times the text may take this many times as long: linear, with room for caches and noise.
LINEAR = 12


def run(corpus: Corpus) -> Iterator[Ratio | Figure]:
    model = corpus.file(SDXL)
    peer = process_seconds([tool("iree-opt"), model], repeat=5)
    for flags in ([], ["--json"]):
        command = [*IRVIZ, "ops", str(model), *flags]
        work = " ".join(["SDXL, irviz ops", *flags])
        yield Ratio(work, process_seconds(command, repeat=5), "iree-opt", peer, 3)
        yield Figure(f"{work}, peak memory", _peak_megabytes(command), "MB", at_most=400)
    yield _growth("100,000 ops", _ops, 100_000)
    yield _growth("one 200 MB constant", _constant, 200_000_000)


def _peak_megabytes(command: Sequence[str | Path]) -> float:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        return os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6


def _growth(work: str, make: Callable[[int], str], size: int) -> Ratio:
    tenth = min(_cpu_seconds(make(size // 10)) for _ in range(3))
    return Ratio(f"reading {work} (CPU)", _cpu_seconds(make(size)), "a tenth of it", tenth, LINEAR)


def _cpu_seconds(text: str) -> float:
    start = time.process_time()
    read_module(text)
    return time.process_time() - start


def _ops(count: int) -> str:
    """A chain in which every tenth op has an attribute of its own, so that not all are alike."""
    steps = (f"%{n + 1} = x.step %{n} {{k = {0 if n % 10 else n}}} : tensor<4xf32>\n" for n in range(count))
    return f"%0 = x.start : tensor<4xf32>\n{''.join(steps)}"


def _constant(characters: int) -> str:
    return f'%0 = arith.constant dense<"0x{"5A" * (characters // 2)}"> : tensor<{characters // 2}xi8>\n'
