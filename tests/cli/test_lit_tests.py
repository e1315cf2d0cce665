"""`irviz test`, and `FILE:LINE`. The oracle is the RUN line itself, with LLVM's FileCheck."""

import json
import random
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import irviz
from irviz.cli import main
from irviz.inputs.lines import holder_of
from irviz.inputs.opening import open_text
from tests.external.support import OPT_22, needs_22, script
from tests.support import CORPUS, SAMPLES, needs_corpus

SAMPLE = SAMPLES / "tests" / "failing.mlir"
FILECHECK = (
    Path(shutil.which(OPT_22) or "").resolve().with_name("FileCheck") if shutil.which(OPT_22) else None
)
needs_filecheck = pytest.mark.skipif(not (FILECHECK and FILECHECK.exists()), reason="no FileCheck of LLVM 22")
RUN = "// RUN: mlir-opt %s -canonicalize -split-input-file | FileCheck %s\n"


def adding(name, expected, prefix="CHECK", label="-LABEL"):
    """It folds to 5."""
    return f"""\
// {prefix}{label}: func @{name}(
// {prefix}: %[[C:.+]] = arith.constant {expected} : i32
// {prefix}-NEXT: return %[[C]]
func.func @{name}() -> i32 {{
  %a = arith.constant 2 : i32
  %b = arith.constant 3 : i32
  %c = arith.addi %a, %b : i32
  return %c : i32
}}
"""


@pytest.fixture
def test(tmp_path, monkeypatch, capsys):
    """Runs `irviz test t.mlir --json` on a text, and gives the modules."""
    monkeypatch.chdir(tmp_path)

    def run(text, *options):
        Path("t.mlir").write_text(text)
        status = main(["test", "t.mlir", "--json", *options])
        modules = json.loads(capsys.readouterr().out)["modules"]
        assert status == (not all(each["passed"] for each in modules))
        return modules

    return run


def really(flags="-canonicalize -split-input-file"):
    """The lines that LLVM's FileCheck reports for `t.mlir`."""
    printed = subprocess.run([OPT_22, "t.mlir", *flags.split()], capture_output=True, text=True).stdout
    done = subprocess.run([FILECHECK, "t.mlir"], input=printed, capture_output=True, text=True)
    lines = list(map(int, re.findall(r"^t\.mlir:(\d+):\d+: error", done.stderr, re.MULTILINE)))
    assert bool(lines) == bool(done.returncode)
    return lines


@needs_22
def test_a_pass_that_fails_leads_to_the_step_that_made_the_ir_invalid(test):
    text = """func.func @f(%a: memref<4xf32>) -> memref<?xf32, strided<[1], offset: ?>> {
      %n = arith.constant -1 : index
      %0 = memref.reinterpret_cast %a to offset: [%n], sizes: [%n], strides: [1]
        : memref<4xf32> to memref<?xf32, strided<[1], offset: ?>>
      return %0 : memref<?xf32, strided<[1], offset: ?>>
    }"""
    (failure,) = test(f"{RUN}// CHECK: @f\n{text}", "--opt", OPT_22)[0]["failures"]
    assert (failure["kind"], failure["step"], failure["op"]) == ("compiler", 1, "memref.reinterpret_cast")


def test_the_sample_fails_where_the_manual_says(capsys):
    assert main(["test", str(SAMPLE)]) == 1
    out, err = capsys.readouterr()
    assert f"{SAMPLE}:17: module 2 (@constant_offset) fails RUN line 1" in out
    assert "came      %extracted_slice = tensor.extract_slice %arg0[6]" in out
    assert "1 of 3 modules fails, 2 pass on the embedded compiler" in out
    assert "the embedded compiler runs in place of this line's mlir-opt" in err


def test_the_api_narrows_to_the_function_at_a_line(tmp_path):
    functions = "".join(
        f"// CHECK-LABEL: @{name}\n// CHECK: {wanted}\nfunc.func @{name}() {{\n  return\n}}\n"
        for name, wanted in (("bad", "arith.addi"), ("good", "return"))
    )
    (path := tmp_path / "t.mlir").write_text(f"// RUN: mlir-opt %s -cse | FileCheck %s\n{functions}")
    assert [irviz.run_test(f"{path}:{line}").passed for line in (4, 9)] == [False, True]


def test_the_api_refuses_a_function_that_is_no_name(tmp_path):
    trace = irviz.record(f"{SAMPLE}:17")
    for ask in (trace.graph, trace.check, trace.patterns, partial(trace.export, tmp_path / "a.svg")):
        with pytest.raises(irviz.IrvizError, match="must be a name"):
            ask(function=3)


def test_the_api_names_the_step_that_made_the_op():
    (result,) = irviz.run_test(f"{SAMPLE}:17:16").modules
    (failure,) = result.failures
    trace = irviz.record(f"{SAMPLE}:17")
    assert (result.module, result.passed, failure.op) == (2, False, "tensor.extract_slice")
    assert "tensor.extract_slice" in trace.steps[failure.step - 1].inserted
    assert any("in place of" in each for each in trace.problems)


@needs_filecheck
def test_failures_are_filechecks_and_an_update_mends_them(test):
    chance = random.Random(1)
    parts = [adding(f"f{n}", chance.choice([5, 5, 6])) for n in range(3)] + [adding("g", 7) + adding("h", 8)]
    chance.shuffle(parts)
    text = RUN + "// -----\n".join(parts)
    modules = test(text, "--opt", OPT_22)
    assert [each["line"] for module in modules for each in module["failures"]] == really() != []
    assert main(["test", "t.mlir", "--diff", "--opt", OPT_22]) == 1 and Path("t.mlir").read_text() == text
    assert main(["test", "t.mlir", "--update", "--opt", OPT_22]) == 0
    assert really() == []
    assert Path("t.mlir").read_text() == re.sub(r"constant [678]", "constant 5", text)


def test_each_label_gets_a_verdict_though_pypis_filecheck_stops_at_the_first(test):
    text = RUN + adding("f", 6) + adding("g", 5) + adding("h", 7)
    assert [(each["function"], each["line"]) for each in test(text)[0]["failures"]] == [("f", 3), ("h", 21)]
    assert main(["test", "t.mlir:12"]) == 0


def test_a_function_whose_lines_were_never_reached_does_not_pass(test):
    (module,) = test(RUN + adding("f", 6, label="") + adding("g", 7, label=""), "--function", "g")
    assert module["passed"] is None and "stops at line 3" in module["unknown"][0]["reason"]


def test_a_check_that_matches_in_the_next_module_is_blamed_on_its_own(test):
    other = adding("g", 6, label="").replace("constant 3", "constant 4")
    modules = test(RUN + adding("f", 6, label="") + "// -----\n" + other)
    assert [(each["passed"], each["check_line"]) for each in modules] == [(False, 3), (True, None)]


def test_each_run_line_has_its_own_passes_and_prefixes(test):
    lines = (
        "// RUN: mlir-opt <%s -cse -o %t\n// RUN: FileCheck %s --input-file=%t -check-prefix CSE -DOP=muli\n"
    )
    (module,) = test(RUN + lines + "// CSE: arith.[[OP]]\n" + adding("f", 5))
    assert [(each["run_line"], each["line"], each["step"]) for each in module["failures"]] == [(3, 4, 0)]


def test_expected_errors(test):
    wrong = "func.func @f(%x: i32) -> i64 {{\n  // {}\n  return %x : i32\n}}\n"
    parts = [
        wrong.format(each) for each in ("expected-error@+1 {{match}}", "expected-error@+1 {{other}}", "")
    ]
    modules = test("// RUN: mlir-opt %s -split-input-file -verify-diagnostics\n" + "// -----\n".join(parts))
    assert [(each["passed"], each["check_line"]) for each in modules] == [
        (True, None),
        (False, 8),
        (False, 14),
    ]
    (failure,) = modules[1]["failures"]
    assert "{{other}}" in failure["expected"] and "doesn't match function result type" in failure["came"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("touch made; mlir-opt %s | FileCheck %s", "`;`"),
        ("mlir-opt %s | tee made | FileCheck %s", "it runs tee"),
        ("not mlir-opt %s", "`not`"),
        ("mlir-opt %s 2>&1 | FileCheck %s", "redirects"),
        ("mlir-opt %s --log-actions-to=made", "--log-actions-to is no pass"),
        ("mlir-opt %s @made", "it reads %s @made"),
        ("mlir-opt %s -pass-pipeline='builtin.module(no-such-pass)'", "no-such-pass"),
        ("mlir-opt %s --snapshot-op-locations=filename=./made", "--trust"),
        ("mlir-opt %s %flags", "%flags"),
        ("mlir-opt %s | FileCheck %s --implicit-check-not=func", "has no --implicit-check-not"),
        ("mlir-opt %s | FileCheck %S/other", "not this file's"),
        ("%if asserts %{ mlir-opt %s %}", "asserts"),
    ],
)
def test_what_cannot_be_honoured_is_unknown(test, line, reason):
    (module,) = test(f"// RUN: {line}\n// CHECK: func\nfunc.func private @f()\n")
    assert module["passed"] is None and reason in module["unknown"][0]["reason"]
    assert [each.name for each in Path().iterdir()] == ["t.mlir"]


@needs_22
def test_a_crash_costs_one_module(test, tmp_path):
    body = 'text=$(cat; echo .)\ncase "$text" in *@boom*) kill -SEGV $$;; esac\n'
    body += f'printf %s "${{text%.}}" | {OPT_22} "$@"'
    tool = script(tmp_path, "my-opt", body)
    text = RUN + "// -----\n".join(adding(name, 5) for name in ("f", "boom", "g"))
    modules = test(text, "--opt", str(tool), "--trust")
    assert [each["passed"] for each in modules] == [True, False, True]
    assert "SIGSEGV" in modules[1]["failures"][0]["message"]


@needs_22
def test_a_tool_that_takes_too_much_memory_costs_one_module(test, tmp_path, monkeypatch):
    grow = f"{sys.executable} -c 'import time; held = b\"x\" * (300 << 20); time.sleep(30)'"
    body = f'text=$(cat; echo .)\ncase "$text" in *@large*) {grow};; esac\n'
    tool = script(tmp_path, "my-opt", body + f'printf %s "${{text%.}}" | {OPT_22} "$@"')
    monkeypatch.setenv("IRVIZ_MEMORY_MIB", "280")
    modules = test(RUN + adding("large", 5) + "// -----\n" + adding("f", 5), "--opt", str(tool), "--trust")
    assert [each["passed"] for each in modules] == [False, True]
    assert "took too much memory" in modules[0]["failures"][0]["message"]


def test_an_update_changes_only_check_lines(tmp_path, capsys):
    path = tmp_path / "t.mlir"
    checks = "// CHECK-LABEL: func @f(\n// Mine: é\n// CHECK: scf.for\n// CHECK-NOT: return\n"
    checks += "// CHECK-NOT: arith.addi\n"
    code = adding("f", 5).split("\n", 3)[3].replace("i32\n}", "i32  // CHECK: scf.yield\n}")
    path.write_bytes((RUN + checks + code).replace("\n", "\r\n").encode())
    assert main(["test", str(path), "--update"]) == 0
    kept = [each for each in path.read_bytes().decode().split("\r\n") if "CHECK" not in each]
    assert kept == (RUN + "// Mine: é\n" + code.replace("  // CHECK: scf.yield", "")).split("\n")
    out, err = capsys.readouterr()
    assert "-// CHECK: scf.for\r\n" in out and "line 5's CHECK-NOT goes" in err
    assert re.findall("CHECK-NOT: (.*)", path.read_text()) == ["arith.addi"] and "line 6" not in err


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_patch_applies_whatever_the_files_bytes(tmp_path, monkeypatch, capsysbinary):
    def encoded(number):
        text = "\ufeff// é\n" + RUN + adding("f", number)
        return text.replace("\n", "\r\n").encode().replace(b"func @f(\r", b"func @f(\r\n// \xff\r")

    monkeypatch.chdir(tmp_path)
    Path("t.mlir").write_bytes(encoded(6))
    assert main(["test", "t.mlir", "--diff"]) == 1
    subprocess.run(["git", "apply", "-p0"], input=capsysbinary.readouterr().out, check=True)
    assert Path("t.mlir").read_bytes() == encoded(5)


@needs_filecheck
def test_an_update_takes_no_check_from_another_run_line(tmp_path, capsys):
    lines = RUN.replace("\n", " --check-prefixes=CHECK,OWN\n") + RUN
    (path := tmp_path / "t.mlir").write_text(text := lines + adding("f", 5) + "// OWN:\n")
    assert main(["test", str(path), "--update", "--opt", OPT_22]) == 1
    assert "lines that RUN line 2 checks" in capsys.readouterr().err and path.read_text() == text


def test_an_update_that_breaks_another_run_line_is_not_made(tmp_path, capsys):
    path = tmp_path / "t.mlir"
    path.write_text(
        text := RUN
        + "// RUN: mlir-opt %s | FileCheck %s\n"
        + adding("f", 3).replace("-NEXT: return", ": arith.addi %{{.*}},")
    )
    assert main(["test", str(path), "--update"]) == 1
    assert "would break another RUN line" in capsys.readouterr().err and path.read_text() == text


def test_options_change_what_runs(test):
    assert test(RUN + adding("f", 5), "--max-steps", "0")[0]["check_line"] == 3
    assert test("// RUN: irviz print %s -p canonicalize | FileCheck %s\n" + adding("f", 5))[0]["passed"]


@pytest.mark.parametrize("options", [[], ["-p", "cse"]])
def test_a_tool_that_was_added_is_offered_and_not_run(tmp_path, monkeypatch, capsys, options):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    tool = script(tmp_path, "toy-opt", f"touch {tmp_path}/ran")
    (tmp_path / "irviz").mkdir()
    (tmp_path / "irviz/tools.json").write_text(json.dumps({"version": 1, "tools": [{"command": str(tool)}]}))
    (tmp_path / "t.mlir").write_text(RUN.replace("mlir-opt", "toy-opt") + adding("f", 5))
    assert main(["steps", str(tmp_path / "t.mlir"), *options]) == 0
    assert f"Pass --opt {tool}" in capsys.readouterr().err and not (tmp_path / "ran").exists()


def test_a_line_belongs_to_its_function_wherever_the_checks_stand():
    text = """\
#map = affine_map<(d0) -> (d0)>     None
// CHECK: #map                      a
func.func @a() {                    a
  // CHECK: return                  a
  return                            a
}                                   a
// CHECK-LABEL: func @b             b
// CHECK: return                    b
func.func @b() { return }           b
// CHECK: trailing                  b
//
func.func @c() { return }           c
// -----                            None
func.func @d() { return }           d
func.func @e() { return }           e
// CHECK-LABEL: func @d             d
// CHECK: return                    d"""
    rows = [(line[:36].rstrip(), line[36:]) for line in text.split("\n")]
    document = open_text("\n".join(code for code, _ in rows), "t")
    for number, (code, name) in enumerate(rows, 1):
        if name and code != "// -----":
            assert holder_of(document, number) == (1 + (number > 12), None if name == "None" else name), code


@pytest.mark.parametrize("command", [["print"], ["ops"], ["find", "op:func.func"]])
def test_commands_take_a_line(tmp_path, capsys, command):
    (path := tmp_path / "t.mlir").write_text(
        adding("one", 5) + "// -----\n" + adding("two", 5) + adding("six", 5)
    )
    assert main([command[0], f"{path}:21:4:", *command[1:]]) == 0
    by_line = capsys.readouterr().out
    assert main([command[0], str(path), *command[1:], "--module", "2", "--function", "six"]) == 0
    assert by_line == capsys.readouterr().out


def test_wrong_lines_and_outputs_are_refused(tmp_path, capsys):
    (path := tmp_path / "t.mlir").write_text(adding("f", 5))
    assert main(["ops", f"{path}:10"]) == 2
    assert "there is no line 10: the last is 9" in capsys.readouterr().err
    assert main(["lit", f"{path}:4", "-o", str(path)]) == 2
    assert path.read_text() == adding("f", 5)


@needs_corpus
@needs_filecheck
def test_the_corpus_file_that_fails_on_22():
    (result,) = irviz.run_test(f"{CORPUS}/llvm/MemRef/canonicalize.mlir:50", opt=OPT_22).modules
    assert (result.check_line, result.function) == (50, "subview_of_strides_memcast")
    assert result.failures[0].step_name.startswith("SubViewOpMemRefCastFolder")
