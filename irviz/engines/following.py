"""Building a trace from a recorder's output file while the compiler is still writing it."""

import time
from collections.abc import Callable
from pathlib import Path

from irviz.engines.building.builder import TraceBuilder
from irviz.engines.events import EventReader
from irviz.progress import Progress

_POLL_SECONDS = 0.005


def follow(
    events: Path, builder: TraceBuilder, is_done: Callable[[float], bool], timeout: float, progress: Progress
) -> str | None:
    """Feed the builder until `is_done`, which may wait for the seconds it is given.

    Returns None if the compiler came to an end by itself. Otherwise the caller must end it, and the result
    is the interruption to tell `builder.finish` of.
    """
    with events.open("rb", buffering=0) as file:
        reader = EventReader(file)
        done, heard = False, time.monotonic()
        while not builder.stopped:
            if progress.cancelled:
                return "was cancelled"
            chunk = reader.read()
            if chunk is not None:
                builder.feed(chunk)
                progress.show(builder.status())
                heard = time.monotonic()
            elif done:
                return None
            elif time.monotonic() - heard > timeout:
                return f"was silent for {timeout:g} s and has been stopped"
            else:
                done = is_done(_POLL_SECONDS)
    return ""
