"""A pipeline that the file chose uses no other file and starts no program until the user agrees."""

import subprocess
import sys

import pytest

from irviz import processes
from irviz.confinement import Access, NeedsTrust, Supervisor, why_trust_is_needed
from irviz.engines import pass_catalog
from irviz.engines.recording import record
from irviz.inputs.opening import open_text
from irviz.inputs.recipes import choose_recipe
from irviz.progress import Progress
from irviz.trace import Recipe
from tests.support import BIN, CASES, irviz

OPT = pass_catalog.wheel_folder() / "iree-opt"
READS = (CASES / "pass-reads-a-file.mlir").read_text()
MARKER = "SECRETSECRET"
ORDINARY = """// RUN: mlir-opt %s -cse
func.func @f(%a: i32) -> (i32, i32) {
  %x = arith.muli %a, %a : i32
  %y = arith.muli %a, %a : i32
  return %x, %y : i32, i32
}
"""
LINKS = (
    READS.partition("\n")[0]
    + """
hal.executable @e {
  hal.executable.variant @v target(<"llvm-cpu", "embedded-elf-x86_64",
      {target_triple = "x86_64-unknown-unknown-eabi-elf", cpu = "generic", cpu_features = ""}>) {
    builtin.module {}
  }
}
"""
)


@pytest.fixture(autouse=True)
def beside_a_marker(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "marker.txt").write_text(MARKER)


def run(text, **asked):
    document = open_text(text, "test.mlir")
    return record(document.traces[0], choose_recipe(document, Recipe(**asked))[0], offering=False)


def products(trace):
    return [op.name for op in trace.at(len(trace.steps)).walk()].count("arith.muli")


def wrapper(tmp_path, body):
    path = tmp_path / "wrapped-opt"
    path.write_text(f"#!/bin/sh\n{body.replace('OPT', str(OPT))}\n")
    path.chmod(0o755)
    return str(path)


def test_a_file_that_the_ir_names_is_read_only_with_trust():
    refused = irviz("print", "-", "--opt", BIN / "iree-opt", stdin=READS)
    assert refused.returncode == 1
    assert "tried to read" in refused.stderr
    assert "marker.txt. If you trust the file, pass --trust" in refused.stderr
    assert MARKER.encode().hex() not in refused.stdout.lower()
    trusted = irviz("print", "-", "--opt", OPT, "--trust", stdin=READS)
    assert MARKER.encode().hex() in trusted.stdout.lower()


@pytest.mark.parametrize(
    "body",
    [
        'exec OPT "$@"',
        'OPT "$@" | cat; status=$(cat marker.txt)',
        'OPT "$@" /dev/stdin',
    ],
)
def test_a_wrapper_script_is_free_and_its_compiler_is_not(body, tmp_path):
    tool = wrapper(tmp_path, body)
    ordinary = run(ORDINARY, tool=tool)
    assert (ordinary.error, products(ordinary)) == (None, 1)
    assert why_trust_is_needed(run(READS, tool=tool).error).endswith(f"read {tmp_path}/marker.txt")


def test_a_wrapper_that_copies_the_input_cannot_get_round_it(tmp_path):
    assert why_trust_is_needed(run(READS, tool=wrapper(tmp_path, 'cat > copy; OPT "$@" copy')).error)


def test_no_linker_is_started():
    assert "was stopped when it tried to" in why_trust_is_needed(run(LINKS, tool=str(OPT)).error)


@pytest.mark.parametrize("tool", ["", str(OPT)], ids=["embedded", "tool"])
def test_no_program_is_started(tool, tmp_path):
    text = READS.replace(
        "hal.executable(iree-hal-serialize-all-executables)",
        "hal.executable(iree-hal-preprocess-executables-with-tool{command=mktemp})",
    )
    assert why_trust_is_needed(run(text, tool=tool).error)


def test_the_embedded_compiler_is_confined_for_the_files_pipeline_alone(tmp_path):
    (tmp_path / "library").write_text("module attributes {transform.with_named_sequence} {}")
    reads = ORDINARY.replace("-cse", "--transform-preload-library=transform-library-paths=library")
    writes = ORDINARY.replace("-cse", "--snapshot-op-locations=filename=written")
    assert why_trust_is_needed(run(reads).error).endswith(f"read {tmp_path}/library")
    assert why_trust_is_needed(run(writes).error).endswith(f"write {tmp_path}/written")
    assert not (tmp_path / "written").exists()
    assert run(ORDINARY).steps
    assert run(writes, trusted=True).error is None
    assert (tmp_path / "written").exists()


def test_a_transform_script_may_start_ordinary_passes():
    script = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_registered_pass "cse" to %f : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}"""
    trace = run(ORDINARY.replace("-cse", "--transform-interpreter") + script)
    assert (trace.error, products(trace)) == (None, 1)


@pytest.mark.parametrize("tool", [[], ["--opt", str(OPT)]], ids=["embedded", "tool"])
def test_where_it_cannot_be_enforced_the_user_is_asked(tool, tmp_path):
    """A process can have one supervisor only, as under some sandboxes."""
    (tmp_path / "test.mlir").write_text(ORDINARY)
    outer = Supervisor()
    command = outer.command([sys.executable, "-m", "irviz", "steps", "test.mlir", *tool])
    with outer.serving(lambda: None):
        done = subprocess.run(command, pass_fds=[outer.channel], capture_output=True, text=True, timeout=120)
    outer.close()
    assert done.returncode == 1
    assert "was not run, since it can't be kept from your files here" in done.stderr


RECORDS = """
import mmap, os, sys
sys.stdin.read()
loaded = {line.split()[-1] for line in open("/proc/self/maps") if " r-xp " in line and "/" in line}
for path in ("/proc/self/exe", "marker.txt", *loaded):
    open(path, "rb").read(4)
os.memfd_create("scratch"), os.pipe()
if not os.fork():
    with open("out/events", "w+b") as file:
        file.truncate(4)
        mmap.mmap(file.fileno(), 4)[:] = b"done"
    os._exit(0)
os.wait()
"""


def test_a_recorder_can_study_its_process_and_use_the_paths_it_is_given(tmp_path):
    (folder := tmp_path / "out").mkdir()
    command = [sys.executable, "-c", RECORDS]
    output = processes.run(
        command, "\n", 60, Progress(), access=Access((tmp_path / "marker.txt",), (folder,))
    )
    assert (output.stderr, (folder / "events").read_text()) == ("", "done")
    with pytest.raises(NeedsTrust, match=r"read .*marker\.txt"):
        processes.run(command, "\n", 60, Progress(), access=Access((), (folder,)))
