"""This process's address space as a buffer: reading it is several times faster than a call through ctypes."""

import ctypes

BYTES = memoryview((ctypes.c_uint64 * (1 << 45)).from_address(0)).cast("B")
_WORDS = BYTES.cast("Q")


def word(address: int) -> int:
    return _WORDS[address >> 3]


def set_word(address: int, value: int) -> None:
    _WORDS[address >> 3] = value
