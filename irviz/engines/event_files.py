"""Traces from the events of a compiler that irviz did not give its input: a module for each stream."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import IO

from irviz.build import events
from irviz.build.builder import TraceBuilder
from irviz.build.events import Event
from irviz.build.version1.builder import Version1Builder
from irviz.engines import recorder
from irviz.engines.final_checks import examine
from irviz.engines.following import NO_ROOM
from irviz.errors import IrvizError
from irviz.ir import Op, State
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.store.writer import complete
from irviz.text.reader import read_module
from irviz.trace import Source, Trace

_HEADER = re.compile(rb'\["irviz-events",(\d{1,9}),')
_PART_BYTES = 1 << 14
DAMAGE = (LookupError, TypeError, ValueError, AttributeError)
"""What a builder raises on events that make no sense."""


class Modules:
    """Feed it the streams of an events file, in any order."""

    def __init__(
        self,
        name: str,
        store: Store,
        progress: Progress,
        prepare: Callable[[TraceBuilder], None] = lambda _: None,
    ) -> None:
        """`name` is what messages call the input. `prepare` gets each builder before its first event."""
        self.builders: dict[int, TraceBuilder] = {}
        self.compilers = 0
        self.refusals: list[str] = []
        """For each copy of MLIR that can't be recorded: why, to follow "because"."""
        self._name = name
        self.store = store
        self._progress = progress
        self._prepare = prepare
        self._openings: dict[int, list[Event]] = {}

    def feed(self, stream: int, chunk: list[Event]) -> None:
        if stream not in self.builders:
            chunk = self._openings[stream] = self._openings.get(stream, []) + chunk
            if chunk and chunk[0][0] == "compiler":
                self.compilers += 1
                self.refusals += filter(None, [recorder.unusable(*chunk[0][1:])])
            if chunk and chunk[0][0] not in ("compiler", "module", events.HEADER):
                raise ValueError("a stream has no beginning")
            if len(chunk) < 2:
                return
            text = chunk[1][1] if chunk[1][0] == "source" else ""
            builder = Version1Builder if chunk[0][0] == events.HEADER else TraceBuilder
            # No location names this file, so none is renamed.
            self.builders[stream] = builder(self.store, _written(self._name, text), input_name=self._name)
            self._prepare(self.builders[stream])
            del self._openings[stream]
        self.builders[stream].feed(chunk)
        self._progress.show(self.builders[stream].status())

    def finish(
        self, file: events.EventFile | None, interruption: str = "stopped", succeeded: bool = False
    ) -> list[Trace]:
        """`interruption` says what became of a compiler that left a pass unfinished.

        If the command `succeeded`, it has dealt with any signal that came outside a pass.
        """
        traces = []
        for stream, builder in sorted(self.builders.items()):
            how = (
                (builder.ending.crash or interruption)
                if builder.running()
                else builder.ending.crash * (not succeeded)
            )
            if file and file.was_cut(stream) and not builder.stopped:
                builder.give_up(NO_ROOM)
            if builder.started:
                traces.append(builder.finish(how))
        return traces


def _written(name: str, text: str) -> Trace:
    history = State(1, {1: Op(1, "")}, {}, {})
    with contextlib.suppress(IrvizError):  # too large for the reader, so its ops are shown in generic form
        history = read_module(text)[0] if text else history
    return Trace(history, Source(name, text))


def read_event_file(path: Path, name: str, store: Store, progress: Progress) -> list[Trace]:
    """The file that a compiler wrote because IRVIZ_EVENTS named it."""
    modules, traces = Modules(name, store, progress), list[Trace]()
    with path.open("rb") as file:
        header = _HEADER.match(file.peek())
        version = int(header[1]) if header else events.VERSION
        if version > events.VERSION:
            raise IrvizError("these events are from a newer irviz's recorder", name)
        reader = None if version == 1 else events.EventFile(partial(os.pread, file.fileno()))
        try:
            chunks = reader.read(is_finished=True) if reader else _streams_of_version_1(file)
            for stream, of_stream in groupby(chunks, itemgetter(0)):
                for _, chunk in progress.checking(of_stream):
                    modules.feed(stream, chunk)
                traces += modules.finish(reader)
                modules.builders.clear()  # each holds its whole module
        except IrvizError as error:
            raise IrvizError(error.message, name) from error
        except DAMAGE as error:
            raise IrvizError("the recorder's output is damaged", name) from error
    if modules.refusals and not traces:
        raise IrvizError(f"nothing was recorded, because {modules.refusals[0]}", name)
    if not traces:
        raise IrvizError("the recorder was loaded, but the compiler ran no pass or pattern", name)
    return [complete(store, examine(trace, progress)) for trace in traces]


def _streams_of_version_1(file: IO[bytes]) -> Iterator[tuple[int, list[Event]]]:
    """Its modules follow each other, each after a header."""
    lines, stream = events.Lines(), 0
    while part := file.read(_PART_BYTES):
        chunk: list[Event] = []
        for event in lines.add(part):
            if event[0] == events.HEADER:
                yield stream, chunk
                stream, chunk = stream + 1, []
            chunk.append(event)
        yield stream, chunk
