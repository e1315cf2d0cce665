"""What an op's text says, apart from the names of its values.

Custom syntax is read by the habits that dialects share rather than by any op's own grammar.
"""

from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, structs

from irviz.ir import Attributes, traits
from irviz.text.aliases import Aliases
from irviz.text.brackets import split_top_level
from irviz.text.canonical_types import CanonicalTypes, function_type
from irviz.text.regex import regex
from irviz.text.shaped_types import split_shaped
from irviz.text.syntax import SYMBOL, Token, dictionary_entries, find_names, is_type, split_words, tokenize

Types = tuple[str | None, ...]
Entries = list[tuple[str, str]]

_LITERAL = regex(r'-?\d|["#\[]|true$|false$|(?:dense|sparse|dense_resource|opaque)\s*+<')
_CONVERSIONS = ("->", "to", "into")
_MARKS = frozenset((":", "=>", "from", *_CONVERSIONS))
_VISIBILITIES = ("private", "public", "nested")
_COLON = regex(r"\s*+:")
_PREDICATE_SHAPE = regex(r"w+,?%,%w*:")
_LONE_SYMBOL = regex(rf"\(({SYMBOL}(?:::{SYMBOL})*+)\)")
_DANGLING = (":", "->", ",", "=")


class Template(Struct, gc=False):
    generic: bool = False
    properties: Attributes = ()
    attributes: Attributes = ()
    successors: tuple[str, ...] = ()
    operands: tuple[int, ...] = ()
    """Which of the text's `%names` are uses, counted from 0."""
    operand_types: Types = ()
    """One for each operand, or none at all."""
    result_types: Types = ()
    """Those that the text states outright: one for each result, or none at all."""
    listed_types: Types = ()
    """The types after the last `:`, whose meaning depends on the op."""
    subscript: str = ""
    """The brackets in `load %buffer[%i]`. The names in them may be those of another op of this template."""
    has_predicate: bool = False
    """As in `cmp slt, %a, %b`."""
    is_async: bool = False
    """As in `alloc async [%token]`, whose last result is a token that the text gives no type."""
    tied_results: tuple[tuple[int, int], ...] = ()
    """Results that have the type of an operand, as in `-> %buffer`."""
    shareable: bool = True
    """False if anything here depends on the values' names."""
    complaint: str = ""

    def referring_to(self, symbol: str) -> "Template":
        """With another symbol in place of the one that it refers to."""
        entries = [(name, symbol if value.startswith("@") else value) for name, value in self.attributes]
        return structs.replace(self, attributes=tuple(entries))


class Context(NamedTuple):
    """What a template depends on besides the op's text."""

    name: str
    result_count: int
    bound: tuple[int, ...]
    """Which of the text's `%names` are arguments of the op's regions."""
    has_regions: bool
    in_function: bool


def _typed_literal(literal: str, type: str | None) -> str:
    return f"{literal} : {type}" if type and literal not in ("true", "false") else literal


def _read_dictionary(text: str, aliases: Aliases) -> Attributes:
    return tuple([(name, aliases.resolve(value)) for name, value in dictionary_entries(text[1:-1]) if name])


def read_generic(
    text: str, start: int, values: list[Token], result_count: int, canonical: CanonicalTypes
) -> Template:
    """`text` is the op's, with its regions empty, and its name ends at `start`."""
    template = Template(generic=True, operands=tuple(range(len(values))))
    words = split_words(text, start)
    colon = words.index(":") if ":" in words else len(words)
    for word in words[1:colon]:
        if word[0] == "[":
            template.successors = tuple(label.text for label in find_names(word, "^"))
        elif word[0] == "<":
            inside = canonical.aliases.resolve(word[1:-1].strip())
            is_dictionary = inside.startswith("{")
            template.properties = (
                _read_dictionary(inside, canonical.aliases) if is_dictionary else (("", inside),)
            )
        elif word[0] == "{":
            template.attributes = _read_dictionary(word, canonical.aliases)

    signature = words[colon + 1 :]
    if len(signature) == 1:
        signature = split_words(canonical.aliases.resolve(signature[0]))
    if len(signature) != 3 or signature[1] != "->" or not signature[0].startswith("("):
        template.complaint = "expected the op to end with its type, as in ': (i32) -> i32'"
        return template
    inputs, results = canonical.types(signature[0]), canonical.types(signature[2])
    if len(inputs) == len(values):
        template.operand_types = inputs
    else:
        template.complaint = f"the op has {len(values)} operands, but its type lists {len(inputs)}"
    if result_count in (0, len(results)):
        template.result_types = results
    else:
        template.complaint = f"the op names {result_count} results, but its type lists {len(results)}"
    if None in inputs + results:
        template.complaint = "the op's type lists something that is not a type"
    return template


def read_custom(
    text: str, start: int, values: list[Token], context: Context, canonical: CanonicalTypes
) -> Template:
    """`text` is the op's, with its regions empty, and its name ends at `start`."""
    tokens = tokenize(text, start)
    words = [token.text for token in tokens]
    symbol = None
    if "@" in text and not context.result_count:
        symbol = defined_symbol(words, context.has_regions, context.in_function)
    template = Template(
        successors=tuple([label.text for label in find_names(text, "^")]) if "^" in text else ()
    )
    if values:
        _find_operands(template, text, values, set(context.bound), is_definition=symbol is not None)
        _note_shape(template, words)

    if symbol is not None:
        entries = _read_definition(tokens, symbol, canonical)
    else:
        if template.operands and "->" in words:
            _untie(template, tokens[words.index("->") + 1 :], values)
        _read_types(
            template,
            tokens,
            [values[slot].start for slot in template.operands],
            context.result_count,
            canonical,
        )
        entries = _references(words, context.name) if "@" in text else []
        if not template.operands and context.result_count == 1 and not context.has_regions:
            entries += _constant(template, words, context.name, canonical)
    if "=" in words or "{" in text:
        entries += _clauses(words, canonical)
    template.attributes = tuple(dict(entries).items())
    template.is_async = words[:1] == ["async"]
    if values and any("%" in value for _, value in entries):
        template.shareable = False
    if words and words[-1] in _DANGLING:
        template.complaint = f"expected more after the '{words[-1]}' that ends this op"
    return template


def _find_operands(
    template: Template, text: str, values: list[Token], bound: set[int], is_definition: bool
) -> None:
    if is_definition:
        # A declaration names its parameters too, and may name them again to tie a result to one.
        parameters = {value.text for value in values if _COLON.match(text, value.end)}
        bound.update(slot for slot, value in enumerate(values) if value.text in parameters)
        template.shareable = False
    template.operands = tuple([slot for slot in range(len(values)) if slot not in bound])


def _note_shape(template: Template, words: list[str]) -> None:
    template.subscript = next((b for a, b in pairwise(words) if a[0] == "%" and b[0] == "["), "")
    if len(template.operands) == 2:
        shape = "".join(word[0] if word[0] in "%,:" else "w" for word in words[:8] if word[0] != "{")
        template.has_predicate = _PREDICATE_SHAPE.match(shape) is not None


def _untie(template: Template, after_arrow: list[Token], values: list[Token]) -> None:
    """In `call @f(%a) -> %a`, the second `%a` is no operand: it ties the result to the first."""
    if not after_arrow or "%" not in (results := after_arrow[0]).text:
        return
    names = (values[slot] for slot in template.operands)
    earlier = {name.text: operand for operand, name in enumerate(names) if name.start < results.start}
    items = split_top_level(results.text[1:-1]) if results.text[0] == "(" else [results.text]
    repeated = set()
    tied = []
    offset = 0
    for result, item in enumerate(items):
        offset = results.text.find(item, offset)
        if item.startswith("%") and (name := split_words(item)[0]) in earlier:
            repeated.add(results.start + offset)
            if item == name or item.startswith("{", len(name)):
                tied.append((result, earlier[name]))
        offset += len(item)
    template.operands = tuple(slot for slot in template.operands if values[slot].start not in repeated)
    template.tied_results = tuple(tied)
    template.shareable = False


def _references(words: list[str], name: str) -> Entries:
    """`callee` for `@f(…)`, `target` for `target(@f)`, and `symbol` for any other reference."""
    entries: Entries = []
    for previous, word, following in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word[0] == "@" and previous != "=":
            key = "callee" if name in traits.CALL or following.startswith("(") else "symbol"
            entries.append((f"{key}_{len(entries)}" if entries else key, word))
        elif previous.isidentifier() and (reference := _LONE_SYMBOL.fullmatch(word)):
            entries.append((previous, reference[1]))
    return entries


def _constant(template: Template, words: list[str], name: str, canonical: CanonicalTypes) -> Entries:
    """The `value` of an op that is nothing but a literal: `constant 1 : i32`, `constant(1 : i32) : i32`."""
    words = [word for word in words if word[0] != "{"]
    if not words or not (words[0][0] == "(" or _LITERAL.match(words[0])):
        return []
    if name in traits.CONSTANT:
        if words[0][0] == "(":
            words = split_words(words[0][1:-1]) + words[1:]
        elif len(words) == 1 and words[0][0] == "#":
            words = split_words(canonical.aliases.resolve(words[0]))
            template.listed_types = tuple(map(canonical.type, words[2:3]))
    elif len(words) != 3 or words[1] != ":":
        return []
    if not words or not _LITERAL.match(words[0]):
        return []
    type = canonical.type(words[2]) if words[1:2] == [":"] and len(words) > 2 else None
    return [("value", _typed_literal(canonical.aliases.resolve(words[0]), type))]


def _clauses(words: list[str], canonical: CanonicalTypes) -> Entries:
    """The entries of the attribute dictionaries, and each `name = value` outside them."""
    entries: Entries = []
    for index, (previous, word) in enumerate(pairwise(["", *words])):
        if word[0] == "{" and (previous != "=" or words[index - 2] == "attrs"):
            entries += _read_dictionary(word, canonical.aliases)
        elif word.startswith("<{"):
            entries += _read_dictionary(word[1:-1], canonical.aliases)
        elif word == "=" and previous.isidentifier() and not is_type(previous) and previous != "attrs":
            entries.append((previous, canonical.aliases.resolve(_clause_value(words[index + 1 : index + 6]))))
    return entries


def _clause_value(words: list[str]) -> str:
    """One word; but a product's `[1] x [0]` and a convolution's `[b, f] x [i, o] -> [b, f]` are one value."""
    length = 1
    while len(words) > length + 1 and words[length] in ("x", "->") and words[length + 1][0] == "[":
        length += 2
    return " ".join(words[:length])


class TypeList(NamedTuple):
    mark: str
    """What comes before the types: `:`, `->`, `to` and so on."""
    types: Types
    start: int
    end: int
    parenthesized: bool


def _read_types(
    template: Template, tokens: list[Token], uses: list[int], count: int, canonical: CanonicalTypes
) -> None:
    """`uses` has the offsets of the operands, `count` is the number of results."""
    lists = _type_lists(tokens, canonical)
    colon = next((each for each in reversed(lists) if each.mark == ":"), None)
    target = next((each for each in reversed(lists) if each.mark in _CONVERSIONS), None)
    if colon and target and target.start < colon.start and not any(target.types):
        target = None
    operand_types: list[str | None] = [None] * len(uses)
    outputs = _read_typed_groups(tokens, uses, operand_types, canonical)

    if colon:
        template.listed_types = colon.types
        typed = bisect_left(uses, colon.start)
        has_arrow = target and target.mark == "->" and target.start > colon.start
        in_order = not template.subscript and (target or not count)
        if len(colon.types) == typed and (has_arrow or in_order):
            operand_types[:typed] = colon.types
    template.operand_types = tuple(operand_types) if any(operand_types) else ()

    results: Types = ()
    is_constant = len(tokens) > 1 and tokens[0].text[0] == "@" and tokens[1].text == ":"
    if colon and target and colon.parenthesized and not uses and (colon.types or is_constant):
        # No operand has these types, so the function type is the result's own.
        written = " ".join(token.text for token in tokens if colon.start < token.start < target.end)
        results = (canonical.type(written),)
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
        results = (results or template.listed_types)[: max(0, count - len(last))] + last
    if len(results) == count and any(results):
        template.result_types = results
    if target or (tokens and tokens[0].text == "="):
        template.listed_types = ()


def _type_lists(tokens: list[Token], canonical: CanonicalTypes) -> list[TypeList]:
    lists = []
    words = [token.text for token in tokens] + ["", "", ""]
    for index, token in enumerate(tokens):
        mark = token.text
        if mark not in _MARKS or (mark not in (":", "->") and not is_type(words[index + 1])):
            continue
        types: list[str | None] = []
        parenthesized = words[index + 1].startswith("(")
        last = index
        while word := words[index + 1]:
            index += 3 if words[index + 2] == "as" and word[0] == "%" and words[index + 3] else 1
            if words[index][0] in "(<%" or is_type(words[index]):
                types += canonical.types(words[index])
                last = index
            else:
                break
            # IREE writes a type's dynamic sizes after it: `tensor<?xf32>{%size}`.
            index += words[index + 1].startswith("{%")
            if words[index + 1] == "in" and is_type(words[index + 2]):
                # `tensor<4xf32> in !stream.resource<*>` is a resource.
                index = last = index + 2
                types[-1:] = canonical.types(words[index])
                index += words[index + 1].startswith("{%")
            if words[index + 1] != ",":
                break
            index += 1
        lists.append(TypeList(mark, tuple(types), token.start, tokens[last].end, parenthesized))
    return lists


def _read_typed_groups(
    tokens: list[Token], uses: list[int], operand_types: list[str | None], canonical: CanonicalTypes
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
        types = canonical.types(f"({parts[1]})")
        if len(types) == last - first:
            operand_types[first:last] = types
            if index and tokens[index - 1].text == "outs":
                outputs = types
    return outputs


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


def _read_definition(tokens: list[Token], symbol: int, canonical: CanonicalTypes) -> Entries:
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
        return entries + _global(rest, canonical)
    results = next((each.types for each in _type_lists(tokens[symbol:], canonical) if each.mark == "->"), ())
    return entries + _signature(rest[0], results, canonical)


def _global(words: list[str], canonical: CanonicalTypes) -> Entries:
    """From `: type = value`, `= value : type` or `(value) : type`."""
    type = canonical.type(words[words.index(":") + 1]) if ":" in words[:-1] else None
    entries = [("type", type)] if type else []
    initializer = split_words(words[0][1:-1]) if words[0][0] == "(" else []
    if "=" in words and (words[0] == "=" or is_type(words[words.index("=") - 1])):
        initializer = words[words.index("=") + 1 :]
    if not initializer or not _LITERAL.match(initializer[0]):
        return entries
    if initializer[1:2] == [":"] and len(initializer) > 2:
        type = canonical.type(initializer[2])
    elif (shaped := split_shaped(type)) and shaped.kind == "memref":
        type = shaped.as_tensor
    return [*entries, ("value", _typed_literal(canonical.aliases.resolve(initializer[0]), type))]


def _signature(parameters: str, results: Types, canonical: CanonicalTypes) -> Entries:
    inputs, outputs = [], list(results)
    for parameter in split_top_level(parameters[1:-1]):
        type = parameter if parameter == "..." else canonical.first_type(parameter)
        # A hardware module lists its results among its ports: `(in %a: i1, out b: i1)`.
        if parameter.startswith("out ") and not parameter.startswith("out %"):
            outputs.append(type)
        else:
            inputs.append(type)
    if None in inputs or None in outputs:
        return []
    return [("function_type", function_type(list(filter(None, inputs)), list(filter(None, outputs))))]
