"""Stored traces in pickles: whole, or as a reference for a process that reads the same store."""

import io
import pickle
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from irviz.store.database import Store
from irviz.store.pages import Header, header_of
from irviz.store.reader import StoredTrace, pages_of, read_trace
from irviz.store.saving import load, save
from irviz.trace import Trace


def whole(trace: Trace) -> tuple[object, ...]:
    """What `__reduce__` returns for a pickle that may outlive the store."""
    with tempfile.TemporaryDirectory(prefix="irviz-") as folder:
        save([trace], path := Path(folder, "trace"))
        return _loaded, (path.read_bytes(), header_of(trace))


def _loaded(data: bytes, header: Header) -> Trace:
    return replace(load(io.BytesIO(data), "a pickled trace")[0], **structs.asdict(header))


class SharingPickler(pickle.Pickler):
    """For a process that reads the same stores. A trace that was given another header keeps that."""

    def reducer_override(self, value: object) -> Any:
        if not (isinstance(value, StoredTrace) and (pages := pages_of(value))):
            return NotImplemented
        if pages.store.traces.get(pages.module) is value:
            return read_trace, (pages.store, pages.module)
        return _with_header, (pages.store, pages.module, header_of(value))


def _with_header(store: Store, module: int, header: Header) -> Trace:
    return replace(read_trace(store, module), **structs.asdict(header))
