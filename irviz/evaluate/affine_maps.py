"""Affine maps and sets, applied to integers or to whole arrays of them."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from irviz.evaluate.errors import OutOfRange, Undefined, Unknown
from irviz.text.affine_maps import AffineMap, parse_map
from irviz.text.brackets import list_items

Expression = Callable[[Sequence[Any]], Any]

_SET = re.compile(r"affine_set<(.*?) : (\(.*\))>", re.DOTALL)
# These three have the precedence of `*`, in Python as in MLIR.
_SPELLINGS = {"floordiv": "//", "ceildiv": "@", "mod": "%"}


def apply_map(map: AffineMap, operands: Sequence[Any]) -> list[Any]:
    """The map's results for its dimensions and then its symbols, which are ints or arrays that broadcast."""
    return [result(operands) for result in _compiled(map)]


def in_set(text: str, operands: Sequence[int]) -> bool:
    map, equalities = _parse_set(text)
    results = zip(apply_map(map, operands), equalities, strict=True)
    return all(result == 0 if is_equality else result >= 0 for result, is_equality in results)


@lru_cache(maxsize=1024)
def _parse_set(text: str) -> tuple[AffineMap, list[bool]]:
    found = _SET.fullmatch(text)
    if not found or not (map := parse_map(f"{found[1]} -> {re.sub('[>=]= 0', '', found[2])}")):
        raise Unknown(f"{text[:60]} can't be read")
    return map, ["==" in constraint for constraint in list_items(found[2])]


@lru_cache(maxsize=4096)
def _compiled(map: AffineMap) -> list[Expression]:
    texts = (re.sub("|".join(_SPELLINGS), lambda word: _SPELLINGS[word[0]], each) for each in map.results)
    try:
        return [_expression(ast.parse(text, mode="eval").body, map.dims) for text in texts]
    except SyntaxError:
        raise Unknown("an affine map can't be read") from None


def _expression(tree: ast.expr, dims: int) -> Expression:
    match tree:
        case ast.Constant(int(number)):
            return lambda _: number
        case ast.Name(name):
            return operator.itemgetter(int(name[1:]) + (dims if name[0] == "s" else 0))
        case ast.UnaryOp(ast.USub(), operand):
            negated = _expression(operand, dims)
            return lambda operands: fitting(-negated(operands))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            apply, a, b = _OPERATORS[type(sign)], _expression(left, dims), _expression(right, dims)
            return lambda operands: fitting(apply(a(operands), b(operands)))
    raise SyntaxError


def fitting(number: Any) -> Any:
    if isinstance(number, int) and not -(2**63) <= number < 2**63:
        raise OutOfRange("an affine expression overflows")
    return number


def _positive(divisor: Any) -> Any:
    if divisor <= 0 if isinstance(divisor, int) else np.any(divisor <= 0):
        raise Undefined("an affine expression divides by a number that isn't positive")
    return divisor


_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: lambda a, b: a + fitting(-b),  # MLIR holds it as a + b * -1
    ast.Mult: operator.mul,
    ast.FloorDiv: lambda a, b: a // _positive(b),
    ast.MatMult: lambda a, b: -(fitting(-a) // _positive(b)),
    ast.Mod: lambda a, b: a % _positive(b),
}
