"""The numbers that attributes hold, as MLIR reads them, and writing them for another type."""

import math
import re
from contextlib import suppress

from irviz.tensors.constants.constant import Constant
from irviz.tensors.constants.search import read_constant
from irviz.tensors.elements import BadData, Element, parse_element
from irviz.text.floats import FLOATS
from irviz.upgrades.edits import NoUpgrade

_LONGEST_SPLAT = 64
"""Only settings such as paddings and permutations are ever read."""


def integer_type(element: str) -> Element | None:
    """An integer type, or the one that stores a quantised type."""
    stored = parse_element(element)
    if stored.kind in ("float", "other") or stored.name == "index" or stored.parts > 1:
        return None
    return stored._replace(name=f"ui{stored.bits}") if stored.kind == "unsigned" else stored


def limits(type: Element, unsigned: bool = False) -> tuple[int, int]:
    """Signless integers count as signed, unless their op says otherwise."""
    return type._replace(kind="unsigned" if unsigned or type.name[0] == "u" else "signed").limits


def integers(attribute: str) -> list[int]:
    """The numbers in `1 : i8`, `[1, 2]`, `array<i64: 1, 2>` or `dense<…>`."""
    parts = [attribute] if "<" in attribute else re.split(r"[\[\],]", attribute)
    numbers = []
    for part in filter(None, map(str.strip, parts)):
        constant = read_constant(part)
        if not constant or constant.element.kind in ("float", "other"):
            raise _unreadable(attribute)
        numbers += [int(item) for item in _items(constant, attribute)]
    return numbers


def integer(attribute: str) -> int:
    if len(numbers := integers(attribute)) != 1:
        raise _unreadable(attribute)
    return numbers[0]


def converted_float(attribute: str, element: str) -> str:
    """A float attribute as one of another type, rounded as MLIR converts it."""
    constant = read_constant(attribute)
    if not (constant and constant.form == "scalar" and (old := FLOATS.get(constant.element.name))):
        raise _unreadable(attribute)
    if attribute.partition(":")[2].strip() == element:
        return attribute
    new = FLOATS[element]
    number = new.rounded(old.rounded(_items(constant, attribute)[0]))
    if math.isnan(number) or old.bits > 64 or (math.isinf(number) and (new.nan != "ieee" or new.bits > 64)):
        raise NoUpgrade(f"{attribute} can't be written as {element}")
    if math.isinf(number):  # MLIR has no word for it
        exponent = (1 << (new.exponent_bits + (number < 0))) - 1
        return f"0x{exponent << new.fraction_bits:X} : {element}"
    digits, mark, power = repr(new.nearest(number)).partition("e")
    return f"{digits}{'' if '.' in digits else '.0'}{mark}{power} : {element}"


def _items(constant: Constant, attribute: str) -> list[float]:
    is_listed = constant.storage in ("list", "hex") and not constant.holds_one
    if is_listed or (constant.holds_one and constant.count <= _LONGEST_SPLAT):
        with suppress(BadData):
            numbers = [item for item in constant.items() if isinstance(item, int | float)]
            if len(numbers) == constant.count:
                return numbers
    raise _unreadable(attribute)


def _unreadable(attribute: str) -> NoUpgrade:
    return NoUpgrade(f"irviz can't read the numbers in {' '.join(attribute[:60].split())}")
