import math
import random
import re

import pytest

from irviz.analysis.bisecting import bisect_command, bisect_verifier, search, summary
from irviz.analysis.rerunning import starting_point
from irviz.engines.verification import VALID, Verdict
from irviz.errors import Cancelled, IrvizError
from tests.analysis.planted import (
    CHAIN,
    additions,
    log_of,
    pdl_renames,
    python_patterns,
    run,
    sample,
    step_of,
)
from tests.support import BIN, SAMPLES

NO_SHLI = """sh -c '! grep -q shli "$0"' {}"""
BREAK_AND_MEND = """
def breaks(op, rewriter):
    rewriter.replace_op(op, make(rewriter, "arith.negf", op.operands[:1], op.result.type))

def mends(op, rewriter):
    rewriter.replace_op(op, make(rewriter, "arith.shrui", [op.operands[0]] * 2, op.result.type))
"""


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """Step 1 leaves an `arith.negf` of an integer, and step 2 mends it."""
    folder = tmp_path_factory.mktemp("patterns")
    return run(
        CHAIN, patterns=python_patterns(folder, BREAK_AND_MEND, breaks="arith.muli", mends="arith.negf")
    )


def judging(fails, unknown=()):
    def judge(step):
        return (
            Verdict("unknown", "no")
            if step in unknown
            else Verdict("invalid", "bad")
            if fails(step)
            else VALID
        )

    return lambda steps: map(judge, steps)


@pytest.mark.parametrize("patience", [0, math.inf])
def test_every_step_before_the_answer_has_passed_or_is_accounted_for(patience):
    chance = random.Random(1)
    for _ in range(200):
        last = chance.randrange(400)
        unknown = {step for step in range(last + 1) if chance.random() < 0.2}
        failing = {*range(chance.randrange(2 * last + 1), last + 1), chance.randrange(2 * last + 1)} - unknown
        found = search(last, judging(failing.__contains__, unknown), patience)
        earlier = range(last + 1 if found.step is None else found.step)
        assert sorted([*found.passed, *found.unjudged, *found.untried]) == list(earlier)
        assert found.step is None or found.step in failing
        assert set(found.unjudged) <= unknown
        assert not set(found.passed) & (failing | unknown)
        assert not (patience and found.untried)


def test_a_slow_test_is_run_a_few_times_and_its_answer_is_not_called_the_first():
    found = search(100_000, judging(lambda step: step >= 31_337), patience=0)
    assert (found.step, len(found.passed) <= 20, len(found.untried) > 31_300) == (31_337, True, True)
    assert search(1_000, judging(lambda step: 503 <= step < 530), patience=0).step == 503
    trace = run(additions(20), "canonicalize")
    found = search(len(trace.steps), judging(lambda step: step == 3 or step >= 18), patience=0)
    lines = summary(trace, found)
    assert lines[0].startswith("Step 18 fails, but an earlier one may too")
    assert lines[-1].startswith("Not tried: steps 2–")


def test_a_quick_test_finds_an_early_fault_that_a_later_step_hides(cli, tmp_path):
    (tmp_path / "in.mlir").write_text(additions(20))
    command = """sh -c 'case "$0" in *step-3.mlir|*step-18.mlir|*step-19.mlir|*step-2?.mlir) exit 1; esac'"""
    answer = cli("bisect", tmp_path / "in.mlir", "--run", command, "--json")[1]
    assert [answer[key] for key in ("step", "untried", "unjudged")] == [3, 0, 0]


def test_a_cancelled_search_keeps_what_it_found():
    def test(steps):
        if steps[1:]:
            raise Cancelled
        return judging(lambda step: step >= 70)(steps)

    found = search(100, test)
    assert (found.step, 10 in found.untried) == (70, True)


def test_steps_that_could_not_be_judged_are_counted_with_the_reason(cli, tmp_path):
    answer = cli("bisect", SAMPLES / "near-miss.mlir", "--run", "sh -c 'exit 125'", "--json")[1]
    assert (answer["step"], answer["untried"], answer["unjudged"]) == (None, 0, 9)
    (tmp_path / "log").write_text(log_of(("A", CHAIN), ("B", CHAIN.replace("muli", "andi"))))
    status, out, _ = cli("bisect", tmp_path / "log")
    assert (status, out.splitlines()[0]) == (1, "No step could be judged.")
    assert "steps 0–1 (this input doesn't say which compiler" in out


def test_the_reason_is_the_errors_own_line(cli, tmp_path):
    (tmp_path / "in.mlir").write_text(CHAIN.replace("arith.subi %b, %x : i32", '"my.op"(%b) : (i32) -> i32'))
    reason = cli("bisect", tmp_path / "in.mlir", "--run", f"{BIN}/iree-opt {{}}", "--json")[1]["reason"]
    assert re.search(r"step-0.mlir:\d+:\d+: error: .*unregistered dialect", reason)


def test_every_module_gets_an_answer(cli, tmp_path):
    (tmp_path / "in.mlir").write_text("// -----\n".join([CHAIN, additions(1), additions(2)]))
    answer = cli("bisect", tmp_path / "in.mlir", "--run", "grep -q addi", "--json")[1]
    assert (answer["module"], [each["step"] for each in answer["modules"]]) == (2, [None, 1, 2])


def test_the_command_finds_the_planted_step(cli, tmp_path):
    (tmp_path / "in.mlir").write_text(CHAIN)
    patterns = pdl_renames(
        tmp_path,
        fine=("arith.muli", "arith.divui"),
        wrong=("arith.divui", "arith.shli"),
        hides=("arith.shli", "arith.shrui"),
    )
    arguments = ("bisect", tmp_path / "in.mlir", "--patterns", patterns)
    status, answer, _ = cli(*arguments, "--run", NO_SHLI, "--json")
    assert (status, answer["step"], answer["name"]) == (0, 2, "wrong")
    assert cli(*arguments, "--run", "true")[1] == "No step fails.\n"
    assert "The input itself fails" in cli(*arguments, "--run", "false {}")[1]


def test_the_verifier_names_a_step_that_a_later_one_mends(broken):
    found = bisect_verifier(broken)
    assert found.step == step_of(broken, "breaks")
    assert "floating-point" in found.reason


def test_a_half_converted_state_does_not_count():
    assert bisect_verifier(run(sample("failed-conversion"), "tosa-to-linalg")).step is None


def test_bisecting_and_continuing_pass_over_a_step_that_does_not_verify(broken):
    found = bisect_command(broken, NO_SHLI.replace("shli", "negf"))
    assert (found.step, list(found.unjudged)) == (None, [1])
    assert "No step fails." not in summary(broken, found)
    found = bisect_command(broken, "grep -q muli")
    assert (found.step, found.passed_over) == (2, [1])
    step, start = starting_point(broken, 1)
    assert (step, "muli" in start.source.text) == (0, True)


def test_the_command_is_given_to_no_shell(broken, tmp_path):
    assert bisect_command(broken, f"true $(touch {tmp_path}/ran) {{}}").step is None
    assert not (tmp_path / "ran").exists()


def test_a_command_that_hangs_has_failed_and_a_missing_one_is_an_error(broken):
    assert "still running" in bisect_command(broken, "tail -f", timeout=0.2).reason
    with pytest.raises(IrvizError, match="cannot run no-such-test"):
        bisect_command(broken, "no-such-test {}")


@pytest.mark.parametrize("command", ["", "grep 'x {}", "cat {} | grep x"])
def test_a_malformed_command_is_a_wrong_call(cli, command):
    assert cli("bisect", SAMPLES / "near-miss.mlir", "--run", command)[0] == 2
