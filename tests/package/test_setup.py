"""The Makefile, its scripts, and the samples and pictures that they rely on."""

import os
import re
import subprocess
import sys
import tomllib

import pytest

from irviz.inputs.opening import open_paths
from irviz.system_libraries import INSTALL_COMMAND
from scripts import system_packages
from tests.support import ROOT, SAMPLES, iree_opt

linux_only = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux needs packages or lacks a display"
)


def planned(*arguments, **variables):
    """The commands that make would run."""
    environment = {"PATH": os.environ["PATH"], **variables}
    command = ["make", "--dry-run", *arguments]
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True
    ).stdout


@linux_only
def test_make_run_opens_the_window_only_where_there_is_a_display():
    assert 'irviz "samples/concat.mlir"' in planned("run", DISPLAY=":7")
    assert re.findall(r"bin/irviz (\S+)", planned("run")) == ["steps", "export"]


@linux_only
def test_a_library_that_cannot_be_installed_is_named_in_one_command(monkeypatch, capsys):
    monkeypatch.setattr(system_packages, "LIBRARIES", {"libc.so.6": "libc6", "libabsent.so.9": "libabsent9"})
    monkeypatch.setattr(system_packages.os, "geteuid", lambda: 1000)
    monkeypatch.setattr(system_packages.shutil, "which", lambda tool: tool if tool == "apt-get" else None)
    assert system_packages.main() == 1
    assert "sudo apt-get install libabsent9 fontconfig fonts-dejavu-core" in capsys.readouterr().err


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.mlir")), ids=lambda path: path.name)
def test_a_sample_is_valid_and_says_what_to_run_and_watch(path):
    run_line, sentence = path.read_text().splitlines()[:2]
    assert run_line.startswith("// RUN: irviz steps %s -")
    assert sentence.startswith("// Watch ") and sentence.endswith(".")
    assert iree_opt(path.read_text(), "--split-input-file")
    assert [trace.problems for trace in open_paths([str(path)]).traces if trace.problems] == []


def test_every_picture_in_the_manual_has_a_command():
    pictures = ROOT / "docs" / "pictures"
    commands = tomllib.loads((pictures / "commands.toml").read_text())
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    shown = {
        name for page in pages for name in re.findall(r"pictures/([\w-]+\.(?:png|svg|gif))", page.read_text())
    }
    assert shown <= set(commands)
    assert {path.name for path in pictures.iterdir()} == {*commands, "commands.toml"}


@linux_only
def test_the_set_up_script_loads_with_nothing_installed():
    assert "-m scripts.system_packages" in planned("system-packages")
    code = "from scripts.system_packages import LIBRARIES; print(*LIBRARIES.values())"
    bare = subprocess.run([sys.executable, "-S", "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert "libxcb-icccm4" in bare.stdout
    assert bare.stdout.strip() in INSTALL_COMMAND
