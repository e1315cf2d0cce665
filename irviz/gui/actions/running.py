"""The Run menu: what to run and on which module, and comparing with other runs."""

from dataclasses import replace
from pathlib import Path

from irviz.analysis.compare.whole_file import Review, file_names, review, side_names
from irviz.engines.compilers import engine_for
from irviz.errors import IrvizError
from irviz.export.page.review import write_review
from irviz.gui.commands import SEPARATOR, Action, Menu
from irviz.gui.dialogs import questions
from irviz.gui.jobs import Job
from irviz.gui.state.place import find_function
from irviz.gui.state.session import Notice
from irviz.gui.tab import Tab
from irviz.inputs.opening import open_paths


def _ask_for_compiler(tab: Tab) -> None:
    if tool := questions.ask_text(tab, "Compare with another compiler", "The other *-opt, by name or path:"):
        with_compiler(tab, tool)


def with_compiler(tab: Tab, tool: str, module: int | None = None, function: str = "") -> None:
    """Over the whole file, or only the module and the function given."""
    session = tab.session
    if not tab.pipeline_runs.active:
        text = f"This input comes with its steps, so {tool} has nothing to run. Give the MLIR file."
        session.notify("start", Notice(text, "warning"))
        return
    indexes = [
        index
        for index, trace in enumerate(session.document.traces)
        if module in (None, index + 1) and (not function or find_function(trace.at(0), function))
    ]
    if not indexes:  # the tab has said that there is no such module or function
        return
    recipe = replace(session.recipe, tool=tool, llvm="")
    sides = tab.pipeline_runs.all_modules(indexes), tab.pipeline_runs.all_modules(indexes, recipe)

    def work(job: Job) -> Review:
        engine_for(recipe, job)  # raises for a tool that is missing
        first, second = (record(job) for record in sides)
        one, other = (
            [(index + 1, run) for index, run in zip(indexes, runs, strict=True)] for runs in (first, second)
        )
        return review(one, other, side_names(first[0], second[0]), job, function or None)

    tab.differences.review_wanted.emit(work)


def _with_saved_trace(tab: Tab) -> None:
    if not (paths := questions.ask_for_files(tab, "The earlier run", "Traces (*.irtrace);;All files (*)")):
        return
    own_runs, name = tab.pipeline_runs.all_modules(), tab.session.document.name

    def work(job: Job) -> Review:
        earlier = open_paths(paths[:1], job, in_child=True)
        if earlier.kind == "mlir":
            raise IrvizError("this is MLIR, which has no steps; choose a saved trace or a log", earlier.name)
        first, second = (list(enumerate(each, 1)) for each in (earlier.traces, own_runs(job)))
        return review(first, second, file_names(paths[0], name), job)

    tab.differences.review_wanted.emit(work)


def _save_page(tab: Tab) -> None:
    if not (document := tab.differences.document):
        return
    found = document.review
    suggested = Path(f"{Path(found.name).stem}-review.html")
    if path := questions.ask_where_to_save(tab, "Save the differences", suggested, "HTML page (*.html)"):
        tab.runner.start(
            lambda job: write_review(
                path, found.name, found.names, found.summary(), found.differences(), job
            ),
            lambda _: tab.session.say(f"Wrote {path}"),
            message="Writing the page",
        )


def _has_runs(tab: Tab) -> bool:
    return not (tab.session.growing or tab.differences.document)


def _can_record(tab: Tab) -> bool:
    return tab.pipeline_runs.can_record


def _module(title: str, offset: int, key: str) -> Action[Tab]:
    return Action(
        title,
        lambda tab: tab.pipeline_runs.show_module(tab.session.module + offset),
        key,
        lambda tab: 0 <= tab.session.module + offset < len(tab.session.document.traces),
    )


MENU: Menu[Tab] = [
    Action(
        "Run the pipeline",
        lambda tab: tab.toolbar.pipeline.run(),
        "Ctrl+R; Ctrl+Return",
        _can_record,
        repeats=False,
    ),
    Action(
        "Run the test",
        lambda tab: tab.lit_runs.run(),
        "Ctrl+Shift+T",
        lambda tab: tab.lit_runs.has_run_lines,
        repeats=False,
    ),
    Action(
        "Run the command again",
        lambda tab: tab.runs.again(),
        "Ctrl+F5",
        lambda tab: tab.runs.command,
        repeats=False,
    ),
    Action(
        "Bring back the previous recording",
        lambda tab: tab.runs.go_back(),
        enabled=lambda tab: tab.runs.previous,
    ),
    Action("Edit the pipeline", lambda tab: tab.toolbar.pipeline.edit(), "Ctrl+L", _can_record),
    Action("Add a pattern file…", lambda tab: tab.toolbar.pipeline.add_pattern_file(), enabled=_can_record),
    Action("Cancel", lambda tab: tab.transport.cancel(), "Ctrl+.", lambda tab: tab.transport.busy),
    SEPARATOR,
    _module("Next module", 1, "Alt+Down"),
    _module("Previous module", -1, "Alt+Up"),
    Action(
        "Choose a module…",
        lambda tab: tab.toolbar.modules.showPopup(),
        "Ctrl+M",
        lambda tab: len(tab.session.document.traces) > 1,
    ),
    Action("Choose a function…", lambda tab: tab.toolbar.functions.showPopup(), "Ctrl+Shift+O"),
    Action("Choose an engine…", lambda tab: tab.toolbar.engines.showPopup(), enabled=_can_record),
    SEPARATOR,
    Action(
        "Add your own compiler…",
        lambda tab: tab.toolbar.engines.ask_for_tool(),
        enabled=lambda tab: not tab.session.trace.command,
    ),
    SEPARATOR,
    Action(
        "Compare with another compiler…",
        _ask_for_compiler,
        enabled=lambda tab: _has_runs(tab) and tab.pipeline_runs.active,
    ),
    Action("Compare with a saved trace…", _with_saved_trace, enabled=_has_runs),
    Action("Save the differences as a page…", _save_page, enabled=lambda tab: tab.differences.document),
]
