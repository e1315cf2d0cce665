import random
import re

import pytest

from irviz.drawing.diagrams import draw_diagrams, step_diagrams
from irviz.drawing.diagrams.sizes import draw_sizes
from irviz.drawing.shapes import Box, Label, text_width
from irviz.drawing.theme import DARK, LIGHT
from irviz.drawing.view import View
from irviz.engines.recording import record
from irviz.inputs.opening import open_text
from irviz.ir import Module
from irviz.tensors.constants.search import constant_problems
from irviz.tensors.facts import facts
from irviz.tensors.layouts.broadcasts import alignment
from irviz.tensors.layouts.chains import route_of, stages_to
from irviz.tensors.layouts.equivalence import same_layout
from irviz.tensors.notes import node_notes
from irviz.text.lit import split_modules
from irviz.text.reader import read_module
from irviz.trace import Recipe, Source, Trace
from tests.support import CORPUS, SAMPLES, corpus_files, needs_corpus
from tests.tensors.reading import find, function
from tests.tensors.test_layouts import CASES
from tests.text.reading import read

FOLDS = Recipe(patterns=("tensor.fold_into_pack_and_unpack",))


def texts(drawing):
    return [shape.text for shape in drawing.shapes if isinstance(shape, Label)]


def draw_diagram(module, op, theme):
    return draw_diagrams(Trace(module.history, Source("test.mlir", "")), 0, 0, [op.id], View(theme=theme))


def draw_step_diagram(trace, step, theme):
    return draw_diagrams(trace, step - 1, step, (), View(theme=theme))


def assert_tidy(drawing):
    """Everything is inside the drawing, and no two labels overlap."""
    labels = []
    for shape in drawing.shapes:
        if isinstance(shape, Label):
            area = shape.x, shape.y - shape.size * 0.75, text_width(shape.text, shape.size), shape.size * 0.9
            labels.append((*area, shape.text))
        elif isinstance(shape, Box):
            area = shape[:4]
        else:
            continue
        assert 0 <= area[0] <= drawing.width - area[2] and 0 <= area[1] <= drawing.height - area[3], shape
    for at, (x, y, width, height, text) in enumerate(labels):
        for x2, y2, width2, height2, other in labels[:at]:
            assert x + width <= x2 or x2 + width2 <= x or y + height <= y2 or y2 + height2 <= y, (text, other)


def recorded(text, recipe):
    trace = record(open_text(text, "test.mlir").traces[0], recipe)
    assert trace.error is None
    return trace


def test_every_rearrangement_draws_its_indices_tidily():
    module = read("".join(case.text(f"f{number}") for number, case in enumerate(CASES)))
    drawn = [(op, drawing) for op in module.walk() if (drawing := draw_diagram(module, op, LIGHT))]
    assert len(drawn) == len(CASES)
    for op, drawing in drawn:
        assert_tidy(drawing)
        assert {index for index in facts(module, op)["dimensions"]["result"] if len(index) <= 18} <= set(
            texts(drawing)
        )


def test_a_matmul_shows_its_loops_and_its_arithmetic():
    a, b, c = "tensor<4x8xf32>", "tensor<8x?xf32>", "tensor<4x?xf32>"
    module = read(
        function("f", f"%r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}", a=a, b=b, c=c)
    )
    shown = " ".join(texts(draw_diagram(module, find(module, "linalg.matmul"), DARK)))
    assert shown.startswith(
        "mk,kn→mn row-major-matmul m=4 parallel n=? parallel k=8 reduction %a 4×8 f32 4 m 8 k"
    )
    assert shown.endswith("2·4·n·8 arithmetic ops")


def test_a_transpose_folded_into_a_pack_ends_in_the_same_row():
    trace = recorded(split_modules((SAMPLES / "pack.mlir").read_text())[0][1], FOLDS)
    number = next(step.number for step in trace.steps if step.kind == "pattern")
    drawing = draw_step_diagram(trace, number, LIGHT)
    assert_tidy(drawing)
    before, after = " ".join(texts(drawing)).split("+ After")
    last_row = "4 d1/32 6 d0/8 8 d0%8 32 d1%32"
    assert re.search(f"2 ops .* pack .* transpose .* {last_row}", before)
    assert re.search(rf"1 op .* outer \[1,0\] {last_row} .* Same layout", after)


def test_folded_concats_show_the_same_pieces():
    trace = recorded(split_modules((SAMPLES / "concat.mlir").read_text())[0][1], Recipe("canonicalize"))
    drawings = [
        drawing
        for step in trace.steps
        for drawing in step_diagrams(trace, step.number - 1, step.number, DARK)
    ]
    assert len(drawings) == 2
    for drawing in drawings:
        assert_tidy(drawing)
        assert "the same pieces in the same order" in " ".join(texts(drawing))


def test_a_shape_that_becomes_static_is_marked_under_its_cast():
    text = """func.func @f() -> tensor<?x4xf32> {
      %c8 = arith.constant 8 : index
      %e = tensor.empty(%c8) : tensor<?x4xf32>
      return %e : tensor<?x4xf32>
    }"""
    trace = recorded(text, Recipe("canonicalize"))
    (drawing,) = [
        drawing
        for step in trace.steps
        for drawing in step_diagrams(trace, step.number - 1, step.number, LIGHT)
    ]
    assert {"?×4 f32", "8×4 f32"} <= set(texts(drawing))
    marked = [shape.stroke == LIGHT.modified for shape in drawing.shapes if isinstance(shape, Box)]
    assert marked == [True, False, False] * 2


def test_the_engines_records_give_the_same_facts_as_the_text():
    text = "".join(case.text(f"f{number}") for number, case in enumerate(CASES[: len(CASES) // 3]))
    text += split_modules((SAMPLES / "matmuls.mlir").read_text())[0][1]
    said = [
        [(op.name, facts(module, op), notes) for op in module.walk() if (notes := node_notes(module, op))]
        for module in (read(text), recorded(text, Recipe("cse")).at(0))
    ]
    assert len(said[0]) > 50
    assert said[0] == said[1]


def test_layouts_that_differ_are_not_called_the_same():
    square, flat = "tensor<4x4xf32>", "tensor<16xf32>"
    body = f"""
    %once = stablehlo.transpose %a, dims = [1, 0] : ({square}) -> {square}
    %twice = stablehlo.transpose %once, dims = [1, 0] : ({square}) -> {square}
    %still = stablehlo.transpose %a, dims = [0, 1] : ({square}) -> {square}
    %other = stablehlo.transpose %b, dims = [0, 1] : ({square}) -> {square}
    %flat = stablehlo.reshape %a : ({square}) -> {flat}
    %back = stablehlo.reshape %flat : ({flat}) -> {square}
    %direct = stablehlo.reshape %a : ({square}) -> {square}
    %cut = stablehlo.slice %a [0:2, 0:4] : ({square}) -> tensor<2x4xf32>
    %refilled = stablehlo.pad %cut, %z, low = [0, 0], high = [2, 0], interior = [0, 0]
        : (tensor<2x4xf32>, tensor<f32>) -> {square}
    %ab = tensor.concat dim(0) %a, %b : ({square}, {square}) -> tensor<8x4xf32>
    %ba = tensor.concat dim(0) %b, %a : ({square}, {square}) -> tensor<8x4xf32>"""
    module = read(function("f", body, a=square, b=square, z="tensor<f32>"))
    routes = {
        value.name: route_of(module, stages_to(module, value.id)[::-1])
        for op in module.walk()
        for value in op.results
    }
    same = [name for name, route in routes.items() if same_layout(routes["%still"], route)]
    assert same == ["%twice", "%still", "%back", "%direct"]
    assert same_layout(routes["%back"], routes["%direct"])
    assert not same_layout(routes["%ab"], routes["%ba"])


def test_dynamic_reshapes_are_not_called_the_same():
    signature = "(tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>"
    body = f"%one = tensor.reshape %a(%s) : {signature}\n%other = tensor.reshape %a(%t) : {signature}"
    module = read(function("f", body, a="tensor<?xf32>", s="tensor<2xindex>", t="tensor<2xindex>"))
    routes = [route_of(module, stages_to(module, value.id)) for op in module.walk() for value in op.results]
    assert not same_layout(*routes)


@needs_corpus
def test_every_upstream_pack_fold_is_seen_to_keep_the_layout():
    text = (CORPUS / "llvm/Tensor/fold-into-pack-and-unpack.mlir").read_text()
    traces = [recorded(part, FOLDS) for _, part in split_modules(text)]
    folds = [(trace, step.number) for trace in traces for step in trace.steps if step.kind == "pattern"]
    assert len(folds) == 27
    for trace, number in folds:
        assert "Same layout" in " ".join(texts(draw_step_diagram(trace, number, LIGHT))), trace.source.text


def look_at_everything(text):
    """Returns how many diagrams there were."""
    count = 0
    for line, part in split_modules(text):
        module = Module(read_module(part, line)[0])
        constant_problems(module)
        for op in module.walk():
            assert all(0 < len(note) <= 40 for note in node_notes(module, op))
            drawing = draw_diagram(module, op, LIGHT)
            broadcasts = (aligned := alignment(module, op)) and aligned.broadcasts
            assert bool(drawing) == bool({"dimensions", "indexing"} & set(facts(module, op)) or broadcasts)
            for each in filter(None, (drawing, draw_sizes(module, op, LIGHT))):
                assert_tidy(each)
            count += bool(drawing)
    return count


def test_damaged_ops_never_raise():
    rng = random.Random(8)
    sources = [case.text("f") for case in CASES]
    sources += [
        part
        for name in ("matmuls", "constants")
        for _, part in split_modules((SAMPLES / f"{name}.mlir").read_text())
    ] * 6
    diagrams = 0
    for _ in range(400):
        tokens = re.findall(r"\d+|[%\w.]+|\s+|.", rng.choice(sources))
        for at in rng.sample(range(len(tokens)), 2):
            tokens[at] = rng.choice(
                ["0", "1", "9", "-1", "?", "*", "", "%a", "d9", "99999999999999999999", "[", ","]
            )
        diagrams += look_at_everything("".join(tokens))
    assert diagrams > 60


@needs_corpus
@pytest.mark.parametrize("name", corpus_files())
def test_the_corpus(name):
    look_at_everything((CORPUS / name).read_text())


def routes_in(body, **arguments):
    module = read(function("f", body, **arguments))
    stages = {value.name: stages_to(module, value.id)[::-1] for op in module.walk() for value in op.results}
    return {name: route_of(module, each) for name, each in stages.items() if each}


@pytest.mark.parametrize(
    ("padded", "packed", "same"),
    [("%zero", "%nought", True), ("%zero", "%one", False), ("%v", "%v", True), ("%v", "%zero", False)],
)
def test_padding_values_are_compared(padded, packed, same):
    tiling = "inner_dims_pos = [0] inner_tiles = [4] into %d"
    body = f"""
    %zero = arith.constant 0.0 : f32
    %nought = arith.constant 0.000000e+00 : f32
    %one = arith.constant 1.0 : f32
    %p = tensor.pad %a low[0] high[3] {{
    ^bb0(%i: index):
      tensor.yield {padded} : f32
    }} : tensor<5xf32> to tensor<8xf32>
    %two = linalg.pack %p {tiling} : tensor<8xf32> -> tensor<2x4xf32>
    %fused = linalg.pack %a padding_value({packed} : f32) {tiling} : tensor<5xf32> -> tensor<2x4xf32>"""
    routes = routes_in(body, a="tensor<5xf32>", d="tensor<2x4xf32>", v="f32")
    assert same_layout(routes["%two"], routes["%fused"]) == same


def test_dynamic_sizes_are_compared():
    sizes = {"first": "%n", "again": "%n", "other": "%m", "constant": "%four"}
    body = "%four = arith.constant 4 : index\n" + "".join(
        f"%{name} = tensor.extract_slice %a[0] [{size}] [1] : tensor<9xf32> to tensor<?xf32>\n"
        for name, size in sizes.items()
    )
    body += "%static = tensor.extract_slice %a[0] [4] [1] : tensor<9xf32> to tensor<4xf32>"
    routes = routes_in(body, a="tensor<9xf32>", n="index", m="index")
    assert [name for name in routes if same_layout(routes["%first"], routes[name])] == ["%first", "%again"]
    assert same_layout(routes["%constant"], routes["%static"])
