"""Comparing a whole file's runs with another compiler's or a saved trace's, and going through the result."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from irviz.analysis.compare.whole_file import Review, file_names, review, side_names
from irviz.engines.builder_process import build_in_child
from irviz.engines.compilers import engine_for
from irviz.engines.recording import record
from irviz.errors import IrvizError
from irviz.export.page.review import write_review
from irviz.gui.commands import Action
from irviz.gui.dialogs import questions
from irviz.gui.jobs import Job
from irviz.gui.state.place import find_function
from irviz.gui.state.session import Notice
from irviz.gui.tab import Tab
from irviz.inputs.opening import open_paths
from irviz.store.database import Store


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
    written = list(session.document.traces)
    numbers = [
        number
        for number, trace in enumerate(written, 1)
        if module in (None, number) and (not function or find_function(trace.at(0), function))
    ]
    if not numbers:  # the tab has said that there is no such module or function
        return
    own_runs = tab.pipeline_runs.all_modules([number - 1 for number in numbers])
    recipe = replace(session.recipe, tool=tool, llvm="")

    def work(job: Job) -> Review:
        engine_for(recipe, job)  # raises for a tool that is missing
        first, second = own_runs(job), []
        for number in numbers:
            job.stage = f"{tool}, module {number:,} of {len(written):,}: "
            second.append(
                build_in_child(
                    partial(record, written[number - 1], recipe, offering=False), Store.for_recording(), job
                )
            )
            job.check()  # a cancelled recording returns what it has
        job.stage = ""
        one, other = (list(zip(numbers, runs, strict=True)) for runs in (first, second))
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


ACTIONS: list[Action[Tab]] = [
    Action(
        "Run", 4, "Compare with another compiler…", _ask_for_compiler,
        enabled=lambda tab: _has_runs(tab) and tab.pipeline_runs.active,
    ),
    Action("Run", 4, "Compare with a saved trace…", _with_saved_trace, enabled=_has_runs),
    Action(
        "Step", 3, "Next difference", lambda tab: tab.differences.move(1), ("F7",),
        lambda tab: tab.differences.can_move(1),
    ),
    Action(
        "Step", 3, "Previous difference", lambda tab: tab.differences.move(-1), ("Shift+F7",),
        lambda tab: tab.differences.can_move(-1),
    ),
    Action(
        "Run", 4, "Save the differences as a page…", _save_page,
        enabled=lambda tab: tab.differences.document,
    ),
]  # fmt: skip
