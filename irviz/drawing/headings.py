"""The words of an exported picture: its title, the facts and doubts about its steps, and remarks."""

import re
from collections.abc import Sequence
from textwrap import wrap

from irviz.drawing.picture_layout import EDGE, MARGIN, room_of
from irviz.drawing.shapes import ADVANCE, Drawing, Label, Shape, stacked, text_width
from irviz.drawing.view import View
from irviz.text.wording import elide
from irviz.trace import Trace
from irviz.trace.paths import without_folders
from irviz.trace.trace import tally

CAPTION_SIZE, TEXT_SIZE = 15, 11
LONGEST_CAPTION = 110


def captioned(trace: Trace, first: int, last: int, parts: Sequence[Drawing], view: View) -> Drawing:
    """The parts one above the other, under a heading that names the steps."""
    counts = tally(trace.changes(first, last)) or "no change"
    passes = ", ".join(dict.fromkeys(map(trace.pass_name, trace.steps.summaries(first, last))))
    if last == first + 1:
        own, facts = trace.caption(last), [f"step {last}", passes, counts]
        doubts = doubts_about(trace, last, [last])
    else:
        own, facts = passes, [f"steps {first + 1} to {last}", counts]
        doubts = doubts_about(trace, last, [first, last])
    own = without_folders(own)
    title = own if view.title is None else view.title
    words = doubts if view.plain or not title else [*[own] * (title != own), *facts, *doubts]
    top = heading(title, without_folders(" · ".join(words)), view)
    return whole_picture([top, *parts], view, title or own)


def doubts_about(trace: Trace, step: int, shown: Sequence[int]) -> list[str]:
    """Why a picture of a step may not be the compiler's own IR. No style leaves these out.

    `shown` are the steps whose IR is drawn.
    """
    summary = trace.steps.summary(step)
    is_exact = all(trace.steps.summary(each).exact for each in shown if each)
    return ["projected"] * summary.projected + ["inferred"] * summary.inferred + ["inexact"] * (not is_exact)


def whole_picture(parts: Sequence[Drawing], view: View, title: str) -> Drawing:
    """The parts one below the other, on the theme's background."""
    whole = stacked(parts, EDGE - MARGIN if view.width else 0)
    return Drawing(view.width or whole.width, whole.height, whole.shapes, view.theme.background, title)


def titled(drawing: Drawing, view: View) -> Drawing:
    """A whole picture under the view's title, if it has one."""
    if not view.title:
        return drawing
    top = whole_picture([heading(view.title, "", view)], view, view.title)
    whole = stacked([top._replace(height=top.height - EDGE), drawing])
    return whole._replace(background=drawing.background, title=view.title)


def heading(title: str, subtitle: str, view: View) -> Drawing:
    shapes: list[Shape] = []
    y = (EDGE if view.width else MARGIN) - 9
    for text, size, color, pitch, kind in (
        (title, CAPTION_SIZE, view.theme.text, 19, "title"),
        (subtitle, TEXT_SIZE, view.theme.muted, 15, "subtitle"),
    ):
        for number, line in enumerate(_lines(text, size, view, is_whole=text == view.title)):
            y += pitch if number else 19
            shapes.append(Label(MARGIN, y, line, size, color, kind == "title", kind))
    return Drawing(_extent(shapes), y + 11 + 4 * (not subtitle) if shapes else EDGE, shapes)


def remark(text: str, color: str, view: View) -> Drawing:
    lines = enumerate(_lines(text, TEXT_SIZE, view))
    shapes: list[Shape] = [
        Label(MARGIN, 8 + 15 * row, line, TEXT_SIZE, color, kind="note") for row, line in lines
    ]
    return Drawing(_extent(shapes), 7 + 15 * len(shapes) if shapes else 0, shapes)


def _lines(text: str, size: float, view: View, is_whole: bool = False) -> list[str]:
    text = text if is_whole else elide(text, LONGEST_CAPTION)
    columns = int(min(room_of(view) / (size * ADVANCE), LONGEST_CAPTION))
    # A pattern's name that is longer than a line is broken between its words.
    pieces = re.compile(rf".{{1,{columns}}}(?=[A-Z]|$)|.{{1,{columns}}}")
    text = re.sub(rf"\S{{{columns + 1},}}", lambda word: " ".join(pieces.findall(word[0])), text)
    return wrap(text, columns, break_on_hyphens=False)


def _extent(shapes: Sequence[Shape]) -> float:
    ends = (each.x + text_width(each.text, each.size) for each in shapes if isinstance(each, Label))
    return max(ends, default=MARGIN) + MARGIN
