"""The Step menu."""

from irviz.gui.commands import SEPARATOR, Action, Menu, StepAction, Submenu
from irviz.gui.dialogs.questions import ask_number
from irviz.gui.state.player import SPEEDS
from irviz.gui.tab import Tab


def _has_steps(tab: Tab) -> bool:
    return bool(tab.session.trace.steps)


def _can_go_back(tab: Tab) -> bool:
    return tab.session.step > 0


def _can_go_on(tab: Tab) -> bool:
    return tab.session.step < len(tab.session.trace.steps)


def _go_to_number(tab: Tab) -> None:
    session = tab.session
    if (step := ask_number(tab, "Go to step", session.step, len(session.trace.steps))) is not None:
        session.go_to(step)


def _compare_with_number(tab: Tab) -> None:
    session = tab.session
    if (other := ask_number(tab, "Compare with step", 0, len(session.trace.steps))) is not None:
        session.go_to(session.step, other)


def _toggle_pin(tab: Tab) -> None:
    session = tab.session
    if session.pinned:
        session.unpin()
    else:
        session.go_to(session.step, session.step, pin=True)
        session.say(f"Step {session.step:,} is now the “before” of every step you go to")


def _speed(name: str, interval: int) -> Action[Tab]:
    return Action(
        name,
        lambda tab: tab.player.set_interval(interval),
        checked=lambda tab: tab.player.interval == interval,
    )


MENU: Menu[Tab] = [
    Action("Next rewrite", lambda tab: tab.player.next(), "Right; Ctrl+]", _can_go_on, icon="next"),
    Action(
        "Previous rewrite", lambda tab: tab.player.previous(), "Left; Ctrl+[", _can_go_back, icon="previous"
    ),
    Action(
        "Next step, even a dead op's", lambda tab: tab.player.next(every_step=True), "Ctrl+Right", _can_go_on
    ),
    Action(
        "Previous step, even a dead op's",
        lambda tab: tab.player.previous(every_step=True),
        "Ctrl+Left",
        _can_go_back,
    ),
    Action("Next pass", lambda tab: tab.player.next_pass(), "PgDown", _can_go_on, icon="next-pass"),
    Action(
        "Previous pass", lambda tab: tab.player.previous_pass(), "PgUp", _can_go_back, icon="previous-pass"
    ),
    Action("First: the input", lambda tab: tab.player.first(), "Home", _can_go_back, icon="first"),
    Action("Last step", lambda tab: tab.player.last(), "End", _can_go_on, icon="last"),
    Action("Go to step…", _go_to_number, "Ctrl+G", _has_steps),
    SEPARATOR,
    Action("Play or pause", lambda tab: tab.player.toggle(), "Space", _has_steps, icon="play"),
    Action("Continue to a breakpoint", lambda tab: tab.player.resume(), "F8", _can_go_on),
    Action("Back to a breakpoint", lambda tab: tab.player.resume(-1), "Shift+F8", _can_go_back),
    Submenu("Playing speed", [_speed(name, interval) for name, interval in SPEEDS.items()]),
    SEPARATOR,
    StepAction("Compare the whole pass", lambda tab: tab.player.whole_pass(), "W", _has_steps),
    StepAction(
        "Compare with the input", lambda tab: tab.session.go_to(tab.session.step, 0), "Shift+W", _can_go_back
    ),
    StepAction("Compare with step…", _compare_with_number, enabled=_has_steps),
    StepAction(
        "Pin as the before", _toggle_pin, "Ctrl+B", _has_steps, checked=lambda tab: tab.session.pinned
    ),
    Action(
        "Next difference", lambda tab: tab.differences.move(1), "F7", lambda tab: tab.differences.can_move(1)
    ),
    Action(
        "Previous difference",
        lambda tab: tab.differences.move(-1),
        "Shift+F7",
        lambda tab: tab.differences.can_move(-1),
    ),
    SEPARATOR,
    StepAction(
        "List and visit dead ops",
        lambda tab: tab.steps.filter_bar.dead.toggle(),
        checked=lambda tab: tab.index.every_step,
    ),
    StepAction("Fold all passes", lambda tab: tab.index.unfold_passes(False), enabled=_has_steps),
    StepAction("Unfold all passes", lambda tab: tab.index.unfold_passes(True), enabled=_has_steps),
]
