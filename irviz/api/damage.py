"""What the API raises when a saved trace contradicts itself in a way that no check foresaw."""

from collections.abc import Callable
from functools import wraps
from inspect import isfunction
from typing import Any, TypeVar

from irviz.errors import unforeseen
from irviz.store.reader import pages_of

T = TypeVar("T")


class NoSuchStep(IndexError):
    """The caller's mistake, and so no sign of damage."""


def explains_damage(view: type[T]) -> type[T]:
    """For the public methods and properties of a class whose objects have a `_trace`."""
    for name, member in list(vars(view).items()):
        if isfunction(member) and not name.startswith("_"):
            setattr(view, name, _explaining(member))
        elif isinstance(member, property) and member.fget:
            setattr(view, name, property(_explaining(member.fget)))
    return view


def _explaining(method: Callable[..., T]) -> Callable[..., T]:
    @wraps(method)
    def call(self: Any, *arguments: object, **keywords: object) -> T:
        try:
            return method(self, *arguments, **keywords)
        except NoSuchStep:
            raise
        except (LookupError, AssertionError) as error:  # any other kind may be the caller's own mistake
            if (pages := pages_of(self._trace)) and pages.store.origin:
                raise unforeseen(error, pages.store.origin) from error
            raise

    return call
