"""The Debug menu."""

from pathlib import Path

from PySide6.QtGui import QGuiApplication

from irviz.analysis.command_lines import reproducing_command
from irviz.analysis.rerunning import can_veto
from irviz.analysis.run_outcome import breakdown
from irviz.analysis.source_locations import source_places
from irviz.gui.actions import experiments
from irviz.gui.actions.finding import has_selection
from irviz.gui.commands import SEPARATOR, Action, Menu, OpAction, StepAction, Submenu
from irviz.gui.desktop import open_in_editor
from irviz.gui.dialogs.questions import ask_text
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


_BREAKPOINTS: list[Action[Tab]] = [
    StepAction(
        "Break on this pattern",
        lambda tab: tab.steps.filter_bar.toggle_pattern_breakpoint(_pattern(tab)),
        "F9",
        _pattern,
        checked=lambda tab: _pattern(tab) in tab.steps.filter_bar.breakpoints.patterns,
    ),
    OpAction(
        "Break on this op",
        lambda tab: tab.steps.filter_bar.toggle_op_breakpoint(tab.session.selection),
        "Shift+F9",
        has_selection,
        checked=lambda tab: tab.session.selection in tab.steps.filter_bar.breakpoints.ops,
    ),
    Action("Break on…", _ask_for_breakpoint),
    Action(
        "Clear the breakpoints",
        lambda tab: tab.steps.filter_bar.clear_breakpoints(),
        enabled=lambda tab: tab.steps.filter_bar.breakpoints,
    ),
]
MENU: Menu[Tab] = [
    OpAction("Who made this op?", lambda tab: tab.answers.reveal(tab.answers.history), "H", has_selection),
    OpAction(
        "Why didn't a pattern fire?", lambda tab: tab.answers.reveal(tab.answers.tried), "Y", has_selection
    ),
    OpAction(
        "Which other pass rewrites this op?",
        lambda tab: tab.answers.try_other_passes(),
        enabled=lambda tab: has_selection(tab) and _is_complete(tab),
    ),
    OpAction(
        "Follow this op",
        lambda tab: tab.follower.toggle(),
        "L",
        lambda tab: has_selection(tab) or tab.follower.active,
        checked=lambda tab: tab.follower.active,
    ),
    OpAction("Open its source in my editor", _open_in_editor, "F4", has_selection),
    SEPARATOR,
    StepAction("Show this rewrite's definition", _show_definition, "Shift+F4", _has_definition),
    Action(
        "Why did the pass fail?",
        lambda tab: tab.answers.show_failure(),
        "Shift+Y",
        lambda tab: tab.session.trace.error,
    ),
    Action("Why won't it converge?", lambda tab: tab.run_notices.show_runaway(), enabled=_is_complete),
    Action("Which step fails the verifier?", experiments.find_invalid_step, enabled=_has_run),
    Action(
        "Which step changed the numbers?",
        experiments.check_numbers,
        "Shift+V",
        lambda tab: tab.session.trace.steps and _is_complete(tab),
        icon="numbers",
    ),
    Action("Bisect with my own test…", experiments.bisect, enabled=_has_run),
    SEPARATOR,
    StepAction("Skip this step and run again", lambda tab: tab.reruns.skip_step(), enabled=_can_skip),
    StepAction(
        "Disable this pattern and run again",
        lambda tab: tab.reruns.disable_pattern(),
        enabled=lambda tab: _can_veto(tab) and _pattern(tab),
    ),
    StepAction(
        "Restore what is skipped or disabled",
        lambda tab: tab.reruns.restore(),
        enabled=lambda tab: tab.reruns.has_vetoes,
    ),
    Action(
        "Compare with the previous run",
        lambda tab: tab.reruns.compare(),
        enabled=lambda tab: tab.reruns.earlier and _is_complete(tab),
    ),
    StepAction("Continue from here with another pipeline…", experiments.resume),
    SEPARATOR,
    Action("Filter the steps", _focus_filter, "Ctrl+Shift+F"),
    StepAction(
        "Only this pattern's steps",
        lambda tab: tab.steps.filter_bar.show_pattern(_pattern(tab)),
        enabled=_pattern,
    ),
    SEPARATOR,
    Submenu("Breakpoints", _BREAKPOINTS),
    SEPARATOR,
    Action("What did each pass do?", lambda tab: tab.show_pane(tab.passes)),
    Action("Table of patterns", lambda tab: tab.show_pane(tab.patterns)),
    Action("Plot of op counts", lambda tab: tab.show_pane(tab.op_counts)),
    SEPARATOR,
    StepAction(
        "Make this step a test…",
        experiments.make_test,
        enabled=lambda tab: tab.session.step and tab.session.trace.recipe,
    ),
    Action(
        "Make a reproducer of the failure…",
        experiments.make_reproducer,
        enabled=lambda tab: breakdown(tab.session.trace) and tab.session.trace.recipe,
    ),
    Action(
        "Make a test of the changed numbers…",
        experiments.make_numbers_test,
        enabled=lambda tab: tab.numbers.has_witness and tab.session.trace.recipe,
    ),
    StepAction("Copy the command for this step", _copy_command),
]
