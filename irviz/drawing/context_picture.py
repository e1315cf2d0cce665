"""The context view as a whole picture for export: a graph, or a change in its function."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice

from irviz.drawing.drawer import Side, SideDrawer
from irviz.drawing.headings import captioned, heading, whole_picture
from irviz.drawing.ir_text import draw_text, ir_lines
from irviz.drawing.legend import color_legend, edge_legend, role_legend, values_legend
from irviz.drawing.picture_layout import MARGIN, SMALLEST_ZOOM, arranged, fits, room_of
from irviz.drawing.scope_drawing import draw_scope, has_frame
from irviz.drawing.scope_layout import ScopeLayout, lay_out_scope
from irviz.drawing.shapes import Drawing
from irviz.drawing.view import View
from irviz.graph.marks import MARKS, Mark, Marks
from irviz.graph.ops import holds_at_most
from irviz.graph.queries import neighborhood
from irviz.graph.union import LARGE_STEP, StepUnion
from irviz.graph.visibility import ops_around
from irviz.ir import Module, traits
from irviz.ir.symbols import enclosing_function
from irviz.text.printer import ListingLine
from irviz.trace import Changes, Trace

UNCROPPED_OPS = 8
"""A scope this small is all context."""
FEWEST_CROPPED = 4
"""To say that fewer ops than this are left out takes as much room as they do."""


def draw_graph(trace: Trace, step: int, view: View) -> Drawing:
    """The graph after a step. A model too long to see at once is wrapped into columns."""
    # A graph that nothing is fitted to is drawn below the margin, since moving a model's shapes is slow.
    margin = 0 if view.title or view.width or view.ir else MARGIN
    graph, legends = _graphs(trace, step, step, ["after"], replace(view, merged=False), margin)
    scope = trace.at(step).find_op(view.scope)
    title = f"@{scope.symbol}" if scope and scope.symbol else "module"
    top = heading(view.title, "", view) if view.title else Drawing(0, MARGIN - margin, [])
    return whole_picture([top, graph, *legends], view, view.title or title)


def draw_change(trace: Trace, first: int, last: int, view: View) -> Drawing:
    """The graph at `first` beside the graph at `last`, or both merged, with a caption and a legend."""
    if first == last:
        return draw_graph(trace, first, view)
    first, last = sorted((first, last))
    marks, changes = Marks(trace, first, last), trace.changes(first, last)
    crops = view.cropped and not holds_at_most(trace.at(first), view.scope, UNCROPPED_OPS)
    if crops and (near := near_change(trace, marks, changes)):
        kept = sum(trace.at(first).find_op(id) is not None for id in near)
        if not holds_at_most(trace.at(first), view.scope, kept + FEWEST_CROPPED - 1):
            view = replace(view, only=near if view.only is None else near & view.only)
    graphs, legends = _graphs(trace, first, last, ["both"] if view.merged else ["before", "after"], view)
    used = [mark for mark, ids in zip(MARKS, changes, strict=True) if ids]
    legend = role_legend(used, bool(marks.root), view.theme, room=room_of(view))
    return captioned(trace, first, last, [Drawing(0, 8, []), graphs, legend, *legends], view)


def _graphs(
    trace: Trace, first: int, last: int, sides: Sequence[Side], view: View, top: float = 0
) -> tuple[Drawing, list[Drawing]]:
    """The sides together, and the legends that they need. What can't be wrapped to the width is folded."""
    marks, steps = Marks(trace, first, last), sorted({first, last})
    if view.plain and not view.scope:
        view = replace(view, scope=_only_function(list(map(trace.at, steps)), view.only))
    united = dict.fromkeys(sides, tuple(steps))
    if len(sides) == 2 and (opened := opened_apart(trace, first, last, view)):
        view, united = replace(view, unfolded=view.unfolded | opened), {"before": (first,), "after": (last,)}

    @cache
    def laid_out(view: View, of: tuple[int, ...], room: float) -> ScopeLayout:
        # A picture stands alone, so it leaves no room for the ops of other steps.
        width = 0 if room == math.inf else max(int(room), 1)
        is_bare = not has_frame(list(map(trace.at, steps)), view)
        return lay_out_scope(trace, of, replace(view, width=width, plain=is_bare))

    def graph(view: View, side: Side, room: float) -> Drawing:
        layout = laid_out(view, united[side], room)
        return draw_scope(layout, SideDrawer(layout.visibility.union, marks, view, side), room, top)

    room, changes = room_of(view) / SMALLEST_ZOOM, trace.changes(first, last)
    while view.width and not fits([partial(graph, view, side) for side in sides], view):
        layouts = (laid_out(view, of, room) for of in set(united.values()))
        if not (wide := {id for each in layouts for id in _foldable(each, changes, view, room)}):
            break
        view = replace(view, folded=view.folded | wide)
    layout = laid_out(view, united[sides[-1]], room)
    texts = [partial(draw_text, *_text(trace, step, changes, view), view.theme) for step in steps if view.ir]
    if len(texts) > len(sides):  # one merged graph, with the text after the change
        del texts[0]
    drawing = arranged([partial(graph, view, side) for side in sides], texts, view)
    return drawing, [*edge_legend(drawing.shapes, view), *color_legend(layout, view), *values_legend(view)]


def opened_apart(trace: Trace, first: int, last: int, view: View) -> frozenset[int]:
    """If the two steps are better laid out apart, the ops to open so that every change is seen; else none.

    Where blocks are split or merged, their ops lie elsewhere afterwards, and a shared layout is mostly gaps.
    """
    changes, before, after = trace.changes(first, last), trace.at(first), trace.at(last)
    if sum(map(len, changes)) > LARGE_STEP:
        return frozenset()
    rebuilt = {
        id
        for id in changes.modified
        if [*map(len, before.op(id).regions)] != [*map(len, after.op(id).regions)]
    }
    if not rebuilt:
        return frozenset()
    around = ops_around(StepUnion(trace.history, (first, last)), chain(*changes))
    opened = around.difference(changes.inserted, changes.erased) | rebuilt
    return frozenset() if opened & view.folded else opened


def _only_function(modules: Sequence[Module], only: frozenset[int] | None) -> int:
    """The one that holds all that is drawn, at each of these steps; 0 if there is none."""
    found: set[int] = set()
    for module in modules:
        ops = islice(module.children(module.root), 2) if only is None else map(module.find_op, only)
        functions = (enclosing_function(module, op) for op in ops if op)
        found.update(each.id if each else 0 for each in functions)
    id = found.pop() if len(found) == 1 else 0
    return id if all(module.find_op(id) for module in modules) else 0


def _foldable(layout: ScopeLayout, changes: Changes, view: View, room: float) -> frozenset[int]:
    """The narrowest of the frames that are too wide, among those that hide nothing asked for."""
    union = layout.visibility.union
    kept = ops_around(union, chain(changes.modified, changes.moved))
    kept |= view.unfolded | layout.visibility.holders
    kept |= ops_around(union, marked := {*changes.inserted, *changes.erased}) - marked
    frames = [
        each for band in filter(None, layout.layouts) for each in band.frames if each.node.id not in kept
    ]
    widths = {
        each.node.id: each.card.width
        for each in frames
        if each.card.width > 0.75 * room and each.node.versions[0][1].symbol is None
    }
    return frozenset(widths) - ops_around(union, widths) - view.folded - {view.scope}


def _text(trace: Trace, step: int, changes: Changes, view: View) -> tuple[list[ListingLine], dict[int, Mark]]:
    """Of the ops that change, since their context would be most of the text; else of all that are drawn."""
    module = trace.at(step)
    marks = {id: mark for mark, ids in zip(MARKS, changes, strict=True) for id in ids}
    top = module.find_op(view.scope) or module.root
    if marks:
        ids = {id for id in marks if view.only is None or id in view.only}
        whole = {*changes.inserted, *changes.erased} & ids
    elif view.only is not None:
        ids = whole = set(view.only)
    else:
        is_frameless = view.plain or top.name == traits.MODULE
        ids = whole = {op.id for op in module.children(top)} if is_frameless else {top.id}
    nests = ((op, *module.ancestors(op)) for op in filter(None, map(module.find_op, ids)))
    return ir_lines(trace, step, [nest[0].id for nest in nests if top in nest], whole), marks


def near_change(trace: Trace, marks: Marks, changes: Changes) -> frozenset[int]:
    changed = {*chain(*changes), marks.root} - {0}
    near: set[int] = set()
    # What lies inside an op that came or went is shown with it, folded or not.
    whole = {*changes.inserted, *changes.erased}
    for module in (trace.at(marks.first), trace.at(marks.last)):
        ops = filter(None, map(module.find_op, changed))
        outermost = [op.id for op in ops if not any(each.id in whole for each in module.ancestors(op))]
        near |= neighborhood(module, outermost)
    return frozenset(near)
