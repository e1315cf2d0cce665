"""The names that front ends leave in locations, such as `model/layer3/attention/matmul`."""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from irviz.ir import Module

_NAME = re.compile(r'(?<![<\w])"((?:[^"\\]|\\.)*)"(:\d)?')
LONGEST_LOCATION = 2000


@lru_cache(maxsize=4096)
def name_prefixes(location: str) -> tuple[str, ...]:
    """`a`, `a/b` and `a/b/c` for a location named `a/b/c`; nothing for one that only gives a file."""
    for match in _NAME.finditer(location[:LONGEST_LOCATION]):
        if not match[2]:
            parts = [part for part in match[1].split("/") if part]
            return tuple("/".join(parts[: count + 1]) for count in range(len(parts)))
    return ()


def folded_name(location: str, folded: Collection[str]) -> str | None:
    """The outermost folded name that holds this location."""
    return next((name for name in name_prefixes(location) if name in folded), None)


def group_names(module: Module, scope: int = 0, within: str = "") -> frozenset[str]:
    """The names that split a scope, or one of its named groups, into groups of several ops.

    Levels that nearly all ops share, such as `jit(f)/jit(main)`, are passed over.
    """
    top = module.find_op(scope or module.history.root)
    paths = [name_prefixes(op.location) for op in module.walk(top) if op.operands] if top else []
    paths = [path for path in paths if path and (not within or within in path)]
    level = within.count("/") + 1 if within else 0
    while counts := Counter(path[level] for path in paths if len(path) > level):
        if max(counts.values()) < 0.9 * len(paths):
            return frozenset(name for name, count in counts.items() if count > 1)
        level += 1
    return frozenset()
