"""Result types that custom syntax leaves to be understood. Where habits disagree, the type stays unknown."""

import re
from collections.abc import Callable

from irviz.text.brackets import split_top_level
from irviz.text.reading.forms import Form, Types

_SHAPED = re.compile(r"(tensor|memref|vector)<((?:(?:\d++|\?|\*|\[\d++\])x)*+)(.+)>")

Rule = Callable[[Types, Types], Types]
"""From the types after the op's `:` and those of its operands, to those of its results."""


def infer_results(name: str, form: Form, operands: Types, count: int) -> Types:
    """One type or None for each result."""
    listed = form.listed_types
    if rule := _BY_NAME.get(name) or _BY_MNEMONIC.get(name.partition(".")[2]):
        types = rule(listed or (None,), operands or (None,))
        if len(types) == 1 or len(types) == count:
            return types * (count // len(types))
        return (None,) * count
    types = _by_shape(form, operands, count)
    return types if len(types) == count else (None,) * count


def _by_shape(form: Form, operands: Types, count: int) -> Types:
    listed = form.listed_types
    if not operands:
        return listed
    if form.has_predicate or not listed:
        return ()
    if len(listed) == count:
        if not any(type in listed for type in operands):
            # They describe no operand, so they describe the results; unless an operand is unknown.
            return listed if None not in operands else ()
        if form.subscripted:
            return ()
        if all(type in (listed[0], None) for type in operands) or operands == listed:
            return listed
    return ()


def _element(type: str | None) -> str | None:
    shaped = _SHAPED.fullmatch(type or "")
    return split_top_level(shaped[3])[0] if shaped and shaped[3].strip() else None


def _booleans(type: str | None) -> str | None:
    """The type of a comparison: `i1`, in the shape of the operands."""
    if shaped := _SHAPED.fullmatch(type or ""):
        return f"{shaped[1]}<{', '.join([shaped[2] + 'i1', *split_top_level(shaped[3])[1:]])}>"
    return "i1" if type and not type.startswith("!") else None


def _always(type: str) -> Rule:
    return lambda listed, operands: (type,)


def _first(listed: Types, operands: Types) -> Types:
    return listed[:1]


def _last(listed: Types, operands: Types) -> Types:
    return listed[-1:]


def _comparison(listed: Types, operands: Types) -> Types:
    return (_booleans(listed[0]),)


def _loaded(listed: Types, operands: Types) -> Types:
    return (_element(listed[0]),) if len(listed) == 1 else listed[-1:]


def _table(rules: dict[str, Rule]) -> dict[str, Rule]:
    return {name: rule for names, rule in rules.items() for name in names.split()}


_BY_MNEMONIC = _table(
    {
        "cmp cmpi cmpf icmp fcmp": _comparison,
        "dim rank": _always("index"),
        "select": _last,
    }
)
_BY_NAME = _table(
    {
        "memref.load affine.load tensor.extract vector.load": _loaded,
        "affine.apply affine.min affine.max": _always("index"),
    }
)
