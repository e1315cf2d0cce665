"""Turning a recorder's facts into IR records, with a lasting name for each new value."""

import json
import re
from collections.abc import Iterable

from irviz.build.events import Event
from irviz.ir import Attributes, Block, Op, Value
from irviz.ir.sequences import pairs
from irviz.text.strings import quote

_NUMBERED_VALUE = re.compile(r"%(\d{1,9})(?:#\d+)?")
_NUMBERED_BLOCK = re.compile(r"\^bb(\d{1,9})")


class FactReader:
    def __init__(self, input_name: str, file: str) -> None:
        """The engine calls the input `input_name` in locations; the user knows it as `file`."""
        self.texts: dict[int, str] = {0: ""}
        self._dictionaries: dict[int, Attributes] = {0: ()}
        self._locations: dict[int, str] = {}
        self.input_prefix = f"{json.dumps(input_name)}:"
        self._file_prefix = f"{quote(file)}:"
        self._names: dict[int, str] = {}
        self._next_value = 0
        self._next_block = 1

    def define(self, event: Event) -> None:
        if event[0] == "text":
            self.texts[event[1]] = event[2]
        else:
            self._dictionaries[event[1]] = tuple(pairs([self.texts[id] for id in event[2]]))

    def keep_names(self, names: dict[int, str], labels: Iterable[str]) -> None:
        """Call values what the user called them, and number new ones from after the user's numbers."""
        self._names = names
        self._next_value = _after_highest(_NUMBERED_VALUE, names.values(), 0)
        self._next_block = _after_highest(_NUMBERED_BLOCK, labels, 1)

    def forget_name(self, value: int) -> None:
        self._names.pop(value, None)

    def new_label(self) -> str:
        self._next_block += 1
        return f"^bb{self._next_block - 1}"

    def op(self, event: Event) -> Op:
        _, id, name, operands, results, properties, attributes, regions, successors, location = event
        return Op(
            id, self.texts[name], 0, tuple(operands), self._values(results, id, grouped=True),
            self._dictionaries[properties], self._dictionaries[attributes],
            tuple(map(tuple, regions)) if regions else (), tuple(successors),
            self._location(location), 0, 0, None,
        )  # fmt: skip

    def block(self, event: Event) -> Block:
        return Block(event[1], 0, self._values(event[2], event[1], grouped=False))

    def cast_result(self, id: int, type: int, cast: int) -> Value:
        """One of a group of results can't stand alone under its name."""
        name = self._name(id)
        return Value(id, self._new_name() if "#" in name else name, self.texts[type], cast)

    def localize(self, location: str) -> str:
        return "" if location == "loc(unknown)" else location.replace(self.input_prefix, self._file_prefix)

    def _location(self, id: int) -> str:
        if id not in self._locations:
            self._locations[id] = self.localize(self.texts[id])
        return self._locations[id]

    def _values(self, flat: list[int], owner: int, grouped: bool) -> tuple[Value, ...]:
        if len(flat) == 2:  # most ops have one result
            return (Value(flat[0], self._name(flat[0]), self.texts[flat[1]], owner),)
        if grouped and flat and flat[0] not in self._names:
            group = self._new_name()
            self._names.update((id, f"{group}#{index}") for index, id in enumerate(flat[::2]))
        return tuple([Value(id, self._name(id), self.texts[type], owner) for id, type in pairs(flat)])

    def _name(self, value: int) -> str:
        return self._names.get(value) or self._names.setdefault(value, self._new_name())

    def _new_name(self) -> str:
        self._next_value += 1
        return f"%{self._next_value - 1}"


def _after_highest(pattern: re.Pattern[str], names: Iterable[str], default: int) -> int:
    return max((int(found[1]) + 1 for found in map(pattern.fullmatch, names) if found), default=default)
