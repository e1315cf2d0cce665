"""The recorder as a header in a compiler of one's own, and the files that it writes."""

import os
import subprocess

import pytest

from irviz.engines.external import plugin, programs
from irviz.engines.external.settings import Tool
from irviz.engines.recording import record
from irviz.engines.respelling import print_step
from irviz.errors import IrvizError
from irviz.inputs.opening import open_paths
from irviz.progress import Progress
from irviz.text.printer import generic_text
from irviz.trace import Recipe
from tests.external.support import HERE, OPT_22, captions, needs_22, script, unwatched
from tests.external.support import recorded as recorded_with
from tests.external.test_recorder import ARITHMETIC, CONCATS, chain
from tests.support import ROOT

pytestmark = needs_22


@pytest.fixture
def plugin_flag():
    return plugin.recorder_for(programs.locate(Tool(OPT_22), Progress()), Progress()).flags[0]


def events_of(command, folder, text="", **environment):
    file = folder / "run.events"
    environment = {**os.environ, "IRVIZ_EVENTS": str(file), **environment}
    subprocess.run(command, input=text, text=True, capture_output=True, env=environment, timeout=300)
    return file


def test_a_compiler_with_one_line_added(toy_compiler, tmp_path):
    inputs = [tmp_path / "a.mlir", tmp_path / "b.mlir"]
    for file, text in zip(inputs, (CONCATS, ARITHMETIC), strict=True):
        file.write_text(text)
    concats, arithmetic = open_paths([str(events_of([toy_compiler, *inputs], tmp_path))]).traces
    assert captions(concats) == ["fold in place tosa.concat", "dead tosa.concat"]
    assert "%0 = tosa.concat %arg0, %arg0 {axis = 0 : i32}" in "".join(list(concats.at(0).walk())[2].text)
    last = print_step(arithmetic, len(arithmetic.steps))[0]
    assert unwatched(OPT_22, last) == unwatched(OPT_22, ARITHMETIC, "--canonicalize")
    assert captions(record(arithmetic, Recipe("canonicalize"))) == captions(arithmetic)

    unrecorded = subprocess.run([toy_compiler, inputs[0]], capture_output=True, text=True, check=True)
    assert unrecorded.stdout.strip() == unwatched(OPT_22, CONCATS, "--canonicalize").strip()


def test_the_manual_shows_the_tested_example():
    example = (HERE / "toy_compiler.cpp").read_text()
    shown = (ROOT / "docs" / "own-compiler.md").read_text().split("```cpp\n")[1].partition("```")[0]
    lines = [line.partition("//")[0].strip() for line in shown.splitlines()]
    assert "irviz::record(context);" in lines and all(line in example for line in lines)


def test_a_tool_with_the_recorder_in_it_needs_no_headers(plugin_flag, tmp_path):
    tool = script(tmp_path, "own-opt", f'exec {OPT_22} {plugin_flag} "$@"')
    trace = recorded_with(CONCATS, tool, llvm=str(tmp_path))
    assert trace.problems == [] and captions(trace)[0] == "fold in place tosa.concat"


def test_threads_are_stopped_in_an_opt(plugin_flag, tmp_path):
    text = "".join(CONCATS.replace("@f", f"@f{i}") for i in range(20))
    file = events_of([OPT_22, plugin_flag, "--pass-pipeline=any(func.func(canonicalize))"], tmp_path, text)
    [trace] = open_paths([str(file)]).traces
    assert captions(trace) == ["fold in place tosa.concat", "dead tosa.concat"] * 20


def test_a_top_op_that_is_no_module(plugin_flag, tmp_path):
    flags = ["--no-implicit-module", "--pass-pipeline=func.func(canonicalize)"]
    [trace] = open_paths([str(events_of([OPT_22, plugin_flag, *flags], tmp_path, CONCATS))]).traces
    assert trace.at(0).root.name == "func.func" and len(trace.steps) == 2
    assert unwatched(OPT_22, generic_text(trace.at(2))) == unwatched(OPT_22, CONCATS, "--canonicalize")


def test_the_limit_on_rewrites(plugin_flag, tmp_path):
    file = events_of([OPT_22, plugin_flag, "--canonicalize"], tmp_path, chain(9), IRVIZ_MAX_REWRITES="3")
    [trace] = open_paths([str(file)]).traces
    assert [step.kind for step in trace.steps].count("pattern") == 3
    assert "IRVIZ_MAX_REWRITES" in trace.problems[0].message


def test_a_file_cut_short_or_damaged(plugin_flag, tmp_path):
    file = events_of([OPT_22, plugin_flag, "--canonicalize"], tmp_path, chain(9))
    whole = file.read_bytes()
    file.write_bytes(whole[: whole.rindex(b'["replaced"') + 5])
    [trace] = open_paths([str(file)]).traces
    assert trace.steps and "stopped in pass canonicalize, while trying pattern AddIAddConstant" in trace.error
    for damaged, message in [
        (whole.replace(b'["text",3,', b'["text",-3,'), "damaged"),
        (whole.replace(b'["walked"]', b"rubbish"), "damaged"),
        (whole.partition(b"\n")[0] + b"\n", "ran no pass"),
    ]:
        file.write_bytes(damaged)
        with pytest.raises(IrvizError, match=message):
            open_paths([str(file)])
