"""Respelling older IR for the embedded MLIR.

Every line keeps its number and every op its place, so diagnostics and the reader's ops still line up. An op
that a rule needs, such as a constant for what used to be an attribute, goes just before its user.
"""

from collections import Counter

from irviz.ir import Problem
from irviz.text.brackets import QUOTED
from irviz.text.patterns import regex
from irviz.text.upgrades.edits import Edit, Source
from irviz.text.upgrades.rules import RULES
from irviz.text.upgrades.tosa import upgrade_tosa

__all__ = ["upgrade"]

_NAME = regex(rf'(?<![\w#!%@^$.-])(?:"([\w.]++)"(?=\s*\()|(\w++\.[\w.]++|\w+_segment_sizes))|{QUOTED}')


def upgrade(text: str, first_line: int = 1) -> tuple[str, list[Problem]]:
    """The text in today's spelling, and one note for each kind of change, at the first place it was made."""
    source = Source(text)
    parts: list[str] = []
    first_lines: dict[str, int] = {}
    counts: Counter[str] = Counter()
    done, line = 0, first_line
    for found in _NAME.finditer(source.code):
        name = found[1] or found[2]
        edit = _edit(source, name, found.start(), found.end()) if name and found.start() >= done else None
        if edit is None or edit.start < done:
            continue
        line += text.count("\n", done, edit.start)
        for reason in edit.reasons:
            first_lines.setdefault(reason, line)
        counts.update(set(edit.reasons))
        newlines = text.count("\n", edit.start, edit.end)
        parts += [text[done : edit.start], edit.text.replace("\n", " "), "\n" * newlines]
        done, line = edit.end, line + newlines
    notes = [_note(reason, line, counts[reason]) for reason, line in first_lines.items()]
    return "".join([*parts, text[done:]]), notes


def _edit(source: Source, name: str, start: int, end: int) -> Edit | None:
    if name.startswith("tosa."):
        return upgrade_tosa(source, name, start, end)
    for rule in RULES.get(name, ()):
        found = rule.old.match(source.code, start)
        if found and (new := found.expand(rule.new) if isinstance(rule.new, str) else rule.new(found)):
            return Edit(start, found.end(), new, [rule.reason.format(op=name)])
    return None


def _note(reason: str, line: int, count: int) -> Problem:
    places = f" ({count} places)" if count > 1 else ""
    return Problem(f"upgraded for the embedded MLIR: {reason}{places}", line, 0, "note")
