"""The dataflow graph in Graphviz's language, for tools that make their own layout."""

from collections.abc import Iterator, Sequence
from typing import Any

import networkx

from irviz.drawing.card_drawer import memory_color
from irviz.drawing.palette import SIGNS, mark_color
from irviz.drawing.rewrite_picture import EVERY_CHANGE, chosen_changes
from irviz.drawing.shapes import printable
from irviz.drawing.theme import LIGHT
from irviz.export.figures import Figure
from irviz.graph.dataflow import dataflow
from irviz.graph.excerpt import excerpt
from irviz.graph.excerpt_ops import Choices
from irviz.graph.marks import MARKS
from irviz.graph.queries import neighborhood
from irviz.graph.rewrite import WHOLE, find_rewrite
from irviz.ir import Module, Op
from irviz.progress import Progress
from irviz.tensors.encodings import type_label
from irviz.tensors.notes import node_notes
from irviz.text.wording import elide
from irviz.trace.paths import without_folders

LONGEST_LINE = 120
Marks = dict[int, tuple[str, str]]
"""For each changed op, its sign and its colour."""


def to_dot(figure: Figure, transparent: bool, progress: Progress) -> str:
    """A node for each op and block argument, a cluster for each op with regions, and an edge for each use."""
    trace, theme = figure.trace, figure.view.theme
    font = f'fontname="monospace", fontsize=11, fontcolor="{theme.text}"'
    colors = f'fillcolor="{theme.surface}", color="{theme.edge}"'
    background = "transparent" if transparent else theme.background
    lines = [
        "digraph irviz {",
        f'graph [bgcolor="{background}", color="{theme.border}", style=rounded, labeljust=l, {font}]',
        f'node [shape=box, style="rounded,filled", {colors}, {font}]',
        f'edge [color="{theme.edge}", arrowsize=0.7, labelfontsize=8, {font}]',
    ]
    if not figure.is_change:
        lines += _graph(trace.at(figure.last), figure.view.scope, "n", {}, figure.view.only)
        return "\n".join([*lines, "}\n"])

    marks, shown = _rewrite(figure, progress) if figure.is_rewrite else _context(figure)
    for side, module, only in zip(("before", "after"), figure.modules, shown, strict=True):
        graph = _graph(module, figure.view.scope, side, marks, only)
        lines += f"subgraph cluster_{side} {{", f"label={side}", *graph, "}"
    is_one_step = figure.last == figure.first + 1
    caption = f"step {figure.last}: {without_folders(trace.caption(figure.last))}"
    caption = caption if is_one_step else f"steps {figure.first + 1} to {figure.last}"
    return "\n".join([*lines, f"label={_quoted([caption])}", "labelloc=t", "}\n"])


def _context(figure: Figure) -> tuple[Marks, list[frozenset[int] | None]]:
    """The marks, and the ops to show on each side."""
    trace, first, last, view, *_ = figure
    changes = zip(trace.changes(first, last), MARKS, strict=True)
    marks = {id: (SIGNS[mark], mark_color(view.theme, mark)) for ids, mark in changes for id in ids}
    if view.only is None and view.cropped:
        near = frozenset(id for module in figure.modules for id in neighborhood(module, marks))
        return marks, [near] * 2
    return marks, [view.only] * 2


def _rewrite(figure: Figure, progress: Progress) -> tuple[Marks, list[frozenset[int] | None]]:
    """As `_context`. It has every user of a replaced value, and every change unless some are chosen."""
    trace, first, last, view, *_ = figure
    rewrite = find_rewrite(trace, first, last, progress)
    changes = chosen_changes(rewrite, view.scope, figure.changes or EVERY_CHANGE)
    before, after = set[int](), set[int]()
    for change in progress.checking(changes.values()):
        shown = excerpt(rewrite, change, Choices(view.rings, chips=False))
        for ids, side in ((before, shown.before), (after, shown.after)):
            ids.update(change.users, (item.op.id for item in side.walk() if item.op and not item.bodies))
            ids.update(item.id for item in side.walk() if item.role in WHOLE and item.bodies)
    marks = {
        id: ("unused", view.theme.muted) if role == "unused" else (SIGNS[role], mark_color(view.theme, role))
        for id, role in rewrite.roles.items()
    }
    return marks, [frozenset(before), frozenset(after)]


def _graph(
    module: Module, scope: int, prefix: str, marks: Marks, only: frozenset[int] | None
) -> Iterator[str]:
    scope = scope or module.root.id
    if module.find_op(scope) is None:
        return
    graph = dataflow(module, scope, memory=True)
    if only is not None:
        _keep_only(graph, only)
    yield from _nodes(module, graph, prefix, marks)
    for source, user, operand, edge in graph.edges(keys=True, data=True):
        if edge["kind"] == "memory":
            if not edge["needs_overlap"]:
                yield f"{prefix}{source} -> {prefix}{user} [{_memory_look(edge['name'], source < user)}]"
            continue
        looks = [f"headlabel={operand}"] if len(module.op(user).operands) > 1 else []
        if (producer := module.find_op(source)) and len(producer.results) > 1:
            looks.append(f"label={_quoted([edge['name']])}")
        yield f"{prefix}{source} -> {prefix}{user} [{', '.join(looks)}]"


def _memory_look(buffer: str | None, is_onward: bool) -> str:
    """An edge that leads round a loop doesn't decide the ranks."""
    color = memory_color(LIGHT)
    look = f'class=memory, style=dashed, arrowhead=empty, color="{color}", fontcolor="{color}"'
    return f"{look}, label={_quoted([buffer or ''])}" + ", constraint=false" * (not is_onward)


def _keep_only(graph: "networkx.MultiDiGraph[int]", ops: frozenset[int]) -> None:
    """Keep these ops, what is nested in them, and the block arguments that they use."""
    kept: set[int] = set()
    for id, node in graph.nodes.items():  # in source order, so a parent comes first
        if id in ops or node["parent"] in kept:
            kept.add(id)
    kept |= {source for source, _ in graph.in_edges(kept) if graph.nodes[source]["kind"] == "argument"}
    graph.remove_nodes_from([id for id in graph if id not in kept])


def _nodes(module: Module, graph: "networkx.MultiDiGraph[int]", prefix: str, marks: Marks) -> Iterator[str]:
    children: dict[int, list[int]] = {}
    for id, node in graph.nodes.items():
        children.setdefault(node["parent"] if node["parent"] in graph else 0, []).append(id)
    pending = [iter(children.get(0, []))]
    while pending:
        for id in pending[-1]:
            if id in children:
                yield f'subgraph cluster_{prefix}{id} {{ label=""'
            node = graph.nodes[id]
            look = _op_look(module, node["op"], marks) if "op" in node else _argument_look(module, node)
            yield f"{prefix}{id} [{look}]"
            if id in children:
                pending.append(iter(children[id]))
                break
        else:
            pending.pop()
            if pending:
                yield "}"


def _op_look(module: Module, op: Op, marks: Marks) -> str:
    sign, color = marks.get(op.id, ("", ""))
    title = " ".join(filter(None, [sign, op.name, op.symbol and f"@{op.symbol}"]))
    results = [f"{value.name}  {type_label(module, value.type)}" for value in op.results]
    targets = [f"→ {block.label}" for block in map(module.find_block, op.successors) if block]
    label = f"label={_quoted([title, *node_notes(module, op), *targets, *results])}"
    return f'{label}, color="{color}", penwidth=2' if color else label


def _argument_look(module: Module, node: dict[str, Any]) -> str:
    text = f"{node['name']}  {type_label(module, node['type'])}"
    return f'label={_quoted([text])}, style="rounded,dashed"'


def _quoted(lines: Sequence[str]) -> str:
    """Graphviz reads backslash escapes and HTML entities even in a quoted label."""
    clipped = (elide(line, LONGEST_LINE) for line in lines)
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).rstrip().translate(escapes) for line in clipped) + '"'
