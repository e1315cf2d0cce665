"""Following the input as it changes, in the window or on disk, without ever losing an edit."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from irviz.errors import IrvizError
from irviz.files import replacing, unsaved_path
from irviz.gui.state import autosave
from irviz.gui.state.opening import Reader
from irviz.gui.state.pipeline_runs import PipelineRuns
from irviz.gui.state.session import Notice, Session
from irviz.inputs import decoding
from irviz.inputs.document import Document
from irviz.inputs.file_text import FileText

WATCH_MS = 400
TYPING_MS = 700
DRAFT_MS = 200
"""While the user types, the draft is written this often."""
EDITABLE_CHARACTERS = 2_000_000
"""Beyond this, Qt's editor stalls the window."""

Stamp = tuple[int, int, int] | None


class Editing(QObject):
    changed = Signal()
    """There now is, or no longer is, an unsaved edit."""
    replaced = Signal()
    """The document's text came from disk, so the editor must show it."""

    def __init__(self, session: Session, reader: Reader, pipeline_runs: PipelineRuns) -> None:
        super().__init__(session)
        self.unsaved: str | None = None
        self.path = session.document.path
        self._session, self._reader, self._pipeline_runs = session, reader, pipeline_runs
        self._is_private = self.path is not None and _is_private(self.path)
        self._take(session.document)
        self._from_disk = False
        self._draft = unsaved_path(session.document.name, ".mlir")
        if self.path and autosave.is_draft(self.path):
            self._draft, self.path, reader.paths = self.path, None, []
            self._saved, self.unsaved = "", self._saved
        self._stamps: dict[Path, Stamp] = {}
        self._typing = QTimer(self, interval=TYPING_MS, singleShot=True)
        self._typing.timeout.connect(self._apply)
        self._drafting = QTimer(self, interval=DRAFT_MS, singleShot=True)
        self._drafting.timeout.connect(self._on_draft_due)
        self._draft_is_stale = False
        self._watch = QTimer(self, interval=WATCH_MS)
        self._watch.timeout.connect(self._check_files)
        self._watch.start()
        reader.opened.connect(self._on_opened)
        reader.failed.connect(self._on_failure)
        reader.cancelled.connect(self._on_cancelled)
        session.recipe_changed.connect(self._check_files)
        self._check_files()

    @property
    def text(self) -> str:
        return self._saved if self.unsaved is None else self.unsaved

    @property
    def pending(self) -> bool:
        return self._typing.isActive()

    def edit(self, text: str) -> None:
        was_unsaved = self.unsaved is not None
        self.unsaved = None if text == self._saved else text
        self._typing.start()
        self._draft_is_stale = True
        if not self._drafting.isActive():
            self._on_draft_due()
        if was_unsaved != (self.unsaved is not None):
            self.changed.emit()

    def reload(self) -> None:
        """Read the input from disk again, unless that would drop an edit."""
        if self.unsaved is not None:
            buttons = (("Load it, dropping my edit", self._drop_and_reload),)
            text = "Your unsaved edit is shown, and the file on disk may differ."
            self._session.notify("file", Notice(text, "warning", buttons))
        elif self._reader.paths:
            self._from_disk = True
            self._reader.read_paths(self._reader.paths)

    def would_destroy(self, path: Path) -> bool:
        """Whether this is the gzip, bytecode or Markdown file that the text was taken from."""
        return self._converted_file is not None and self._converted_file.resolve() == path.resolve()

    def has_changed_on_disk(self) -> bool:
        """Whether saving would replace something other than what was read, or last saved."""
        if self.path is None or not self.path.exists():
            return False
        try:
            return self.path.read_bytes() != self._encode(self._saved)
        except OSError:
            return True

    def save(self, path: Path) -> None:
        """Write the text. What was not edited keeps its bytes, and a copy of a private file is private."""
        if self.would_destroy(path):
            raise IrvizError("this file is not plain MLIR text, so irviz won't replace it", str(path))
        self.keep_draft()
        with replacing(path, private=self._is_private) as scratch:
            scratch.write_bytes(self._encode(self.text))
        self._saved, moved = self.text, path != self.path
        self.path, self._reader.paths, self._stamps[path] = path, [str(path)], _stamp(path)
        self.discard()
        if moved:
            self._apply()

    def discard(self) -> None:
        self.unsaved = None
        self.keep_draft()
        self._session.notify("file", None)
        self.changed.emit()

    def stop(self) -> None:
        for timer in (self._typing, self._drafting, self._watch):
            timer.stop()

    def keep_draft(self) -> None:
        self._draft_is_stale, notice = False, None
        try:
            if self.unsaved is None:
                autosave.remove(self._draft)
            else:
                autosave.keep(self._draft, self._encode(self.unsaved))
        except IrvizError as error:
            notice = Notice(f"Your edit would not outlast a crash, so save it. {error.with_file}", "warning")
        self._session.notify("no draft", notice)

    def _on_draft_due(self) -> None:
        if self._draft_is_stale:
            self.keep_draft()
            self._drafting.start()

    def _take(self, document: Document) -> None:
        """Start from this version of the input. One that is too large to edit is not held twice."""
        self._converted_file = self.path if document.converted else None
        self._file = (
            _file_text(document.text, self.path) if len(document.text) <= EDITABLE_CHARACTERS else None
        )
        self._saved = self._file.text if self._file else document.text

    def _encode(self, text: str) -> bytes:
        if self._file:
            return self._file.encode(text)
        file = _file_text(text, self.path)
        return file.encode(file.text)

    def _apply(self) -> None:
        self._from_disk = False
        text = decoding.decode(self._file.encode(self.text)) if self._file else self.text
        self._reader.read_text(text, str(self.path or self._session.document.name))

    def _drop_and_reload(self) -> None:
        self._typing.stop()
        self.discard()
        self.reload()

    def _on_opened(self, document: Document) -> None:
        self._session.notify("unreadable", None)
        if self._from_disk:
            if self.unsaved is not None:  # typing began while the file was being read
                self.reload()
                return
            self._take(document)
            self.replaced.emit()
        self._pipeline_runs.open(document)

    def _on_cancelled(self) -> None:
        is_told = self._session.document.kind == "log" and self._session.growing and self._session.trace.error
        if not is_told:
            self._session.notify("unreadable", Notice("The input was not read to its end."))

    def _on_failure(self, error: IrvizError) -> None:
        self._session.notify("unreadable", Notice(str(error), "error"))

    def _check_files(self) -> None:
        # Polling, unlike the system's watchers, survives editors that save by renaming, and network disks.
        source = [self.path] if self.path and self._session.document.kind == "mlir" else []
        patterns = (
            [Path(each) for each in self._session.recipe.patterns] if self._pipeline_runs.active else []
        )
        known, self._stamps = self._stamps, {path: _stamp(path) for path in source + patterns}
        changed = [path for path, stamp in self._stamps.items() if stamp and stamp != known.get(path, stamp)]
        if self.path in changed:
            self.reload()
        elif changed:
            self._pipeline_runs.record(self._pipeline_runs.asked)


def _file_text(text: str, path: Path | None) -> FileText:
    """The file as it is on disk, if it holds this text. A document has only the text, tidied."""
    with suppress(OSError, UnicodeError):
        if (
            text
            and path
            and path.is_file()
            and decoding.tidy(decoding.decode(data := path.read_bytes())) == text
        ):
            return FileText(data)
    return FileText(text.encode(errors="replace"))


def _is_private(path: Path) -> bool:
    with suppress(OSError):
        return not path.stat().st_mode & 0o044
    return False


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
