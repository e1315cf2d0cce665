"""Figures as the frames of a page, and the list that leads to them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePath

from irviz.drawing.diagrams import step_diagrams
from irviz.drawing.shapes import printable
from irviz.export import limits
from irviz.export.figures import Figure, draw
from irviz.export.page import data
from irviz.export.page.states import StateWriter
from irviz.ir.symbols import enclosing_function
from irviz.progress import Progress
from irviz.text.wording import counted
from irviz.trace import Recipe, Trace
from irviz.trace.paths import without_folders
from irviz.trace.step_tree import FEW_STEPS, PassRow, Row, TreeBuilder
from irviz.trace.step_words import qualifiers, row_words, step_name, subject
from irviz.trace.trace import module_name, tally
from irviz.trace.unshown import of_last_pass, unshown_runs

MOST_DRAWN_OPS = 30_000
"""A browser takes many seconds over the graph of a larger input or result, so the page has only its text."""


def to_page(figures: Sequence[Figure], progress: Progress) -> str:
    limits.check_page(len(figures), 0)
    trace, view, count = figures[0].trace, figures[0].view, figures[0].module[1]
    groups = [list(group) for _, group in groupby(figures, lambda figure: figure.module)]
    page = data.PageWriter(view.theme)
    modules = [_module(own, len(groups) > 1, page, progress) for own in groups]
    share = f"{len(groups)} of " * (len(groups) < count)
    which = f"{share}{count} modules" if groups[1:] else f"module {figures[0].module[0]} of {count}"
    recipe = trace.recipe or Recipe("")
    run = [*(PurePath(each).name for each in recipe.patterns), recipe.pipeline]
    subtitle = " · ".join(filter(None, [which * (count > 1), *run, trace.engine * (not trace.command)]))
    html = page.html(printable(view.title or PurePath(trace.source.file).name), words(subtitle), modules)
    limits.check_page(len(figures), len(html))
    return html


def _module(
    figures: list[Figure], has_others: bool, page: data.PageWriter, progress: Progress
) -> data.Module:
    trace, number = figures[0].trace, figures[0].module[0]
    address, end, error = f"module-{number}-" * has_others, len(trace.steps), _error(trace)
    steps = sorted((figure for figure in figures if figure.last), key=lambda figure: figure.last)
    states = StateWriter(trace, page, progress)
    for step in sorted({end, *(step for figure in steps for step in _span(figure))}):
        progress.report(f"writing the text of step {step:,} of {end:,}")
        states.add(step)

    start = _whole(figures, 0) if figures[0].last else figures[0]
    frames = [state_frame(start, f"{address}step-0", "Input", page, progress)]
    for index, figure in enumerate(steps, 1):
        progress.report(f"drawing step {index:,} of {len(steps):,}")
        frames.append(step_frame(figure, f"{address}step-{figure.last}", page, progress))
    rows = [data.Row("frame", frame=0), *_rows(trace, {each.last: n for n, each in enumerate(steps, 1)})]
    if end:
        title = "Where it stopped" if error else "Result"
        rows.append(data.Row("frame", frame=len(frames)))
        frames.append(state_frame(_whole(figures, end), f"{address}result", title, page, progress))
    return data.Module(printable(f"Module {number} · {module_name(trace)}"), error, states.ir, frames, rows)


def _span(figure: Figure) -> tuple[int, int]:
    """Beside the graph of a single step, too, the text shows what the step changed."""
    return min(figure.first, figure.last - 1), figure.last


def _whole(figures: list[Figure], step: int) -> Figure:
    """The graph of the function that all the figures are in, or else of the module."""
    trace, view = figures[0].trace, figures[0].view
    is_shared = len({each.view.scope for each in figures}) == 1 and trace.at(step).find_op(view.scope)
    return Figure(trace, step, step, replace(view, only=None, scope=view.scope if is_shared else 0))


def picture_of(figure: Figure, page: data.PageWriter, progress: Progress) -> int:
    """Without a caption, since the page has its own."""
    return page.picture(draw(figure.with_view(title=""), progress))


def state_frame(
    figure: Figure, address: str, title: str, page: data.PageWriter, progress: Progress
) -> data.Frame:
    progress.report(f"drawing the {'result' if figure.last else 'input'}")
    trace, step, view = figure.trace, figure.last, figure.view
    module, count = trace.at(step), trace.history.op_count(step)
    drawn = sum(1 for _ in module.nested_ids(module.find_op(view.scope) or module.root))
    is_small = view.only is not None or figure.diagram or drawn <= MOST_DRAWN_OPS
    # The last projection of a conversion that finished is the live IR.
    doubts = qualifiers(trace.steps.summary(step)) if step else []
    when = f"after step {step:,}" if step else "before any step" if trace.steps else ""
    return data.Frame(
        address,
        step,
        step,
        title,
        " · ".join(filter(None, [when, counted(count, "op")])),
        picture_of(figure, page, progress) if is_small else None,
        "result" if step else "input",
        qualifiers=[each for each in doubts if each[0] != "projected" or _error(trace)],
        findings=[] if step else _findings(trace, -1, 0) + _input_errors(trace),
    )


def step_frame(figure: Figure, address: str, page: data.PageWriter, progress: Progress) -> data.Frame:
    trace, (first, last) = figure.trace, _span(figure)
    step, changes = trace.steps.summary(last), trace.changes(first, last)
    passes = words(", ".join(dict.fromkeys(map(trace.pass_name, trace.steps.summaries(first, last)))))
    counts, picture = tally(changes) or "no change", picture_of(figure, page, progress)
    frame = data.Frame(address, first, last, passes, "", picture, "pass", pass_name=passes)
    frame.changes, frame.qualifiers, frame.findings = changes, qualifiers(step), _findings(trace, first, last)
    diagrams = step_diagrams(trace, first, last, page.theme, names=figure.view.sides)
    frame.diagrams = tuple(map(page.picture, diagrams))
    if last > first + 1:
        frame.name = f"steps {first + 1:,} to {last:,}"
        frame.subtitle = f"{frame.name} · {counts}"
        return frame
    frame.kind, frame.title, frame.cause = step.kind, words(step.caption), step.cause
    frame.subtitle = f"step {last} · {passes} · {counts}"
    frame.name = words(step_name(trace, step))
    frame.op, frame.value = map(printable, subject(trace, step))
    module = trace.at(first if trace.at(first).find_op(step.root) else last)
    if root := module.find_op(step.root):
        function = enclosing_function(module, root)
        frame.function = printable(function.symbol or "") if function else ""
        frame.root = root.id if frame.op else 0
    for old, new in trace.step(last).replaced:
        if (went := trace.at(first).defining_op(old)) and (came := trace.at(last).defining_op(new)):
            frame.successors[went.id] = came.id
    return frame


def _rows(trace: Trace, frames: dict[int, int]) -> Iterator[data.Row]:
    """The window's list, of the steps that have frames."""
    is_stopped = _error(trace) and len(trace.passes) - 1 not in unshown_runs(trace)

    def convert(row: Row) -> data.Row:
        children = list(map(convert, row.children))
        if row.kind == "step":
            return data.Row("frame", frame=frames[row.last], children=children)
        name, note, target = row_words(trace, row, "stopped" if is_stopped else "")
        made = data.Row("bundle", words(name), note, target=printable(target), children=children)
        if row.kind == "run":
            made.kind, made.unfolded = "run", len(frames) <= FEW_STEPS
        elif isinstance(row, PassRow):
            made.kind, made.depth, made.unfolded = "pass" if row.count else "idle", row.depth, bool(row.count)
            if row.count and not children:  # the whole pass is one step
                made.frame = frames[row.last]
        return made

    has_all = len(frames) == len(trace.steps)
    tree = TreeBuilder(trace, None if has_all else lambda _, step: step.number in frames).build()
    return map(convert, tree.roots[1:])


def _input_errors(trace: Trace) -> list[tuple[str, str]]:
    """What was not read is missing from the page. If a run failed, its own error says so."""
    errors = (each for each in trace.problems if each.severity == "error" and not trace.error)
    return [(f"line {each.line}" if each.line else "error", words(each.message)) for each in errors]


def _findings(trace: Trace, first: int, last: int) -> list[tuple[str, str]]:
    return [(each.kind, words(each.message)) for each in trace.findings if first < each.step <= last]


def _error(trace: Trace) -> str:
    stop = trace.error or next(
        (each.message for each in trace.findings if each.message.startswith("stopped at")), ""
    )
    return words(stop or (of_last_pass(trace.passes[-1]).message if unshown_runs(trace) else ""))


def words(text: str) -> str:
    """The page is for other people, and the folders are the author's own business."""
    return printable(without_folders(text))
