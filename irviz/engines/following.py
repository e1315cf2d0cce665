"""Building a trace from the recorder's file while the compiler is still writing it."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from irviz.build.builder import TraceBuilder
from irviz.build.events import Event, EventFile
from irviz.processes import CANCELLED
from irviz.progress import Progress

_POLL_SECONDS = 0.005
NO_ROOM = "the recorder ran out of room, in the temporary folder or in memory"


def arriving(reader: EventFile, is_done: Callable[[float], bool]) -> Iterator[tuple[int | None, list[Event]]]:
    """Each stream's chunks until `is_done`, which may wait the seconds it is given. The rest is left unread.

    The recorder writes through a memory map, which wakes nobody, so this polls. After each look at the file
    comes an empty chunk of no stream, at which the caller can check the time.
    """
    seconds = 0.0
    while not is_done(seconds):
        seconds = _POLL_SECONDS
        for stream, chunk in reader.read(is_finished=False):
            seconds = 0
            yield stream, chunk
        yield None, []


def follow(
    events: Path, builder: TraceBuilder, is_done: Callable[[float], bool], timeout: float, progress: Progress
) -> str | None:
    """Feed the builder the first module's events until `is_done`, which is as for `arriving`.

    Returns None if the compiler came to an end by itself. Otherwise the caller must end it, and the result
    is the interruption to tell `builder.finish` of.
    """
    with events.open("rb") as file:
        reader = EventFile(partial(os.pread, file.fileno()))
        module, heard = None, time.monotonic()
        for stream, chunk in chain(arriving(reader, is_done), reader.read(is_finished=True)):
            if stream is not None:
                heard = time.monotonic()
            if module is None and chunk and chunk[0][0] == "module":
                module = stream
            if stream is None:
                builder.feed([])
            elif stream == module:
                builder.feed(chunk)
                progress.show(builder.status())
            if builder.stopped:
                return ""
            if progress.cancelled:
                return CANCELLED
            if stream is None and time.monotonic() - heard > timeout:
                return f"was silent for {timeout:g} s and has been stopped"
        if module is not None and reader.was_cut(module):
            builder.give_up(NO_ROOM)
    return None
