"""Checking the numbers: a step against lowering and running it natively, and the memory for a whole model."""

import json
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import IRVIZ, RESNET, Corpus, Figure, Ratio, seconds, tool
from irviz.analysis.check import check
from irviz.analysis.rerunning import as_input
from irviz.engines.recording import record
from irviz.trace import Recipe

FUSION = "linalg-generalize-named-ops,linalg-fuse-elementwise-ops,canonicalize,cse"
FUNCTION = """func.func @f(%x: i32, %y: i32) -> i32 {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %a = arith.addi %x, %one : i32
  %b = arith.addi %a, %two : i32
  %c = arith.muli %b, %one : i32
  %d = arith.subi %c, %y : i32
  %e = arith.addi %d, %y : i32
  return %e : i32
}
"""
MAIN = """func.func @main() -> i32 {
  %x = arith.constant 5 : i32
  %r = call @f(%x, %x) : (i32, i32) -> i32
  return %r : i32
}
"""


def run(corpus: Corpus) -> Iterator[Ratio | Figure]:
    lower = [tool("mlir-opt-22"), "--convert-to-llvm"]
    runner = [tool("mlir-runner-22"), "--entry-point-result=i32"]

    def natively() -> None:
        lowered = subprocess.run(lower, input=(FUNCTION + MAIN).encode(), capture_output=True, check=True)
        subprocess.run(runner, input=lowered.stdout, capture_output=True, check=True)

    trace = record(as_input(FUNCTION, "f.mlir"), Recipe("canonicalize"))
    report = check(trace)
    assert report.verdict == "same"
    ours = seconds(lambda: check(trace), 5) / report.checked
    work = f"a step of a small function, on {report.fewest_inputs} inputs"
    yield Ratio(work, ours, "mlir-opt and mlir-runner, on one", seconds(natively, 5), 1 / 10)

    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "fusion.irtrace")
        command = [*IRVIZ, "steps", str(corpus.file(RESNET)), "-p", FUSION, "-o", str(saved)]
        subprocess.run(command, capture_output=True, check=True)
        done = subprocess.run([*IRVIZ, "check", str(saved), "--json"], capture_output=True, check=True)
    (answer,) = json.loads(done.stdout)["modules"]
    work = f"ResNet-50's fusion, {answer['checked']:,} steps judged and {len(answer['unknown']):,} not"
    yield Figure(work, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6, "GB", at_most=2)
