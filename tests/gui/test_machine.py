"""The window starts few compilers, however fast it is asked to, and says what the machine lacks."""

import errno
import tempfile
import threading

import pytest
from PySide6.QtWidgets import QMessageBox

from irviz.engines.embedded import client
from irviz.gui import event_loop
from irviz.gui.event_loop import UnexpectedError
from irviz.gui.jobs import JobRunner
from irviz.gui.state import pipeline_runs
from tests.gui.driving import FOLDING, hurry, settle


@pytest.fixture
def started(monkeypatch):
    """The recordings that are begun."""
    begun, build = [], pipeline_runs.build_in_child
    monkeypatch.setattr(pipeline_runs, "build_in_child", lambda *given: begun.append(None) or build(*given))
    return begun


@pytest.mark.parametrize("keys", [["Ctrl+R"], ["Alt+Down", "Alt+Down", "Alt+Up"], ["F5"]], ids=str)
def test_a_held_key_starts_few_compilers(open_tab, window, qtbot, started, keys):
    tab = open_tab("// -----\n".join([FOLDING] * 30))
    client.shut_down()
    started.clear()
    for key in (keys * 26)[:26]:
        hurry(key)
        qtbot.wait(5)
    settle(qtbot, window)
    assert tab.session.trace.steps and not tab.session.trace.error
    assert 1 <= len(started) <= 4


def test_many_tabs_take_turns(window, qtbot, monkeypatch):
    running, counts, gate, real = [], [], threading.Event(), pipeline_runs.build_in_child

    def record(*arguments, **options):
        running.append(None)
        counts.append(len(running))
        gate.wait(60)
        running.pop()
        return real(*arguments, **options)

    monkeypatch.setattr(pipeline_runs, "build_in_child", record)
    for number in range(pipeline_runs.MOST_COMPILERS + 1):
        window.open_text(FOLDING, f"{number}.mlir")
    try:
        qtbot.waitUntil(
            lambda: any("Waiting" in tab.pipeline_runs.runner.message for tab in window.open_tabs),
            timeout=30_000,
        )
    finally:
        gate.set()
    qtbot.waitUntil(lambda: all(tab.pipeline_runs.recordings for tab in window.open_tabs), timeout=60_000)
    assert max(counts) == pipeline_runs.MOST_COMPILERS


def test_a_missing_temporary_folder_is_a_notice(open_tab, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    monkeypatch.setenv("XDG_STATE_HOME", __file__)
    notice = open_tab(FOLDING).session.notices["outcome"]
    assert notice.severity == "error"
    assert "TMPDIR" in notice.text


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (MemoryError(), "not enough memory"),
        (OSError(errno.ENOSPC, "No space left on device"), "free some space"),
    ],
)
def test_a_shortage_is_told_once_and_is_no_bug(open_tab, window, qtbot, error, words):
    def fail(job):
        raise error

    tab = open_tab(FOLDING)
    tab.runner.start(fail, print)
    settle(qtbot, window)
    assert words in tab.session.notices["job"].text
    with qtbot.captureExceptions() as raised:  # no pane shows this runner's failures
        JobRunner(tab).start(fail, print)
        settle(qtbot, window)
    for _ in range(2):
        event_loop.report(window, raised[0][1])
    assert [words in box.text() for box in window.findChildren(QMessageBox)] == [True]
    assert not window.findChildren(UnexpectedError)
