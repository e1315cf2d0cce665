"""The View menu."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QDockWidget, QWidget

from irviz.gui.actions.experiments import give_inputs
from irviz.gui.actions.exploring import has_selection
from irviz.gui.commands import Action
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
        "View/Colour by",
        2,
        title,
        lambda tab: tab.session.change_view(color_by=choice),
        checked=lambda tab: tab.session.view.color_by == choice,
    )


def _values(title: str, kind: str) -> Action[Tab]:
    return Action(
        "View/Values",
        2,
        title,
        lambda tab: tab.numbers.show_values(kind),
        enabled=lambda tab: kind != "check" or tab.numbers.has_witness,
        checked=lambda tab: tab.numbers.kind == kind,
    )


def _can_fold(tab: Tab) -> bool:
    found = tab.session.locate(tab.session.selection)
    return found is not None and (any(found[1].regions) or tab.session.view.fold_repeats)


def _has_source(tab: Tab) -> bool:
    return tab.session.document.kind == "mlir"


def _focus(title: str, key: str, pane: Callable[[Tab], QWidget]) -> Action[Tab]:
    return Action("View/Go to pane", 4, title, lambda tab: tab.show_pane(pane(tab)), (key,))


def _dock(title: str, key: str, dock: Callable[[Tab], QDockWidget]) -> Action[Tab]:
    return Action(
        "View",
        4,
        title,
        lambda tab: dock(tab).setVisible(dock(tab).isHidden()),
        (key,),
        checked=lambda tab: not dock(tab).isHidden(),
    )


ACTIONS: list[Action[Tab]] = [
    Action("View", 1, "Fit the graph", lambda tab: tab.graph.canvas.fit(), ("F", "Ctrl+0")),
    Action(
        "View",
        1,
        "Zoom to the selection",
        lambda tab: tab.graph.zoom_to_selection(),
        ("Z",),
        has_selection,
        context="op",
    ),
    Action("View", 1, "Zoom in", lambda tab: tab.graph.canvas.zoom_by(ZOOM), ("Ctrl++", "Ctrl+=")),
    Action("View", 1, "Zoom out", lambda tab: tab.graph.canvas.zoom_by(1 / ZOOM), ("Ctrl+-",)),
    Action(
        "View",
        2,
        "Merge before and after",
        _toggle_merged,
        ("M",),
        checked=lambda tab: tab.session.view.merged,
    ),
    Action(
        "View",
        2,
        "Only the after",
        lambda tab: tab.graph.show_only_after(not tab.graph.context.only_after),
        ("O",),
        checked=lambda tab: tab.graph.context.only_after,
    ),
    Action(
        "View", 2, "Shared leaves as chips", _toggle_chips, ("C",), checked=lambda tab: tab.session.view.chips
    ),
    Action(
        "View",
        2,
        "Minimap",
        lambda tab: tab.graph.context.set_minimap_visible(not tab.graph.context.has_minimap),
        checked=lambda tab: tab.graph.context.has_minimap,
    ),
    Action(
        "View",
        2,
        "Only changed lines of text",
        _toggle_only_changes,
        ("D",),
        checked=lambda tab: tab.text.diff.only_changes,
    ),
    Action(
        "View/Values",
        2,
        "Show values",
        lambda tab: tab.numbers.toggle_values(),
        ("V",),
        checked=lambda tab: bool(tab.numbers.kind),
    ),
    _values("On inputs that count 0, 1, 2…", "counting"),
    _values("On seeded inputs", "seeded"),
    _values("On edge values", "edges"),
    _values("On the input that the check found", "check"),
    Action("View/Values", 2, "Give inputs and sizes…", give_inputs),
    _color_by("Kind of op", "kind"),
    _color_by("Dialect", "dialect"),
    _color_by("Tensor size", "size"),
    _color_by("Element type", "element"),
    _color_by("Layout or encoding", "layout"),
    Action(
        "View",
        3,
        "Fold or unfold the regions",
        lambda tab: tab.graph.toggle_fold(tab.session.selection),
        ("X",),
        _can_fold,
        context="op",
    ),
    Action(
        "View", 3, "Fold or unfold by location name", lambda tab: tab.graph.toggle_name_groups(), ("Shift+X",)
    ),
    Action(
        "View",
        3,
        "Fold repeated layers",
        lambda tab: tab.graph.toggle_repeats(),
        ("Shift+L",),
        checked=lambda tab: tab.session.view.fold_repeats,
    ),
    _dock("Steps pane", "Ctrl+Shift+B", lambda tab: tab.steps_dock),
    Action(
        "View",
        4,
        "Text pane",
        lambda tab: tab.bottom.toggle(),
        ("Ctrl+J",),
        checked=lambda tab: not tab.bottom.folded,
    ),
    _dock("Inspector pane", "Ctrl+I", lambda tab: tab.inspector_dock),
    _focus("Steps", "Ctrl+1", lambda tab: tab.steps),
    _focus("Graph", "Ctrl+2", lambda tab: tab.graph),
    _focus("IR text", "Ctrl+3", lambda tab: tab.text),
    _focus("Inspector", "Ctrl+4", lambda tab: tab.inspector),
    _focus("Problems", "Ctrl+Shift+M", lambda tab: tab.problems),
    replace(_focus("Source, to edit", "Ctrl+U", lambda tab: tab.source), enabled=_has_source),
]
