"""Sparing Python's garbage collector the millions of records of a model, which hold no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_MANY_OBJECTS = 200_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many lasting objects, which the collector would walk again and again."""
    was_enabled, young = gc.isenabled(), gc.get_count()[0]
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] - young > _MANY_OBJECTS and not gc.get_freeze_count():
                # This makes them all old, unwalked. Left young, they would be walked at once.
                gc.freeze()
                gc.unfreeze()
            gc.enable()


def free_gradually(*containers: list[Any] | dict[Any, Any]) -> None:
    """Empty them. Freed all at once, a model's records would hold the GIL for a fifth of a second."""
    for container in containers:
        drop_one = container.pop if isinstance(container, list) else container.popitem
        while container:
            drop_one()


@contextmanager
def short_lived_program() -> Iterator[None]:
    """Collect rarely, and at the end leave whatever a cycle holds for the system to take back."""
    gc.set_threshold(200_000, 50, 1_000)
    try:
        yield
    finally:
        gc.freeze()
