"""The command, the Sphinx directive or the MkDocs fence that draws what the export dialog shows."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from irviz.errors import UsageError
from irviz.export.choosing import applications, matching_ops
from irviz.export.figures import Figure
from irviz.export.request import WIDTHS, Request
from irviz.gui.dialogs.export_form import Choice
from irviz.inputs.recipes import Settings, as_words
from irviz.progress import Progress

Syntax = Literal["command", "sphinx", "mkdocs"]

SYNTAXES: dict[Syntax, str] = {"command": "command", "sphinx": "Sphinx directive", "mkdocs": "MkDocs fence"}
MOST_NAMED_OPS = 12
"""More ops than this go by their ids, since finding a name for each searches the module."""


class Source(NamedTuple):
    """Where a command finds the input."""

    files: Sequence[str] = ()
    text: str = ""
    """The IR, if no file has it as the window shows it."""
    settings: Sequence[tuple[str, str | None]] = ()
    """What to run."""


def as_text(
    choice: Choice, source: Source, syntax: Syntax, output: str, progress: Progress
) -> tuple[str, str]:
    """The text to copy, and what to tell the user of it."""
    request, (number, count) = _lasting(choice, progress), choice.shown.module
    remarks = [f"Copied the {SYNTAXES[syntax]}"]
    settings: Settings = [("module", str(number))] if count > 1 and not choice.is_of_all else []
    settings += [("function", request.function)] if request.function else []
    settings += [*(source.settings if request.wants_steps else ()), *request.texts()]
    if not choice.is_of_all and choice.drawn_by(request) != choice.figures():
        remarks.append("It lacks the scope or the folds that you chose in the window")
    if not (source.files or source.text):
        raise UsageError("save the recording first, since a command reads its file")
    if syntax == "command":
        return _command(source, settings, output), ". ".join(remarks)
    if source.files[1:]:
        raise UsageError("a figure in docs takes one file, and this is made from several; copy the command")
    if request.format in ("png", "gif"):
        settings.append(("format", request.format))
    if request.theme is None:  # a docs build would choose auto
        settings.append(("theme", "light"))
    errors = [each.message for each in choice.shown.trace.problems if each.severity == "error"]
    if errors and (request.wants_steps or not choice.shown.trace.error):
        settings.append(("expect-error", errors[0].partition("\n")[0].partition(": ")[0]))
    if not request.width:
        remarks.append(f"It is laid out for {WIDTHS['docs']} px")
    if source.files:
        remarks.append("Its paths are relative to the page")
    return _directive(source, settings, syntax), ". ".join(remarks)


def _command(source: Source, settings: Settings, output: str) -> str:
    words = ["irviz", "export", *(["-"] if source.text else source.files), *as_words(settings)]
    command = shlex.join([*words, "-o", f"./{output}" if output[0] == "-" else output])
    end = "MLIR"
    while end in source.text:
        end += "_"
    return f"{command} <<'{end}'\n{source.text.rstrip()}\n{end}" if source.text else command


def _directive(source: Source, settings: Settings, syntax: Syntax) -> str:
    lines, previous = [], ""
    for name, value in settings:
        text = " ".join((PurePath(value).name if name == "patterns" and value else value or "").splitlines())
        lines.append(f"  {text}" if name == previous else f":{name}: {text}".rstrip())
        previous = name
    # Docutils ends a line wherever `splitlines` does, and what followed would no longer be indented.
    ir = source.text.rstrip()
    lines += ["", *(ir.splitlines() if syntax == "sphinx" else ir.split("\n"))] if ir else []
    file = "" if source.text else " ".join(["", *PurePath(source.files[0]).name.splitlines()])
    if syntax == "sphinx":
        return "".join([f".. irviz::{file}\n", *(f"   {line}".rstrip() + "\n" for line in lines)])
    fence = "```"
    while any(fence in line for line in lines):
        fence += "`"
    return "\n".join([f"{fence}irviz{file}", *lines, f"{fence}\n"])


def _lasting(choice: Choice, progress: Progress) -> Request:
    """With names for numbers and ids, which another compiler would change, wherever they draw the same."""
    request = choice.request
    if choice.is_of_all:
        return request
    figures = choice.drawn_by(request)

    def reworded(**changes: Any) -> Request:
        progress.check()
        with suppress(UsageError):
            if choice.drawn_by(other := replace(request, **changes)) == figures:
                return other
        return request

    for changes in _rewordings(choice, figures[0]):
        request = reworded(**changes)
    if len(request.select + request.fold + request.open) <= MOST_NAMED_OPS:
        for field in ("select", "fold", "open"):
            queries = progress.checking(getattr(request, field))
            request = reworded(**{field: tuple(_op_name(figures[0], query) for query in queries)})
    return request


def _rewordings(choice: Choice, figure: Figure) -> Iterator[dict[str, Any]]:
    request, trace = choice.request, figure.trace
    if not request.is_of_input:
        scope = figure.view.scope if request.function else 0
        names = []
        for number in dict.fromkeys(map(int, request.spans[0])):
            step = trace.steps.summary(number)
            name = step.caption if step.kind in ("fold", "dead") else step.name
            place = sum(each < number for each in applications(trace, name, scope))
            names.append(f"{name}:{place + 1}" if place else name)
        yield {"step": "..".join(names)}
    if request.distance == 0 and (anchors := tuple(f"id:{id}" for id in choice.anchors)):
        yield {"select": anchors[-1:], "distance": 2}
        for kind in ("producers", "users"):
            yield {"select": anchors[-1:], "slice": kind, "distance": None}
        yield {"select": anchors, "slice": "between", "distance": None}


def _op_name(figure: Figure, query: str) -> str:
    """A value's name or a line, if that means only this op."""
    id = int(query.removeprefix("id:"))
    if op := next(filter(None, (module.find_op(id) for module in figure.modules)), None):
        for name in (*(value.name for value in op.results[:1]), str(op.line)):
            if matching_ops(figure, name) == [id]:
                return name
    return query
