"""The way in from the command line. It says why no window can open, where Qt would abort.

Qt is loaded only once it is known that there is a display.
"""

import ctypes
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from irviz.errors import IrvizError
from irviz.system_libraries import INSTALL_COMMAND
from irviz.trace import Recipe

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

WITHOUT_A_DISPLAY = """\
These commands need no window:
  irviz ops FILE                          list the operations
  irviz steps FILE                        list the rewrites
  irviz print FILE --step last            print the IR after a step
  irviz export FILE --step 1 -o step.png  draw a step's before and after"""


def run(
    inputs: list[str],
    recipe: Recipe,
    *,
    module: int | None = None,
    function: str | None = None,
    step: str | None = None,
    sources: Sequence[str] = (),
    versus_opt: str = "",
    theme: str | None = None,
    screenshot: str | None = None,
    **view: object,
) -> int:
    """Show the window until the user closes it, or until the screenshot is saved. Returns the exit status."""
    application = connect(offscreen_will_do=screenshot is not None)

    from irviz.gui.event_loop import run_window
    from irviz.gui.state.opening import Start
    from irviz.gui.state.place import LAST

    number = None if step is None else LAST if step == "last" else int(step)
    function = (function or "").removeprefix("@")
    start = Start(recipe, module, function, number, view, sources=sources, versus_opt=versus_opt)
    return run_window(application, inputs, start, theme, screenshot)


def connect(*, offscreen_will_do: bool) -> "QApplication":
    """Start Qt on the user's display. Raises IrvizError, or exits where Qt leaves no way back."""
    if sys.platform == "linux" and not os.environ.get("QT_QPA_PLATFORM"):
        displays = {"wayland": "WAYLAND_DISPLAY", "xcb": "DISPLAY"}
        platforms = [platform for platform, variable in displays.items() if os.environ.get(variable)]
        if offscreen_will_do:
            platforms.append("offscreen")
        if not platforms:
            raise _no_window("there is no display (neither DISPLAY nor WAYLAND_DISPLAY is set)")
        arguments = ["irviz", "-platform", ";".join(platforms)]
    else:
        arguments = ["irviz"]
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise _no_window(_missing_library(error)) from error

    def on_message(kind: QtMsgType, _context: object, _text: str) -> None:
        # Qt aborts as soon as this returns from a fatal message. Its warnings before that mislead.
        if kind == QtMsgType.QtFatalMsg:
            print(_no_window(_diagnose()), file=sys.stderr, flush=True)
            os._exit(1)

    if isinstance(running := QApplication.instance(), QApplication):
        return running
    qInstallMessageHandler(on_message)
    application = QApplication(arguments)
    qInstallMessageHandler(_without_chatter if application.platformName() == "offscreen" else None)
    return application


def _without_chatter(_kind: object, _context: object, text: str) -> None:
    if not text.startswith("This plugin does not support"):
        print(text, file=sys.stderr)


def _diagnose() -> str:
    from PySide6.QtCore import QLibraryInfo

    asked = os.environ.get("QT_QPA_PLATFORM", "")
    if asked not in ("", "xcb", "wayland"):
        return f"Qt cannot start the platform that QT_QPA_PLATFORM names, {asked!r}"
    uses_x11 = asked == "xcb" or (not asked and "DISPLAY" in os.environ)
    plugin, variable = ("xcb", "DISPLAY") if uses_x11 else ("wayland", "WAYLAND_DISPLAY")
    library = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", f"libq{plugin}.so")
    try:
        if library.exists():
            ctypes.CDLL(str(library))
    except OSError as error:
        return _missing_library(error)
    return f"the display does not answer ({variable}={os.environ.get(variable, '')})"


def _missing_library(error: Exception) -> str:
    return (
        f"Qt lacks a system library ({error}).\n"
        f"On Debian or Ubuntu, this installs all that it needs:\n  {INSTALL_COMMAND}"
    )


def _no_window(cause: str) -> IrvizError:
    return IrvizError(f"cannot open the window: {cause}\n{WITHOUT_A_DISPLAY}")
