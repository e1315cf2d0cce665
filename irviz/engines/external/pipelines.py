"""From a recipe to a tool's `--pass-pipeline`, with each pass nested where it must be."""

import os
import re
from pathlib import Path

from irviz import processes
from irviz.build.pattern_names import did_you_mean
from irviz.confinement import Access
from irviz.engines import pass_catalog
from irviz.engines.external.programs import Program
from irviz.engines.pattern_sources import (
    INTERPRETER,
    PRELOAD,
    SET_PREFIX,
    PatternSource,
    pattern_source,
    script_passes,
    transform_script,
)
from irviz.engines.pipeline_text import MISPLACED, UNKNOWN_PASS, elements, nested, whole
from irviz.errors import IrvizError
from irviz.progress import Progress
from irviz.trace import Recipe

_UNREADABLE = re.compile(
    r"(?:PassPipeline Parser:\d+:\d+: error|<Pass-Options-Parser>): (.*)|(failed to add .*)"
)

_nested: dict[tuple[Program, str], str] = {}


class Pipeline:
    def __init__(self, program: Program, recipe: Recipe, folder: Path) -> None:
        """`folder` is for a transform script, and must last as long as the pipeline is used."""
        self._program = program
        self._confined = recipe.confined
        self._elements = elements(recipe.pipeline)
        self._library = folder / "patterns.mlir"
        self.script = _script(recipe, program)
        """What applies the recipe's patterns."""
        self._prelude = script_passes(self.script, self._library) if self.script else []

    @property
    def flag(self) -> str:
        return f"--pass-pipeline={self.text}"

    @property
    def text(self) -> str:
        return whole([*self._prelude, *(_nested.get((self._program, each), each) for each in self._elements)])

    def access(self, writable: tuple[Path, ...] = ()) -> Access | None:
        """What a run of this pipeline is confined to, with these paths added. None if it is not confined."""
        if not self._confined:
            return None
        # The user named these, as in `--irdl-file=ops.mlir`.
        named = (Path(each.rpartition("=")[2]) for each in self._program.tool.arguments)
        return Access((self._library, *filter(os.path.isfile, named)), writable)

    def answer_complaint(self, stderr: str, progress: Progress) -> bool:
        """Nest the passes if that is the tool's complaint, and say if it helps. Raises for other ones."""
        if unknown := UNKNOWN_PASS.search(stderr):
            raise IrvizError(self._unknown(unknown[1]))
        if not MISPLACED.search(stderr):
            if unreadable := _UNREADABLE.search(stderr):
                raise IrvizError(
                    f"{self._program.name} cannot read the pipeline: {unreadable[1] or unreadable[2]}"
                )
            return False
        before = self.flag
        self.nest_passes(progress)
        return self.flag != before

    def nest_passes(self, progress: Progress) -> None:
        """A pass on an interface objects only when it is scheduled, so each is run on an empty module."""
        for element in self._elements:
            if (self._program, element) not in _nested:
                command = self._program.command(f"--pass-pipeline={whole([element])}")
                output = processes.ask(command, "\n", progress=progress, access=self.access())
                _nested[self._program, element] = nested(element, output.stderr)

    def reword(self, message: str) -> str:
        """A message about the transform script, in terms of what the user gave."""
        if not self.script:
            return message
        if unknown := re.search(rf"custom op '{re.escape(SET_PREFIX)}([\w.]+)' is unknown", message):
            return f"{self._program.name} has no pattern set '{unknown[1]}'"
        return message.replace(str(self._library), self.script.name)

    def _unknown(self, name: str) -> str:
        program = self._program
        if self._prelude and name in (PRELOAD, INTERPRETER):
            return f"--patterns needs the pass {name}, which {program.name} does not have"
        known = [each.name for each in pass_catalog.passes(program.path, program.tool.arguments)]
        return f"unknown pass '{name}' in {program.name}{did_you_mean(name, known)}"


def _script(recipe: Recipe, program: Program) -> PatternSource | None:
    sources = [pattern_source(name) for name in recipe.patterns]
    if other := next((source for source in sources if source.kind in ("pdl", "python")), None):
        message = f"{program.name} takes pattern sets and transform scripts, but not PDL or Python patterns"
        raise IrvizError(message, other.name)
    return transform_script(sources)
