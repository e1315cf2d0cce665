"""The query language of `irviz find`, the search box, `--select`, step filters and breakpoints.

This reads a query, and tests its terms on one op or one step. docs/searching.md describes it.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from irviz.errors import UsageError
from irviz.ir import Block, History, Module, Op
from irviz.ir.history import Form, form_of
from irviz.ir.symbols import enclosing_function
from irviz.tensors.encodings import encoding_name
from irviz.tensors.shapes import parse_shape
from irviz.trace import StepSummary, Trace

LONGEST_SEARCHED = 4096
"""Only the start of an attribute is searched: the rest of a long one is data."""

OP_FIELDS = ("op", "value", "type", "shape", "attr", "loc", "line", "id", "function")
TYPE_FIELDS = ("", "type", "shape")
STEP_FIELDS = ("pattern", "pass", "kind", "step")
FIELDS = (*OP_FIELDS, *STEP_FIELDS, "is")
EVENTS = ("made", "changed", "moved", "erased", "dropped")
_KINDS = ("pattern", "fold", "dead", "pass", "other")
_SIGILS = {"%": "value", "@": "attr"}
_SINGLE = frozenset(("op", "line", "id", "function", *STEP_FIELDS, "is"))
"""Two terms of one of these fields can hardly both hold, so they are alternatives."""

SUMMARY = """\
Ops:  op:  value:  type:  shape:  attr:  loc:  line:  function:
Steps:  pass:  pattern:  kind:  step:
What a step did to the op:  is:made, changed, moved, erased or dropped
Every term must hold. A - in front negates one, and a|b is either."""

_TERM = re.compile(
    r"""(-?)(?:([a-z_]+):(?!:))?(?:"((?:[^"\\]|\\.?)*)"?|'([^']*)'?|(\S*))""", re.IGNORECASE | re.DOTALL
)
_SIZES = re.compile(r"((?:\d+|[?*])(?:[x×,](?:\d+|[?*]))*)(?:[x×,](.*))?")
_STEPS = re.compile(r"(\d{1,18})(-(\d{0,18}))?", re.ASCII)
_FILE_PLACE = re.compile(r'"[^"]*":\d+:\d+')


class Term(NamedTuple):
    field: str
    """Empty for a bare word."""
    words: tuple[str, ...]
    """Alternatives, in lower case."""
    wanted: bool

    def fits_form(self, history: History, form: Form) -> bool:
        """By the op's name, types or attributes, which many ops share."""
        tests = (test for field, test in _FORM_TESTS.items() if self.field in ("", field))
        aliases = (word for word in self.words if word[0] == "#" and self.field in ("", "type"))
        return any(test(form, word) for test in tests for word in self.words) or any(
            _has_encoding(history, form, alias) for alias in aliases
        )

    def fits_arguments(self, history: History, blocks: Iterable[Block]) -> bool:
        """By their types. A form has only those of entry blocks, since a function may have thousands."""
        types = tuple({value.type for block in blocks for value in block.arguments})
        return bool(types) and self.fits_form(history, Form("", (), types, (), ()))

    def value_test(self) -> Callable[[str], Any]:
        """Of values' names, of which a model has millions. `%r` is also each `%r#1`."""
        patterns = (
            rf"^{re.escape(word)}(?:#|$)" if word[0] == "%" else re.escape(word) for word in self.words
        )
        return re.compile("|".join(patterns), re.IGNORECASE).search

    def fits_location(self, location: str) -> bool:
        """A bare word passes over files' names, or `copy` would find every op of `copy.mlir`."""
        text = location[4:LONGEST_SEARCHED].lower()
        text = text.replace('"', "") if self.field else _FILE_PLACE.sub("", text)
        return any(word.replace('"', "") in text for word in self.words)

    def fits_record(self, module: Module, op: Op) -> bool:
        """By what is not in the op's form."""
        if self.field in ("line", "id"):
            return (op.line if self.field == "line" else op.id) in map(int, self.words)
        if self.field == "function":
            function = enclosing_function(module, op)
            return function is not None and (function.symbol or "").lower() in self.words
        if self.field in ("", "loc") and self.fits_location(op.location):
            return True
        if self.field in TYPE_FIELDS and self.fits_arguments(
            module.history, (module.block(id) for region in op.regions for id in region[1:])
        ):
            return True
        if self.field not in ("", "value"):
            return False
        values = chain(op.results, *(block.arguments for block in module.blocks_of(op)))
        return any(map(self.value_test(), (value.name for value in values)))

    def fits_step(self, trace: Trace, step: StepSummary) -> bool:
        if self.field == "step":
            return any(step.number in _step_range(word) for word in self.words)
        if self.field == "kind":
            return step.kind in self.words
        if self.field == "pattern":
            text = step.name if step.kind == "pattern" else ""
        else:
            text = trace.pass_name(step) + ("" if self.field else f"\n{step.caption}")
        return any(word in text.lower() for word in self.words)


class Query:
    """Terms that must all hold, such as `op:memref.copy is:made -pass:canonicalize`."""

    def __init__(self, terms: Iterable[Term], text: str = "") -> None:
        self.terms, self.text = tuple(terms), text
        self.op_terms = [term for term in self.terms if term.field in ("", *OP_FIELDS)]
        self.step_terms = [term for term in self.terms if term.field in STEP_FIELDS]
        events = [term for term in self.terms if term.field == "is"]
        self.wanted_events = {word for term in events if term.wanted for word in term.words}
        self.unwanted_events = {word for term in events if not term.wanted for word in term.words}
        self._fits: WeakKeyDictionary[History, dict[Form, list[bool]]] = WeakKeyDictionary()

    @staticmethod
    def parse(text: str) -> "Query":
        """Raises `UsageError`. A term that is still being typed, such as `op:`, is left out."""
        merged: dict[object, Term] = {}
        for place, term in enumerate(_terms(text)):
            key = term.field if term.wanted and term.field in _SINGLE else place
            merged[key] = term._replace(words=merged[key].words + term.words) if key in merged else term
        return Query(merged.values(), text)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def matches_form(self, history: History, form: Form) -> bool:
        """For an op of which no term `fits_record`."""
        return all(term.fits_form(history, form) == term.wanted for term in self.op_terms)

    def matches_op(self, module: Module, op: Op) -> bool:
        form, known = form_of(op, module.find_block), self._fits.setdefault(module.history, {})
        if (fits := known.get(form)) is None:
            fits = known[form] = [term.fits_form(module.history, form) for term in self.op_terms]
        return all(
            (fit or term.fits_record(module, op)) == term.wanted
            for term, fit in zip(self.op_terms, fits, strict=True)
        )

    def matches_step(self, trace: Trace, step: StepSummary) -> bool:
        return all(term.fits_step(trace, step) == term.wanted for term in self.step_terms)

    def matches_events(self, events: set[str]) -> bool:
        has_wanted = not self.wanted_events or not events.isdisjoint(self.wanted_events)
        return has_wanted and events.isdisjoint(self.unwanted_events)


def quoted(word: str) -> str:
    """So that it is read as one word."""
    return (
        word if re.fullmatch(r"""(?!:)[^\s"'|]+""", word) else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'
    )


def _terms(text: str) -> Iterator[Term]:
    for minus, field, in_double, in_single, plain in _TERM.findall(text.lower()):
        if field and field not in FIELDS:
            raise UsageError(_unknown_field(field))
        phrase = re.sub(r'\\(["\\])', r"\1", in_double) or in_single
        words = [word for word in ([phrase] if phrase else plain.split("|")) if word]
        if words:
            field = field or _SIGILS.get("".join({word[0] for word in words}), "")
            yield Term(field, tuple(each for word in words for each in _checked(field, word)), not minus)


def _unknown_field(field: str) -> str:
    if field in EVENTS:
        return f"there is no field {field}:; write is:{field} beside the op"
    if close := get_close_matches(field, FIELDS, 1) or [each for each in FIELDS if field.startswith(each)]:
        return f"there is no field {field}:; did you mean {close[0]}:?"
    return f"there is no field {field}:; the fields are {', '.join(FIELDS)}. Quote a word that has a colon"


def _checked(field: str, word: str) -> list[str]:
    """What the word stands for. The start of a kind or an event is enough."""
    if choices := {"is": EVENTS, "kind": _KINDS}.get(field):
        found, expected = [each for each in choices if each.startswith(word)], ", ".join(choices)
    elif field == "shape":
        found, expected = [word] * bool(_SIZES.fullmatch(word.strip("[]"))), "sizes, such as 56x56 or ?"
    elif field == "step":
        found, expected = [word] * bool(_STEPS.fullmatch(word)), "a number, or a range such as 3-5 or 3-"
    elif field in ("line", "id"):
        found, expected = [word] * bool(re.fullmatch(r"0*[1-9]\d{0,17}", word, re.ASCII)), "a number from 1"
    else:
        return [word.removeprefix("@") or word if field == "function" else word]
    if not found:
        raise UsageError(f"{field}: takes {expected}, not {word!r}")
    return found


def _step_range(word: str) -> range:
    first, dash, last = word.partition("-")
    return range(int(first), int(last) + 1 if last else 10**18 if dash else int(first) + 1)


def _types(form: Form) -> Iterator[str]:
    return filter(None, (*form.result_types, *form.argument_types))


@lru_cache(maxsize=4096)
def _has_shape(type: str, word: str) -> bool:
    """With those sizes in a row, and if an element type follows them, at its end."""
    if not ((written := _SIZES.fullmatch(word.strip("[]"))) and (shape := parse_shape(type))):
        return False
    sizes, element = re.sub("[x,]", "×", written[1]), written[2] or ""
    text = f"×{re.sub(r'[][]', '', shape.dims_text)}×"
    has_sizes = text.endswith(f"×{sizes}×") if element else f"×{sizes}×" in text
    return has_sizes and shape.element.lower().startswith(element)


def _has_encoding(history: History, form: Form, alias: str) -> bool:
    """Types are stored with their aliases resolved, but are shown with them."""
    return any(
        alias in re.findall(r"#[\w$.]+", encoding_name(history, type).lower()) for type in _types(form)
    )


def _has_attribute(form: Form, word: str) -> bool:
    for name, value in form.properties + form.attributes:
        value = value[:LONGEST_SEARCHED].lower()
        text = f"{name.lower()}={value}"
        if word in text or word in text.replace('"', ""):
            return True
        if name == "sym_name" and word[0] == "@" and word in "@" + value.strip('"'):
            return True
    return False


_FORM_TESTS: dict[str, Callable[[Form, str], bool]] = {
    "op": lambda form, word: word in form.name.lower(),
    "type": lambda form, word: any(word in type.lower() for type in _types(form)),
    "shape": lambda form, word: any(_has_shape(type, word) for type in _types(form)),
    "attr": _has_attribute,
}
