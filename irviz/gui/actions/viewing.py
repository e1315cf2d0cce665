"""The View menu."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QDockWidget, QWidget

from irviz.drawing.view import MOST_RINGS
from irviz.gui.actions.experiments import give_inputs
from irviz.gui.actions.files import is_editable
from irviz.gui.actions.finding import has_selection
from irviz.gui.commands import SEPARATOR, Action, Menu, OpAction, Submenu
from irviz.gui.panes.graph import ZOOM
from irviz.gui.tab import Tab


def _toggle_merged(tab: Tab) -> None:
    tab.session.change_view(merged=not tab.session.view.merged)


def _toggle_chips(tab: Tab) -> None:
    tab.session.change_view(chips=not tab.session.view.chips)


def _toggle_only_changes(tab: Tab) -> None:
    tab.text.diff.show_only_changes(not tab.text.diff.only_changes)
    tab.show_pane(tab.text)


def _color_by(title: str, choice: str) -> Action[Tab]:
    return Action(
        title,
        lambda tab: tab.session.change_view(color_by=choice),
        checked=lambda tab: tab.session.view.color_by == choice,
    )


def _values(title: str, kind: str) -> Action[Tab]:
    return Action(
        title,
        lambda tab: tab.numbers.show_values(kind),
        enabled=lambda tab: kind != "check" or tab.numbers.has_witness,
        checked=lambda tab: tab.numbers.kind == kind,
    )


def _can_fold(tab: Tab) -> bool:
    found = tab.session.locate(tab.session.selection)
    return found is not None and (any(found[1].regions) or tab.session.view.fold_repeats)


def _focus(title: str, key: str, pane: Callable[[Tab], QWidget]) -> Action[Tab]:
    return Action(title, lambda tab: tab.show_pane(pane(tab)), key)


def _dock(title: str, key: str, dock: Callable[[Tab], QDockWidget]) -> Action[Tab]:
    return Action(
        title,
        lambda tab: dock(tab).setVisible(dock(tab).isHidden()),
        key,
        checked=lambda tab: not dock(tab).isHidden(),
    )


_VALUES: list[Action[Tab]] = [
    Action(
        "Show values",
        lambda tab: tab.numbers.toggle_values(),
        "V",
        checked=lambda tab: bool(tab.numbers.kind),
    ),
    _values("On inputs that count 0, 1, 2…", "counting"),
    _values("On seeded inputs", "seeded"),
    _values("On edge values", "edges"),
    _values("On the input that the check found", "check"),
    Action("Give inputs and sizes…", give_inputs),
]
_COLORS: list[Action[Tab]] = [
    _color_by("Kind of op", "kind"),
    _color_by("Dialect", "dialect"),
    _color_by("Tensor size", "size"),
    _color_by("Element type", "element"),
    _color_by("Layout or encoding", "layout"),
]
_PANES: list[Action[Tab]] = [
    _focus("Steps", "Ctrl+1", lambda tab: tab.steps),
    _focus("Graph", "Ctrl+2", lambda tab: tab.graph),
    _focus("IR text", "Ctrl+3", lambda tab: tab.text),
    _focus("Inspector", "Ctrl+4", lambda tab: tab.inspector),
    _focus("Problems", "Ctrl+Shift+M", lambda tab: tab.problems),
    replace(_focus("Source, to edit", "Ctrl+U", lambda tab: tab.source), enabled=is_editable),
]
MENU: Menu[Tab] = [
    Action(
        "Show the step in context",
        lambda tab: tab.graph.choose_view("context" if tab.graph.shows_rewrite else "rewrite"),
        "R",
        lambda tab: tab.graph.can_show_rewrite,
        checked=lambda tab: not tab.graph.shows_rewrite,
        repeats=False,
    ),
    Action(
        "More neighbours",
        lambda tab: tab.graph.widen(1),
        "E",
        lambda tab: tab.graph.shows_rewrite and tab.session.view.rings < MOST_RINGS,
    ),
    Action(
        "Fewer neighbours",
        lambda tab: tab.graph.widen(-1),
        "Shift+E",
        lambda tab: tab.graph.shows_rewrite and tab.session.view.rings > 0,
    ),
    Action(
        "Next change of the step",
        lambda tab: tab.graph.go_to_change(tab.graph.loader.index + 1),
        "]",
        lambda tab: tab.graph.loader.count > 1,
    ),
    Action(
        "Previous change of the step",
        lambda tab: tab.graph.go_to_change(tab.graph.loader.index - 1),
        "[",
        lambda tab: tab.graph.loader.count > 1,
    ),
    SEPARATOR,
    Action("Fit the graph", lambda tab: tab.graph.canvas.fit(), "F; Ctrl+0"),
    OpAction("Zoom to the selection", lambda tab: tab.graph.zoom_to_selection(), "Z", has_selection),
    Action("Zoom in", lambda tab: tab.graph.canvas.zoom_by(ZOOM), "Ctrl++; Ctrl+="),
    Action("Zoom out", lambda tab: tab.graph.canvas.zoom_by(1 / ZOOM), "Ctrl+-"),
    SEPARATOR,
    Action("Merge before and after", _toggle_merged, "M", checked=lambda tab: tab.session.view.merged),
    Action(
        "Only the after",
        lambda tab: tab.graph.show_only_after(not tab.graph.context.only_after),
        "O",
        checked=lambda tab: tab.graph.context.only_after,
    ),
    Action("Shared leaves as chips", _toggle_chips, "C", checked=lambda tab: tab.session.view.chips),
    Action(
        "Minimap",
        lambda tab: tab.graph.context.set_minimap_visible(not tab.graph.context.has_minimap),
        checked=lambda tab: tab.graph.context.has_minimap,
    ),
    Action(
        "Only changed lines of text",
        _toggle_only_changes,
        "D",
        checked=lambda tab: tab.text.diff.only_changes,
    ),
    Submenu("Values", _VALUES),
    Submenu("Colour by", _COLORS),
    SEPARATOR,
    OpAction(
        "Fold or unfold the regions", lambda tab: tab.graph.toggle_fold(tab.session.selection), "X", _can_fold
    ),
    Action("Fold or unfold by location name", lambda tab: tab.graph.toggle_name_groups(), "Shift+X"),
    Action(
        "Fold repeated layers",
        lambda tab: tab.graph.toggle_repeats(),
        "Shift+L",
        checked=lambda tab: tab.session.view.fold_repeats,
    ),
    SEPARATOR,
    _dock("Steps pane", "Ctrl+Shift+B", lambda tab: tab.steps_dock),
    Action("Text pane", lambda tab: tab.bottom.toggle(), "Ctrl+J", checked=lambda tab: not tab.bottom.folded),
    _dock("Inspector pane", "Ctrl+I", lambda tab: tab.inspector_dock),
    Submenu("Go to pane", _PANES),
]
