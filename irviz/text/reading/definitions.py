"""Ops in custom syntax that define a symbol: functions, globals and modules of any dialect."""

from irviz.text.brackets import split_top_level
from irviz.text.reading.forms import LITERAL, Entries, Types, typed_literal
from irviz.text.reading.signatures import type_lists
from irviz.text.reading.syntax import Token, is_type, split_words
from irviz.text.reading.type_spelling import TypeSpeller, function_type

_VISIBILITIES = ("private", "public", "nested")


def defined_symbol(words: list[str], has_regions: bool, in_function: bool) -> int | None:
    """For an op without results: the index of the `@name` that it defines, rather than refers to."""
    index = next((i for i, word in enumerate(words) if not word.strip('"').isidentifier()), None)
    if index is None or not words[index].startswith("@") or "::@" in words[index]:
        return None
    before, after = words[:index], words[index + 1 :]
    if has_regions or any(word.strip('"') in _VISIBILITIES for word in before):
        return index
    is_call = ":" in after and after[0][0] == "(" and "->" in after[after.index(":") :]
    is_instance = any(word[0] == '"' for word in before)
    has_operands = any(word[0] == "%" for word in after)
    return None if in_function or is_call or is_instance or has_operands else index


def read_definition(tokens: list[Token], symbol: int, speller: TypeSpeller) -> Entries:
    """The attributes that the definition's header stands for."""
    words = [token.text for token in tokens]
    name = words[symbol][1:]
    entries = [("sym_name", name if name.startswith('"') else f'"{name}"')]
    for word in words[:symbol]:
        if (visibility := word.strip('"')) in _VISIBILITIES:
            entries.append(("sym_visibility", f'"{visibility}"'))
    rest = [word for word in words[symbol + 1 :] if word[0] not in "{<"]
    if not rest:
        return entries
    if rest[0][0] != "(" or rest[1:2] == [":"]:
        return entries + _global(rest, speller)
    results = next((each.types for each in type_lists(tokens[symbol:], speller) if each.mark == "->"), ())
    return entries + _signature(rest[0], results, speller)


def _global(words: list[str], speller: TypeSpeller) -> Entries:
    """From `: type = value`, `= value : type` or `(value) : type`."""
    type = speller.spell(words[words.index(":") + 1]) if ":" in words[:-1] else None
    entries = [("type", type)] if type else []
    initializer = split_words(words[0][1:-1]) if words[0][0] == "(" else []
    if "=" in words and (words[0] == "=" or is_type(words[words.index("=") - 1])):
        initializer = words[words.index("=") + 1 :]
    if not initializer or not LITERAL.match(initializer[0]):
        return entries
    if initializer[1:2] == [":"] and len(initializer) > 2:
        type = speller.spell(initializer[2])
    elif type and type.startswith("memref<"):
        type = f"tensor<{''.join(split_top_level(type[7:-1])[:1])}>"
    return [*entries, ("value", typed_literal(speller.aliases.resolve(initializer[0]), type))]


def _signature(parameters: str, results: Types, speller: TypeSpeller) -> Entries:
    inputs, outputs = [], list(results)
    for parameter in split_top_level(parameters[1:-1]):
        type = parameter if parameter == "..." else speller.spell_first(parameter)
        # A hardware module lists its results among its ports: `(in %a: i1, out b: i1)`.
        if parameter.startswith("out ") and not parameter.startswith("out %"):
            outputs.append(type)
        else:
            inputs.append(type)
    if None in inputs or None in outputs:
        return []
    return [("function_type", function_type(list(filter(None, inputs)), list(filter(None, outputs))))]
