"""The user's own inputs for a run: reading them, and fitting them to a function's arguments."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from irviz.errors import IrvizError, UsageError
from irviz.evaluate.values import Array, Data, Opaque, Sizes, parse_type, storage
from irviz.ir import Module, Op, Value
from irviz.ir.symbols import function_named, main_function

Input = Array | Opaque

_NAMED = re.compile(r"%?([\w$.#-]+)=(.*)", re.DOTALL)
_SPECIAL = {"nan": "NaN", "inf": "Infinity"}


class Given(NamedTuple):
    """What the user has chosen. All else is seeded."""

    arrays: Mapping[str, Any] = MappingProxyType({})
    """By an argument's name without its `%`, or its position."""
    sizes: Sizes = ()
    """For the `?`s of the arguments, in order. The last stands for all that follow."""
    seed: int = 0


class Witness(NamedTuple):
    """What it takes to run the difference again."""

    function: int
    """Its id before the step."""
    arguments: Sequence[Input]
    """Empty for a suspect."""
    values: dict[int, Input]
    """All the inputs by value id: the function's arguments, or a suspect's free inputs."""
    ops: dict[int, list[int]]
    """For a suspect, the ops that were run, in order, by the steps before and after."""
    names: Sequence[str]
    seed: int
    before: Input | str
    after: Input | str


def read_given(inputs: Iterable[str] = (), sizes: Sequence[int] = (), seed: int = 0) -> Given:
    """Each input is `[NAME=]FILE.npy`, or `[NAME=]` and a number or a list. One with no name is the next."""
    arrays: dict[str, Data] = {}
    for position, text in enumerate(inputs):
        name, value = found.groups() if (found := _NAMED.fullmatch(text)) else (str(position), text)
        if name in arrays:
            raise UsageError(f"the input {name} is given twice")
        arrays[name] = _load(value) if value.endswith(".npy") else _literal(value)
    return Given(arrays, tuple(sizes), seed)


def given_of(inputs: Mapping[str, object] | Sequence[object], sizes: Sequence[int], seed: int) -> Given:
    """From a caller's own arrays and numbers, in order or by name."""
    if not all(isinstance(each, int | np.integer) and each >= 0 for each in (*sizes, seed)):
        raise UsageError("sizes and the seed must be whole numbers from 0")
    if not isinstance(inputs, Mapping | list | tuple):
        raise UsageError("`inputs` must be a list with an item for each argument, or a dict by their names")
    named = inputs.items() if isinstance(inputs, Mapping) else enumerate(inputs)
    arrays = {
        str(name): each if isinstance(each, np.ndarray) else np.array(each, object) for name, each in named
    }
    return Given(arrays, tuple(sizes), seed)


def _load(path: str) -> Data:
    try:
        # Mapped, so that a header can't ask for more memory than the file has.
        return np.asarray(np.lib.format.open_memmap(Path(path).expanduser(), mode="r"))
    except OSError as error:
        raise IrvizError(f"cannot read the input: {error.strerror or error}", path) from None
    except Exception as error:  # numpy lets the errors of Python's tokenizer through
        reason = "it holds Python objects, which are never unpickled" if "object" in str(error) else error
        raise IrvizError(f"cannot read this as an array of numbers: {reason}", path) from None


def _literal(text: str) -> Data:
    try:
        return np.array(json.loads(re.sub("nan|inf", lambda found: _SPECIAL[found[0]], text)), object)
    except (ValueError, RecursionError):
        raise UsageError(f"expected FILE.npy, a number or a list such as [1,2], not {text[:60]!r}") from None


def receiver(module: Module, name: str | None) -> Op:
    """The function that gets the user's arrays: the one so named, or else the main one."""
    if not (function := function_named(module, name) if name else main_function(module)):
        raise UsageError("there is no function to give the inputs to")
    return function


def given_arguments(module: Module, function: Op, given: Given) -> dict[int, Array]:
    """The user's arrays by position, in their arguments' types."""
    parameters = parameters_of(module, function)
    names = [each.name.removeprefix("%") for each in parameters]
    positions = {str(index): index for index in range(len(names))} | {n: i for i, n in enumerate(names)}
    found: dict[int, Array] = {}
    for name, data in given.arrays.items():
        if (position := positions.get(name.removeprefix("%"))) is None:
            listed = ", ".join(f"%{each}" for each in names[:12]) + ", …" * bool(names[12:])
            raise UsageError(f"there is no argument {name}; the arguments are: {listed or 'none'}")
        if position in found:
            raise UsageError(f"the input %{names[position]} is given twice")
        found[position] = _fitted(np.asarray(data), parameters[position])
    return found


def _fitted(data: Data, parameter: Value) -> Array:
    type = parse_type(parameter.type)
    element, what = type.element, f"{parameter.name}, which is {type.text}"
    if type.kind == "opaque":
        raise UsageError(f"no input can be given for {what}")
    if not data.ndim and type.dims and None not in type.dims:
        data = np.broadcast_to(data, type.sizes)
    if not type.admits(data.shape):
        raise UsageError(f"an input of shape {list(data.shape)} doesn't fit {what}")
    if data.dtype.kind == "V" and not data.dtype.names and data.itemsize == storage(element).itemsize:
        data = data.view(storage(element))  # numpy saves bf16 and f8 as bare bytes
    is_listed = data.dtype == object and all(
        isinstance(each, int | float | np.integer | np.floating) for each in data.flat
    )
    if not (
        is_listed or data.dtype.kind in "biuf" or (element.kind == "float" and data.dtype == storage(element))
    ):
        raise UsageError(f"the input is not an array of real numbers, so it doesn't fit {what}")
    if element.kind == "float":
        try:
            with np.errstate(all="ignore"):
                return Array.of(data.astype(np.float64) if is_listed else data, element)
        except OverflowError:
            raise UsageError(f"a number is too large for {what}") from None
    least, greatest = (0, 1) if element.kind == "bool" else element.limits
    numbers = data.astype(object)
    for number in numbers.flat:
        if not (least <= number <= greatest and number == int(number)):
            raise UsageError(f"{number} doesn't fit {what}")
    return Array.of(np.frompyfunc(int, 1, 1)(numbers), element)


def parameters_of(module: Module, function: Op) -> tuple[Value, ...]:
    return module.block(function.regions[0][0]).arguments
