"""The SQLite file behind some traces: where it is, how it is reached, and how long it lives."""

import atexit
import fcntl
import os
import shutil
import sqlite3
import tempfile
import threading
import time
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from msgspec import MsgspecError

from irviz.errors import Damaged, IrvizError
from irviz.files import make_private_folder, recordings_folder

T = TypeVar("T")

VERSION = 2
SIGNATURE = b"irv"
"""With the version as a fourth byte, it is the file's `application_id`."""

SCHEMA = (
    "CREATE TABLE module (id INTEGER PRIMARY KEY, header TEXT NOT NULL, totals TEXT NOT NULL)",
    "CREATE TABLE page (module INT NOT NULL, kind TEXT NOT NULL, number INT NOT NULL, batch INT NOT NULL, "
    "rows BLOB NOT NULL)",
    "CREATE UNIQUE INDEX page_key ON page (module, kind, number, batch)",
    "CREATE TABLE blob (digest BLOB NOT NULL, part INT NOT NULL, data BLOB NOT NULL)",
    "CREATE UNIQUE INDEX blob_key ON blob (digest, part)",
)

COMMIT_SECONDS = 0.25
"""So long after a step is made, the window can see it and a crash can't lose it."""
_WORK_PER_COMMIT, _MOST_SECONDS = 15, 2.0
"""If commits are slow they come less often, and so take a fixed share of the time."""

_UNFINISHED = '%"is_finished": false%'
_MOST_CONNECTIONS = 48
"""Each takes three file descriptors, and a program may hold thousands of traces."""

_FAULTS_OF_THE_MACHINE = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_BUSY,
)

_open_stores: weakref.WeakValueDictionary[Path, "Store"] = weakref.WeakValueDictionary()


class NoRoom(IrvizError):
    """The store can't be written to any more. What was committed stays."""


class Store:
    """A private file that holds any number of modules. It is removed when its last trace is dropped.

    Another process that is sent a store uses the same file, and leaves it to the sender to remove.
    """

    def __init__(self, path: Path, origin: str = "") -> None:
        self.path = path
        self.origin = origin
        """The saved trace that this is a copy of, which may be anyone's. Such a store is never written."""
        self.traces: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        """Those that have been read from it, by module."""
        self.failure: NoRoom | None = None
        self._removal: weakref.finalize[..., Store] | None = None
        self._unwritten: dict[Callable[[sqlite3.Connection], None], None] = {}
        self._commit_due = time.monotonic() + COMMIT_SECONDS
        _open_stores[path] = self

    def __reduce__(self) -> tuple[object, ...]:
        return _store_at, (self.path, self.origin)

    @staticmethod
    def empty_file(parent: Path | None = None, origin: str = "") -> "Store":
        folder = Path(tempfile.mkdtemp(prefix="irviz-", dir=parent))
        store = Store(folder / "store", origin)
        store._removal = weakref.finalize(store, _remove, folder, os.getpid())
        return store

    @staticmethod
    def temporary(parent: Path | None = None) -> "Store":
        """For steps that can be had again, as a log's can."""
        store = Store.empty_file(parent)
        with store.transaction() as connection:
            connection.execute(f"PRAGMA application_id = {int.from_bytes(SIGNATURE + bytes([VERSION]))}")
            for statement in SCHEMA:
                connection.execute(statement)
        return store

    @staticmethod
    def for_recording() -> "Store":
        """One that outlives a crash of irviz or of the machine, if the user's folder for that has room."""
        try:
            return Store.temporary(_own_folder(recordings_folder(), os.getpid()))
        except (NoRoom, OSError):
            return Store.temporary()

    def keep(self) -> bool:
        """Leave the file for the next irviz to recover. Returns False if that would not find it."""
        return bool(recordings_folder() in self.path.parents and self._removal and self._removal.detach())

    def _connect(self) -> "_Opened":
        return _connect(self.path, bool(self.origin), os.getpid(), threading.get_ident())

    def query(self, sql: str, *parameters: object) -> list[Any]:
        try:
            opened = self._connect()
            return opened.connection.execute(sql, parameters).fetchall()
        except (sqlite3.Error, OverflowError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _FAULTS_OF_THE_MACHINE:
                raise self._no_room(error) from error
            raise Damaged(error, self.origin) from error

    def decoded(self, decode: Callable[..., T], *data: object) -> T:
        """All that is fetched is decoded through this, since it may be anything."""
        try:
            return decode(*data)
        except (MsgspecError, zlib.error, ValueError, TypeError, IndexError, RecursionError) as error:
            raise Damaged(error, self.origin) from error

    def _no_room(self, error: Exception) -> NoRoom:
        if not self.path.exists():
            return NoRoom(f"the trace's temporary file {self.path} has been removed; open the input again")
        variable = "XDG_STATE_HOME" if recordings_folder() in self.path.parents else "TMPDIR"
        advice = f"free some space, or set {variable} to another folder"
        return NoRoom(f"cannot write a temporary file for the trace: {error}; {advice}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if self.failure:
            raise NoRoom(self.failure.message)
        try:
            opened = self._connect()
            with opened.connection as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
        except sqlite3.OperationalError as error:
            self.failure = self._no_room(error)
            raise NoRoom(self.failure.message) from error

    def write_later(self, write: Callable[[sqlite3.Connection], None]) -> None:
        """Have the next commit call this, once."""
        self._unwritten[write] = None

    def commit(self) -> None:
        unwritten, self._unwritten = self._unwritten, {}
        if unwritten or self.failure:
            with self.transaction() as connection:
                for write in unwritten:
                    write(connection)
        self._commit_due = time.monotonic() + COMMIT_SECONDS

    def commit_if_due(self) -> None:
        if (began := time.monotonic()) > self._commit_due:
            self.commit()
            ended = time.monotonic()
            self._commit_due = max(
                self._commit_due, ended + min(_WORK_PER_COMMIT * (ended - began), _MOST_SECONDS)
            )


def _store_at(path: Path, origin: str) -> Store:
    return _open_stores.get(path) or Store(path, origin)


class _Opened:
    """Closes a connection that is neither cached nor in use, which would otherwise wait for a collection."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        weakref.finalize(self, connection.close).atexit = False


@lru_cache(_MOST_CONNECTIONS)
def _connect(path: Path, is_foreign: bool, process: int, thread: int) -> _Opened:
    """Each thread has its own, so that a long query holds up no other."""
    address = path.absolute().as_uri() + "?immutable=1" * is_foreign
    connection = sqlite3.connect(address, 60, isolation_level=None, check_same_thread=False, uri=True)
    distrusting = ("trusted_schema = OFF", "cell_size_check = ON")
    # With a write-ahead log, readers never wait for the writer, and a power cut loses only the last commits.
    for pragma in distrusting if is_foreign else ("journal_mode = WAL", "synchronous = NORMAL"):
        connection.execute(f"PRAGMA {pragma}")
    return _Opened(connection)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
        _connect.cache_clear()  # an open file keeps its space


@cache
def _own_folder(parent: Path, process: int) -> Path | None:
    """It stays locked for as long as this process lives, which tells other processes to leave it alone."""
    with suppress(OSError, IrvizError):
        make_private_folder(parent)
        unlocked = Path(tempfile.mkdtemp(prefix=".", dir=parent))
        fcntl.flock(os.open(unlocked, os.O_RDONLY), fcntl.LOCK_EX)
        folder = unlocked.rename(parent / f"running-{unlocked.name[1:]}")
        atexit.register(_remove_if_empty, folder, process)
        return folder
    return None


def _remove_if_empty(folder: Path, owner: int) -> None:
    """The stores' own removal at exit may come later than this."""
    for store in list(_open_stores.values()):
        if folder in store.path.parents and store._removal:
            store._removal()
    with suppress(OSError):
        if os.getpid() == owner:
            folder.rmdir()


def open_saved_traces() -> list[str]:
    """The names of their files."""
    return [store.origin for store in list(_open_stores.values()) if store.origin]


def keep_unfinished_recordings() -> None:
    """For when irviz is told to end."""
    for store in list(_open_stores.values()):
        with suppress(IrvizError):
            if not store.origin and store.query("SELECT 1 FROM module WHERE totals LIKE ?", _UNFINISHED):
                store.keep()


def abandoned_stores() -> Iterator[Store]:
    """Those of processes that died. Each one's file is removed once the caller has asked for the next."""
    for folder in recordings_folder().glob("running-*"):
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for path in list(folder.glob("*/store")):
                    yield Store(path)
                    _remove(path.parent, os.getpid())
                _remove(folder, os.getpid())
            finally:
                os.close(lock)
