from dataclasses import replace

import pytest

from irviz.drawing.context_picture import draw_change, draw_graph
from irviz.drawing.shapes import Box, Label, Line, text_width
from irviz.drawing.theme import DARK, LIGHT
from irviz.drawing.view import View
from irviz.graph.marks import Marks
from irviz.graph.names import group_names
from irviz.graph.union import steps_to_unite
from irviz.progress import Progress
from tests.pictures import geometry
from tests.pictures.programs import named, read, recorded, residual_model
from tests.support import SAMPLES, with_steps


def words(drawing):
    return [shape.text for shape in drawing.shapes if isinstance(shape, Label)]


def labels(drawing, text):
    return [shape for shape in drawing.shapes if isinstance(shape, Label) and shape.text == text]


@pytest.fixture(scope="module")
def folding():
    return recorded(residual_model(5))


def test_a_shared_constant_is_a_chip_on_each_user_or_else_one_node(folding):
    with_chips, without = (words(draw_graph(folding, 0, View(chips=chips))) for chips in (True, False))
    assert (with_chips.count("0"), with_chips.count("constant")) == (5, 0)
    assert (without.count("0"), without.count("constant")) == (1, 1)


def test_the_spine_is_straight():
    lines = [f'%x{n + 1} = "my.op{"x" * (n % 7)}"(%k, %x{n}) : (f32, f32) -> f32' for n in range(300)]
    trace = read("\n".join(["func.func @f(%x0: f32) {", "%k = arith.constant 1.0 : f32", *lines, "return }"]))
    layout = geometry.laid_out(trace, (0,), View())
    assert len(layout.bands) > 3
    assert {x for wire in geometry.page(layout, 1)[1] for x, _ in wire.curve} == {0}


@pytest.mark.parametrize(("operands", "side"), [("%x0, %x320", -1), ("%x320, %x0", 1)])
def test_a_shortcut_keeps_to_its_operands_side_through_several_bands(operands, side):
    lines = [f'%x{n + 1} = "my.op"(%x{n}) : (f32) -> f32' for n in range(320)]
    body = "\n".join([*lines, f"%sum = arith.addf {operands} : f32"])
    layout = geometry.laid_out(read(f"func.func @f(%x0: f32) {{\n{body}\nreturn }}"), (0,), View())
    assert len(layout.bands) > 3
    assert all(x * side >= 0 for wire in geometry.page(layout, 1)[1] for x, _ in wire.curve)


def test_untouched_nodes_are_in_the_same_place_before_and_after(folding):
    drawing = draw_change(folding, 0, 1, View())
    (before,), (after,) = labels(drawing, "Before"), labels(drawing, "After")
    for name in ("%a0", "%x3", "%y"):
        left, right = labels(drawing, name)
        assert (right.x - left.x, right.y) == (pytest.approx(after.x - before.x), left.y)


def test_a_change_is_marked_by_sign_and_explained(folding):
    drawing = draw_change(folding, 0, 1, View(merged=True))
    assert drawing.title == "fold arith.addi"
    assert (len(labels(drawing, "−")), len(labels(drawing, "~"))) == (2, 2)  # one of each is the legend's
    assert {"erased", "modified", "matched"} <= set(words(drawing)) and "added" not in words(drawing)
    # The modified op's other operand is neither erased nor added.
    strokes = [shape.stroke for shape in drawing.shapes if isinstance(shape, Line) and shape.curved]
    assert (strokes.count(LIGHT.erased), strokes.count(LIGHT.added)) == (2, 1)


def test_a_replacement_stands_where_the_op_it_replaces_stood():
    trace = recorded((SAMPLES / "concat.mlir").read_text().split("// -----")[0])
    layout, changes = geometry.laid_out(trace, (0, 1), View()), trace.step(1).changes
    corners = {placed.node.id: (placed.x, placed.y) for placed in geometry.page(layout, -1)[0]}
    assert corners[changes.inserted[0]] == corners[changes.erased[0]]


def test_a_range_of_steps_shows_its_net_change(folding):
    drawing = draw_change(folding, 0, len(folding.steps), View(merged=True))
    assert len(labels(drawing, "addi")) == 6
    assert drawing.title == "canonicalize"


def test_cropping_keeps_the_change_and_its_neighbours(folding):
    layer = folding.at(0).op(folding.step(1).root).results[0].name[-1]
    shown = set(words(draw_change(folding, 0, 1, View(cropped=True))))
    assert {f"%a{layer}", f"%b{layer}", f"%c{layer}"} <= shown
    assert "%c2" not in shown


def test_isolated_ops_name_the_values_that_are_left_out(folding):
    shown = words(draw_graph(folding, 0, View(only=frozenset({named(folding, "%c2")}))))
    assert shown == [
        "func.",
        "func",
        "@main",
        "arith.",
        "divsi",
        "%c2",
        "i32",
        "↑ %b2",
        "↑ %a2",
        "22 ops not shown",
        "↑",
        "made elsewhere",
        "used elsewhere",
    ]


GENERIC = """
func.func @f(%x: tensor<4xi32>) -> tensor<4xi32> {
  %zero = arith.constant 0 : i32
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%x : tensor<4xi32>) {
  ^bb0(%in: i32):
    %square = arith.muli %in, %in : i32
    %same = arith.addi %square, %zero : i32
    linalg.yield %same : i32
  } -> tensor<4xi32>
  return %r : tensor<4xi32>
}
"""


def test_a_generic_starts_folded_and_opens_for_a_change_inside_it():
    trace = recorded(GENERIC)
    generic = frozenset({named(trace, "%r")})
    assert "muli, addi" in words(draw_graph(trace, 0, View()))
    assert "%square" not in words(draw_graph(trace, 0, View()))
    assert "%square" in words(draw_graph(trace, 0, View(unfolded=generic)))
    assert "%square" in words(draw_change(trace, 0, 1, View()))
    kept_shut = words(draw_change(trace, 0, 1, View(folded=generic)))
    assert "%square" not in kept_shut and {"muli, addi", "muli", "~"} <= set(kept_shut)


def test_branches_are_dashed_arrows_and_a_loop_has_a_back_edge():
    trace = recorded((SAMPLES / "loops.mlir").read_text().split("// -----")[0], "convert-scf-to-cf")
    last = len(trace.steps)
    drawing = draw_graph(trace, last, View())
    jumps = [shape.points for shape in drawing.shapes if isinstance(shape, Line) and shape.dashed]
    assert len(jumps) == sum(len(op.successors) for op in trace.at(last).walk())
    assert sum(points[-1][1] < points[0][1] for points in jumps) == 1
    assert {"true", "false"} <= set(words(drawing))


def test_location_names_fold_into_groups(folding):
    view = View(folded_names=group_names(folding.at(0)))
    shown = words(draw_graph(folding, 0, view))
    assert [word for word in shown if word.startswith("layer")] == [f"layer{n}" for n in range(5)]
    assert shown.count("4 ops") == 5 and "%x3" in shown and "%c2" not in shown
    assert len(labels(draw_change(folding, 0, 1, replace(view, merged=True)), "~")) == 2


def test_a_long_model_wraps_into_columns_that_hold_all_their_shapes():
    drawing = draw_graph(read(residual_model(150)), 0, View(theme=DARK))
    assert drawing.width > 1000 and drawing.height < 10_000  # one column would be 200 by 45,000
    assert len(labels(drawing, "xori")) == 150
    for shape in drawing.shapes:
        if isinstance(shape, Line):
            corners = shape.points
        else:
            size = (
                (shape.width, shape.height)
                if isinstance(shape, Box)
                else (text_width(shape.text, shape.size), 0)
            )
            corners = (shape.x, shape.y), (shape.x + size[0], shape.y + size[1])
        assert all(0 <= x <= drawing.width and 0 <= y <= drawing.height for x, y in corners)


def test_unconnected_parts_wrap_instead_of_making_one_row():
    pairs = (f'%a{n} = "my.a"() : () -> i1\n%b{n} = "my.b"(%a{n}) : (i1) -> i1' for n in range(50))
    longer = (
        f'{pair}\n%c{n} = "my.c"(%b{n}) : (i1) -> i1' if n % 3 else pair for n, pair in enumerate(pairs)
    )
    assert draw_graph(read("\n".join(longer)), 0, View()).width < 1000


@pytest.mark.parametrize(("color_by", "entry"), [("size", "1 MiB"), ("element", "i32")])
def test_other_colourings_have_a_legend_and_move_nothing(color_by, entry):
    trace = read(GENERIC)
    plain, colored = draw_graph(trace, 0, View()), draw_graph(trace, 0, View(color_by=color_by))
    assert entry in words(colored) and entry not in words(plain)
    assert labels(plain, "%r")[0][:2] == labels(colored, "%r")[0][:2]
    assert plain.shapes != colored.shapes[: len(plain.shapes)]


def test_a_thousand_levels_of_nesting_are_drawn():
    trace = read('"my.nest"() ({\n' * 999 + '"my.core"() : () -> ()\n' + "}) : () -> ()\n" * 999)
    assert "core" in words(draw_graph(trace, 0, View()))


def test_an_undefined_operand_and_an_empty_module_are_said_to_be():
    trace = read(GENERIC)
    op = trace.at(0).op(named(trace, "%r"))
    trace.history.ops[op.id] = op.replace(operands=(0,))
    assert "undefined" in words(draw_graph(trace, 0, View()))
    assert words(draw_graph(read("module {\n}"), 0, View())) == ["Nothing to show"]


def test_only_a_large_scope_shares_a_layout_among_steps(folding):
    assert steps_to_unite(folding, 0, 1, 2) == (1, 2)
    assert steps_to_unite(recorded(residual_model(80)), 0, 40, 41) == tuple(range(32, 65))


@pytest.mark.parametrize(("ops", "steps"), [(250, (0, 1)), (251, (0, 1, 2))])
def test_a_scope_is_small_up_to_250_ops(ops, steps):
    dead = "%a = tensor.empty() : tensor<1xf32>\n%b = tensor.empty() : tensor<2xf32>\n"
    trace = recorded(dead + '"x.op"() : () -> ()\n' * (ops - 2))
    assert steps_to_unite(trace, 0, 0, 1) == steps


def test_an_inferred_step_points_at_its_change_and_not_at_what_was_dumped(folding):
    step = folding.step(1)._replace(root=named(folding, "@main"), inferred=True)
    marks = Marks(with_steps(folding, [step]), 0, 1)
    assert marks.root == 0 and next(marks.changed(Progress())) in step.changes.erased
