"""Comparing traces with what real MLIR does when nobody watches."""

import subprocess
import tempfile
from pathlib import Path

from irviz.engines.embedded import client
from irviz.engines.embedded.engine import EmbeddedEngine
from irviz.engines.pass_catalog import wheel_folder
from irviz.engines.pattern_sources import set_script
from irviz.engines.recording import record
from irviz.inputs.opening import open_text
from irviz.ir import Delta, State
from irviz.progress import Progress
from irviz.store.format1 import Validator
from irviz.text.printer import generic_text
from irviz.trace import Recipe
from tests.support import delta_of


def recorded(text, pipeline="", **recipe):
    return record(open_text(text, "test.mlir").traces[0], Recipe(pipeline, **recipe))


def pass_flags(recipe, folder):
    """What makes an `*-opt` run the recipe. Its pattern sets go in a script in the folder."""
    passes = []
    if recipe.patterns:
        script = folder / "script.mlir"
        is_script = recipe.patterns[0].endswith(".mlir")
        script.write_text(Path(recipe.patterns[0]).read_text() if is_script else set_script(recipe.patterns))
        passes += [f"transform-preload-library{{transform-library-paths={script}}}", "transform-interpreter"]
    if recipe.pipeline:
        try:
            nested = client.ask("resolve", pipeline=recipe.pipeline)
        except client.RequestFailed:
            nested = recipe.pipeline
        passes.append(
            nested.removeprefix("builtin.module(")[:-1] if nested.startswith("builtin.") else nested
        )
    return [f"--pass-pipeline=builtin.module({','.join(passes)})"]


def unwatched(text, recipe):
    """What `iree-opt` makes of the text, or None if it fails."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--allow-unregistered-dialect", "--mlir-print-op-generic", *pass_flags(recipe, Path(folder))]
        command = [wheel_folder() / "iree-opt", *flags]
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=300)
    return done.stdout if done.returncode == 0 else None


def reprinted(texts):
    return EmbeddedEngine().reprint(texts, True, 60, Progress())


def assert_same_ir(module, text):
    (ours, problems), (theirs, _) = reprinted([generic_text(module), text])
    assert not problems
    assert ours == theirs


def assert_consistent(trace):
    validator, input = Validator(trace.history.root), State.of(trace.at(0))
    validator.check(Delta(input.ops, input.blocks, input.links))
    for step in range(len(trace.steps)):
        validator.check(delta_of(trace, step, step + 1))


def assert_matches_unwatched(trace, text):
    assert trace.error is None
    assert_consistent(trace)
    assert_same_ir(trace.at(0), text)
    assert_same_ir(trace.at(len(trace.steps)), unwatched(text, trace.recipe))
