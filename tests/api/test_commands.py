"""`irviz.record_command`."""

import shlex
from pathlib import Path

import pytest

import irviz
from irviz.inputs.command_launch import split_command
from tests.support import BIN, SAMPLES, iree_opt


def test_a_command_gives_its_traces_and_its_own_output(tmp_path):
    script = (
        f"{shlex.quote(str(BIN / 'iree-opt'))} concat.mlir --split-input-file $PASS; echo done >&2; exit 4"
    )
    run = irviz.record_command(["sh", "-c", script], cwd=SAMPLES, env={"PASS": "--canonicalize"})
    assert (run.status, run.stderr) == (4, b"done\n")
    assert run.stdout.decode() == iree_opt(
        (SAMPLES / "concat.mlir").read_text(), "--split-input-file", "--canonicalize"
    )
    trace = run.traces[0]
    expected = [step.name for step in irviz.record(SAMPLES / "concat.mlir", "canonicalize").steps]
    assert [step.name for step in trace.steps] == expected
    assert all(step.exact for step in trace.steps)
    run.save(tmp_path / "run.irtrace")
    saved = irviz.open(tmp_path / "run.irtrace")
    assert (saved.command, saved.name, saved.backtrace) == (("sh", "-c", script), trace.name, ())


def test_a_command_without_passes_says_why_and_has_nothing_to_save(tmp_path):
    run = irviz.record_command("WORD='a b' printenv WORD")
    assert (run.traces, run.status, run.stdout) == ((), 0, b"a b\n")
    assert "no pass ran" in run.problems[0]
    with pytest.raises(irviz.IrvizError, match="nothing to save: no pass ran"):
        run.save(tmp_path / "run.irtrace")


@pytest.mark.parametrize(
    ("line", "words", "variables"),
    [
        ("A=1 B='x y' run C=2", ("run", "C=2"), {"A": "1", "B": "x y"}),
        ("run \\\n  -p 'a|$b' \"c>d\" \\;", ("run", "-p", "a|$b", "c>d", ";"), {}),
        ("~/run a~", (f"{Path.home()}/run", "a~"), {}),
    ],
)
def test_a_line_is_split_as_a_shell_would(line, words, variables):
    assert split_command(line) == (words, variables)


@pytest.mark.parametrize("line", ["a | b", "a && b", "a $B", 'a "$B"', "a `b`", "a <b", "a\nb"])
def test_what_only_a_shell_could_do_is_refused(line):
    with pytest.raises(irviz.IrvizError, match="needs a shell"):
        irviz.record_command(line)
