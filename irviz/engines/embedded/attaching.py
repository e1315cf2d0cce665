"""Attaching the native recorder to the embedded compiler, and naming the user's patterns for it.

MLIR gives PDL and Python patterns no names. They are told apart by what their C++ objects hold, as laid out
in the pinned wheel.
"""

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

Namer = Callable[[int], str | None]
"""The name of the pattern at an address."""

_NamerCallback = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
_PATTERN_CONTEXT, _PATTERN_SIZE, _PDL_PATTERN_SIZE = 16, 88, 104
# A Python pattern's object goes on with three callbacks, and then the function.
_PYTHON_FUNCTION = _PATTERN_SIZE + 24


class Attachment:
    """Keep it for as long as the module's passes run."""

    def __init__(self, library: str, module: Any, settings: dict[str, str], names_patterns: bool) -> None:
        """Raises OSError if the recorder can't be loaded."""
        self.namer: Namer | None = None
        self._callback = _NamerCallback(self._name) if names_patterns else _NamerCallback()
        os.environ.update(settings)
        attach = ctypes.PyDLL(library).irviz_record_module
        attach.argtypes = ctypes.c_void_p, ctypes.c_void_p, _NamerCallback
        attach(_address(module.context, "Context"), _address(module.operation, "Operation"), self._callback)

    def _name(self, pattern: int) -> int | None:
        name = self.namer(pattern) if self.namer else None
        return ctypes.addressof(_c_string(name)) if name else None


@cache
def _c_string(text: str) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(text.encode(errors="replace"))


def _address(wrapper: Any, kind: str) -> int:
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    name = f"iree.compiler.ir.{kind}._CAPIPtr".encode()
    return int(unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(wrapper._CAPIPtr, name))


def _word(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def python_namer(names: dict[Callable[..., Any], str]) -> Namer:
    by_address = {id(function): name for function, name in names.items()}
    return lambda pattern: by_address.get(_word(pattern + _PYTHON_FUNCTION))


def pdl_namer(names: Sequence[str]) -> Namer:
    """`names` are in the order of the patterns' code. The patterns lie in one array, in another order."""

    def code_offset(pattern: int) -> int:
        return ctypes.c_uint32.from_address(pattern + _PATTERN_SIZE).value

    @cache
    def name(pattern: int) -> str:
        first, context = pattern, _word(pattern + _PATTERN_CONTEXT) & ~7
        while _word(first - _PDL_PATTERN_SIZE + _PATTERN_CONTEXT) & ~7 == context:
            first -= _PDL_PATTERN_SIZE
        offsets = sorted(code_offset(first + _PDL_PATTERN_SIZE * index) for index in range(len(names)))
        return names[offsets.index(code_offset(pattern))]

    return name
