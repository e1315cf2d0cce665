"""The types that custom syntax states, by the shapes that dialects share: `: a, b -> c`, `outs(%x : a)`."""

from bisect import bisect_left
from typing import NamedTuple

from irviz.text.brackets import split_top_level
from irviz.text.reading.forms import Form, Types
from irviz.text.reading.syntax import Token, is_type, split_words
from irviz.text.reading.type_spelling import TypeSpeller

_CONVERSIONS = ("->", "to", "into")
_MARKS = frozenset((":", "=>", "from", *_CONVERSIONS))


class TypeList(NamedTuple):
    mark: str
    """What comes before the types: `:`, `->`, `to` and so on."""
    types: Types
    start: int
    end: int
    parenthesized: bool


def read_types(form: Form, tokens: list[Token], uses: list[int], count: int, speller: TypeSpeller) -> None:
    """Fill in the form's types. `uses` has the offsets of the operands, `count` is the number of results."""
    lists = type_lists(tokens, speller)
    colon = next((each for each in reversed(lists) if each.mark == ":"), None)
    target = next((each for each in reversed(lists) if each.mark in _CONVERSIONS), None)
    if colon and target and target.start < colon.start and not any(target.types):
        target = None
    operand_types: list[str | None] = [None] * len(uses)
    outputs = _read_typed_groups(tokens, uses, operand_types, speller)

    if colon:
        form.listed_types = colon.types
        typed = bisect_left(uses, colon.start)
        has_arrow = target and target.mark == "->" and target.start > colon.start
        in_order = not form.subscript and (target or not count)
        if len(colon.types) == typed and (has_arrow or in_order):
            operand_types[:typed] = colon.types
    form.operand_types = tuple(operand_types) if any(operand_types) else ()

    results: Types = ()
    is_constant = len(tokens) > 1 and tokens[0].text[0] == "@" and tokens[1].text == ":"
    if colon and target and colon.parenthesized and not uses and (colon.types or is_constant):
        # No operand has these types, so the function type is the result's own.
        written = " ".join(token.text for token in tokens if colon.start < token.start < target.end)
        results = (speller.spell(written),)
    elif target:
        results = target.types
        if colon and colon.parenthesized and not target.parenthesized:
            results = results[:count]
    elif colon and lists[-1].mark == "from":
        results = colon.types
    elif outputs and not colon:
        results = tuple(each for each in outputs if not (each or "").startswith("memref"))
    if lists and lists[-1].mark == "=>":
        last = tuple(type for each in lists if each.mark == "=>" for type in each.types)
        results = (results or form.listed_types)[: max(0, count - len(last))] + last
    if len(results) == count and any(results):
        form.result_types = results
    if target or (tokens and tokens[0].text == "="):
        form.listed_types = ()


def type_lists(tokens: list[Token], speller: TypeSpeller) -> list[TypeList]:
    lists = []
    words = [token.text for token in tokens] + ["", "", ""]
    for index, (mark, start) in enumerate(tokens):
        if mark not in _MARKS or (mark not in (":", "->") and not is_type(words[index + 1])):
            continue
        types: list[str | None] = []
        parenthesized = words[index + 1].startswith("(")
        last = index
        while word := words[index + 1]:
            index += 3 if words[index + 2] == "as" and word[0] == "%" and words[index + 3] else 1
            if words[index][0] in "(<%" or is_type(words[index]):
                types += speller.spell_list(words[index])
                last = index
            else:
                break
            # IREE writes a type's dynamic sizes after it: `tensor<?xf32>{%size}`.
            index += words[index + 1].startswith("{%")
            if words[index + 1] == "in" and is_type(words[index + 2]):
                # `tensor<4xf32> in !stream.resource<*>` is a resource.
                index = last = index + 2
                types[-1:] = speller.spell_list(words[index])
                index += words[index + 1].startswith("{%")
            if words[index + 1] != ",":
                break
            index += 1
        lists.append(TypeList(mark, tuple(types), start, tokens[last].end, parenthesized))
    return lists


def _read_typed_groups(
    tokens: list[Token], uses: list[int], operand_types: list[str | None], speller: TypeSpeller
) -> Types:
    """Note the types in each `(%a, %b : a, b)`, and return those of `outs(…)`."""
    outputs: Types = ()
    for index, token in enumerate(tokens):
        if not token.text.startswith("(") or ":" not in token.text:
            continue
        parts = split_top_level(token.text[1:-1], ":")
        first, last = bisect_left(uses, token.start), bisect_left(uses, token.end)
        if len(parts) != 2 or split_words(parts[0])[1::2] != [","] * (last - first - 1):
            continue
        types = speller.spell_list(f"({parts[1]})")
        if len(types) == last - first:
            operand_types[first:last] = types
            if index and tokens[index - 1].text == "outs":
                outputs = types
    return outputs
