"""Which attempts may not run."""

from collections import Counter
from collections.abc import Iterable

from irviz.engines.naming import names_pattern


class Vetoes:
    def __init__(self, disabled: Iterable[str] = (), skipped: Iterable[tuple[str, int]] = ()) -> None:
        """`skipped` holds a pattern's name and which of its attempts to refuse, counted from 0."""
        self._disabled = list(disabled)
        self._skipped = {(pattern, attempt) for pattern, attempt in skipped}
        self._attempts: Counter[str] = Counter()
        self._refused: set[tuple[str, int]] = set()

    def __bool__(self) -> bool:
        return bool(self._disabled or self._skipped)

    def refuse(self, pattern: str, op: int) -> bool:
        if (pattern, self._attempts[pattern]) in self._skipped:
            self._refused.add((pattern, op))  # the greedy driver tries again, so a veto has to last
        self._attempts[pattern] += 1
        return (pattern, op) in self._refused or any(names_pattern(each, pattern) for each in self._disabled)
