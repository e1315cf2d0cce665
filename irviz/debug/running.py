"""Running another program to its end, without a shell, so that it can be cancelled and can't hang irviz."""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

from irviz.engines.children import Child
from irviz.errors import IrvizError
from irviz.progress import Progress

_POLL_SECONDS = 0.05


class Ending(NamedTuple):
    status: int | None
    """None if it ran out of time."""
    output: str
    complaint: str
    """How it ended, and the last thing it said."""


def run_program(command: Sequence[str], timeout: float, progress: Progress, keep_output: bool) -> Ending:
    with tempfile.TemporaryFile() as output:
        try:
            child = Child(command, stdout=output if keep_output else subprocess.DEVNULL)
        except OSError as error:
            raise IrvizError(f"cannot run {command[0]}: {error.strerror}") from error
        with contextlib.closing(child):
            deadline = time.monotonic() + timeout
            while child.process.poll() is None:
                progress.check()
                if time.monotonic() > deadline:
                    return Ending(None, "", f"was still running after {timeout:g} s")
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.process.wait(_POLL_SECONDS)
            output.seek(0)
            complaint = ": ".join(filter(None, [child.fate(), child.last_words()]))
            return Ending(child.process.returncode, output.read().decode(errors="replace"), complaint)
