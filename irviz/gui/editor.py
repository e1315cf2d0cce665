"""Opening a place in the user's editor."""

from PySide6.QtCore import QProcess

from irviz.analysis.source_locations import SourcePlace, editor_command
from irviz.errors import IrvizError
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
