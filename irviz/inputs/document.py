"""An opened input."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from irviz.ir import Problem
from irviz.trace import Recipe, Trace

if TYPE_CHECKING:
    from irviz.inputs.command_launch import CommandRun


class Suggestion(NamedTuple):
    """A pipeline that the file itself asks for, in a RUN line or a reproducer."""

    recipe: Recipe
    """Passes with options, upstream pattern sets, a step limit; a pattern file only with `needs_consent`."""
    line: int
    note: str = ""
    """What irviz changed or left out, to be told to the user."""
    needs_consent: bool = False
    """It may read or write other files, so this runs only when the user says so."""
    as_written: Recipe | None = None
    """Where `recipe` has a pattern set in place of a test pass: the test pass, for the user's own tool."""


@dataclass(eq=False)
class Document:
    name: str
    """What messages call it: the path as the user gave it, or `<stdin>`."""
    kind: Literal["mlir", "log", "trace"]
    """Only `mlir` is waiting to be recorded: a log or a saved trace comes with its steps."""
    traces: list[Trace]
    """One for each module."""
    path: Path | None = None
    text: str = ""
    """The whole decoded text of an `mlir` document, for editing."""
    converted: bool = False
    """The file is bytecode, gzip or Markdown, so `text` must not be saved over it."""
    suggestions: list[Suggestion] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """About the file as a whole; each trace has its own too."""
    run: "CommandRun | None" = None
    """Of a command that was recorded just now. No file can give a document one."""
