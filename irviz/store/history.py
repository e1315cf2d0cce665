"""The `History` of a stored module. Its queries fetch only the pages that they need."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from operator import itemgetter
from threading import Lock
from typing import TypeVar

from cachetools import LRUCache
from msgspec import Struct
from msgspec.msgpack import Decoder

from irviz.ir import Attributes, Block, History, Op, Value
from irviz.ir.history import Form, Lifetime, Touched, nesting, outline
from irviz.progress import Progress
from irviz.store.pages import ERASED, LEFT, MADE, BlockFields, ChangeFields, Id, OpFields, Pages, Row, Text

T = TypeVar("T")
Strings = Callable[[int], str]

_CACHED_RECORDS = 40_000
_CACHED_FORMS = 20_000
_CACHED_ORDERS = 2
_NEAR_ORDER = 1000
"""Within this distance, one step's links are quicker to make from another's than from a keyframe."""
_CACHED_USERS = 64
_USES_PER_CHECKPOINT = 512
"""A constant may have tens of thousands of rows of uses, and nearby steps ask for nearly the same ones."""
_LONG_BLOCK = 500
"""Beyond this many ops, it pays to fetch all the links of a step."""


class _Head(Struct, array_like=True, gc=False):
    """An op's first field. The others are passed over."""

    form: Id


_HEAD: Decoder[_Head | None] = Decoder(_Head | None)
_OP: Decoder[OpFields | None] = Decoder(OpFields | None)
_BLOCK: Decoder[BlockFields | None] = Decoder(BlockFields | None)
_CHANGES: Decoder[ChangeFields] = Decoder(ChangeFields)
_step_of = itemgetter(1)


class StoredHistory(History):
    def __init__(self, pages: Pages, strings: Strings) -> None:
        self.pages, self._strings = pages, strings
        self._forms = forms = lru_cache(_CACHED_FORMS)(partial(_form, pages, strings, strings))
        self._op = lru_cache(_CACHED_RECORDS)(partial(_op, pages, strings, forms))
        self._block = lru_cache(_CACHED_RECORDS)(partial(_block, pages, strings))
        self._orders: LRUCache[int, dict[int, int]] = LRUCache(_CACHED_ORDERS)
        self._ordering = Lock()
        self._users = lru_cache(_CACHED_USERS)(partial(_users, pages))
        self._holders: tuple[int, dict[int, str]] = 0, {}

    @cached_property
    def aliases(self) -> Mapping[str, str]:
        return {name: self._strings(key) for name, key in self.pages.totals.aliases.items()}

    @property
    def resources(self) -> str:
        return self._strings(self.pages.totals.resources)

    @property
    def holders(self) -> Mapping[int, str]:
        (known, holders), batches = self._holders, self.pages.totals.batches
        if known < batches:
            new = {id: self._strings(name) for _, id, name in self.pages.scan("holder", known, batches)}
            self._holders = batches, (holders := holders | new)
        return holders

    def op(self, id: int, step: int) -> Op | None:
        count = bisect_right(self.pages.rows("op", id), step, key=_step_of)
        return self._op(id, count - 1) if count else None

    def block(self, id: int, step: int) -> Block | None:
        count = bisect_right(self.pages.rows("block", id), step, key=_step_of)
        return self._block(id, count - 1) if count else None

    def value(self, id: int, step: int) -> Value | None:
        for _, owner, position, _ in reversed(self.pages.rows("value", id)):
            if op := self.op(owner, step):
                values = op.results
            else:
                values = block.arguments if (block := self.block(owner, step)) else ()
            if position < len(values) and values[position].id == id:
                return values[position]
        return None

    def link(self, id: int, step: int) -> int:
        rows = self.pages.rows("link", id)
        count = bisect_right(rows, step, key=_step_of)
        return rows[count - 1][2] if count else 0

    def op_ids(self, block: int, step: int, start: int = 0) -> Iterator[int]:
        id = start or self.link(block, step)
        for _ in range(_LONG_BLOCK):
            if not id:
                return
            yield id
            id = self.link(id, step)
        links = self._links(step)
        for _ in range(len(links) + 1):
            if not id:
                return
            yield id
            id = links.get(id, 0)
        raise self.pages.damaged("its ops are linked in a circle")

    def outline(self, step: int) -> list[int]:
        return outline(self.root, self._links(step))

    def _links(self, step: int) -> dict[int, int]:
        """After a seek, several jobs ask for nearly the same step. The others wait for the first."""
        with self._ordering:
            if step in self._orders:
                return self._orders[step]
            near = next((each for each in self._orders if self.distance(each, step) < _NEAR_ORDER), None)
            if near is None:
                links = _links(self.pages, step)
            else:
                links, touched = self._orders[near].copy(), self.touched(min(near, step), max(near, step))
                links.update((id, self.link(id, step)) for id in touched.links)
                for id in filter(self.holders.__contains__, touched.ops):
                    links.update(nesting(op) if (op := self.op(id, step)) else ())
            self._orders[step] = links
            return links

    def op_count(self, step: int) -> int:
        return self.pages.row("step", step)[7] if step else self.pages.totals.input_ops

    def users(self, value: int) -> Sequence[int]:
        return list(dict.fromkeys(row[1] for row in self.pages.rows("use", value)))

    def users_at(self, value: int, step: int) -> Sequence[int]:
        rows = self.pages.rows("use", value)
        count = bisect_right(rows, step, key=itemgetter(2))
        cached = count - count % _USES_PER_CHECKPOINT
        return list(_after_uses(self._users(value, cached) if cached else {}, rows[cached:count]))

    def owners_named(self, test: Callable[[str], bool]) -> list[int]:
        rows = self.pages.scan("value", 0, self.pages.totals.batches)
        return list(dict.fromkeys(owner for _, owner, _, name in rows if test(name)))

    def ops_located(self, test: Callable[[str], bool]) -> list[int]:
        passes = lru_cache(None)(lambda key: test(self.pages.string(key)))
        rows = self.pages.scan("located", 0, self.pages.totals.batches)
        return list(dict.fromkeys(op for key, op in rows if passes(key)))

    def input_lines(self) -> tuple[Sequence[int], Sequence[int]]:
        _, lines, ids = self.pages.row("lines", 0)
        return lines[: len(ids)], ids

    def forms(self, longest: int) -> Sequence[Form]:
        pages = self.pages
        values = lru_cache(None)(partial(pages.start_of_string, length=longest))
        return [_form(pages, self._strings, values, key + 1) for key in range(pages.totals.forms)]

    def lifetimes(self, forms: Iterable[int]) -> Iterator[Lifetime]:
        for form in sorted(forms):
            begun: dict[int, tuple[int, int, bool]] = {}
            for _, *columns in self.pages.rows("lifetime", form + 1):
                self.pages.existing_steps(columns[1])
                for op, step, event, line in zip(*columns, strict=False):
                    if event < LEFT:
                        begun[op] = step, line, event == MADE
                    elif op in begun:
                        first, line, made = begun.pop(op)
                        yield Lifetime(op, form, first, step, line, made, event == ERASED)
            for op, (first, line, made) in begun.items():
                yield Lifetime(op, form, first, None, line, made, False)

    def op_names(self, ids: Iterable[int], step: int) -> Iterator[str]:
        heads = (self._op_fields(id, step, _HEAD) for id in ids)
        return (self._forms(head.form).name for head in heads if head)

    def located_like(self, id: int, step: int) -> Sequence[int]:
        fields = self._op_fields(id, step, _OP)
        return list(dict.fromkeys(op for _, op in self.pages.rows("located", fields[1]))) if fields else ()

    def _op_fields(self, id: int, step: int, decoder: Decoder[T | None]) -> T | None:
        rows = self.pages.rows("op", id)
        count = bisect_right(rows, step, key=_step_of)
        return self.pages.store.decoded(decoder.decode, rows[count - 1][2]) if count else None

    def fault(self, what: str) -> Exception:
        return self.pages.damaged(what) if self.pages.store.origin else super().fault(what)

    def op_steps(self, id: int) -> Sequence[int]:
        return self.pages.existing_steps([row[1] for row in self.pages.rows("op", id) if row[1]])

    def block_steps(self, id: int) -> Sequence[int]:
        return self.pages.existing_steps([row[1] for row in self.pages.rows("block", id) if row[1]])

    def value_steps(self, id: int) -> Sequence[int]:
        owners = [row[1] for row in self.pages.rows("value", id)]
        steps = {step for owner in owners for step in self.op_steps(owner) or self.block_steps(owner)}
        return [step for step in sorted(steps) if self.value(id, step) != self.value(id, step - 1)]

    def touched(self, first: int, last: int, progress: Progress | None = None) -> Touched:
        found: list[dict[int, None]] = [{}, {}, {}]
        for number in (progress or Progress()).checking(range(first + 1, last + 1)):
            for ids, more in zip(found, change_fields(self.pages, number)[2:], strict=True):
                ids.update(dict.fromkeys(more))
        return Touched(*map(list, found))

    def distance(self, one: int, other: int) -> int:
        first, last = (self.pages.row("step", step)[13] if step else 0 for step in (one, other))
        return abs(last - first)

    def spelling(self, id: int, step: int) -> tuple[str, ...] | None:
        """A spelling is for the version that the op had when it was given."""
        versions = self.pages.rows("op", id)
        wanted = bisect_right(versions, step, key=_step_of)
        for _, given_at, text in reversed(self.pages.rows("spelling", id)):
            if bisect_right(versions, given_at, key=_step_of) == wanted:
                return _text(self.pages, self._strings, text)
        return None


def _form(pages: Pages, strings: Strings, values: Strings, key: int) -> Form:
    def dictionary(flat: tuple[int, ...]) -> Attributes:
        return tuple(zip(map(strings, flat[::2]), map(values, flat[1::2]), strict=False))

    def types(keys: tuple[int, ...]) -> tuple[str | None, ...]:
        return tuple([strings(type) if type else None for type in keys])

    _, name, results, arguments, properties, attributes = pages.row("form", key)
    return Form(
        strings(name), types(results), types(arguments), dictionary(properties), dictionary(attributes)
    )


def _op(pages: Pages, strings: Strings, forms: Callable[[int], Form], id: int, version: int) -> Op | None:
    if (fields := pages.store.decoded(_OP.decode, pages.rows("op", id)[version][2])) is None:
        return None
    form, location, parent, operands, results, regions, successors, line, column, text = fields
    name, types, _, properties, attributes = forms(form)
    values = tuple([Value(*result, type, id) for result, type in zip(results, types, strict=False)])
    pieces = None if text is None else _text(pages, strings, text)
    return Op(
        id, name, parent, operands, values, properties, attributes, regions, successors, strings(location),
        line, column, pieces,
    )  # fmt: skip


def _block(pages: Pages, strings: Strings, id: int, version: int) -> Block | None:
    if (fields := pages.store.decoded(_BLOCK.decode, pages.rows("block", id)[version][2])) is None:
        return None
    parent, arguments, label = fields
    values = [Value(value, name, strings(type) if type else None, id) for value, name, type in arguments]
    return Block(id, parent, tuple(values), label)


def _text(pages: Pages, strings: Strings, text: Text) -> tuple[str, ...]:
    return tuple([strings(piece) if isinstance(piece, int) else pages.text(piece) for piece in text])


def _users(pages: Pages, value: int, count: int) -> dict[int, None]:
    return _after_uses({}, pages.rows("use", value)[:count])


def _after_uses(users: dict[int, None], rows: Sequence[Row]) -> dict[int, None]:
    users = users.copy()
    for _, op, _, begins in rows:
        if begins:
            users[op] = None
        else:
            users.pop(op, None)
    return users


def _links(pages: Pages, step: int) -> dict[int, int]:
    """All the links and the nesting at a step: the last keyframe, and the changes since."""
    links: dict[int, int] = {}
    totals = pages.totals
    keyframe = bisect_right(totals.keyframes, step) - 1
    for _, steps, ids, following in pages.page("order", keyframe, totals.batches):
        count = bisect_right(steps, step)
        links.update(zip(ids[:count], following, strict=False))
        if count < len(steps):
            break
    return links


def change_fields(pages: Pages, number: int) -> ChangeFields:
    return pages.store.decoded(_CHANGES.decode, pages.row("changes", number)[1])
