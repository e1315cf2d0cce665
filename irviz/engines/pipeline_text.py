"""The textual form of pass pipelines."""

import re

_TOKEN = re.compile(r""""[^"]*"|'[^']*'|[(){},]""")
_WHOLE = re.compile(r"(?:builtin\.module|any)\s*\((.*)\)", re.DOTALL)


def elements(pipeline: str) -> list[str]:
    """The passes and nests that run on the top module, with or without `builtin.module(…)` around them."""
    parts = _split(pipeline)
    if len(parts) == 1 and (whole := _WHOLE.fullmatch(parts[0])):
        parts = _split(whole[1])
    return [part.lstrip("-") for part in parts]


def _split(text: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "({") - (token[0] in ")}")
        if token[0] == "," and depth == 0:
            parts.append(text[start : token.start()])
            start = token.end()
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]
