import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PySide6.QtGui import QImage, QPainter

from irviz.drawing.shapes import Box, Drawing, Label, Line, text_width
from irviz.export import painting
from irviz.export.png_and_pdf import to_image, to_rgba
from irviz.export.svg import to_svg
from tests.export.helpers import svg_texts


def painted(*shapes, scale=1):
    image = to_image(Drawing(700, 40, list(shapes), "#ffffff"), scale)
    return np.frombuffer(to_rgba(image), np.uint8).reshape(image.height(), image.width(), 4)


def right_edge(label, scale=1):
    return np.flatnonzero((painted(label, scale=scale)[..., 0] < 160).any(axis=0))[-1] / scale


@pytest.mark.parametrize("size", [9, 10.5, 15])
@pytest.mark.parametrize("bold", [False, True])
@pytest.mark.parametrize("scale", [1, 2.5])
def test_a_long_label_ends_where_layout_expects(size, bold, scale):
    label = Label(10, 25, "M×" * 35 + "M", size, "#000000", bold)
    assert right_edge(label, scale) == pytest.approx(10 + text_width(label.text, size), abs=2.5)


def test_labels_keep_their_width_in_a_font_of_another_advance(monkeypatch):
    monkeypatch.setattr(painting, "FONT_FAMILIES", ("DejaVu Serif",))
    label = Label(10, 25, "W" * 50 + "M", 13, "#000000")
    with ThreadPoolExecutor(1) as pool:  # a new thread has chosen no fonts yet
        edge = pool.submit(right_edge, label).result()
    assert edge == pytest.approx(10 + text_width(label.text, 13), abs=2.5)


def test_fills_strokes_and_dashes():
    pixels = painted(
        Box(0, 0, 20, 20, fill="#ff0000"),
        Box(30, 4, 20, 20, stroke="#0000ff", line_width=2),
        Line(((60, 0), (90, 0), (60, 30)), None, fill="#00ff00"),
        Line(((100, 10), (180, 10)), "#000000", 2, dashed=True),
    )
    assert pixels[10, [10, 30, 40, 65], :3].tolist() == [[255, 0, 0], [0, 0, 255], [255] * 3, [0, 255, 0]]
    assert pixels[10, 100:116, 0].tolist() == ([0] * 5 + [255] * 3) * 2


def test_the_painter_is_left_as_it_was():
    image = QImage(9, 9, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        before = painter.pen(), painter.brush(), painter.font(), painter.transform()
        painting.paint(painter, [Box(0, 0, 5, 5, "#ff0000", "#00ff00"), Label(1, 1, "漢", 30, "#123456")])
        assert (painter.pen(), painter.brush(), painter.font(), painter.transform()) == before


def test_any_text_makes_well_formed_svg_of_the_same_length():
    generator = random.Random(1)
    pieces = [
        "<",
        ">",
        "&",
        '"',
        "'",
        "]]>",
        "&amp;",
        "\0",
        "\x1b",
        "\n",
        "\udc80",
        "\uffff",
        "\u202e",
        "×",
        " ",
    ]
    texts = ["a" + "".join(generator.choices(pieces, k=8)) for _ in range(200)]
    svg = to_svg(Drawing(9, 9, [Label(0, 0, text, 9, "#000000") for text in texts], title=texts[0])).encode()
    for text, shown in zip(texts, svg_texts(svg), strict=True):
        assert all(a == b for a, b in zip(text, shown, strict=True) if a.isprintable())
