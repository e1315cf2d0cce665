"""A history's look-ups, against replaying its deltas."""

import pytest

from irviz.ir import history as history_module
from irviz.progress import finish
from irviz.trace import Attempt
from irviz.trace.attempts import AttemptLog
from tests.pictures.programs import random_trace


def present(table):
    return {key: entry for key, entry in table.items() if entry is not None}


@pytest.mark.parametrize("seed", range(3))
def test_every_step_reads_as_a_replay_leaves_it(seed, monkeypatch):
    monkeypatch.setattr(history_module, "_LEAST_BETWEEN_KEYFRAMES", 1)
    history = random_trace(seed, size=12, steps=120)[0].history
    ops, links = dict(history.ops.initial), dict(history.links.initial)
    ids = set(ops).union(*(delta.ops for delta in history.deltas))
    for step, delta in enumerate(history.deltas, 1):
        ops, links = present(ops | delta.ops), present(links | delta.links)
        assert present({id: history.ops.get(id, step) for id in ids}) == ops
        assert present(finish(history.links_at(step))) == links
        assert all(history.values.get(value.id, step) == value for op in ops.values() for value in op.results)
        assert {id for id, op in ops.items() if op.regions} <= history.holders.keys()
    assert history.ops.latest == ops


def test_a_key_with_many_changes_has_each_at_its_step():
    timeline = history_module.Timeline({1: "input"})
    for step in range(2, 100, 2):
        timeline.update(step, {1: step})
    assert [timeline.get(1, step) for step in range(100)] == ["input"] * 2 + [
        n // 2 * 2 for n in range(2, 100)
    ]


def test_attempts_are_found_by_their_op_and_not_by_bytes_that_look_like_it():
    log = AttemptLog()
    for op in (256, 0, 1, 1 << 56, 0, 1):
        log.append(Attempt(op, "a.b", "P", 0, 0, "failed", "", 1))
    assert list(log.rows_on(1)) == [2, 5]
