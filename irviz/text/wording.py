"""Counts, sizes and long texts, as people read them."""

import math


def counted(number: int, noun: str) -> str:
    """`1 op`, `2,000 ops`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def count_text(count: int) -> str:
    """Exact up to 15 digits, then a power of ten."""
    if count < 10**15:
        return f"{count:,}"
    exponent = math.floor(math.log10(count))
    return f"{count / 10**exponent:.2f}e{exponent}"


def bytes_text(size: int) -> str:
    for power, unit in enumerate(("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")):
        if size < 1024 ** (power + 1):
            return f"{size / 1024**power:.1f}".removesuffix(".0") + " " + unit
    return f"{count_text(size)} B"


def elide(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
