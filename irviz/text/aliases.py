"""Replacing the aliases in types, attributes and locations by their definitions."""

import re
from collections.abc import Mapping

from irviz.text.brackets import QUOTED
from irviz.text.reading.problems import Problems, quoted
from irviz.text.regex import regex

_USE = regex(rf"{QUOTED}|([#!][\w$-]++)(?![.<])")
_LINE_BREAK = regex(r"(?<=[(\[{<])\n\s*+|\n\s*+(?=[)\]}>])|(\n\s*+)")

# Expansion may add this many characters, and so many for each one of the input.
_FREE_GROWTH = 1 << 25
_GROWTH_PER_CHARACTER = 20


class Aliases:
    def __init__(self, input_size: int, problems: Problems) -> None:
        self.written: dict[str, str] = {}
        self._offsets: dict[str, int] = {}
        self._expanded: dict[str, str] = {}
        self._problems = problems
        self._budget = _FREE_GROWTH + _GROWTH_PER_CHARACTER * input_size
        self._too_large = False

    @staticmethod
    def of(written: Mapping[str, str]) -> "Aliases":
        """Those of a module that has been read, and whose problems are known."""
        aliases = Aliases(sum(map(len, written.values())), Problems("", 1))
        for name, definition in written.items():
            aliases.define(name, definition, 0)
        return aliases

    def define(self, name: str, definition: str, offset: int) -> None:
        if name in self.written:
            self._problems.add(offset, f"the alias {quoted(name)} is defined twice")
        self.written[name] = definition
        self._offsets[name] = offset
        self._expanded.pop(name, None)

    def resolve(self, text: str) -> str:
        """The text on one line, with its aliases replaced. Those that can't be stay as they are."""
        if self.written and ("#" in text or "!" in text):
            for name in self._uses(text):
                self._expand(name)
            return self._expanded.get(text) or self._substitute(text)
        return _one_line(text)

    def resolve_location(self, location: str) -> str:
        location = self.resolve(location)
        if location.count("loc(") > 1:
            location = _unwrap_locations(location)
        return "" if location == "loc(unknown)" else location

    def _uses(self, text: str) -> list[str]:
        return [name for name in _USE.findall(text) if name in self.written]

    def _expand(self, name: str) -> None:
        pending = [name]
        begun: set[str] = set()
        while pending:
            name = pending[-1]
            if name in self._expanded:
                pending.pop()
                continue
            waiting = [use for use in self._uses(self.written[name]) if use not in self._expanded]
            if not waiting:
                self._expanded[name] = self._substitute(self.written[name])
            elif name in begun or not begun.isdisjoint(waiting):
                self._problems.add(self._offsets[name], f"the alias {quoted(name)} is defined by itself")
                self._expanded[name] = name
            else:
                begun.add(name)
                pending += waiting

    def _substitute(self, text: str) -> str:
        return _USE.sub(self._replacement, _one_line(text))

    def _replacement(self, use: re.Match[str]) -> str:
        expansion = self._expanded.get(use[1])
        if expansion is None:
            return use[0]
        if len(expansion) > self._budget:
            if not self._too_large:
                self._too_large = True
                message = f"aliases expand to too much text, so {quoted(use[1])} and others stay unresolved"
                self._problems.add(self._offsets[use[1]], message, "warning")
            return use[0]
        self._budget -= len(expansion)
        return expansion


def _one_line(text: str) -> str:
    return _LINE_BREAK.sub(lambda found: " " if found[1] else "", text) if "\n" in text else text


_LOCATION_PART = regex(rf"{QUOTED}|\bloc\(|[()]")


def _unwrap_locations(location: str) -> str:
    """An alias stands for `loc(…)`, but inside another location MLIR writes only the `…`."""
    dropped: list[bool] = []

    def keep(part: re.Match[str]) -> str:
        if part[0] == ")":
            return "" if dropped and dropped.pop() else ")"
        if part[0] in ("(", "loc("):
            dropped.append(part[0] == "loc(" and bool(dropped))
            return "" if dropped[-1] else part[0]
        return part[0]

    return _LOCATION_PART.sub(keep, location)
