"""Figures as one HTML page that needs no other file and no network."""

import difflib
from collections.abc import Iterator, Sequence
from html import escape
from itertools import islice
from pathlib import PurePath
from string import Template

from irviz.drawing.theme import Theme
from irviz.export import limits
from irviz.export.figures import Figure, draw
from irviz.export.labels import printable
from irviz.export.svg import to_svg
from irviz.files import bundled
from irviz.ir import Module, Op
from irviz.progress import Progress
from irviz.tensors.shapes import elide
from irviz.text.printer import listing
from irviz.trace import Trace
from irviz.trace.trace import tally

MOST_LINES = 200
"""Of one step's text. A pass over a whole model changes more than anyone reads there."""
LONGEST_LINE = 400


def to_page(figures: Sequence[Figure], progress: Progress) -> str:
    frames, size = [], 0
    for number, figure in enumerate(figures, 1):
        limits.check_page(len(figures), size)
        progress.report(f"drawing step {number} of {len(figures)}")
        frames.append(f"<template>{to_svg(draw(figure))}<div>{_difference(figure)}</div></template>")
        size += len(frames[-1])
    trace = figures[0].trace
    recipe = [*trace.recipe.patterns, trace.recipe.pipeline] if trace.recipe else []
    # Only the name: the page is for other people, and the folders are the author's own business.
    return Template((bundled("resources") / "steps.html").read_text("utf-8")).substitute(
        title=_text(PurePath(trace.source.file).name),
        subtitle=_text(" · ".join(filter(None, [*recipe, trace.engine]))),
        error=f'<div class="error">{_text(trace.error)}</div>' if trace.error else "",
        colors=_colors(figures[0].view.theme),
        entries="\n".join(_entries(figures)),
        frames="\n".join(frames),
    )


def _entries(figures: Sequence[Figure]) -> Iterator[str]:
    """The list of steps, under the names of their passes."""
    pass_run = None
    for trace, first, last, _, _ in figures:
        if last and (step := trace.step(last)).pass_run != pass_run:
            pass_run = step.pass_run
            yield f"<h2>{_text(trace.pass_name(step))}</h2>"
        caption = _text(trace.caption(last) if last <= first + 1 else f"steps {first + 1} to {last}")
        yield (
            f'<button value="{last}"><small>{last}</small><span>{caption}</span>'
            f"<small>{tally(trace.changes(first, last))}</small></button>"
        )


def _difference(figure: Figure) -> str:
    trace = figure.trace
    changed = [id for ids in trace.changes(figure.first, figure.last) for id in ids]
    before, after = (list(_text_of(trace, trace.at(step), changed)) for step in (figure.first, figure.last))
    lines: list[str] = []
    matcher = difflib.SequenceMatcher(None, before[:MOST_LINES], after[:MOST_LINES], autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind == "equal":
            lines += (f"  {_text(line)}" for line in after[new_start:new_end])
        else:
            lines += (f"<del>− {_text(line)}</del>" for line in before[old_start:old_end])
            lines += (f"<ins>+ {_text(line)}</ins>" for line in after[new_start:new_end])
    return "\n".join([*lines, "…"] if max(len(before), len(after)) > MOST_LINES else lines)


def _text_of(trace: Trace, module: Module, changed: list[int]) -> Iterator[str]:
    """The lines of the changed ops; one more than are shown, if there are more."""
    outermost = _outermost(module, set(changed))
    lines = (
        line for op in outermost for line in listing(module, op, lambda op: trace.spelling(op, module.step))
    )
    for line in islice(lines, MOST_LINES + 1):
        yield "  " * line.depth + elide(line.text, LONGEST_LINE)


def _outermost(module: Module, ids: set[int]) -> Iterator[Op]:
    """Those of the ops that are not inside another of them, block by block, without walking the module."""
    blocks: dict[int, list[Op]] = {}
    for op in filter(None, map(module.find_op, ids)):
        if ids.isdisjoint(around.id for around in module.ancestors(op)):
            blocks.setdefault(op.parent, []).append(op)
    for block, ops in sorted(blocks.items()):
        yield from islice((op for op in module.ops_in(block) if op.id in ids), len(ops)) if ops[1:] else ops


def _colors(theme: Theme) -> str:
    names = ("background", "surface", "border", "text", "muted", "accent", "added", "erased")
    colors = {name: getattr(theme, name) for name in names} | {"highlight": theme.tint(theme.accent, 0.14)}
    return " ".join(
        [f"color-scheme: {theme.name};", *(f"--{name}: {color};" for name, color in colors.items())]
    )


def _text(text: str) -> str:
    return escape(printable(text))
