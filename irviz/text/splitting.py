"""Cutting a lit test into its modules at `// -----`."""

from irviz.text.patterns import regex

_MARKER = regex(r"// -----([^\n]*+)\n?")
_ONLY_COMMENTS = regex(r"(?:\s++|//[^\n]*+)*+")


def split_modules(text: str) -> list[tuple[int, str]]:
    """The first line and the text of each part that holds more than comments; always at least one part.

    A marker with more after it, such as a ruled line, counts only in a file that asks to be split.
    """
    parts = []
    start, line = 0, 1
    asks_to_split = "split-input-file" in text
    for marker in _MARKER.finditer(text):
        line_start = text.rfind("\n", 0, marker.start()) + 1
        if not text[line_start : marker.start()].strip() and (asks_to_split or not marker[1].strip()):
            parts.append((line, text[start:line_start]))
            line += text.count("\n", start, marker.end())
            start = marker.end()
    parts.append((line, text[start:]))
    return [part for part in parts if not _ONLY_COMMENTS.fullmatch(part[1])] or parts[:1]
