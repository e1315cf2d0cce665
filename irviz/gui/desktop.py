"""The user's desktop: its editor, and on Linux its menu of applications, to which pip cannot add irviz."""

import re
import sys
from pathlib import Path

from platformdirs import user_data_path
from PySide6.QtCore import QProcess

from irviz.analysis.source_locations import SourcePlace, editor_command
from irviz.errors import IrvizError
from irviz.files import bundled, replacing
from irviz.gui import plain
from irviz.gui.state.session import Notice, Session


def open_in_editor(session: Session, place: SourcePlace) -> None:
    try:
        program, *arguments = editor_command(place)
        if not QProcess.startDetached(program, arguments)[0]:
            raise IrvizError(f"cannot start the editor {program}")
    except IrvizError as error:
        session.notify("editor", Notice(plain.sentence(error.message), "warning"))
    else:
        session.notify("editor", None)
        session.say(f"Opened {place.path.name} at line {place.line:,}")


def install_entry() -> Path:
    """Write the desktop entry for this installation and this user, and return where it is."""
    resources = bundled("resources")
    # The entry's format unescapes twice: once as a string, once as a command line.
    python = re.sub(r'["`$\\]', r"\\\g<0>", sys.executable).replace("\\", "\\\\").replace("%", "%%")
    text = (resources / "irviz.desktop").read_text(encoding="utf-8")
    text = text.replace("Exec=irviz", f'Exec="{python}" -m irviz')
    text = text.replace("Icon=irviz", f"Icon={resources / 'irviz.svg'}")
    folder = user_data_path() / "applications"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise IrvizError(f"cannot make this folder: {error.strerror}", str(folder)) from error
    with replacing(folder / "irviz.desktop") as scratch:
        scratch.write_text(text, encoding="utf-8")
    return folder / "irviz.desktop"
