"""What every format does to a label's text before it draws it."""

import re

FONT_FAMILIES = ("DejaVu Sans Mono", "Menlo", "Consolas", "Liberation Mono")

# Controls, lone surrogates and non-characters, which XML forbids; and marks that reorder what follows.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with a visible stand-in for each unprintable character, so that its length is unchanged."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)
