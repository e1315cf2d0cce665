"""Respelling IR of one MLIR version for another. An op keeps its meaning, or is left alone with the reason.

Every line keeps its number and every op its place, so diagnostics still line up with the file. An op that a
rule needs, such as a constant for what used to be an attribute, goes just before its user.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from irviz.ir import Problem
from irviz.text.brackets import QUOTED
from irviz.text.regex import regex
from irviz.upgrades.booleans import has_doubtful_byte, list_booleans, may_have_boolean_data
from irviz.upgrades.edits import ADDED, NEWEST, RELEASED, Edit, NoUpgrade, OldText
from irviz.upgrades.rules import upgrade_by_table
from irviz.upgrades.tosa import upgrade_tosa

__all__ = ["ADDED", "NEWEST", "RELEASED", "UPGRADED", "disambiguate", "upgrade"]

UPGRADED = "upgraded for"
"""How each note on a change starts."""

_NAME = regex(
    rf'(?<![\w#!%@^$.-])(?:"([\w.]++)"(?=\s*\()|(\w++\.[\w.]++|(?:operand|result)_segment_sizes))|{QUOTED}'
)


def upgrade(
    text: str, first_line: int = 1, version: int = NEWEST, compiler: str = "the embedded compiler"
) -> tuple[str, list[Problem]]:
    """The text as this version spells it.

    There is a note for each kind of change and a warning for each reason to leave an op, at its first place.
    """
    notes: list[Problem] = []
    if may_have_boolean_data(text):
        text, notes = _apply(text, list_booleans(OldText(text), version), first_line, compiler)
    text, more = _apply(text, _op_edits(OldText(text), version), first_line, compiler)
    return text, notes + more


def disambiguate(text: str, first_line: int, compiler: str) -> tuple[str, list[Problem]]:
    """Spell out what every version accepts, but not all read alike. No refusal would tell of that."""
    if not has_doubtful_byte(text):
        return text, []
    return _apply(text, list_booleans(OldText(text), None), first_line, compiler)


def _op_edits(source: OldText, version: int) -> Iterator[Edit]:
    for found in _NAME.finditer(source.code):
        if not (name := found[1] or found[2]):
            continue
        try:
            if name.startswith("tosa."):
                edit = upgrade_tosa(source, name, found.start(), found.end(), version)
            else:
                edit = upgrade_by_table(source, name, found.start(), version)
        except NoUpgrade as reason:
            edit = Edit(found.start(), found.start(), "", [f"{name} was not upgraded: {reason}"])
        if edit:
            yield edit


def _apply(text: str, edits: Iterable[Edit], first_line: int, compiler: str) -> tuple[str, list[Problem]]:
    parts: list[str] = []
    first_lines: dict[tuple[str, str], int] = {}
    counts: Counter[tuple[str, str]] = Counter()
    done, line = 0, first_line
    for edit in edits:
        if edit.start < done:
            continue
        line += text.count("\n", done, edit.start)
        for reason in dict.fromkeys(edit.reasons):
            said = (f"{UPGRADED} {compiler}: {reason}", "note") if edit.text else (reason, "warning")
            first_lines.setdefault(said, line)
            counts[said] += 1
        newlines = text.count("\n", edit.start, edit.end)
        parts += [text[done : edit.start], edit.text.replace("\r", "").replace("\n", " "), "\n" * newlines]
        done, line = edit.end, line + newlines
    notes = [
        Problem(said[0] + (f" ({counts[said]} places)" if counts[said] > 1 else ""), line, 0, said[1])
        for said, line in first_lines.items()
    ]
    return "".join([*parts, text[done:]]), notes
