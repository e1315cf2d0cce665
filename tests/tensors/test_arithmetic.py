"""Windows and arithmetic. MLIR's own lowering to `linalg.generic` is the oracle."""

import pytest

from irviz.tensors.arithmetic import arithmetic, total
from irviz.tensors.facts import facts
from irviz.tensors.indexing.loops import loop_nest
from irviz.tensors.notes import node_notes
from tests.support import iree_opt
from tests.tensors.reading import find, function, op_under_test, spellings, tensor
from tests.text.reading import read

CHANNELS = {"n": 2, "c": 3, "f": 5, "g": 7, "m": 4}
STRIDES, DILATIONS, FILTER, RESULT = (
    {"d": d, "h": h, "w": w} for d, h, w in ((1, 2, 3), (2, 3, 1), (2, 3, 4), (6, 8, 9))
)
SOURCE = {x: (RESULT[x] - 1) * STRIDES[x] + (FILTER[x] - 1) * DILATIONS[x] + 1 for x in "dhw"}
NAMED = [
    "conv_1d_nwc_wcf:nwc:wcf:nwf",
    "conv_1d_ncw_fcw:ncw:fcw:nfw",
    "conv_2d_nhwc_hwcf:nhwc:hwcf:nhwf",
    "conv_2d_nhwc_fhwc:nhwc:fhwc:nhwf",
    "conv_2d_nchw_fchw:nchw:fchw:nfhw",
    "conv_2d_ngchw_gfchw:ngchw:gfchw:ngfhw",
    "conv_2d_ngchw_fgchw:ngchw:fgchw:ngfhw",
    "conv_2d_nhwgc_gfhwc:nhwgc:gfhwc:nhwgf",
    "conv_3d_ndhwc_dhwcf:ndhwc:dhwcf:ndhwf",
    "depthwise_conv_1d_nwc_wcm:nwc:wcm:nwcm",
    "depthwise_conv_2d_nhwc_hwc:nhwc:hwc:nhwc",
    "depthwise_conv_2d_nchw_chw:nchw:chw:nchw",
    "depthwise_conv_3d_ndhwc_dhwcm:ndhwc:dhwcm:ndhwcm",
    "pooling_nhwc_max:nhwc:hw:nhwc",
    "pooling_nchw_sum:nchw:hw:nchw",
    "pooling_nwc_min:nwc:w:nwc",
    "pooling_ndhwc_sum:ndhwc:dhw:ndhwc",
]


def named(case):
    name, *layouts = case.split(":")
    a, b, c = (
        tensor([(CHANNELS | sizes)[x] for x in layout])
        for layout, sizes in zip(layouts, (SOURCE, FILTER, RESULT), strict=True)
    )
    sliding = [x for x in layouts[0] if x in "dhw"]
    strides, dilations = (
        f"dense<{[each[x] for x in sliding]}> : tensor<{len(sliding)}xi64>" for each in (STRIDES, DILATIONS)
    )
    body = f"%r = linalg.{name} {{strides = {strides}, dilations = {dilations}}}"
    body += f" ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}"
    return f"func.func @{name}(%a: {a}, %b: {b}, %c: {c}) -> {c} {{\n{body}\nreturn %r : {c}\n}}\n"


def reach(nest):
    """The last index of each operand's dimensions, whatever the order of the loops."""
    last = {f"d{number}": loop.extent - 1 for number, loop in enumerate(nest.loops)}
    return [[eval(index.replace("floordiv", "//"), last) for index in map.results] for map in nest.maps]


def test_named_windows_have_the_loops_that_mlir_generalizes_them_to():
    text = "".join(map(named, NAMED))
    truth = read(iree_opt(text, "--linalg-generalize-named-ops"))
    for module in spellings(text).values():
        for case in NAMED:
            name = case.partition(":")[0]
            ours, theirs = (loop_nest(each, op_under_test(each, name)) for each in (module, truth))
            assert op_under_test(truth, name).name == "linalg.generic"
            assert (ours.arithmetic, reach(ours)) == (theirs.arithmetic, reach(theirs)), name
            assert sorted(loop[1:] for loop in ours.loops) == sorted(loop[1:] for loop in theirs.loops)
        op = op_under_test(module, "conv_2d_nhwc_hwcf")
        assert node_notes(module, op) == ["3×4 stride 2,3 dilation 3,1"]
        assert facts(module, op)["window"] == {"strides": [2, 3], "dilations": [3, 1]}


def torch(name, settings, *shapes):
    lines, operands = [], [f"%{x}" for x in "ab"[: len(shapes) - 1]]
    for number, each in enumerate(settings):
        if isinstance(each, list):
            lines += [f"%s{number}_{i} = torch.constant.int {size}" for i, size in enumerate(each)]
            listed = ", ".join(f"%s{number}_{i}" for i in range(len(each)))
            types = ", ".join(["!torch.int"] * len(each))
            lines.append(f"%s{number} = torch.prim.ListConstruct {listed} : ({types}) -> !torch.list<int>")
        else:
            kind = {bool: "bool", int: "int"}.get(type(each), "none")
            lines.append(f"%s{number} = torch.constant.{kind} {str(each).lower() * (each is not None)}")
        operands.append(f"%s{number}")
    *inputs, result = (f"!torch.vtensor<{str(shape).replace(' ', '')},f32>" for shape in shapes)
    kinds = {bool: "!torch.bool", int: "!torch.int", list: "!torch.list<int>"}
    types = ", ".join(inputs + [kinds.get(type(each), "!torch.none") for each in settings])
    lines.append(f"%r = torch.aten.{name} {', '.join(operands)} : {types} -> {result}")
    return "\n".join(lines), dict(zip("ab", inputs, strict=False))


def plain(op, *shapes):
    *inputs, result = map(tensor, shapes)
    return f"%r = {op} : ({', '.join(inputs)}) -> {result}", dict(zip("abcde", inputs, strict=False))


OTHERS = [
    (
        torch("convolution", [None, [2, 2], [1, 1], [1, 1], False, [0, 0], 2],
              [1, 4, 8, 8], [6, 2, 3, 3], [1, 6, 4, 4]),
        ["3×3 stride 2 dilation 1", "pad 1 groups 2"],
        "n((f/3)·2+c)(h·2+r-1)(w·2+s-1),fcrs→nfhw",
        2 * 6 * 4 * 4 * 2 * 9,
    ),
    (
        torch("convolution", [None, [2, 2], [0, 0], [1, 1], True, [0, 0], 1],
              [1, 4, 8, 8], [4, 6, 2, 2], [1, 6, 16, 16]),
        ["2×2 stride 2 dilation 1", "transposed"],
        "nchw,cfrs→nf(h·2+r)(w·2+s)",
        2 * 4 * 8 * 8 * 6 * 4,
    ),
    (
        torch("max_pool2d", [[2, 2], [2, 2], [0, 0], [1, 1], False], [1, 4, 8, 8], [1, 4, 4, 4]),
        ["2×2 stride 2 dilation 1"],
        "nc(h·2+r)(w·2+s)→nchw",
        4 * 4 * 4 * 4,
    ),
    (
        plain(
            "stablehlo.convolution(%a, %b) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],"
            " window = {stride = [2, 1], pad = [[1, 1], [2, 2]], rhs_dilate = [1, 2]}"
            " {batch_group_count = 1 : i64, feature_group_count = 1 : i64}",
            [1, 8, 8, 3], [3, 3, 3, 5], [1, 4, 8, 5],
        ),
        ["3×3 stride 2,1 dilation 1,2", "pad 1,2"],
        "n(h·2+r-1)(w+s·2-2)c,rscf→nhwf",
        2 * 4 * 8 * 5 * 27,
    ),
    (
        plain(
            '"tosa.depthwise_conv2d"(%a, %b, %c, %d, %e) {acc_type = f32, dilation = array<i64: 1, 1>,'
            " pad = array<i64: 1, 1, 0, 0>, stride = array<i64: 1, 1>}",
            [1, 8, 8, 3], [3, 1, 3, 2], [6], [1], [1], [1, 8, 8, 6],
        ),
        ["3×1 stride 1 dilation 1", "pad 1,0"],
        "n(h+r-1)(w+s)c,rscm→nhw(c·2+m)",
        2 * 8 * 8 * 6 * 3,
    ),
]  # fmt: skip


def test_windows_of_other_dialects_in_every_spelling():
    text = "".join(function(f"f{i}", case[0][0], **case[0][1]) for i, case in enumerate(OTHERS))
    for spelling, module in spellings(text).items():
        for number, (_, notes, einsum, count) in enumerate(OTHERS):
            op = op_under_test(module, f"f{number}")
            nest = loop_nest(module, op)
            assert (node_notes(module, op), nest.einsum, nest.arithmetic) == (notes, einsum, count), spelling


@pytest.mark.parametrize(
    ("settings", "filter", "count"),
    [
        ("{strides = [2, 2]}", [5, 3, 2, 2], 2 * 5 * 16 * 12),
        ("{strides = [2, 2]}", [5, 4, 2, 2], None),
        ("{strides = [2, 2, 2]}", [5, 3, 2, 2], None),
        ("{group = 0}", [5, 3, 2, 2], None),
        ("", [5, 3, "?", 2], None),
    ],
)
def test_a_convolution_that_contradicts_itself_is_not_counted(settings, filter, count):
    body, arguments = plain(f'"onnx.Conv"(%a, %b) {settings}', [1, 3, 8, 8], filter, [1, 5, 4, 4])
    module = read(function("f", body, **arguments))
    assert arithmetic(module, find(module, "onnx.Conv")) == count
    assert total(module)[:2] == ((count, 0) if count else (0, 1))


LOOPS = """func.func @f(%x: tensor<4x8xf32>, %y: tensor<?xf32>, %v: vector<4xf32>,
    %n: index, %o: tensor<4xf32>) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<4x8xf32>) outs(%o : tensor<4xf32>) dimensions = [1]
  %unknown = math.exp %y : tensor<?xf32>
  scf.for %i = %c1 to %c8 step %c3 {
    %index = arith.addi %i, %i : index
    affine.for %j = 0 to 10 step 2 {
      %fma = vector.fma %v, %v, %v : vector<4xf32>
    }
  }
  scf.for %i = %c1 to %n step %c1 {
    %often = arith.mulf %v, %v : vector<4xf32>
  }
  return
}"""


def test_a_total_multiplies_by_constant_loops_and_says_what_it_left_out():
    for module in spellings(LOOPS).values():
        found = total(module)
        assert found == (32 + 3 * 5 * 8, 2, (("math.exp", 1), ("arith.mulf", 1)))
        assert found.text == "152 FLOP, 2 ops not counted"
        assert sum(total(module, [op]).arithmetic for op in module.walk()) == found.arithmetic


def test_a_cast_in_a_body_is_free_in_any_dialect_and_a_scope_runs_once():
    module = read("""func.func @f(%x: tensor<8xf16>, %zero: tensor<f32>, %y: f32) {
      %sum = "stablehlo.reduce"(%x, %zero) ({
      ^bb0(%a: tensor<f16>, %b: tensor<f32>):
        %wide = stablehlo.convert %a : (tensor<f16>) -> tensor<f32>
        %added = stablehlo.add %wide, %b : tensor<f32>
        stablehlo.return %added : tensor<f32>
      }) {dimensions = array<i64: 0>} : (tensor<8xf16>, tensor<f32>) -> tensor<f32>
      memref.alloca_scope {
        %twice = arith.addf %y, %y : f32
      }
      return
    }""")
    assert total(module) == (8 + 1, 0, ())


def test_a_loop_is_counted_whether_or_not_its_results_are_named():
    module = read("""func.func @f(%x: f32) {
      affine.for %i = 0 to 5 iter_args(%sum = %x) -> f32 {
        %next = arith.addf %sum, %x : f32
        affine.yield %next : f32
      }
      return
    }""")
    assert total(module) == (5, 0, ())


def test_an_op_that_is_cut_short_has_unknown_arithmetic():
    module = read("%r = linalg.generic {indexing_maps = []}")
    (op,) = module.children(module.root)
    assert facts(module, op) == {"contraction": "other", "arithmetic": None}
