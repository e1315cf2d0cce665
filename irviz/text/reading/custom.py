"""Custom syntax, read by the habits that dialects share rather than by any op's own grammar."""

import re
from itertools import pairwise
from typing import NamedTuple

from irviz.text.brackets import split_top_level
from irviz.text.reading.forms import Form, read_dictionary
from irviz.text.reading.signatures import read_types, type_lists
from irviz.text.reading.syntax import Token, find_names, is_type, tokenize
from irviz.text.reading.type_spelling import TypeSpeller, function_type

_VISIBILITIES = ("private", "public", "nested")
_LITERAL = re.compile(r'-?\d|"|true$|false$|(?:dense|sparse|dense_resource|opaque)\s*<|[#\[]')
_CONSTANT = re.compile(r"(?:^|[._])const(?:ant)?(?:$|[._])")
_PARAMETER = re.compile(r"%[^\s,:]++\s*+:")
_DANGLING = (":", "->", ",", "=")

Entries = list[tuple[str, str]]


class Context(NamedTuple):
    """What a form depends on besides the op's text."""

    name: str
    result_count: int
    bound: tuple[int, ...]
    """Which of the text's `%names` are arguments of the op's regions."""
    has_regions: bool
    in_function: bool


def read_custom(body: str, values: list[Token], context: Context, speller: TypeSpeller) -> Form:
    """`body` is the op's text after its name, with its regions empty."""
    tokens = tokenize(body)
    words = [token.text for token in tokens]
    symbol = defined_symbol(words, context)
    bound = set(context.bound)
    if symbol is not None:
        # A declaration names its parameters too, and may name them again to tie a result to one.
        parameters = {value.text for value in values if _PARAMETER.match(body, value.start)}
        bound.update(slot for slot, value in enumerate(values) if value.text in parameters)
    form = Form(
        operands=tuple(slot for slot in range(len(values)) if slot not in bound),
        successors=tuple(label.text for label in find_names(body, "^")),
        subscripted=any(a[0] == "%" and b[0] == "[" for a, b in pairwise(words)),
        is_async=words[:1] == ["async"],
        has_predicate=_has_predicate(words),
    )
    entries: Entries = []
    if symbol is None:
        _untie(form, tokens, values)
        read_types(
            form, tokens, [values[slot].start for slot in form.operands], context.result_count, speller
        )
        entries += _references(words, context.name)
        entries += _constant(words, form, context, speller)
    else:
        entries += _definition(tokens, symbol, speller)
    entries += _clauses(words, speller)
    form.attributes = tuple(dict(entries).items())
    if values and (symbol is not None or any("%" in value for _, value in entries)):
        form.shareable = False
    if words and words[-1] in _DANGLING:
        form.complaint = f"expected more after the '{words[-1]}' that ends this op"
    return form


def defined_symbol(words: list[str], context: Context) -> int | None:
    """The index of the `@name` that the op defines, as opposed to one that it refers to."""
    if context.result_count:
        return None
    index = next((i for i, word in enumerate(words) if not word.strip('"').isidentifier()), None)
    if index is None or not words[index].startswith("@") or "::@" in words[index]:
        return None
    if context.has_regions or any(word.strip('"') in _VISIBILITIES for word in words[:index]):
        return index
    rest = words[index + 1 :]
    is_call = len(rest) > 2 and rest[0][0] == "(" and ":" in rest and "->" in rest[rest.index(":") :]
    is_instance = any(word[0] == '"' for word in words[:index])
    has_operands = any(word[0] == "%" for word in rest)
    return None if context.in_function or is_call or is_instance or has_operands else index


def _has_predicate(words: list[str]) -> bool:
    """A keyword or a string, and then exactly two operands."""
    shape = "".join(word[0] if word[0] in "%,:" else "w" for word in words[:8] if word[0] != "{")
    return re.match(r"w+,?%,%w*:", shape) is not None


def _untie(form: Form, tokens: list[Token], values: list[Token]) -> None:
    """In `call @f(%a) -> %a`, the second `%a` is no operand: it ties the result to the first."""
    arrow = next((index for index, token in enumerate(tokens[:-1]) if token.text == "->"), None)
    if arrow is None or "%" not in tokens[arrow + 1].text:
        return
    target = tokens[arrow + 1]
    items = split_top_level(target.text[1:-1]) if target.text[0] == "(" else [target.text]
    earlier = {
        values[slot].text: i for i, slot in enumerate(form.operands) if values[slot].start < target.start
    }
    repeated = set()
    tied = []
    offset = 0
    for result, item in enumerate(items):
        offset = target.text.find(item, offset)
        if item.startswith("%") and (name := tokenize(item)[0].text) in earlier:
            repeated.add(target.start + offset)
            tied.append((result, earlier[name]))
        offset += len(item)
    form.operands = tuple(slot for slot in form.operands if values[slot].start not in repeated)
    form.tied_results = tuple(tied)
    form.shareable = False


def _references(words: list[str], name: str) -> Entries:
    entries: Entries = []
    for index, word in enumerate(words):
        if word[0] == "@" and words[index - 1 : index] != ["="]:
            is_call = "call" in name or "".join(words[index + 1 : index + 2]).startswith("(")
            key = "callee" if is_call else "symbol"
            entries.append((f"{key}_{len(entries)}" if entries else key, word))
    return entries


def _constant(words: list[str], form: Form, context: Context, speller: TypeSpeller) -> Entries:
    """The `value` of an op that is nothing but a literal: `constant 1 : i32`, `constant(1 : i32) : i32`."""
    if form.operands or context.result_count != 1 or context.has_regions:
        return []
    words = [word for word in words if word[0] != "{"]
    named_constant = _CONSTANT.search(context.name) is not None
    if words and words[0][0] == "(" and named_constant:
        words = [token.text for token in tokenize(words[0][1:-1])] + words[1:]
    if not words or not _LITERAL.match(words[0]):
        return []
    typed = len(words) > 2 and words[1] == ":"
    if not (named_constant or (typed and len(words) == 3)):
        return []
    return [("value", _typed_literal(words[0], words[2] if typed else "", speller))]


def _typed_literal(literal: str, type: str, speller: TypeSpeller) -> str:
    literal = speller.aliases.resolve(literal)
    spelled = speller.spell(type) if literal not in ("true", "false") else None
    return f"{literal} : {spelled}" if spelled else literal


def _definition(tokens: list[Token], symbol: int, speller: TypeSpeller) -> Entries:
    words = [token.text for token in tokens]
    name = words[symbol][1:]
    entries = [("sym_name", name if name.startswith('"') else f'"{name}"')]
    entries += [
        ("sym_visibility", f'"{v}"') for word in words[:symbol] if (v := word.strip('"')) in _VISIBILITIES
    ]
    rest = [word for word in words[symbol + 1 :] if word[0] not in "{<"]
    if rest and rest[0][0] == "(" and "=" not in rest:
        arrow = next((each for each in type_lists(tokens[symbol:], speller) if each.mark == "->"), None)
        signature = _signature(rest[0], arrow.types if arrow else (), speller)
        return [*entries, ("function_type", signature)] if signature else entries

    # A global: `@g : type = value`, `@g = value : type` or `@g(value) : type`.
    type = rest[rest.index(":") + 1] if ":" in rest[:-1] else ""
    if spelled := speller.spell(type):
        entries.append(("type", spelled))
    initializer = [token.text for token in tokenize(rest[0][1:-1])] if rest and rest[0][0] == "(" else []
    if "=" in rest and (rest[0] == "=" or is_type(rest[rest.index("=") - 1])):
        initializer = rest[rest.index("=") + 1 :]
    if initializer and _LITERAL.match(initializer[0]):
        if initializer[1:2] == [":"] and len(initializer) > 2:
            type = initializer[2]
        elif spelled and spelled.startswith("memref<"):
            type = f"tensor<{''.join(split_top_level(spelled[7:-1])[:1])}>"
        entries.append(("value", _typed_literal(initializer[0], type, speller)))
    return entries


def _signature(parameters: str, results: tuple[str | None, ...], speller: TypeSpeller) -> str | None:
    inputs, outputs = [], list(results)
    for parameter in split_top_level(parameters[1:-1]):
        type = parameter if parameter == "..." else speller.spell_first(parameter)
        if parameter.startswith("out ") and not parameter.startswith("out %"):
            outputs.append(type)
        else:
            inputs.append(type)
    if None in inputs or None in outputs:
        return None
    return function_type(list(filter(None, inputs)), list(filter(None, outputs)))


def _clauses(words: list[str], speller: TypeSpeller) -> Entries:
    """The entries of the attribute dictionaries, and each `name = value` outside them."""
    entries: Entries = []
    for index, word in enumerate(words):
        previous = words[index - 1] if index else ""
        if word[0] == "{" and (previous != "=" or words[index - 2] == "attrs"):
            entries += read_dictionary(word, speller.aliases)
        elif word.startswith("<{"):
            entries += read_dictionary(word[1:-1], speller.aliases)
        elif word == "=" and previous.isidentifier() and not is_type(previous) and previous != "attrs":
            value = words[index + 1 : index + 2]
            # A convolution's `[b, f] x [i, o] -> [b, f]` and a product's `[1] x [0]` are one value.
            while (more := words[index + len(value) + 1 : index + len(value) + 3])[1:] and len(value) < 5:
                if more[0] not in ("x", "->") or more[1][0] != "[":
                    break
                value += more
            if value:
                entries.append((previous, speller.aliases.resolve(" ".join(value))))
    return entries
