"""From traces and a request to figures: finding the modules, steps and ops that it names."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, product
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
from irviz.ir.symbols import enclosing_function, function_name, functions
from irviz.search.ops import Results, search
from irviz.search.query import Query
from irviz.trace import Trace
from irviz.trace.step_tree import without_namespaces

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
    view = _view(request, _function(trace, request.function) or scope or 0)
    steps = _step_numbers(trace, request.spans, view.scope)
    if request.combine and (gap := _gap(trace, steps, view.scope)):
        raise UsageError(f"--combine would show step {gap} too; give it one range, such as 3-5")
    spans = [(steps[0], steps[-1])] if request.combine else [(step, step) for step in steps]
    whole = Figure(
        trace, spans[-1][1] if request.graph and not spans[1:] else max(steps[0] - 1, 0), steps[-1], view
    )
    folded, opened = (frozenset(chain(*_matches(whole, each))) for each in (request.fold, request.open))
    view = replace(view, folded=folded, unfolded=opened)
    if request.fold_repeats:
        view = replace(view, opened_layers=_layers_around(whole, opened))
    for first, last in spans:
        make = change_figure if scope is None else Figure
        figure = make(trace, max(first - 1, 0), last, view)._replace(changes=request.changes)
        if request.graph:
            figure = figure._replace(first=last)
        if request.unfold:
            figure = _unfolded(figure)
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


def _steps_within(trace: Trace, scope: int, among: Iterable[int] | None = None) -> list[int]:
    """The steps that changed this op or something in it; all of them for scope 0."""
    numbers = range(1, len(trace.steps) + 1) if among is None else among
    return [step for step in numbers if not scope or scope in _changed_functions(trace, step - 1, step)]


def _function(trace: Trace, name: str | None) -> int:
    if not (name := function_name(name)):
        return 0
    ops = (op for step in (0, len(trace.steps)) for op in functions(trace.at(step)))
    if found := next((op.id for op in ops if op.symbol == name), 0):
        return found
    raise UsageError(f"there is no function @{name}")


def _gap(trace: Trace, steps: list[int], scope: int) -> int:
    """The first step that lies between these and is not one of them; 0 if there is none."""
    between = {step for step in _steps_within(trace, scope) if steps[0] < step < steps[-1]}
    return min(between - set(steps), default=0)


def _step_numbers(trace: Trace, spans: list[tuple[str, str]], scope: int) -> list[int]:
    """In order. With a function chosen, `last`, names and ranges keep to the steps that changed it."""
    chosen: set[int] = set()
    for span in spans:
        if span == ("last", "last"):
            chosen.update(_steps_within(trace, scope)[-1:])
        elif span == ("all", "all"):
            chosen.update(_steps_within(trace, scope))
        elif span[0] == span[1]:
            chosen.add(_step_number(trace, span[0], scope))
        else:
            first, last = sorted(_step_number(trace, end, scope) for end in span)
            chosen.update(step for step in (0, *_steps_within(trace, scope)) if first <= step <= last)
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
    names = (trace.steps.summary(step).name for step in _steps_within(trace, scope))
    raise _NeverApplied(name, names, trace.source.file)


def applications(trace: Trace, name: str, scope: int = 0) -> list[int]:
    """The steps of this name, or with this caption. Namespaces and a template's arguments can be left out."""

    @cache
    def is_named(*texts: str) -> bool:
        return any(name in (text, without_namespaces(text)) for text in texts)

    summaries = trace.steps.summaries()
    found = [each.number for each in summaries if is_named(each.name, each.caption, each.name.split("<")[0])]
    return _steps_within(trace, scope, found)


def _layers_around(figure: Figure, ids: frozenset[int]) -> frozenset[tuple[int, int]]:
    """What `View.opened_layers` needs for these ops to be seen."""
    union = StepUnion(figure.trace.history, sorted({figure.first, figure.last}))
    return frozenset(product({*ids, *ops_around(union, ids)}, range(DEEPEST_LAYER)))


def _selected(figure: Figure, request: Request) -> Figure:
    groups = _matches(figure, request.select)
    for query, ids in zip(request.select, groups, strict=True):
        is_asked_for = request.diagram and not (request.slice or query.startswith("id:"))
        if is_asked_for and not any(draw_diagrams(*figure[:3], [id], figure.view) for id in ids):
            op = figure.trace.at(figure.last).find_op(ids[0]) or figure.trace.at(figure.first).op(ids[0])
            raise UsageError(f"{op.name} has no dimension diagram, and {query!r} matches no op that has")
    found = tuple(dict.fromkeys(id for group in groups for id in group))
    if request.slice:
        figure = _sliced(figure, request.slice, groups)
        found = tuple(sorted(figure.view.only or ()))
    if request.diagram:
        return figure._replace(diagram=found)
    if request.slice:
        return figure
    return _around(figure, found, 1 if request.distance is None else request.distance)


def _around(figure: Figure, ops: Collection[int], distance: int) -> Figure:
    """Only these ops, and those within so many edges of them on either side of the change, in context."""
    modules = figure.trace.at(figure.first), figure.trace.at(figure.last)
    near = frozenset(id for module in modules for id in neighborhood(module, ops, distance))
    return figure.with_view(kind="context", only=near, cropped=False)


def _sliced(figure: Figure, kind: str, groups: Sequence[Sequence[int]]) -> Figure:
    """Only the `producers` or the `users` of these ops, or what lies `between` two groups of them."""
    found: set[int] = set()
    for module in map(figure.trace.at, {figure.first, figure.last}):
        if kind == "between":
            down, up = ([_reached(way, module, group) for group in groups] for way in (users, producers))
            found |= (down[0] & up[1]) | (down[1] & up[0])
        else:
            found |= _reached(users if kind == "users" else producers, module, chain(*groups))
    if not found:
        raise UsageError("there is no path between those two ops: neither depends on the other")
    return figure.with_view(kind="context", only=frozenset(found), cropped=False)


def _reached(way: Callable[[Module, int], set[int]], module: Module, ops: Iterable[int]) -> set[int]:
    found: set[int] = set()
    for op in ops:
        if op not in found:
            found |= way(module, op)
    return found


def _unfolded(figure: Figure) -> Figure:
    """With every region open."""
    modules = figure.trace.at(figure.first), figure.trace.at(figure.last)
    holders = frozenset(op.id for module in modules for op in module.walk() if op.regions)
    return figure.with_view(unfolded=holders - figure.view.folded)


def _matches(figure: Figure, queries: Iterable[str]) -> list[list[int]]:
    """The ops of each query, before or after the change. Raises if one has none."""
    groups = []
    for query in queries:
        steps = dict.fromkeys((figure.first, figure.last))
        groups.append(list(dict.fromkeys(id for step in steps for id in matching_ops(figure, step, query))))
        if not groups[-1]:
            raise UsageError(_no_match(figure, query))
    return groups


def matching_ops(figure: Figure, step: int, query: str) -> list[int]:
    """Those of the figure's scope, in source order."""
    module, ids = figure.trace.at(step), set(_search(figure, query).at(step))
    top = module.find_op(figure.view.scope or module.root.id)
    if not top:
        return []
    if len(ids) > 1:
        return [op.id for op in module.walk(top) if op.id in ids]
    return [
        id for id in ids if id == top.id or any(op.id == top.id for op in module.ancestors(module.op(id)))
    ]


def _search(figure: Figure, query: str) -> Results:
    return search(figure.trace, Query.parse(f"line:{query}" if query.isdecimal() else query))


def _no_match(figure: Figure, query: str) -> str:
    results = _search(figure, query)
    if results.at(figure.first) or results.at(figure.last):
        return f"no op of this function matches {query!r}"
    when = f" at step {figure.last}, {results.elsewhere()}" if figure.trace.steps else ""
    return f"no op matches {query!r}{when}"
