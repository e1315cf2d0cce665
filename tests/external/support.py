"""Real tools to test against, and their unwatched output as the oracle."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from irviz.engines.recording import record
from irviz.inputs.opening import open_text
from irviz.text.printer import generic_text
from irviz.trace import Recipe

HERE = Path(__file__).resolve().parent
OPT_22, OPT_19 = "mlir-opt-22", "mlir-opt-19"
# Debian cannot install the headers of both versions, so this may name a folder with those of 19.
LLVM_19 = os.environ.get("IRVIZ_LLVM_19", "")


def _has(tool, prefix):
    headers = ("mlir/IR/Action.h", "llvm/ADT/StringRef.h")
    return (
        shutil.which(tool)
        and shutil.which("c++")
        and all(Path(prefix, "include", h).exists() for h in headers)
    )


# In CI these tests must run, so there a missing tool makes them fail.
needs_22 = pytest.mark.skipif(
    not (_has(OPT_22, "/usr/lib/llvm-22") or os.environ.get("CI") == "true"),
    reason="needs g++, mlir-22-tools, libmlir-22-dev and llvm-22-dev",
)
needs_19 = pytest.mark.skipif(
    not _has(OPT_19, LLVM_19 or "/usr/lib/llvm-19"),
    reason="needs g++, mlir-19-tools, and the headers of MLIR 19 installed or in IRVIZ_LLVM_19",
)
each_version = pytest.mark.parametrize(
    "tool", [pytest.param(OPT_22, marks=needs_22), pytest.param(OPT_19, marks=needs_19)]
)


def read(text):
    return open_text(text, "input.mlir").traces[0]


def recorded(text, tool, pipeline="", progress=None, **options):
    options.setdefault("llvm", LLVM_19 if tool == OPT_19 else "")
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
