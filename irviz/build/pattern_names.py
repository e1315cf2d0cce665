"""Names of patterns and passes, as people read and type them."""

import difflib
import re
from functools import cache

_NOISE = re.compile(r"\(anonymous namespace\)::|\{anonymous\}::|\bmlir::")


@cache
def readable(name: str) -> str:
    return _NOISE.sub("", name) or "unnamed pattern"


@cache
def names_pattern(typed: str, pattern: str) -> bool:
    """Whether the user's word means this pattern; namespaces and template arguments may be left out."""
    full = readable(pattern)
    plain = full.partition("<")[0]
    return readable(typed) in (full, plain, plain.rpartition("::")[2])


def did_you_mean(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, 1, 0.8) or [
        each for each in known if each.endswith(f".{name}")
    ]
    return f"; did you mean '{close[0]}'?" if close else ""
