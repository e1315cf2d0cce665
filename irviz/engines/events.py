"""The stream that a recorder writes: one JSON array a line, with no pointers in it.

Ops, blocks and values share one space of ids from 1, and 0 means "none". A `t` is the id of a `text`
event and a `d` that of a `dict` event, each sent before its first use; text 0 and dict 0 are empty.

Definitions
    ["irviz-events", version, engine, [what it cannot record, …]]
    ["text", t, string]
    ["dict", d, [name t, value t, …]]

Facts: what the live IR holds. They may mention ids that later facts define.
    ["op", id, name t, [operands], [result, type t, …], properties d, attributes d,
     [[blocks], …], [successors], location t]
    ["block", id, [argument, type t, …]]
    ["order", block, [ops]]          all the ops of a block
    ["place", block, [ops], next]    these ops stand just before `next`, or at the end
    ["walk", op] … ["walked"]        the facts between were found by walking; the first walk is the input

Notifications: what the rewriter said. Facts about the op follow them.
    ["inserted", op]  ["modified", op]  ["erased", op]  ["block-erased", block]
    ["replaced", op, [values]]
    ["reason", t]                    why the current attempt does not match
    ["remapped", value, value]       a conversion's pending replacement, sent when an outermost attempt ends

Actions, which nest, each closed by an `end`
    ["pass", name t, op]
    ["iteration", number]            of the greedy driver, from 1
    ["conversion"]
    ["try", pattern t, op]
    ["end", outcome, nanoseconds]    an attempt's: 0 failed, 1 applied, 2 vetoed; 1 for other actions

The rest
    ["diagnostic", severity, message, location]
    ["source", text]                 the input in custom syntax, from a compiler that irviz did not start
    ["resources", text]              the `{-# … #-}` section, if a pass changed it
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from irviz.errors import IrvizError

Event = list[Any]

HEADER = "irviz-events"
VERSION = 1
FAILED, APPLIED, VETOED = range(3)
FACTS = frozenset({"op", "block", "order", "place"})

# Small enough that building from a chunk doesn't hold the GIL against the window.
_CHUNK_BYTES = 1 << 14


class EventReader:
    """Reads a stream that may still be growing. A last line that a crash cut short is never delivered."""

    def __init__(self, file: BinaryIO) -> None:
        """Open a growing file without buffering, or bytes that were read too early would be kept."""
        self._file = file
        self._unfinished: list[bytes] = []

    def read(self) -> list[Event] | None:
        """The next few events, or None if nothing more has been written."""
        chunk = self._file.read(_CHUNK_BYTES)
        if (end := chunk.find(b"\0")) >= 0:  # room that the recorder has made, and not yet filled
            self._file.seek(end - len(chunk), os.SEEK_CUR)
            chunk = chunk[:end]
        if not chunk:
            return None
        whole, newline, rest = chunk.rpartition(b"\n")
        if not newline:
            self._unfinished.append(rest)
            return []
        lines = b"".join([*self._unfinished, whole])
        self._unfinished = [rest]
        try:
            events: list[Event] = json.loads((b"[%s]" % lines.replace(b"\n", b",")).decode(errors="replace"))
        except (ValueError, RecursionError) as error:
            raise IrvizError(f"the recorder's output is damaged: {error}") from error
        return events


def read_events(path: Path) -> Iterator[list[Event]]:
    """A finished stream, a chunk at a time."""
    with path.open("rb") as file:
        yield from iter(EventReader(file).read, None)
