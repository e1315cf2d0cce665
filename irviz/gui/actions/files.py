"""What the File and Edit menus do to the current tab."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from irviz.analysis.command_lines import run_settings
from irviz.engines.custom_syntax import print_step, spell_out
from irviz.export.figures import Figure
from irviz.gui.commands import SEPARATOR, Action, Menu, OpAction, StepAction
from irviz.gui.dialogs.export import ExportDialog
from irviz.gui.dialogs.export_form import Selection
from irviz.gui.dialogs.export_text import Source
from irviz.gui.dialogs.saving import ask_where_to_save_trace, save_edit
from irviz.gui.jobs import Job
from irviz.gui.tab import Tab
from irviz.ir import Module, Op, Problem
from irviz.store import saving
from irviz.text.printer import listing
from irviz.trace import Trace


def is_editable(tab: Tab) -> bool:
    return tab.session.document.kind == "mlir"


def _save(tab: Tab) -> None:
    if is_editable(tab):
        save_edit(tab, tab.editing)
    else:
        save_trace(tab)


def _can_save_trace(tab: Tab) -> bool:
    return bool(tab.session.trace.engine) and not (tab.session.growing or tab.saver.busy)


def _can_save(tab: Tab) -> bool:
    if is_editable(tab):
        return tab.editing.unsaved is not None or not tab.editing.path
    return tab.runs.unsaved and _can_save_trace(tab)


def save_trace(tab: Tab) -> None:
    session, document, all_modules = tab.session, tab.session.document, tab.pipeline_runs.all_modules()
    if not (path := ask_where_to_save_trace(tab, document)):
        return

    def on_done(remark: str) -> None:
        tab.runs.note_saved(document, path)
        session.say(remark)

    session.notify("job", None)
    tab.saver.start(
        lambda job: _write(all_modules(job), document.problems, path, job), on_done, message="Saving"
    )


def _write(traces: list[Trace], file_problems: list[Problem], path: Path, job: Job) -> str:
    """The file's problems go with each trace, since one may say that a part of it was left out."""
    job.report("Saving")
    for trace in traces:
        spell_out(trace, job)
    job.check()
    saving.save([replace(each, problems=[*each.problems, *file_problems]) for each in traces], path)
    failed = sum(bool(trace.error) for trace in traces)
    unfinished = f", of which {failed:,} did not run to the end" if failed else ""
    return f"Saved {path}" + f": {len(traces):,} modules{unfinished}" * (len(traces) > 1)


def _export_dialog(tab: Tab) -> ExportDialog:
    session = tab.session
    selection = Selection(session.selection, tab.finder.path_start, frozenset(session.highlighted))
    module, loader = (session.module + 1, len(session.document.traces)), tab.graph.loader
    changes = range(loader.index + 1, loader.index + 2) if loader.count > 1 else None
    first, last = sorted(session.span)
    shown = Figure(session.trace, first, last, tab.graph.view, module=module, changes=changes)
    dialog = ExportDialog(shown, selection, tab, tab.pipeline_runs.all_modules(), _source(tab))
    dialog.exported.connect(session.said)
    dialog.finished.connect(dialog.deleteLater)
    return dialog


def _source(tab: Tab) -> Source:
    document = tab.session.document
    paths = [document.path] if document.run else [each for each in tab.reader.paths if each != "-"]
    files = [str(Path(each).absolute()) for each in paths if each]
    is_unsaved = is_editable(tab) and (tab.editing.unsaved is not None or not files)
    return Source(files, tab.editing.text if is_unsaved else "", run_settings(tab.session.trace, document))


def _copy_when_printed(tab: Tab, print_it: Callable[[Job], str], what: str, message: str = "") -> None:
    def on_done(text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        tab.session.say(f"Copied {what}")

    tab.runner.start(print_it, on_done, message=message)


def _text_of(trace: Trace, module: Module, top: Op, job: Job) -> str:
    lines = listing(module, top, lambda op: trace.spelling(op, module.step))
    return "".join(f"{'  ' * line.depth}{line.text}\n" for line in job.checking(lines))


def _copy(tab: Tab) -> None:
    focus = tab.focusWidget()
    if isinstance(focus, QTextEdit | QPlainTextEdit) and focus.textCursor().hasSelection():
        focus.copy()
    elif tab.problems.table.hasFocus():
        QGuiApplication.clipboard().setText(tab.problems.as_text())
    elif found := tab.session.locate(tab.session.selection):
        _copy_when_printed(tab, partial(_text_of, tab.session.trace, *found), f"the text of {found[1].name}")


def _copy_step(tab: Tab) -> None:
    trace, step = tab.session.trace, tab.session.step
    what = f"the IR after step {step:,}" if step else "the input"
    _copy_when_printed(tab, lambda _: print_step(trace, step)[0], what, "Printing the IR")


FILE_MENU: Menu[Tab] = [
    Action("Save", _save, "Ctrl+S", _can_save),
    Action("Save as…", lambda tab: save_edit(tab, tab.editing, elsewhere=True), "Ctrl+Shift+S", is_editable),
    Action("Reload", lambda tab: tab.editing.reload(), "F5", lambda tab: tab.reader.paths, repeats=False),
    SEPARATOR,
    StepAction("Export a picture…", lambda tab: _export_dialog(tab).open(), "Ctrl+E", icon="export"),
    Action("Save the trace…", save_trace, enabled=_can_save_trace),
]

EDIT_MENU: Menu[Tab] = [
    OpAction("Copy", _copy, "Ctrl+C"),
    StepAction("Copy the IR at this step", _copy_step, "Ctrl+Shift+C"),
]
