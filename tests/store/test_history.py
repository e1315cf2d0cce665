"""A stored history's queries, against the states that it was written from."""

import random
import time
from collections import Counter
from itertools import count, pairwise

import pytest

from irviz.ir import Block, Delta, Module, Op, State
from irviz.store.database import COMMIT_SECONDS, Store
from irviz.trace import Attempt, Changes
from tests.pictures.programs import RandomProgram, read
from tests.support import writer_of


@pytest.mark.parametrize("seed", range(3))
def test_every_step_reads_as_it_was_written(seed):
    program, chance = RandomProgram(seed, size=12), random.Random(seed)
    for _ in range(120):
        program.step()
        if chance.random() < 0.2:
            assert len(program.trace.steps) == len(program.states) - 1
    trace, history = program.trace, program.trace.history
    ids = range(next(program.ids))
    for step, tables in enumerate(program.states):
        state, module = State(history.root, *tables), trace.at(step)
        for query in ("op", "block", "value", "link"):
            assert [getattr(history, query)(id, step) for id in ids] == [
                getattr(state, query)(id, 0) for id in ids
            ]
        assert history.outline(step) == state.outline(0)
        assert history.op_count(step) == len(state.ops)
        assert state.holders.keys() <= history.holders.keys()
        for value in state.values:
            assert set(module.users(value)) == set(Module(state).users(value))
        ops = list(module.ops_in(module.op(program.function).regions[0][0]))
        some = chance.sample(ops, min(4, len(ops)))
        assert module.in_order(some) == sorted(some, key=ops.index)
    for id in ids:
        changing = [
            step for step, (a, b) in enumerate(pairwise(program.states), 1) if a[0].get(id) != b[0].get(id)
        ]
        assert history.op_steps(id) == changing
        assert set(changing) <= set(trace.steps.about(id))


def test_a_long_block_keeps_its_order_through_many_insertions_and_new_blocks():
    trace, chance, ids = (
        read('"a.f"() ({\n' + '"a.b"() : () -> ()\n' * 600 + "}) : () -> ()"),
        random.Random(0),
        count(9_000),
    )
    writer = writer_of(trace)
    state = writer.state
    function = next(op for op in state.ops.values() if op.name == "a.f")
    block = function.regions[0][0]
    after, expected = list(state.op_ids(block, 0))[300], {}
    for step in range(1, 7_001):
        new = Op(next(ids), "a.c", block)
        delta = Delta({new.id: new}, {}, {after: new.id, new.id: state.links[after]})
        if step % 50 == 0:
            blocks = list(state.ops[function.id].regions[0])
            blocks.insert(chance.randrange(len(blocks) + 1), added := next(ids))
            delta.blocks[added] = Block(added, function.id)
            delta.ops[function.id] = function.replace(regions=(tuple(blocks),))
        writer.add_step(delta, "other", 0, "insert")
        if step % 499 < 2:
            expected[step] = state.outline(0), list(state.op_ids(block, 0))
            writer.read()
    history = writer.read().history
    assert {step: (history.outline(step), list(history.op_ids(block, step))) for step in expected} == expected


def test_attempts_are_found_by_their_op_and_end_as_they_were_last_told():
    writer = writer_of(read("module {}"))
    attempts = [Attempt(op, "a.b", f"P{op}", 0, 0, "unfinished", "", 1) for op in (0, 1, 1, 1 << 40, 0, 1)]
    numbers = [writer.add_attempt(*each) for each in attempts]
    assert list(writer.read().attempts) == attempts
    attempts[2] = attempts[2]._replace(outcome="failed", reason="no")
    writer.add_attempt(*attempts[2], numbers[2])
    stored = writer.read().attempts
    assert stored.on_op(1) == {number: attempts[number] for number in (1, 2, 5)}
    assert list(stored.on_op(0)) == [0, 4]
    assert stored.patterns == ["P0", "P1", f"P{1 << 40}"]


def test_a_value_has_just_its_present_users_after_thousands_have_come_and_gone():
    writer = writer_of(read('%c = "a.c"() : () -> i32'))
    constant = next(op for op in writer.state.ops.values() if op.results)
    value, last, expected = constant.results[0].id, constant.id, {0: []}
    for step in range(1, 1_200):
        new = Op(9_000 + step, "a.use", constant.parent, operands=(value, value))
        delta = Delta({new.id: new}, {}, {last: new.id})
        if step % 3:
            delta.ops[last] = writer.state.ops[last].replace(operands=())
        writer.add_step(delta, "other", 0, "use")
        last, expected[step] = new.id, [op.id for op in writer.current.users(value)]
    history = writer.read().history
    assert {step: list(history.users_at(value, step)) for step in expected} == expected


@pytest.mark.parametrize("seed", range(3))
def test_lifetimes_and_stretches_give_every_steps_ops(seed):
    program, chance = RandomProgram(seed, size=12), random.Random(seed)
    for _ in range(80):
        program.step()
        if chance.random() < 0.2:
            assert program.trace.steps  # a commit
    trace, history = program.trace, program.trace.history
    forms = history.forms(longest=100)
    lifetimes = list(history.lifetimes(range(len(forms))))
    for step, tables in enumerate(program.states):
        state = State(history.root, *tables)
        plain = state.forms(longest=100)
        expected = {each.op: plain[each.form] for each in state.lifetimes(range(len(plain)))}
        living = [each for each in lifetimes if each.first <= step < (each.end or step + 1)]
        assert len(living) == len(state.ops) and {each.op: forms[each.form] for each in living} == expected
        assert all(forms[each.form].name == state.ops[each.op].name for each in living)
        changes = trace.step(step).changes if step else Changes()
        assert {each.op for each in lifetimes if each.made and each.first == step} == set(changes.inserted)
        assert {each.op for each in lifetimes if each.erased and each.end == step} == set(changes.erased)
    names, last = Counter(), -1
    for stretch in trace.steps.stretches():
        assert stretch.first == last + 1
        for group, change in stretch.groups.items():
            names[group.name] += change
        last = stretch.last
        assert names == Counter(op.name for op in trace.at(last).walk())
    assert last == 80


def test_forms_have_only_the_start_of_a_long_attribute():
    value = '"' + "é0" * 20_000 + '"'
    trace = read(f'"a.b"() {{data = {value}}} : () -> ()')
    for history in (trace.history, writer_of(trace).read().history):
        assert (("data", value[:50]),) in [form.attributes for form in history.forms(longest=50)]


def test_slow_commits_come_less_often_but_one_that_a_reader_asked_for_delays_none(monkeypatch):
    clock, commits = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    store = Store.temporary()

    def write_slowly(_):
        commits.append(clock[0])
        clock[0] += 1

    for commit in (store.commit, store.commit_if_due, store.commit_if_due):
        store.write_later(write_slowly)
        commit()
        clock[0] += 2 * COMMIT_SECONDS
    assert commits == [0, 1 + 2 * COMMIT_SECONDS]
