import random

import pytest

from irviz.debug.bisecting import bisect_command, bisect_verifier, search
from irviz.debug.what_if import starting_point
from irviz.errors import IrvizError
from tests.debug.planted import CHAIN, pdl_renames, python_patterns, run, sample, step_of
from tests.support import SAMPLES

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


def test_the_search_finds_the_first_failing_step_that_can_be_judged():
    chance = random.Random(1)
    for _ in range(300):
        count = chance.randrange(1, 400)
        fault = chance.randrange(count + 1)
        invalid = {step for step in range(count) if chance.random() < 0.2}
        found = search(range(count), lambda s, f=fault, i=invalid: None if s in i else "bad" * (s >= f))
        assert found.step == next((step for step in range(fault, count) if step not in invalid), None)
        if found.step is not None:
            assert set(range(fault, found.step)) <= set(found.unjudged) <= invalid


def test_a_long_trace_takes_few_runs_and_a_passing_fault_is_still_looked_for():
    found = search(range(100_001), lambda step: "bad" * (step >= 31_337))
    assert (found.step, found.tried <= 20) == (31_337, True)
    assert search(range(1_000), lambda step: "bad" * (503 <= step < 530)).step == 503
    missed = search(range(1_000), lambda step: "bad" * (step == 503))
    assert (missed.step, missed.untried) == (None, 899)
    assert search(range(1_000), lambda step: "bad" * (step == 503), every_step=True).step == 503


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
    assert cli(*arguments, "--run", "true", "--json")[1] == {"step": None, "name": None}
    assert "The input itself fails" in cli(*arguments, "--run", "false {}")[1]


def test_the_verifier_names_a_step_that_a_later_one_mends(broken):
    found = bisect_verifier(broken)
    assert found.step == step_of(broken, "breaks")
    assert "floating-point" in found.reason


def test_a_half_converted_state_does_not_count():
    assert bisect_verifier(run(sample("failed-conversion"), "tosa-to-linalg")).step is None


def test_bisecting_and_continuing_pass_over_a_step_that_does_not_verify(broken):
    assert bisect_command(broken, NO_SHLI.replace("shli", "negf"))[:3] == (None, "", (1,))
    found = bisect_command(broken, "grep -q muli")
    assert (found.step, found.unjudged) == (2, (1,))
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
