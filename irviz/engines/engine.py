"""What every compiler that irviz runs can do, whether it is embedded or the user's own tool."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from irviz.build.builder import TraceBuilder
from irviz.engines import recorder
from irviz.engines.pattern_sources import INTERPRETER, PatternSource
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.trace import Recipe, Trace

Reply = tuple[str | None, list[Problem]]
"""To a text: its print, or None and what is wrong with it. With no answer there is no problem either."""


class Run(NamedTuple):
    """One run of a recipe on one module."""

    written: Trace
    text: str
    """What the compiler is to read: the file's text or its upgrade, which `written` has as its step 0."""
    recipe: Recipe
    skipped: list[recorder.Skip]
    store: Store
    progress: Progress
    on_start: Callable[[Trace], None] | None = None

    @property
    def text_on_its_lines(self) -> str:
        """Blank lines in front make the compiler's line numbers the file's."""
        return "\n" * (self.written.source.line - 1) + self.text

    def recorder_settings(self, events: Path) -> dict[str, str]:
        return recorder.settings(events, self.recipe.disabled, self.skipped, is_input_known=True)

    def builder(self, engine: str, input_name: str, script: PatternSource | None) -> TraceBuilder:
        names = {INTERPRETER: Path(script.name).name} if script else {}
        return TraceBuilder(
            self.store, self.written, self.recipe, input_name, self.on_start, engine=engine, pass_names=names
        )


class Refusal(NamedTuple):
    """A compiler could not parse or verify its input."""

    engine: str
    objections: list[Problem]
    """At least one, and the first is the cause."""
    advice: str = ""
    """Ends the trace's error."""


class Engine(Protocol):
    name: str
    """As in "… refused the input"."""
    version: int | None
    """Of MLIR's syntax, if it is known."""
    opt_command: Sequence[str]
    """Starts its `*-opt`."""

    def record(self, run: Run) -> Trace | Refusal:
        """Raises if nothing ran for any other reason."""

    def reprint(self, texts: list[str], custom: bool, timeout: float, progress: Progress) -> list[Reply]:
        """Verify each text, and with `custom`, print it in custom syntax. Raises if it dies meanwhile."""

    def nested_pipeline(self, recipe: Recipe, progress: Progress) -> str:
        """The recipe's passes as `builtin.module(…)`, each nested where it must be."""
