"""A computed value on a card: a few words beside its type, or a small grid of its elements under it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from irviz.drawing.shapes import Box, Label, Shape, text_width
from irviz.drawing.theme import Theme
from irviz.text.wording import elide

if TYPE_CHECKING:
    from irviz.evaluate.trace_values import Computed

SIZE, ROW_HEIGHT, CELL_PADDING, BLOCK_GAP = 9, 12.0, 3.0, 4.0
MOST_ROWS, MOST_COLUMNS = 8, 10
LONGEST_REASON, LONGEST_SUMMARY = 52, 22
DIGITS = 4
POISON = "✕"
_ORIGIN_HUES = (0, 5, 4, 3, 2, 7)
"""Neighbours differ most, and poison's violet is left out."""

Tone = Literal["plain", "poison", "differs", "muted"]
_Place = tuple[int, ...] | None
"""An index in some of the dimensions, or None for elements that are left out."""


class Cell(NamedTuple):
    x: float
    y: float
    width: float
    text: str
    tone: Tone
    origin: tuple[int, float] | None = None
    """As `Computed.origin_at` gives it."""


class Grid(NamedTuple):
    beside: str = ""
    """What follows the type."""
    tone: Tone = "plain"
    cells: tuple[Cell, ...] = ()
    width: float = 0.0
    height: float = 0.0


NO_GRID = Grid()


def grid_of(value: "Computed") -> Grid:
    if value.array is None:
        if value.is_expected:
            return Grid(f"({value.reason})", "muted")
        words = elide(value.reason, LONGEST_REASON)
        width = text_width(words, SIZE) + 2 * CELL_PADDING
        return Grid("= ?", "muted", (Cell(0, 0, width, words, "muted"),), width, ROW_HEIGHT + 2)
    remark = f" ({value.remark})" * bool(value.remark)
    differs_in_part = value.differs and value.changed is not None and not value.changed.all()
    if not differs_in_part and (whole := value.as_one(DIGITS)):
        return Grid(f"= {whole}{remark}", _tone(value, (0,) * len(value.array.shape), value.differs))
    shape = value.array.shape
    # Dimensions alternate between columns and rows from the last, so that a packed tensor shows its tiles.
    dims = [dim for dim, size in enumerate(shape) if size > 1]
    across, down = dims[::-2][::-1], dims[-2::-2][::-1]
    columns = _places([shape[dim] for dim in across], MOST_COLUMNS)
    rows = _places([shape[dim] for dim in down], MOST_ROWS)
    found: dict[tuple[int, int], tuple[str, Tone, tuple[int, float] | None]] = {}
    for (row, (outer, _)), (column, (inner, _)) in product(enumerate(rows), enumerate(columns)):
        if outer is None or inner is None:
            found[row, column] = "" if outer is inner else "⋮" if outer is None else "…", "muted", None
            continue
        known = dict(zip((*down, *across), (*outer, *inner), strict=True))
        index = tuple(known.get(dim, 0) for dim in range(len(shape)))
        tone = _tone(value, index, value.changed is not None and bool(value.changed[index]))
        text = POISON if value.array.mask[index] else value.text_at(index, DIGITS)
        found[row, column] = text, tone, value.origin_at(index)
    if any(origin is None and tone == "plain" for _, tone, origin in found.values()):
        # These were computed, so one that equals an input's element does so by chance.
        found = {place: (text, tone, None) for place, (text, tone, _) in found.items()}
    widest = text_width(max((text for text, *_ in found.values()), key=len), SIZE) + 2 * CELL_PADDING
    widths = [ROW_HEIGHT if place is None else max(widest, ROW_HEIGHT) for place, _ in columns]
    xs = _starts(widths, [is_apart for _, is_apart in columns])
    ys = _starts([ROW_HEIGHT] * len(rows), [is_apart for _, is_apart in rows])
    cells = tuple(Cell(xs[column], ys[row], widths[column], *cell) for (row, column), cell in found.items())
    is_hidden = value.differs and all(cell.tone != "differs" for cell in cells)
    beside = ("differs" * is_hidden + remark).strip()
    return Grid(beside, "differs" if is_hidden else "muted", cells, xs[-1], ys[-1] + 4)


def summary_of(value: "Computed") -> str:
    """For a chip, which has room for only the first elements."""
    if value.array is None:
        return "" if value.is_expected else "= ?"
    first = " ".join(value.first_texts(LONGEST_SUMMARY, DIGITS))
    return (
        "= "
        + elide(value.as_one(DIGITS) or first, LONGEST_SUMMARY)
        + f" ({value.remark})" * bool(value.remark)
    )


def _tone(value: "Computed", index: tuple[int, ...], differs: Any) -> Tone:
    array = value.array
    return "differs" if differs else "poison" if array and array.data.size and array.mask[index] else "plain"


def _places(sizes: Sequence[int], most: int) -> list[tuple[_Place, bool]]:
    """The rows or the columns that are shown of these dimensions, and whether each begins a block."""
    if not sizes:
        return [((), False)]
    *outer, size = sizes
    blocks = list(product(*(range(min(each, most)) for each in outer[-1:])))
    room = max(3 if len(blocks) == 3 else 2, most // size)
    is_cut = len(blocks) > room or any(each > most for each in outer) or len(outer) > 1
    blocks = blocks[:room]
    each = max(most // len(blocks), 3)
    ends = 1 if each <= 5 else (each - 1) // 2
    inner = list(range(size)) if size <= each else [*range(each - 1 - ends), None, *range(size - ends, size)]
    further = (0,) * len(outer[:-1])
    places: list[tuple[_Place, bool]] = [
        (None if index is None else (*further, *block, index), index == 0 and any(block))
        for block in blocks
        for index in inner
    ]
    return [*places, (None, True)] if is_cut else places


def _starts(lengths: Sequence[float], are_apart: Sequence[bool]) -> list[float]:
    """Of each, then the end of the last."""
    gaps = [BLOCK_GAP * is_apart for is_apart in (*are_apart[1:], False)]
    return list(accumulate(map(sum, zip(lengths, gaps, strict=True)), initial=0.0))


def tone_color(theme: Theme, tone: Tone) -> str:
    return {"plain": theme.text, "poison": theme.hues[1], "differs": theme.erased, "muted": theme.muted}[tone]


def draw_cells(grid: Grid, x: float, y: float, theme: Theme) -> Iterator[Shape]:
    for left, top, width, text, tone, origin in grid.cells:
        color = tone_color(theme, tone)
        if tone != "muted":
            fill = theme.tint(color, 0.06 if tone == "plain" else 0.16)
            if origin:
                hue = theme.hues[_ORIGIN_HUES[origin[0] % len(_ORIGIN_HUES)]]
                fill = theme.tint(hue, round(0.18 + 0.36 * origin[1], 2))
            stroke = color if tone == "differs" else None
            yield Box(
                x + left, y + top, width - 1, ROW_HEIGHT - 1, fill, stroke, 1.0, 1.5, kind=f"cell {tone}"
            )
        if text:
            start = x + left + width - CELL_PADDING - text_width(text, SIZE)
            yield Label(start, y + top + 8.5, text, SIZE, color, tone == "differs", "element")
