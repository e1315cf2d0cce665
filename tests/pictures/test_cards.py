"""What cards say, and their colours."""

import json

import pytest

import irviz
from irviz.cli import main
from irviz.drawing.captions import op_face
from irviz.drawing.drawer import SideDrawer
from irviz.drawing.overview import draw_overview
from irviz.drawing.palette import node_hue
from irviz.drawing.scope_layout import lay_out_scope
from irviz.drawing.shapes import Label
from irviz.drawing.theme import LIGHT
from irviz.drawing.view import View
from irviz.graph.marks import Marks
from irviz.inputs.opening import open_text
from tests.support import CASES
from tests.tensors.reading import find, function, spellings
from tests.tensors.test_indexing import MULTIPLY_ADD, types
from tests.tensors.test_indexing import generic as contraction
from tests.text.reading import read


def face(module, name):
    return op_face(module, find(module, name), True)


def test_unknown_syntax_keeps_its_words():
    module = read((CASES / "words-on-cards.mlir").read_text())
    names = "hw.module", "comb.extract", "hw.instance", "comb.icmp", "tt.get_program_id", "hw.output"
    assert [face(module, name).notes for name in names] == [
        ("@top", "(out hit)"),
        ("from 4",),
        ("@counter", '"u"', "(clock, by) → (count, wrap)"),
        ("eq",),
        ("x",),
        (),
    ]


@pytest.mark.parametrize(
    ("syntax", "notes"),
    [
        ("dimension(1) inclusive(true) ins(%x : i32)", ("dimension(1) inclusive(true)",)),
        ("%x x i8 : (i32) -> i32", ()),
        ("%x to sizes[%x] on(#my.device<0>) : i32", ()),
        ("%x, mode = fast, %x : i32", ("mode fast",)),
    ],
)
def test_words_that_only_join_operands_are_left_out(syntax, notes):
    assert face(read(function("f", f"%r = my.op {syntax}", x="i32")), "my.op").notes == notes


def test_generic_form_keeps_its_short_properties():
    properties = (
        'argNames = ["clock", "by"], instanceName = "u", kind = #my.kind<add>, low = 4 : i32, off = false'
    )
    module = read(f'"my.op"() <{{{properties}}}> : () -> ()')
    assert face(module, "my.op").notes == ("(clock, by)", '"u"', "kind add", "low 4")


def test_a_layout_goes_by_its_alias_and_can_be_the_colour():
    module = read((CASES / "device-layouts.mlir").read_text())
    moved, added = face(module, "ttnn.to_device"), face(module, "ttnn.add")
    assert (moved.notes, moved.results) == (("#plain → #tiled",), (("%t", "64×96 bf16 #tiled"),))
    assert node_hue(LIGHT, "layout", moved) == node_hue(LIGHT, "layout", added)


def test_layouts_without_aliases_get_names_and_colours_that_do_not_depend_on_who_asks_first():
    blocked = [f"#ttg.blocked<{{sizePerThread = [{size}], order = [0]}}>" for size in range(1, 10)]
    layouts = [*blocked, f"#ttg.slice<{{dim = 1, parent = {blocked[1]}}}>"]
    types = [f"tensor<8xf32, {layout}>" for layout in layouts]
    lines = [f"%v{i + 1} = ttg.convert_layout %v{i} : {types[i]} -> {types[i + 1]}" for i in range(9)]
    module = read(function("f", "\n".join(lines), v0=types[0]))
    ops = [op for op in module.walk() if op.name == "ttg.convert_layout"]
    faces = [op_face(module, op, True) for op in reversed(ops)]
    assert (faces[-1].notes, faces[0].notes) == (
        ("#blocked → #blocked1",),
        ("#blocked8 → #slice<1, #blocked1>",),
    )
    assert len({node_hue(LIGHT, "layout", each) for each in faces}) == 9


def test_a_conversion_to_the_same_layout_says_so():
    type = "tensor<8xf32, #ttg.blocked<{order = [0]}>>"
    module = read(function("f", f"%r = ttg.convert_layout %x : {type} -> {type}", x=type))
    assert face(module, "ttg.convert_layout").notes == ("to the same layout",)


def test_maps_and_strides_in_every_spelling():
    text = "#step = affine_map<(d0)[s0] -> (d0 * 4 + s0)>\n" + function(
        "f",
        "%j = affine.apply #step(%i)[%i]\n"
        "%v = memref.subview %m[%j, 0] [2, 4] [1, 2] : memref<8x8xf32, 3>"
        " to memref<2x4xf32, strided<[8, 2], offset: ?>, 3>",
        i="index",
        m="memref<8x8xf32, 3>",
    )
    for module in spellings(text).values():
        assert face(module, "affine.apply").notes == ("(d0)[s0] → d0 * 4 + s0",)
        assert (
            face(module, "memref.subview").results[0][1] == "memref 2×4 f32 strides [8, 2] offset ? space 3"
        )


def generic(maps, body, reduces=False):
    sizes = {"i": "4x", "j": "4x"}
    types = [f"tensor<{''.join(sizes[x] for x in each)}f32>" for each in maps]
    listed = ", ".join(f"affine_map<(i, j) -> ({', '.join(each)})>" for each in maps)
    kinds = f'"parallel", "{"reduction" if reduces else "parallel"}"'
    text = f"""%r = linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}}
    ins(%a : {types[0]}) outs(%b : {types[1]}) {{ ^bb0(%x: f32, %y: f32):\n{body}\n}} -> {types[1]}"""
    return function("f", text, a=types[0], b=types[1])


@pytest.mark.parametrize(
    ("maps", "body", "kind", "name"),
    [
        (("ij", "i"), "%s = arith.addf %x, %y : f32", "reduction", "sum"),
        (("ij", "i"), "%s = arith.maximumf %x, %y : f32", "reduction", "max"),
        (("ij", "i"), "%e = math.exp %x : f32\n%s = arith.addf %e, %y : f32", "reduction", "sum of exp"),
        (("ij", "ij"), "%e = arith.mulf %x, %x : f32\n%s = math.erf %e : f32", "elementwise", "mul erf"),
        (("ij", "ji"), "", "layout", "transpose"),
        (("j", "ij"), "", "layout", "broadcast"),
        (("ij", "ij"), "", "memory", "copy"),
    ],
)
def test_from_afar_a_generic_is_called_by_what_it_computes(maps, body, kind, name):
    text = generic(maps, f"{body}\nlinalg.yield {'%s' if body else '%x'} : f32", kind == "reduction")
    op = irviz.open(text).graph().op("op:linalg.generic")
    assert (op.kind, op.computes) == (kind, name)
    trace, view = open_text(text, "f.mlir").traces[0], View()
    layout = lay_out_scope(trace, (0,), view)
    drawer = SideDrawer(layout.visibility.union, Marks(trace, 0, 0), view, "after")
    shapes = draw_overview(drawer, layout.layouts[0].placed_nodes, (), 0.4)
    assert {name, "generic"} & {shape.text for shape in shapes if isinstance(shape, Label)} == {name}


def test_a_matmul_with_an_op_fused_into_it_is_still_a_contraction():
    body = "%e = math.exp %x : f32\n" + MULTIPLY_ADD.replace("%x", "%e")
    op = (
        irviz.open(function("f", contraction("mk,kn→mn", body), **types("mk,kn→mn"))).graph().op("op:generic")
    )
    assert (op.kind, op.computes) == ("contraction", "fused contraction")


def test_the_ops_of_one_dialect_differ_in_colour_by_kind():
    names = "mm", "add.Tensor", "view", "sum", "to.dtype", "clone"
    module = read(
        function(
            "f",
            "\n".join(f'%{i} = "torch.aten.{name}"(%x) : (f32) -> f32' for i, name in enumerate(names)),
            x="f32",
        )
    )
    faces = [face(module, f"torch.aten.{name}") for name in names]
    assert [each.kind for each in faces] == [
        "contraction",
        "elementwise",
        "layout",
        "reduction",
        "cast",
        "memory",
    ]
    assert len({node_hue(LIGHT, View().color_by, each)[0] for each in faces}) == len(names)


def test_the_command_line_says_what_cards_say(capsys):
    path = str(CASES / "device-layouts.mlir")
    assert main(["ops", path, "--cards"]) == 0
    assert "// layout; #plain → #tiled; 64×96 bf16 #tiled\n" in capsys.readouterr().out
    assert main(["ops", path, "--cards", "--json"]) == 0
    cards = {op["name"]: op["card"] for op in json.loads(capsys.readouterr().out)["modules"][0]["ops"]}
    assert cards["ttnn.add"] == {
        "kind": "elementwise",
        "computes": "add",
        "notes": [],
        "results": ["64×96 bf16 #tiled"],
    }
