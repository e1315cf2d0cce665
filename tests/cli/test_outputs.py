"""What `-o` names is never lost."""

import os
import subprocess
import sys

import pytest

from irviz.cli import main
from tests.analysis.planted import CHAIN, python_patterns
from tests.support import SAMPLES, load

CONCAT, NEAR_MISS = str(SAMPLES / "concat.mlir"), str(SAMPLES / "near-miss.mlir")


@pytest.mark.parametrize(
    ("arguments", "modules"),
    [
        (["steps", CONCAT, "--disable", "NoSuchPattern"], 4),
        (["resume", NEAR_MISS, "--step", "0", "--then", "canonicalize"], 1),
    ],
)
def test_the_trace_is_saved_though_nobody_reads_the_output_or_the_warnings(tmp_path, arguments, modules):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "irviz", *arguments, "-o", tmp_path / "t.irtrace"]
    status = subprocess.run(command, stdout=writer, stderr=writer, timeout=120).returncode
    os.close(writer)
    traces = load(tmp_path / "t.irtrace")
    assert (status, len(traces), bool(traces[0].steps)) == (141, modules, True)


@pytest.mark.parametrize("arguments", [["steps", CONCAT, "-p"], ["resume", NEAR_MISS, "--then"]])
def test_a_mistyped_pass_leaves_the_old_trace(tmp_path, capsys, arguments):
    (tmp_path / "t.irtrace").write_text("good")
    assert main([*arguments, "canonicalise", "-o", str(tmp_path / "t.irtrace")]) == 1
    assert (tmp_path / "t.irtrace").read_text() == "good"
    assert "no pass ran, so this file was not written" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["steps", "resume --then cse", "lit", "export --step 1"])
@pytest.mark.parametrize("output", ["missing/a.svg", "folder.svg", "read-only.svg", "in.mlir/a.svg"])
def test_a_bad_output_is_refused_before_anything_runs(tmp_path, monkeypatch, capsys, command, output):
    if command.startswith("export") and output.startswith("missing"):
        output = "in.mlir/missing/a.svg"  # export makes the folders that it can
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.mlir").write_text(CHAIN)
    (tmp_path / "folder.svg").mkdir()
    (tmp_path / "read-only.svg").touch(0o444)
    patterns = python_patterns(
        tmp_path, f"open({str(tmp_path / 'ran')!r}, 'w')\ndef idle(*_): pass", idle="a.b"
    )
    before = set(tmp_path.iterdir())
    assert main([*command.split(), "in.mlir", "--patterns", patterns, "-o", output]) == 1
    assert capsys.readouterr().err.startswith(f"{output}: error: cannot write this file")
    assert set(tmp_path.iterdir()) == before


def test_a_saved_trace_has_custom_syntax_for_ops_that_were_upgraded(tmp_path):
    pack = "tensor.pack %x inner_dims_pos = [0] inner_tiles = [2] into %y : tensor<4xf32> -> tensor<2x2xf32>"
    head = "func.func @f(%x: tensor<4xf32>, %y: tensor<2x2xf32>) -> tensor<2x2xf32>"
    (tmp_path / "in.mlir").write_text(f"{head} {{\n  %p = {pack}\n  return %p : tensor<2x2xf32>\n}}\n")
    assert main(["steps", str(tmp_path / "in.mlir"), "-o", str(tmp_path / "t.irtrace")]) == 0
    (trace,) = load(tmp_path / "t.irtrace")
    (op,) = (op for op in trace.at(0).walk() if op.name == "linalg.pack")
    assert trace.spelling(op, 0)[0].startswith("%p = linalg.pack %x")


def test_a_saved_trace_keeps_what_was_wrong_with_the_file_as_a_whole(tmp_path):
    (tmp_path / "in.mlir").write_bytes(b"module {}\n// \xff\n")
    assert main(["steps", str(tmp_path / "in.mlir"), "-o", str(tmp_path / "t.irtrace")]) == 0
    (problem,) = load(tmp_path / "t.irtrace")[0].problems
    assert (problem.line, problem.message.startswith("bytes that are not UTF-8")) == (2, True)
