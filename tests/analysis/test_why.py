import re

from irviz.analysis.why.attempts import explain
from irviz.store import saving
from tests.analysis.planted import CHAIN, log_of, op_at, pdl_renames, python_patterns, run, sample
from tests.support import SAMPLES


def test_a_near_miss_gets_mlirs_own_reason_and_its_twin_the_step(cli):
    status, missed, _ = cli("why", SAMPLES / "near-miss.mlir", "--line", 18, "--json")
    first = missed["attempts"][0]
    assert status == 0
    assert (first["pattern"], first["pass"]) == ("ConcatSliceOptimization", "canonicalize")
    assert first["reason"] == "corresponding concat input not found for slice"
    assert not any(each["matched"] for each in missed["attempts"])
    assert (
        "ConcatSliceOptimization: applied at step 2" in cli("why", SAMPLES / "near-miss.mlir", "--line", 9)[1]
    )


def test_no_reason_and_no_attempt_are_said_plainly(cli):
    assert (
        "ConcatOptimization: did not match, and gave no reason"
        in cli("why", SAMPLES / "near-miss.mlir", "--line", 15)[1]
    )
    assert "No pattern was tried" in cli("why", SAMPLES / "near-miss.mlir", "--line", 19)[1]
    attempts = cli("why", SAMPLES / "near-miss.mlir", "--line", 15, "--json")[1]["attempts"]
    assert attempts[0]["reason"] is None


def test_a_failed_conversion_needs_no_line_and_shows_the_rolled_back_attempt(cli):
    status, answer, _ = cli("why", SAMPLES / "failed-conversion.mlir", "--json")
    (attempt,) = answer["attempts"]
    assert (status, answer["ops"]) == (1, [{"name": "tosa.exp", "line": 8}])
    assert (attempt["outcome"], attempt["matched"]) == ("rolled back", False)
    assert "unhandled op for linalg body" in attempt["reason"]
    assert (
        "applied at step 1, and undone at step 3"
        in cli("why", SAMPLES / "failed-conversion.mlir", "--line", 6)[1]
    )


def test_a_rolled_back_attempt_shows_what_failed_on_the_ops_it_made():
    text = """\
func.func @f(%a: index, %b: index) {
  scf.parallel (%i) = (%a) to (%b) step (%a) {
  }
  return
}
"""
    trace = run(text, "convert-scf-to-cf", disabled=("ForLowering",))
    [outer] = [each for each in explain(trace, op_at(trace, 2).id).tries if each.nested]
    assert (outer.attempt.pattern, outer.attempt.outcome) == ("ParallelLowering", "rolled back")
    assert [(each.op_name, each.pattern, each.outcome) for each in outer.nested] == [
        ("scf.for", "ForLowering", "vetoed")
    ]


def test_an_op_that_a_step_makes_anew_is_followed():
    text = """\
func.func @f(%x: i32) -> i32 {
  %c = arith.constant 3 : i32
  %a = arith.muli %x, %c : i32
  %b = arith.muli %a, %c : i32
  return %b : i32
}
"""
    trace = run(text, "canonicalize")
    [remade] = [op for op in trace.at(len(trace.steps)).walk() if op.name == "arith.muli"]
    first, *later = explain(trace, op_at(trace, 4).id).tries
    assert (first.attempt.pattern, first.step) == ("MulIMulIConstant", 1)
    assert {(each.attempt.op, each.attempt.outcome) for each in later} == {(remade.id, "failed")}


def test_a_pdl_pattern_that_does_not_match_is_said_to_leave_no_attempt(tmp_path):
    trace = run(CHAIN, patterns=pdl_renames(tmp_path, other=("arith.muli", "arith.shli")))
    tries, _, notes, *_ = explain(trace, op_at(trace, 2).id)
    assert tries == []
    assert "PDL" in notes[-1]


def test_a_disabled_pattern_is_told_from_one_that_failed():
    trace = run(sample("near-miss"), "canonicalize", disabled=("ConcatSliceOptimization",))
    assert "disabled" in explain(trace, op_at(trace, 9).id).tries[0].verdict


def test_a_saved_trace_answers_without_running_its_python(cli, tmp_path):
    body = f"open({str(tmp_path / 'ran')!r}, 'w').close()\ndef never(op, rewriter): return True"
    saving.save(
        [run(CHAIN, patterns=python_patterns(tmp_path, body, never="arith.muli"))], tmp_path / "t.irtrace"
    )
    (tmp_path / "ran").unlink()
    assert cli("why", tmp_path / "t.irtrace", "--line", 3, "--json")[1]["attempts"][0]["pattern"] == "never"
    for command in (("lit", "--step", 0), ("compare", "--disable", "never")):
        assert cli(command[0], tmp_path / "t.irtrace", *command[1:])[0] == 2
    assert cli("compare", tmp_path / "t.irtrace", "--versus", "cse")[0] == 0
    assert cli("resume", tmp_path / "t.irtrace", "--then", "cse")[0] == 0
    assert not (tmp_path / "ran").exists()


def test_a_log_says_what_it_cannot_know_and_which_pass_removed_the_op(cli, tmp_path):
    log = tmp_path / "passes.log"
    log.write_text(log_of(("First", CHAIN), ("Second", CHAIN.replace("muli", "shli"))))
    status, out, _ = cli("why", log, "--line", 4)
    assert status == 0
    assert "don't say what was tried" in out
    assert "removed at step 1: second" in out


def test_a_line_without_an_op_is_a_wrong_call_that_names_the_nearest(cli):
    status, _, err = cli("why", SAMPLES / "near-miss.mlir", "--line", 4)
    assert (status, "nearest is on line 5" in err) == (2, True)
    assert cli("why", SAMPLES / "near-miss.mlir")[0] == 2


def test_the_line_picks_the_module_of_a_split_file(cli, tmp_path):
    (tmp_path / "two.mlir").write_text(CHAIN + "// -----\n" + sample("near-miss"))
    answer = cli("why", tmp_path / "two.mlir", "--line", 7 + 18, "--json")[1]
    assert answer["ops"] == [{"name": "tosa.slice", "line": 25}]


def test_an_op_that_a_step_made_is_asked_about_by_its_value(cli):
    (number,) = re.findall(
        r"became %(\d+) = tosa.slice", cli("blame", SAMPLES / "near-miss.mlir", "--line", 9)[1]
    )
    answer = cli("why", SAMPLES / "near-miss.mlir", "--value", f"%{number}")[1]
    assert answer.startswith(f"%{number} = tosa.slice, line 9\n")
    assert "removed at step 6: fold" in answer
    (fate,) = cli("blame", SAMPLES / "near-miss.mlir", "--value", number, "--json")[1]["ops"]
    assert [(each["step"], each["line"]) for each in fate["made_from"]] == [(2, 9)]
    chosen = cli("why", SAMPLES / "near-miss.mlir", "--value", "rows", "--function", "off_by_one", "--json")[
        1
    ]
    assert chosen["ops"] == [{"name": "tosa.slice", "line": 18}]


def test_a_pack_that_stays_points_to_the_user_that_holds_the_reason(cli):
    _, _, after = cli("why", SAMPLES / "pack.mlir", "--line", 76)[1].partition("On its user %mixed")
    assert "Cannot fold in tensor.pack if a tile dimension was transposed" in after
    assert "On its user" not in cli("why", SAMPLES / "pack.mlir", "--line", 7)[1]
