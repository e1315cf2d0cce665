"""The steps so far survive the death of irviz, of its builder, or of the disk's room."""

import gc
import os
import pickle
import re
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from irviz.engines.builder_process import build_in_child, end_children
from irviz.engines.command_recording import Command
from irviz.engines.recording import record
from irviz.errors import IrvizError
from irviz.gui.state.command_runs import run_for_window
from irviz.inputs.command_launch import Launch
from irviz.inputs.opening import open_text
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.store.reader import pages_of
from irviz.store.saving import save
from irviz.text.printer import generic_text
from irviz.trace import Recipe
from tests.analysis.planted import CHAIN, additions, python_patterns
from tests.gui.driving import child_processes
from tests.support import BIN, SAMPLES, irviz, load

RENAMES_THEN_WAITS = """
def rename(op, rewriter):
    rewriter.replace_op(op, make(rewriter, "arith.ori", op.operands, op.result.type))

def wait(op, rewriter):
    import pathlib, time
    time.sleep(1)
    pathlib.Path(__file__).with_name("waiting").touch()
    time.sleep(60)
"""


@pytest.fixture
def patterns(tmp_path, monkeypatch):
    """They make one step of `CHAIN`, and then hang."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "chain.mlir").write_text(CHAIN)
    body = RENAMES_THEN_WAITS.replace("__file__", repr(str(tmp_path / "any")))
    return python_patterns(tmp_path, body, rename="arith.subi", wait="arith.addi")


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_has_the_first_step(trace):
    assert [step.name for step in trace.steps] == ["rename"]
    assert "arith.ori" in generic_text(trace.at(1))
    assert trace.error == "the recording was interrupted. Later steps are unknown"


IN_A_CHILD = """
import sys, functools
from irviz.engines import builder_process, recording
from irviz.inputs.opening import open_paths
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.trace import Recipe
written = open_paths(sys.argv[1:2]).traces[0]
work = functools.partial(recording.record, written, Recipe(patterns=(sys.argv[3],)))
builder_process.build_in_child(work, Store.for_recording(), Progress())
"""


@pytest.mark.parametrize(
    ("program", "ending"),
    [
        (("-m", "irviz", "steps"), signal.SIGKILL),
        (("-m", "irviz", "steps"), signal.SIGTERM),
        (("-c", IN_A_CHILD), signal.SIGKILL),
    ],
    ids=["killed", "terminated", "child"],
)
def test_the_next_irviz_recovers_a_recording_that_was_killed(patterns, tmp_path, program, ending):
    with subprocess.Popen([sys.executable, *program, tmp_path / "chain.mlir", "--patterns", patterns]) as run:
        try:
            wait_for(tmp_path / "waiting")
            assert irviz("ops", SAMPLES / "concat.mlir").stderr == ""  # it leaves a live one alone
        finally:
            run.send_signal(ending)
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4096, 4096))
    assert "is not saved yet" in irviz("ops", SAMPLES / "concat.mlir", preexec_fn=no_room).stderr
    note = irviz("ops", SAMPLES / "concat.mlir").stderr
    (path,) = re.findall(r"a recording was interrupted; its steps so far are in (.*chain-.*)", note)
    assert_has_the_first_step(*load(path))
    assert Path(path).parent.stat().st_mode & 0o077 == 0
    assert irviz("ops", SAMPLES / "concat.mlir").stderr == ""
    assert list((tmp_path / "state/irviz/recordings").iterdir()) == []


def test_a_finished_command_leaves_nothing(patterns, tmp_path):
    assert irviz("steps", tmp_path / "chain.mlir").returncode == 0
    assert list((tmp_path / "state/irviz/recordings").iterdir()) == []


def test_steps_are_read_while_they_come_and_outlive_their_builder(patterns, tmp_path):
    end_children()
    others, started = child_processes(), []

    def kill():
        wait_for(tmp_path / "waiting")
        while not started[0].steps:
            time.sleep(0.02)
        for pid in child_processes() - others:
            os.kill(pid, signal.SIGKILL)

    threading.Thread(target=kill, daemon=True).start()
    work = partial(record, open_text(CHAIN, "chain.mlir").traces[0], Recipe(patterns=(patterns,)))
    with pytest.raises(IrvizError, match="the process that builds the steps was killed"):
        build_in_child(work, Store.temporary(), Progress(), started.append)
    save(started, tmp_path / "saved.irtrace")
    assert_has_the_first_step(*load(tmp_path / "saved.irtrace"))


def test_a_store_that_runs_out_of_room_keeps_what_was_committed():
    gc.collect()  # removing another store would reopen this one's connection, without its limit
    store = Store.temporary()

    def fill_the_disk(_):
        ((pages,),) = store.query("PRAGMA page_count")
        store.query(f"PRAGMA max_page_count = {pages}")

    written = open_text(additions(2000), "sums.mlir").traces[0]
    trace = record(written, Recipe("canonicalize"), on_start=fill_the_disk, store=store)
    assert re.match("cannot write a temporary file for the trace: .*Later steps are unknown", trace.error)
    assert len(trace.steps) < 2000 and generic_text(trace.at(0)).count("arith.addi") == 2000


def test_a_commands_steps_outlive_their_builder(patterns, tmp_path):
    end_children()
    others = child_processes()

    def kill():
        wait_for(tmp_path / "waiting")
        for pid in child_processes() - others:
            os.kill(pid, signal.SIGKILL)

    (tmp_path / "sums.mlir").write_text(additions(3))
    line = f"'{BIN}/iree-opt' --canonicalize sums.mlir; sleep 3; touch waiting; sleep 60"
    threading.Thread(target=kill, daemon=True).start()
    with pytest.raises(IrvizError, match="was killed") as raised:
        run_for_window(Launch(Command(("sh", "-c", line)), str(tmp_path), {}), Progress())
    (trace,) = load(raised.value.message.partition("so far are in ")[2])
    assert [step.kind for step in trace.steps][:3] == ["fold"] * 3


def test_a_command_whose_trace_cannot_be_saved_is_recovered(patterns, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "sums.mlir").write_text(additions(3))
    line = f"'{BIN}/iree-opt' --canonicalize sums.mlir; rmdir out"
    done = irviz("record", "-o", "out/run.irtrace", "--", "sh", "-c", line, cwd=tmp_path)
    assert done.returncode == 1 and "will recover the steps" in done.stderr
    (trace,) = load(irviz("ops", SAMPLES / "concat.mlir").stderr.strip().partition("so far are in ")[2])
    assert trace.steps and not trace.error


def test_a_trace_whose_temporary_file_is_gone_is_an_error_in_the_child():
    trace = record(open_text(CHAIN, "chain.mlir").traces[0], Recipe("cse"), store=Store.temporary())
    shutil.rmtree(pages_of(trace).store.path.parent)
    with pytest.raises(IrvizError, match="has been removed; open the input again"):
        build_in_child(partial(record, trace, Recipe("cse")), Store.temporary(), Progress())


def test_a_pickle_outlives_its_store():
    trace = record(open_text(additions(2), "sums.mlir").traces[0], Recipe("canonicalize"))
    steps, pickled, path = list(trace.steps), pickle.dumps(trace), pages_of(trace).store.path
    del trace
    copy = pickle.loads(pickled)
    assert not path.exists() and list(copy.steps) == steps and not copy.stored


def test_a_termination_that_arrives_in_a_finalizer_still_ends_the_process():
    program = """
import signal, weakref
from irviz.progress import exit_on_termination
class Freed: ...
exit_on_termination()
freed = Freed()
references = [weakref.ref(freed, lambda _: signal.raise_signal(signal.SIGTERM)) for _ in range(2)]
try:
    del freed
    print("went on")
finally:
    print("cleaned up")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (143, "cleaned up\n", "")
