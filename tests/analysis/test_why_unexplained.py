"""What `why` says where patterns give no reason, or none was tried."""

import random
import re

import pytest

import irviz
from irviz.analysis.sources import sources_of
from irviz.analysis.why.attempts import about_op, explain, why_report
from irviz.analysis.why.pass_search import other_passes
from irviz.inputs.opening import open_paths
from irviz.progress import Progress
from irviz.store import saving
from tests.analysis.planted import CHAIN, log_of, op_at, pdl_renames, python_patterns, run
from tests.external.support import IREE_OPT, OPT_22, needs_22

HEAD = """\
func.func @head(%x: tensor<1x4x8xf32>, %w: tensor<1x8x2xf32>) -> tensor<1x4x2xf32> {
  %zp = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %a = tosa.abs %x : (tensor<1x4x8xf32>) -> tensor<1x4x8xf32>
  %m = tosa.matmul %a, %w, %zp, %zp
    : (tensor<1x4x8xf32>, tensor<1x8x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x2xf32>
  return %m : tensor<1x4x2xf32>
}
"""
NEVER = "def never(op, rewriter): return True"


def report(trace, line):
    return why_report([about_op(trace, op_at(trace, line))], sources_of(trace))


def causes(trace, line):
    return {name: each.cause for each in report(trace, line).untried for name in each.passes}


def test_facts_are_those_of_the_moment_at_which_each_pattern_was_tried(tmp_path):
    text = """\
func.func @f(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %a = arith.addi %x, %zero : i32
  %b = arith.muli %a, %a : i32
  return %b : i32
}
"""
    trace = run(text, patterns=python_patterns(tmp_path, NEVER, never="arith.muli"))
    first, *_, last = (each.facts for each in report(trace, 4).attempts)
    assert (first.step, first.operands[0].producer, first.operands[0].usage) == (
        0,
        "arith.addi",
        "1 user, 2 uses",
    )
    assert (last.step > 0, last.operands[0].name, last.operands[0].producer) == (True, "%x", None)


def test_users_and_uses_are_counted_as_in_the_text(tmp_path):
    chance = random.Random(18)
    pairs = [(chance.randrange(n + 1), chance.randrange(n + 1)) for n in range(12)]
    body = "".join(
        f'  %v{n + 1} = "my.op"(%v{a}, %v{b}) : (i32, i32) -> i32\n' for n, (a, b) in enumerate(pairs)
    )
    text = f"func.func @f(%v0: i32) {{\n{body}  return\n}}\n"
    trace = run(text, patterns=python_patterns(tmp_path, NEVER, never="my.op"))
    for line, pair in enumerate(pairs, 2):
        facts = report(trace, line).attempts[0].facts
        assert [(each.users, each.uses) for each in facts.operands] == [
            (sum(value in each for each in pairs), sum(each.count(value) for each in pairs)) for value in pair
        ]


def test_what_is_dynamic_is_named(cli, tmp_path):
    (path := tmp_path / "view.mlir").write_text("""\
func.func @f(%m: memref<?x8xf32>, %i: index) -> memref<2x4xf32, strided<[8, 1], offset: ?>> {
  %v = memref.subview %m[%i, 0] [2, 4] [1, 1] : memref<?x8xf32> to memref<2x4xf32, strided<[8, 1], offset: ?>>
  return %v : memref<2x4xf32, strided<[8, 1], offset: ?>>
}
""")
    facts = next(filter(None, (each["facts"] for each in cli("why", f"{path}:2", "--json")[1]["attempts"])))
    found = facts["operands"][0]["dynamic"], facts["results"][0]["dynamic"], facts["dynamic"]
    assert found == (["dim 0"], ["offset"], ["offsets[0]"])
    out = cli("why", path, "--line", 2)[1]
    assert out.count("operand %m (memref ?×8 f32): a block argument, 1 user, dynamic dim 0") == 1


def test_users_whose_patterns_gave_no_reason_are_listed_and_the_rest_counted(tmp_path):
    users = "".join(f'  "my.use"(%a) {{n = {n}}} : (i32) -> ()\n' for n in range(7))
    text = f'func.func @f() {{\n  %a = "my.op"() : () -> i32\n{users}  return\n}}\n'
    answer = report(run(text, patterns=python_patterns(tmp_path, NEVER, never="my.use")), 2)
    assert (len(answer.users), answer.more_users) == (5, 2)
    attempt = answer.users[0].attempts[0]
    assert (attempt.pattern, attempt.reason, attempt.facts.operands[0].users) == ("never", None, 7)


def test_legal_no_pattern_and_outside_are_told_apart(tmp_path):
    failed = run(HEAD, "tosa-to-linalg")
    assert [causes(failed, line)["tosa-to-linalg"] for line in (2, 4, 6)] == [
        "legal or ignored here", "no pattern for it", "unknown",
    ]  # fmt: skip
    text = HEAD + 'util.func @other() {\n  "my.op"() : () -> ()\n  util.return\n}\n'
    trace = run(text, "func.func(tosa-to-arith),canonicalize,cse,gpu.module(symbol-dce)")
    saving.save([trace], tmp_path / "t.irtrace")
    (saved,) = open_paths([str(tmp_path / "t.irtrace")]).traces
    everywhere = {"canonicalize": "no pattern for it", "cse": "unknown", "symbol-dce": "outside this pass"}
    for each in (trace, saved):
        assert causes(each, 6) == {**everywhere, "tosa-to-arith": "legal or ignored here"}
        assert causes(each, 9) == {**everywhere, "tosa-to-arith": "outside this pass"}


def test_an_op_is_legal_if_the_conversion_has_a_pattern_for_its_like():
    text = """func.func @f(%a: f32, %t: tensor<2xf32>) {
  %0 = arith.mulf %a, %a : f32
  %1 = arith.addf %a, %a : f32
  %2 = arith.addf %t, %t : tensor<2xf32>
  return
}
"""
    trace = run(text, name := "convert-elementwise-to-linalg")
    assert [causes(trace, line)[name] for line in (2, 3)] == ["legal or ignored here", "legal here"]


def test_an_op_made_after_a_pass_was_outside_it():
    trace = run(HEAD, "canonicalize,tosa-to-arith")
    made = next(op for op in trace.at(len(trace.steps)).walk() if op.name == "arith.constant")
    assert [(each.passes, each.cause) for each in explain(trace, made.id).untried] == [
        (["canonicalize"], "outside this pass")
    ]


def test_no_cause_is_claimed_where_attempts_are_missing(cli, tmp_path):
    pdl = run(CHAIN, patterns=pdl_renames(tmp_path, other=("arith.muli", "arith.shli")))
    assert causes(pdl, 2) == {"renames.mlir": "unknown"}
    (log := tmp_path / "passes.log").write_text(log_of(("A", CHAIN), ("B", CHAIN.replace("muli", "shli"))))
    answer = cli("why", log, "--line", 3, "--json")[1]
    assert (answer["untried"], "don't say what was tried" in answer["notes"][0]) == ([], True)


@needs_22
def test_a_tools_other_pass_is_named(cli, tmp_path):
    (path := tmp_path / "head.mlir").write_text(HEAD)
    options = "-p", "tosa-to-linalg", "--opt", OPT_22, "--other-passes", "--only", "tosa-to-[al]*[dh]"
    out = cli("why", path, *options)[1]
    assert "Tried 2 of mlir-opt-22's passes" in out
    assert re.findall(r"-p (.*)", out) == [
        "tosa-to-linalg-named: MatMulConverter on tosa.matmul → linalg.batch_matmul"
    ]


def test_a_pattern_set_that_absorbs_the_op_is_named_and_a_twin_elsewhere_does_not_count(tmp_path):
    (path := tmp_path / "empty.mlir").write_text("""\
func.func @f() -> tensor<8xf32> {
  %kept = tensor.empty() : tensor<8xf32>
  return %kept : tensor<8xf32>
}
func.func @g() -> (tensor<8xf32>, tensor<2xf32>) {
  %kept = tensor.empty() : tensor<8xf32>
  %sliced = tensor.empty() : tensor<4xf32>
  %s = tensor.extract_slice %sliced[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
  return %kept, %s : tensor<8xf32>, tensor<2xf32>
}
""")
    graph = irviz.open(path).graph(function="g")
    found = graph.op(7).other_passes("tensor.fold_tensor_empty")
    assert (found.function, [each.option for each in found.rewriters]) == (
        "g",
        ["--patterns tensor.fold_tensor_empty"],
    )
    assert found.rewriters[0].by.endswith("on tensor.extract_slice")
    unharmed = graph.op(6).other_passes("tensor.fold_tensor_empty")
    assert (unharmed.tried, unharmed.rewriters) == (1, [])


def test_a_crash_is_survived_and_a_pass_that_writes_is_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trace = run(HEAD, "tosa-to-linalg")
    found = other_passes(trace, op_at(trace, 4).id, only="iree-[cu][ot][ni][vl]*-[nd][vu][vm][mp]*")
    assert [(each.name, each.cause) for each in found.unfinished] == [("iree-convert-to-nvvm", "crashed")]
    assert [(each.name, each.cause) for each in found.not_tried] == [("iree-util-dump-module", "needs trust")]
    assert found.caveats[-1] == "1 not tried: 1 would use other files or programs."
    assert list(tmp_path.iterdir()) == []


def test_a_pass_that_hangs_is_stopped_and_a_saved_traces_tool_is_not_run(cli, tmp_path):
    tool, ran = tmp_path / "slow-opt", tmp_path / "ran"
    tool.write_text(
        f'#!/bin/sh\n: > {ran}\ncase "$*" in *symbol-dce*) exec sleep 60;; esac\nexec {IREE_OPT} "$@"\n'
    )
    tool.chmod(0o755)
    trace = run(CHAIN, "cse", tool=str(tool))
    saving.save([trace], saved := tmp_path / "t.irtrace")
    ran.unlink()
    options = "why", saved, "--line", 2, "--other-passes", "--only", "symbol-dce", "--json"
    (found,) = cli(*options)[1]["other_passes"]
    assert (found["compiler"], found["tried"], ran.exists()) == ("the embedded compiler", 1, False)
    (found,) = cli(*options, "--opt", tool, "--timeout", 0.3)[1]["other_passes"]
    assert "was silent for 0.3 s" in found["not_tried"][0]["reason"]


def test_cancelling_keeps_what_is_known_and_counts_the_rest():
    trace = run(CHAIN, "cse")
    progress = Progress(lambda message: message.startswith("Trying") and progress.cancel())
    found = other_passes(trace, op_at(trace, 2).id, progress)
    assert 0 < found.tried < 20 and len(found.not_tried) > 500
    assert found.not_tried[-1].cause == "cancelled"


@pytest.mark.parametrize("options", [("--only", "cse"), ("--other-passes", "--only", "nothing-*")])
def test_a_choice_of_passes_that_has_no_effect_is_a_wrong_call(cli, tmp_path, options):
    (path := tmp_path / "chain.mlir").write_text(CHAIN)
    assert cli("why", path, "--line", 2, *options)[0] == 2
