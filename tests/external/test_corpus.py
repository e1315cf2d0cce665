"""Real files through real tools."""

import re

import pytest

from irviz.engines.recording import record
from irviz.inputs.opening import open_paths
from irviz.inputs.recipes import choose_recipe
from irviz.text.printer import generic_text
from irviz.trace import Recipe
from tests.external.support import (
    OPT_19,
    OPT_22,
    assert_ends_as_unwatched,
    captions,
    needs_19,
    needs_22,
    recorded,
    unwatched,
)
from tests.support import CORPUS, corpus_files, needs_corpus

pytestmark = needs_corpus

# MLIR 22 reads stray memory when it folds these: the result is a random number, or a crash.
UNDEFINED = re.compile("@from_elements_with_(vector_element_type|poison)|@no_crash_dim_of_ambiguous_subview")


def each_of(texts, *flags):
    """What mlir-opt-22 prints for each text, or None. One run will do if it takes them all."""
    marker = "// next text"  # the usual one also stands in some comments
    whole = unwatched(OPT_22, f"\n{marker}\n".join(texts), f"--split-input-file={marker}", *flags)
    if whole is not None:
        return [part.strip() for part in whole.split("// -----\n")]
    half = len(texts) // 2
    return each_of(texts[:half], *flags) + each_of(texts[half:], *flags) if half else [None]


@needs_22
@pytest.mark.parametrize("file", corpus_files())
def test_the_last_step_is_the_unwatched_output(file):
    written = [
        each for each in open_paths([str(CORPUS / file)]).traces if not UNDEFINED.search(each.source.text)
    ]
    outputs = each_of([trace.source.text for trace in written], "--canonicalize")
    parsed = [(trace, output) for trace, output in zip(written, outputs, strict=True) if output]
    traces = [record(trace, Recipe("canonicalize", tool=OPT_22)) for trace, _ in parsed]
    assert [(trace.source.line, trace.error) for trace in traces if trace.error or not trace.exact] == []
    if traces:
        last_steps = [generic_text(trace.at(len(trace.steps))) for trace in traces]
        for ours, (_, theirs) in zip(each_of(last_steps), parsed, strict=True):
            # Ours was read back once more, and MLIR 22 respells or refuses a few of its own outputs.
            assert ours == theirs or [ours] == each_of([theirs])


@needs_22
def test_concat_folds_are_separate_steps():
    nested = open_paths([str(CORPUS / "llvm/Tosa/fold_concats.mlir")]).traces[3]
    assert captions(record(nested, Recipe(tool=OPT_22))).count("fold in place tosa.concat") == 2


@needs_22
def test_the_run_lines_own_test_pass():
    document = open_paths([str(CORPUS / "llvm/Tensor/fold-into-pack-and-unpack.mlir")])
    trace = record(document.traces[0], choose_recipe(document, Recipe(tool=OPT_22))[0])
    assert trace.pass_name(trace.step(1)) == "test-linalg-transform-patterns"
    assert trace.step(1).name == "linalg::FoldUnpackWithExtractSliceOp"


@needs_19
def test_llama_converts_to_linalg():
    text = (CORPUS / "buddy-mlir/BuddyLlama/llama_annotation.mlir").read_text()
    trace = recorded(text, OPT_19, "tosa-to-linalg-named,tosa-to-linalg")
    assert sum(step.kind == "pattern" for step in trace.steps) == 1551
    assert_ends_as_unwatched(trace, OPT_19, "func.func(tosa-to-linalg-named,tosa-to-linalg)")
