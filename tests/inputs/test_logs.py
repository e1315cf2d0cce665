import itertools
import re
import shutil
import subprocess

import pytest

from irviz.engines.logs.dumps import index_log
from irviz.engines.logs.reading import restated
from irviz.engines.logs.replay import Replay
from irviz.errors import Cancelled, IrvizError
from irviz.inputs.opening import open_paths, open_text
from irviz.progress import Progress
from irviz.text.splitting import split_modules
from tests.inputs.oracle import accepted, meaning, meanings, run_opt, text_at
from tests.support import BIN, CORPUS, SAMPLES, corpus_files, needs_corpus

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
    assert [problem.severity for problem in trace.problems] == ["note"]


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


def test_dumps_appended_to_the_users_file_keep_its_names_and_lines():
    text = TWO_FUNCTIONS.replace("constant 0 :", "constant 0x0 :").replace(
        "func.call", '"func.call"(%a) {callee = @helper} : (i32) -> i32 //'
    )
    written = open_text(text, "in.mlir").traces[0]
    trace = restated(written, run_opt(text, "").stdout)
    replay = Replay(trace, Progress())
    for each in index_log(run_opt(text, PIPELINE, AFTER).stderr, "stderr"):
        replay.add(each, each.read())
    assert steps_of(trace) == STEPS
    assert "%zero = arith.constant 0 : i32" in text_at(trace, 0)
    assert "%d = arith.subi %c, %a : i32" in text_at(trace, 2)
    assert [op.line for op in trace.at(0).walk()][1:] == [op.line for op in written.at(0).walk()][1:]
