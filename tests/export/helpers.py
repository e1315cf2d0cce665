"""Traces to export, and the real programs that read what was exported."""

import json
import os
import re
import shutil
import subprocess
from functools import cache
from html import unescape
from xml.etree import ElementTree

import pytest

from irviz.engines.recording import record
from irviz.export.choosing import change_figure
from irviz.export.request import Request, format_of
from irviz.export.writing import write_figures
from irviz.inputs.opening import open_text
from irviz.trace import Recipe
from tests.support import SAMPLES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz's dot is not on PATH")
needs_poppler = pytest.mark.skipif(not shutil.which("pdftoppm"), reason="poppler-utils is not installed")

HOSTILE_NAME = "</script><b>&amp;{$x}'"
HOSTILE_MLIR = f"""
func.func @"{HOSTILE_NAME}"(%x: i32) -> i32 {{
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %odd = "odd.<i>&lt;"(%same) {{note = "</template><img src=x>\\22\\\\N"}} : (i32) -> i32
  return %odd : i32
}}
"""


def read(text, name="test.mlir"):
    return open_text(text, name).traces[0]


@cache
def recorded(text, name="test.mlir"):
    trace = record(read(text, name), Recipe("canonicalize"))
    assert trace.steps and not trace.error, trace.problems
    return trace


def concat_trace():
    """Four steps: a fold, a dead op, a fold, a dead op."""
    return recorded((SAMPLES / "concat.mlir").read_text().partition("// -----")[0], "concat.mlir")


def svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def chromium_command(profile, *flags):
    command = [
        CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
        "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
        f"--user-data-dir={profile}", *flags,
    ]  # fmt: skip
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # it won't start as root otherwise
    return command


def chromium(page, *flags):
    command = chromium_command(page.parent / "profile", *flags)
    return subprocess.run(
        [*command, page.as_uri()], capture_output=True, text=True, timeout=120, check=True
    ).stdout


def evaluate(page, script):
    """What the body of an async JavaScript function returns, when run at the end of this page."""
    probe = page.with_name("probe.html")
    report = "(value) => document.body.replaceChildren(Object.assign(document.createElement('p'), value))"
    probe.write_text(
        f"{page.read_text()}<script>(async () => {{ {script} }})().catch(String)"
        f".then((value) => ({{title: JSON.stringify(value)}})).then({report})</script>"
    )
    dom = chromium(probe, "--dump-dom", "--virtual-time-budget=5000")
    return json.loads(unescape(re.search(r'<p title="([^"]*)"', dom)[1]))


def step_figures(trace, steps, view):
    """Each step's before and after. Step 0 is the input's graph."""
    return [change_figure(trace, max(step - 1, 0), step, view) for step in steps]


def write(figures, path, progress=None, **options):
    return write_figures(figures, path, Request(format_of(path), step="all", **options), progress)
