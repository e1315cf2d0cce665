"""Figures for documents: widths, styles, steps by name, and slices."""

import math
import random
import re
from functools import cache
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from PIL import Image

from irviz.cli import main
from irviz.drawing.shapes import Box, Label, Line
from irviz.engines.custom_syntax import spell_out
from irviz.engines.recording import record
from irviz.errors import UsageError
from irviz.export.choosing import choose_figures
from irviz.export.figures import draw
from irviz.export.request import Request
from irviz.export.writing import write_figures
from irviz.inputs.opening import open_paths
from irviz.inputs.recipes import choose_recipe
from irviz.layout.curves import smooth
from irviz.layout.layered import lay_out
from irviz.layout.model import OUTSIDE, Edge, Node
from irviz.store import saving
from irviz.trace import Recipe
from tests.export.helpers import concat_trace, read, recorded, svg_texts
from tests.pictures.geometry import label_boxes, overlaps, pierced
from tests.support import SAMPLES

BRANCHES = """
func.func @f(%x: f32, %y: f32) -> (f32, f32) {
  %a = math.exp %x : f32
  %b = math.sin %a : f32
  %c = math.cos %b : f32
  %side = math.tan %a : f32
  %other = math.log %y : f32
  %d = arith.addf %c, %other : f32
  return %d, %side : f32, f32
}
"""


@cache
def sample(name):
    document = open_paths([str(SAMPLES / f"{name}.mlir")])
    recipe, _ = choose_recipe(document, Recipe())
    return [record(trace, recipe) for trace in document.traces]


def drawings(trace, **options):
    return [draw(figure) for figure in choose_figures(Request(**options), [(1, trace)])]


def texts(drawing, kind=None):
    return [each.text for each in drawing.shapes if isinstance(each, Label) and kind in (None, each.kind)]


def kinds(drawing):
    return {shape.kind for shape in drawing.shapes}


def assert_legible(drawing, width):
    assert drawing.width == width
    assert min(each.size for each in drawing.shapes if isinstance(each, Label)) >= 8, drawing.title
    labels = list(label_boxes(drawing.shapes))
    assert not overlaps(labels), drawing.title
    cards = [each for each in drawing.shapes if isinstance(each, Box)]
    xs = [x for each in drawing.shapes if isinstance(each, Line) and not each.curved for x, _ in each.points]
    xs += [x for each in cards for x in (each.x, each.x + each.width)] + [each[2] for each in labels]
    assert min(xs) >= 0 and max(xs) <= width, drawing.title


@pytest.fixture
def export(tmp_path):
    saving.save([concat_trace()], tmp_path / "concat.irtrace")

    def export(*arguments, input=tmp_path / "concat.irtrace"):
        assert main(["export", str(input), *arguments, "-o", str(tmp_path / "out.svg")]) == 0
        return (tmp_path / "out.svg").read_text()

    return export


@pytest.mark.parametrize("name", sorted(path.stem for path in SAMPLES.glob("*.mlir")))
def test_at_700_pixels_no_label_of_any_samples_step_is_under_8(name):
    found = [each for trace in sample(name) for each in drawings(trace, step="all", width=700)]
    assert len(found) >= sum(len(trace.steps) for trace in sample(name))
    for drawing in found:
        assert_legible(drawing, 700)


@pytest.mark.parametrize(
    "options", [{}, {"view": "context"}, {"graph": True}, {"ir": True, "mlir_names": True}]
)
@pytest.mark.parametrize(("name", "module"), [("tosa-to-linalg", 1), ("loops", 0)])
def test_a_papers_column_is_reached_without_losing_an_op(name, module, options):
    trace = sample(name)[module]
    [natural], [narrow] = (drawings(trace, step="1", width=width, **options) for width in (None, "paper"))
    assert natural.width > 500
    assert_legible(narrow, 340)
    assert sorted(texts(narrow, "name")) == sorted(texts(natural, "name"))


@pytest.mark.parametrize("seed", range(40))
def test_wrapped_rows_keep_to_the_width_and_no_edge_crosses_a_node(seed):
    rng = random.Random(seed)
    count = rng.randrange(5, 16)
    nodes = [Node(rng.randrange(60, 180), 40, axis=20, ordered=rng.random() < 0.2) for _ in range(count)]
    pairs = [(rng.randrange(OUTSIDE, target), target) for target in range(2, count) for _ in range(2)]
    pairs.append((count - 1, OUTSIDE))
    edges = [
        Edge(source + 1, source, 0, target, 20 + 16 * (at % 2)) for at, (source, target) in enumerate(pairs)
    ]
    layout = lay_out(nodes, edges, [0], 320)
    assert layout.right - layout.left <= 320.1
    boxes = [
        (x, y, x + node.width, y + node.height) for node, (x, y) in zip(nodes, layout.corners, strict=True)
    ]
    assert not overlaps(boxes) and not pierced(boxes, map(smooth, layout.routes))
    for edge, route in zip(edges, layout.routes, strict=True):
        assert all(one[1] <= other[1] for one, other in pairwise(route))
        if edge.target != OUTSIDE:
            assert route[-1] == pytest.approx((boxes[edge.target][0] + edge.target_x, boxes[edge.target][1]))
        if edge.source != OUTSIDE:
            assert route[0] == pytest.approx((layout.axes[edge.source], boxes[edge.source][3]))
    tops = [box[1] for box, node in zip(boxes, nodes, strict=True) if node.ordered]
    assert tops == sorted(set(tops))


def test_bodies_are_folded_only_when_wrapping_is_not_enough():
    loops = "".join(f"scf.for %i{depth} = %n to %n step %n {{\n" for depth in range(7))
    trace = read(
        f'func.func @f(%n: index) {{\n{loops}"some.innermost_op"(%n) : (index) -> ()\n{"}" * 7}\nreturn }}'
    )
    [wide], [narrow] = (drawings(trace, width=width) for width in (700, 340))
    assert_legible(narrow, 340)
    assert "innermost_op" in texts(wide, "name") and "innermost_op" not in texts(narrow, "name")
    assert "folded" in kinds(narrow) - kinds(wide)


def test_a_slide_is_16_to_9_with_larger_labels():
    [slide] = drawings(concat_trace(), step="1", width="slide")
    assert (slide.width, slide.height) == (1280, 720)
    assert min(each.size for each in slide.shapes if isinstance(each, Label)) >= 14
    assert max(box[3] for box in label_boxes(slide.shapes)) < 720


def test_labels_that_had_to_shrink_are_reported(export, tmp_path, capsys):
    (tmp_path / "a.mlir").write_text(f'func.func @f() {{ "some.{"long_" * 8}name"() : () -> ()\nreturn }}')
    export("--width", "700", input=tmp_path / "a.mlir")
    assert not capsys.readouterr().err
    svg = export("--width", "240", input=tmp_path / "a.mlir")
    smallest = min(map(float, re.findall(r'font-size="([\d.]+)"', svg)))
    assert f"labels had to shrink to {math.floor(smallest * 10) / 10:g} px" in capsys.readouterr().err


@pytest.mark.parametrize(
    "more", [[], ["--step", "1"], ["--step", "1-3", "--stack"], ["--step", "1", "--diagram"]]
)
def test_a_title_and_alt_text_are_the_users_words(export, more):
    title = "Why <two> concats & their operands become one, told at more length than a line can hold"
    svg = export("--title", title, "--alt", "Two <boxes>", "--width", "400", *more)
    assert " ".join(svg_texts(svg)).startswith(title) and " ".join(svg_texts(svg)).count("Why") == 1
    root = ElementTree.fromstring(svg)
    assert (root.findtext("{*}title"), root.findtext("{*}desc"), root.get("width")) == (
        title,
        "Two <boxes>",
        "400",
    )


def test_without_them_the_picture_describes_itself(export):
    svg = export("--step", "1", "--title", "")
    assert ElementTree.fromstring(svg).findtext("{*}desc") == (
        "Before and after ConsecutiveConcatOptimization on tosa.concat. "
        "Added: tosa.concat. Erased: tosa.concat. Modified: tosa.concat."
    )
    assert not any("Consecutive" in text for text in svg_texts(svg))


@pytest.mark.parametrize("options", [{}, {"view": "context"}, {"graph": True}])
@pytest.mark.parametrize("name", ["loops", "tosa-to-linalg"])
def test_the_plain_style_drops_the_furniture_and_keeps_the_ops(name, options):
    [usual], [plain] = (drawings(sample(name)[0], step="1", plain=each, **options) for each in (False, True))
    assert "fold" in kinds(usual) - kinds(plain)
    assert any("@" in text for text in texts(usual)) and not any("@" in text for text in texts(plain))
    assert texts(plain, "subtitle") == ([] if "graph" in options else ["projected"])
    assert texts(plain, "name") == [text for text in texts(usual, "name") if text != "func"]


def test_the_ir_beside_the_graph_is_the_files_and_then_the_compilers():
    spell_out(trace := sample("pack")[0])
    [drawing] = drawings(trace, step="1", ir=True, width=700)
    assert_legible(drawing, 700)
    code = " ".join(texts(drawing, "code"))
    written = re.search(r"%by_column = .*?permutation = \[.*?\]", (SAMPLES / "pack.mlir").read_text(), re.S)[
        0
    ]
    assert code.index(" ".join(written.split())) < code.index("linalg.pack %weights outer_dims_perm = [1, 0]")
    listings = [each for each in drawing.shapes if each.kind == "listing"]
    cards = [each for each in drawing.shapes if each.kind.startswith("op")]
    assert len(listings) == 2 and max(each.x + each.width for each in cards) < listings[0].x


def test_attributes_go_by_their_mlir_names_with_or_without_a_compiler():
    text = """func.func @f(%t: tensor<16x32xf32>, %u: tensor<2x1x8x32xf32>, %n: index, %z: f32) {
      %dead = arith.addi %n, %n : index
      %c = arith.cmpi slt, %n, %n : index
      %k = linalg.pack %t inner_dims_pos = [0, 1] inner_tiles = [8, 32] into %u
          : tensor<16x32xf32> -> tensor<2x1x8x32xf32>
      %s = tensor.extract_slice %t[%n, 0] [4, 2] [1, 2] : tensor<16x32xf32> to tensor<4x2xf32>
      %p = tensor.pad %t low[%n, 0] high[1, 2] {
      ^bb0(%i: index, %j: index):
        tensor.yield %z : f32
      } : tensor<16x32xf32> to tensor<?x34xf32>
      "some.use"(%c, %k, %s, %p) : (i1, tensor<2x1x8x32xf32>, tensor<4x2xf32>, tensor<?x34xf32>) -> ()
      return
    }"""
    for trace in (read(text), recorded(text)):
        [drawing] = drawings(trace, mlir_names=True)
        assert {note for text in texts(drawing, "note") for note in text.split("  ") if "=" in note} == {
            "predicate = slt", "inner_dims_pos = [0, 1]", "inner_tiles = [8, 32]", "low = [%n, 0]",
            "high = [1, 2]", "offsets = [%n, 0]", "sizes = [4, 2]", "strides = [1, 2]",
        }  # fmt: skip


@pytest.mark.parametrize(
    ("options", "settings"),
    [({"step": "1"}, 6), ({}, 3), ({"select": ("op:linalg.pack",)}, 2), ({"step": "1", "width": "paper"}, 6)],
)
def test_a_dimension_diagram_takes_mlir_names_too(options, settings):
    [drawing] = drawings(sample("pack")[0], diagram=True, mlir_names=True, **options)
    words = " ".join(texts(drawing))
    assert len(re.findall(r"\w+ = \[[\d, ]+\]", words)) == settings and "inner_tiles = [8, 32]" in words
    assert not overlaps(list(label_boxes(drawing.shapes)))


@pytest.mark.parametrize(
    ("name", "module", "projected"), [("tosa-to-linalg", "2", True), ("pack", "1", False)]
)
def test_a_dimension_diagram_says_if_its_step_is_projected(tmp_path, name, module, projected):
    options = ["--module", module, "--step", "1", "--diagram", "--plain", "-o", str(tmp_path / "d.svg")]
    assert main(["export", str(SAMPLES / f"{name}.mlir"), *options]) == 0
    assert ("projected" in " ".join(svg_texts((tmp_path / "d.svg").read_text()))) == projected


def test_missing_folders_are_made_but_not_for_a_failed_export(tmp_path, capsys):
    command = ["export", str(SAMPLES / "concat.mlir"), "-o"]
    assert main([*command, str(tmp_path / "a/b/c.svg")]) == 0 and (tmp_path / "a/b/c.svg").stat().st_size
    assert main([*command, str(tmp_path / "d/e.svg"), "--select", "%nothing"]) == 2
    assert main([*command, str(tmp_path / "a/b/c.svg/f/g.svg")]) == 1
    assert "cannot write this file: Not a directory" in capsys.readouterr().err
    assert [each.name for each in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize(
    ("step", "numbers"),
    [
        ("ConsecutiveConcatOptimization", [1]),
        ("ConsecutiveConcatOptimization:2", [3]),
        ("dead tosa.concat:2,1", [1, 4]),
        ("ConsecutiveConcatOptimization..ConsecutiveConcatOptimization:2", [1, 2, 3]),
    ],
)
def test_a_step_is_chosen_by_its_name(step, numbers):
    assert [each.last for each in choose_figures(Request(step=step), [(1, concat_trace())])] == numbers


def test_a_name_is_found_in_any_module_and_needs_no_template_arguments():
    modules = list(enumerate(sample("tosa-to-linalg"), 1))
    for name, place in (
        ("PointwiseConverter<tosa::AddOp>", (2, 1)),
        ("ReduceConverter", (1, 2)),
        ("PointwiseConverter<AddOp>", (2, 1)),
    ):
        [figure] = choose_figures(Request(step=name), modules, len(modules))
        assert (figure.module[0], figure.last) == place
    with pytest.raises(UsageError, match="the steps are named GatherConverter, "):
        choose_figures(Request(step="GatherConvertor"), modules, len(modules))
    with pytest.raises(UsageError, match="applied only once"):
        choose_figures(Request(step="GatherConverter:2"), modules, len(modules))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--step ConsecutiveConcat", "never applied; the steps are named ConsecutiveConcatOptimization"),
        ("--step ConsecutiveConcatOptimization --disable ConsecutiveConcatOptimization", "never applied"),
        ("--step ConsecutiveConcatOptimization:3", "was applied only 2 times"),
        ("--step ConsecutiveConcatOptimization:0", "counted from 1"),
        ("--step 3-x", "--step expects"),
        ("--step 1 --rings x", "--rings expects a number, not 'x'"),
        ("--scale 0", "--scale expects a positive number"),
        ("--width 10", "--width expects docs, paper, slide, or a number from 240"),
        ("--slice users", "--slice needs --select"),
        ("--slice between --select 5", "needs two ops, each named by --select"),
    ],
)
def test_an_export_that_cannot_be_what_was_asked_fails(tmp_path, capsys, arguments, message):
    command = ["export", str(SAMPLES / "concat.mlir"), "--module", "1", "-o", str(tmp_path / "a.svg")]
    assert main([*command, *arguments.split()]) == 2
    assert message in capsys.readouterr().err and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "severity"),
    [
        ("--step ConsecutiveConcatOptimization", "warning"),
        ("--step 1..ConsecutiveConcatOptimization", "warning"),
        ("--step 1-last", "note"),
        ("--step ConsecutiveConcatOptimization --module 1", ""),
    ],
)
def test_a_name_that_could_come_to_mean_another_module_is_warned_of(tmp_path, capsys, arguments, severity):
    command = ["export", str(SAMPLES / "concat.mlir"), "-o", str(tmp_path / "a.dot")]
    assert main([*command, *arguments.split()]) == 0
    assert "".join(re.findall(r": (\w+): of \d+ modules", capsys.readouterr().err)) == severity


def test_a_request_is_written_as_the_options_that_were_given():
    request = Request(step="Foo<A, B>:2,7", select=("%a", "3"), distance=0, title="", plain=True, scale=1.5)
    assert list(request.texts()) == [
        ("step", "Foo<A, B>:2,7"), ("select", "%a"), ("select", "3"), ("distance", "0"),
        ("title", ""), ("plain", None), ("scale", "1.5"),
    ]  # fmt: skip
    assert request.spans == [("Foo<A, B>:2", "Foo<A, B>:2"), ("7", "7")]


@pytest.mark.parametrize(
    ("slice", "select", "names", "stubs"),
    [
        ("producers", ("%c",), {"%x", "exp", "sin", "cos"}, 2),
        ("users", ("%b",), {"sin", "cos", "addf", "return"}, 0),
        ("between", ("%d", "%a"), {"%x", "exp", "sin", "cos", "addf"}, 2),
    ],
)
def test_a_slice_has_just_its_ops_and_marks_the_rest(slice, select, names, stubs):
    [drawing] = drawings(read(BRANCHES), select=select, slice=slice, plain=True)
    assert set(texts(drawing, "name")) == names
    assert texts(drawing, "left-out") == [f"{7 - len(names - {'%x'})} ops not shown"]
    assert sum(each.kind == "stub" for each in drawing.shapes) == stubs + bool(stubs)  # and the legend's
    assert ("made elsewhere" in texts(drawing)) == (slice != "producers")


def test_a_neighbourhood_takes_only_its_own_operand_of_a_wide_return():
    ops = "".join(f"%a{at} = math.exp %x : f32\n%b{at} = math.sin %a{at} : f32\n" for at in range(189))
    values, types = ", ".join(f"%b{at}" for at in range(189)), ", ".join(["f32"] * 189)
    trace = read(f"func.func @f(%x: f32) -> ({types}) {{\n{ops}return {values} : {types} }}")
    [drawing] = drawings(trace, select=("%b5",), distance=2, plain=True)
    assert texts(drawing, "name") == ["%x", "exp", "sin", "return"] and not texts(drawing, "chip-text")
    assert "1 of 189 operands" in texts(drawing, "note")
    assert texts(drawing, "left-out") == ["376 ops not shown"]


def test_two_ops_with_no_path_between_them_are_refused():
    with pytest.raises(UsageError, match="no path between"):
        drawings(read(BRANCHES), select=("%side", "%other"), slice="between")


def test_a_cropped_function_does_not_look_empty():
    chain = "".join(f"%v{at + 1} = math.exp %v{at} : f32\n" for at in range(12))
    trace = recorded(
        f"func.func @f(%v0: f32) -> f32 {{\n%dead = math.sin %v0 : f32\n{chain}return %v12 : f32 }}"
    )
    [drawing] = drawings(trace, step="1", view="context")
    assert texts(drawing, "left-out") == ["13 ops not shown"] * 2


def test_single_ops_can_be_opened_and_folded():
    trace = sample("loops")[0]
    [usual], [folded] = drawings(trace), drawings(trace, fold=("op:scf.if",))
    assert "addf" in set(texts(usual, "name")) - set(texts(folded, "name"))
    [opened] = drawings(sample("tosa-to-linalg")[0], step="1", open=("op:linalg.generic",))
    assert "absf" in texts(opened, "name")


@pytest.mark.parametrize("format", ["png", "pdf", "gif"])
def test_every_picture_keeps_its_alt_text(tmp_path, format):
    request = Request(format, step="1", alt="Two concats become one", width="paper")
    [path] = write_figures(choose_figures(request, [(1, concat_trace())]), tmp_path / f"a.{format}", request)
    if format == "pdf":
        assert b">Two concats become one</rdf:li>" in path.read_bytes()
    else:
        with Image.open(path) as image:
            assert (image.info.get("Description") or image.info["comment"].decode()) == request.alt
