"""The Qt application that fonts need, for a program that has not made one."""

import atexit
import threading

from PySide6.QtWidgets import QApplication


def start_qt() -> None:
    if QApplication.instance():
        return
    if threading.current_thread() is threading.main_thread():
        _offscreen_application()
    else:
        _start_on_a_lasting_thread()


def _offscreen_application() -> QApplication:
    """It is the widgets' kind, because a process can only ever have one."""
    return QApplication(["irviz", "-platform", "offscreen"])


def _start_on_a_lasting_thread() -> None:
    """Qt crashes at exit unless the thread that made the application ends it, and a worker may be gone."""
    started, exiting = threading.Event(), threading.Event()

    def keep() -> None:
        try:
            application = _offscreen_application()
        finally:
            started.set()
        exiting.wait()
        application.shutdown()

    def stop() -> None:
        exiting.set()
        keeper.join()

    keeper = threading.Thread(target=keep, name="irviz-qt", daemon=True)
    keeper.start()
    atexit.register(stop)
    started.wait()
