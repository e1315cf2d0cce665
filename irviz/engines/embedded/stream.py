"""Writing events, with each distinct type and attribute turned into text once."""

import json
from collections.abc import Callable
from typing import Any

from iree.compiler import ir

from irviz.engines.embedded import capi, structure

# A cache that named linalg ops fill when they are looked at, and never print. Generalizing such an op
# copies it to a linalg.generic, which does print it.
_CACHE_ATTRIBUTE, _PRINTS_THE_CACHE = "linalg.memoized_indexing_maps", "linalg.generic"

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Stream:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._lines: list[str] = []
        self._texts: dict[str, int] = {"": 0}
        # MLIR keeps names, types and attributes unique for the context's life, so addresses are good keys.
        self._names: dict[int, int] = {}
        self._types: dict[int, int] = {}
        self._attributes: dict[int, int] = {}
        self._properties: dict[int, int] = {0: 0}
        self._discardables: dict[tuple[int, int], int] = {}
        self._dictionaries: dict[tuple[int, ...], int] = {(): 0}
        self._distinct: list[Any] = []
        self.line = self._lines.append
        """Add an event that is already JSON, for the hot paths."""

    def emit(self, *event: object) -> None:
        self._lines.append(_encode(event))

    def flush(self) -> None:
        if self._lines:
            self._lines.append("")
            self._write("\n".join(self._lines).encode())
            self._lines.clear()

    def send(self, line: bytes) -> None:
        """Write an event that is already a line of JSON, after all that is waiting."""
        if self._lines:
            self.flush()
        self._write(line)

    def mentions(self, word: str) -> bool:
        return any(word in text for text in self._texts)

    def text(self, text: str) -> int:
        if (id := self._texts.get(text)) is None:
            id = self._texts[text] = len(self._texts)
            self.emit("text", id, text)
        return id

    def name(self, identifier: int) -> int:
        if (id := self._names.get(identifier)) is None:
            id = self._names[identifier] = self.text(capi.identifier(identifier))
        return id

    def op_name(self, name: int) -> int:
        if (id := self._names.get(name)) is None:
            id = self._names[name] = self.name(structure.name_identifier(name))
        return id

    def type(self, tagged: int) -> int:
        if (id := self._types.get(tagged)) is None:
            id = self._types[tagged] = self.attribute(capi.type_attribute(structure.untagged(tagged)))
        return id

    def location(self, location: int) -> int:
        if (id := self._attributes.get(location)) is None:
            text = str(capi.attribute_object(capi.location_attribute(location)))
            id = self._attributes[location] = self.text(text)
        return id

    def attribute(self, attribute: int) -> int:
        if (id := self._attributes.get(attribute)) is None:
            id = self._attributes[attribute] = self.text(self._print(capi.attribute_object(attribute)))
        return id

    def properties(self, attribute: int) -> int:
        if (id := self._properties.get(attribute)) is None:
            if capi.is_dictionary(attribute):
                id = self.dictionary([capi.entry(attribute, i) for i in range(capi.entry_count(attribute))])
            else:
                id = self._dictionary((0, self.attribute(attribute)))
            self._properties[attribute] = id
        return id

    def discardables(self, op: int, name: int, attributes: int) -> int:
        """An op's own dictionary. Its name and the address of all its attributes decide that."""
        if (id := self._discardables.get((name, attributes))) is None:
            entries = [capi.discardable(op, i) for i in range(capi.discardable_count(op))]
            id = self._discardables[name, attributes] = self.dictionary(entries, capi.op_name(op))
        return id

    def dictionary(self, entries: list[capi.Pair], op_name: int = 0) -> int:
        flat: list[int] = []
        for entry in entries:
            name = self.name(entry.first)
            if name != self._texts.get(_CACHE_ATTRIBUTE) or capi.identifier(op_name) == _PRINTS_THE_CACHE:
                flat += name, self.attribute(entry.second)
        return self._dictionary(tuple(flat))

    def _dictionary(self, flat: tuple[int, ...]) -> int:
        if (id := self._dictionaries.get(flat)) is None:
            id = self._dictionaries[flat] = len(self._dictionaries)
            self.emit("dict", id, flat)
        return id

    def _print(self, attribute: Any) -> str:
        text = str(attribute)
        if "distinct[" not in text:
            return text
        # Each print numbers distinct attributes from 0, so print this one after all the earlier ones.
        earlier = str(ir.ArrayAttr.get([ir.UnitAttr.get(), *self._distinct]))
        self._distinct.append(attribute)
        return str(ir.ArrayAttr.get([ir.UnitAttr.get(), *self._distinct]))[len(earlier) + 1 : -1]
