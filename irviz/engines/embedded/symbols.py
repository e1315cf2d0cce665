"""The symbol table of an ELF library, read as a debugger would."""

import mmap
import struct
from pathlib import Path

_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IIQQ")
_SYMBOL_TABLE = 2


class SymbolTable:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._file = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if self._file[:6] != b"\x7fELF\x02\x01":
            raise LookupError("the compiler's library is not 64-bit little-endian ELF")
        (start,) = struct.unpack_from("<Q", self._file, 0x28)
        (count,) = struct.unpack_from("<H", self._file, 0x3C)
        sections = [_SECTION.unpack_from(self._file, start + _SECTION.size * i) for i in range(count)]
        table = next((section for section in sections if section[1] == _SYMBOL_TABLE), None)
        if table is None:
            raise LookupError("the compiler's library has no symbol table")
        self._start, self._end = table[4], table[4] + table[5]
        self._names: int = sections[table[6]][4]

    def offset(self, name: str) -> int:
        """Where a symbol is, from the library's base."""
        found = self._file.find(b"\0%s\0" % name.encode(), self._names)
        if found < 0:
            raise LookupError(f"the compiler's library has no symbol {name}")
        offset: int = self._entry(struct.pack("<I", found + 1 - self._names), field=0)[2]
        return offset

    def name_at(self, offset: int) -> str:
        start = self._names + self._entry(struct.pack("<Q", offset), field=8)[0]
        return self._file[start : self._file.find(b"\0", start)].decode()

    def _entry(self, wanted: bytes, field: int) -> tuple[int, ...]:
        position = self._start - 1
        while (position := self._file.find(wanted, position + 1, self._end)) >= 0:
            if (position - self._start) % _SYMBOL.size == field:
                return _SYMBOL.unpack_from(self._file, position - field)
        raise LookupError("the compiler's library lacks a symbol that irviz needs")
