"""The export dialog's fields, and the choice that they come to."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar, cast, get_args

from PySide6.QtCore import QSignalBlocker, Signal, SignalInstance
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QListView,
    QSpinBox,
    QWidget,
)

from irviz.drawing.rewrite_picture import MOST_CHANGES
from irviz.drawing.view import MOST_RINGS, View, ViewKind
from irviz.errors import UsageError
from irviz.export.choosing import choose_figures
from irviz.export.figures import Figure
from irviz.export.request import AUTO_FORMATS, FORMATS, NARROWEST, PARSED, SECONDS, WIDEST, WIDTHS, Request
from irviz.ir.symbols import functions

STILL_FORMATS = ("svg", "png", "pdf")
FORMATS_OF = {
    "change": (*STILL_FORMATS, "dot", "html"),
    "steps": tuple(FORMATS),
    "modules": ("html", "gif"),
    "op diagram": STILL_FORMATS,
    "step diagram": STILL_FORMATS,
    "window": ("png",),
}
"""Any other subject is a single graph, or a part of one."""
SHORT_TRACE = 20

Field = QComboBox | QCheckBox | QSpinBox | QDoubleSpinBox | QLineEdit
F = TypeVar("F", bound=Field)


class Selection(NamedTuple):
    """Op ids."""

    selected: int = 0
    path_start: int = 0
    highlighted: frozenset[int] = frozenset()


class Choice(NamedTuple):
    request: Request
    shown: Figure
    """What the window shows."""
    steps: range
    """The step of each figure."""
    is_of_all: bool = False
    """Every step of every module is wanted. The figures then serve the preview."""
    anchors: Sequence[int] = ()
    """The ops of which the selection may be a slice."""

    def figures(self, only_first: bool = False) -> list[Figure]:
        """Call this off the GUI thread, since a range can be long."""
        request = self.request
        if self.is_of_all or (only_first and len(self.steps) > 1 and not request.stack):
            request = replace(request, step=str(self.steps[0]), fold=(), open=())
        figures, view = self.drawn_by(request), self.shown.view
        if figures[0].is_rewrite or request.diagram or self.is_of_all:
            return figures
        # No option says these.
        own: dict[str, Any] = {"folded_names": view.folded_names}
        own |= {"opened_layers": view.opened_layers} if request.fold_repeats else {}
        own |= {"scope": view.scope} if view.scope and len(self.steps) == 1 else {}
        return [each.with_view(**own) for each in figures]

    def drawn_by(self, request: Request) -> list[Figure]:
        number, count = self.shown.module
        return choose_figures(
            request, [(number, self.shown.trace)], count, values_of=lambda _: self.shown.view.values
        )


class _Option(NamedTuple):
    """The option of a request that a field sets."""

    name: str
    sample: object
    """Any value but the default, with which to try whether the option has an effect."""
    unset: object = None
    """The field's value that leaves the option out."""


class ExportForm(QWidget):
    changed = Signal()

    def __init__(self, shown: Figure, selection: Selection, has_window: bool) -> None:
        super().__init__()
        self._shown, view, count = shown, shown.view, len(shown.trace.steps)
        self._selected = self._existing([selection.selected])
        self._ends = self._existing(dict.fromkeys([selection.path_start, selection.selected]))
        self._picked = self._existing(sorted(view.only or selection.highlighted))
        ends = (shown.trace.at(step) for step in (0, count) if view.scope)
        self._function = next(
            (op.symbol for each in ends for op in functions(each) if op.id == view.scope), None
        )

        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setVerticalSpacing(4)
        self._options: dict[Field, _Option] = {}
        self._add_subject_rows(has_window)
        self._add_view_rows()
        self._add_format_rows()
        self._offer_formats()
        self._on_edit()

    def _add_subject_rows(self, has_window: bool) -> None:
        view, count = self._shown.view, len(self._shown.trace.steps)
        is_isolated = view.only and view.kind == "context" and self._picked
        self.subject = _combo(self._subjects(has_window), "picked" if is_isolated else None)
        self.subject.currentIndexChanged.connect(self._offer_formats)
        self._row("&What", self.subject)
        slices = {None: "Its neighbours", "producers": "Its producers", "users": "Its users"}
        slices |= {"between": "The paths from the marked op"} if self._ends[1:] else {}
        self.slice = self._row("With", _combo(slices))
        distance = QSpinBox(minimum=0, maximum=99, value=1, suffix=" edges away")
        self.distance = self._row("&Up to", distance, _Option("distance", 1, unset=1))
        first, last = _likely_range(self._shown)
        self.first = self._row("F&rom step", QSpinBox(minimum=1, maximum=max(count, 1), value=first))
        self.last = self._row("T&o step", QSpinBox(minimum=1, maximum=max(count, 1), value=last))

    def _add_view_rows(self) -> None:
        shown, view = self._shown, self._shown.view
        # A single graph is always in context, which says nothing of how the user likes a step shown.
        titles = {kind: kind.capitalize() for kind in get_args(ViewKind)}
        kinds = _combo(titles, view.kind if shown.is_change else "rewrite")
        self.view = self._row("&View", kinds, _Option("view", "context"))
        on_screen = str(shown.changes.start) if shown.changes else ""
        changes = _combo({on_screen: "The one on screen", None: f"The first {MOST_CHANGES}", "all": "All"})
        self.changes = self._row("Chan&ges", changes, _Option("change", "all"))
        rings = QSpinBox(minimum=0, maximum=MOST_RINGS, value=view.rings)
        self.rings = self._row("R&ings of neighbours", rings, _Option("rings", 1, unset=0))
        self.cropped = self._switch("Crop to the c&hange", "no_crop", True)
        self.merged = self._switch("&Merge before and after", "merged", view.merged)

    def _add_format_rows(self) -> None:
        self.format = QComboBox()
        self.format.currentIndexChanged.connect(self._on_format)
        self._row("&Format", self.format)
        self.stack = self._switch("Stac&k in one picture", "stack")
        seconds = QDoubleSpinBox(minimum=0.1, maximum=60, singleStep=0.5, suffix=" s", value=SECONDS)
        self.seconds = self._row("&Each frame", seconds, _Option("seconds", 1, unset=SECONDS))
        presets = {"docs": "A docs page", "paper": "A paper's column", "slide": "A 16:9 slide"}
        presets = {name: f"{title} ({WIDTHS[name]} px)" for name, title in presets.items()}
        widths = _combo({None: "As it comes", **presets, "other": "Other"})
        self.preset = self._row("Wi&dth", widths, _Option("width", "docs"))
        pixels = QSpinBox(minimum=NARROWEST, maximum=WIDEST, singleStep=20, value=800, suffix=" px")
        self.pixels = self._row("Pixels", pixels)
        self.title, self.alt = self._text("Title", "title"), self._text("&Alt text", "alt")
        self.plain = self._switch("&Plain style", "plain")
        self.ir = self._switch("The IR as te&xt", "ir")
        self.mlir_names = self._switch("Attributes by MLIR's &names", "mlir_names")
        scale = QDoubleSpinBox(minimum=0, maximum=32, singleStep=0.5, suffix=" ×")
        scale.setSpecialValueText("Automatic")
        self.scale = self._row("Sca&le", scale, _Option("scale", 1, unset=0))
        themes = {"light": "Light", "dark": "Dark", "auto": "As the page"}
        self.theme = self._row(
            "&Theme", _combo(themes, self._shown.view.theme.name), _Option("theme", "dark")
        )
        self.transparent = self._switch("Transparent &background", "transparent")

    def _switch(self, title: str, name: str, is_checked: bool = False) -> QCheckBox:
        box = QCheckBox(title)
        box.setChecked(is_checked)
        return self._row("", box, _Option(name, True))

    def _text(self, title: str, name: str) -> QLineEdit:
        return self._row(title, QLineEdit(placeholderText="Automatic"), _Option(name, "words", unset=""))

    def _row(self, title: str, field: F, option: _Option | None = None) -> F:
        self._rows.addRow(title, field)
        field.setAccessibleName(title.replace("&", ""))
        _signal_and_value(field)[0].connect(self._on_edit)
        if option:
            self._options[field] = option
        return field

    def choice(self) -> Choice:
        subject, shown = self.subject.currentData(), self._shown
        if subject == "steps":
            first, last = sorted((self.first.value(), self.last.value()))
        else:
            first = last = min(1, len(shown.trace.steps)) if subject == "modules" else shown.last
        anchors = self._ends if subject == "picked" else ()
        return Choice(self._request()[0], shown, range(first, last + 1), subject == "modules", anchors)

    def _request(self) -> tuple[Request, set[QWidget]]:
        """With the fields that have an effect. A request refuses the others, so they are found by trying."""
        request, relevant = self._subject_request(), set[QWidget]()
        for field, option in self._options.items():
            if self._suits_subject(field):
                with suppress(UsageError):
                    request.with_option(option.name, option.sample)
                    relevant.add(field)
                    request = request.with_option(option.name, self._value(field))
        for name, value in self._window_options().items():
            with suppress(UsageError):
                request = request.with_option(name, value)
        return request.without_implied(), relevant

    def _suits_subject(self, field: QWidget) -> bool:
        subject = self.subject.currentData()
        suits: dict[QWidget, bool] = {
            self.scale: True,
            self.distance: subject == "selection",
            self.view: subject in ("change", "steps", "modules"),
            self.changes: subject == "change" and bool(self._shown.changes),
        }
        return suits.get(field, subject != "window")

    def _value(self, field: Field) -> object:
        _, value = _signal_and_value(field)
        if field is self.cropped:
            return not value
        if field is self.preset and value == "other":
            return self.pixels.value()
        return None if value == self._options[field].unset else value

    def _window_options(self) -> dict[str, object]:
        """What has no field, and is as the window shows it."""
        subject, view = self.subject.currentData(), self._shown.view
        options: dict[str, object] = {
            "color_by": None if view.color_by == View.color_by else view.color_by,
            "fold_repeats": view.fold_repeats,
            "no_chips": not view.chips,
        }
        # The rewrite view lists the changes of every function.
        is_rewrite = subject == "change" and self.view.currentData() == "rewrite"
        if not is_rewrite and subject not in ("steps", "modules"):
            options["function"] = self._function
        if subject != "modules":  # ids mean something else in another module
            spans = {"steps": [self.first.value() - 1, self.last.value()], "graph": [self._shown.last]}
            for name, ids in (("fold", view.folded), ("open", view.unfolded)):
                options[name] = _queries(self._existing(sorted(ids), spans.get(subject)))
        if view.values:
            choice = view.values.choice
            options |= {"values": choice.values, "input": choice.input}
            options |= {"size": tuple(map(str, choice.size)), "seed": choice.seed or None}
        return options

    def _subject_request(self) -> Request:
        subject, shown = self.subject.currentData(), self._shown
        request = Request(self.format.currentData())
        if subject in ("modules", "window"):
            return request
        if subject == "steps":
            ends = sorted({self.first.value(), self.last.value()})
            return replace(request, step="-".join(map(str, ends)))
        if not shown.last:
            trace = shown.trace
            is_parsed = trace.recipe and not trace.stored and (trace.steps or not trace.error)
            request = replace(request, step=PARSED if is_parsed else None)
        elif subject == "graph" or not shown.is_change:
            request = replace(request, step=str(shown.last), graph=True)
        elif shown.last == shown.first + 1:
            request = replace(request, step=str(shown.last))
        else:
            request = replace(request, step=f"{shown.first + 1}-{shown.last}", combine=True)
        if subject == "selection":
            kind = self.slice.currentData()
            return replace(
                request, select=_queries(self._ends if kind == "between" else self._selected), slice=kind
            )
        if subject == "picked":
            return replace(request, select=_queries(self._picked), distance=0)
        if subject == "op diagram":
            return replace(request, select=_queries(self._picked or self._selected), diagram=True)
        return replace(request, diagram=subject == "step diagram")

    def _existing(self, ids: Iterable[int], steps: Sequence[int] | None = None) -> list[int]:
        modules = list(map(self._shown.trace.at, steps)) if steps else self._shown.modules
        return [id for id in ids if id and any(module.find_op(id) for module in modules)]

    def _subjects(self, has_window: bool) -> dict[str, str]:
        shown, selected = self._shown, bool(self._selected)
        offers = (
            ("change", "Before and after", shown.is_change),
            ("graph", f"The graph after step {shown.last}" if shown.last else "The graph", True),
            ("picked", f"The {'isolated' if shown.view.only else 'highlighted'} ops", bool(self._picked)),
            ("selection", "The selected op", selected),
            ("steps", "A range of steps", bool(shown.trace.steps)),
            ("modules", f"Every step of all {shown.module[1]:,} modules", shown.module[1] > 1),
            ("op diagram", "The selected op's dimensions", selected or bool(self._picked)),
            ("step diagram", "This step's dimensions", shown.is_change),
            ("window", "The whole window", has_window),
        )
        return {subject: title for subject, title, possible in offers if possible}

    def _offer_formats(self) -> None:
        chosen = self.format.currentData()
        with QSignalBlocker(self.format):
            self.format.clear()
            for format in FORMATS_OF.get(self.subject.currentData(), (*STILL_FORMATS, "dot")):
                self.format.addItem(FORMATS[format], format)
            self.format.setCurrentIndex(max(0, self.format.findData(chosen)))
        if self.format.currentData() != chosen:
            self._on_format()

    def _on_format(self) -> None:
        """A page follows its reader's theme, and a GIF is animated, unless the user then says otherwise."""
        format = self.format.currentData()
        with QSignalBlocker(self.theme), QSignalBlocker(self.view):
            cast(QListView, self.theme.view()).setRowHidden(
                self.theme.findData("auto"), format not in AUTO_FORMATS
            )
            if format == "html":
                self.theme.setCurrentIndex(self.theme.findData("auto"))
            elif self.theme.currentData() == "auto" and format not in AUTO_FORMATS:
                self.theme.setCurrentIndex(self.theme.findData(self._shown.view.theme.name))
            if format == "gif":
                self.view.setCurrentIndex(self.view.findData("context"))

    def _on_edit(self) -> None:
        subject, (_, relevant) = self.subject.currentData(), self._request()
        if subject in ("steps", "selection"):
            relevant.update((self.first, self.last) if subject == "steps" else (self.slice,))
        if self.preset in relevant and self.preset.currentData() == "other":
            relevant.add(self.pixels)
        for field in (*self._options, self.slice, self.first, self.last, self.pixels):
            self._rows.setRowVisible(field, field in relevant)
        self.changed.emit()


def _signal_and_value(field: Field) -> tuple[SignalInstance, object]:
    if isinstance(field, QComboBox):
        return field.currentIndexChanged, field.currentData()
    if isinstance(field, QCheckBox):
        return field.toggled, field.isChecked()
    if isinstance(field, QLineEdit):
        return field.textChanged, field.text()
    return field.valueChanged, field.value()


def _combo(titles: Mapping[Any, str], chosen: str | None = None) -> QComboBox:
    box = QComboBox()
    for value, title in titles.items():
        box.addItem(title, value)
    box.setCurrentIndex(max(0, box.findData(chosen)) if chosen else 0)
    return box


def _queries(ids: Iterable[int]) -> tuple[str, ...]:
    return tuple(f"id:{id}" for id in ids)


def _likely_range(shown: Figure) -> tuple[int, int]:
    """The steps being compared, else all of a short trace, else three from the one on screen."""
    count, first = len(shown.trace.steps), shown.first + 1
    if shown.last > first:
        return first, shown.last
    return (1, count) if count <= SHORT_TRACE else (first, min(first + 2, count))
