"""Sparing Python's garbage collector the millions of records of a model, which hold no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 50_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many lasting objects, which the collector would walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
                # This makes them all old, unwalked. Left young, they would be walked at once.
                gc.freeze()
                gc.unfreeze()
            gc.enable()


def abandon_garbage() -> None:
    """For a program that is about to end: whatever a cycle holds is left for the system to take back."""
    gc.freeze()
