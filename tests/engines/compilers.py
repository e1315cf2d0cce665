"""The engines that every recording test runs on, and their runs under the witness."""

import contextlib
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from irviz.cli import main
from irviz.engines.pass_catalog import wheel_folder
from irviz.engines.recording import record
from irviz.engines.upgrading import spellings
from irviz.inputs.opening import open_text
from irviz.upgrades import NEWEST
from tests.engines.oracle import pass_flags
from tests.engines.witness import FILE, witnessed
from tests.support import load

EMBEDDED, COMMAND, OLD, NEW = "embedded", "record", "mlir-opt-19", "mlir-opt-22"


def on_engines(*engines):
    """Runs a test on these, or on all. A tool that is not installed is skipped."""

    def parameter(engine):
        is_missing = engine in (OLD, NEW) and not shutil.which(engine)
        return pytest.param(engine, marks=pytest.mark.skipif(is_missing, reason=f"no {engine}"))

    return pytest.mark.parametrize("engine", list(map(parameter, engines or (EMBEDDED, OLD, NEW, COMMAND))))


def tool_of(engine):
    return engine if engine in (OLD, NEW) else str(wheel_folder() / "iree-opt")


def recorded_and_witnessed(engine, text, recipe):
    """A trace and the checkpoints of another run; or None if the engine refuses the work, or crashes."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        command = [tool_of(engine), "--allow-unregistered-dialect", *pass_flags(recipe, Path(folder))]
        written = open_text(text, FILE).traces[0]
        if engine == COMMAND:
            Path(FILE).write_text(text)
            main(["record", "-o", "run.irtrace", "--", *command, FILE, "-o", "output.mlir"])
            trace = load("run.irtrace")[0] if Path("run.irtrace").exists() else None
            texts = [text]
        else:
            recipe = replace(recipe, tool="" if engine == EMBEDDED else engine, from_file=False)
            trace = record(written, recipe, offering=False)
            texts = (each for each, _ in spellings(written, engine, NEWEST if engine == EMBEDDED else None))
        if not (trace and trace.exact):
            return None
        if any(finding.kind == "crash" for finding in trace.findings):
            alone = (subprocess.run(command, input=each.encode(), capture_output=True) for each in texts)
            assert any(done.returncode < 0 for done in alone), "it crashes only when it is recorded"
            return None
        return trace, next(filter(None, (witnessed(command, each) for each in texts)))
