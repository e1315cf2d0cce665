"""Running FileCheck: a tool's own, else the one from PyPI."""

import re
from importlib import metadata
from typing import NamedTuple

from irviz import processes
from irviz.engines.external.programs import Program
from irviz.errors import IrvizError
from irviz.files import temporary_folder
from irviz.progress import Progress
from irviz.text.lit import Flag

_NOT_IN_PYPI = ("implicit-check-not", "ignore-case", "allow-deprecated-dag-overlap")
_UNUSED_PREFIXES = Flag("allow-unused-prefixes")
_COLOR = re.compile(r"\x1b\[[\d;]*m")
_POSITION = re.compile(
    r"^(?P<before>[\w :]*?)<stdin>:(?P<line>-?\d+)(?:\.0)?:\d+(?P<after>: note: .*)?\n(?P<text>.*)",
    re.MULTILINE,
)
_SCANNING = re.compile(r"scanning from here|Current position|previous match ended")
_FOUND = re.compile(r"found here|Matching at|non-matching line")


class Mismatch(NamedTuple):
    line: int
    """Of the CHECK line; 0 if it is about the flags or the whole file."""
    message: str
    scanned: int = 0
    """The line of the output at which the search began; 0 if FileCheck doesn't say."""
    found: int = 0
    """The line of the output that must not be there."""

    @property
    def lacks_variable(self) -> bool:
        return bool(re.search(r"undefined variable|Variable \S+ referenced before", self.message))


class FileCheck(NamedTuple):
    title: str
    path: str
    """Empty for PyPI's."""
    timeout: float

    def check_flags(self, flags: tuple[Flag, ...]) -> None:
        if not self.path and (flag := next((each for each in flags if each.name in _NOT_IN_PYPI), None)):
            raise IrvizError(f"{self.title} has no --{flag.name}; use a tool that has FileCheck beside it")

    def run(
        self, checks: dict[int, str], output: str, flags: tuple[Flag, ...], is_whole: bool, progress: Progress
    ) -> list[Mismatch]:
        """`checks` are lines by their numbers. Raises if FileCheck gives no verdict."""
        if self.path:
            command, environment = [self.path, "--dump-input=never"], {"FILECHECK_OPTS": ""}
            flags += () if is_whole else (_UNUSED_PREFIXES,)
        else:
            command, environment = processes.python_command("filecheck")
            flags = tuple(each for each in flags if each.name != _UNUSED_PREFIXES.name)
        with temporary_folder() as folder:
            file = folder / "checks"
            lines = (checks.get(number, "") for number in range(1, max(checks, default=0) + 1))
            file.write_text("".join(f"{line}\n" for line in lines), "utf-8", "replace")
            command += [*map(str, flags), str(file)]
            result = processes.run(command, output, self.timeout, progress, environment)
        progress.check()
        said = _COLOR.sub("", result.stderr).replace(str(file), "<checks>")
        if result.succeeded:
            return []
        if not (result.interrupted or "Traceback (most" in said) and (
            found := self._mismatches(said, output)
        ):
            return found
        raise IrvizError(f"{self.title} {result.account.replace(f'{file}:', 'line ')}")

    def _mismatches(self, said: str, output: str) -> list[Mismatch]:
        """PyPI's prints a pattern that it can't read without `error:`. That is no verdict on the test."""
        heads = r"^(?:<checks>:(\d+)(?::\d+)?: |command line:\d+:\d+: |filecheck |FileCheck )?error: (.*)"
        parts = re.split(heads, said, flags=re.MULTILINE)[1:]
        lines, found = [" ".join(line.split()) for line in output.split("\n")], []
        for line, message, notes in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            places = {}
            for position in _POSITION.finditer(notes):
                # PyPI's numbers can be far off, so the line's text decides.
                text, near = " ".join(position["text"].split()), int(position["line"])
                alike = (number for number, each in enumerate(lines, 1) if each == text)
                places[position["before"] + (position["after"] or "")] = min(
                    alike, key=lambda number: abs(number - near), default=0
                )
            scanned, seen = (
                next((number for role, number in places.items() if pattern.search(role)), 0)
                for pattern in (_SCANNING, _FOUND)
            )
            found.append(Mismatch(int(line or 0), message.strip(), scanned, seen))
        return found


def filecheck_for(program: Program | None, timeout: float) -> FileCheck:
    if program and (path := program.utility("FileCheck")):
        return FileCheck(path, path, timeout)
    try:
        return FileCheck(f"PyPI's filecheck {metadata.version('filecheck')}", "", timeout)
    except metadata.PackageNotFoundError as error:
        raise IrvizError("FileCheck is missing: install filecheck") from error
