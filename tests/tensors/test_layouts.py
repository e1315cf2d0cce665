"""The indices that the diagrams show say where numpy puts each element, in every spelling of an op."""

import itertools
import math
import random
import re
from typing import NamedTuple

import numpy as np
import pytest

from irviz.engines.pattern_sources import set_script
from irviz.tensors.facts import facts
from irviz.tensors.layouts.indices import COPIED, REDUCED, follow
from irviz.tensors.layouts.ops import rearrangement
from irviz.tensors.notes import node_notes
from tests import support
from tests.tensors.reading import find, function, op_under_test, spellings, tensor
from tests.text.reading import read

PADDING = -1


class Case(NamedTuple):
    body: str
    """With `$A` and `$R` for the types of the source `%a` and of the destination `%out`."""
    source: np.ndarray
    result: np.ndarray
    kind: str = "tensor"

    def text(self, name):
        def type(array):
            torch = f"!torch.vtensor<{list(array.shape)},f32>"
            return torch if self.kind == "torch" else tensor(array.shape, kind=self.kind)

        body = self.body.replace("$A", type(self.source)).replace("$R", type(self.result))
        return function(
            name, body, a=type(self.source), out=type(self.result), zero="f32", zeros="tensor<f32>"
        )


def numbered(*dims):
    return np.arange(math.prod(dims)).reshape(dims)


def listed(numbers):
    return ", ".join(map(str, numbers))


def torch_ints(*numbers):
    ints = "".join(f"%i{at} = torch.constant.int {number}\n" for at, number in enumerate(numbers))
    names, types = listed(f"%i{at}" for at in range(len(numbers))), listed(["!torch.int"] * len(numbers))
    return f"{ints}%list = torch.prim.ListConstruct {names} : ({types}) -> !torch.list<int>\n"


def tosa_shape(name, numbers):
    values = f"dense<{list(numbers)}> : tensor<{len(numbers)}xindex>"
    return f'%{name} = "tosa.const_shape"() <{{values = {values}}}> : () -> !tosa.shape<{len(numbers)}>\n'


def copying_generic(rank, read, write):
    maps = listed(
        f"affine_map<({listed(f'd{d}' for d in range(rank))}) -> ({listed(each)})>" for each in (read, write)
    )
    kinds = listed(['"parallel"'] * rank)
    return f"""%r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
    ins(%a : $A) outs(%out : $R) {{ ^bb0(%in: f32, %o: f32): linalg.yield %in : f32 }} -> $R"""


def transposes(rng):
    a, order = numbered(2, 3, 4, 5), rng.sample(range(4), 4)
    r, names, permuted = a.transpose(order), [f"d{d}" for d in range(4)], [f"d{d}" for d in order]
    yield Case(f"%r = linalg.transpose ins(%a : $A) outs(%out : $R) permutation = {order}", a, r)
    yield Case(f"linalg.transpose ins(%a : $A) outs(%out : $R) permutation = {order}", a, r, "memref")
    yield Case(f'%r = "tosa.transpose"(%a) <{{perms = array<i32: {listed(order)}>}}> : ($A) -> $R', a, r)
    yield Case(f"%r = stablehlo.transpose %a, dims = {order} : ($A) -> $R", a, r)
    yield Case(f"%r = vector.transpose %a, {order} : $A to $R", a, r, "vector")
    strided = tensor(r.shape, f"f32, strided<{[stride // r.itemsize for stride in r.strides]}>", "memref")
    yield Case(
        f"%r = memref.transpose %a ({listed(names)}) -> ({listed(permuted)}) : $A to {strided}",
        a,
        r,
        "memref",
    )
    yield Case(
        torch_ints(*order) + "%r = torch.aten.permute %a, %list : $A, !torch.list<int> -> $R", a, r, "torch"
    )
    swap = "%r = torch.aten.transpose.int %a, %i0, %i1 : $A, !torch.int, !torch.int -> $R"
    yield Case(torch_ints(-1, order[0]) + swap, a, a.swapaxes(-1, order[0]), "torch")
    if order != sorted(order):
        yield Case(copying_generic(4, names, permuted), a, r)
        yield Case(copying_generic(4, permuted, names), r, a)


def packed(a, outer, positions, tiles):
    """A pack as its documentation defines it: pad, split each tiled dimension, and transpose."""
    tile_of = dict(zip(positions, tiles, strict=True))
    a = np.pad(a, [(0, -size % tile_of.get(d, 1)) for d, size in enumerate(a.shape)], constant_values=PADDING)
    split = a.reshape(
        [n for d, size in enumerate(a.shape) for n in (size // tile_of.get(d, 1), tile_of.get(d, 1))]
    )
    untiled = [2 * d + 1 for d in range(a.ndim) if d not in tile_of]
    moved = split.transpose([2 * d for d in outer] + [2 * d + 1 for d in positions] + untiled)
    return moved.reshape(moved.shape[: a.ndim + len(positions)])


def packs(rng):
    a, outer = numbered(*(rng.randint(1, 7) for _ in range(3))), rng.sample(range(3), 3)
    positions = rng.sample(range(3), rng.randint(1, 3))
    tiles = [rng.randint(1, 4) for _ in positions]
    r = packed(a, outer, positions, tiles)
    settings = (
        f"outer_dims_perm = {outer} inner_dims_pos = {positions} inner_tiles = {tiles} into %out : $A -> $R"
    )
    yield Case(f"%r = linalg.pack %a padding_value(%zero : f32) {settings}", a, r)
    yield Case(f"%r = linalg.unpack %a {settings}", r, a)


def reshapes(rng):
    factors = [rng.choice([1, 2, 3, 4]) for _ in range(5)]

    def grouping():
        cuts = [0, *sorted(rng.sample(range(1, 5), 2)), 5]
        groups = [list(range(cuts[at], cuts[at + 1])) for at in range(3)]
        return groups, numbered(*(math.prod(factors[dim] for dim in group) for group in groups))

    fine, (groups, a), (_, r) = numbered(*factors), grouping(), grouping()
    for kind in ("tensor", "memref"):
        yield Case(f"%r = {kind}.collapse_shape %a {groups} : $A into $R", fine, a, kind)
        yield Case(f"%r = {kind}.expand_shape %a {groups} output_shape {factors} : $A into $R", a, fine, kind)
    yield Case("%r = stablehlo.reshape %a : ($A) -> $R", a, r)
    yield Case("%r = vector.shape_cast %a : $A to $R", a, r, "vector")
    yield Case(tosa_shape("s", r.shape) + "%r = tosa.reshape %a, %s : ($A, !tosa.shape<3>) -> $R", a, r)
    yield Case(
        torch_ints(*r.shape) + "%r = torch.aten.view %a, %list : $A, !torch.list<int> -> $R", a, r, "torch"
    )


def broadcasts(rng):
    a, added = numbered(2, 3), rng.randrange(3)
    r, kept = np.expand_dims(a, added).repeat(4, added), [dim for dim in range(3) if dim != added]
    yield Case(f"%r = linalg.broadcast ins(%a : $A) outs(%out : $R) dimensions = [{added}]", a, r)
    yield Case(f"%r = stablehlo.broadcast_in_dim %a, dims = {kept} : ($A) -> $R", a, r)
    yield Case(copying_generic(3, [f"d{dim}" for dim in kept], ["d0", "d1", "d2"]), a, r)
    a = numbered(3, 1)
    r = np.broadcast_to(a, (2, 3, 4))
    yield Case("%r = vector.broadcast %a : $A to $R", a, r, "vector")
    yield Case(copying_generic(3, ["d1", "0"], ["d0", "d1", "d2"]), a, r)


def slices(rng):
    a, starts, steps = (
        numbered(7, 8, 9),
        [rng.randint(0, 2) for _ in range(3)],
        [rng.randint(1, 2) for _ in range(3)],
    )
    sizes = [1, rng.randint(2, 3), rng.randint(2, 3)]
    key = tuple(slice(o, o + n * s, s) for o, n, s in zip(starts, sizes, steps, strict=True))
    r, dense = a[key], a[tuple(slice(o, o + n) for o, n in zip(starts, sizes, strict=True))]
    holed = np.full_like(a, PADDING)
    holed[key] = r
    for part in (r, r[0]):
        yield Case(f"%r = tensor.extract_slice %a{starts} {sizes} {steps} : $A to $R", a, part)
        yield Case(f"%r = tensor.insert_slice %a into %out{starts} {sizes} {steps} : $A into $R", part, holed)
    yield Case(
        f"%r = stablehlo.slice %a [{listed(f'{k.start}:{k.stop}:{k.step}' for k in key)}] : ($A) -> $R", a, r
    )
    shapes = tosa_shape("o", starts) + tosa_shape("n", sizes)
    yield Case(shapes + "%r = tosa.slice %a, %o, %n : ($A, !tosa.shape<3>, !tosa.shape<3>) -> $R", a, dense)
    settings = f"offsets = {starts}, sizes = {sizes}, strides = [1, 1, 1]"
    yield Case(f'%r = "vector.extract_strided_slice"(%a) <{{{settings}}}> : ($A) -> $R', a, dense, "vector")
    operands = f"%a, %i0, %i1, %i2, %i3 : $A, {listed(['!torch.int'] * 4)} -> $R"
    yield Case(
        torch_ints(-2, -5, 99, 2) + f"%r = torch.aten.slice.Tensor {operands}", a, a[:, -5::2], "torch"
    )
    select = "%r = torch.aten.select.int %a, %i0, %i1 : $A, !torch.int, !torch.int -> $R"
    yield Case(torch_ints(1, 3) + select, a, a[:, 3], "torch")


def pads(rng):
    a, low, high = (
        numbered(2, 3),
        [rng.randint(0, 2), rng.randint(0, 2)],
        [rng.randint(0, 2), rng.randint(0, 2)],
    )
    r = np.pad(a, list(zip(low, high, strict=True)), constant_values=PADDING)
    body = "{ ^bb0(%i: index, %j: index): tensor.yield %zero : f32 }"
    yield Case(f"%r = tensor.pad %a low{low} high{high} {body} : $A to $R", a, r)
    fill = "%c = tensor.empty() : tensor<1xf32>\n" + tosa_shape("p", [low[0], high[0], low[1], high[1]])
    yield Case(fill + "%r = tosa.pad %a, %p, %c : ($A, !tosa.shape<4>, tensor<1xf32>) -> $R", a, r)
    pad = "%r = torch.aten.constant_pad_nd %a, %list, %i0 : $A, !torch.list<int>, !torch.int -> $R"
    yield Case(torch_ints(low[1], high[1], low[0], high[0]) + pad, a, r, "torch")
    r = np.pad(
        np.insert(a, [1, 2], PADDING, axis=1), list(zip(low, high, strict=True)), constant_values=PADDING
    )
    settings = f"low = {low}, high = {high}, interior = [0, 1]"
    yield Case(f"%r = stablehlo.pad %a, %zeros, {settings} : ($A, tensor<f32>) -> $R", a, r)


FAMILIES = transposes, packs, packs, packs, reshapes, broadcasts, slices, pads
_rng = random.Random(7)
CASES = [case for _ in range(3) for family in FAMILIES for case in family(_rng)]


def places(texts, source_index):
    """Where an element goes, by the expressions on the diagram's last row."""
    names = {f"d{dim}": coordinate for dim, coordinate in enumerate(source_index)}
    python = str.maketrans({"/": "//", "·": "*", "−": "-"})
    return tuple(slice(None) if text == COPIED else eval(text.translate(python), {}, names) for text in texts)


def check(module, op, case):
    texts = [index.text for index in follow(rearrangement(module, op))]
    assert len(texts) == case.result.ndim
    arrived = np.zeros(case.result.shape, bool)
    for index in np.argwhere(np.isin(case.source, case.result) & (case.source != PADDING)).tolist():
        assert np.all(case.result[places(texts, index)] == case.source[tuple(index)]), (case.body, texts)
        arrived[places(texts, index)] = True
    assert np.array_equal(arrived, case.result != PADDING), (case.body, texts)


def test_indices_agree_with_numpy_in_every_spelling():
    modules = spellings("".join(case.text(f"f{number}") for number, case in enumerate(CASES)))
    for number, case in enumerate(CASES):
        said = []
        for module in modules.values():
            op = op_under_test(module, f"f{number}")
            assert rearrangement(module, op), case.body
            said.append((facts(module, op), node_notes(module, op), rearrangement(module, op)))
        assert said[0] == said[1] == said[2], case.body
        check(module, op, case)


A = numbered(4, 6)


@pytest.mark.parametrize(
    "case",
    [
        Case(
            "%r = tensor.pack %a inner_dims_pos = [1] inner_tiles = [2] into %out : $A -> $R",
            A,
            A.reshape(4, 3, 2),
        ),
        Case(
            '%p = "tosa.const"() {value = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>\n'
            "%r = tosa.transpose %a, %p : ($A, tensor<2xi32>) -> $R",
            A,
            A.T,
        ),
        Case('%r = "mhlo.transpose"(%a) {permutation = dense<[1, 0]> : tensor<2xi64>} : ($A) -> $R', A, A.T),
        Case(
            "%r = tosa.slice %a {size = array<i64: 2, 3>, start = array<i64: 1, 2>} : ($A) -> $R",
            A,
            A[1:3, 2:5],
        ),
        Case(
            '%r = "mhlo.slice"(%a) {limit_indices = dense<[4, 6]> : tensor<2xi64>, '
            "start_indices = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>} : ($A) -> $R",
            A,
            A[1::2, 1::2],
        ),
        Case("%r = tensor.expand_shape %a [[0], [1, 2]] : $A into $R", A, A.reshape(4, 2, 3)),
        Case(
            "%r = vector.extract_strided_slice %a {offsets = [2], sizes = [2], strides = [1]} : $A to $R",
            A,
            A[2:],
            "vector",
        ),
    ],
    ids=lambda case: case.body[:30],
)
def test_spellings_that_only_older_compilers_read(case):
    module = read(case.text("f"))
    check(module, op_under_test(module, "f"), case)


def test_reductions_keep_the_dimensions_that_numpy_keeps():
    a = numbered(2, 3, 4)
    flat, kept = a.sum(1), a.sum(1, keepdims=True)
    torch = "%true = torch.constant.bool true\n%none = torch.constant.none\n" + torch_ints(-2)
    torch += "%r = torch.aten.sum.dim_IntList %a, %list, %true, %none"
    cases = [
        Case("%r = linalg.reduce { arith.addf } ins(%a : $A) outs(%out : $R) dimensions = [1]", a, flat),
        Case("%r = vector.multi_reduction <add>, %a, %out [1] : $A to $R", a, flat, "vector"),
        Case(
            "%r = stablehlo.reduce(%a init: %zeros) applies stablehlo.add across dimensions = [1]"
            " : ($A, tensor<f32>) -> $R",
            a,
            flat,
        ),
        Case('%r = "tosa.reduce_sum"(%a) <{axis = 1 : i32}> : ($A) -> $R', a, kept),
        Case(f"{torch} : $A, !torch.list<int>, !torch.bool, !torch.none -> $R", a, kept, "torch"),
    ]
    bodies = {0: ["addf"], 2: ["add"]}
    for spelling, module in spellings("".join(case.text(f"f{n}") for n, case in enumerate(cases))).items():
        for number, case in enumerate(cases):
            op = op_under_test(module, f"f{number}")
            expected = ["d0", f"{REDUCED}d1", "d2"] if case.result is kept else ["d0", "d2"]
            assert facts(module, op)["dimensions"]["result"] == expected, (spelling, case.body)
            assert node_notes(module, op) == ["axis 1", *bodies.get(number, [])], (spelling, case.body)


def result_indices(text, name):
    module = read(text)
    return facts(module, find(module, name))["dimensions"]["result"]


def test_the_shared_case():
    text = (support.CASES / "tensor-facts.mlir").read_text()
    assert result_indices(text, "memref.subview") == ["d1−2", "d2−3"]
    assert result_indices(text, "torch.aten.sum.dim_IntList") == ["Σd0", "Σd1", "Σd2"]
    text = text.replace("%t, %dims", "%t, %none").replace(", !torch.list<int>,", ", !torch.none,")
    assert result_indices(text, "torch.aten.sum.dim_IntList") == ["Σd0", "Σd1", "Σd2"]


def test_a_slice_keeps_the_dimensions_of_size_one_that_mlir_keeps(tmp_path):
    """MLIR folds a read of the slice into one of its source, whose indices then show what was kept."""
    dims, steps, functions = (5, 6, 7, 8), (336, 56, 8, 1), []
    for sizes in itertools.product((1, 2), repeat=4):
        for kept in (each for rank in (1, 2, 3) for each in itertools.combinations(range(4), rank)):
            if any(size != 1 for dim, size in enumerate(sizes) if dim not in kept):
                continue
            part, window = [sizes[dim] for dim in kept], f"%a[0, 0, 0, 0] {list(sizes)} [1, 1, 1, 1]"
            at = listed(f"%i{dim}" for dim in range(len(kept)))
            view = tensor(part, f"f32, strided<{[steps[dim] for dim in kept]}>", "memref")
            read_tensor = f"vector.transfer_read %s[{at}], %x {{in_bounds = [true]}} : $R, vector<1xf32>"
            for kind, op, type, reader in [
                ("memref", "memref.subview", view, f"memref.load %s[{at}] : $R"),
                ("tensor", "tensor.extract_slice", tensor(part), read_tensor),
            ]:
                whole = tensor(dims, kind=kind)
                body = f"%s = {op} {window} : {whole} to $R\n%v = {reader}".replace("$R", type)
                body += f'\n"test.use"(%v) : ({"f32" if kind == "memref" else "vector<1xf32>"}) -> ()'
                indices = dict.fromkeys(["i0", "i1", "i2"], "index")
                functions.append((op, function(f"f{len(functions)}", body, **indices, a=whole, x="f32")))
    (script := tmp_path / "fold.mlir").write_text(set_script(["tensor.fold_tensor_subset_ops"]))
    passes = f"--transform-preload-library=transform-library-paths={script}", "--transform-interpreter"
    folded = support.iree_opt("".join(text for _, text in functions), *passes, "--fold-memref-alias-ops")
    for (op, text), indices in zip(functions, re.findall(r"%arg3\[(.*?)\]", folded), strict=True):
        expected = [f"d{dim}" for dim, index in enumerate(indices.split(", ")) if index.startswith("%arg")]
        assert result_indices(text, op) == expected, text


def test_torch_selects_the_dimension_that_it_names():
    select = "%r = torch.aten.select.int %a, %i0, %i1 : $A, !torch.int, !torch.int -> $R"
    a = numbered(5, 1, 4)
    for axis, index, expected in (0, 3, ["d1", "d2"]), (1, 0, ["d0", "d2"]):
        case = Case(torch_ints(axis, index) + select, a, a.take(index, axis), "torch")
        assert result_indices(case.text("f"), "torch.aten.select.int") == expected


def test_a_slice_of_a_dynamic_size_is_not_taken_for_all_of_it():
    type = "!torch.vtensor<[?],f32>"
    ints = listed(["!torch.int"] * 4)
    body = f"%r = torch.aten.slice.Tensor %a, %i0, %i0, %i1, %i2 : {type}, {ints} -> {type}"
    for end, action in (3, "slice"), (2**63 - 1, "keep"):
        module = read(function("f", torch_ints(0, end, 1) + body, a=type))
        assert rearrangement(module, op_under_test(module, "f")).links[0].action == action


def test_a_view_with_a_negative_stride_lies_before_its_offset():
    body = "%r = memref.subview %a[6] [3] [-2] : memref<8xf32> to memref<3xf32, strided<[-2], offset: 6>>"
    for module in spellings(function("f", body, a="memref<8xf32>")).values():
        (link,) = rearrangement(module, op_under_test(module, "f")).links
        assert [(part.size, part.data) for part in link.segments] == [(2, False), (5, True), (1, False)]


@pytest.mark.parametrize(
    "dimensions", ["array<i64: 0x2>", "[- 1]", 'dense<"0x0200000000000000"> : tensor<1xi64>', "0x2 : i32"]
)
def test_a_setting_in_any_spelling(dimensions):
    body = f'%r = "mhlo.reduce"(%a) {{dimensions = {dimensions}}} : ($A) -> $R'
    a = numbered(2, 3, 4)
    assert result_indices(Case(body, a, a.sum(2)).text("f"), "mhlo.reduce") == ["d0", "d1"]


def test_concats_list_their_pieces():
    a, b, r = "tensor<2x3xf32>", "tensor<2x?xf32>", "tensor<2x?xf32>"
    signature = f": ({a}, {b}, {a}) -> {r}"
    small, large = "!torch.vtensor<[2,3],f32>", "!torch.vtensor<[2,?],f32>"
    text = function("tensor", f"%r = tensor.concat dim(1) %a, %b, %a {signature}", a=a, b=b)
    text += function("tosa", f'%r = "tosa.concat"(%a, %b, %a) <{{axis = 1 : i32}}> {signature}', a=a, b=b)
    text += function("hlo", f"%r = stablehlo.concatenate %a, %b, %a, dim = 1 {signature}", a=a, b=b)
    torch = f"""%last = torch.constant.int -1
    %list = torch.prim.ListConstruct %a, %b, %a : ({small}, {large}, {small}) -> !torch.list<vtensor>
    %r = torch.aten.cat %list, %last : !torch.list<vtensor>, !torch.int -> {large}"""
    for spelling, module in spellings(text + function("torch", torch, a=small, b=large)).items():
        for name in ("tensor", "tosa", "hlo", "torch"):
            op = op_under_test(module, name)
            expected = {"kind": "concat", "result": ["d0", "d1"], "axis": 1, "pieces": [3, "?", 3]}
            assert (facts(module, op), node_notes(module, op)) == ({"dimensions": expected}, ["axis 1"]), (
                spelling
            )


def test_a_dynamic_tile_is_named_in_either_spelling():
    body = """%r = linalg.pack %arg0 padding_value(%arg1 : f32) outer_dims_perm = [1, 0]
    inner_dims_pos = [0, 1] inner_tiles = [4, %arg2] into %arg3 : tensor<7x?xf32> -> tensor<?x2x4x?xf32>"""
    text = function("f", body, arg0="tensor<7x?xf32>", arg1="f32", arg2="index", arg3="tensor<?x2x4x?xf32>")
    for module in spellings(text).values():
        op = find(module, "linalg.pack")
        assert node_notes(module, op) == ["tiles [4,%arg2] of [0,1]", "outer [1,0], padded"]
        assert facts(module, op)["dimensions"]["result"] == ["d1/(%arg2)", "d0/4", "d0%4", "d1%(%arg2)"]
        rows = rearrangement(module, op).links[1]
        assert [(part.size, part.label) for part in rows.segments] == [(7, "data"), (1, "padding")]


@pytest.mark.parametrize(
    "body",
    [
        "%r = linalg.transpose ins(%a : $A) outs(%out : $R) permutation = [0, 0]",
        "%r = linalg.transpose ins(%a : $A) outs(%out : $R) permutation = [1, 7]",
        "%r = linalg.pack %a inner_dims_pos = [0, 5] inner_tiles = [2] into %out : $A -> $R",
        "%r = tosa.concat %a, %a {axis = 9 : i32} : ($A, $A) -> $R",
        "%r = tensor.extract_slice %a[0] [1] [1] : $A to $R",
        '%r = "tosa.transpose"() : () -> $R',
    ],
)
def test_contradictory_settings_give_no_diagram(body):
    module = read(Case(body, A, A.T).text("f"))
    assert "dimensions" not in facts(module, op_under_test(module, "f"))
