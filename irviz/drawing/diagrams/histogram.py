"""A constant's statistics. The histogram has the heat map's colours, so it is that map's legend too."""

from irviz.drawing.diagrams.builder import LINE, TEXT, DiagramBuilder
from irviz.drawing.shapes import Box, Drawing, Label, text_width
from irviz.drawing.theme import Theme, blend
from irviz.tensors.constants.statistics import Statistics
from irviz.tensors.elements import item_text
from irviz.text.wording import count_text, elide

_HEIGHT = 52
_COLUMN_GAP = 16
_MAX_NUMBER = 14


def heat_color(summary: Statistics, place: float, theme: Theme) -> str:
    """For a value `place` of the way from the minimum to the maximum: blue above zero, vermilion below."""
    least, greatest = summary.minimum or 0, summary.maximum or 0
    if scale := max(abs(least), abs(greatest)):
        least, greatest = least / scale, greatest / scale
    if least < 0 < greatest or least == greatest:
        strength = least + place * (greatest - least)
    else:
        strength = place if least >= 0 else place - 1
    return blend(theme.tint(theme.muted, 0.14), theme.accent if strength > 0 else theme.erased, abs(strength))


def draw_statistics(summary: Statistics, theme: Theme) -> Drawing:
    diagram = DiagramBuilder(theme)
    if len(summary.histogram) > 1:
        _draw_histogram(diagram, summary)
    column = (diagram.width - _COLUMN_GAP) / 2
    numbers = {"min": summary.minimum, "max": summary.maximum, "mean": summary.mean}
    counts = {"zeros": summary.zeros, "NaN": summary.nans, "inf": summary.infinities}
    for (name, number), (counted, count) in zip(numbers.items(), counts.items(), strict=True):
        _draw_entry(diagram, 0, column, name, "–" if number is None else item_text(number), theme.text)
        color = theme.modified if count and counted != "zeros" else theme.text
        _draw_entry(diagram, column + _COLUMN_GAP, column, counted, count_text(count), color)
        diagram.y += LINE
    return diagram.drawing("Statistics")


def _draw_histogram(diagram: DiagramBuilder, summary: Statistics) -> None:
    bins, tallest = len(summary.histogram), max(summary.histogram)
    width = diagram.width / bins
    for bin, count in enumerate(summary.histogram):
        color = heat_color(summary, bin / (bins - 1), diagram.theme)
        diagram.shapes.append(Box(bin * width, _HEIGHT + 3, width + 0.3, 5, color))
        if count:
            height = max(_HEIGHT * (count / tallest), 2)
            rim = blend(color, diagram.theme.text, 0.2)
            diagram.shapes.append(
                Box(bin * width + 1, _HEIGHT - height, width - 2, height, color, rim, 0.6, 1)
            )
    diagram.rule(_HEIGHT, diagram.theme.border)
    diagram.y = _HEIGHT + 14


def _draw_entry(diagram: DiagramBuilder, x: float, width: float, name: str, value: str, color: str) -> None:
    value = elide(value, _MAX_NUMBER)
    y, right = diagram.y + 12, x + width - text_width(value, TEXT)
    diagram.shapes += Label(x, y, name, TEXT, diagram.theme.muted), Label(right, y, value, TEXT, color, True)
