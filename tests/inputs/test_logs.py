import functools
import gzip
import itertools
import os
import re
import shutil
import subprocess
import tarfile
import textwrap
import tracemalloc

import pytest

from irviz.engines.builder_process import end_children
from irviz.engines.recording import record
from irviz.errors import Cancelled, IrvizError
from irviz.inputs.opening import open_paths, open_text
from irviz.progress import Progress
from irviz.store.saving import save
from irviz.text.lit import split_modules
from irviz.trace import Recipe
from tests.external.support import new_name
from tests.inputs.oracle import accepted, meaning, meanings, run_opt, text_at
from tests.support import BIN, CASES, CORPUS, SAMPLES, corpus_files, irviz, load, needs_corpus

TWO_FUNCTIONS = """
func.func private @helper(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %twice = arith.addi %same, %same : i32
  return %twice : i32
}
func.func @main(%y: i32) -> i32 {
  %a = arith.muli %y, %y : i32
  %b = arith.muli %y, %y : i32
  %c = func.call @helper(%a) : (i32) -> i32
  %d = arith.subi %c, %b : i32
  return %d : i32
}
"""
PIPELINE = "func.func(canonicalize,cse),inline{default-pipeline=},symbol-dce"
STEPS = [("canonicalize", "func.func @helper"), ("cse", "func.func @main"), ("inline", "builtin.module")]
BEFORE, AFTER, MODULE_SCOPE = (
    f"--mlir-print-ir-{each}" for each in ("before-all", "after-all", "module-scope")
)
LOWERING = "func.func(canonicalize,cse,loop-invariant-code-motion),inline,convert-scf-to-cf,canonicalize"


def one_trace(log):
    document = open_text(log, "log.txt")
    assert document.kind == "log"
    [trace] = document.traces
    return trace


def steps_of(trace):
    return [(step.name, trace.passes[step.pass_run].target) for step in trace.steps]


def dump(title, *constants, name="f"):
    ops = "".join(f"  %{index} = arith.constant {value} : i32\n" for index, value in enumerate(constants))
    return f"{title}\nfunc.func @{name}() {{\n{ops}  return\n}}\n\n"


def after(name, *constants):
    return dump(f"// -----// IR Dump After Pass ({name}) //----- //", *constants)


def assert_steps_are_the_dumps(text, pipeline):
    """False if the pipeline does not run on this text."""
    done = run_opt(text, pipeline, BEFORE, AFTER, MODULE_SCOPE)
    if done.returncode or not accepted(done.stdout) or "dense_resource" in text:
        return False
    dumps = map(meaning, re.split(r"(?m)^// -----// IR Dump.*", done.stderr)[1:])
    assert meanings(one_trace(done.stderr)) == [state for state, _ in itertools.groupby(dumps)]
    return True


@pytest.mark.parametrize("tool", [BIN / "iree-opt", "mlir-opt-19", "mlir-opt-22"], ids=["iree", "19", "22"])
@pytest.mark.parametrize("flags", [[BEFORE, AFTER], [BEFORE], [BEFORE, AFTER, MODULE_SCOPE]], ids=" ".join)
def test_each_change_goes_to_the_pass_that_made_it(tool, flags):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    done = run_opt(TWO_FUNCTIONS, PIPELINE, *flags, tool=tool)
    trace = one_trace(done.stderr)
    assert steps_of(trace) == STEPS
    assert all(step.inferred and step.kind == "pass" for step in trace.steps)
    assert meanings(trace)[0] == meaning(TWO_FUNCTIONS)
    assert meanings(trace)[-1] == meaning(done.stdout)
    assert trace.passes[-1].name == "symbol-dce"
    assert [run.after_step for run in trace.passes] == sorted(run.after_step for run in trace.passes)


@pytest.mark.parametrize("scope", [[], [MODULE_SCOPE]])
def test_a_pass_that_runs_others_keeps_its_own_changes(scope):
    trace = one_trace(run_opt(TWO_FUNCTIONS, "inline", BEFORE, AFTER, *scope).stderr)
    assert [step.name for step in trace.steps] == ["canonicalize", "inline", "inline"]


def test_a_log_of_after_dumps_starts_with_every_function_and_says_what_it_lacks():
    trace = one_trace(run_opt(TWO_FUNCTIONS, PIPELINE, AFTER).stderr)
    assert [op.symbol for op in trace.at(0).walk() if op.symbol] == ["helper", "main"]
    assert steps_of(trace) == STEPS[1:]
    assert "step 0 is the IR after canonicalize" in trace.problems[0].message
    assert meaning(trace.source.text) == meanings(trace)[0]


@pytest.mark.parametrize(
    ("sample", "pipeline"),
    [
        ("loops", LOWERING),
        ("concat", "canonicalize,cse"),
        ("tosa-to-linalg", "func.func(tosa-to-linalg,canonicalize,cse,linalg-fuse-elementwise-ops)"),
        ("transformer", "func.func(linalg-generalize-named-ops,linalg-fuse-elementwise-ops,cse)"),
    ],
)
def test_every_step_means_what_its_dump_means(sample, pipeline):
    for _, text in split_modules((SAMPLES / f"{sample}.mlir").read_text())[:3]:
        assert assert_steps_are_the_dumps(text, pipeline)


@needs_corpus
@pytest.mark.parametrize("file", corpus_files("canonicalize.mlir"))
def test_every_step_of_the_corpus_means_what_its_dump_means(file):
    modules = [text for _, text in split_modules((CORPUS / file).read_text()) if accepted(text)]
    assert sum(assert_steps_are_the_dumps(text, LOWERING) for text in modules[::25]) > 0


@needs_corpus
@pytest.mark.parametrize(
    ("path", "dumps", "last_op"),
    [
        ("comet/passes_cpu.txt", 45, "llvm.func"),
        ("comet/passes_gpu.txt", 89, "llvm.func"),
        ("llcompiler/ir-tree", 5, "func.return"),
    ],
)
def test_the_logs_of_the_corpus(path, dumps, last_op):
    [trace] = open_paths([str(CORPUS / path)]).traces
    assert len(trace.passes) == dumps
    assert [*trace.at(len(trace.steps)).walk()][-1].name == last_op


@needs_corpus
def test_the_debug_log_of_the_corpus():
    [trace] = open_paths([str(CORPUS / "cpp-to-ops/polyoutput.txt")]).traces
    assert len(trace.steps) == 76
    assert (trace.steps[-1].kind, trace.steps[0].name) == ("pattern", "SingleBlockExecuteInliner")
    assert trace.caption(1) == "SingleBlockExecuteInliner on scf.execute_region"


@pytest.mark.parametrize(
    ("header", "name", "target"),
    [
        ("// -----// IR Dump After CSE (cse) //----- //", "cse", "func.func @f"),
        ("// -----// IR Dump After CSE (cse) ('func' operation: @f) //----- //", "cse", "func @f"),
        ("// -----// IR Dump After CSEPass: cse{a=(1) b={c}} //----- //", "cse", "func.func @f"),
        ("// -----// IR Dump After {anonymous}::Mine () //----- //", "Mine", "func.func @f"),
        ("// -----// IR Dump After (anonymous namespace)::Mine //----- //", "Mine", "func.func @f"),
        ("// *** IR Dump After CSE ***", "CSE", "func.func @f"),
        ("*** IR Dump After CSE *** ('func' operation: @f)", "CSE", "func @f"),
        ("compiling…// -----// IR Dump After CSE (cse) //----- //", "cse", "func.func @f"),
    ],
)
def test_header_styles(header, name, target):
    assert steps_of(one_trace(after("first", 1) + dump(header, 1, 2))) == [(name, target)]


@pytest.mark.parametrize(
    "mangle",
    [
        lambda log: "starting\n  indented chatter\n" + log + "done in 3 s\nmodule {\n}\n",
        lambda log: log.replace("  return\n", "warning: from another thread\n  return\n"),
        lambda log: re.sub(r"(?m)^", "2025-01-02T03:04:05.678Z ", log),
        lambda log: re.sub(r"(?m)^", "[greedy-rewriter:1] ", log),
        lambda log: re.sub(r"(?m)^", "    ", log),
        lambda log: log.replace("\n", "\r\n").replace("// -", "\x1b[1m// -"),
        lambda log: f"Here is the log:\n```\n{log}```\n",
        lambda log: log + "; *** IR Dump After SROAPass on f ***\ndefine void @f() {\n  ret void\n}\n",
        str.rstrip,
    ],
)
def test_other_output_changes_nothing(mangle):
    log = after("a", 1, 2) + after("b", 2)
    trace = one_trace(mangle(log))
    assert meanings(trace) == meanings(one_trace(log))
    assert {problem.severity for problem in trace.problems} == {"note"}


def test_a_log_cut_off_anywhere_never_shows_half_a_dump():
    start, rest = after("a", 1, 2) + after("b", 2), after("c", 2, 3)
    whole = meanings(one_trace(start + rest))
    for length in range(len(rest)):
        assert meanings(one_trace(start + rest[:length])) == whole[: 3 if "}" in rest[:length] else 2]
    assert "cut off" in one_trace(start + rest[:-10]).problems[-1].message


def test_a_crash_names_the_pass_that_was_running():
    log = after("a", 1) + dump("// -----// IR Dump Before Bad (bad) //----- //", 1)
    trace = one_trace(log + "LLVM ERROR: out of luck\nStack dump:\n")
    assert trace.error == "the compiler crashed in bad: LLVM ERROR: out of luck"
    assert [finding.kind for finding in trace.findings] == ["crash"]


def test_a_failed_pass_is_the_error():
    text = 'func.func @f(%m: memref<4xf32>) {\n%t = "foo.make"() : () -> tensor<4xf32>\nreturn\n}'
    trace = one_trace(run_opt(text, "cse,one-shot-bufferize", BEFORE, AFTER).stderr)
    assert trace.error.startswith("one-shot-bufferize failed: ")
    assert "not bufferized" in trace.error
    assert [finding.kind for finding in trace.findings] == ["failed"]


def test_patterns_are_named_and_belong_to_their_pass():
    def applied(name, *constants):
        tries = "  * Pattern Other : 'a.b -> ()' {\n  } -> failure : pattern failed to match\n"
        tries += f"  * Pattern {name} : 'arith.constant -> ()' {{\n"
        return tries + dump(
            "  } -> success : pattern applied successfully\n// *** IR Dump After Pattern Application ***",
            *constants,
        )

    trace = one_trace(after("a", 1) + applied("(anonymous namespace)::P", 2) + applied("Q", 3) + after("b"))
    assert [(step.kind, step.name, trace.pass_name(step)) for step in trace.steps] == [
        ("pattern", "P", "b"),
        ("pattern", "Q", "b"),
        ("pass", "b", "b"),
    ]
    assert trace.caption(1) == "P on arith.constant"
    assert len(trace.passes) == 2


def test_nested_modules_and_functions_of_one_name_are_told_apart():
    inner = "module {{ func.func @{}() {{ return }}\n"
    inner += "func.func @same() {{\n%0 = arith.constant {} : i32\nreturn }} }}\n"
    text = inner.format("f", 1) + inner.format("g", 1) + inner.format("h", 2)
    for pipeline in ("cse", "func.func(cse)"):
        done = run_opt(text, f"symbol-dce,builtin.module({pipeline})", AFTER)
        trace = one_trace(done.stderr)
        assert [len(step.changes.erased) for step in trace.steps] == [1, 1, 1]
        assert meanings(trace)[-1] == meaning(done.stdout)


def test_irees_own_pipeline_with_its_modules_inside_executables():
    matmul = "linalg.matmul ins({0}, {0} : !t, !t) outs(%a : !t) -> !t"
    text = f"""!t = tensor<8x8xf32>
    func.func @main(%a: !t) -> !t {{ %b = {matmul.format("%a")}\n%c = tensor.empty() : !t
      %d = linalg.matmul ins(%b, %a : !t, !t) outs(%c : !t) -> !t\nreturn %d : !t }}"""
    flags = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx", AFTER]
    flags += ["--mlir-print-ir-after-change", "--compile-to=executable-targets"]
    done = subprocess.run([BIN / "iree-compile", "-", *flags], input=text, capture_output=True, text=True)
    trace = one_trace(done.stderr)
    assert meaning(text_at(trace, len(trace.steps))) == meaning(done.stdout)
    conversions = [step for step in trace.steps if step.name == "iree-vm-conversion"]
    assert len({step.root for step in conversions} - {trace.history.root}) == 2


def test_split_input_gives_a_trace_for_each_module():
    text = TWO_FUNCTIONS + "// -----\n" + TWO_FUNCTIONS.replace("helper", "aide").replace("main", "top")
    log = run_opt(text, "canonicalize,cse", BEFORE, AFTER, "--split-input-file").stderr
    assert [len(trace.steps) for trace in open_text(log, "log").traces] == [2, 2]


def test_a_tree_of_dumps(tmp_path):
    done = run_opt(TWO_FUNCTIONS, PIPELINE, BEFORE, AFTER, f"--mlir-print-ir-tree-dir={tmp_path}")
    [trace] = open_paths([str(tmp_path)]).traces
    assert steps_of(trace) == STEPS
    assert meanings(trace)[-1] == meaning(done.stdout)


def test_files_in_a_folder_are_ordered_by_number_and_need_no_header(tmp_path):
    (tmp_path / "9_first.mlir").write_text(dump("", 1))
    (tmp_path / "10_second.mlir").write_text(dump("", 1, 2))
    assert [step.name for step in open_paths([str(tmp_path)]).traces[0].steps] == ["second"]


def test_the_document_is_handed_over_before_its_steps_and_reading_can_be_cancelled():
    log, seen, progress = after("a", 1) + after("b", 2), [], Progress()
    document = open_text(log, "log", on_open=lambda opened: seen.append(len(opened.traces[0].steps)))
    assert (seen, len(document.traces[0].steps)) == ([0], 1)
    with pytest.raises(Cancelled):
        open_text(log, "log", progress, lambda _: progress.cancel())


def test_a_lone_dump_or_a_quoted_header_is_plain_mlir():
    assert open_text(after("a", 1), "<paste>").kind == "mlir"
    checks = "// CHECK: // -----// IR Dump After CSE (cse) //----- //\n" * 2
    assert open_text(checks + dump(""), "<paste>").kind == "mlir"


def test_headers_without_ir_are_refused():
    with pytest.raises(IrvizError, match="no MLIR after any"):
        open_text("*** IR Dump After A ***\nnothing\n" * 2, "log")


def test_dumps_appended_to_the_users_file_keep_its_names_and_lines(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    text = TWO_FUNCTIONS.replace("constant 0 :", "constant 0x0 :").replace(
        "func.call", '"func.call"(%a) {callee = @helper} : (i32) -> i32 //'
    )
    written = open_text(text, "in.mlir").traces[0]
    monkeypatch.setenv("IRVIZ_WITHOUT", "reading")
    trace = record(written, Recipe(PIPELINE, tool=str(new_name(BIN / "iree-opt"))))
    assert steps_of(trace) == STEPS
    assert "%zero = arith.constant 0 : i32" in text_at(trace, 0)
    assert "%d = arith.subi %c, %a : i32" in text_at(trace, 2)
    assert [op.line for op in trace.at(0).walk()][1:] == [op.line for op in written.at(0).walk()][1:]


LOGGED = (CASES / "logged.mlir").read_text()
PRETTY = "--mlir-print-debuginfo", "--mlir-pretty-debuginfo"


@functools.cache
def logged(*flags):
    return run_opt(LOGGED, "inline,cse,symbol-dce", *flags).stderr


@pytest.mark.parametrize("scope", [[], [MODULE_SCOPE]])
def test_with_only_dumps_before_passes_the_inlining_is_the_inliners(scope):
    trace = one_trace(logged(BEFORE, *scope))
    assert [step.name for step in trace.steps] == ["inline", "inline", "cse"]
    assert meanings(trace)[-1] == meanings(one_trace(logged(BEFORE, AFTER)))[-1]


def test_a_function_pass_after_the_inliner_keeps_its_own_work():
    log = run_opt(TWO_FUNCTIONS, "inline{default-pipeline=},func.func(cse),symbol-dce", BEFORE, MODULE_SCOPE)
    assert [step.name for step in one_trace(log.stderr).steps] == ["inline", "cse"]


@pytest.mark.parametrize("name", ["main", "other"])
def test_each_kernel_of_a_log_has_a_trace_though_they_share_names(name):
    pipeline = "cse,convert-arith-to-llvm,convert-func-to-llvm,symbol-dce"
    texts = TWO_FUNCTIONS, TWO_FUNCTIONS.replace("main", name)
    if not shutil.which("mlir-opt-22"):
        pytest.skip("mlir-opt-22 is not installed")
    log = "".join(run_opt(text, pipeline, BEFORE, MODULE_SCOPE, tool="mlir-opt-22").stderr for text in texts)
    assert [len(trace.steps) for trace in open_text(log, "log").traces] == [3, 3]


@pytest.mark.parametrize("scope", [[], ["--mlir-print-local-scope"], [MODULE_SCOPE]])
@pytest.mark.parametrize(
    "location",
    [
        '"in.mlir":3:4',
        '"my models/a b.py":3:4 to 5:6',
        "unknown",
        '"name"',
        '"x"("a.py":1:2)',
        'fused["a.py":1:2, "b"]',
        'fused<"why">["a.py":1:2, callsite("f" at "b.py":3:4)]',
        'callsite("f"("a.py":1:1) at callsite("g" at "b.py":2:2))',
    ],
)
def test_pretty_locations_change_no_step(location, scope):
    text = re.sub(r"(?m)(^  .*|^\}|%a: i32)", rf"\1 loc({location})", LOGGED)
    trace = one_trace(run_opt(text, "inline,cse,symbol-dce", BEFORE, AFTER, *PRETTY, *scope).stderr)
    plain = one_trace(logged(BEFORE, AFTER, *scope))
    assert (steps_of(trace), meanings(trace)) == (steps_of(plain), meanings(plain))
    assert trace.problems == []


@pytest.mark.parametrize("flags", [PRETTY, PRETTY[:1]])
def test_an_op_keeps_its_location(flags):
    [call] = (op for op in one_trace(logged(BEFORE, *flags)).at(0).walk() if op.name == "func.call")
    assert call.location == 'loc("<stdin>":8:8)'


@pytest.mark.parametrize(
    "prefix",
    [
        "10:11:{n:02}  ",
        "job\tRun the tests\t2026-01-01T10:11:{n:02}Z ",
        "# | ",
        "7: ",
        "#12 {n}.5 ",
        "E   ",
        "{n:6}\t",
        "I0101 10:11:12.{n} 77 dump.cc:41] ",
        "[{n}/90] ",
        "> ",
        "// ",
        "10:11:12 {level} ",
        "{level:7} ",
        "{level[0]}0101 10:11:12 ",
        "{id:08x} ",
        "worker-{name}: ",
    ],
)
def test_any_prefix_is_taken_from_the_header(prefix):
    log = logged(BEFORE, AFTER, MODULE_SCOPE)
    levels, names = ["INFO", "WARN", "INFO", "ERROR", "WARNING"], ["ant", "heron"]
    lines = [
        (
            prefix.format(n=n, level=levels[n % 5], id=n * 0x9E3779B1 % 2**32, name=names[n % 2]) + line
        ).rstrip()
        for n, line in enumerate(log.splitlines())
    ]
    trace, plain = one_trace("\n".join(lines)), one_trace(log)
    assert (steps_of(trace), meanings(trace), trace.problems) == (steps_of(plain), meanings(plain), [])


@functools.cache
def long_lines():
    text = split_modules((SAMPLES / "tosa-to-linalg.mlir").read_text())[0][1]
    return run_opt(text, "func.func(tosa-to-linalg,canonicalize,cse)", BEFORE, AFTER, MODULE_SCOPE).stderr


@pytest.mark.parametrize("prefix", ["", "10:11:12 "])
@pytest.mark.parametrize("at_words", [False, True])
@pytest.mark.parametrize("width", [72, 80, 100, 132])
def test_a_wrapped_log_is_joined_and_said_to_be_wrapped(width, at_words, prefix):
    def wrap(line):
        if at_words:
            return textwrap.fill(line, width, break_on_hyphens=False)
        return "\n".join(line[at : at + width] for at in range(0, len(line), width))

    wrapped = "\n".join(wrap(prefix + line) for line in long_lines().splitlines())
    document = open_text(wrapped, "log")
    assert "this log was wrapped at" in document.problems[0].message
    assert meanings(document.traces[0]) == meanings(one_trace(long_lines()))
    assert open_text(long_lines(), "log").problems == []


def test_a_single_broken_line_is_pointed_out():
    trace = one_trace(after("a", 1) + after("b", 2).replace("2 : i32", "2\n: i32"))
    assert any("wrapped" in each.message and each.line == 10 for each in trace.problems)


@pytest.mark.parametrize("flags", [[AFTER], [BEFORE], [BEFORE, AFTER]], ids=" ".join)
def test_a_tree_of_dumps_keeps_the_functions_order(flags, tmp_path):
    run_opt(LOGGED, "func.func(cse,canonicalize),symbol-dce", *flags, f"--mlir-print-ir-tree-dir={tmp_path}")
    for path in tmp_path.rglob("*.mlir"):  # as in a copy
        os.utime(path, (0, 0))
    [trace] = open_paths([str(tmp_path)]).traces
    assert meanings(trace) == [meaning(LOGGED)]


def test_globals_are_not_added_by_a_pass_that_only_came_after_them():
    text = f'memref.global "private" @g : memref<f32>\n{TWO_FUNCTIONS}'
    trace = one_trace(run_opt(text, "func.func(cse),symbol-dce", BEFORE, AFTER).stderr)
    assert meanings(trace)[0] == meaning(text)
    assert [step.name for step in trace.steps] == ["cse", "symbol-dce"]
    trace = one_trace(run_opt(text, "func.func(cse),cse", AFTER).stderr)
    assert "first shows @g after cse" in trace.problems[0].message


def test_irees_phases(tmp_path):
    (tmp_path / "my.model.mlir").write_text(LOGGED)
    flags = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx"]
    command = [BIN / "iree-compile", "my.model.mlir", *flags, "--dump-compilation-phases-to=.", "-o", "out"]
    subprocess.run(command, cwd=tmp_path, check=True)
    document = open_paths([str(tmp_path)])
    [trace] = document.traces
    assert [run.name for run in trace.passes][:2] == ["input", "abi"]
    assert trace.steps[-1].name == "vm"
    assert meanings(trace)[-1] == meaning(next(tmp_path.glob("*.vm.mlir")).read_text())
    assert document.problems[0].message.endswith("in a run: my.model.mlir")


@pytest.mark.parametrize(
    "names",
    [
        "g.0008.phase2.before_A g.0009.phase2.after_A g.0010.phase2.before_B g.0011.phase2.after_B",
        "08_mlir_bridge_A_before 09_mlir_bridge_A_after 10_mlir_bridge_B_before 11_mlir_bridge_B_after",
        "00000009.f.A_before 00000009.f.A_after 0000000a.f.B_before 0000000a.f.B_after",
        "mlir_bridge_A_before mlir_bridge_A_after mlir_bridge_B_before_1 mlir_bridge_B_after_1",
    ],
)
def test_tensorflows_folders(names, tmp_path):
    for time, (name, constants) in enumerate(zip(names.split(), [[1], [1, 2], [1, 2], [2]], strict=True)):
        (path := tmp_path / f"{name}.mlir").write_text(dump("", *constants))
        os.utime(path, (time, time))
    [trace] = open_paths([str(tmp_path)]).traces
    assert [step.name for step in trace.steps] == [run.name for run in trace.passes] == ["A", "B"]


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="mlir-opt-22 is not installed")
@pytest.mark.parametrize("flags", [[AFTER], [BEFORE], [BEFORE, AFTER]], ids=" ".join)
def test_an_error_belongs_to_the_pass_that_printed_it(flags):
    text = (CASES / "error-but-no-failure.mlir").read_text()
    trace = one_trace(run_opt(text, "convert-to-llvm,cse", *flags, tool="mlir-opt-22").stderr)
    [warning] = (each.message for each in trace.problems if each.severity != "note")
    assert warning.startswith("convert-to-llvm reported an error: conversion of memref")
    assert (trace.error, trace.findings) == (None, [])


@pytest.mark.skipif(not shutil.which("mlir-opt-19"), reason="mlir-opt-19 is not installed")
def test_so_it_does_in_a_run():
    done = irviz(
        "steps", CASES / "error-but-no-failure.mlir", "-p", "convert-to-llvm,cse", "--opt", "mlir-opt-19"
    )
    assert done.returncode == 0
    assert re.search("convert-to-llvm .*conversion of memref", done.stderr)


def test_a_log_of_dumps_before_passes_that_ends_in_an_error():
    text = 'func.func @f(%m: memref<4xf32>) {\n%t = "foo.make"() : () -> tensor<4xf32>\nreturn\n}'
    trace = one_trace(run_opt(text, "cse,one-shot-bufferize", BEFORE).stderr)
    assert trace.error.startswith("the log ends in one-shot-bufferize, with an error: <stdin>:2:6: ")


@pytest.mark.parametrize("scope", [[], [MODULE_SCOPE]])
def test_dumps_after_passes_give_the_inlining_to_the_inliner(scope):
    trace = one_trace(run_opt(TWO_FUNCTIONS, "inline,cse", AFTER, *scope).stderr)
    has_call = [any(op.name == "func.call" for op in trace.at(n).walk()) for n in range(len(trace.steps) + 1)]
    assert trace.step(has_call.index(False)).name == "inline"
    assert [run.name for run in trace.passes].count("inline") == 1
    assert any("taken to be the work of inline" in each.message for each in trace.problems)


def test_a_dead_call_outside_the_inliner_stays_with_its_pass():
    text = """func.func private @g()
    func.func @f() {
      %no = arith.constant false
      scf.if %no { func.call @g() : () -> () }
      return
    }"""
    trace = one_trace(run_opt(text, "func.func(cse,canonicalize),symbol-dce,inline", AFTER).stderr)
    assert trace.step(1).name == "canonicalize"


def test_a_dump_in_the_comments_of_a_module_is_no_log():
    comments = textwrap.indent(after("a", 1) + after("b", 2), "// ")
    assert open_text(comments + TWO_FUNCTIONS, "in.txt").kind == "mlir"


def test_each_guess_comes_with_a_note():
    def notes(text, pipeline, *flags):
        return " ".join(each.message for each in one_trace(run_opt(text, pipeline, *flags).stderr).problems)

    some = "if some passes were not dumped"
    assert some in notes(TWO_FUNCTIONS, "cse,inline,symbol-dce", "--mlir-print-ir-after=cse,symbol-dce")
    assert some not in notes(TWO_FUNCTIONS, "cse,inline", BEFORE, AFTER)
    twins = f"module @a {{{TWO_FUNCTIONS}}} module @b {{{TWO_FUNCTIONS}}}"
    pipeline = "symbol-dce,builtin.module(func.func(cse))"
    assert "the most similar is taken" in notes(twins, pipeline, BEFORE, AFTER)
    assert "the most similar is taken" not in notes(twins, pipeline, BEFORE, AFTER, MODULE_SCOPE)


@pytest.mark.parametrize(("later", "words"), [(0, "so they go by name"), (5, "taken from the files' times")])
def test_a_folder_says_what_orders_its_functions(tmp_path, later, words):
    for name, time in (("b", 0), ("a", later)):
        (file := tmp_path / f"func_func_{name}" / "0_0_cse.mlir").parent.mkdir()
        file.write_text(dump("// -----// IR Dump After CSE (cse) //----- //", 1, name=name))
        os.utime(file, (time, time))
    document = open_paths([str(tmp_path)])
    assert words in document.problems[0].message
    assert [op.symbol for op in document.traces[0].at(0).walk() if op.symbol] == list("ba" if later else "ab")


def test_a_log_whose_reading_was_cancelled_is_saved_as_partial(tmp_path):
    dump = '// -----// IR Dump After P{0} (p{0}) //----- //\nmodule {{\n  "x.op{0}"() : () -> ()\n}}\n\n'
    progress, opened = Progress(lambda message: "dump 4 " in message and progress.cancel()), []
    with pytest.raises(Cancelled):
        open_text("".join(map(dump.format, range(6))), "run.log", progress, opened.append)
    save(opened[0].traces, tmp_path / "run.irtrace")
    (saved,) = load(tmp_path / "run.irtrace")
    assert len(saved.steps) in (2, 3)
    assert saved.error == "the reading of the log was cancelled before its end"


def long_log(dumps, prefix=""):
    """About 20 KB a dump. Each pass renames one op, and the last reports an error and crashes."""
    padding = "".join(f'  "x.pad"() {{note = "{"é" * 1000}"}} : () -> ()\n' for _ in range(10))
    dump = '// -----// IR Dump After P{0} (p{0}) //----- //\nmodule {{\n  "x.op{0}"() : () -> ()\n{1}}}\n\n'
    text = "".join(dump.format(number, padding) for number in range(dumps)) + "LLVM ERROR: out of luck\n"
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def commented(text):
    return re.sub(r"(?m)^", "// ", text)


def wrapped(text):
    return re.sub(r"(?m)^(.{1000})(?=.)", "\\1\n", text)


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["plain", "gzip", "Windows"],
)
def test_a_long_log_reads_in_pieces_as_it_does_whole(tmp_path, saved):
    def facts(document):
        (trace,) = document.traces
        texts = [text_at(trace, step) for step in range(len(trace.steps) + 1)]
        return texts, list(trace.steps), trace.passes, trace.findings, trace.problems, trace.error

    text, path = long_log(150, "[12:00:01] "), tmp_path / "run.log"
    path.write_bytes(saved(text))
    whole = facts(open_text(text, str(path)))
    assert len(whole[1]) == 149 and "out of luck" in whole[-1]
    assert facts(open_paths([str(path)])) == facts(open_paths([str(path)], in_child=True)) == whole
    end_children()


@pytest.mark.parametrize("changed", [str, lambda text: commented(wrapped(text))], ids=["plain", "repaired"])
def test_a_long_log_is_never_whole_in_memory(tmp_path, changed):
    other_output = ("building the compiler " * 40 + "\n") * 1500
    log = long_log(120).replace("}\n\n", "}\n\n" + ("debug " * 150 + "\n") * 250)
    (path := tmp_path / "run.log").write_text(changed(other_output + log))
    tracemalloc.start()
    try:
        document = open_paths([str(path)])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    (trace,) = document.traces
    assert len(trace.steps) == 119 and peak < path.stat().st_size / 2
    assert text_at(trace, 119).count("é" * 1000) == 10 and "x.op119" in text_at(trace, 119)
    assert ["wrapped at 1000" in each.message for each in document.problems] == [True] * (changed is not str)


def test_mlir_after_a_long_log_in_a_comment_is_mlir(tmp_path):
    (path := tmp_path / "test.mlir").write_text(commented(long_log(120)) + "\nfunc.func private @f()\n")
    assert open_paths([str(path)]).kind == "mlir"


def test_an_archive_of_long_logs_is_no_log(tmp_path):
    (tmp_path / "run.log").write_text(long_log(100))
    with tarfile.open(tmp_path / "logs.tar", "w") as archive:
        archive.add(tmp_path / "run.log", "run.log")
    with pytest.raises(IrvizError, match="tar archive"):
        open_paths([str(tmp_path / "logs.tar")])
