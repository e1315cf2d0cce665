"""The file that the recorder writes.

It is a row of chunks, each starting on a page boundary with the line `["irviz-events", 2, stream, size]`. The
rest of a stream's chunks, joined, is one JSON array a line. NULs are room that is not yet filled. There is a
stream for each copy of MLIR that was found, and one for each module.

Ops, blocks and values share one space of ids from 1, and 0 means "none". A `t` is the id of a `text` event
and a `d` that of a `dict` event, each sent before its first use; text 0 and dict 0 are empty.

A copy of MLIR
    ["compiler", program, [features that failed their checks], a symbol that it lacks]

The start of a module
    ["module", program, [features that failed their checks]]
    ["source", text]                 in custom syntax, unless irviz gave the compiler its input
    ["input", root, hash]            the facts so far are step 0

Definitions
    ["text", t, string]
    ["dict", d, [name t, value t, …]]

Facts: how the IR has changed. They may mention ids that later facts define.
    ["op", id, name t, [operands], [result, type t, …], properties d, attributes d,
     [[blocks], …], [successors], location t]
    ["operands", op, [position, value, …]]      only these operands have changed
    ["block", id, [argument, type t, …]]
    ["order", block, [ops], 0]       all the ops of a block
    ["place", block, [ops], next]    these ops stand just before `next`, or at the end
    ["gone", [ops]]
    ["freed", [ops]]                 they can't come back
    ["swap", block, block]           two blocks exchange their ids, because one took most of the other's ops
    ["cast", value, type t, [inputs], after]
                                     in a conversion, a replaced value stands for a cast of its replacements,
                                     which follows the op `after`, or begins that block
    ["uncast", value]
    ["spelling", op, t]              custom syntax, with `%N` and `^N` for the op's Nth value and successor

Steps
    ["step", kind, name t, root, [old value, new value, …], projected, exact, try]
                                     the facts since the last step. `kind` is a StepKind, or "failure" for a
                                     pattern that failed. `try` is the number by which it can be skipped
    ["conversion", 0]                one begins; a step called "end of conversion" covers its commit
    ["verdict", 0 invalid | 1 valid | 2 crashed, complaint t, location t]      on the latest step

Actions, which nest, each closed by an `end`
    ["pass", name t, op]
    ["iteration", number]            of the greedy driver, from 1
    ["try", pattern t, op]
    ["reason", t]                    why the attempt does not match
    ["end", outcome, nanoseconds]    without the time in which the recorder read the IR; 0 if it wasn't timed

The rest
    ["diagnostic", severity, message t, location t]
    ["resources", text]              the `{-# … #-}` section
    ["skipped", try]                 as IRVIZ_SKIP asks
    ["abandoned", 0]                 an exception or a jump has left all the open actions
    ["limit", 0]                     IRVIZ_MAX_STEPS was reached
    ["unreadable", 0]                reading the IR crashed, and the recorder has stopped
    ["signal", number]  ["frame", symbol, file, offset]      a fatal signal, which it may survive
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from irviz.errors import IrvizError

Event = tuple[Any, ...]

HEADER = "irviz-events"
VERSION = 2
FAILED, SUCCEEDED, VETOED, ROLLED_BACK, UNKNOWN = range(5)
DAMAGED: Event = ("damaged",)
"""Stands for lines that are no JSON."""
SEVERITIES = ("note", "warning", "error", "note")

_CHUNK_HEADER = re.compile(rb'\["irviz-events",2,(\d+),([1-9]\d*)\]\n')
_DECODER = msgspec.json.Decoder(list[Event])
_PAGE = 1 << 12
_READ_BYTES = 1 << 14
"""Cancelling is heard between two reads."""

_WITHOUT = {
    "threads": "each function that passes run on in another thread is left out, or is a module of its own",
    "folds": "folds can't be skipped, and a transform script is one step",
    "lifetimes": "an op that takes a freed op's address may be mistaken for it",
    "diagnostics": "its diagnostics, and patterns' reasons for not matching, are missing",
    "syntax": "it can't be asked for custom syntax or verdicts while it runs",
    "conversions": "a conversion's steps show the replaced ops beside their replacements",
    "listeners": "dead ops are part of neighbouring steps, and patterns give no reasons",
}


def shortcomings(features: Iterable[str]) -> str:
    """What it means for the user that these features failed their checks, in a sentence."""
    effects = [_WITHOUT[each] for each in features if each in _WITHOUT]
    return f"The recorder only partly fits this compiler: {'; '.join(effects)}" if effects else ""


class Lines:
    """Events from bytes that come a part at a time. A last line that was cut short is never delivered."""

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []

    def add(self, part: bytes) -> list[Event]:
        whole, newline, rest = part.rpartition(b"\n")
        if not newline:
            self._unfinished.append(rest)
            return []
        lines = b"".join([*self._unfinished, whole])
        self._unfinished = [rest]
        try:
            return _DECODER.decode((b"[%s]" % lines.replace(b"\n", b",")).decode(errors="replace"))
        except (msgspec.DecodeError, RecursionError):
            return [DAMAGED]


@dataclass
class _Stream:
    unread: deque[range] = field(default_factory=deque)
    lines: Lines = field(default_factory=Lines)
    is_skimmed: bool = False


class EventFile:
    """Reads a file that may still be growing, through a function like `os.pread` without its descriptor."""

    def __init__(self, read: Callable[[int, int], bytes]) -> None:
        self._read = read
        self._next_chunk = 0
        self._streams: dict[int, _Stream] = {}

    def read(self, is_finished: bool = False) -> Iterator[tuple[int, list[Event]]]:
        """What has been written since the last call: a stream's number and a few of its events, in turn."""
        self._find_chunks(is_finished)
        for number, stream in sorted(self._streams.items()):
            while stream.unread:
                unread = stream.unread[0]
                part = self._read(min(len(unread), _READ_BYTES), unread.start).partition(b"\0")[0]
                if not part:
                    break
                stream.unread[0] = unread[len(part) :]
                if not stream.unread[0]:
                    stream.unread.popleft()
                if stream.is_skimmed:
                    yield number, [("pass",)] * (b'\n["pass",' in part)
                else:
                    yield number, stream.lines.add(part)

    def skim(self, number: int) -> None:
        """From now on, only say where this stream begins a pass. That keeps up with any compiler."""
        self._streams[number].is_skimmed = True

    def was_cut(self, number: int) -> bool:
        """Whether a stream that has been read to its end filled its last chunk, and could get no other."""
        return not self._streams[number].unread

    def _find_chunks(self, is_finished: bool) -> None:
        while start := self._read(96, self._next_chunk):
            if header := _CHUNK_HEADER.match(start):
                end = self._next_chunk + int(header[2])
                stream = self._streams.setdefault(int(header[1]), _Stream())
                stream.unread.append(range(self._next_chunk + header.end(), end))
                self._next_chunk = end
            elif not is_finished:
                return
            elif start.strip(b"\0"):
                raise IrvizError(f"the recorder's output is damaged at byte {self._next_chunk:,}")
            else:  # a process was killed while it took a chunk
                self._next_chunk += _PAGE
