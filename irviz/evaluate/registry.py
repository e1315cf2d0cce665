"""The table from an op's name to the function that gives its meaning."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Meaning(NamedTuple):
    function: Callable[..., Any]
    attributes: frozenset[str]
    broadcasts: bool
    any_type: bool


_meanings: dict[str, Meaning] = {}


def meaning(
    *names: str, attributes: str = "", broadcasts: bool = False, any_type: bool = False
) -> Callable[[F], F]:
    """Register `function(op, *operands)`, which returns a value, a sequence of them, or None.

    `attributes` names, with spaces between, all that the function heeds or that can't change the result.
    With any other, the op is unknown. `broadcasts` says that the op has no effects, and may be given whole
    arrays for its scalars. `any_type` says that it only passes values on, so they may be `Opaque`.
    """

    def register(function: F) -> F:
        known = frozenset([*attributes.split(), "operandSegmentSizes"])
        _meanings.update(dict.fromkeys(names, Meaning(function, known, broadcasts, any_type)))
        return function

    return register


@cache
def meanings() -> dict[str, Meaning]:
    """Every module in `dialects/` is imported, so a new dialect needs only its file."""
    package = importlib.import_module("irviz.evaluate.dialects")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _meanings


def is_implemented(name: str) -> bool:
    return name in meanings()
