import random
from itertools import pairwise

import pytest

from irviz.build.convergence import convergence_findings
from irviz.engines.recording import record
from irviz.inputs.opening import open_paths
from irviz.ir import Block, Delta, Op, State, Value
from irviz.trace import Recipe, Source, Trace
from tests.analysis.planted import CHAIN, LOOP_PATTERNS, pdl_renames, python_patterns, run, sample
from tests.external.support import OPT_22, needs_22
from tests.support import CORPUS, corpus_files, needs_corpus, writer_of


def found(trace):
    return [(each.kind, each.step, each.patterns) for each in convergence_findings(trace)]


def test_two_patterns_that_undo_each_other_are_named_at_the_step_that_closes_the_loop():
    trace = run(sample("endless-loop"), patterns=LOOP_PATTERNS, max_steps=12)
    assert [(each.kind, each.step) for each in trace.findings] == [("loop", 2), ("limit", 12)]
    assert trace.findings[0].patterns == ("prefer_less", "prefer_greater")


def test_a_loop_leaves_out_the_pattern_that_led_into_it(tmp_path):
    patterns = pdl_renames(
        tmp_path,
        enter=("arith.subi", "arith.shli"),
        one=("arith.shli", "arith.shrui"),
        two=("arith.shrui", "arith.shrsi"),
        three=("arith.shrsi", "arith.shli"),
    )
    assert found(run(CHAIN, patterns=patterns, max_steps=20)) == [("loop", 4, ("one", "two", "three"))]


def test_a_loop_is_found_under_the_unused_ops_that_it_leaves(tmp_path):
    body = """
def sub_to_add(op, rewriter):
    x, y = op.operands
    zero = make(rewriter, "arith.constant", [], x.type, value=ir.IntegerAttr.get(x.type, 0))
    negated = make(rewriter, "planted.negate", [zero.result, y], x.type)
    rewriter.replace_op(op, make(rewriter, "arith.addi", [x, negated.result], x.type))

def add_to_sub(op, rewriter):
    x, y = op.operands
    if getattr(y.owner, "name", "") != "planted.negate":
        return True
    rewriter.replace_op(op, make(rewriter, "arith.subi", [x, y.owner.operands[1]], x.type))
"""
    patterns = python_patterns(tmp_path, body, sub_to_add="arith.subi", add_to_sub="arith.addi")
    trace = run(CHAIN, patterns=patterns, max_steps=40)
    ((kind, _, names),) = found(trace)
    assert (kind, set(names)) == ("loop", {"sub_to_add", "add_to_sub"})
    assert "unused ops that pile up" in trace.findings[0].message


def test_a_pattern_that_reports_success_and_changes_nothing(tmp_path):
    trace = run(CHAIN, patterns=python_patterns(tmp_path, "def idle(op, rewriter): pass", idle="arith.muli"))
    assert found(trace) == [("no-change", 1, ("idle",))]
    assert [each.kind for each in trace.findings] == ["no-change", "limit"]
    assert trace.at(0).op(trace.findings[0].op).line == 3


def test_a_pattern_that_replaces_an_op_by_its_like_is_a_loop_of_one(tmp_path):
    trace = run(CHAIN, patterns=pdl_renames(tmp_path, again=("arith.muli", "arith.muli")), max_steps=9)
    assert found(trace) == [("loop", 1, ("again",))]


def test_endless_growth_names_the_pattern_that_feeds_itself(tmp_path):
    body = """
def grow(op, rewriter):
    x, y = op.operands
    wrapped = make(rewriter, "planted.wrap", [x], x.type)
    rewriter.replace_op(op, make(rewriter, "arith.muli", [wrapped.result, y], x.type))
"""
    trace = run(CHAIN, patterns=python_patterns(tmp_path, body, grow="arith.muli"), max_steps=30)
    assert found(trace) == [("limit", 1, ("grow",))]
    assert "steps 1 to 10 add 10 ops" in trace.findings[0].message


def test_a_pass_that_undoes_another_is_no_loop(tmp_path):
    there = pdl_renames(tmp_path, there=("arith.addi", "arith.shli"))
    (tmp_path / "other").mkdir()
    back = pdl_renames(tmp_path / "other", back=("arith.shli", "arith.addi"))
    trace = record(run(CHAIN, "cse"), Recipe(patterns=(there, back)))
    assert [step.name for step in trace.steps] == ["there", "back"]
    assert trace.findings == []


def test_a_rolled_back_conversion_and_a_lowering_cut_short_raise_no_alarm():
    assert found(run(sample("failed-conversion"), "tosa-to-linalg")) == []
    adds = "".join(f"  %{n + 1} = tosa.tanh %{n} : (tensor<4xf32>) -> tensor<4xf32>\n" for n in range(30))
    text = f"func.func @f(%0: tensor<4xf32>) -> tensor<4xf32> {{\n{adds}  return %30 : tensor<4xf32>\n}}\n"
    assert found(run(text, "tosa-to-linalg", max_steps=20)) == []


def random_walk(seed):
    """A trace of random edits to three ops, and each state in a form that has no ids."""
    chance, ids = random.Random(seed), iter(range(100, 10_000))
    arguments = (Value(3, "%a", "i32", 2), Value(4, "%b", "i32", 2))

    def new_op(name, operands):
        id = next(ids)
        return Op(id, name, 2, operands, (Value(next(ids), f"%{id}", "i32", id),))

    def state(ops):
        places = {op.results[0].id: -index for index, op in enumerate(ops)}
        return [(op.name, [places.get(value, value) for value in op.operands]) for op in ops]

    def tables(ops):
        end = Op(5, "t.return", 2, tuple(op.results[0].id for op in ops))
        order = [2, *(op.id for op in ops), 5]
        return {op.id: op for op in [*ops, end]}, dict(pairwise(order))

    ops = [new_op(f"t.{name}", (3, 4)) for name in "xyz"]
    records, links = tables(ops)
    history = State(1, records | {1: Op(1, "t.f", regions=((2,),))}, {2: Block(2, 1, arguments)}, dict(links))
    writer, states = writer_of(Trace(history, Source("random", ""))), [state(ops)]
    for _ in range(12):
        at = chance.randrange(3)
        old = ops[at]
        if chance.random() < 0.5:
            ops[at] = old.replace(operands=old.operands[::-1])
        else:
            ops[at] = new_op(f"t.{chance.choice('xy')}", old.operands)
        now, now_linked = tables(ops)
        changed = {id: now.get(id) for id in records | now if records.get(id) != now.get(id)}
        relinked = {
            id: now_linked.get(id) for id in links | now_linked if links.get(id) != now_linked.get(id)
        }
        writer.add_step(Delta(changed, {}, relinked), "pattern", 0, "edit", old.id)
        records, links = now, now_linked
        states.append(state(ops))
    return writer.read(), states


def test_the_loop_is_at_the_first_state_that_a_whole_comparison_has_seen_before():
    for seed in range(200):
        trace, states = random_walk(seed)
        expected = [step for step, state in enumerate(states) if state in states[:step]][:1]
        assert [each.step for each in convergence_findings(trace)] == expected, seed


@needs_corpus
@pytest.mark.parametrize("name", corpus_files())
def test_canonicalize_raises_no_alarm_on_the_corpus(name):
    if (CORPUS / name).stat().st_size > 400_000:
        pytest.skip("a large model takes too long to record")
    for written in open_paths([str(CORPUS / name)]).traces:
        assert convergence_findings(record(written, Recipe("canonicalize"))) == []


@needs_22
def test_a_complaint_of_the_parser_is_not_given_as_the_verifiers():
    """MLIR 22 folds the size into the type, as `memref<-1xf32>`."""
    text = """func.func @f(%m: memref<2xf32>) -> memref<?xf32> {
      %size = arith.constant -1 : index
      %r = memref.reinterpret_cast %m to offset: [0], sizes: [%size], strides: [1]
        : memref<2xf32> to memref<?xf32>
      return %r : memref<?xf32>
    }"""
    (invalid,) = [each for each in run(text, "canonicalize", tool=OPT_22).findings if each.kind == "invalid"]
    assert "leaves invalid IR: the parser refuses its text at `-1xf32" in invalid.message
    assert "verifier" not in invalid.message
