"""From traces and a request to figures: finding the modules, steps and ops that it names."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice, product
from typing import TYPE_CHECKING

from irviz.drawing.diagrams import draw_diagrams
from irviz.drawing.theme import THEMES
from irviz.drawing.view import View
from irviz.errors import UsageError
from irviz.export.figures import Figure
from irviz.export.request import PARSED, SEQUENCE_FORMATS, Request
from irviz.graph.queries import neighborhood, producers, users
from irviz.graph.repeats import DEEPEST_LAYER
from irviz.graph.union import StepUnion
from irviz.graph.visibility import ops_around
from irviz.ir import Module
from irviz.ir.symbols import enclosing_function, function_name, function_named
from irviz.search.ops import Results, search
from irviz.search.query import Query
from irviz.trace import Trace
from irviz.trace.step_words import without_namespaces

if TYPE_CHECKING:
    from irviz.evaluate.trace_values import Valuation

ValuesOf = Callable[[Trace], "Valuation | None"]

SLIDE_SHAPE = 9 / 16
NAMES_LISTED = 8


class _NeverApplied(UsageError):
    def __init__(self, name: str, others: Iterable[str], file: str) -> None:
        self.name, self.others = name, list(dict.fromkeys(others))
        names = list(dict.fromkeys(difflib.get_close_matches(name, self.others) + self.others))
        listed = ", ".join(names[:NAMES_LISTED]) + (", …" if names[NAMES_LISTED:] else "")
        advice = f"the steps are named {listed}" if names else "there are no steps"
        super().__init__(f"{name} was never applied; {advice}", file)


def choose_figures(
    request: Request,
    modules: Iterable[tuple[int, Trace]],
    count: int = 1,
    scope: int | None = None,
    values_of: ValuesOf | None = None,
) -> list[Figure]:
    """Those of the first module that has the steps and the ops; for a page or a GIF, of every such module.

    `modules` are traces with their numbers, out of `count` in the input. No more are taken than are needed,
    so they can be recorded on the way. Raises UsageError if none will do. Unless the request names a
    function, `scope` is the op to draw, 0 for the whole module; by default, the function that changed.
    A request for values needs `values_of`, since finding the check's input is no job of an export's.
    """
    every_module = request.format in SEQUENCE_FORMATS
    found: list[list[Figure]] = []
    complaint, most_steps = UsageError("there is no module to draw"), -1
    for number, trace in modules:
        try:
            figures = list(_figures(request, trace, scope))
            values = values_of(trace) if values_of and request.input_kind else None
        except _NeverApplied as error:
            if most_steps < 0:  # a module that has the name has more to say
                earlier = complaint.others if isinstance(complaint, _NeverApplied) else []
                complaint = _NeverApplied(error.name, earlier + error.others, error.file)
            continue
        except UsageError as error:
            if len(trace.steps) > most_steps:
                complaint, most_steps = UsageError(error.message, trace.source.file), len(trace.steps)
            continue
        found.append([each.with_view(values=values)._replace(module=(number, count)) for each in figures])
        if not every_module and (found[-1][-1].last or request.is_of_input):
            return found[-1]
    if not found:
        raise complaint
    return [figure for figures in found for figure in figures] if every_module else found[0]


def _view(request: Request, scope: int) -> View:
    return View(
        kind=request.view_kind,
        rings=request.rings or 0,
        scope=scope,
        chips=not request.no_chips,
        color_by=request.color_by or "kind",
        fold_repeats=request.fold_repeats,
        merged=request.merged,
        cropped=not (request.no_crop or request.fold_repeats),
        theme=THEMES[request.theme_name],
        width=request.pixels,
        height=round(request.pixels * SLIDE_SHAPE) if request.width == "slide" else 0,
        title=request.title,
        plain=request.plain,
        ir=request.ir,
        mlir_names=request.mlir_names,
    )


def _figures(request: Request, trace: Trace, scope: int | None) -> Iterator[Figure]:
    view = _view(request, function_id(trace, request.function) or scope or 0)
    steps = _step_numbers(trace, request.spans, view.scope)
    spans = [(step, step) for step in steps]
    if request.combine:
        spans, between = [(steps[0], steps[-1])], sorted(set(range(steps[0], steps[-1])) - set(steps))
        if gap := next(_steps_within(trace, view.scope, between), 0):
            raise UsageError(f"--combine would show step {gap} too; give it one range, such as 3-5")
    start = steps[-1] if request.graph and not spans[1:] else max(steps[0] - 1, 0)
    whole = Figure(trace, start, steps[-1], view)
    folded = frozenset(id for query in request.fold for id in _matches(whole, query))
    opened = frozenset(id for query in request.open for id in _matches(whole, query))
    view = replace(view, folded=folded, unfolded=opened)
    if request.fold_repeats:
        view = replace(view, opened_layers=_layers_around(whole, opened))
    for first, last in spans:
        make = change_figure if scope is None else Figure
        figure = make(trace, max(first - 1, 0), last, view)._replace(changes=request.changes)
        if request.graph:
            figure = figure._replace(first=last)
        if request.unfold:
            holders = frozenset(op.id for module in figure.modules for op in module.walk() if op.regions)
            figure = figure.with_view(unfolded=holders - folded)
        if request.select:
            yield _selected(figure, request)
        else:
            yield figure._replace(diagram=()) if request.diagram else figure


def change_figure(trace: Trace, first: int, last: int, view: View) -> Figure:
    """A before and after, in the function that changed unless the view has chosen a scope."""
    scope = view.scope or _only_function_changed(trace, first, last)
    return Figure(trace, first, last, replace(view, scope=scope))


def _only_function_changed(trace: Trace, first: int, last: int) -> int:
    changed = _changed_functions(trace, first, last)
    function = changed.pop() if len(changed) == 1 else 0
    return function if trace.at(first).find_op(function) and trace.at(last).find_op(function) else 0


def _changed_functions(trace: Trace, first: int, last: int) -> set[int]:
    """With 0 for a change outside any function."""
    changed = [id for ids in trace.changes(first, last) for id in ids]
    found: set[int] = set()
    for module in (trace.at(first), trace.at(last)):
        # Siblings share their function, so one op of each block is enough, beside the functions themselves.
        ops = {op.id if op.symbol else op.parent: op for op in map(module.find_op, changed) if op}
        functions = (enclosing_function(module, op) for op in ops.values())
        found.update(function.id if function else 0 for function in functions)
    return found


def _steps_within(trace: Trace, scope: int, steps: Iterable[int]) -> Iterator[int]:
    """Those that changed this op or something in it; all of them for scope 0."""
    return (step for step in steps if not scope or scope in _changed_functions(trace, step - 1, step))


def function_id(trace: Trace, name: str | None) -> int:
    """In the input or the result; 0 for no name."""
    if not (name := function_name(name)):
        return 0
    if found := function_named(trace.at(0), name) or function_named(trace.at(len(trace.steps)), name):
        return found.id
    raise UsageError(f"there is no function @{name}", trace.source.file)


def _step_numbers(trace: Trace, spans: list[tuple[str, str]], scope: int) -> list[int]:
    """In order. With a function chosen, `last`, names and ranges keep to the steps that changed it."""
    chosen, every = set[int](), range(1, len(trace.steps) + 1)
    for span in spans:
        if span == ("last", "last"):
            chosen.update(islice(_steps_within(trace, scope, reversed(every)), 1))
        elif span == ("all", "all"):
            chosen.update(_steps_within(trace, scope, every))
        elif span[0] == span[1]:
            chosen.add(_step_number(trace, span[0], scope))
        else:
            first, last = sorted(_step_number(trace, end, scope) for end in span)
            chosen.update([0] * (not first), _steps_within(trace, scope, range(first or 1, last + 1)))
    return sorted(chosen) or [0]


def _step_number(trace: Trace, text: str, scope: int) -> int:
    count = len(trace.steps)
    if text == "last":
        return count
    if text == PARSED:
        return 0
    if text.isdecimal():
        if int(text) > count:
            raise UsageError(f"there is no step {text}: the last is {count}")
        return int(text)
    counted = re.fullmatch(r"(.*):([0-9]{1,9})", text)
    name, which = (counted[1], int(counted[2])) if counted else (text, 1)
    if not which:
        raise UsageError(f"a pattern's steps are counted from 1, so there is no {text}")
    found = applications(trace, name, scope)
    if which <= len(found):
        return found[which - 1]
    if found:
        times = "once" if len(found) == 1 else f"{len(found):,} times"
        raise UsageError(f"there is no step {text}: {name} was applied only {times}")
    names = (trace.steps.summary(step).name for step in _steps_within(trace, scope, range(1, count + 1)))
    raise _NeverApplied(name, names, trace.source.file)


def applications(trace: Trace, name: str, scope: int = 0) -> list[int]:
    """The steps of this name, or with this caption. Namespaces and a template's arguments can be left out."""

    @cache
    def is_named(*texts: str) -> bool:
        return any(name in (text, without_namespaces(text)) for text in texts)

    summaries = trace.steps.summaries()
    found = [each.number for each in summaries if is_named(each.name, each.caption, each.name.split("<")[0])]
    return list(_steps_within(trace, scope, found))


def _layers_around(figure: Figure, ids: frozenset[int]) -> frozenset[tuple[int, int]]:
    """What `View.opened_layers` needs for these ops to be seen."""
    union = StepUnion(figure.trace.history, sorted({figure.first, figure.last}))
    return frozenset(product({*ids, *ops_around(union, ids)}, range(DEEPEST_LAYER)))


def _selected(figure: Figure, request: Request) -> Figure:
    groups = [_matches(figure, query) for query in request.select]
    for query, ids in zip(request.select, groups, strict=True):
        is_asked_for = request.diagram and not (request.slice or query.startswith("id:"))
        if is_asked_for and not any(draw_diagrams(*figure[:3], [id], figure.view) for id in ids):
            op = figure.modules[-1].find_op(ids[0]) or figure.modules[0].op(ids[0])
            raise UsageError(f"{op.name} has no dimension diagram, and {query!r} matches no op that has")
    ops = tuple(dict.fromkeys(chain(*groups)))
    only = _slice(figure, request.slice, groups) if request.slice else None
    if request.diagram:
        return figure._replace(diagram=ops if only is None else tuple(sorted(only)))
    if only is None:
        distance = 1 if request.distance is None else request.distance
        only = {id for module in figure.modules for id in neighborhood(module, ops, distance)}
    return figure.with_view(kind="context", only=frozenset(only), cropped=False)


def _slice(figure: Figure, kind: str, groups: Sequence[Sequence[int]]) -> set[int]:
    """The `producers` or the `users` of these ops, or what lies `between` two groups of them."""
    found: set[int] = set()
    for module in figure.modules:
        if kind == "between":
            down, up = ([_reached(way, module, group) for group in groups] for way in (users, producers))
            found |= (down[0] & up[1]) | (down[1] & up[0])
        else:
            found |= _reached(users if kind == "users" else producers, module, chain(*groups))
    if not found:
        raise UsageError("there is no path between those two ops: neither depends on the other")
    return found


def _reached(way: Callable[[Module, int], set[int]], module: Module, ops: Iterable[int]) -> set[int]:
    found: set[int] = set()
    for op in ops:
        if op not in found:
            found |= way(module, op)
    return found


def _matches(figure: Figure, query: str) -> list[int]:
    """As `matching_ops`, but raises if there is none."""
    if ids := matching_ops(figure, query):
        return ids
    results = _search(figure, query)
    if results.at(figure.first) or results.at(figure.last):
        raise UsageError(f"no op of this function matches {query!r}")
    when = f" at step {figure.last}, {results.elsewhere()}" if figure.trace.steps else ""
    raise UsageError(f"no op matches {query!r}{when}")


def matching_ops(figure: Figure, query: str) -> list[int]:
    """Those of the figure's scope, before or after the change, in source order."""
    results, found = _search(figure, query), list[int]()
    for module in figure.modules:
        ids, top = set(results.at(module.step)), module.find_op(figure.view.scope or module.root.id)
        if top and len(ids) > 1:
            found += (op.id for op in module.walk(top) if op.id in ids)
        elif top:  # one op needs no walk
            found += (op.id for op in map(module.op, ids) if top in (op, *module.ancestors(op)))
    return list(dict.fromkeys(found))


def _search(figure: Figure, query: str) -> Results:
    return search(figure.trace, Query.parse(f"line:{query}" if query.isdecimal() else query))
