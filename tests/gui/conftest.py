from pathlib import Path

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QMessageBox

from irviz.engines.builder_process import end_children
from irviz.engines.embedded import client
from irviz.gui.dialogs import questions
from irviz.gui.jobs import wait_for_jobs
from irviz.gui.panes.text import diff
from irviz.gui.state.opening import Start
from irviz.gui.window import MainWindow
from tests.gui.driving import child_processes, settle
from tests.support import SAMPLES


@pytest.fixture(scope="session")
def no_leaked_processes():
    """The compiler keeps idle processes for its next request, so they are counted once, at the end."""
    client.shut_down()
    end_children()
    before = child_processes()
    yield
    client.shut_down()
    end_children()
    assert child_processes() <= before


@pytest.fixture
def window(qtbot, qapp, tmp_path, monkeypatch, no_leaked_processes):
    """A main window with settings of its own. It fails the test if a job outlives it."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    monkeypatch.setattr(QMessageBox, "exec", lambda box: pytest.fail(f"unexpected question: {box.text()}"))
    monkeypatch.setattr("irviz.gui.panes.inspector.pane.PAUSE_MS", 1)
    monkeypatch.setattr(diff, "SPELLING_PAUSE_MS", 1)
    main = MainWindow("light")
    main.resize(1366, 768)
    main.show()
    main.activateWindow()
    qtbot.waitUntil(main.isActiveWindow)
    yield main
    main.shut_down()
    main.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    all_ended = wait_for_jobs(10)
    assert all_ended


@pytest.fixture
def open_tab(window, qtbot, tmp_path):
    """Opens a sample by name, a path, or a text saved as a file, and waits until it has been recorded.

    The lower panes are unfolded.
    """

    def open_tab(source, **start):
        if isinstance(source, str) and "\n" in source:
            (tmp_path / "input.mlir").write_text(source)
            source = tmp_path / "input.mlir"
        path = source if isinstance(source, Path) else SAMPLES / f"{source}.mlir"
        window.open_paths([str(path)], Start(**start))
        settle(qtbot, window)
        if window.tab:
            window.tab.bottom.unfold()
            settle(qtbot, window)
        return window.tab

    return open_tab


@pytest.fixture
def answers(monkeypatch):
    """What the user will say to each question, in turn."""
    queue = []
    monkeypatch.setattr(questions, "choose", lambda *_: queue.pop(0))
    monkeypatch.setattr(questions, "ask_where_to_save", lambda *_: queue.pop(0))
    yield queue
    assert not queue
