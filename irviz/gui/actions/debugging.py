"""The Debug menu."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from PySide6.QtGui import QGuiApplication

from irviz.analysis.command_lines import reproducing_command
from irviz.analysis.rerunning import can_veto
from irviz.analysis.run_outcome import breakdown
from irviz.analysis.source_locations import source_places
from irviz.gui.actions import experiments
from irviz.gui.actions.exploring import has_selection
from irviz.gui.commands import Action
from irviz.gui.dialogs.questions import ask_text
from irviz.gui.editor import open_in_editor
from irviz.gui.panes.steps.filter_bar import QUERY_HELP
from irviz.gui.state.session import Notice
from irviz.gui.tab import Tab
from irviz.trace.lineage import Lineage


def _is_complete(tab: Tab) -> bool:
    return not tab.session.growing


def _has_run(tab: Tab) -> bool:
    return bool(tab.session.trace.steps or tab.session.trace.error) and _is_complete(tab)


def _pattern(tab: Tab) -> str:
    """The pattern of the step on screen, if it has one."""
    session = tab.session
    step = session.trace.steps.summary(session.step) if session.step else None
    return step.name if step and step.kind == "pattern" else ""


def _can_veto(tab: Tab) -> bool:
    session = tab.session
    can_run = session.trace.recipe or tab.runs.command
    return bool(session.step and can_run) and can_veto(session.trace.step(session.step))


def _can_skip(tab: Tab) -> bool:
    """Merged constants look like folds, but have no try to refuse. A saved trace keeps no tries."""
    trace = tab.session.trace
    return _can_veto(tab) and (trace.stored or bool(trace.step(tab.session.step).try_number))


def _focus_filter(tab: Tab) -> None:
    tab.show_pane(tab.steps.filter_bar)
    tab.steps.filter_bar.query.selectAll()


def _ask_for_breakpoint(tab: Tab) -> None:
    tab.steps.filter_bar.add_breakpoint(
        ask_text(tab, "Break on", f"Stop at the steps that match:\n{QUERY_HELP}")
    )


def _open_in_editor(tab: Tab) -> None:
    session = tab.session
    if not (found := session.locate(session.selection)):
        return
    op = found[1]
    places = source_places(session.trace, op, Lineage(session.trace).input_line(op.id))
    if places:
        open_in_editor(session, places[0])
    else:
        session.notify("editor", Notice("This op's location names no file on this machine.", "warning"))


def _has_definition(tab: Tab) -> bool:
    session = tab.session
    return bool(session.step) and session.trace.steps.summary(session.step).kind in ("pattern", "fold")


def _show_definition(tab: Tab) -> None:
    session = tab.session
    session.definition_wanted.emit(_pattern(tab), session.trace.steps.summary(session.step).root_name, "")


def _copy_command(tab: Tab) -> None:
    session = tab.session
    if session.document.run and not session.document.path:
        session.say("Save the recording first, since the command for a step reads its file")
        return
    paths = [str(session.document.path)] if session.document.run else tab.reader.paths
    inputs = [path if path == "-" else str(Path(path).absolute()) for path in paths]
    module = session.module + 1 if session.document.traces[1:] else None
    command = reproducing_command(inputs or ["-"], module, session.trace, session.step, session.document)
    QGuiApplication.clipboard().setText(command)
    if tab.editing.unsaved is not None:
        session.say("Copied the command. It reads the file, so save your edit first")
    else:
        session.say(
            f"Copied: {command}" if inputs else "Copied the command. Give it this IR on standard input"
        )


def _action(
    section: int,
    title: str,
    run: Callable[[Tab], object],
    enabled: Callable[[Tab], object] | None = None,
    *,
    key: str = "",
    checked: Callable[[Tab], bool] | None = None,
    context: Literal["op", "step", ""] = "",
) -> Action[Tab]:
    return Action("Debug", section, title, run, (key,) if key else (), enabled, checked, context)


_ABOUT_AN_OP = [
    _action(
        1, "Who made this op?", lambda tab: tab.answers.reveal(tab.answers.history), has_selection,
        key="H", context="op",
    ),
    _action(
        1, "Why didn't a pattern fire?", lambda tab: tab.answers.reveal(tab.answers.tried),
        has_selection, key="Y", context="op",
    ),
    _action(
        1, "Which other pass rewrites this op?", lambda tab: tab.answers.try_other_passes(),
        lambda tab: has_selection(tab) and _is_complete(tab), context="op",
    ),
    _action(
        1, "Follow this op", lambda tab: tab.follower.toggle(),
        lambda tab: has_selection(tab) or tab.follower.active,
        key="L", checked=lambda tab: tab.follower.active, context="op",
    ),
    _action(
        1, "Open its source in my editor", _open_in_editor, has_selection,
        key="F4", context="op",
    ),
]  # fmt: skip

_ABOUT_THE_RUN = [
    _action(
        2, "Show this rewrite's definition", _show_definition, _has_definition,
        key="Shift+F4", context="step",
    ),
    _action(
        2, "Why did the pass fail?", lambda tab: tab.answers.show_failure(),
        lambda tab: tab.session.trace.error, key="Shift+Y",
    ),
    _action(2, "Why won't it converge?", lambda tab: tab.outcomes.show_runaway(), _is_complete),
    _action(
        2, "Which step fails the verifier?", experiments.find_invalid_step,
        _has_run,
    ),
    Action(
        "Debug", 2, "Which step changed the numbers?", experiments.check_numbers, ("Shift+V",),
        lambda tab: tab.session.trace.steps and _is_complete(tab), icon="numbers",
    ),
    _action(2, "Bisect with my own test…", experiments.bisect, _has_run),
]  # fmt: skip

_WHAT_IF = [
    _action(
        3, "Skip this step and run again", lambda tab: tab.reruns.skip_step(), _can_skip,
        context="step",
    ),
    _action(
        3, "Disable this pattern and run again", lambda tab: tab.reruns.disable_pattern(),
        lambda tab: _can_veto(tab) and _pattern(tab), context="step",
    ),
    _action(
        3, "Restore what is skipped or disabled", lambda tab: tab.reruns.restore(),
        lambda tab: tab.reruns.has_vetoes, context="step",
    ),
    _action(
        3, "Compare with the previous run", lambda tab: tab.reruns.compare(),
        lambda tab: tab.reruns.earlier and _is_complete(tab),
    ),
    _action(
        3, "Continue from here with another pipeline…", experiments.resume,
        context="step",
    ),
]  # fmt: skip

_FILTERS = [
    _action(4, "Filter the steps", _focus_filter, key="Ctrl+Shift+F"),
    _action(
        4, "Only this pattern's steps", lambda tab: tab.steps.filter_bar.show_pattern(_pattern(tab)),
        _pattern, context="step",
    ),
]  # fmt: skip

_BREAKPOINTS = [
    _action(
        5, "Break on this pattern", lambda tab: tab.steps.filter_bar.toggle_pattern_breakpoint(_pattern(tab)),
        _pattern, key="F9", checked=lambda tab: _pattern(tab) in tab.steps.filter_bar.breakpoints.patterns,
        context="step",
    ),
    _action(
        5, "Break on this op", lambda tab: tab.steps.filter_bar.toggle_op_breakpoint(tab.session.selection),
        has_selection, key="Shift+F9",
        checked=lambda tab: tab.session.selection in tab.steps.filter_bar.breakpoints.ops, context="op",
    ),
    _action(5, "Break on…", _ask_for_breakpoint),
    _action(
        5, "Clear the breakpoints", lambda tab: tab.steps.filter_bar.clear_breakpoints(),
        lambda tab: tab.steps.filter_bar.breakpoints,
    ),
]  # fmt: skip

_TABLES = [
    _action(6, "What did each pass do?", lambda tab: tab.show_pane(tab.passes)),
    _action(6, "Table of patterns", lambda tab: tab.show_pane(tab.patterns)),
    _action(6, "Plot of op counts", lambda tab: tab.show_pane(tab.op_counts)),
]  # fmt: skip

_TESTS_AND_COMMANDS = [
    _action(
        7, "Make this step a test…", experiments.make_test,
        lambda tab: tab.session.step and tab.session.trace.recipe, context="step",
    ),
    _action(
        7, "Make a reproducer of the failure…", experiments.make_reproducer,
        lambda tab: breakdown(tab.session.trace) and tab.session.trace.recipe,
    ),
    _action(
        7, "Make a test of the changed numbers…", experiments.make_numbers_test,
        lambda tab: tab.numbers.has_witness and tab.session.trace.recipe,
    ),
    _action(7, "Copy the command for this step", _copy_command, context="step"),
]  # fmt: skip

ACTIONS = [
    *_ABOUT_AN_OP,
    *_ABOUT_THE_RUN,
    *_WHAT_IF,
    *_FILTERS,
    *(replace(each, menu="Debug/Breakpoints") for each in _BREAKPOINTS),
    *_TABLES,
    *_TESTS_AND_COMMANDS,
]
