import shlex

import pytest

from irviz.analysis.command_lines import reproducing_command
from irviz.analysis.compare.one_module import compare
from irviz.engines.custom_syntax import print_step
from irviz.engines.recording import record
from irviz.inputs.opening import open_paths
from irviz.inputs.recipes import choose_recipe
from irviz.trace import Recipe
from tests.analysis.planted import CHAIN, pdl_renames, python_patterns, run, sample
from tests.support import BIN, CASES, SAMPLES, iree_opt, load

NEAR_MISS = SAMPLES / "near-miss.mlir"


def test_the_runs_part_at_the_skipped_step_and_the_diff_shows_only_its_op(cli, tmp_path):
    (tmp_path / "in.mlir").write_text(CHAIN)
    patterns = pdl_renames(tmp_path, one=("arith.subi", "arith.shrui"), two=("arith.shrui", "arith.shli"))
    (answer,) = cli("compare", tmp_path / "in.mlir", "--patterns", patterns, "--skip", 2, "--json")[1][
        "modules"
    ]
    assert (answer["parting"], answer["steps"], answer["same_result"]) == (2, [2, 1], False)
    changed = [line for line in answer["diff"][2:] if line[0] in "+-" and "arith" in line]
    assert [(line[0], line.split()[3]) for line in changed] == [("-", "arith.shli"), ("+", "arith.shrui")]


def test_runs_can_part_and_still_agree():
    one, other = (
        run(sample("near-miss"), "canonicalize"),
        run(sample("near-miss"), "canonicalize{top-down=false}"),
    )
    assert compare(one, run(sample("near-miss"), "canonicalize")).parting is None
    comparison = compare(one, other)
    assert comparison.summary()[-1] == "The results are the same."
    assert comparison.diff == []


def test_compare_needs_something_to_change(cli):
    assert cli("compare", NEAR_MISS)[0] == 2
    assert "The runs part at step 2" in cli("compare", NEAR_MISS, "--disable", "ConcatSliceOptimization")[1]


def test_resuming_gives_what_the_real_tool_makes_of_that_step(cli, tmp_path):
    status, out, _ = cli("resume", NEAR_MISS, "--step", 2, "--then", "cse", "-o", tmp_path / "rest.irtrace")
    at_step = cli("print", NEAR_MISS, "--step", 2)[1]
    assert status == 0
    assert out.split()[:2] == ["cse", "1"]
    result = cli("print", tmp_path / "rest.irtrace")[1]
    assert iree_opt(result) == iree_opt(at_step, "--cse") != iree_opt(at_step)
    assert {run.name for run in load(tmp_path / "rest.irtrace")[0].passes} == {"cse"}


def test_the_copied_command_prints_that_very_step(cli, tmp_path):
    path = tmp_path / "it's two.mlir"
    path.write_text(sample("near-miss") + "// -----\n" + CHAIN)
    patterns = pdl_renames(tmp_path, a=("arith.addi", "arith.shli"), b=("arith.subi", "arith.shrui"))
    trace = run(CHAIN, "canonicalize{top-down=false}", patterns, skipped=(1,), disabled=("-odd",))
    program, *arguments = shlex.split(reproducing_command([str(path)], 2, trace, 1))
    assert program == "irviz"
    assert cli(*arguments)[:2] == (0, print_step(trace, 1)[0])


@pytest.mark.parametrize("tool", [(), ("--opt", BIN / "iree-opt")])
def test_runs_part_at_a_step_that_differs_only_in_its_attributes(cli, tool):
    arguments = "compare", CASES / "runs-differ-in-attributes.mlir", *tool, "--json"
    tile = "affine-loop-tile{{tile-size={}}}".format
    for size, expected in ((5, (1, False)), (2, (None, True))):
        (answer,) = cli(*arguments, "-p", tile(2), "--versus", tile(size))[1]["modules"]
        assert (answer["parting"], answer["same_result"]) == expected


def test_runs_part_at_a_step_that_differs_only_in_its_operands(tmp_path):
    def trace(operands):
        body = f"""
def swap(op, rewriter):
    a, b = op.operands
    rewriter.replace_op(op, make(rewriter, "arith.shli", {operands}, op.result.type))
"""
        return run(CHAIN, patterns=python_patterns(tmp_path, body, swap="arith.muli"))

    assert compare(trace("[a, b]"), trace("[b, a]")).parting == (1, 1)


def test_comparing_and_counting_keep_to_the_function(cli):
    arguments = "compare", NEAR_MISS, "--disable", "ConcatSliceOptimization", "--json", "--function"
    answers = [cli(*arguments, name)[1]["modules"][0] for name in ("aligned", "off_by_one")]
    assert [(each["parting"] is None, each["same_result"]) for each in answers] == [
        (False, False),
        (True, True),
    ]

    def attempts(*function):
        (module,) = cli("patterns", NEAR_MISS, "--json", *function)[1]["modules"]
        return sum(each["attempts"] for each in module["patterns"])

    assert 0 < attempts("--function", "aligned") == attempts() - attempts("--function", "off_by_one")


def test_the_copied_command_leaves_a_files_own_pipeline_confined():
    document = open_paths([str(SAMPLES / "failed-conversion.mlir")])
    trace = record(document.traces[0], choose_recipe(document, Recipe())[0])
    assert reproducing_command(["a.mlir"], None, trace, 1, document) == "irviz print a.mlir --step 1"
