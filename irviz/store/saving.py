"""`.irtrace` files: a store as one file with a checksum, which opens anywhere without a compiler."""

import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from irviz.errors import Damaged, IrvizError
from irviz.files import make_private_folder, replacing, unsaved_path
from irviz.progress import Progress
from irviz.store.database import SCHEMA, SIGNATURE, VERSION, Store, abandoned_stores
from irviz.store.pages import ROWS, Pages
from irviz.store.reader import pages_of, read_traces
from irviz.store.writer import complete, cut_short, new_module, write_amendments
from irviz.trace import Trace

# Places in SQLite's header.
_HEADER_BYTES = 100
_JOURNAL = slice(18, 20)
_CHECKSUM = slice(60, 64)
_SIGNATURE, _VERSION = slice(68, 71), 71

_PART_BYTES = 1 << 20


def save(traces: Sequence[Trace], path: str | os.PathLike[str], progress: Progress | None = None) -> None:
    """An open trace reads a copy of its file, so it may be saved over that."""
    progress = progress or Progress()
    store = Store.temporary()
    for trace in traces:
        progress.check()
        _add(store, trace)
    with replacing(path) as scratch, scratch.open("wb") as target:
        store.query("PRAGMA wal_checkpoint(TRUNCATE)")
        with store.path.open("rb") as source:
            header = bytearray(source.read(_HEADER_BYTES))
            header[_JOURNAL] = 1, 1  # with no log, other programs can open it in a read-only folder too
            header[_CHECKSUM] = _checksum(header, source, None, progress)
            target.write(header)
            source.seek(_HEADER_BYTES)
            shutil.copyfileobj(source, target, _PART_BYTES)


def _add(store: Store, trace: Trace) -> None:
    verdicts = {step: each for step, each in list(trace.verdicts.items()) if each.outcome != "unknown"}
    recipe = trace.recipe and trace.recipe.without_consent()
    trace = replace(trace, recipe=recipe, verdicts=verdicts)
    if (pages := pages_of(trace)) is None:
        complete(store, trace)
        store.commit()
        return
    totals = pages.latest()[1]
    if not (totals.is_finished or trace.error):
        trace = cut_short(trace, "the recording was interrupted")
    with store.transaction() as connection:
        module = new_module(connection)
        connection.executemany(
            "INSERT INTO page VALUES (?, ?, ?, ?, ?)",
            ((module, *row) for row in _pages(pages, totals.batches)),
        )
        for digest in map(bytes.fromhex, totals.blobs):
            parts = pages.store.query("SELECT digest, part, data FROM blob WHERE digest = ?", digest)
            connection.executemany("INSERT OR IGNORE INTO blob VALUES (?, ?, ?)", parts)
        write_amendments(connection, module, totals, trace)


def _pages(pages: Pages, last_batch: int) -> Iterator[tuple[object, ...]]:
    """The verdicts are left to be written anew, without those that are unknown only here."""
    for kind in sorted(ROWS.keys() - {"verdict"}):
        yield from pages.store.query(
            "SELECT kind, number, batch, rows FROM page WHERE module = ? AND kind = ? AND batch <= ?",
            pages.module, kind, last_batch,
        )  # fmt: skip


def load(source: IO[bytes], name: str, progress: Progress | None = None) -> list[Trace]:
    """The traces of a file in SQLite's format. It is only read, into a private copy that nothing changes."""
    header = bytearray(source.read(_HEADER_BYTES))
    if len(header) < _HEADER_BYTES:
        raise Damaged("it is cut short", name)
    if header[_SIGNATURE] != SIGNATURE:
        raise IrvizError("this is a SQLite database, but not a trace that irviz saved", name)
    if header[_VERSION] > VERSION:
        raise IrvizError(f"this trace has format {header[_VERSION]}, which needs a newer irviz", name)
    store = Store.empty_file(origin=name)
    with store.path.open("wb") as copy:
        copy.write(header)
        if _checksum(header, source, copy, progress or Progress()) != header[_CHECKSUM]:
            raise Damaged("it is cut short, or was changed after it was saved", name)
    # Anything else in a schema, such as a view, could make a query run for ever.
    if {sql for (sql,) in store.query("SELECT sql FROM sqlite_master")} != set(SCHEMA):
        raise Damaged("its tables are not those of a trace", name)
    if not (traces := read_traces(store)):
        raise Damaged("it holds no module", name)
    return traces


def _checksum(header: bytearray, rest: IO[bytes], copy: IO[bytes] | None, progress: Progress) -> bytes:
    """SQLite's own checks pass a flipped bit in a row, so the file has a CRC-32 of all its other bytes."""
    checksum = zlib.crc32(header[: _CHECKSUM.start] + header[_CHECKSUM.stop :])
    while part := rest.read(_PART_BYTES):
        progress.check()
        checksum = zlib.crc32(part, checksum)
        if copy:
            copy.write(part)
    return checksum.to_bytes(4)


def save_unasked(traces: Sequence[Trace], name: str) -> Path:
    """Save to a new file in the folder of unsaved work, and return its path."""
    path = unsaved_path(name, ".irtrace")
    make_private_folder(path.parent)
    save(traces, path)
    return path


def recover() -> Iterator[Path]:
    """Save what irviz was recording when it or the machine died. Raises if there is no room."""
    for store in abandoned_stores():
        try:
            traces = read_traces(store)
        except Damaged:  # as when it died before it had made its tables
            continue
        # A pipeline that had finished can be recorded again from its file.
        if any(each.steps and (each.command or not _is_finished(each)) for each in traces):
            yield save_unasked(traces, traces[0].source.file)


def _is_finished(trace: Trace) -> bool:
    pages = pages_of(trace)
    return not pages or pages.totals.is_finished
