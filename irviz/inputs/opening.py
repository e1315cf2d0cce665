"""From paths or text to a document."""

import gzip
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from irviz.build.logs.dumps import Dump, index_log, scan_log
from irviz.build.logs.lines import uncommented, unwrapped
from irviz.errors import IrvizError, UsageError
from irviz.inputs import decoding, foreign
from irviz.inputs.decoding import STDIN
from irviz.inputs.document import Document
from irviz.inputs.suggestions import suggest
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.tensors import facts
from irviz.text.lit import split_modules
from irviz.text.reader import read_module
from irviz.trace import Source, Trace

OnOpen = Callable[[Document], None]

_MOST_WARNINGS = 10
_ZIP, _FORMAT_1 = b"PK\x03\x04", b"irtrace.json"
"""The name of a zip's first member follows a header of 30 bytes."""
_EVENTS = b'["irviz-events",'
_BYTECODE = b"ML\xefR"
_SQLITE = b"SQLite format 3\0"


class _Opening(NamedTuple):
    progress: Progress
    on_open: OnOpen | None = None
    in_child: bool = False


def open_paths(
    paths: Sequence[str],
    progress: Progress | None = None,
    on_open: OnOpen | None = None,
    in_child: bool = False,
) -> Document:
    """Open a file, `-`, a folder of dumps, or two files as a before and an after.

    `on_open` gets the document as soon as it can be shown. A log's steps, and any later modules in it, are
    added after that. With `in_child`, steps are built in another process.
    """
    opening = _Opening(progress or Progress(), on_open, in_child)
    if len(paths) == 1:
        return _open_path(paths[0], opening)
    if len(paths) != 2:
        raise UsageError(f"open one input, or two as a before and an after, not {len(paths)}")
    if list(paths) == ["-", "-"]:
        raise UsageError("standard input can be only one of the two inputs")
    before, after = (_open_path(path, opening._replace(on_open=None)) for path in paths)
    return _compare(before, after, opening)


def open_text(
    text: str,
    name: str,
    progress: Progress | None = None,
    on_open: OnOpen | None = None,
    in_child: bool = False,
) -> Document:
    """Open MLIR or a log that was pasted or edited. `name` is what messages call it."""
    decoding.check_size(len(text), name)
    return _open_text(text, name, None, _Opening(progress or Progress(), on_open, in_child))


def _open_path(given: str, opening: _Opening) -> Document:
    name, path = (STDIN, None) if given == "-" else (given, Path(given))
    if path and os.path.isdir(given):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        from irviz.inputs.building import from_folder

        return _build(
            Document(name, "log", [], path), partial(from_folder, path), opening, is_shown_early=True
        )
    opening.progress.report(f"Reading {name}")
    with decoding.opened(given, opening.progress) as file:
        with decoding.reading(name):
            start = decoding.start_of(file, decoding.PIECE)
            if start.startswith(_SQLITE):
                return _open_saved(file, name, path, opening)
        if start.startswith(_EVENTS) or (start.startswith(_ZIP) and start[30:].startswith(_FORMAT_1)):
            return _open_recorded(file, start.startswith(_EVENTS), name, path, opening)
        if len(start) == decoding.PIECE and (log := _open_long_log(file, start, name, path, opening)):
            return log
        converted = isinstance(file, gzip.GzipFile) or start.startswith(_BYTECODE)
        data = decoding.read_whole(file, name, opening.progress)
    start = data[: foreign.SNIFF_LENGTH]
    if data.startswith(_BYTECODE):
        text = _bytecode_text(data, name)
    elif message := foreign.describe_binary(start, decoding.decode(start), name):
        raise IrvizError(message, name)
    else:
        text = decoding.decode(data)
    del data
    return _open_text(text, name, path, opening, converted)


def _open_long_log(
    file: IO[bytes], start: bytes, name: str, path: Path | None, opening: _Opening
) -> Document | None:
    """Only one dump at a time is in memory. None for anything else, and for a log that needs repair."""
    head = start[: foreign.SNIFF_LENGTH]
    if head.startswith((_ZIP, _BYTECODE)) or foreign.describe_binary(head, decoding.decode(head), name):
        return None
    text = decoding.tidy(decoding.decode(start)).rpartition("\n")[0]
    # Whether it was wrapped shows only in what follows a header.
    if not index_log(text[: len(text) // 2], name):
        return None
    if decoding.unfence(text) is not text or unwrapped(uncommented(text))[0] is not text:
        return None
    from irviz.inputs.building import from_log

    with tempfile.NamedTemporaryFile(prefix="irviz-") as spool:
        pieces = decoding.log_pieces(file, name, opening.progress)
        log = scan_log(pieces, name, partial(_spooled, spool))
        if len(log.dumps) < 2:
            return None
        return _build(Document(name, "log", [], path), partial(from_log, log), opening, is_shown_early=True)


def _spooled(spool: IO[bytes], text: str) -> Callable[[], str]:
    start = spool.tell()
    size = spool.write(zlib.compress(text.encode(), 1))
    spool.flush()
    return partial(_unspooled, spool.name, start, size)


def _unspooled(spool: str, start: int, size: int) -> str:
    with Path(spool).open("rb") as file:
        return zlib.decompress(os.pread(file.fileno(), size, start)).decode()


def _open_recorded(
    file: IO[bytes], is_events: bool, name: str, path: Path | None, opening: _Opening
) -> Document:
    """An events file, or a trace of format 1. Only a part of it at a time is in memory."""
    from irviz.inputs.building import from_events, from_format_1

    with decoding.temporary_copy(file, name, opening.progress) as copy:
        work = partial(from_events if is_events else from_format_1, copy, name)
        return _build(Document(name, "log" if is_events else "trace", [], path), work, opening)


def _open_saved(file: IO[bytes], name: str, path: Path | None, opening: _Opening) -> Document:
    from irviz.store.saving import load

    return _announce(Document(name, "trace", load(file, name, opening.progress), path), opening.on_open)


def _bytecode_text(data: bytes, name: str) -> str:
    from irviz.engines.embedded import client

    with _blaming(name):
        return str(client.ask("read_bytecode", data=data))


def _open_text(
    text: str, name: str, path: Path | None, opening: _Opening, converted: bool = False
) -> Document:
    progress = opening.progress
    progress.check()
    text = decoding.tidy(text)
    progress.check()
    if (code := decoding.unfence(text)) is not text:
        text, converted = code, True
    progress.check()
    repaired, wrapping = unwrapped(uncommented(text))
    log = scan_log([repaired], name)
    dumps = log.dumps
    # A lone dump is usually a module that someone cut out of a log, to run other passes on it.
    if len(dumps) > 1 or (dumps and not _is_lone_module(text, dumps[0], name)):
        from irviz.inputs.building import from_log

        document = Document(name, "log", [], path, problems=[wrapping] if wrapping else [])
        return _build(document, partial(from_log, log), opening, is_shown_early=True)
    if message := foreign.describe_text(text):
        raise IrvizError(message, name)
    document = Document(name, "mlir", [], path, text, converted, suggest(text, path.parent if path else None))
    for line, part in split_modules(text):
        document.traces.append(_read(Source(name, part, line), progress))
    if not text or text.isspace():
        document.problems.append(Problem("the input is empty", severity="warning"))
    if (damaged := text.find("\ufffd")) >= 0:
        message = "bytes that are not UTF-8 are read as \ufffd, here and perhaps further on"
        document.problems.append(Problem(message, text.count("\n", 0, damaged) + 1, 0, "warning"))
    return _announce(document, opening.on_open)


def _is_lone_module(text: str, dump: Dump, name: str) -> bool:
    return name.endswith(".mlir") or text.split() == [
        *text.partition("\n")[0].split(),
        *dump.read().text.split(),
    ]


def _read(source: Source, progress: Progress) -> Trace:
    with _blaming(source.file):
        history, problems = read_module(source.text, source.line, progress)
    trace = Trace(history, source, problems)
    return trace.with_problems(facts.problems(trace.at(0)) + _altered_names(trace))


def _altered_names(trace: Trace) -> list[Problem]:
    """A name is kept as text, so one with an escape such as `\\FF` can't be written back."""
    if not re.search(r"\\[89A-Fa-f][0-9A-Fa-f]", trace.source.text):
        return []
    message = "a name here has bytes that are not UTF-8. irviz shows, prints and saves each as \ufffd"
    altered = (
        Problem(message, op.line, op.column, "warning")
        for op in trace.at(0).walk()
        if any("\ufffd" in name for name in (op.name, *dict(op.properties + op.attributes)))
    )
    return list(islice(altered, _MOST_WARNINGS))


def _build(
    document: Document, work: Callable[..., list[Problem]], opening: _Opening, is_shown_early: bool = False
) -> Document:
    """`work` is a function of `building`."""
    from irviz.engines.builder_process import build_here, build_in_child
    from irviz.store.database import Store

    def add(trace: Trace) -> None:
        document.traces.append(trace)
        if len(document.traces) == 1 and is_shown_early:
            _announce(document, opening.on_open)

    build = build_in_child if opening.in_child else build_here
    try:
        document.problems += build(work, Store.temporary(), opening.progress, add)
    except IrvizError as error:
        error.file = error.file or document.name
        raise
    return document if is_shown_early else _announce(document, opening.on_open)


def _compare(before: Document, after: Document, opening: _Opening) -> Document:
    from irviz.inputs.building import from_pairs

    for each in (before, after):
        if each.kind != "mlir":
            raise IrvizError(
                f"this is a {each.kind}, but a before and an after must be MLIR; open it alone", each.name
            )
    if len(before.traces) != len(after.traces):
        counts = f"{len(before.traces)} in this file and {len(after.traces)} in {after.name}"
        raise IrvizError(f"modules are compared in order, but there are {counts}", before.name)
    pairs = list(zip(before.traces, after.traces, strict=True))
    document = Document(before.name, "log", [], before.path, problems=before.problems)
    return _build(document, partial(from_pairs, pairs), opening)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Put the user's name for the input on an error from code that doesn't know it."""
    try:
        yield
    except IrvizError as error:
        error.file = name
        raise


def _announce(document: Document, on_open: OnOpen | None) -> Document:
    if on_open:
        on_open(document)
    return document
