"""A module's rows, which are only ever appended, and are written and read a page of keys at a time.

One SQL row for each record would take several times as long to write, and as much more room.
"""

import hashlib
import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from threading import Lock
from typing import Annotated, Any, Literal

import msgspec
from cachetools import LRUCache
from msgspec import Raw, Struct

from irviz.errors import Damaged
from irviz.ir import Problem
from irviz.store.database import Store
from irviz.trace import Finding, Recipe, Trace
from irviz.trace.steps import Driver, StepKind, StepTotals, Verdict

Row = tuple[Any, ...]
Rows = tuple[Row, ...]

PAGE_BITS = 7
"""A page has the rows of 128 keys."""

Id = Annotated[int, msgspec.Meta(ge=0, le=1 << 60)]
Ids = tuple[Id, ...]
Counts = tuple[Id, Id, Id, Id]
String = Id
"""The key of a `string` row; 0 for none."""
Text = tuple[bytes | String, ...]
"""An op's text is seldom repeated, so only a long piece is a `string`."""

OpFields = tuple[Id, String, Id, Ids, tuple[tuple[Id, str], ...], tuple[Ids, ...], Ids, Id, Id, Text | None]
"""Form, location, block, operands, results, regions, successors, line, column, text."""
BlockFields = tuple[Id, tuple[tuple[Id, str, String], ...], str]
"""Op, arguments, label."""
ChangeFields = tuple[tuple[Ids, Ids, Ids, Ids], tuple[tuple[Id, Id], ...], Ids, Ids, Ids]
"""Changes, replaced values, and the ops, blocks and links that were touched."""

ROWS: dict[str, Any] = {
    "string": tuple[Id, bytes, bool],
    "form": tuple[Id, String, Ids, Ids, Ids, Ids],
    "lifetime": tuple[Id, Ids, Ids, Ids, Ids],
    "group": tuple[Id, String, Id, Id],
    "stretch": tuple[Id, int, Id, Id, dict[Id, int], dict[String, Id]],
    "duration": tuple[Id, Id, Id],
    "driver": tuple[Id, Id, Driver],
    "op": tuple[Id, Id, Raw],
    "block": tuple[Id, Id, Raw],
    "link": tuple[Id, Id, Id],
    "value": tuple[Id, Id, Id, str],
    "use": tuple[Id, Id, Id, bool],
    "located": tuple[String, Id],
    "lines": tuple[Id, list[Id], list[Id]],
    "spelling": tuple[Id, Id, Text],
    "order": tuple[Id, list[Id], list[int], list[Id]],
    "step": tuple[Id, StepKind, Id, String, Id, String, Counts, Id, bool, bool, bool, Id, Id, Id],
    "changes": tuple[Id, Raw],
    "mention": tuple[Id, Id],
    "attempt": tuple[Id, Id, String, String, Id, Id, Id, String, int],
    "tried": tuple[Id, Id],
    "holder": tuple[Id, Id, String],
    "pass": tuple[Id, String, String, Id, int],
    "verdict": tuple[Id, Id, Literal["valid", "invalid", "unknown"], String, Id],
}
"""Each kind of row starts with its key. docs/trace-format.md names the fields."""

MADE, ENTERED, LEFT, ERASED = range(4)
"""In a `lifetime` row: how an op came to have the form, or ceased to."""

_LONGEST_INLINE = 1 << 14
_BLOB_PART_BYTES = 1 << 24
_LARGEST_PAGE_BYTES = 1 << 30
_CACHED_PAGES = 320
"""Of each kind."""

_encode = msgspec.msgpack.Encoder().encode
_key_of = itemgetter(0)
_ARRAY_32 = b"\xdd"
_ONE_PAGE = "module = ? AND kind = ? AND number = ? AND batch > ? AND batch <= ?"


class Header(Struct):
    """The fields of a `Trace` that are no rows."""

    engine: str = ""
    exact: bool = False
    recipe: Recipe | None = None
    stored: bool = False
    error: str | None = None
    problems: list[Problem] = []
    findings: list[Finding] = []
    backtrace: tuple[str, ...] = ()
    command: tuple[str, ...] = ()


class Totals(Struct):
    """What a module's rows amount to. It is committed with them."""

    file: str = ""
    line: Id = 1
    text: String = 0
    aliases: dict[str, String] = {}
    resources: String = 0
    root: Id = 0
    input_ops: Id = 0
    batches: Id = 0
    strings: Id = 0
    forms: Id = 0
    blobs: list[Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]] = []
    steps: Id = 0
    step_totals: StepTotals = StepTotals()
    attempts: Id = 0
    patterns: list[String] = []
    keyframes: list[Id] = []
    """The steps at which the `order` rows start afresh."""
    settling: list[Id] = []
    """The steps that end a run of projected ones."""
    is_finished: bool = False


def header_of(trace: Trace) -> Header:
    return Header(
        trace.engine, trace.exact, trace.recipe, trace.stored, trace.error, list(trace.problems),
        list(trace.findings), trace.backtrace, trace.command,
    )  # fmt: skip


class _StringKeys(dict[str | None, int]):
    """The key of any string, which is added if it is new."""

    def __init__(self, pages: dict[int, list[bytes]], totals: Totals) -> None:
        super().__init__({None: 0})
        self._pages, self._totals = pages, totals
        self.blobs: dict[bytes, bytes] = {}
        """The long strings that are not yet written, by digest."""

    def __missing__(self, string: str) -> int:
        key = self[string] = self._totals.strings = self._totals.strings + 1
        data = string.encode(errors="surrogatepass")
        if is_blob := len(string) >= _LONGEST_INLINE:
            digest = hashlib.sha256(data).digest()
            self.blobs[digest], data = data, digest
            self._totals.blobs.append(digest.hex())
        self._pages[key >> PAGE_BITS].append(_encode((key, data, is_blob)))
        return key


class PageWriter:
    """Gathers rows, and writes them as a batch."""

    def __init__(self, module: int, totals: Totals) -> None:
        self.module, self.totals = module, totals
        self.rows: dict[str, defaultdict[int, list[bytes]]] = {kind: defaultdict(list) for kind in ROWS}
        """By kind and page. They are encoded at once, as a model has millions."""
        self.strings = _StringKeys(self.rows["string"], totals)

    def add(self, kind: str, row: Row) -> None:
        self.rows[kind][row[0] >> PAGE_BITS].append(_encode(row))

    def add_verdict(self, step: int, verdict: Verdict) -> None:
        self.add("verdict", (0, step, verdict.outcome, self.strings[verdict.reason], verdict.op))

    def text(self, pieces: tuple[str, ...]) -> list[bytes | int]:
        return [
            piece.encode(errors="surrogatepass") if len(piece) < _LONGEST_INLINE else self.strings[piece]
            for piece in pieces
        ]

    def write(self, connection: sqlite3.Connection, header: Header) -> None:
        self.totals.batches += 1
        module, batch = self.module, self.totals.batches
        for kind, pages in self.rows.items():
            packed = ((module, kind, number, batch, _packed(rows)) for number, rows in pages.items())
            connection.executemany("INSERT INTO page VALUES (?, ?, ?, ?, ?)", packed)
            pages.clear()
        while self.strings.blobs:
            _write_blob(connection, *self.strings.blobs.popitem())
        # Python's own encoder, unlike msgspec's, takes a file name that is not UTF-8.
        texts = (json.dumps(msgspec.to_builtins(each)) for each in (header, self.totals))
        connection.execute("UPDATE module SET header = ?, totals = ? WHERE id = ?", (*texts, module))


def _packed(encoded: list[bytes]) -> bytes:
    """Most pages have a few rows. For those, setting up zlib's largest tables would be most of the work."""
    data = b"".join([_ARRAY_32, len(encoded).to_bytes(4), *encoded])
    window_bits = min(max(len(data).bit_length(), 9), zlib.MAX_WBITS)
    compressor = zlib.compressobj(1, wbits=window_bits, memLevel=window_bits - 7)
    return compressor.compress(data) + compressor.flush()


def _write_blob(connection: sqlite3.Connection, digest: bytes, data: bytes) -> None:
    if not connection.execute("SELECT 1 FROM blob WHERE digest = ?", (digest,)).fetchall():
        for part, start in enumerate(range(0, len(data), _BLOB_PART_BYTES)):
            packed = zlib.compress(memoryview(data)[start : start + _BLOB_PART_BYTES], 1)
            connection.execute("INSERT INTO blob VALUES (?, ?, ?)", (digest, part, packed))


class EarlierPages:
    """Pages as they were at some batch, so that after a commit only their new rows are decoded."""

    def __init__(self) -> None:
        self._pages: LRUCache[tuple[str, int], tuple[int, dict[int, Rows]]] = LRUCache(2 * _CACHED_PAGES)
        self._lock = Lock()

    def get(self, kind: str, number: int, batches: int) -> tuple[int, dict[int, Rows]]:
        with self._lock:
            found = self._pages.get((kind, number))
        return found if found and found[0] <= batches else (0, {})

    def keep(self, kind: str, number: int, batches: int, page: dict[int, Rows]) -> None:
        with self._lock:
            self._pages[kind, number] = batches, page


class Pages:
    """A module's rows as of some batch. Raises `Damaged` for any that no writer wrote."""

    def __init__(
        self, store: Store, module: int, totals: Totals, earlier: EarlierPages | None = None
    ) -> None:
        self.store, self.module, self.totals, self.earlier = store, module, totals, earlier
        self._by_kind = {
            kind: lru_cache(_CACHED_PAGES)(partial(_page, store, module, totals.batches, earlier, kind))
            for kind in ROWS
        }
        """For each kind, a function from a page's number to its rows by key."""

    def become(self, later: "Pages") -> None:
        """Other threads may be reading, so the caches are replaced rather than cleared."""
        self._by_kind, self.totals, self.earlier = later._by_kind, later.totals, later.earlier

    def latest(self) -> tuple[Header, Totals]:
        found = self.store.query("SELECT header, totals FROM module WHERE id = ?", self.module)
        return self.store.decoded(_header_and_totals, found)

    def rows(self, kind: str, key: int) -> Rows:
        """In the order they were written."""
        return self._by_kind[kind](key >> PAGE_BITS).get(key, ())

    def row(self, kind: str, key: int) -> Row:
        """The last, which replaces the others."""
        if rows := self._by_kind[kind](key >> PAGE_BITS).get(key):
            return rows[-1]
        raise self.damaged(f"{kind} {key} is missing")

    def page(self, kind: str, number: int, last_batch: int) -> Iterator[Row]:
        """For rows that are too large to keep."""
        return _rows(self.store, kind, _ONE_PAGE, self.module, kind, number, 0, last_batch)

    def scan(self, kind: str, after_batch: int, last_batch: int) -> Iterator[Row]:
        """All the rows of a kind in these batches."""
        where = "module = ? AND kind = ? AND batch > ? AND batch <= ?"
        return _rows(self.store, kind, where, self.module, kind, after_batch, last_batch)

    def string(self, key: int) -> str:
        _, data, is_blob = self.row("string", key)
        if is_blob:
            parts = self.store.query("SELECT data FROM blob WHERE digest = ? ORDER BY part", data)
            if not parts:
                raise self.damaged(f"string {key} is missing")
            data = b"".join(self.store.decoded(_inflated, part) for (part,) in parts)
        return self.text(data)

    def start_of_string(self, key: int, length: int) -> str:
        """Of a blob, no more is unpacked than that."""
        _, data, is_blob = self.row("string", key)
        if not is_blob:
            return self.text(data)[:length]
        most_bytes = 4 * length
        query = "SELECT substr(data, 1, ?) FROM blob WHERE digest = ? AND part = 0"
        parts = self.store.query(query, 2 * most_bytes + 1024, data)
        start = self.store.decoded(lambda: zlib.decompressobj().decompress(parts[0][0], most_bytes))
        return start.decode(errors="replace")[:length]

    def text(self, data: bytes) -> str:
        return self.store.decoded(data.decode, "utf-8", "surrogatepass")

    def existing_steps(self, steps: list[int]) -> list[int]:
        if steps and max(steps) > self.totals.steps:
            raise self.damaged(f"a row is about step {max(steps)}, which it doesn't have")
        return steps

    def damaged(self, cause: object) -> Damaged:
        return Damaged(cause, self.store.origin)


def _header_and_totals(found: list[tuple[str, str]]) -> tuple[Header, Totals]:
    ((header, totals),) = found
    return msgspec.convert(json.loads(header), Header), msgspec.convert(json.loads(totals), Totals)


def _page(
    store: Store, module: int, batches: int, earlier: EarlierPages | None, kind: str, number: int
) -> dict[int, Rows]:
    """Of tuples, which unlike lists give the garbage collector no lasting work."""
    known, page = earlier.get(kind, number, batches) if earlier else (0, {})
    new = sorted(_rows(store, kind, _ONE_PAGE, module, kind, number, known, batches), key=_key_of)
    page = page | {key: page.get(key, ()) + tuple(rows) for key, rows in groupby(new, _key_of)}
    if earlier:
        earlier.keep(kind, number, batches, page)
    return page


def _rows(store: Store, kind: str, where: str, *parameters: object) -> Iterator[Row]:
    for (data,) in store.query(f"SELECT rows FROM page WHERE {where} ORDER BY number, batch", *parameters):
        yield from store.decoded(_decoder(kind).decode, store.decoded(_inflated, data))


@lru_cache
def _decoder(kind: str) -> "msgspec.msgpack.Decoder[list[Row]]":
    row = ROWS[kind]
    return msgspec.msgpack.Decoder(list[row])  # type: ignore[valid-type]


def _inflated(data: bytes) -> bytes:
    inflater = zlib.decompressobj()
    inflated = inflater.decompress(data, _LARGEST_PAGE_BYTES)
    if not inflater.eof:
        raise ValueError("a page is cut short, or too large")
    return inflated
