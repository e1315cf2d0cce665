"""A file that is written through memory: what was written survives a crash, at no system call a write."""

import mmap
import os
from pathlib import Path

_GROWTH = 1 << 24


class MappedFile:
    """It is padded with zero bytes until it is closed, so a reader stops at the first."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        os.ftruncate(self._descriptor, _GROWTH)
        self._map = mmap.mmap(self._descriptor, _GROWTH)

    def write(self, data: bytes) -> None:
        try:
            self._map.write(data)
        except ValueError:  # it is full
            end = self._map.tell()
            self._map.close()
            os.ftruncate(self._descriptor, end + len(data) + _GROWTH)
            self._map = mmap.mmap(self._descriptor, 0)
            self._map.seek(end)
            self._map.write(data)

    def close(self) -> None:
        end = self._map.tell()
        self._map.close()
        os.ftruncate(self._descriptor, end)
        os.close(self._descriptor)
