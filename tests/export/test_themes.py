"""One picture on light and dark pages, and the same bytes each time."""

import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QHashSeed

from irviz.drawing.shapes import Label, text_width
from irviz.drawing.theme import AUTO, DARK, LIGHT
from irviz.drawing.view import View
from irviz.export.figures import compose
from irviz.export.png_and_pdf import to_image, to_pdf, to_rgba
from irviz.export.request import Request
from irviz.export.svg import StyleSheet, to_svg
from irviz.progress import Progress
from tests.export.helpers import chromium, concat_trace, needs_chromium, needs_poppler, step_figures


def drawn(theme=LIGHT, transparent=False):
    figures = step_figures(concat_trace(), [1], View(theme=theme, width=400))
    return compose(figures, Request(transparent=transparent), Progress(), pytest.fail)


@needs_chromium
def test_one_svg_looks_as_the_light_one_on_a_light_page_and_as_the_dark_one_on_a_dark_page(tmp_path):
    auto, sheet = drawn(AUTO), StyleSheet()
    for theme in LIGHT, DARK, AUTO:
        (tmp_path / f"{theme.name}.svg").write_text(to_svg(drawn(theme)))
    ways = [
        "<img src=auto.svg>",
        to_svg(auto),
        to_svg(auto, sheet=sheet).replace('class="irviz"', 'class="irviz shared"'),
    ]
    rows = "".join(
        f'<div style="color-scheme:{name}"><img src={name}.svg>{"".join(ways)}</div>'
        for name in ("light", "dark")
    )
    width, height = 400, 12 * (int(auto.height) // 12 + 1)
    css = f"body{{margin:0}} div{{display:flex;align-items:start;height:{height}px}}"
    page = tmp_path / "page.html"
    page.write_text(
        f"<meta charset=utf-8><style>{css}{sheet.css().replace('.irviz', '.shared')}</style>{rows}"
    )
    chromium(
        page,
        "--disable-lcd-text",
        f"--screenshot={tmp_path / 'page.png'}",
        f"--window-size={4 * width},{2 * height + 200}",
    )
    shot = Image.open(tmp_path / "page.png").convert("RGB")
    light, dark = (
        [
            np.asarray(shot.crop((x, y, x + width, y + height - 14)).reduce(12), int)
            for x in range(0, 4 * width, width)
        ]
        for y in (0, height)
    )
    assert light[0].mean() > 200 and dark[0].mean() < 60
    for fixed, *others in light, dark:
        assert max(np.abs(fixed - other).max() for other in others) < 20


def test_a_viewer_without_css_gets_the_light_colours():
    def bare(theme):
        return re.sub(r'<style>.*</style>\n| class="[^"]*"', "", to_svg(drawn(theme)), flags=re.DOTALL)

    assert bare(AUTO) == bare(LIGHT)


def test_elements_have_classes_that_say_what_they_are():
    elements = list(ElementTree.fromstring(to_svg(drawn())))

    def having(*names):
        return [
            each
            for each in elements
            if {f"ir-{name}" for name in names} <= set(each.get("class", "").split())
        ]

    assert [len(having("op", mark)) for mark in ("erased", "added")] == [1, 1]
    assert "concat" in [each.text for each in having("name")]
    assert "".join(each.text for each in having("title")).startswith("ConsecutiveConcat")
    assert [each.text for each in having("side")] == ["Before", "After"]
    assert having("wire") and having("legend") and len(having("background")) == 1


@pytest.mark.parametrize(("theme", "page"), [(LIGHT, LIGHT.text), (DARK, DARK.text)], ids=["light", "dark"])
def test_every_label_of_a_transparent_picture_can_be_read_on_a_page_of_the_texts_colour(theme, page):
    drawing = drawn(theme, transparent=True)
    image = to_image(drawing, 2)
    ink = Image.frombytes("RGBA", (image.width(), image.height()), to_rgba(image))
    assert (np.asarray(ink)[..., 3] == 0).mean() > 0.5
    seen = Image.alpha_composite(Image.new("RGBA", ink.size, page), ink).convert("L")
    for x, y, text, size, *_ in (shape for shape in drawing.shapes if isinstance(shape, Label)):
        low, high = seen.crop(
            (2 * x, 2 * (y - size * 0.7), 2 * (x + text_width(text, size)), 2 * y)
        ).getextrema()
        assert high - low > 70, text


@needs_poppler
def test_a_pdf_repeats_byte_for_byte_and_has_no_date(tmp_path):
    pdf = to_pdf(drawn())
    for _ in range(8):
        QHashSeed.resetRandomGlobalSeed()  # as in another process
        assert pdf == to_pdf(drawn())
    assert not re.search(rb"Date[ =]", pdf)
    assert re.search(rb"/ID.*", pdf)[0] != re.search(rb"/ID.*", to_pdf(drawn(DARK)))[0]
    (path := tmp_path / "a.pdf").write_bytes(pdf)
    done = subprocess.run(["pdfinfo", path], capture_output=True, text=True, check=True)
    assert done.stderr == "" and "ConsecutiveConcat" in done.stdout
