"""The main window: tabs, menus, the theme, and what is remembered of them."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QMimeData, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QMenu, QTabWidget, QWidget

from irviz.analysis.compare.whole_file import Review
from irviz.gui import plain, style
from irviz.gui.actions import debugging, files, finding, running, stepping, viewing
from irviz.gui.commands import SEPARATOR, Commands, Menu, Submenu, WindowAction
from irviz.gui.desktop import install_entry
from irviz.gui.dialogs import questions
from irviz.gui.dialogs.help import Palette, ShortcutSheet
from irviz.gui.dialogs.manual import Manual
from irviz.gui.dialogs.recording import RecordDialog
from irviz.gui.dialogs.saving import offer_to_save_edit, offer_to_save_recording
from irviz.gui.jobs import Job
from irviz.gui.panes.welcome import OpeningPage, WelcomePage
from irviz.gui.state import autosave, settings
from irviz.gui.state.command_runs import document_of
from irviz.gui.state.opening import Reader, Start
from irviz.gui.state.review import review_of_files
from irviz.gui.state.session import Notice
from irviz.gui.tab import Tab
from irviz.inputs.document import Document
from irviz.inputs.lines import split_line
from irviz.trace import Recipe
from irviz.version import __version__

FIRST_SIZE = (1600, 1000)


class MainWindow(QMainWindow):
    def __init__(self, theme: str | None = None, *, remembers: bool = True) -> None:
        """A window that `remembers` nothing neither reads the settings nor writes them."""
        super().__init__()
        self._source_folders: list[str] = []
        self.setWindowIcon(style.application_icon())
        self.setAcceptDrops(True)
        self._remembers = remembers
        stored = settings.load() if remembers else settings.Settings()
        self.theme_choice = theme or stored.theme
        self.theme = style.resolve(self.theme_choice)
        style.apply(self.theme)
        self._docks = QByteArray.fromBase64(stored.docks.encode())
        self._previous: Tab | None = None
        self._record_dialog: RecordDialog | None = None
        self.tabs: QTabWidget = QTabWidget(
            documentMode=True, tabsClosable=True, movable=True, tabBarAutoHide=True
        )
        self.tabs.tabBar().setAccessibleName("Open files")
        self.tabs.tabCloseRequested.connect(self.close_tab)
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self.setCentralWidget(self.tabs)
        self.commands: Commands = Commands(self, MENUS, lambda: self.tab)
        file_menu = self.commands.menus["File"]
        self.recent_menu = QMenu("Open recent", self)
        self.recent_menu.aboutToShow.connect(self._list_recent)
        file_menu.insertMenu(file_menu.actions()[1], self.recent_menu)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        if not self.restoreGeometry(QByteArray.fromBase64(stored.geometry.encode())):
            room = self.screen().availableSize()
            self.resize(min(FIRST_SIZE[0], room.width()), min(FIRST_SIZE[1], room.height() - 40))
        self.show_welcome()

    @property
    def tab(self) -> Tab | None:
        page = self.tabs.currentWidget()
        return page if isinstance(page, Tab) else None

    @property
    def open_tabs(self) -> list[Tab]:
        return [page for page in self._pages() if isinstance(page, Tab)]

    @property
    def settled(self) -> bool:
        reading = any(isinstance(page, OpeningPage) and page.busy for page in self._pages())
        busy = reading or self._is_recording
        return not busy and (self.tab is None or self.tab.settled)

    @property
    def _is_recording(self) -> bool:
        return self._record_dialog is not None and self._record_dialog.runner.busy

    def open_paths(self, paths: Sequence[str], start: Start | None = None) -> None:
        """One input, or two as a before and an after. A path may end in `:LINE`."""
        paths, lines = zip(*map(split_line, paths), strict=True)
        if lines[0] is not None:
            start = replace(start or Start(), line=lines[0])
        if len(paths) == 2 and all(path.endswith(".irtrace") for path in paths):
            start = start or Start()
            self._open_review(partial(review_of_files, paths, start.module, start.function))
            return
        for tab in self.open_tabs:
            if start is None and [*map(_resolved, tab.reader.paths)] == [*map(_resolved, paths)]:
                self.tabs.setCurrentWidget(tab)
                return
        self._open(lambda reader: reader.read_paths(paths), Path(paths[0]).name, start or Start())

    def open_text(self, text: str, name: str, recipe: Recipe | None = None) -> None:
        self._open(lambda reader: reader.read_text(text, name), name, Start(recipe or Recipe()))

    def _open_review(self, work: Callable[[Job], Review]) -> None:
        self._open(lambda reader: reader.read_review(work), "Comparison", Start(module=1))

    def _open_document(self, document: Document, step: int | None = None) -> None:
        page = self.tabs.currentWidget()
        self._open_tab(
            document, Reader(self), Start(step=step), page if isinstance(page, WelcomePage) else None
        )

    def ask_for_command(self) -> None:
        if self._record_dialog is None:
            self._record_dialog = RecordDialog(self)
            self._record_dialog.recorded.connect(lambda run: self._open_document(document_of(run)))
        self._record_dialog.ask()

    def paste(self) -> None:
        if not self._open_mime(QGuiApplication.clipboard().mimeData(), "pasted") and self.tab:
            self.tab.session.say("The clipboard holds no text")

    def show_welcome(self) -> None:
        old = [page for page in self._pages() if isinstance(page, WelcomePage)]
        page = WelcomePage(partial(_open_files, self), self.ask_for_command, self.show_manual)
        page.path_chosen.connect(lambda path: self.open_paths([path]))
        self.tabs.setCurrentIndex(self.tabs.addTab(page, "Welcome"))
        for each in old:
            self._remove(each)

    def show_manual(self) -> None:
        manual = self.findChild(Manual) or Manual(self)
        manual.show()
        manual.activateWindow()

    def close_tab(self, index: int) -> None:
        page = self.tabs.widget(index)
        if page is None or (isinstance(page, Tab) and not self._may_close(page)):
            return
        if isinstance(page, Tab):
            page.discard()
        if self.tabs.count() == 1:
            self.show_welcome()
        self._remove(page)

    def switch_tab(self, offset: int) -> None:
        self.tabs.setCurrentIndex((self.tabs.currentIndex() + offset) % self.tabs.count())

    def choose_theme(self, choice: str) -> None:
        self.theme_choice = choice
        self._remember(theme=choice)
        self._apply_theme()

    def reset_layout(self) -> None:
        self._docks = QByteArray()
        self._remember(docks="")
        for tab in self.open_tabs:
            tab.reset_layout()

    def shut_down(self) -> None:
        """Stop all work without a question. Unsaved edits and recordings stay as drafts."""
        if self._record_dialog:
            self._record_dialog.runner.abandon()
            self._record_dialog.hide()
        for page in self._pages():
            if isinstance(page, Tab):
                page.editing.keep_draft()
                page.runs.keep_draft()
            _stop(page)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not (self._may_stop(self._is_recording) and all(map(self._may_close, self.open_tabs))):
            event.ignore()
            return
        self._take_layout()
        for tab in self.open_tabs:
            tab.discard()
        self._remember(geometry=_encoded(self.saveGeometry()), docks=_encoded(self._docks))
        self.shut_down()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.mimeData().hasUrls() or event.mimeData().hasText():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if self._open_mime(event.mimeData(), "dropped"):
            event.acceptProposedAction()

    def _pages(self) -> list[QWidget]:
        return [page for index in range(self.tabs.count()) if (page := self.tabs.widget(index))]

    def _open_mime(self, data: QMimeData | None, name: str) -> bool:
        if data is None:
            return False
        paths = [url.toLocalFile() for url in data.urls() if url.isLocalFile()]
        for path in paths:
            self.open_paths([path])
        if not paths and data.text().strip():
            self.open_text(data.text(), f"<{name}>")
        return bool(paths or data.text().strip())

    def _open(self, read: Callable[[Reader], None], name: str, start: Start) -> None:
        page = OpeningPage(read)
        page.reader.opened.connect(
            lambda document: self._open_tab(document, page.take_reader(), start, page),
            Qt.ConnectionType.SingleShotConnection,
        )
        page.closed.connect(lambda: self.close_tab(self.tabs.indexOf(page)))
        welcome = self.tabs.currentWidget()
        self.tabs.setCurrentIndex(self.tabs.addTab(page, plain.title(name)))
        if isinstance(welcome, WelcomePage):
            self._remove(welcome)

    def _open_tab(self, document: Document, reader: Reader, start: Start, replacing: QWidget | None) -> None:
        tab = Tab(document, reader, start.recipe, self.theme)
        self._source_folders += start.sources
        tab.session.source_folders = self._source_folders
        tab.add_buttons(self.commands.with_icon)
        self.tabs.insertTab(self.tabs.indexOf(replacing) if replacing else self.tabs.count(), tab, "")
        tab.resize(self.tabs.size())
        tab.reset_layout()
        start = start.begin(tab.session, tab.pipeline_runs)
        for signal in (tab.session.trace_changed, tab.session.trace_grew, tab.session.step_changed):
            signal.connect(self.commands.refresh_buttons)
        tab.player.changed.connect(self._show_playing)
        tab.editing.changed.connect(self._show_titles)
        tab.runs.changed.connect(self._show_titles)
        tab.runs.saving_wanted.connect(partial(files.save_trace, tab))
        tab.session.document_changed.connect(self._show_titles)
        tab.context_menu_requested.connect(self.commands.show_context_menu)
        tab.reruns.results_wanted.connect(self._open_review)
        tab.differences.review_wanted.connect(self._open_review)
        tab.differences.run_wanted.connect(self._open_document)
        tab.text_requested.connect(self.open_text)
        if replacing in (None, self.tabs.currentWidget()):
            self.tabs.setCurrentWidget(tab)
        if replacing:
            self._remove(replacing)
        if tab.differences.document:
            tab.show_pane(tab.differences_pane)
        self._show_titles()
        if start.versus_opt:
            running.with_compiler(tab, start.versus_opt, start.module, start.function)
        if self._remembers and tab.editing.path and len(reader.paths) == 1:
            settings.remember_file(tab.editing.path)
            for draft in autosave.kept(document.name):
                button = ("Open it", partial(self.open_paths, [str(draft)]))
                tab.session.notify(
                    "draft", Notice("An unsaved edit of a file by this name was kept.", "note", (button,))
                )

    def _remove(self, page: QWidget) -> None:
        if (index := self.tabs.indexOf(page)) >= 0:
            self.tabs.removeTab(index)
            _stop(page)
            page.deleteLater()

    def _may_close(self, tab: Tab) -> bool:
        if tab.has_unsaved_work or tab.saver.busy or tab.runs.runner.busy:
            self.tabs.setCurrentWidget(tab)
        if tab.saver.busy and not questions.choose(self, "The trace is still being saved.", ["Close anyway"]):
            return False
        if not (
            self._may_stop(tab.runs.runner.busy)
            and offer_to_save_recording(self, tab.runs, tab.session.document)
        ):
            return False
        return offer_to_save_edit(self, tab.editing, Path(tab.session.document.name).name)

    def _may_stop(self, is_recording: bool) -> bool:
        question = "A command is still being recorded."
        return not is_recording or bool(questions.choose(self, question, ["Stop it and close"]))

    def _on_tab_changed(self) -> None:
        """The panes are arranged alike in every tab."""
        self._take_layout()
        self._previous = self.tab
        if self.tab and not self._docks.isEmpty():
            self.tab.restoreState(self._docks)
        if page := self.tabs.currentWidget():
            page.setFocus()
        self._show_titles()
        self._show_playing()
        self.commands.refresh_buttons()
        self.commands.enable_keys()

    def _take_layout(self) -> None:
        if self._previous:
            self._previous.player.pause()
            self._docks = self._previous.saveState()

    def _show_titles(self) -> None:
        paths = {tab: Path(tab.session.document.name).absolute() for tab in self.open_tabs}
        for tab, path in paths.items():
            name, index = tab.session.document.name, self.tabs.indexOf(tab)
            ending = _distinct_ending(path, set(paths.values()))
            self.tabs.setTabText(index, plain.title(ending + " •" * tab.has_unsaved_work))
            self.tabs.setTabToolTip(index, plain.tooltip(name))
        title = self.tabs.tabText(self.tabs.currentIndex()).replace("&&", "&")
        self.setWindowTitle(f"{title} – irviz" if self.tab else "irviz")

    def _show_playing(self) -> None:
        playing = self.tab is not None and self.tab.player.playing
        self.commands.with_icon("play").setIcon(style.icon("pause" if playing else "play"))

    def _apply_theme(self) -> None:
        self.theme = style.resolve(self.theme_choice)
        style.apply(self.theme)
        for tab in self.open_tabs:
            tab.session.change_view(theme=self.theme)

    def _list_recent(self) -> None:
        self.recent_menu.clear()
        for path in settings.load().recent:
            title = plain.title(f"{Path(path).name}    {Path(path).parent}")
            self.recent_menu.addAction(title).triggered.connect(
                lambda _=False, path=path: self.open_paths([path])
            )
        if self.recent_menu.isEmpty():
            self.recent_menu.addAction("No files yet").setEnabled(False)

    def _remember(self, **changes: str) -> None:
        if self._remembers:
            settings.update(**changes)


def _distinct_ending(path: Path, paths: set[Path]) -> str:
    """A file's name, with as many of its folders as tell it from the other files."""
    count = 1
    while any(other.parts[-count:] == path.parts[-count:] for other in paths - {path}):
        count += 1
    return str(Path(*path.parts[-count:]))


def _stop(page: QWidget) -> None:
    if isinstance(page, Tab):
        page.shut_down()
    elif isinstance(page, OpeningPage):
        page.cancel()


def _resolved(path: str) -> Path:
    return Path(path).resolve()


def _encoded(data: QByteArray) -> str:
    return bytes(data.toBase64().data()).decode()


def _open_files(window: MainWindow) -> None:
    for path in questions.ask_for_files(window, "Open", questions.INPUTS):
        window.open_paths([path])


def _open_folder(window: MainWindow) -> None:
    if folder := questions.ask_for_folder(window, "Open a folder of IR dumps"):
        window.open_paths([folder])


def _open_pair(window: MainWindow) -> None:
    if paths := questions.ask_for_pair(window):
        window.open_paths(paths)


def _about(window: MainWindow) -> None:
    questions.tell(window, f"irviz {__version__}", "A time-travel debugger for MLIR rewrites.")


def _install_entry(window: MainWindow) -> None:
    questions.tell(window, "irviz is in your applications menu.", f"Wrote {install_entry()}")


def _theme(title: str, choice: str) -> WindowAction[MainWindow]:
    return WindowAction(
        title,
        lambda window: window.choose_theme(choice),
        checked=lambda window: window.theme_choice == choice,
    )


_OPENING: Menu[MainWindow] = [
    WindowAction("Open…", _open_files, "Ctrl+O", icon="open"),
    WindowAction("Open a folder of dumps…", _open_folder),
    WindowAction("Open a before and an after…", _open_pair),
    WindowAction("Record a command…", MainWindow.ask_for_command, "Ctrl+Shift+R"),
    WindowAction("Samples and recent files", MainWindow.show_welcome, "Ctrl+T"),
]
_CLOSING: Menu[MainWindow] = [
    WindowAction("Close the tab", lambda window: window.close_tab(window.tabs.currentIndex()), "Ctrl+W"),
    WindowAction("Quit", MainWindow.close, "Ctrl+Q"),
]
_PASTE = WindowAction("Paste IR as a new tab", MainWindow.paste, "Ctrl+V", repeats=False)
_APPEARANCE: Menu[MainWindow] = [
    Submenu("Theme", [_theme("The system's", "system"), _theme("Light", "light"), _theme("Dark", "dark")]),
    WindowAction("Reset the layout", MainWindow.reset_layout),
    SEPARATOR,
    WindowAction("Next tab", lambda window: window.switch_tab(1), "Ctrl+Tab; Ctrl+PgDown"),
    WindowAction("Previous tab", lambda window: window.switch_tab(-1), "Ctrl+Shift+Tab; Ctrl+PgUp"),
]
_HELP_MENU: Menu[MainWindow] = [
    WindowAction("Manual", MainWindow.show_manual, "Shift+F1"),
    WindowAction(
        "All commands…",
        lambda window: Palette(window, window.commands.available()).show(),
        "Ctrl+Shift+P; Ctrl+K",
    ),
    WindowAction(
        "Keyboard shortcuts", lambda window: ShortcutSheet(window, window.commands.all).open(), "F1; ?"
    ),
    SEPARATOR,
    WindowAction("Add to the applications menu", _install_entry, enabled=lambda _: sys.platform == "linux"),
    WindowAction("About irviz", _about),
]
MENUS: dict[str, Sequence[Any]] = {
    "&File": [*_OPENING, SEPARATOR, *files.FILE_MENU, SEPARATOR, *_CLOSING],
    "&Edit": [*files.EDIT_MENU, SEPARATOR, _PASTE],
    "&View": [*viewing.MENU, SEPARATOR, *_APPEARANCE],
    "F&ind": finding.MENU,
    "&Step": stepping.MENU,
    "&Run": running.MENU,
    "&Debug": debugging.MENU,
    "&Help": _HELP_MENU,
}
