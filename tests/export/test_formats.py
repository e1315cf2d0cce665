import json
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from irviz.drawing.theme import DARK, LIGHT
from irviz.drawing.view import View
from irviz.export.figures import Figure, draw
from tests.export.helpers import (
    HOSTILE_MLIR,
    HOSTILE_NAME,
    concat_trace,
    needs_dot,
    needs_poppler,
    read,
    recorded,
    step_figures,
    svg_texts,
    write,
)
from tests.support import CORPUS, corpus_files, needs_corpus

CROPPED = View(cropped=True)


def export(path, steps=(1,), view=CROPPED, trace=None, **options):
    write(step_figures(trace or concat_trace(), steps, view), path, **options)
    return path


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    assert done.stderr == ""
    return done.stdout


def graphviz(path):
    """The graph as dot understood it, with the lines that it would draw in each node."""
    graph = json.loads(output("dot", "-Tjson", path))
    for each in graph["objects"]:
        each["lines"] = [step["text"] for step in each.get("_ldraw_", []) if step["op"] == "T"]
    return graph


def test_svg_has_the_caption_shapes_and_legend_as_text(tmp_path):
    texts = svg_texts(export(tmp_path / "step.svg").read_bytes())
    assert "ConsecutiveConcatOptimization on tosa.concat" in texts
    assert {"Before", "After", "added", "erased"} <= set(texts)
    assert any("6×8 f32" in text for text in texts)


@pytest.mark.parametrize(("scale", "factor"), [(None, 2), (0.5, 0.5), (3, 3)])
def test_png_has_the_scale_asked_for(tmp_path, scale, factor):
    drawing = draw(step_figures(concat_trace(), [2], CROPPED)[0])
    image = Image.open(export(tmp_path / "step.png", [2], scale=scale))
    assert image.size == pytest.approx((drawing.width * factor, drawing.height * factor), abs=1)


@pytest.mark.parametrize("format", ["png", "gif"])
@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=lambda theme: theme.name)
def test_the_background_is_the_themes_or_nothing(tmp_path, format, theme):
    def corner(transparent):
        path = export(tmp_path / f"a.{format}", [2], View(theme=theme), scale=1, transparent=transparent)
        image = Image.open(path).convert("RGBA")
        assert image.getchannel("A").getextrema()[1] == 255
        return image.getpixel((0, 0))

    assert corner(transparent=False) == (*bytes.fromhex(theme.background[1:]), 255)
    assert corner(transparent=True)[3] == 0


def test_changes_are_told_apart_without_colour(tmp_path):
    """Each kind has a mark of its own shape, so two kinds never differ by colour alone."""
    drawing = draw(step_figures(concat_trace(), [1], CROPPED)[0])
    legend = {getattr(shape, "text", ""): shape for shape in drawing.shapes}
    grey = Image.open(export(tmp_path / "step.png", scale=4)).convert("L")
    marks = []
    for word in ("added", "erased", "dead, erased later"):
        x, y = legend[word].x * 4, legend[word].y * 4
        patch = np.asarray(grey.crop((x - 90, y - 50, x - 8, y + 20)))
        assert patch.min() < 128
        marks.append(patch > 190)
    assert all((one != other).sum() > 25 for one, other in pairwise([*marks, marks[0]]))


@needs_poppler
def test_pdf_is_one_page_of_vectors_and_text(tmp_path):
    path = export(tmp_path / "step.pdf", view=View(theme=DARK))
    assert "ConsecutiveConcatOptimization" in output("pdftotext", path, "-")
    assert len(output("pdfimages", "-list", path).splitlines()) == 2  # only the table's heading
    output("pdftoppm", "-r", "96", "-png", path, tmp_path / "page")
    [page] = map(Image.open, tmp_path.glob("page*.png"))
    still = Image.open(export(tmp_path / "step.png", view=View(theme=DARK), scale=1))
    assert page.size == pytest.approx(still.size, abs=3)
    assert page.getpixel((page.width - 2, page.height - 2)) == still.getpixel((0, 0))[:3]


@needs_dot
def test_dot_has_an_edge_for_each_operand(tmp_path):
    trace = read("func.func @f(%x: f32) -> f32 {\n %y = arith.mulf %x, %x : f32\n return %y : f32\n}")
    graph = graphviz(export(tmp_path / "a.dot", [0], trace=trace))
    names = {each["_gvid"]: each["lines"][:1] for each in graph["objects"]}
    edges = [
        (*names[edge["tail"]], *names[edge["head"]], edge.get("headlabel", "")) for edge in graph["edges"]
    ]
    assert sorted(edges) == [
        ("%x  f32", "arith.mulf", "0"),
        ("%x  f32", "arith.mulf", "1"),
        ("arith.mulf", "func.return", ""),
    ]


@needs_dot
def test_dot_of_a_step_marks_both_sides(tmp_path):
    objects = graphviz(export(tmp_path / "a.dot"))["objects"]
    titles = {
        side["label"]: {objects[node]["lines"][0] for node in side["nodes"]}
        for side in objects
        if "nodes" in side
    }
    assert titles["before"] - titles["after"] == {"− tosa.concat", "× tosa.concat"}
    assert titles["after"] - titles["before"] == {"+ tosa.concat"}


def test_dot_of_deep_nesting_has_a_cluster_for_each_level(tmp_path):
    trace = read('"a.nest"() ({\n' * 1000 + '"a.leaf"() : () -> ()\n' + "}) : () -> ()\n" * 1000)
    lines = export(tmp_path / "a.dot", [0], trace=trace).read_text().splitlines()
    assert sum(line.startswith("subgraph") for line in lines) == lines.count("}") - 1 == 1000


def test_markup_in_names_stays_text_in_svg(tmp_path):
    svg = export(tmp_path / "a.svg", trace=recorded(HOSTILE_MLIR)).read_bytes()
    assert HOSTILE_NAME in "".join(svg_texts(svg))
    assert "<i>&lt;" in "".join(svg_texts(svg))


@needs_poppler
def test_markup_in_names_stays_text_in_pdf(tmp_path):
    text = output("pdftotext", export(tmp_path / "a.pdf", trace=recorded(HOSTILE_MLIR)), "-")
    assert HOSTILE_NAME in text.replace(" ", "")


@needs_dot
def test_markup_in_names_stays_text_in_dot(tmp_path):
    trace = read(HOSTILE_MLIR.replace("odd.<i>", "odd.\\\\N|<i>"))
    [odd] = (op for op in trace.at(0).walk() if op.dialect == "odd")
    lines = [
        line
        for each in graphviz(export(tmp_path / "a.dot", [0], trace=trace))["objects"]
        for line in each["lines"]
    ]
    assert f"func.func @{HOSTILE_NAME}" in lines
    assert odd.name in lines


@needs_corpus
@needs_dot
@pytest.mark.parametrize("name", corpus_files())
def test_graphviz_reads_the_dot_of_a_real_file(tmp_path, name):
    trace = read((CORPUS / name).read_text(errors="replace"))
    write([Figure(trace, 0, 0, View())], tmp_path / "a.dot")
    nodes = int(output("gc", "-n", tmp_path / "a.dot").split()[0])  # parses as dot does, with no layout
    assert nodes >= sum(1 for _ in trace.at(0).walk()) - 1
