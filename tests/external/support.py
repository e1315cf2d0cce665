"""Real tools to test against, and their unwatched output as the oracle."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from irviz.engines import pass_catalog
from irviz.engines.recording import record
from irviz.inputs.opening import open_paths, open_text
from irviz.text.printer import generic_text
from irviz.trace import Recipe
from tests.support import BIN, irviz

HERE = Path(__file__).resolve().parent
OPT_22, OPT_19 = "mlir-opt-22", "mlir-opt-19"
LLVM_22 = Path("/usr/lib/llvm-22")
# The first is the program itself, and the second a Python script that starts one.
IREE_OPT, IREE_COMPILE = pass_catalog.wheel_folder() / "iree-opt", BIN / "iree-compile"


def _needs(is_there, packages):
    """In CI these tests must run, so there a missing tool makes them fail."""
    return pytest.mark.skipif(not (is_there or os.environ.get("CI") == "true"), reason=f"needs {packages}")


needs_22 = _needs(shutil.which(OPT_22), "mlir-22-tools")
needs_19 = _needs(shutil.which(OPT_19), "mlir-19-tools")
needs_headers = _needs(
    shutil.which(OPT_22)
    and shutil.which("c++")
    and all((LLVM_22 / "include" / each).exists() for each in ("mlir/IR/Action.h", "llvm/ADT/StringRef.h")),
    "g++, mlir-22-tools, libmlir-22-dev and llvm-22-dev",
)
each_version = pytest.mark.parametrize(
    "tool", [pytest.param(OPT_22, marks=needs_22), pytest.param(OPT_19, marks=needs_19)]
)


def read(text):
    return open_text(text, "input.mlir").traces[0]


def recorded(text, tool, pipeline="", progress=None, **options):
    return record(read(text), Recipe(pipeline, tool=str(tool), **options), progress)


def captions(trace):
    return [trace.caption(step.number) for step in trace.steps]


def unwatched(tool, text, *flags):
    """What the tool prints with no recorder in it, or None if it fails."""
    command = [tool, "--allow-unregistered-dialect", "--mlir-disable-threading", *flags]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=300)
    return done.stdout if done.returncode == 0 else None


def assert_ends_as_unwatched(trace, tool, pipeline, *arguments):
    assert trace.error is None
    expected = unwatched(tool, trace.source.text, *arguments, f"--pass-pipeline=builtin.module({pipeline})")
    assert expected is not None
    assert unwatched(tool, generic_text(trace.at(len(trace.steps))), *arguments) == expected


def script(folder, name, body):
    """A tool that is a shell script."""
    path = folder / name
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def run(*command, stdin=None, **options):
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300, **options)


def outcome(done):
    return done.returncode, done.stdout, done.stderr


def watch(*command, options=(), **settings):
    """Run `irviz record` in the current folder. Returns the finished process, and the modules it saved."""
    file = Path("run.irtrace")
    file.unlink(missing_ok=True)
    done = irviz("record", "-o", file, *options, "--", *command, **settings)
    return done, open_paths([str(file)]).traces if file.exists() else []


def watch_unharmed(*command, **settings):
    """The modules of a command that succeeds, and prints what it does unwatched."""
    done, traces = watch(*command, **settings)
    assert done.returncode == 0, done.stderr
    assert outcome(done) == outcome(run(*command, **settings))
    return traces


def with_variables(**variables):
    return {**os.environ, **variables}


def new_name(tool):
    """A link to the tool in the current folder. irviz checks each path once, so it checks this one anew."""
    link = Path(Path(tool).name).absolute()
    link.symlink_to(shutil.which(tool))
    return link
