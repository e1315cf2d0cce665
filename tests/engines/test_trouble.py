"""A compiler that refuses, fails, crashes, hangs or is cancelled costs no step, and is named."""

import os
import signal
import subprocess
import sys
import time

import pytest

from irviz.engines.embedded import client
from irviz.engines.recording import record
from irviz.inputs.opening import open_text
from irviz.progress import Progress
from irviz.trace import Recipe
from tests.engines.oracle import recorded

TEXT = """func.func @f(%x: i32, %y: i32) -> i32 {
  %quotient = arith.divsi %x, %y : i32
  %sum = arith.addi %quotient, %y : i32
  return %sum : i32
}"""
# The driver works from the bottom up, so `add_to_mul` applies before `trouble` is tried.
PATTERNS = """import os, signal, time
from iree.compiler.dialects import arith

def add_to_mul(op, rewriter):
    with rewriter.ip:
        rewriter.replace_op(op, arith.MulIOp(*op.operands).operation)

def trouble(op, rewriter):
    {}

def populate(patterns):
    patterns.add("arith.addi", add_to_mul)
    patterns.add("arith.divsi", trouble)
"""


@pytest.fixture
def patterns(tmp_path):
    def write(trouble):
        path = tmp_path / "my patterns.py"
        path.write_text(PATTERNS.format(trouble))
        return (str(path),)

    return write


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crashed (SIGSEGV)"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "was killed"),
        ("1 / 0", "my patterns.py:9: ZeroDivisionError"),
        ("time.sleep(100)", "was silent for 3 s"),
    ],
)
def test_steps_survive_and_the_culprit_is_named(patterns, trouble, words):
    trace = recorded(TEXT, patterns=patterns(trouble), timeout=3 if "sleep" in trouble else 60)
    assert [step.name for step in trace.steps] == ["add_to_mul"]
    assert words in trace.error
    assert "in pass my patterns.py, while trying pattern trouble on arith.divsi" in trace.error
    assert [(each.kind, each.patterns) for each in trace.findings] == [("crash", ("trouble",))]
    assert [each.line for each in trace.problems if each.severity == "error"] == [2]
    assert recorded(TEXT).error is None


def test_cancelling_keeps_the_steps_so_far(patterns):
    progress = Progress(lambda message: "1 steps" in message and progress.cancel())
    trace = record(
        open_text(TEXT, "f.mlir").traces[0], Recipe(patterns=patterns("time.sleep(100)")), progress
    )
    assert (len(trace.steps), "was cancelled" in trace.error) == (1, True)


def test_a_step_that_breaks_the_ir_is_found(patterns):
    trace = recorded(
        TEXT, patterns=patterns("op.results[0].set_type(arith.IntegerType.get_signless(8)); return True")
    )
    invalid = next(each for each in trace.findings if each.kind == "invalid")
    assert trace.step(invalid.step).name == "trouble changed the IR, then failed"
    assert trace.at(invalid.step).op(invalid.op).name == "arith.divsi"


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        (
            {"pipeline": "canonicalise"},
            "unknown pass 'canonicalise' in the embedded compiler; did you mean 'canonicalize'?",
        ),
        ({"pipeline": "cse,canonicalize{nope=1}"}, "no such option nope"),
        ({"pipeline": "func.func(cse"}, "cannot read the pipeline at 'func.func(cse'"),
        ({"patterns": ("fold_into_pack_and_unpack",)}, "did you mean 'tensor.fold_into_pack_and_unpack'?"),
        ({"patterns": ("missing.py",)}, "missing.py: cannot read these patterns: No such file"),
    ],
)
def test_a_bad_recipe_is_explained_and_the_input_still_there(recipe, words):
    trace = recorded(TEXT, **recipe)
    assert words in trace.error
    assert [op.name for op in trace.at(0).walk()][2:] == ["arith.divsi", "arith.addi", "func.return"]


def test_a_refused_module_is_placed_in_the_whole_file():
    document = open_text(f"{TEXT}\n// -----\n{TEXT.replace('addi', 'addf')}", "two.mlir")
    trace = record(document.traces[1], Recipe())
    assert "refused the input" in trace.error
    assert [each.line for each in trace.problems if each.severity == "error"] == [9]


def test_a_child_in_the_middle_of_a_pattern_does_not_outlive_a_killed_irviz(patterns, tmp_path):
    pid_file, source = tmp_path / "pid", tmp_path / "f.mlir"
    source.write_text(TEXT)
    (file,) = patterns(f"open({str(pid_file)!r}, 'w').write(str(os.getpid())); time.sleep(100)")
    with subprocess.Popen([sys.executable, "-m", "irviz", "steps", source, "--patterns", file]) as irviz:
        wait_until(lambda: pid_file.exists() and pid_file.read_text())
        irviz.kill()
    state = ["ps", "-o", "stat=", "-p", pid_file.read_text()]
    wait_until(lambda: subprocess.run(state, capture_output=True, text=True).stdout[:1] in ("", "Z"))


def test_a_file_of_patterns_gets_no_arguments_and_may_set_its_own(tmp_path):
    script = "import argparse, sys\nargparse.ArgumentParser().parse_args()\nsys.argv = []\n"
    (path := tmp_path / "script.py").write_text(script + PATTERNS.format("return True"))
    trace = recorded(TEXT, patterns=(str(path),))
    assert (trace.error, [step.name for step in trace.steps]) == (None, ["add_to_mul"])


def test_an_idle_child_that_died_is_replaced():
    with client.worker() as worker:
        pass
    os.kill(worker.pid, signal.SIGKILL)
    worker.wait()
    assert recorded(TEXT).error is None


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
