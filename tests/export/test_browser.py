import numpy as np
import pytest
from PIL import Image

from irviz.drawing.view import View
from tests.export.helpers import (
    chromium,
    concat_trace,
    evaluate,
    needs_chromium,
    step_figures,
    write,
)

pytestmark = needs_chromium


def export(trace, path, steps, **options):
    return write(step_figures(trace, steps, View(cropped=True)), path, **options)[0]


def test_svg_looks_the_same_in_a_browser_as_in_qt(tmp_path):
    qt = Image.open(export(concat_trace(), tmp_path / "qt.png", [1], scale=2)).convert("L")
    svg = export(concat_trace(), tmp_path / "step.svg", [1], scale=2)
    chromium(svg, f"--screenshot={tmp_path / 'browser.png'}", f"--window-size={qt.width},{qt.height + 200}")
    browser = Image.open(tmp_path / "browser.png").convert("L").crop((0, 0, *qt.size))
    # In patches of about one letter: antialiasing evens out, and a missing or shifted label does not.
    one, other = (np.asarray(image.reduce(12), int) for image in (qt, browser))
    assert np.abs(one - other).max() < 32
    assert np.abs(one - np.roll(other, 1, axis=1)).max() > 64


def test_svg_labels_keep_their_width_in_any_font(tmp_path):
    svg = export(concat_trace(), tmp_path / "step.svg", [1]).read_text()
    page = tmp_path / "page.html"
    page.write_text(f"<meta charset=utf-8><style>text {{ font-family: serif }}</style>{svg}")
    widths = evaluate(
        page,
        """
        const wanted = (text) => text.textContent.length * text.getAttribute("font-size") * 0.6;
        const words = [...document.querySelectorAll("text")].filter((text) => text.textContent.length > 1);
        return words.map((text) => [text.getBBox().width, wanted(text)]);
        """,
    )
    assert len(widths) > 20
    assert [actual for actual, _ in widths] == pytest.approx([wanted for _, wanted in widths], abs=2.5)
