"""Actions, declared once as data, and the menus, shortcuts and context menus made from them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Generic, NamedTuple, TypeVar

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QMainWindow,
    QMenu,
    QSlider,
    QTabBar,
    QTextEdit,
    QWidget,
)

from irviz.gui import style

Target = TypeVar("Target")


@dataclass(frozen=True)
class Action(Generic[Target]):
    """Something to do to the current tab."""

    title: str
    run: Callable[[Target], object]
    keys: str = ""
    """Such as `Ctrl+F; /`."""
    enabled: Callable[[Target], object] | None = None
    checked: Callable[[Target], bool] | None = None
    icon: str = ""
    """An action with an icon also has a button."""
    repeats: bool = True
    """Holding its key runs it again and again."""


class OpAction(Action[Target]):
    """Also in an op's context menu."""


class StepAction(Action[Target]):
    """Also in a step's context menu."""


class WindowAction(Action[Target]):
    """Something to do to the window, which needs no open file."""


class Submenu(NamedTuple, Generic[Target]):
    title: str
    actions: Sequence[Action[Target]]


SEPARATOR = None
Menu = Sequence[Action[Target] | Submenu[Target] | None]

_CONTROLS = (QAbstractButton, QAbstractItemView, QComboBox, QSlider, QTabBar, QTextEdit)
_CONTROL_KEYS = {
    *(Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Home, Qt.Key.Key_End),
    *(Qt.Key.Key_PageUp, Qt.Key.Key_PageDown, Qt.Key.Key_Space),
}


class Command(NamedTuple):
    """An action, with its item in the menus."""

    declared: Action[Any]
    action: QAction
    menu: str
    section: int
    """How many separators are above it."""
    submenu: str


class Commands(QObject):
    """Only the buttons follow every change of state. A menu is brought up to date when it opens, and at other
    times its items are left enabled, so that a key reaches `_run`, which decides."""

    def __init__(
        self, window: QMainWindow, menus: Mapping[str, Menu[Any]], current_tab: Callable[[], object]
    ) -> None:
        super().__init__(window)
        self._window, self._current_tab = window, current_tab
        self.all: list[Command] = []
        self.menus = {title.replace("&", ""): self._add_menu(title, items) for title, items in menus.items()}
        self._buttons = {each.declared.icon: each for each in self.all if each.declared.icon}
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._watch_focus)

    def available(self) -> list[Command]:
        return [command for command in self.all if self._can_run(command.declared)]

    def with_icon(self, icon: str) -> QAction:
        return self._buttons[icon].action

    def refresh_buttons(self) -> None:
        self._refresh(self._buttons.values())

    def enable_keys(self) -> None:
        """With no file open, the keys of a tab's actions are left to the page on show."""
        for declared, action, *_ in self.all:
            if not declared.icon:
                action.setEnabled(self._target(declared) is not None)

    def show_context_menu(self, context: str, point: QPoint) -> None:
        kind = OpAction if context == "op" else StepAction
        offered = [command for command in self.available() if isinstance(command.declared, kind)]
        self._refresh(offered)
        menu = QMenu(self._window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for _, section in groupby(offered, lambda each: (each.menu, each.section)):
            menu.addSeparator()
            menu.addActions([command.action for command in section])
        menu.popup(point)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The keys that step are also the keys that work a button or a table, which then comes first."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            unmodified = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
            if unmodified and event.key() in _CONTROL_KEYS:
                event.accept()
                return True
        return False

    def _watch_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        if old:
            old.removeEventFilter(self)
        # After a click on a control, the arrows still step: only the keyboard's users need them there.
        if isinstance(new, _CONTROLS) and QApplication.mouseButtons() == Qt.MouseButton.NoButton:
            new.installEventFilter(self)

    def _add_menu(self, title: str, items: Menu[Any]) -> QMenu:
        menu, name = self._window.menuBar().addMenu(title), title.replace("&", "")
        commands, section = list[Command](), 0
        for item in items:
            if item is SEPARATOR:
                menu.addSeparator()
                section += 1
            elif isinstance(item, Submenu):
                submenu = menu.addMenu(item.title)
                commands += [
                    Command(each, self._add_action(each, submenu), name, section, item.title)
                    for each in item.actions
                ]
            else:
                commands.append(Command(item, self._add_action(item, menu), name, section, ""))
        self.all += commands
        menu.aboutToShow.connect(lambda: self._refresh(commands))
        menu.aboutToHide.connect(self.enable_keys)
        return menu

    def _add_action(self, declared: Action[Any], menu: QMenu) -> QAction:
        action = QAction(declared.title, self._window, checkable=declared.checked is not None)
        action.setShortcuts(QKeySequence.listFromString(declared.keys) if declared.keys else [])
        action.setAutoRepeat(declared.repeats)
        if declared.icon:
            action.setIcon(style.icon(declared.icon))
            action.setIconVisibleInMenu(False)
            action.setToolTip(f"{declared.title.rstrip('…')} ({action.shortcut().toString()})")
        action.triggered.connect(lambda: self._run(declared))
        self._window.addAction(action)
        menu.addAction(action)
        return action

    def _target(self, declared: Action[Any]) -> object:
        return self._window if isinstance(declared, WindowAction) else self._current_tab()

    def _can_run(self, declared: Action[Any]) -> bool:
        target = self._target(declared)
        return target is not None and bool(declared.enabled is None or declared.enabled(target))

    def _run(self, declared: Action[Any]) -> None:
        if self._can_run(declared):
            declared.run(self._target(declared))

    def _refresh(self, commands: Iterable[Command]) -> None:
        for declared, action, *_ in commands:
            action.setEnabled(self._can_run(declared))
            if declared.checked:
                target = self._target(declared)
                action.setChecked(target is not None and declared.checked(target))
