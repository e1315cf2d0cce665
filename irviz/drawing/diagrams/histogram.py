"""A constant's statistics. The histogram has the heat map's colours, so it is that map's legend too."""

from irviz.drawing.diagrams.sheet import LINE, TEXT, Sheet
from irviz.drawing.shapes import Box, Drawing, Label, Line, text_width
from irviz.drawing.theme import Theme, blend
from irviz.tensors.constants.statistics import Statistics
from irviz.tensors.elements import item_text
from irviz.tensors.shapes import count_text, elide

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
    sheet = Sheet(theme)
    if len(summary.histogram) > 1:
        _draw_histogram(sheet, summary)
    column = (sheet.width - _COLUMN_GAP) / 2
    numbers = {"min": summary.minimum, "max": summary.maximum, "mean": summary.mean}
    counts = {"zeros": summary.zeros, "NaN": summary.nans, "inf": summary.infinities}
    for (name, number), (counted, count) in zip(numbers.items(), counts.items(), strict=True):
        _draw_entry(sheet, 0, column, name, "–" if number is None else item_text(number), theme.text)
        color = theme.modified if count and counted != "zeros" else theme.text
        _draw_entry(sheet, column + _COLUMN_GAP, column, counted, count_text(count), color)
        sheet.y += LINE
    return sheet.drawing("Statistics")


def _draw_histogram(sheet: Sheet, summary: Statistics) -> None:
    bins, tallest = len(summary.histogram), max(summary.histogram)
    width = sheet.width / bins
    for bin, count in enumerate(summary.histogram):
        color = heat_color(summary, bin / (bins - 1), sheet.theme)
        sheet.shapes.append(Box(bin * width, _HEIGHT + 3, width + 0.3, 5, color))
        if count:
            height = max(_HEIGHT * (count / tallest), 2)
            rim = blend(color, sheet.theme.text, 0.2)
            sheet.shapes.append(Box(bin * width + 1, _HEIGHT - height, width - 2, height, color, rim, 0.6, 1))
    sheet.shapes.append(Line(((0, _HEIGHT), (sheet.width, _HEIGHT)), sheet.theme.border))
    sheet.y = _HEIGHT + 14


def _draw_entry(sheet: Sheet, x: float, width: float, name: str, value: str, color: str) -> None:
    value = elide(value, _MAX_NUMBER)
    sheet.shapes.append(Label(x, sheet.y + 12, name, TEXT, sheet.theme.muted))
    sheet.shapes.append(Label(x + width - text_width(value, TEXT), sheet.y + 12, value, TEXT, color, True))
