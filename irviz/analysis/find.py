"""`find` as plain data: each op that matches a query at some step, and the table that lists them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from irviz.analysis.source_locations import WrittenArguments
from irviz.errors import UsageError
from irviz.ir import Module, Op
from irviz.progress import Progress
from irviz.search.ops import Beginning, Ending, Found, Results, search
from irviz.search.query import Query, Term
from irviz.tensors.arithmetic import arithmetic, arithmetic_text, total
from irviz.tensors.encodings import type_label
from irviz.tensors.shapes import parse_shape
from irviz.text.wording import counted
from irviz.trace import Trace
from irviz.trace.lineage import Lineage
from irviz.trace.step_words import without_namespaces

_MOST_SHOWN = 3
"""Of an op's operands, results or steps, in one cell."""


@dataclass(frozen=True)
class BriefMatch:
    """What the store's index tells, with no op fetched."""

    id: int
    name: str
    line: int | None
    """Where it was written. A `Match` that a step made has the line of the input that it stems from."""
    first_step: int
    last_step: int
    """The last step after which it still matches."""
    began: Beginning
    """It is the input's, `first_step` made it, or that step changed it so that it matches."""
    ended: Ending | None
    """The step after `last_step` erased it, or changed it so that it doesn't match."""
    spans: list[tuple[int, int]]
    """The first and last of each run of steps after which it matches."""
    steps: list[int]
    """Those that the query's `is:` and step terms chose."""


@dataclass(frozen=True)
class Match(BriefMatch):
    results: list[str]
    pass_name: str | None
    by: str | None
    """The pass and the name of `first_step`."""
    ended_pass: str | None
    ended_by: str | None
    made_from: str | None
    """The name of the op from which a step made it, or `argument %x`."""
    operand_types: list[str | None]
    result_types: list[str | None]
    shapes: str
    """Both, in short."""
    arithmetic: int | None
    """Of one run of the op; None if it can't be counted."""


def find(
    trace: Trace,
    query: str,
    *,
    step: int | None = None,
    function: str | None = None,
    sort: str = "appears",
    progress: Progress | None = None,
) -> list[Match]:
    """The ops that match at any step, or only those that do after `step`. Raises `UsageError`."""
    if sort not in COLUMNS:
        raise UsageError(f"there is no column {sort!r} to sort by; the columns are {', '.join(COLUMNS)}")
    if step is not None and not 0 <= step <= len(trace.steps):
        raise UsageError(f"there is no step {step}: the last is {len(trace.steps)}")
    results = search(trace, parse_query(query, function), progress)
    return sorted_matches(described(trace, (progress or Progress()).checking(results.found), step), sort)


def parse_query(text: str, function: str | None = None) -> Query:
    if not (query := Query.parse(text)):
        raise UsageError("the query is empty; try one such as op:memref.copy or shape:?")
    return Query([*query.terms, Term("function", (function.lower(),), True)], text) if function else query


def brief(found: Found) -> BriefMatch:
    first, last, spans = found.spans[0], found.spans[-1], [span[:2] for span in found.spans]
    when = first.first, last.last, first.began, last.ended
    return BriefMatch(found.id, found.name, found.line or None, *when, spans, list(found.steps))


def described(trace: Trace, found: Iterable[Found], step: int | None = None) -> Iterator[Match]:
    """Each op as it first matches. With `step`, only those that match then, as they are then."""
    lineage, arguments = Lineage(trace), WrittenArguments(trace)

    @cache
    def names(number: int) -> tuple[str | None, str | None]:
        summary = trace.steps.summary(number) if number else None
        return (trace.pass_name(summary), summary.name) if summary else (None, None)

    def origin(op: Op) -> tuple[str | None, int]:
        made, line = trace.created_at(op.id), op.line or lineage.input_line(op.id)
        if made and (sources := lineage.sources(op.id, made)):
            return trace.at(made - 1).op(sources[0]).name, line
        if made and (argument := arguments.located_like(op)):
            return f"argument {argument[0]}", argument[1]
        return None, line

    for each in map(brief, (each for each in found if step is None or each.matches_at(step))):
        module = trace.at(each.first_step if step is None else step)
        op = module.op(each.id)
        made_from, line = origin(op)
        types = module.operand_types(op), [value.type for value in op.results]
        yield Match(
            each.id, op.name, line or None, each.first_step, each.last_step, each.began, each.ended,
            each.spans, each.steps, [value.name for value in op.results], *names(each.first_step),
            *names(each.last_step + 1 if each.ended else 0), made_from,
            *types, _shapes(module, op, *types), arithmetic(module, op),
        )  # fmt: skip


def summary(trace: Trace, results: Results, step: int | None = None, limit: int | None = None) -> str:
    """`53 ops · 7.71 GFLOP`. Arithmetic is summed if the ops exist together, and are within the limit."""
    ids = [each.id for each in results.found] if step is None else results.at(step)
    if not ids:
        return nothing_found(results, step)
    text = counted(len(ids), "op") + ("" if step is None else f" at step {step:,}")
    if limit and len(ids) > limit:
        return f"{text} · only the first {limit:,} listed"
    module = trace.at(results.found[-1].spans[0].first if step is None else step)
    if len(results.at(module.step)) == len(ids) and (summed := total(module, map(module.op, ids))).arithmetic:
        return f"{text} · {summed.text}"
    return text


def nothing_found(results: Results, step: int | None) -> str:
    if step is None or not results.last_step:
        return "No op matches" + " at any step" * bool(results.last_step)
    return f"No op matches at step {step:,}, {results.elsewhere()}"


class Column(NamedTuple):
    title: str
    text: Callable[[Match], str]
    key: Callable[[Match], Any]
    is_number: bool = False
    is_largest_first: bool = False


def sorted_matches(matches: Iterable[Match], column: str, reverse: bool = False) -> list[Match]:
    return sorted(matches, key=COLUMNS[column].key, reverse=COLUMNS[column].is_largest_first != reverse)


def filled_columns(matches: Sequence[Match]) -> list[str]:
    """Those that tell something about these ops."""
    return [
        name for name, column in COLUMNS.items() if any(column.text(each) not in _DULL for each in matches)
    ]


def _title(match: Match) -> str:
    return f"{match.results[0].partition('#')[0]} = {match.name}" if match.results else match.name


def _listed(items: Sequence[str]) -> str:
    return ", ".join([*items[:_MOST_SHOWN], *["…"] * (len(items) > _MOST_SHOWN)])


def _short_type(module: Module, type: str | None) -> str:
    label, strides, _ = type_label(module, type).partition(" strides ")
    return label + " strided" * bool(strides) or "?"


def _shapes(module: Module, op: Op, operands: list[str | None], results: list[str | None]) -> str:
    """An op's `outs` repeat its results, and a change of layout repeats the shape."""
    if results and op.dialect == "linalg" and operands[-len(results) :] == results:
        operands = operands[: -len(results)]
    sides = (
        [_short_type(module, type) for type in types[: _MOST_SHOWN + 1]] for types in (operands, results)
    )
    before, after = map(_listed, sides)
    shape, _, layout = after.partition(" #")
    if layout and len(operands) == len(results) == 1 and before.startswith(f"{shape} #"):
        after = f"#{layout}"
    return " → ".join(filter(None, (before, after)))


def _elements(match: Match) -> float:
    shapes = filter(None, map(parse_shape, match.result_types or match.operand_types))
    return max((math.inf if shape.count is None else shape.count for shape in shapes), default=0)


def _arithmetic(match: Match) -> str:
    return "?" if match.arithmetic is None else arithmetic_text(match.arithmetic) if match.arithmetic else ""


def _event(what: str | None, step: int, pass_name: str | None, by: str | None) -> str:
    """`made at 12 in canonicalize (FoldCopy)`."""
    if not pass_name:
        return what or ""
    pattern = "" if by in (pass_name, None) else f" ({without_namespaces(by or '')})"
    return f"{what} at {step:,} in {pass_name}{pattern}"


def _appears(match: Match) -> str:
    return _event(match.began, match.first_step, match.pass_name, match.by)


def _made_from(match: Match) -> str:
    return match.made_from or "?" * (match.began == "made")


def _goes(match: Match) -> str:
    gaps = f"matches in {len(match.spans)} spans" * (len(match.spans) > 1)
    return "; ".join(
        filter(None, (_event(match.ended, match.last_step + 1, match.ended_pass, match.ended_by), gaps))
    )


def _steps(match: Match) -> str:
    """Unless the other columns have them."""
    are_told = set(match.steps) <= {match.first_step, match.last_step + 1}
    return "" if are_told else _listed([str(step) for step in match.steps])


_DULL = ("", "?", "input")
COLUMNS = {
    "op": Column("Op", _title, lambda match: match.name),
    "line": Column("Line", lambda match: str(match.line or ""), lambda match: match.line or math.inf, True),
    "appears": Column("Appears", _appears, lambda match: match.first_step),
    "from": Column("From", _made_from, _made_from),
    "arithmetic": Column("Arithmetic", _arithmetic, lambda match: match.arithmetic or 0, True, True),
    "shapes": Column("Shapes", lambda match: match.shapes, _elements, is_largest_first=True),
    "goes": Column("Goes", _goes, lambda match: match.last_step),
    "steps": Column("Steps", _steps, lambda match: match.steps),
}
