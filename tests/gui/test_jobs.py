import gc
import threading
import weakref

import pytest
import shiboken6
from PySide6.QtCore import QCoreApplication, QEvent, QObject

from irviz.errors import IrvizError
from irviz.gui.jobs import JobRunner, wait_for_jobs
from irviz.trace import Recipe
from tests.gui.driving import press, settle


def test_a_job_waits_for_the_one_that_it_cancelled(qtbot):
    owner, begun, gate, order = QObject(), threading.Event(), threading.Event(), []
    runner = JobRunner(owner)
    runner.start(lambda job: (begun.set(), gate.wait(10), order.append("first")), order.append)
    assert begun.wait(10)
    for name in ("second", "third"):
        runner.start(lambda job, name=name: order.append(name), lambda _: None)
        qtbot.wait(20)
    gate.set()
    qtbot.waitUntil(lambda: not runner.busy)
    assert order == ["first", "third"]


def test_a_superseded_job_is_cancelled_and_never_delivered(qtbot):
    owner, gate, results, cancelled = QObject(), threading.Event(), [], []
    runner = JobRunner(owner)
    begun = threading.Event()
    runner.start(
        lambda job: begun.set() or (gate.wait(10) and cancelled.append(job.cancelled)), results.append
    )
    assert begun.wait(10)
    runner.start(lambda job: "new", results.append)
    gate.set()
    wait_for_jobs(10)
    qtbot.waitUntil(lambda: not runner.busy)
    assert (results, cancelled) == (["new"], [True])


def test_early_results_and_messages_come_in_order_on_the_gui_thread(qtbot):
    def work(job):
        job.show_early(1)
        job.show_early(2)
        job.report("Halfway")
        gate.wait(10)
        return 3

    def take(result):
        results.append((result, threading.current_thread()))

    owner, gate, results = QObject(), threading.Event(), []
    runner = JobRunner(owner)
    runner.start(work, take, on_early=take)
    qtbot.waitUntil(lambda: runner.message == "Halfway")
    gate.set()
    qtbot.waitUntil(lambda: not runner.busy)
    assert results == [(number, threading.main_thread()) for number in (1, 2, 3)]


def test_a_failure_does_not_keep_what_the_work_held(qtbot):
    def work(job):
        held = Recipe()
        references.append(weakref.ref(held))
        raise IrvizError("no good")

    owner, references = QObject(), []
    runner = JobRunner(owner)
    with qtbot.waitSignal(runner.failed) as failure:
        runner.start(work, print)
    assert (failure.args[0].message, references[0]()) == ("no good", None)


def test_a_failure_that_no_pane_listens_for_reaches_the_window(qtbot):
    def work(job):
        raise IrvizError("no good")

    owner = QObject()
    with qtbot.captureExceptions() as raised:
        JobRunner(owner).start(work, print)
        qtbot.waitUntil(lambda: bool(raised))
    assert [error.message for _, error, _ in raised] == ["no good"]


def test_a_job_may_outlive_its_runner(qtbot, qapp):
    owner, gate, results = QObject(), threading.Event(), []
    JobRunner(owner).start(lambda job: gate.wait(10) and job.report("Still here"), results.append)
    owner.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gate.set()
    assert wait_for_jobs(10)
    qapp.processEvents()
    assert not results


@pytest.fixture
def garbage():
    """A function that lists what the collector has found so far, on whichever thread it ran."""

    def found():
        gc.collect()
        return gc.garbage

    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    yield found
    gc.set_debug(0)
    gc.garbage.clear()


def test_no_qt_object_is_left_for_the_collector_which_may_run_in_a_job(open_tab, window, qtbot, garbage):
    open_tab("transformer")
    for keys in ("Right Right R Right F W", "R E End", "Ctrl+W"):
        press(*keys.split())
        settle(qtbot, window)
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    objects = [each for each in garbage() if isinstance(each, QObject)]
    assert not window.open_tabs and gc.garbage
    assert not [each for each in objects if shiboken6.isValid(each) and shiboken6.ownedByPython(each)]


def test_a_closed_tab_frees_its_traces_without_the_collector(open_tab, window, qtbot):
    gc.disable()
    try:
        tab = open_tab("concat")
        for keys in ("Right R Right W R H Y", "Shift+P Shift+V V"):
            press(*keys.split())
            settle(qtbot, window)
        for index in range(tab.bottom.count()):
            tab.bottom.setCurrentIndex(index)
            settle(qtbot, window)
        histories = [weakref.ref(each.history) for each in (tab.session.trace, *tab.session.document.traces)]
        del tab
        window.close_tab(0)
        qtbot.waitUntil(lambda: not any(each() for each in histories))
    finally:
        gc.enable()
