"""Two runs' differences as a page for a review."""

from collections.abc import Sequence
from pathlib import Path, PurePath

from irviz.drawing.shapes import printable
from irviz.drawing.theme import AUTO
from irviz.drawing.view import View
from irviz.errors import UsageError
from irviz.export import limits
from irviz.export.choosing import change_figure
from irviz.export.figures import Figure
from irviz.export.page import data
from irviz.export.page.states import StateWriter
from irviz.export.page.steps import picture_of, state_frame, step_frame, words
from irviz.export.request import FilePath
from irviz.export.writing import write_files
from irviz.progress import Progress
from irviz.trace.difference import ModuleDifference
from irviz.trace.step_words import without_namespaces


def check_name(path: FilePath) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UsageError("a comparison is written as a page; end the name with .html", str(path))


def write_review(
    path: FilePath,
    file: str,
    names: tuple[str, str],
    summary: list[str],
    differences: Sequence[ModuleDifference],
    progress: Progress,
) -> None:
    check_name(path)
    page, view = data.PageWriter(AUTO), View(theme=AUTO, sides=(words(names[0]), words(names[1])))
    summary = list(map(words, summary))
    modules = [_summary(summary), *(_module(each, view, page, progress) for each in differences)]
    subtitle = f"{view.sides[0]} → {view.sides[1]} · {summary[0]}"
    html = page.html(printable(PurePath(file).name), subtitle, modules)
    limits.check_page(len(modules), len(html))
    write_files([(Path(path), html.encode())])


def _summary(lines: list[str]) -> data.Module:
    frame = data.Frame("summary", 0, 0, lines[0], "", None, "summary", sentences=lines[1:])
    return data.Module("", "", data.Ir(), [frame], [data.Row("frame", "Summary", frame=0)])


def _module(
    difference: ModuleDifference, view: View, page: data.PageWriter, progress: Progress
) -> data.Module:
    progress.report(f"drawing {difference.title}")
    results, address = difference.results, f"module-{difference.number}{'-gone' * difference.is_gone}"
    states = StateWriter(results, page, progress)
    states.add(end := len(results.steps))
    if end:
        frame = step_frame(change_figure(results, 0, 1, view), address, page, progress)
    else:
        frame = state_frame(Figure(results, 0, 0, view), address, "", page, progress)
    frame.kind, frame.title, frame.subtitle = "difference", printable(difference.title), ""
    frame.op, frame.pass_name, frame.qualifiers = "", "", []
    frame.name, frame.function = printable(difference.name), printable(difference.name.removeprefix("@"))
    frame.findings, frame.sentences = [], list(map(words, difference.sentences))
    frame.blame = [{op: words(text) for op, text in side.items()} for side in difference.blame]
    frames, rows = [frame], []
    for side, run, step in difference.partings:
        name, shown = view.sides[side], side * end
        picture = picture_of(change_figure(run, step - 1, step, View(theme=view.theme)), page, progress)
        where = f"step {step:,} of {name}, where the runs part. The text is that run's result"
        caption = words(run.caption(step))
        rows.append(data.Row("frame", f"{name}: {without_namespaces(caption)}", frame=len(frames)))
        frames.append(
            data.Frame(f"{address}-run-{side + 1}", shown, shown, caption, where, picture, "parting")
        )
    row = data.Row("frame", frame.name, "stopped" * bool(difference.stops), 0, rows)
    error = words(" ".join(difference.stops))
    return data.Module(frame.title, error, states.ir, frames, [row], view.sides)
