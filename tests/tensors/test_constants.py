"""Constants agree with what MLIR prints, whichever way the text stores them."""

import json
import math
import random
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from irviz.errors import IrvizError
from irviz.ir import Module
from irviz.tensors.constants.search import constant_problems, constants_of
from irviz.tensors.constants.statistics import statistics
from irviz.tensors.constants.values import decode, save_npy
from irviz.tensors.elements import parse_element
from irviz.tensors.facts import facts
from irviz.tensors.notes import node_notes
from irviz.text.reader import read_module
from tests.support import CASES, CORPUS, iree_opt, needs_corpus
from tests.tensors.reading import constant, decoded, find, spellings
from tests.text.reading import read

INTEGERS = [
    "i2",
    "i3",
    "i8",
    "ui8",
    "si8",
    "i13",
    "i23",
    "ui23",
    "i32",
    "i43",
    "i64",
    "ui64",
    "index",
    "i67",
    "ui67",
]
FLOATS = ["f16", "bf16", "tf32", "f32", "f64", "f8E5M2", "f8E4M3", "f8E3M4", "f8E4M3FN", "f8E5M2FNUZ"]
FLOATS += ["f8E4M3FNUZ", "f8E4M3B11FNUZ", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN"]
AS_LISTS, AS_HEX = (f"--mlir-print-elementsattrs-with-hex-if-larger={limit}" for limit in (-1, 1))


def printed(attributes, *flags):
    text = iree_opt("\n".join(f'"test.op"() {{data = {each}}} : () -> ()' for each in attributes), *flags)
    return re.findall(r"\{data = (.*)\} :", text)


def all_ways(attribute):
    """The elements from the preview's decoder, after checking that numpy's gives the same."""
    found = constant(attribute)
    items, values = list(found.items()), decode(found)
    from_numpy = [values.item(index) for index in np.ndindex(found.dims)]
    assert same(from_numpy, items, 1e-7), attribute
    return items


def same(these, those, tolerance=0):
    def close(one, other):
        if isinstance(one, float):
            return math.isclose(one, other, rel_tol=tolerance) or (math.isnan(one) and math.isnan(other))
        return one == other and type(one) is type(other)

    # The shortest decimal for a subnormal f32 has very few digits.
    return len(these) == len(those) and all(
        close(a, b) or abs(a) < 1e-37 > abs(b) for a, b in zip(these, those, strict=True)
    )


def test_random_bits_mean_what_mlir_prints():
    rng, blobs = random.Random(5), []
    for name in [*INTEGERS, *FLOATS, "f8E8M0FNU", "f8E5M3FNU"]:
        element = parse_element(name)
        data = b"".join(rng.getrandbits(element.bits).to_bytes(element.bytes, "little") for _ in range(60))
        blobs.append(f'dense<"0x{data.hex()}"> : tensor<3x20x{name}>')
    for blob, listed in zip(blobs, printed(blobs, AS_LISTS), strict=True):
        items = all_ways(blob)
        assert same(all_ways(listed), items), listed
        for item, literal in zip(
            items, re.findall(r"[^\s,\[\]]+", listed[6 : listed.index(">")]), strict=True
        ):
            if isinstance(item, int):
                assert item == int(literal)
            elif "x" not in literal:  # MLIR prints the bits of NaN, infinities and some long integers
                assert item == pytest.approx(float(literal), rel=1e-5, abs=1e-44)


def test_decimals_round_as_mlir_rounds_them():
    rng = random.Random(6)
    numbers = [rng.uniform(-2, 2) * 10.0 ** rng.choice([0, 0, 1, 2, -2, -6, 5, -40, 39]) for _ in range(80)]
    near_ties = [1 + 2.0**-bits + side * 2**-40 for bits in range(2, 12) for side in (-1, 1)]
    literals = ", ".join([*(f"{n:.6e}" for n in numbers), *map(repr, near_ties)])
    lists = [f"dense<[{literals}]> : tensor<100x{name}>" for name in FLOATS]
    for listed, blob in zip(lists, printed(lists, AS_HEX), strict=True):
        assert '"0x' in blob
        assert same(all_ways(listed), all_ways(blob)), listed


@pytest.mark.parametrize(
    ("attribute", "shape", "splat", "first"),
    [
        ("dense<250> : tensor<i8>", [], True, [-6]),
        ("dense<250> : tensor<2xui8>", [2], True, [250, 250]),
        ("dense<[0x1F, -0x2]> : tensor<2xi8>", [2], False, [31, -2]),
        ("dense<[[7, 7], [7, 7]]> : tensor<2x2xi32>", [2, 2], True, [7] * 4),
        ("dense<[0.0, -0.0]> : tensor<2xf32>", [2], False, [0.0, -0.0]),
        ("dense< [ 0.1 ,\n 1.0e39 ] > : tensor<2xf32>", [2], False, [0.1, "inf"]),
        ("dense<[0xFF80, 0x7FC0]> : vector<2xbf16>", [2], False, ["-inf", "nan"]),
        ("dense<1.5> : tensor<1xf80>", [1], True, [1.5]),
        ('dense<"0x00000000000000C0FFBF"> : tensor<f80>', [], True, [-1.5]),
        ('dense<"0x0000000000000000000000000080FF3F"> : tensor<f128>', [], True, [1.5]),
        ('dense<"0x0000803F"> : tensor<3xf32>', [3], True, [1.0] * 3),
        ("dense<[true, false]> : tensor<2xi1>", [2], False, [True, False]),
        ('dense<"0x010001"> : tensor<3xi1>', [3], False, [True, False, True]),
        ('dense<"0x020003"> : tensor<3xi1>', [3], False, [True, False, True]),
        ('dense<"0x02"> : tensor<1xi1>', [1], True, [True]),
        ('dense<"0x0102"> : tensor<10xi1>', [10], False, [True] + [False] * 8 + [True]),
        ('dense<"0xFF"> : tensor<20xi1>', [20], True, [True] * 16),
        ("dense<(1.0,-2.0)> : tensor<complex<f32>>", [], True, [[1.0, -2.0]]),
        ("dense<[(1, 2), (3, 4)]> : tensor<2xcomplex<i64>>", [2], False, [[1, 2], [3, 4]]),
        (
            'dense<"0x0000803F000000C00000004000000000"> : tensor<2xcomplex<f32>>',
            [2],
            False,
            [[1, -2], [2, 0]],
        ),
        (r'dense<["a, [b]>", "\22\n\C3\A9"]> : tensor<2x!t.string>', [2], False, ["a, [b]>", '"\né']),
        ('dense<"0x41"> : tensor<2x!t.string>', [2], True, ["0x41", "0x41"]),
        ("dense<> : tensor<0x512xi32>", [0, 512], False, []),
        ("dense<[[], []]> : tensor<2x0xf32>", [2, 0], False, []),
        ("dense<1> : vector<[2]xi32>", [2], True, [1, 1]),
        ("dense<[1, -1]> : tensor<2x!quant.uniform<i8:f32, 0.5>>", [2], False, [1, -1]),
        ("sparse<[[1, 1], [0, 1]], [2, -1]> : tensor<2x2xi16>", [2, 2], False, [0, -1, 0, 2]),
        ("sparse<[[0], [2]], 1.5> : tensor<3xf32>", [3], False, [1.5, 0.0, 1.5]),
        ('sparse<[0, 2], "0x01000200"> : tensor<3xi16>', [3], False, [1, 0, 2]),
        ("sparse<0, -2> : tensor<1x2xi8>", [1, 2], False, [-2, 0]),
        ('sparse<1, "a"> : tensor<2x!t.string>', [2], False, ["", "a"]),
        ("sparse<> : tensor<f32>", [], False, [0.0]),
        ("sparse<[[0x1]], [- 3]> : tensor<2xi32>", [2], False, [0, -3]),
        ("dense <[- 1, 2]> : tensor <2xi32>", [2], False, [-1, 2]),
        ("dense<[(- 1.5, 2.0)]> : tensor<1xcomplex<f32>>", [1], True, [[-1.5, 2.0]]),
        ("array <i16: - 1>", [1], False, [-1]),
        ("array<i16: 1, -2>", [2], False, [1, -2]),
        ("array<i1: true>", [1], False, [True]),
        ("array<f32>", [0], False, []),
    ],
)
def test_each_form(attribute, shape, splat, first):
    module = read(f'"test.op"() {{data = {attribute}}} : () -> ()')
    found = facts(module, find(module, "test.op"))
    assert json.loads(json.dumps(found, allow_nan=False)) == {
        "constant": {"shape": shape, "splat": splat, "first": first}
    }
    assert constant_problems(module) == []
    assert len(all_ways(attribute)) == math.prod(shape)


@pytest.mark.parametrize("name", ["f8E8M0FNU", "f8E5M3FNU"])
def test_floats_without_a_sign_round_as_mlir_rounds_them(name):
    rng = random.Random(8)
    numbers = [0.0, 1e-45, 3e-39, 0.75, 1.5, 3.0, 6.0, 1.2e5, 1.3e5, 2.5e38, 2.6e38, 1e39]
    numbers += [rng.uniform(1, 2) * 2.0 ** rng.randint(-20, 20) for _ in range(60)]
    listed = f"dense<[{', '.join(f'{n:.6e}' for n in numbers)}]> : tensor<{len(numbers)}x{name}>"
    (blob,) = printed([listed], AS_HEX)
    assert list(map(repr, all_ways(listed))) == list(map(repr, all_ways(blob)))
    assert np.array_equal(decoded(listed).stored, decoded(blob).stored, equal_nan=True)


@pytest.mark.parametrize("last", [1, 10, 2])
def test_long_data_is_a_splat_where_mlir_says_so(last):
    numbers = [1] * 2999 + [last]
    attributes = [
        f"dense<{np.reshape(numbers, (30, 100)).tolist()}> : tensor<30x100xi16>".replace("1", "0x1", 1),
        f'dense<"0x{np.array(numbers, "<i2").tobytes().hex()}"> : tensor<3000xi16>',
    ]
    for attribute, reprinted in zip(attributes, printed(attributes), strict=True):
        assert constant(attribute).splat == reprinted.startswith("dense<1>") == (last == 1)


def test_rare_constants():
    module = read((CASES / "tensor-facts.mlir").read_text())
    assert constant_problems(module) == []
    firsts = [facts(module, op)["constant"]["first"] for op in module.walk() if op.name == "arith.constant"]
    assert firsts == [[2.0**-127], [-1], [0.0, 2.0**-17]]


def test_packed_booleans_and_which_reading_was_taken():
    small, large = map(read, (CASES / "packed-booleans.mlir").read_text().split("// -----"))
    op = find(small, "arith.constant")
    assert facts(small, op)["constant"] == {
        "shape": [4], "splat": False, "first": [True, False, True, False], "read_as_packed": True,
    }  # fmt: skip
    assert node_notes(small, op)[1:] == ["read as packed bits"]
    op = find(large, "arith.constant")
    assert all_ways(op.attribute("value")) == [index % 3 == 0 for index in range(128)]
    assert len(node_notes(large, op)) == 1


def test_the_shared_cases():
    found = {}
    for name in ("hex-constants", "odd-widths", "resource-constant"):
        module = read((CASES / f"{name}.mlir").read_text())
        assert constant_problems(module) == []
        for op in module.walk():
            if op.name == "arith.constant":
                found[op.results[0].name] = facts(module, op)["constant"], node_notes(module, op)
    assert {name: each[0]["first"] for name, each in found.items()} == {
        "%ints": [1, 2, 258],
        "%floats": [1.0, -2.0],
        "%splat": ["inf"] * 4,
        "%two": [1, -2, 0],
        "%wide": [73786976294838206463, -1],
        "%none": [],
        "%w": [1.0, 2.0],
        "%gone": [],
    }
    assert found["%gone"] == ({"shape": [64, 64], "splat": False, "first": [], "elided": True}, ["elided"])
    assert [found[name][1] for name in ("%ints", "%splat", "%none")] == [
        ["[1, 2, 258]"],
        ["all inf"],
        ["empty"],
    ]


def test_constant_ops_in_every_spelling():
    text = """
    memref.global "private" constant @g : memref<2xf32> = dense<[1.0, 2.0]>
    util.global private @u = dense<[3, 4]> : tensor<2xi32>
    func.func @f(%x: tensor<2xi32>) {
      %0 = arith.constant 250 : i8
      %1 = arith.constant true
      %2 = arith.constant 0x7F800000 : f32
      %3 = stablehlo.constant dense<0.5> : tensor<2xf32>
      %4 = "tosa.const"() <{values = dense<[5, 6]> : tensor<2xi32>}> : () -> tensor<2xi32>
      %5 = torch.vtensor.literal(dense<[7.0]> : tensor<1xf32>) : !torch.vtensor<[1],f32>
      %6 = torch.constant.int -1
      %7 = torch.constant.float 2.5
      %8 = llvm.mlir.constant(4 : i64) : i64
      %9 = memref.alloc() : memref<2xf32>
      %10 = vector.constant_mask [1] : vector<2xi1>
      %11 = arith.cmpi sgt, %0, %0 : i8
      %12 = "tosa.reverse"(%x) <{axis = 0 : i32}> : (tensor<2xi32>) -> tensor<2xi32>
      return
    }"""
    expected = ["[1.0, 2.0]", "[3, 4]", "-6", "true", "inf", "all 0.5", "[5, 6]", "[7.0]", "-1", "2.5", "4"]
    for spelling, module in spellings(text).items():
        notes = [note for op in module.walk() for note in node_notes(module, op)]
        assert notes == [*expected, "sgt", "axis 0"], spelling


@needs_corpus
def test_every_constant_in_the_parser_test():
    text = (CORPUS / "llvm/IR/parser.mlir").read_text()
    written = re.findall(r"^ *\"\w+\"\(\) ?\{bar = ((?:dense|sparse)<.*)\} :", text, re.MULTILINE)
    assert len(written) > 70
    for attribute, reprinted in zip(written, printed(written), strict=True):
        assert constant(attribute).problem is None
        assert same(all_ways(attribute), all_ways(reprinted)), attribute
    module = Module(read_module(text)[0])
    assert sum("bar" in constants_of(module, op) for op in module.walk()) >= len(written)


MISFITS = {
    "dense<[1, 2, 3]> : tensor<4xi32>": "has 3 elements, but 4 i32 needs 4",
    "dense<[1]> : tensor<3xi8>": "has 1 element, but",
    "dense<> : tensor<2xf32>": "has 0 elements",
    "dense<[[1, 2, 3], [4]]> : tensor<2x2xi32>": "not nested as 2×2",
    "dense<[1, 2, 3, 4]> : tensor<2x2xi32>": "not nested as 2×2",
    f"dense<[{'1, ' * 2000}1]> : tensor<2000xi32>": "has 2,001 elements",
    'dense<"0x010203"> : tensor<2xi16>': "has 3 bytes, but 2 i16 needs 4",
    'dense<"0x01020G04"> : tensor<2xi16>': "is not hexadecimal",
    "dense<300> : tensor<i8>": "300 is out of range for i8",
    "dense<-1.0> : tensor<f8E8M0FNU>": "out of range",
    "dense<200> : tensor<si8>": "out of range",
    "dense<[1, -1]> : tensor<2xui8>": "out of range",
    "dense<1.5> : tensor<2xi32>": "1.5 is not a value of type i32",
    "dense<1.0> : tensor<complex<f32>>": "not a complex number",
    "dense<1.0> : tensor<?xf32>": "needs a static shape",
    "sparse<[[2, 0]], [1]> : tensor<2x2xi32>": "[2, 0] is outside 2×2",
    "sparse<[[0], [1]], [1, 2, 3]> : tensor<2xi32>": "has 3 elements",
    "array<i8: 1, 999>": "out of range",
}


@pytest.mark.parametrize("attribute", MISFITS, ids=lambda attribute: attribute[:40])
def test_data_that_does_not_fit_is_a_problem_on_its_op(attribute):
    text = f'\n  "test.op"() {{data = {attribute}}} : () -> ()'
    assert iree_opt(text) is None
    module = read(text)
    (problem,) = constant_problems(module)
    assert (problem.line, problem.column) == (2, 3)
    assert MISFITS[attribute] in problem.message
    assert "constant" in facts(module, find(module, "test.op"))
    with pytest.raises(IrvizError):
        decoded(attribute)


def test_a_short_resource_is_a_problem_and_a_missing_one_is_elided():
    resources = '{-# dialect_resources: { builtin: { w: "0x0400000001000000" } } #-}'
    assert "has 4 bytes" in constant("dense_resource<w> : tensor<2xi32>", resources).problem
    assert constant("dense_resource<other> : tensor<2xi32>", resources).preview == "elided"


def test_a_fault_deep_in_long_data_shows_when_it_is_decoded():
    for attribute in (
        f"dense<[{'1, ' * 2000}x]> : tensor<2001xi8>",
        f'dense<"0x{"01" * 2000}zz"> : tensor<2001xi8>',
    ):
        assert constant(attribute).first == (1,) * 16
        with pytest.raises(IrvizError):
            decoded(attribute)


def test_facts_and_notes_copy_nothing_of_a_large_constant():
    module = read(f'%0 = arith.constant dense<"0x{"0000803F" * 1_000_000}"> : tensor<1000x1000xf32>')
    op = find(module, "arith.constant")
    tracemalloc.start()
    found = facts(module, op)["constant"]["first"], node_notes(module, op), constant_problems(module)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == ([1.0] * 16, ["[1.0, 1.0, 1.0, 1.0, 1.0, …]"], [])
    assert peak < 100_000


def test_previews_need_no_numpy():
    small = "%small = arith.constant dense<[0.3, 0x7F]> : tensor<2xf8E4M3FN>"
    script = f"""
import sys
from irviz.ir import Module
from irviz.tensors.facts import facts
from irviz.text.reader import read_module
module = Module(read_module(open({str(CASES / "hex-constants.mlir")!r}).read() + {small!r})[0])
print(sum("constant" in facts(module, op) for op in module.walk()), "numpy" in sys.modules)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "4 False\n"
    )


def test_statistics_and_planes_agree_with_numpy():
    data = np.random.default_rng(1).normal(size=(3, 200, 250)).astype(np.float32)
    data.flat[[5, 70_000, 140_000, 9, 10]] = [np.nan, np.inf, -np.inf, 0.0, -0.0]
    values = decoded(f'dense<"0x{data.tobytes().hex()}"> : tensor<3x200x250xf32>')
    summary, finite = statistics(values), data[np.isfinite(data)].astype(float)
    assert summary[:6] == (finite.min(), finite.max(), pytest.approx(finite.mean()), 2, 1, 2)
    assert list(summary.histogram) == np.histogram(finite, 32)[0].tolist()
    np.testing.assert_array_equal(values.plane((0, 7, 0), (2, 0), 100), data[:, 7, ::3].T)


def test_a_long_list_is_read_across_chunks():
    data = np.random.default_rng(2).integers(-100, 100, (90, 200))
    np.testing.assert_array_equal(decoded(f"dense<{data.tolist()}> : tensor<90x200xi8>").stored, data.flat)


def test_long_sparse_data_is_only_read_when_it_is_asked_for():
    indices = [[row, row % 7] for row in range(5000)]
    attribute = f"sparse<{indices}, {list(range(5000))}> : tensor<5000x7xi32>"
    assert constant(attribute).preview == "sparse"
    values = decoded(attribute)
    assert (values.item((4999, 1)), values.item((4999, 2))) == (4999, 0)


def test_huge_splats_and_sparse_constants_are_never_expanded(tmp_path):
    huge = f"tensor<{'1000000000x' * 3}f32>"
    splat, sparse = decoded(f"dense<2.0> : {huge}"), decoded(f"sparse<[[5, 0, 999999999]], [-4.0]> : {huge}")
    assert statistics(splat) == (2.0, 2.0, 2.0, 0, 0, 0, (10**27,))
    summary = statistics(sparse)
    assert (summary.minimum, summary.maximum, summary.zeros) == (-4.0, 0.0, 10**27 - 1)
    assert (sparse.item((5, 0, 999_999_999)), sparse.item((5, 0, 0))) == (-4.0, 0.0)
    assert sparse.plane((5, 0, 0), (1, 2), 2).tolist() == [[0, -4], [0, 0]]
    with pytest.raises(IrvizError, match="would take"):
        save_npy(splat, tmp_path / "splat.npy")
    assert list(tmp_path.iterdir()) == []


def test_statistics_at_the_limits_of_the_types():
    wide = statistics(decoded(f"dense<[{2**66 - 1}, -1]> : tensor<2xi67>"))
    assert (wide.minimum, wide.maximum) == (-1, 2**66 - 1)
    large = statistics(decoded("dense<[1.7e308, 1.7e308, -1.7e308]> : tensor<3xf64>"))
    assert (large.mean, large.histogram[0], large.histogram[-1]) == (pytest.approx(1.7e308 / 3), 1, 2)
    assert statistics(decoded("dense<[1, 3, 3]> : tensor<3xi4>")).histogram == (1, 0, 2)
    assert statistics(decoded("dense<0x7FC00000> : tensor<4xf32>")) == (None, None, None, 0, 4, 0, ())


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ("dense<[[1, -2], [3, 4]]> : tensor<2x2xi4>", np.array([[1, -2], [3, 4]], np.int8)),
        ("dense<1.5> : tensor<2x3xbf16>", np.full((2, 3), 1.5, np.float32)),
        ("dense<[0.5, 2.0]> : tensor<2xf8E5M2>", np.array([0.5, 2], np.float32)),
        ("dense<0.5> : tensor<f16>", np.array(0.5, np.float16)),
        ("dense<[true, false]> : tensor<2xi1>", np.array([True, False])),
        ("dense<[(1.0, 2.0)]> : tensor<1xcomplex<f32>>", np.array([1 + 2j], np.complex64)),
        ("dense<[(1, 2)]> : tensor<1xcomplex<i16>>", np.array([[1, 2]], np.int16)),
        ("sparse<[[1, 0]], [7]> : tensor<2x2xi32>", np.array([[0, 0], [7, 0]], np.int32)),
        ("sparse<[[1]], [7]> : tensor<2xi67>", np.array(["0", "7"])),
        ('dense<["a", "bc"]> : tensor<2x!t.string>', np.array(["a", "bc"])),
        ("dense<> : tensor<2x0xf32>", np.zeros((2, 0), np.float32)),
    ],
)
def test_numpy_loads_what_is_saved(attribute, expected, tmp_path):
    save_npy(decoded(attribute), tmp_path / "saved.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "saved.npy"), expected, strict=True)
