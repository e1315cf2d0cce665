"""Short names for what follows a type's element: its encoding, or its layout and memory space."""

import re
import threading
from weakref import WeakKeyDictionary

from irviz.ir import History, Module
from irviz.tensors.shapes import parse_shape, short_type
from irviz.text.aliases import Aliases
from irviz.text.brackets import split_top_level
from irviz.text.wording import elide

LONGEST = 32
_LONGEST_ALIASED = 20_000
_STRIDED = re.compile(r"strided\s*<\s*(\[[^\]]*\])\s*(?:,\s*offset\s*:\s*([^>\s]+)\s*)?>")
_ATTRIBUTE = re.compile(r"(?:#(?:[\w$]+\.)*|(?=affine_))([\w$]+)(?:<\s*\{?(.*?)\}?\s*>)?", re.DOTALL)


def type_label(module: Module, type: str | None) -> str:
    """`64×96 bf16 #tiled`, or `memref 4×8 f32 strides [64, 1]`."""
    name = encoding_name(module.history, type)
    return f"{short_type(type)} {name}" if name else short_type(type)


def encoding_name(history: History, type: str | None) -> str:
    """The input's alias for it. Without one, a name is made as MLIR makes them: `#blocked`, `#blocked1`."""
    shape = parse_shape(type)
    return _table(history).name(history, shape.extra) if shape and shape.extra else ""


def encoding_number(history: History, type: str | None) -> int | None:
    """Its place among all the encodings of a trace, by first appearance. None for a type without one."""
    shape = parse_shape(type)
    return _table(history).number(history, shape.extra) if shape and shape.extra else None


class _Table:
    """A trace only gains encodings, so what was named keeps its name."""

    def __init__(self, history: History) -> None:
        written = history.aliases
        aliases = Aliases.of(written)
        self._aliases: dict[str, str] = {}
        for name, text in written.items():
            if name[0] == "#" and len(text) < _LONGEST_ALIASED and not text.startswith(("loc(", "dense")):
                self._aliases.setdefault(_key(aliases.resolve(name)), name)
        self._taken = set(written)
        self._made: dict[str, str] = {}
        self._numbers: dict[str, int] = {}
        self._names: dict[str, str] = {}
        self._lock = threading.RLock()

    def name(self, history: History, extra: str) -> str:
        if extra not in self._names:
            with self._lock:
                parts = (self._part(history, part) for part in split_top_level(extra))
                self._names[extra] = " ".join(parts)
        return self._names[extra]

    def number(self, history: History, extra: str) -> int:
        with self._lock:
            if _key(extra) not in self._numbers:
                self._list(history)
            return self._numbers.setdefault(_key(extra), len(self._numbers))

    def _part(self, history: History | None, text: str, is_nested: bool = False) -> str:
        """`history` is None while its encodings are being listed."""
        key = _key(text)
        if strided := _STRIDED.fullmatch(text):
            offset = f" offset {strided[2]}" if strided[2] not in (None, "0") else ""
            return f"{self._aliases.get(key, '')} strides {elide(strided[1], 2 * LONGEST)}{offset}".lstrip()
        if name := self._aliases.get(key) or self._made.get(key):
            return name
        if not (attribute := _ATTRIBUTE.fullmatch(text)):
            return f"space {text}" if text.isdecimal() and not is_nested else elide(text, LONGEST)
        word, body = attribute[1].removeprefix("affine_"), attribute[2]
        if body is None:
            return elide(f"#{word}", LONGEST)
        if body.isidentifier():
            return elide(body, LONGEST)
        if "parent" in body and len(body) < _LONGEST_ALIASED and body.count("<") < 16:
            # MLIR gives no alias to an encoding that is derived from another.
            values = (item.split("=", 1)[-1].strip() for item in split_top_level(body))
            short = f"#{word}<{', '.join(self._part(history, value, True) for value in values)}>"
            if len(short) <= LONGEST and "…" not in short:
                return short
        if history:
            self._list(history)
        if key not in self._made:
            stem = "#" + elide("mma" if re.search("mma|mfma", word) else word, LONGEST)
            names = (f"{stem}{number or ''}" for number in range(len(self._taken) + 1))
            self._made[key] = next(name for name in names if name not in self._taken)
            self._taken.add(self._made[key])
        return self._made[key]

    def _list(self, history: History) -> None:
        """In the trace's order, so that names and colours don't depend on what was looked at first."""
        types = (type for form in history.forms(0) for type in (*form.argument_types, *form.result_types))
        for shape in map(parse_shape, dict.fromkeys(types)):
            if shape and shape.extra and _key(shape.extra) not in self._numbers:
                self._numbers[_key(shape.extra)] = len(self._numbers)
                for part in split_top_level(shape.extra):
                    self._part(None, part)


_TABLES: WeakKeyDictionary[History, _Table] = WeakKeyDictionary()


def _table(history: History) -> _Table:
    return _TABLES.get(history) or _TABLES.setdefault(history, _Table(history))


def _key(text: str) -> str:
    """MLIR respaces what it prints."""
    return "".join(text.split())
