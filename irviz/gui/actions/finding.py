"""The Find menu: searching, and following the dataflow from the selected op."""

from irviz.gui.commands import SEPARATOR, Action, Menu, OpAction
from irviz.gui.tab import Tab
from irviz.ir.symbols import referenced_symbols


def has_selection(tab: Tab) -> bool:
    return tab.session.locate(tab.session.selection) is not None


def _refers_to_a_symbol(tab: Tab) -> bool:
    found = tab.session.locate(tab.session.selection)
    return found is not None and bool(referenced_symbols(found[1]))


def _is_in_source(tab: Tab) -> bool:
    found = tab.session.locate(tab.session.selection)
    return found is not None and bool(found[1].line and tab.session.document.text)


def _follow_call(tab: Tab) -> None:
    if not tab.finder.follow_call():
        tab.session.say("This module does not define that symbol")


def _has_two_ends(tab: Tab) -> bool:
    return has_selection(tab) and tab.finder.path_start not in (0, tab.session.selection)


def _list_matches(tab: Tab) -> None:
    tab.toolbar.search.find_next(0)
    tab.show_pane(tab.results)


def _clear(tab: Tab) -> None:
    """The first press clears highlights and isolation, and the next the selection."""
    if tab.session.highlighted or tab.session.view.only is not None or tab.finder.is_searching:
        tab.finder.clear()
    else:
        tab.session.select(0, reveal=False)
    tab.graph.setFocus()


def _related(relation: str, key: str, *, isolate: bool) -> Action[Tab]:
    return OpAction(
        f"{'Isolate' if isolate else 'Highlight'} its {relation}",
        lambda tab: tab.finder.show_related(relation, isolate=isolate),
        f"Shift+{key}" if isolate else key,
        has_selection,
    )


_KEYS = {"producers": "P", "users": "U", "neighbourhood": "N"}

MENU: Menu[Tab] = [
    Action("Search…", lambda tab: tab.toolbar.search.edit(), "Ctrl+F; /"),
    Action("Next match", lambda tab: tab.toolbar.search.find_next(1), "F3"),
    Action("Previous match", lambda tab: tab.toolbar.search.find_next(-1), "Shift+F3"),
    Action("List all matches", _list_matches, "Alt+Return"),
    Action(
        "Isolate the matches",
        lambda tab: tab.finder.isolate_matches(),
        enabled=lambda tab: tab.finder.results and tab.finder.results.found,
    ),
    Action("Clear highlights, then the selection", _clear, "Esc"),
    SEPARATOR,
    *(_related(relation, key, isolate=False) for relation, key in _KEYS.items()),
    SEPARATOR,
    *(_related(relation, key, isolate=True) for relation, key in _KEYS.items()),
    SEPARATOR,
    OpAction("Mark as one end of a path", lambda tab: tab.finder.mark_path_start(), "A", has_selection),
    OpAction(
        "Highlight the paths to the marked op",
        lambda tab: tab.finder.show_paths(isolate=False),
        "B",
        _has_two_ends,
    ),
    OpAction(
        "Isolate the paths to the marked op",
        lambda tab: tab.finder.show_paths(isolate=True),
        "Shift+B",
        _has_two_ends,
    ),
    SEPARATOR,
    OpAction("Follow the call", _follow_call, "Alt+Right; F12", _refers_to_a_symbol),
    OpAction(
        "Back to the caller",
        lambda tab: tab.finder.go_back(),
        "Alt+Left; Backspace",
        lambda tab: tab.finder.callers,
    ),
    OpAction("Show in the source", lambda tab: tab.show_selection_in_source(), "S", _is_in_source),
]
