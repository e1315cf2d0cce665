import math
import sys

import pytest
from PIL import Image

from irviz.drawing.shapes import Drawing
from irviz.drawing.view import View
from irviz.errors import Cancelled, IrvizError, UsageError
from irviz.export import limits
from irviz.export.figures import draw
from irviz.export.request import FORMATS, Request
from irviz.export.writing import encode_drawing
from irviz.progress import Progress
from tests.export.helpers import concat_trace, recorded, step_figures, svg_texts, write


def figures(*steps):
    return step_figures(concat_trace(), steps, View(cropped=True))


def test_numbered_files_sort_in_step_order(tmp_path):
    dead = "".join(f"%dead{n} = arith.muli %x, %x : i32\n" for n in range(10))
    trace = recorded(f"func.func @f(%x: i32) {{\n{dead}return\n}}")
    written = write(step_figures(trace, [9, 10], View()), tmp_path / "a.svg")
    assert [path.name for path in written] == ["a-09.svg", "a-10.svg"]
    assert sorted(tmp_path.iterdir()) == written
    assert any(text.startswith("step 10 ") for text in svg_texts(written[1].read_bytes()))


def test_stacked_steps_are_as_tall_as_all_together(tmp_path):
    [path] = write(figures(1, 2), tmp_path / "a.png", scale=1, stack=True)
    assert Image.open(path).height == math.ceil(sum(draw(figure).height for figure in figures(1, 2)))


def test_a_step_is_drawn_in_the_function_that_it_changed():
    trace = recorded("""
        func.func @idle() { return }
        func.func @busy(%x: i32) {
          %dead = arith.muli %x, %x : i32
          return
        }""")
    [figure] = step_figures(trace, [1], View())
    assert trace.at(1).op(figure.view.scope).symbol == "busy"


@pytest.mark.parametrize(
    ("name", "height", "scale", "advice"),
    [
        ("a.png", 20_000, 2, "scale of at most 1.63, export as SVG"),
        ("a.png", 500_000, None, "image. Export as SVG, or draw less"),
        ("a.pdf", 40_000, None, "PDF page. Use a scale of at most 0.48"),
    ],
)
def test_too_large_a_picture_is_refused_with_advice(name, height, scale, advice):
    with pytest.raises(IrvizError, match=advice):
        encode_drawing(Drawing(10, height, []), name.partition(".")[2], scale)


@pytest.mark.parametrize(("scale", "pixels"), [(1.63, 32_600), (None, 20_000)])
def test_the_advised_and_the_automatic_scale_fit(tmp_path, scale, pixels):
    (tmp_path / "a.png").write_bytes(encode_drawing(Drawing(10, 20_000, [], "#102030"), "png", scale))
    image = Image.open(tmp_path / "a.png")
    assert image.height == pytest.approx(pixels, abs=1)


@pytest.mark.parametrize(
    ("name", "limit", "advice"),
    [
        ("a.gif", "MAX_GIF_PIXELS", "Take fewer steps"),
        ("a.html", "MAX_PAGE_STEPS", ".irtrace"),
        ("a.html", "MAX_PAGE_BYTES", ".irtrace"),
    ],
)
def test_too_long_a_sequence_is_refused_with_advice(tmp_path, monkeypatch, name, limit, advice):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(IrvizError, match=advice):
        write(figures(1, 2), tmp_path / name)


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch, format):
    def write_half(path, data):
        with path.open("wb") as file:
            file.write(data[: len(data) // 2])
        raise OSError(28, "No space left on device")

    path = tmp_path / f"a.{format}"
    path.write_text("old")
    monkeypatch.setattr(type(path), "write_bytes", write_half)
    with pytest.raises(IrvizError, match="No space left"):
        write(figures(2), path)
    assert {each: each.read_text() for each in tmp_path.iterdir()} == {path: "old"}


def test_cancelling_a_range_replaces_none_of_its_files(tmp_path):
    (tmp_path / "a-1.svg").write_text("old")
    progress = Progress(lambda message: progress.cancel() if "a-3" in message else None)
    with pytest.raises(Cancelled):
        write(figures(1, 2, 3), tmp_path / "a.svg", progress)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("options", [{"scale": 0}, {"scale": -1}, {"scale": math.nan}, {"seconds": 0}])
def test_senseless_options_are_refused(options):
    with pytest.raises(UsageError, match=f"--{next(iter(options))} expects"):
        Request("gif", **options)


def test_without_qt_there_is_advice_and_svg_still_works(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "irviz.export.png_and_pdf", None)
    with pytest.raises(IrvizError, match="apt-get install"):
        write(figures(1), tmp_path / "a.png")
    assert write(figures(1), tmp_path / "a.svg")[0].exists()
