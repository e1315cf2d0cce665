"""The ends of recordings against real MLIR's unwatched runs."""

import re
import subprocess

import pytest

from irviz.engines.custom_syntax import print_step
from irviz.engines.pass_catalog import wheel_folder
from irviz.engines.recording import record
from irviz.engines.verification import VALID, verdict
from irviz.inputs.opening import open_paths
from irviz.trace import Recipe
from tests.engines.oracle import assert_matches_unwatched, assert_same_ir, recorded, reprinted, unwatched
from tests.engines.programs import MAIN_SAMPLES, padded, random_function, sample
from tests.support import CORPUS, corpus_files, needs_corpus


@pytest.mark.parametrize("name", MAIN_SAMPLES)
def test_a_sample_starts_as_its_input_and_ends_as_iree_opt_does(name):
    modules, recipe = sample(name)
    traces = [record(module, recipe) for module in modules]
    for trace in traces:
        assert_matches_unwatched(trace, trace.source.text)
        assert not trace.findings
    assert any(trace.steps for trace in traces)


@pytest.mark.parametrize("name", ["concat", "tosa-to-linalg", "loops"])
def test_printed_steps_read_back_as_the_same_ir(name):
    modules, recipe = sample(name)
    for trace in (record(module, recipe) for module in modules):
        for step in range(len(trace.steps) + 1):
            text, found = print_step(trace, step)
            assert found == VALID
            assert '"func.func"' not in text, "it fell back to generic form"
            assert_same_ir(trace.at(step), text)


@pytest.mark.parametrize("seed", range(100, 104))
@pytest.mark.parametrize("padding", [0, 410])
def test_random_programs_end_as_iree_opt_does(seed, padding):
    text = padded(random_function(seed), padding)
    trace = recorded(text, "cse,convert-scf-to-cf,canonicalize,iree-convert-to-llvm")
    assert_matches_unwatched(trace, text)
    for step in trace.steps:
        if step.projected:
            reason = verdict(trace, step.number).reason
            assert "undeclared" not in reason
            assert "dominate" not in reason


@pytest.mark.parametrize(
    "text",
    [
        '"a.b"() {x = distinct[0]<1 : i32>, y = distinct[1]<1 : i32>, z = distinct[0]<1 : i32>} : () -> ()',
        '%0 = "a.b"() {"odd name" = "q\\22\\0A", unit} : () -> !a.t<\n  two lines>\n'
        '"a.c"(%0) : (!a.t<\n  two lines>) -> ()',
        '"a.b"() <[1, 2]> ({\n^bb0:\n}, {\n}) : () -> ()',
        '%a, %b:2 = "a.b"() : () -> (i1, i2, () -> i3)\n%f = "a.c"(%b#1, %a) : (() -> i3, i1) -> (() -> i3)',
        '%w = arith.constant dense_resource<w> : tensor<1xf32>\n"a.b"(%w) : (tensor<1xf32>) -> ()\n'
        '{-#\n  dialect_resources: { builtin: { w: "0x040000000000803F" } }\n#-}',
    ],
)
def test_odd_ir_survives_recording(text):
    assert_matches_unwatched(recorded(text, "cse"), text)


def test_inlining_keeps_names_that_would_clash_apart():
    text = """func.func private @twice(%x: i32) -> i32 {
      %0 = arith.muli %x, %x : i32
      return %0 : i32
    }
    func.func @main(%x: i32) -> i32 {
      %0 = call @twice(%x) : (i32) -> i32
      %1 = arith.subi %0, %x : i32
      %2 = call @twice(%1) : (i32) -> i32
      return %2 : i32
    }"""
    assert_matches_unwatched(recorded(text, "inline"), text)


def parsed_modules(file):
    modules = open_paths([str(CORPUS / file)]).traces
    replies = reprinted([module.source.text for module in modules])
    return [module for module, (_, problems) in zip(modules, replies, strict=True) if not problems]


@needs_corpus
@pytest.mark.parametrize("file", corpus_files())
def test_corpus_modules_end_as_iree_opt_does(file):
    recipe = Recipe("canonicalize,cse")
    for module in parsed_modules(file):
        trace = record(module, recipe)
        if trace.error:
            assert unwatched(module.source.text, recipe) is None
        else:
            assert_matches_unwatched(trace, module.source.text)
            assert not trace.findings


@needs_corpus
def test_the_pack_and_unpack_tests_step():
    recipe = Recipe(patterns=("tensor.fold_into_pack_and_unpack",))
    traces = [
        record(module, recipe) for module in parsed_modules("llvm/Tensor/fold-into-pack-and-unpack.mlir")
    ]
    assert (len(traces), sum(bool(trace.steps) for trace in traces)) == (38, 27)
    for trace in traces:
        assert_matches_unwatched(trace, trace.source.text)


@needs_corpus
def test_resnet_steps_through_fusion():
    (module,) = parsed_modules("imex/Models/Resnet-50/resnet-50-linalg.mlir")
    trace = record(module, Recipe("linalg-generalize-named-ops,linalg-fuse-elementwise-ops,canonicalize"))
    assert_matches_unwatched(trace, module.source.text)
    assert "FuseElementwiseOps" in {step.name for step in trace.steps}


@needs_corpus
def test_sdxl_ends_as_iree_opt_does_with_each_step_in_its_own_pass():
    (module,) = open_paths([str(CORPUS / "sdxl-scripts/sdxl_fp16_unet.mlir")]).traces
    trace = record(module, Recipe("torch-to-iree"))
    assert trace.error is None
    assert_same_ir(trace.at(len(trace.steps)), unwatched(module.source.text, trace.recipe))
    assert {trace.pass_name(step) for step in trace.steps if step.name == "ConvertAtenMmOp"} == {
        "convert-torch-to-linalg"
    }


def test_the_passes_are_those_that_the_compiler_says_it_ran():
    text = """func.func @f(%x: !torch.vtensor<[4],f32>) -> !torch.vtensor<[4],f32> {
      %t = torch.aten.tanh %x : !torch.vtensor<[4],f32> -> !torch.vtensor<[4],f32>
      return %t : !torch.vtensor<[4],f32>
    }"""
    command = [
        wheel_folder() / "iree-opt",
        "--torch-to-iree",
        "--mlir-print-ir-before-all",
        "--mlir-disable-threading",
    ]
    log = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stderr
    trace = recorded(text, "torch-to-iree")
    assert [run.name for run in trace.passes] == re.findall(r"IR Dump Before \S+?:? \(?([\w-]+)", log)
    assert {trace.passes[run.parent].name for run in trace.passes if run.parent >= 0} == {"inline"}
