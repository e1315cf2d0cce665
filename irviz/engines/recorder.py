"""The native recorder of `resources/recorder`: where it is, how it is told what to do, and what it can't."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from irviz.build.events import EventFile, shortcomings
from irviz.errors import IrvizError
from irviz.files import bundled, temporary_folder
from irviz.trace import Trace


class Skip(NamedTuple):
    """A pattern's attempt or a fold to refuse."""

    try_number: int
    module: int = 0
    """The hash of the module's input; 0 for any."""


class Fit(NamedTuple):
    """How well the recorder fits a compiler."""

    unusable: str = ""
    """Why nothing can be recorded in it, to follow "because"."""
    shortcomings: str = ""

    @property
    def why_whole_passes(self) -> str:
        return self.unusable and f"Steps are whole passes, because {self.unusable}"


@contextmanager
def events_file() -> Iterator[Path]:
    """An empty one, in a temporary folder of its own."""
    with temporary_folder() as folder:
        (events := folder / "events").touch()
        yield events


def fit_in(events: Path, otherwise: str) -> Fit:
    """From the file of a compiler that has started. `otherwise` is the reason if it is empty."""
    data = events.read_bytes()
    file = EventFile(lambda size, start: data[start : start + size])
    for _, chunk in file.read(is_finished=True):
        if chunk and chunk[0][0] == "compiler":
            return Fit(unusable(*chunk[0][1:]), shortcomings(chunk[0][2]))
    return Fit(otherwise)


def folder() -> Path:
    return bundled("resources") / "recorder"


def library() -> Path:
    return folder() / "libirviz.so"


def unbuilt() -> str:
    """Why there is no recorder, to follow "because"; empty if there is one."""
    if library().is_file():
        return ""
    note = folder() / "unbuilt.txt"
    reason = note.read_text(errors="replace").strip() if note.is_file() else "reinstall irviz to build it"
    return f"irviz's recorder was not built: {reason}"


def unusable(program: str, features: Sequence[str], lacking_symbol: str = "") -> str:
    """Why nothing can be recorded in a compiler, to follow "because"; empty if something can."""
    if lacking_symbol:
        return f"the MLIR in {program} lacks the symbol {lacking_symbol}…"
    return (
        f"the MLIR in {program} failed the recorder's checks, or they could not run"
        if "reading" in features
        else ""
    )


def settings(
    events: Path, disabled: Iterable[str] = (), skipped: Iterable[Skip] = (), *, is_input_known: bool
) -> dict[str, str]:
    """The variables of `resources/recorder/settings.h`. Each is set, so that none is inherited."""
    return {
        "IRVIZ_EVENTS": str(events),
        "IRVIZ_DISABLE": "\n".join(disabled),
        "IRVIZ_SKIP": "\n".join(f"{each.try_number} {each.module}" for each in skipped),
        "IRVIZ_KNOWN_INPUT": "1" * is_input_known,
        "IRVIZ_MAX_REWRITES": "",
        "IRVIZ_MAX_STEPS": "",
        "IRVIZ_VERIFY_ALL": "",
    }


def preloading(temporary: Path) -> dict[str, str]:
    """The variables that load the recorder into a program and its children."""
    path = library()
    if re.search(r"[\s:]", str(path)):  # LD_PRELOAD has no way to quote these
        path = temporary / path.name
        path.symlink_to(library())

    def extended(name: str, value: str) -> str:
        return ":".join(filter(None, [os.environ.get(name), value]))

    return {
        "LD_PRELOAD": extended("LD_PRELOAD", str(path)),
        # AddressSanitizer refuses to start unless it is the first library.
        "ASAN_OPTIONS": extended("ASAN_OPTIONS", "verify_asan_link_order=0"),
    }


def try_of(trace: Trace, number: int) -> int:
    """The trace must be a new recording. Raises if the step can't be skipped."""
    if not 1 <= number <= len(trace.steps):
        raise IrvizError(f"cannot skip step {number}: the run has {len(trace.steps)} steps")
    if not trace.step(number).try_number:
        raise IrvizError(
            f"cannot skip step {number} ({trace.caption(number)}): "
            "dead ops, merged constants and passes can't be skipped"
        )
    return trace.step(number).try_number
