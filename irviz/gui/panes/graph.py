"""The middle of the window: a session's step in the rewrite view or in the context view."""

from dataclasses import replace

from PySide6.QtCore import QPoint, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from irviz.drawing.legend import color_entries, role_legend
from irviz.drawing.rewrite_sides import breadcrumb
from irviz.drawing.view import MOST_RINGS, View, ViewKind
from irviz.graph.marks import MARKS, Role, matched_op
from irviz.graph.ops import is_leaf
from irviz.graph.rewrite import BATCH, Rewrite
from irviz.gui.canvas.base import with_fold
from irviz.gui.canvas.context_canvas import ContextCanvas
from irviz.gui.canvas.rewrite_canvas import RewriteCanvas
from irviz.gui.panes.graph_bars import ChangeList, GraphBar, Legend
from irviz.gui.state.rewrites import FINDING, RewriteLoader
from irviz.gui.state.session import Session
from irviz.gui.widgets import column, row

ZOOM = 1.25


class SessionGraph(QWidget):
    """Only the view on show is told about steps. Both have the list of a large step's changes."""

    activated = Signal(int)
    context_menu_requested = Signal(int, QPoint)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._view = session.view
        self._is_selecting = False
        self._needs_context = False
        """The user has asked for something that the rewrite doesn't show. That lasts until the next step."""
        self._revealed = 0
        """The op to keep in sight when the step's changes arrive and move the camera to the first."""
        self._awaits_rewrite = False
        """Whether the rewrite view has that op can't be told until its new picture has come."""
        self._is_loaded = False
        """The loader has been given the step."""
        self.loader = RewriteLoader(self)
        self.context, self.rewrite = ContextCanvas(), RewriteCanvas()
        self.bar, self.legend, self.changes = GraphBar(), Legend(), ChangeList()
        self._views = QStackedWidget()
        self._views.addWidget(self.context)
        self._views.addWidget(self.rewrite)
        self.setLayout(column(self.bar, (row(self.changes, (column((self._views, 1), self.legend), 1)), 1)))
        self.changes.hide()
        self.setFocusProxy(self.context)
        self._connect()

    @property
    def can_show_rewrite(self) -> bool:
        first, last = self._session.span
        return first != last

    @property
    def shows_rewrite(self) -> bool:
        view = self._session.view
        return (
            view.kind == "rewrite" and self.can_show_rewrite and view.only is None and not self._needs_context
        )

    @property
    def canvas(self) -> RewriteCanvas | ContextCanvas:
        return self.rewrite if self.shows_rewrite else self.context

    @property
    def view(self) -> View:
        """With the kind that is on show."""
        return replace(self._session.view, kind="rewrite" if self.shows_rewrite else "context")

    @property
    def is_behind(self) -> bool:
        """Does the context view still show other steps than the session's?"""
        return not self.shows_rewrite and self.context.loader.is_behind

    @property
    def is_laid_out(self) -> bool:
        return not self.loader.runner.busy if self.shows_rewrite else self.context.loader.has_all_in_view

    @property
    def settled(self) -> bool:
        return not self.loader.runner.busy and (self.shows_rewrite or self.context.settled)

    def choose_view(self, kind: ViewKind) -> None:
        self._needs_context = False
        self._session.change_view(kind=kind, only=self._session.view.only if kind == "context" else None)
        self._switch_canvas()

    def widen(self, rings: int) -> None:
        """Show so many more rings of neighbours, or with a negative number fewer."""
        self._session.change_view(rings=min(max(self._session.view.rings + rings, 0), MOST_RINGS))

    def go_to_change(self, index: int) -> None:
        """The selection goes along, and with it the text and the inspector."""
        if (rewrite := self.loader.rewrite) and 0 <= index < self.loader.count:
            self._revealed = 0
            self.loader.go_to(index)
            self._select_everywhere(_most_telling_first(rewrite, index)[0], lasting=False)

    def zoom_to_selection(self) -> None:
        self._reveal_selection()
        self.canvas.zoom_to_selection()

    def toggle_fold(self, op: int) -> None:
        if self.shows_rewrite:
            self._session.set_view(with_fold(self._session.view, op, self.rewrite.is_open(op)))
        else:
            self.context.toggle_fold(op)

    def toggle_name_groups(self) -> None:
        self.choose_view("context")
        self.context.toggle_name_groups()

    def toggle_repeats(self) -> None:
        folds = not self._session.view.fold_repeats
        if folds:
            self.choose_view("context")
        self._session.change_view(fold_repeats=folds, opened_layers=frozenset(), folded_names=frozenset())
        if folds:
            self.context.fit()

    def show_only_after(self, only: bool) -> None:
        self.context.set_only_after(only)
        if only:
            self.choose_view("context")

    def clear(self) -> None:
        self.context.clear()
        self.loader.clear()

    def _connect(self) -> None:
        session, bar = self._session, self.bar
        session.trace_changed.connect(self.context.wire_kinds.clear)
        session.trace_changed.connect(self._show_step)
        self.context.legend_changed.connect(self._show_legend)
        session.step_changed.connect(self._show_step)
        session.trace_grew.connect(self._reload_when_recorded)
        session.view_changed.connect(self._show_view)
        session.selection_changed.connect(self._show_selection)
        session.revealed.connect(self._reveal_selection)
        session.highlight_changed.connect(self._show_highlight)
        for canvas in (self.context, self.rewrite):
            canvas.selected.connect(self._select_everywhere)
            canvas.activated.connect(self.activated)
            canvas.context_menu_requested.connect(self.context_menu_requested)
        self.context.said.connect(session.say)
        self.context.view_changed.connect(session.set_view)
        self.rewrite.fold_requested.connect(self.toggle_fold)
        self.rewrite.users_requested.connect(session.highlight)
        self.loader.changed.connect(self._show_change)
        self.loader.runner.failed.connect(session.report)
        self.loader.runner.cancelled.connect(self._show_change)
        self.loader.runner.failed.connect(self._show_change)
        self.changes.chosen.connect(self.go_to_change)
        self.changes.previous.clicked.connect(lambda: self.go_to_change(self.loader.index - 1))
        self.changes.next.clicked.connect(lambda: self.go_to_change(self.loader.index + 1))
        bar.breadcrumb.chosen.connect(session.select)
        bar.rewrite.clicked.connect(lambda: self.choose_view("rewrite"))
        bar.context.clicked.connect(lambda: self.choose_view("context"))
        bar.widen.clicked.connect(lambda: self.widen(1))
        bar.narrow.clicked.connect(lambda: self.widen(-1))
        bar.zoom_in.clicked.connect(lambda: self.canvas.zoom_by(ZOOM))
        bar.zoom_out.clicked.connect(lambda: self.canvas.zoom_by(1 / ZOOM))
        bar.layers.clicked.connect(self.toggle_repeats)
        bar.fit.clicked.connect(lambda: self.canvas.fit())

    def _show_step(self) -> None:
        self._needs_context, self._is_loaded, self._revealed = False, False, 0
        self._awaits_rewrite = False
        self._show()

    def _show(self) -> None:
        session = self._session
        self._view = session.view
        canvas = self.canvas
        if (hidden := self._views.currentWidget()) is not canvas:
            had_focus = hidden is not None and hidden.hasFocus()
            self.context.clear()
            self._views.setCurrentWidget(canvas)
            self.setFocusProxy(canvas)
            if had_focus:
                canvas.setFocus()
        if self._is_loaded and (self.loader.rewrite or self.loader.runner.busy):
            self.loader.set_view(session.view)
            self._show_change()
        elif canvas is self.rewrite or sum(map(len, session.changes)) > BATCH:
            self._is_loaded = True
            self.loader.load(session.trace, session.span, session.changes, session.view, session.selection)
        else:
            self.loader.clear()
        self._show_context()
        canvas.highlight(session.highlighted | session.highlighted_arguments)
        self._show_selection()

    def _show_context(self) -> None:
        if self.shows_rewrite:
            return
        session, rewrite, index, focus = self._session, self.loader.rewrite, self.loader.index, list[int]()
        if rewrite and rewrite.changes[1:] and (rewrite.first, rewrite.last) == session.span:
            focus = [*_most_telling_first(rewrite, index), *rewrite.changes[index].users[:1]]
        self.context.show_steps(session.trace, *session.span, session.view, tuple(focus))

    def _switch_canvas(self) -> None:
        """If the other one is wanted now."""
        if self._views.currentWidget() is not self.canvas:
            self._show()
        self._show_bars()

    def _show_view(self) -> None:
        old, view = self._view, self._session.view
        self._view = view
        if view.merged and not old.merged:
            self.choose_view("context")
        self._needs_context |= view.scope != old.scope and not self._is_selecting
        self._switch_canvas()
        if self.shows_rewrite:
            self.loader.set_view(self._session.view)
        else:
            self.context.set_view(self._session.view)

    def _show_change(self) -> None:
        loader = self.loader
        state = f"{FINDING}…" if loader.runner.busy else "Stopped."
        message = "" if loader.is_imminent else f"{state}\nR shows the step in context."
        self.changes.show_changes(loader.rewrite, loader.index)
        self.rewrite.show_change(loader.shown, self._session.view, message)
        self.rewrite.select(self._session.selection, reveal=False)
        if loader.count > 1:
            self._show_context()
            if self._revealed and not self.shows_rewrite:
                self.context.select(self._revealed)
        self._show_bars()
        if self._awaits_rewrite:
            self._reveal_selection()

    def _show_selection(self) -> None:
        if not (self.shows_rewrite and self.loader.is_behind):  # painting the old picture would delay the new
            self.canvas.select(self._session.selection, reveal=False)
        self._show_breadcrumb()

    def _show_highlight(self) -> None:
        """A slice or a search reaches beyond the rewrite."""
        self._needs_context |= bool(self._session.highlighted)
        self._switch_canvas()
        self.canvas.highlight(self._session.highlighted | self._session.highlighted_arguments)

    def _show_bars(self) -> None:
        view, bar, is_rewrite = self._session.view, self.bar, self.shows_rewrite
        bar.rewrite.setEnabled(self.can_show_rewrite)
        bar.rewrite.setChecked(is_rewrite)
        bar.context.setChecked(not is_rewrite)
        bar.layers.setChecked(view.fold_repeats)
        bar.values.setChecked(bool(view.values))
        bar.widen.setEnabled(is_rewrite and view.rings < MOST_RINGS)
        bar.narrow.setEnabled(is_rewrite and view.rings > 0)
        self._show_breadcrumb()
        self._show_legend()

    def _show_breadcrumb(self) -> None:
        session, crumbs = self._session, []
        if self.shows_rewrite:
            crumbs = self.loader.shown.crumbs if self.loader.shown else []
        elif found := session.locate(session.selection) or session.locate(session.view.scope):
            module, op = found
            nest = [*[op] * any(op.regions), *module.ancestors(op)]
            crumbs = breadcrumb([(module, each) for each in reversed(nest)])
        self.bar.breadcrumb.show_place(crumbs)

    def _show_legend(self) -> None:
        session, view, shown = self._session, self._session.view, self.loader.shown
        roles, wires, colors = set[Role](), self.context.wire_kinds, []
        if not self.shows_rewrite:
            roles = {mark for mark, ids in zip(MARKS, session.changes, strict=True) if ids}
            roles.update(["dead"] if session.changes.erased or session.changes.modified else [])
            # A step's marks leave no room for the kinds, whose colours it dims.
            if not (self.can_show_rewrite and view.color_by == "kind"):
                colors = color_entries(self.context.categories, view)
        elif shown:
            roles, wires = shown.roles, shown.wire_kinds
        if view.values:
            colors.append(([], f"values on {view.values.title}"))
        has_root = bool(matched_op(session.trace, *session.span))
        self.legend.show_row(role_legend(roles, has_root, view.theme, wires, colors=colors), view.theme)
        self.legend.setVisible(self.can_show_rewrite or bool(wires or colors))

    def _reload_when_recorded(self) -> None:
        """An op that was only unused is known to be dead once the recording gets as far as its removal."""
        rewrite = self.loader.rewrite
        if rewrite and not self._session.growing and "unused" in rewrite.roles.values():
            self._is_loaded = False
            self._show()

    def _select_everywhere(self, op: int, lasting: bool = True) -> None:
        self._is_selecting = True
        self._session.select(op, lasting=lasting)
        self._is_selecting = False

    def _reveal_selection(self) -> None:
        """In the rewrite if that shows it, else in context. What was just clicked must not move away."""
        op = self._session.selection
        self._revealed, self._awaits_rewrite = 0 if self._is_selecting else op, False
        if not self._revealed:
            return
        is_changed = any(op in ids for ids in self._session.changes)
        if self._needs_context and not self._session.highlighted:
            self._needs_context = not is_changed
            self._switch_canvas()
        if self.shows_rewrite and (self.loader.is_behind or not self.rewrite.boxes_of(op)):
            self.loader.go_to_op(op)
            self._awaits_rewrite = self.loader.is_imminent
            if self._awaits_rewrite:
                return
            self._needs_context = not (is_changed or self.rewrite.boxes_of(op))
            self._switch_canvas()
        self.canvas.select(op)


def _most_telling_first(rewrite: Rewrite, index: int) -> list[int]:
    """The ops of one change, with constants and other leaves last."""
    return sorted(rewrite.changes[index].ops, key=lambda id: is_leaf(*next(rewrite.versions(id))))
