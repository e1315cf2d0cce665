"""What steps say about themselves."""

import pytest

from irviz.build.builder import TraceBuilder
from irviz.build.events import EventFile
from irviz.engines import recorder
from irviz.engines.custom_syntax import fetch_syntax
from irviz.engines.embedded import client
from irviz.engines.verification import VALID, verdict
from irviz.inputs.opening import open_text
from irviz.store.database import Store
from irviz.text.printer import listing
from tests.engines.oracle import assert_consistent, assert_same_ir, recorded

ARITHMETIC = """func.func @f(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %unused = arith.muli %x, %x : i32
  %same = arith.addi %x, %zero : i32
  %swapped = arith.addi %one, %same : i32
  %again = arith.addi %swapped, %one : i32
  return %again : i32
}"""
TOSA = """func.func @f(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %sum = tosa.add %a, %b : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %size = tosa.abs %sum : (tensor<4xf32>) -> tensor<4xf32>
  return %size : tensor<4xf32>
}"""
TORCH = """func.func @f(%x: !torch.vtensor<[4],f32>) -> !torch.vtensor<[4],f32> {
  %t = torch.aten.tanh %x : !torch.vtensor<[4],f32> -> !torch.vtensor<[4],f32>
  %e = torch.aten.exp %t : !torch.vtensor<[4],f32> -> !torch.vtensor<[4],f32>
  return %e : !torch.vtensor<[4],f32>
}"""


def named(module, name):
    return [op for op in module.walk() if op.name == name]


def captions(trace):
    return [(step.kind, trace.caption(step.number)) for step in trace.steps]


def test_every_feature_of_the_recorder_passes_its_self_test():
    assert client.fit() == recorder.Fit()


def test_each_dead_op_fold_and_pattern_is_a_step():
    assert captions(recorded(ARITHMETIC))[:5] == [
        ("dead", "dead arith.muli"),
        ("fold", "fold arith.addi"),
        ("dead", "dead arith.constant"),
        ("fold", "fold in place arith.addi"),
        ("pattern", "AddIAddConstant on arith.addi"),
    ]


def test_a_step_knows_what_replaced_what():
    trace = recorded(ARITHMETIC)
    fold = trace.step(2)
    before = trace.at(1)
    assert [(before.find_value(old).name, before.find_value(new).name) for old, new in fold.replaced] == [
        ("%same", "%x")
    ]
    assert [before.op(id).line for id in fold.changes.erased + fold.changes.modified] == [5, 6]
    assert trace.pass_name(fold) == "canonicalize"


def test_untouched_ops_keep_their_text_and_rewired_ones_follow():
    trace = recorded(ARITHMETIC)
    lines = [line.text for line in listing(trace.at(2))]
    assert "%one = arith.constant 1 : i32" in lines
    assert "%swapped = arith.addi %one, %x : i32" in lines


def test_new_ops_get_custom_syntax_under_their_own_names():
    trace = recorded(ARITHMETIC)
    last = len(trace.steps)
    fetch_syntax(trace, last)
    (constant,), (addition,) = named(trace.at(last), "arith.constant"), named(trace.at(last), "arith.addi")
    assert trace.spelling(addition, last) == (
        f"{addition.results[0].name} = arith.addi %x, {constant.results[0].name} : i32",
    )


def test_a_dead_op_goes_in_one_step_with_all_it_holds():
    trace = recorded("""func.func @f(%c: i1, %x: i32) {
      %r = scf.if %c -> i32 {
        %y = arith.muli %x, %x : i32
        scf.yield %y : i32
      } else {
        scf.yield %x : i32
      }
      return
    }""")
    assert captions(trace) == [("dead", "dead scf.if")]
    assert len(trace.step(1).changes.erased) == 4


def test_a_pass_without_patterns_is_one_step_and_an_idle_one_none():
    text = ARITHMETIC.replace("constant 0", "constant 1")
    trace = recorded(text, "cse,cse")
    assert captions(trace) == [("pass", "cse")]
    assert [run.name for run in trace.passes] == ["cse", "cse"]


def test_failed_attempts_keep_their_reasons():
    trace = recorded(ARITHMETIC)
    reasons = {each.reason for each in trace.attempts if each.outcome == "failed"}
    assert any("operand" in reason for reason in reasons)
    applied = [(each.pattern, each.after_step + 1) for each in trace.attempts if each.outcome == "applied"]
    assert applied == [(step.name, step.number) for step in trace.steps if step.kind == "pattern"]


def test_a_conversion_goes_one_source_op_at_a_time():
    trace = recorded(TOSA, "tosa-to-linalg")
    assert [(step.projected, trace.op_near(step.root, step.number).name) for step in trace.steps] == [
        (True, "tosa.add"),
        (True, "tosa.abs"),
    ]
    halfway = trace.at(1)
    assert not named(halfway, "tosa.add")
    assert halfway.defining_op(named(halfway, "tosa.abs")[0].operands[0]).name == "linalg.generic"


def test_a_projection_bridges_changed_types_with_a_cast():
    trace = recorded(TORCH, "convert-torch-to-linalg")
    halfway = trace.at(1)
    cast = halfway.defining_op(named(halfway, "torch.aten.exp")[0].operands[0])
    assert cast.name == "builtin.unrealized_conversion_cast"
    assert halfway.operand_types(cast) == ["tensor<4xf32>"]
    assert verdict(trace, 1) == VALID
    assert verdict(trace, 2) == VALID


def test_a_failed_conversion_keeps_its_steps_and_adds_the_rollback():
    names = 'operator_name = "x", domain_name = "y", implementation_attrs = ""'
    illegal = f'  %bad = "tosa.custom"(%size) <{{{names}}}> : (tensor<4xf32>) -> tensor<4xf32>\n'
    text = TOSA.replace("  return", illegal + "  return")
    trace = recorded(text, "tosa-to-linalg")
    assert trace.step(1).projected
    assert trace.steps[-1].name == "conversion rolled back"
    assert_same_ir(trace.at(len(trace.steps)), text)
    (finding,) = trace.findings
    assert (finding.kind, trace.at(0).op(finding.op).name) == ("failed", "tosa.custom")
    assert trace.problems[0].line == 4


def test_disabling_a_pattern_holds_in_both_drivers():
    assert "pattern" not in {step.kind for step in recorded(ARITHMETIC, disabled=("AddIAddConstant",)).steps}
    trace = recorded(TOSA, "tosa-to-linalg", disabled=("PointwiseConverter<tosa::AbsOp>",))
    assert "failed to legalize operation 'tosa.abs'" in trace.error


def test_skipping_leaves_out_one_application_only():
    text = ARITHMETIC + "\n" + ARITHMETIC.replace("@f", "@g")
    first, _ = (step.number for step in recorded(text).steps if step.kind == "pattern")
    trace = recorded(text, skipped=(first,))
    assert [trace.op_near(step.root, step.number).line for step in trace.steps if step.kind == "pattern"] == [
        16
    ]


def test_a_dead_op_cannot_be_skipped():
    assert "can't be skipped" in recorded(ARITHMETIC, skipped=(1,)).error


@pytest.mark.parametrize(("text", "pipeline"), [(ARITHMETIC, "canonicalize"), (TOSA, "tosa-to-linalg")])
def test_the_step_limit_cuts_exactly(text, pipeline):
    whole = recorded(text, pipeline)
    cut = recorded(text, pipeline, max_steps=1)
    assert (captions(cut), [each.kind for each in cut.findings], cut.error) == (
        captions(whole)[:1],
        ["limit"],
        None,
    )
    assert not recorded(text, pipeline, max_steps=len(whole.steps)).findings


def test_a_stream_cut_off_anywhere_still_gives_a_sound_trace(tmp_path):
    events = tmp_path / "events"
    events.touch()
    client.ask(
        "record", text=TORCH, pipeline="convert-torch-to-linalg,canonicalize", patterns=[],
        library=str(recorder.library()), settings=recorder.settings(events, is_input_known=True),
        working_folder=str(tmp_path),
    )  # fmt: skip
    data = events.read_bytes()
    chunks = EventFile(lambda size, start: data[start : start + size]).read(is_finished=True)
    stream = [event for _, chunk in chunks for event in chunk if event[0] != "compiler"]
    lengths = set()
    for end in range(len(stream) + 1):
        builder = TraceBuilder(Store.temporary(), open_text(TORCH, "cut.mlir").traces[0])
        builder.feed(stream[:end])
        trace = builder.finish("crashed")
        assert_consistent(trace)
        lengths.add(len(trace.steps))
    assert len(lengths) > 5


def test_what_a_fold_does_silently_is_part_of_the_fold():
    trace = recorded("""func.func @f(%a: vector<8xf32>) -> f32 {
      %all = vector.constant_mask [8] : vector<8xi1>
      %r = vector.mask %all { vector.reduction <add>, %a : vector<8xf32> into f32 } : vector<8xi1> -> f32
      return %r : f32
    }""")
    assert ("fold", "fold vector.mask") in captions(trace)
    assert "other" not in {step.kind for step in trace.steps}
    assert not trace.findings


def test_a_pattern_s_new_values_are_numbered_in_order():
    trace = recorded(ARITHMETIC)
    made = [trace.at(5).op(id) for id in trace.step(5).changes.inserted]
    names = [op.results[0].name for op in trace.at(5).walk() if op in made]
    assert names == ["%0", "%1"]


def test_a_conversion_that_changes_nothing_ends_and_later_passes_keep_their_own_steps():
    trace = recorded(ARITHMETIC, "lower-affine,cse,lower-affine,canonicalize")
    names = ["lower-affine", "cse", "lower-affine", "canonicalize"]
    assert [(run.name, run.parent) for run in trace.passes] == [(name, -1) for name in names]
    assert list(dict.fromkeys(map(trace.pass_name, trace.steps))) == ["cse", "canonicalize"]
    assert not any(step.projected for step in trace.steps)
