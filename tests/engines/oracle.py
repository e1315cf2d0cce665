"""Comparing traces with what real MLIR does when nobody watches."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from irviz.engines.building.builder import TraceBuilder
from irviz.engines.catalog import wheel_folder
from irviz.engines.embedded import client
from irviz.engines.pattern_sources import set_script
from irviz.engines.recording import record
from irviz.inputs.opening import open_text
from irviz.ir import Delta
from irviz.text.printer import generic_text
from irviz.trace import Recipe
from irviz.trace.validation import Validator
from tests.engines.live_walk import module_digest
from tests.support import ROOT


def recorded(text, pipeline="", **recipe):
    return record(open_text(text, "test.mlir").traces[0], Recipe(pipeline, **recipe))


def unwatched(text, recipe=None):
    """What `iree-opt` makes of the text, or None if it fails."""
    passes = []
    with tempfile.TemporaryDirectory() as folder:
        if recipe and recipe.patterns:
            script = Path(folder, "script.mlir")
            script.write_text(set_script(recipe.patterns))
            passes += [
                f"--transform-preload-library=transform-library-paths={script}",
                "--transform-interpreter",
            ]
        if recipe and recipe.pipeline:
            passes.append(f"--pass-pipeline={client.ask('resolve', pipeline=recipe.pipeline)['pipeline']}")
        command = [
            wheel_folder() / "iree-opt",
            "--allow-unregistered-dialect",
            "--mlir-print-op-generic",
            *passes,
        ]
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=300)
    return done.stdout if done.returncode == 0 else None


def assert_same_ir(module, text):
    (ours, problems), (theirs, _) = client.reprint([generic_text(module), text], custom=True)
    assert not problems
    assert ours == theirs


def assert_consistent(trace):
    history = trace.history
    validator = Validator(history.root)
    for delta in (Delta(history.ops.initial, history.blocks.initial, history.links.initial), *history.deltas):
        validator.check(delta)


def assert_matches_unwatched(trace, text):
    assert trace.error is None
    assert_consistent(trace)
    assert_same_ir(trace.at(0), text)
    assert_same_ir(trace.at(len(trace.steps)), unwatched(text, trace.recipe))


def inexact_steps(runs):
    """For each (text, pipeline, small scope): its trace, and the steps that the live IR never was."""
    command = [sys.executable, "-m", "tests.engines.live_walk"]
    done = subprocess.run(
        command, input=json.dumps(runs), stdout=subprocess.PIPE, text=True, check=True, cwd=ROOT
    )
    for (text, *_), (events, states) in zip(runs, json.loads(done.stdout), strict=True):
        builder = TraceBuilder(open_text(text, "test.mlir").traces[0])
        builder.feed([json.loads(line) for line in events.splitlines()])
        trace = builder.finish()
        steps = [step for step in trace.steps if not step.projected]
        yield trace, [step.number for step in steps if module_digest(trace.at(step.number)) not in states]
