"""Opening the file that a compiler wrote because IRVIZ_EVENTS named it."""

import io
import re
from collections.abc import Iterator
from itertools import chain

from irviz.engines import events
from irviz.engines.building.builder import TraceBuilder
from irviz.errors import IrvizError
from irviz.ir import History, Op
from irviz.progress import Progress
from irviz.text.printer import generic_text
from irviz.text.reader import read_module
from irviz.trace import Source, Trace

_START = f'["{events.HEADER}",'.encode()
_MODULE = re.compile(r'^(?:module\b|"builtin\.module")', re.MULTILINE)


def read_event_file(data: bytes, name: str, progress: Progress) -> list[Trace]:
    """A trace for each top-level op that the compiler worked on."""
    try:
        traces = [
            _trace(part, name, progress) for part in re.split(rb"(?m)^(?=%s)" % re.escape(_START), data)
        ]
    except IrvizError as error:
        raise IrvizError(error.message, name) from error
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise IrvizError("the recorder's output is damaged", name) from error
    if not (started := [trace for trace in traces if trace.exact]):
        raise IrvizError("the recorder was loaded, but the compiler ran no pass or pattern", name)
    return started


def _trace(stream: bytes, name: str, progress: Progress) -> Trace:
    chunks: Iterator[list[events.Event]] = iter(events.EventReader(io.BytesIO(stream)).read, None)
    opening: list[events.Event] = []
    while len(opening) < 2 and (chunk := next(chunks, None)) is not None:
        opening += chunk
    text = next((event[1] for event in opening[:2] if event[0] == "source"), "")
    # The reader would wrap any other op in a module that the compiler does not have.
    history = (
        read_module(text, progress=progress)[0]
        if _MODULE.search(text)
        else History(1, {1: Op(1, "")}, {}, {})
    )
    # No location is in this file, so none is renamed.
    builder = TraceBuilder(Trace(history, Source(name, text)), input_name=name, progress=progress)
    for chunk in chain([opening], chunks):
        builder.feed(chunk)
        progress.report(builder.status())
    trace = builder.finish("stopped" if builder.running() else "")
    if trace.exact and not text:
        trace.source = Source(name, generic_text(trace.at(0)))
    return trace
