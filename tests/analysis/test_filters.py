from collections import Counter

import pytest

from irviz.analysis.op_counts import op_counts
from irviz.analysis.source_locations import SourcePlace, editor_command
from irviz.analysis.statistics import pattern_records
from irviz.errors import IrvizError
from irviz.search.steps import Breakpoints, StepQuery
from tests.analysis.planted import op_at, run, sample
from tests.support import SAMPLES


@pytest.fixture(scope="module")
def trace():
    """1 hoists constants, 2 is the pattern, 6 a fold, and the others up to 8 remove dead ops."""
    return run(sample("near-miss"), "canonicalize")


def chosen(trace, test):
    return [step.number for step in trace.steps.summaries() if test(trace, step)]


@pytest.mark.parametrize(
    ("query", "steps"),
    [
        ("pattern:concatslice", [2]),
        ("-kind:dead", [1, 2, 6]),
        ("kind:fold kind:pattern", [2, 6]),
        ("op:tosa.concat", [5]),
        ("op:func.return kind:fold", [6]),
        ("function:@off_by_one", [1]),
        ("function:aligned -kind:dead -kind:other", [2, 6]),
        ("pass:cse", []),
        ('"dead tosa.conc', [5]),
        ("op: -", [1, 2, 3, 4, 5, 6, 7, 8]),
    ],
)
def test_a_query_chooses_its_steps(trace, query, steps):
    assert chosen(trace, StepQuery(query)) == steps


def test_breakpoints_stop_at_a_pattern_at_one_op_or_at_a_query(trace):
    assert chosen(trace, Breakpoints(patterns=frozenset({"ConcatSliceOptimization"}))) == [2]
    both = Breakpoints(ops=frozenset({op_at(trace, 6).id}), queries=(StepQuery("kind:fold"),))
    assert chosen(trace, both) == [5, 6]
    assert both.names(trace) == ["tosa.concat %both", "kind:fold"]


def test_the_table_counts_attempts_and_successes(trace, cli):
    best = pattern_records(trace)[0]
    assert (best.name, best.attempts, best.applied, best.first_step) == ("ConcatSliceOptimization", 3, 1, 2)
    assert best.seconds > 0
    (module,) = cli("patterns", SAMPLES / "failed-conversion.mlir", "--json")[1]["modules"]
    assert [(each["applied"], each["rolled_back"]) for each in module["patterns"]] == [(1, 0), (1, 0), (0, 1)]


def test_op_counts_agree_with_a_walk_of_each_step():
    trace = run(sample("failed-conversion"), "tosa-to-linalg")
    steps, dialects, _ = op_counts(trace, 100, 10)
    assert steps == [0, 1, 2, 3]
    for step in steps:
        walked = Counter(op.dialect for op in trace.at(step).walk() if op.parent)
        assert {name: series[step] for name, series in dialects.items() if series[step]} == walked
    totals = list(map(sum, zip(*dialects.values(), strict=True)))
    steps, dialects, every_step = op_counts(trace, 2, 2)
    assert list(sum(every_step.values())) == totals
    assert list(sum(op_counts(trace, 1, 2, span=(1, 2)).every_step.values())) == totals[1:3]
    assert (steps, dialects) == ([0, 2, 3], {"linalg": [0, 4, 0], "others": [5, 7, 5]})


def test_the_editor_is_told_the_place_in_its_own_way(monkeypatch, tmp_path):
    place = SourcePlace(tmp_path / "a b.py", 7, 3)
    monkeypatch.setenv("PATH", str(tmp_path))
    for variable in ("IRVIZ_EDITOR", "VISUAL", "EDITOR"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(IrvizError, match="IRVIZ_EDITOR"):
        editor_command(place)
    (tmp_path / "xterm").touch(0o755)
    monkeypatch.setenv("EDITOR", "vim")
    assert editor_command(place) == ["xterm", "-e", "vim", "+7", str(place.path)]
    monkeypatch.setenv("VISUAL", "code -r")
    assert editor_command(place) == ["code", "-r", "--goto", f"{place.path}:7:3"]
    monkeypatch.setenv("IRVIZ_EDITOR", "mine {file} --at={line}")
    assert editor_command(place) == ["mine", str(place.path), "--at=7"]
