"""What the API's objects show in a notebook. A cell's output is saved with it, so each is kept small."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice
from typing import TypeVar

from irviz.api.exports import Subject
from irviz.drawing.shapes import printable
from irviz.engines.custom_syntax import spell_spans
from irviz.export.figures import Figure
from irviz.export.request import Request
from irviz.export.writing import encode
from irviz.progress import Progress

T = TypeVar("T")

MOST_OPS = 300
"""In a graph that is drawn."""
MOST_STEPS, MOST_OPS_OF_PAGE = 200, 3_000
"""In a stepping page, which also holds the whole IR."""
WHOLE_PAGE = "<code>trace.export('steps.html')</code> writes a page with all of them."
_ROWS = 12


def is_large(ops: Iterable[object], most: int = MOST_OPS) -> bool:
    return any(True for _ in islice(ops, most, None))


def picture(figure: Figure) -> str:
    return encode([figure], Request(), Progress()).decode()


def page(subject: Subject, steps: Sequence[int]) -> str:
    """In a frame of its own, so that its styles, keys and script stay out of the notebook."""
    request = subject.request(",".join(map(str, steps[:MOST_STEPS])), {}, "html")
    figures = subject.figures(request)
    spell_spans(figure[:3] for figure in figures)
    html = encode(figures, request, Progress()).decode()
    frame = (
        f'<iframe title="irviz steps" sandbox="allow-scripts" srcdoc="{escape(html)}" '
        'style="width: 100%; height: 720px; border: 1px solid #8884; resize: vertical"></iframe>'
    )
    note = f"<p>These are the first {MOST_STEPS} of {len(steps):,} steps. {WHOLE_PAGE}</p>"
    return note * (len(steps) > MOST_STEPS) + frame


def ends(rows: Sequence[T], tail: int = 3) -> list[T | None]:
    """The first and last rows of a long list, with None for those between."""
    return list(rows) if len(rows) <= _ROWS + 1 else [*rows[: _ROWS - tail], None, *rows[len(rows) - tail :]]


def table(heading: str, columns: Sequence[str], rows: Iterable[Sequence[object] | None]) -> str:
    def row(cells: Sequence[object], tag: str) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else printable(str(cell)) for cell in cells)
        return "".join(f'<{tag} style="text-align: left">{escape(text)}</{tag}>' for text in texts)

    lines = [row(columns, "th"), *(row(cells or ["…"], "td") for cells in rows)]
    # Jupyter would read a name's dollar signs as TeX.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(printable(heading))}</p>'
        f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table></div>"
    )
