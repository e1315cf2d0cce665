"""Every test that irviz writes is run here as lit would run it, with real FileCheck."""

import os
import re
import shutil
import subprocess

import pytest

from irviz.analysis.lit.generated_lines import check_lines
from irviz.analysis.lit.making import lit_test
from irviz.engines.recording import record
from irviz.inputs.opening import open_paths
from irviz.trace import Recipe
from tests.analysis.planted import LOOP_PATTERNS, run, sample, step_of
from tests.support import BIN, CORPUS, SAMPLES, corpus_files, needs_corpus

CALLS = """\
memref.global "private" constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 4]]>
memref.global "private" constant @spare : memref<1xi32> = dense<0>
func.func private @helper(i32) -> i32
func.func @bystander(%x: i32) -> i32 {
  return %x : i32
}
func.func @subject(%x: i32, %i: index) -> i32 {
  %table = memref.get_global @table : memref<2x2xi32>
  %v = memref.load %table[%i, %i] : memref<2x2xi32>
  %a = arith.addi %x, %v : i32
  %b = arith.subi %a, %v : i32
  %c = func.call @helper(%b) : (i32) -> i32
  return %c : i32
}
"""


def lit(path):
    """The exit status and complaints of the file's RUN line."""
    line = path.read_text().partition("\n")[0].removeprefix("// RUN: ")
    places = {"%s": f"'{path}'", "%S": f"'{path.parent}'", "%%": "%"}
    command = re.sub("%[sS%]", lambda found: places[found[0]], line).replace("| FileCheck", "| filecheck")
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], env=environment, cwd="/", capture_output=True, text=True
    )
    return done.returncode, done.stderr + done.stdout if done.returncode else ""


def write(trace, step, folder):
    path = folder / "test.mlir"
    lit_test(trace, step, folder).write(path)
    return path


def test_a_test_holds_the_function_with_what_it_refers_to_and_fails_without_the_rewrite(tmp_path):
    trace = run(CALLS, "cse,canonicalize{top-down=false}")
    path = write(trace, step_of(trace, "fold"), tmp_path)
    text = path.read_text()
    assert text.startswith("// RUN: iree-opt %s --pass-pipeline='builtin.module(canonicalize{top-down=false")
    assert [f"@{name}" in text for name in ("table", "helper", "spare", "bystander")] == [1, 1, 0, 0]
    assert lit(path) == (0, "")
    path.write_text(re.sub(r"canonicalize\{.*?\}", "cse", text))
    assert lit(path)[0] == 1


@pytest.mark.parametrize(
    ("name", "recipe", "step"),
    [
        ("endless-loop", Recipe(patterns=(LOOP_PATTERNS,), max_steps=4), 2),
        ("failed-conversion", Recipe("tosa-to-linalg"), 2),
        ("pack", Recipe(patterns=("tensor.fold_into_pack_and_unpack",)), 1),
        ("transformer", Recipe("canonicalize,cse"), 1),
    ],
)
def test_tests_made_from_the_samples_pass(name, recipe, step, tmp_path):
    trace = record(open_paths([str(SAMPLES / f"{name}.mlir")]).traces[0], recipe)
    assert lit(write(trace, step, tmp_path)) == (0, "")


def test_the_command_writes_a_conversion_step_as_a_passing_test(cli, tmp_path):
    source = tmp_path / "in.mlir"
    source.write_text(sample("failed-conversion").replace("xi32", "xf32"))
    assert cli("lit", source, "--step", 2, "-o", tmp_path / "out.mlir")[0] == 0
    assert "math.tanh" in (tmp_path / "out.mlir").read_text().partition("CHECK")[2]
    assert lit(tmp_path / "out.mlir") == (0, "")
    assert cli("lit", source, "--step", 0)[0] == 2
    assert cli("lit", source, "--step", 1, "-o", source)[0] == 2


def test_checks_hold_under_other_names_but_not_under_other_dataflow(tmp_path):
    printed = (
        'func.func @f(%a: i32, %b: i32) {\n  %0:2 = "t.x"(%a, %b) {s = "%a {{[[", d = dense<[[1], [2]]>}\n'
        f'  "t.y"(%0#1) [%b] {{big = "{"7" * 900}"}}\n}}\n'
    )
    (tmp_path / "checks").write_text("\n".join(check_lines(printed)) + "\n")

    def passes(text):
        done = subprocess.run(
            [BIN / "filecheck", tmp_path / "checks"], input=text, text=True, capture_output=True
        )
        return done.returncode == 0

    assert passes(printed.replace("%0", "%7").replace("%b", "%other"))
    assert not passes(printed.replace("(%a, %b)", "(%b, %a)"))


@pytest.mark.skipif(not shutil.which("FileCheck-22"), reason="needs llvm-22-tools")
def test_llvms_filecheck_gets_through_a_models_arguments_and_sees_an_added_operand(tmp_path):
    arguments = ", ".join(f"%arg{number}: tensor<4xf32>" for number in range(400))
    printed = f'func.func @f({arguments}) {{\n  %0 = "t.x"(%arg7, %arg399)\n  "t.y"(%0)\n}}\n'
    (tmp_path / "checks").write_text("\n".join(check_lines(printed)) + "\n")

    def passes(text):
        command = ["FileCheck-22", tmp_path / "checks"]
        return not subprocess.run(command, input=text, text=True, capture_output=True, timeout=120).returncode

    assert passes(printed)
    assert not passes(printed.replace("(%arg7", "(%arg70"))
    assert not passes(printed.replace("%0 =", "%0, %1 =").replace("(%0)", "(%0, %1)"))


def test_a_test_names_no_folder_and_still_passes_once_moved(cli, tmp_path):
    arguments = "lit", SAMPLES / "endless-loop.mlir", "--patterns", LOOP_PATTERNS, "--max-steps", 2
    (tmp_path / "here").mkdir()
    assert cli(*arguments, "-o", tmp_path / "here" / "test.mlir")[0] == 0
    moved = (tmp_path / "here").rename(tmp_path / "there") / "test.mlir"
    assert lit(moved) == (0, "")
    by_tool = cli("lit", SAMPLES / "near-miss.mlir", "--opt", BIN / "iree-opt")[1]
    assert by_tool.startswith("// RUN: iree-opt %s")
    for text in (moved.read_text(), cli(*arguments)[1], by_tool):
        assert str(SAMPLES) not in text and str(BIN) not in text


def test_the_step_is_one_of_the_function_that_is_named(cli):
    arguments = "lit", SAMPLES / "near-miss.mlir", "--function", "off_by_one"
    assert "CHECK-LABEL: func.func @off_by_one" in cli(*arguments)[1]
    assert "step 2 does not change @off_by_one" in cli(*arguments, "--step", 2)[2]


@needs_corpus
@pytest.mark.parametrize("name", [each for each in corpus_files() if each.startswith("llvm")])
def test_a_test_made_from_the_corpus_passes(name, tmp_path):
    for written in open_paths([str(CORPUS / name)]).traces[:12]:
        trace = record(written, Recipe("canonicalize"))
        if steps := [step.number for step in trace.steps if step.kind in ("pattern", "fold")]:
            assert lit(write(trace, steps[len(steps) // 2], tmp_path)) == (0, "")
            return
    pytest.skip("canonicalize rewrites nothing here")
