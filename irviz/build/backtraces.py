"""The frames of a compiler's crash, as lines of text."""

import ctypes
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

_LONGEST_NAME = 200


class Frame(NamedTuple):
    symbol: str
    """Mangled; empty if the file has none for this place."""
    file: str
    offset: int
    source: str = ""
    """A `file:line`, if that is known."""


def describe_frames(frames: Sequence[Frame]) -> tuple[str, ...]:
    """A line for each frame but the recorder's own."""
    return tuple(_line(frame) for frame in frames if Path(frame.file).name != "libirviz.so")


def _line(frame: Frame) -> str:
    name = _demangled(frame.symbol)
    name = name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"
    where = frame.source or f"{Path(frame.file).name}+{frame.offset:#x}"
    return f"{name} ({where})" if name else where


def _demangled(symbol: str) -> str:
    if not symbol.startswith("_Z"):
        return symbol
    name = _cxx_runtime().__cxa_demangle(symbol.encode(), None, None, ctypes.byref(ctypes.c_int()))
    return name.decode(errors="replace") if name else symbol


@cache
def _cxx_runtime() -> ctypes.CDLL:
    runtime = ctypes.CDLL("libstdc++.so.6")
    runtime.__cxa_demangle.restype = ctypes.c_char_p
    return runtime
