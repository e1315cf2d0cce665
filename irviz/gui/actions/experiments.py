"""The answers that run something: bisecting, going on from a step, and making a test."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from irviz.analysis import bisecting
from irviz.analysis.lit.making import LitTest, lit_test, reproducer
from irviz.analysis.rerunning import starting_point
from irviz.gui.dialogs import questions
from irviz.gui.dialogs.inputs import InputsDialog
from irviz.gui.jobs import Job
from irviz.gui.state.pipeline_text import describe, from_text
from irviz.gui.state.session import Notice
from irviz.gui.tab import Tab
from irviz.ir.symbols import main_function
from irviz.text.wording import elide
from irviz.trace import Recipe, Trace

Search = Callable[..., bisecting.Bisection]

_LONGEST_SENTENCE = 300


def find_invalid_step(tab: Tab) -> None:
    _search(tab, "Verifier", bisecting.bisect_verifier)


def bisect(tab: Tab) -> None:
    question = "Your test, which fails on bad IR. It runs without a shell, and {} is a file with a step's IR:"
    if command := questions.ask_text(tab, "Bisect", question, tab.bisect_command):
        tab.bisect_command = command
        _search(tab, "Bisect", partial(bisecting.bisect_command, command=command))


def resume(tab: Tab) -> None:
    trace, wanted = tab.session.trace, tab.session.step
    text = questions.ask_text(tab, "Continue from here", f"What to run on the IR after step {wanted:,}:")
    if not text:
        return
    pipeline, patterns = from_text(text, ())
    own = trace.recipe if trace.recipe and not trace.stored else Recipe()
    recipe = Recipe(pipeline, patterns, own.tool, own.tool_arguments, own.llvm, timeout=own.timeout)

    def open_tab(start: tuple[int, Trace]) -> None:
        step, source = start[0], start[1].source
        instead = f" (step {wanted:,} does not verify)" if step != wanted else ""
        tab.text_requested.emit(source.text, source.file + instead, recipe)

    tab.runner.start(lambda job: starting_point(trace, wanted, job), open_tab)


def make_test(tab: Tab) -> None:
    trace, step = tab.session.trace, tab.session.step
    _save_test(tab, f"step-{step}", partial(lit_test, trace, step, trusted=True))


def check_numbers(tab: Tab) -> None:
    tab.numbers.check(partial(make_numbers_test, tab))


def make_numbers_test(tab: Tab) -> None:
    trace, report = tab.session.trace, tab.numbers.report

    def make(folder: Path, job: Job) -> LitTest:
        from irviz.analysis.lit.making_numbers_test import numbers_test

        assert report
        return numbers_test(trace, report, folder, job, trusted=True)

    _save_test(tab, "numbers", make)


def give_inputs(tab: Tab) -> None:
    session, numbers = tab.session, tab.numbers
    module = session.ir
    function = module.find_op(session.view.scope) or main_function(module)
    arguments = (
        [value for block in module.blocks_of(function)[:1] for value in block.arguments] if function else []
    )
    dialog = InputsDialog(tab, arguments, numbers.inputs, numbers.sizes, numbers.seed)
    dialog.accepted.connect(lambda: numbers.give(function.symbol if function else None, *dialog.answers()))
    dialog.open()


def make_reproducer(tab: Tab) -> None:
    _save_test(tab, "reproducer", partial(reproducer, tab.session.trace, trusted=True))


def _save_test(tab: Tab, suffix: str, make: Callable[[Path, Job], LitTest]) -> None:
    session, trace = tab.session, tab.session.trace
    if trace.stored and trace.recipe:
        question = f"To make the test, this saved trace would run {describe(trace.recipe)}."
        if not questions.choose(tab, question, ["Run it"]):
            return
    source = session.document.path or Path("test")
    suggested = source.with_name(f"{source.stem}-{suffix}.mlir")
    if path := questions.ask_where_to_save(tab, "Save the test", suggested, "MLIR (*.mlir)"):
        tab.runner.start(
            lambda job: make(path.parent, job).write(path),
            lambda notes: session.say("; ".join([f"Wrote {path}", *notes])),
            message="Making the test",
        )


def _search(tab: Tab, title: str, search: Search, patience: float = bisecting.PATIENCE) -> None:
    session, trace = tab.session, tab.session.trace

    def show(found: bisecting.Bisection) -> None:
        if trace is not session.trace:
            return
        if found.step is not None:
            session.go_to(found.step)
            if found.op:
                session.select(found.op)
        lines = (elide(line, _LONGEST_SENTENCE) for line in bisecting.summary(trace, found))
        text = " ".join(line[0].upper() + line[1:].rstrip(".") + "." for line in lines)
        all_pass = found.step is None and not (found.untried or found.unjudged or trace.error)
        again = ("Try every step", lambda: _search(tab, title, search, math.inf))
        buttons = [again] * bool(found.untried)
        command = tab.runs.command
        if found.unjudged and command and not command.verifies_all:
            verifying = replace(command, verifies_all=True)
            buttons.append(("Record again, verifying all", lambda: tab.runs.again(verifying)))
        notice = Notice(f"{title}: {text}", "note" if all_pass else "warning", tuple(buttons))
        session.notify("bisect", notice)

    tab.runner.start(lambda job: search(trace, progress=job, patience=patience), show)
