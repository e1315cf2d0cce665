"""Chains of ops and implicit broadcasts: what their diagrams say is what numpy does."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

from irviz.drawing.diagrams import chain_diagram, draw_diagrams, step_diagrams
from irviz.drawing.shapes import Label
from irviz.drawing.theme import LIGHT
from irviz.drawing.view import View
from irviz.inputs.opening import open_text
from irviz.tensors.layouts.broadcasts import alignment
from irviz.tensors.layouts.chains import route_of, stages_to
from irviz.tensors.layouts.equivalence import same_layout
from irviz.tensors.layouts.indices import COPIED
from irviz.text.lit import split_modules
from irviz.trace import Recipe
from tests.support import SAMPLES
from tests.tensors.reading import find, function, tensor
from tests.tensors.test_diagrams import FOLDS, assert_tidy, recorded, texts
from tests.tensors.test_layouts import PADDING, listed, numbered, packed, places
from tests.text.reading import read

PACKS = [part for _, part in split_modules((SAMPLES / "pack.mlir").read_text())]


def random_op(rng, a, kinds):
    """An op's text, with `%in` for its operand, and what numpy makes of `a`."""
    dims, axis = list(range(a.ndim)), rng.randrange(a.ndim)
    match rng.choice(kinds):
        case "transpose":
            rng.shuffle(dims)
            return f"stablehlo.transpose %in, dims = {dims} : ($A) -> $R", a.transpose(dims)
        case "reshape":
            sizes, left = [], a.size
            for _ in range(rng.randint(0, 2)):
                sizes.append(rng.choice([size for size in range(1, left + 1) if left % size == 0]))
                left //= sizes[-1]
            return "stablehlo.reshape %in : ($A) -> $R", a.reshape(*sizes, left)
        case "slice":
            start = rng.randrange(a.shape[axis])
            ends = [(0, size) for size in a.shape]
            ends[axis] = start, rng.randint(start + 1, a.shape[axis])
            cut = a[tuple(itertools.starmap(slice, ends))]
            return f"stablehlo.slice %in [{listed(f'{x}:{y}' for x, y in ends)}] : ($A) -> $R", cut
        case "pack":
            tile = rng.randint(1, 3)
            settings = f"padding_value(%zero : f32) inner_dims_pos = [{axis}] inner_tiles = [{tile}]"
            return f"linalg.pack %in {settings} into %a : $A -> $R", packed(a, dims, [axis], [tile])


def random_chain(rng, a, length, kinds, name="v"):
    lines, arrays = [], [a]
    for at in range(length):
        text, result = random_op(rng, arrays[-1], kinds)
        text = text.replace("$A", tensor(arrays[-1].shape)).replace("$R", tensor(result.shape))
        lines.append(f"%{name}{at} = {text.replace('%in', f'%{name}{at - 1}' if at else '%a')}\n")
        arrays.append(result)
    return "".join(lines), arrays


def route_to(module, name):
    value = next(value for op in module.walk() for value in op.results if value.name == name)
    return route_of(module, stages_to(module, value.id)[::-1])


def test_every_row_of_a_chain_says_where_numpy_puts_each_element():
    rng, rows = random.Random(16), 0
    for _ in range(120):
        a = numbered(*(rng.choice([1, 2, 3, 4, 6]) for _ in range(rng.randint(1, 3))))
        body, arrays = random_chain(rng, a, 5, ["transpose", "reshape", "reshape", "slice", "pack"])
        route = route_to(read(function("f", body, a=tensor(a.shape), zero="f32")), "%v4")
        assert len(route.stages) == 5
        for row, array in zip(route.indices, arrays, strict=True):
            if "?" not in (said := [index.text for index in row]):
                rows += 1
                for index in np.argwhere(np.isin(a, array)).tolist():
                    assert array[places(said, index)] == a[tuple(index)], (body, said)
    assert rows > 700


def test_two_chains_are_called_the_same_only_if_numpy_agrees():
    rng, a, kinds = random.Random(17), numbered(2, 3, 2), ["transpose", "reshape", "slice", "pack"]
    chains = [random_chain(rng, a, rng.randint(1, 3), kinds, f"v{number}_") for number in range(250)]
    module = read(function("f", "".join(body for body, _ in chains), a=tensor(a.shape), zero="f32"))
    ends = [(route_to(module, f"%v{n}_{len(each) - 2}"), each[-1]) for n, (_, each) in enumerate(chains)]
    pairs = [(x, y) for x, y in itertools.combinations(ends, 2) if x[1].shape == y[1].shape]
    verdicts = [(same_layout(x[0], y[0]), np.array_equal(x[1], y[1])) for x, y in pairs]
    assert (True, False) not in verdicts
    assert verdicts.count((True, True)) > 200 and verdicts.count((False, False)) > 200
    assert any(PADDING in array for _, array in ends)


@pytest.mark.parametrize(
    ("shapes", "said"),
    [
        ([(16, 64), (16, 4, 16), (64, 16)], ["d0·4+d1/16", "d1%16"]),
        ([(6, 4), (8, 3), (6, 4)], ["d0", "d1"]),
        ([(2, 3), (6,), (1, 2, 3)], ["0", "d0", "d1"]),
    ],
)
def test_reshapes_that_undo_each_other_leave_short_indices(shapes, said):
    types = [tensor(shape) for shape in shapes]
    body = "%b = stablehlo.reshape %a : ({0}) -> {1}\n%c = stablehlo.reshape %b : ({1}) -> {2}".format(*types)
    assert [index.text for index in route_to(read(function("f", body, a=types[0])), "%c").indices[-1]] == said


@pytest.mark.parametrize("width", [0, 340, 700])
def test_a_long_chain_is_one_tidy_diagram_with_every_index_in_full(width):
    rng = random.Random(width)
    for _ in range(6):
        body, _ = random_chain(rng, numbered(4, 6, 10), 7, ["transpose", "reshape", "pack"])
        trace = open_text(function("f", body, a="tensor<4x6x10xf32>", zero="f32"), "test.mlir").traces[0]
        ops = list(trace.at(0).walk())[2:-1]
        drawing = draw_diagrams(trace, 0, 0, [ops[0].id, ops[-1].id], View(width=width))
        assert_tidy(drawing)
        assert drawing.title == " → ".join(op.name for op in ops)
        assert drawing.width == width or not width
        assert min(shape.size for shape in drawing.shapes if isinstance(shape, Label)) >= 8
        shown = "".join(texts(drawing))
        assert all(index.text in shown for index in route_to(trace.at(0), "%v6").indices[-1])


def test_combined_steps_show_the_whole_chain_once():
    trace = recorded(PACKS[3], FOLDS)
    shown = " ".join(texts(draw_diagrams(trace, 0, len(trace.steps), (), View())))
    before, after = shown.split("+ After")
    assert "3 ops" in before and "1 op" in after and "Same layout" in after
    assert all("30 d1·16+d3 21 d0·8+d2" in side for side in (before, after))
    [card] = step_diagrams(trace, 0, len(trace.steps), LIGHT)
    assert card.title == "Layout in these steps"
    assert "3 ops" in texts(card)


def test_the_inspector_says_which_changes_it_leaves_out():
    lines = [
        f'%e{n} = tensor.empty(%c) : tensor<?xf32>\n  "a.use"(%e{n}) : (tensor<?xf32>) -> ()'
        for n in range(5)
    ]
    lines += [f"%d{n} = arith.constant {n} : i32" for n in range(200)]
    body = "\n".join(["%c = arith.constant 8 : index", *lines])
    trace = recorded(f"func.func @f() {{\n{body}\nreturn\n}}", Recipe("canonicalize"))
    [note] = step_diagrams(trace, 0, len(trace.steps), LIGHT)
    assert "up to 200 steps" in " ".join(texts(note))
    folds = [step.number for step in trace.steps.summaries() if step.kind == "pattern"]
    few, every = (step_diagrams(trace, folds[0] - 1, folds[-1], LIGHT, length=length) for length in (1, 2))
    assert [card.has_more for card in few] == [False, False, False, True]
    assert [card.has_more for card in every] == [False] * 5


def test_a_chain_that_does_not_fold_says_why_in_the_patterns_words():
    trace = recorded(PACKS[5], FOLDS)
    shown = " ".join(texts(draw_diagrams(trace, 0, 0, (), View())))
    assert "6 d0/8 8 d0%8 4 d1/32 32 d1%32 %mixed" in shown
    assert "Not folded" in shown and "a tile dimension was transposed with a non-tile dimension" in shown
    running = replace(trace, passes=[each._replace(nanoseconds=None) for each in trace.passes])
    for other in (recorded(PACKS[0], FOLDS), open_text(PACKS[5], "test.mlir").traces[0], running):
        [card] = chain_diagram(other, 0, find(other.at(0), "linalg.pack"), LIGHT)
        assert "Not folded" not in " ".join(texts(card))


def reads_as_numpy_does(aligned, arrays):
    for operand, (array, expected) in zip(aligned.operands, arrays, strict=True):
        for index in np.ndindex(expected.shape):
            assert array[places(operand.indices, index)] == expected[index], operand
    return aligned.broadcasts == any(array.size < expected.size for array, expected in arrays)


def test_broadcasts_read_the_elements_that_numpy_reads():
    rng = random.Random(18)
    for _ in range(60):
        sizes = [rng.randint(1, 3) for _ in range(rng.randint(1, 4))]
        shapes = [
            [rng.choice([1, size]) for size in sizes[start:]] for start in (0, rng.randint(0, len(sizes)))
        ]
        a, b = (numbered(*shape) for shape in shapes)
        wide = np.broadcast_arrays(a, b)
        x, y, z = (tensor(each.shape) for each in (a, b, wide[0]))
        module = read(function("f", f'%r = "onnx.Add"(%a, %b) : ({x}, {y}) -> {z}', a=x, b=y))
        aligned = alignment(module, find(module, "onnx.Add"))
        assert reads_as_numpy_does(aligned, list(zip((a, b), wide, strict=True))), shapes


@pytest.mark.parametrize(
    ("name", "count", "destination"),
    [("chlo.broadcast_add", 2, 0), ("chlo.broadcast_select", 3, 0), ("ttir.add", 2, 1), ("ttir.where", 3, 1)],
)
def test_chlo_and_ttir_broadcast_as_numpy_does(name, count, destination):
    arrays = [numbered(4, 1, 6), numbered(5, 1), numbered(6)][:count]
    wide = np.broadcast_arrays(*arrays)
    types = dict(zip("abcd", (tensor(each.shape) for each in [*arrays, *wide[:destination]]), strict=False))
    call = f'%r = "{name}"(%{", %".join(types)}) ATTRIBUTES : ({", ".join(types.values())})'
    for attributes in ("", "{broadcast_dimensions = array<i64: 1, 0>}"):
        body = f"{call.replace('ATTRIBUTES', attributes)} -> {tensor(wide[0].shape)}"
        module = read(function("f", body, **types))
        aligned = alignment(module, find(module, name))
        assert (
            not aligned if attributes else reads_as_numpy_does(aligned, list(zip(arrays, wide, strict=True)))
        )


def test_a_tosa_broadcast_reads_what_the_maps_that_mlir_lowers_it_to_read():
    x, y, z = tensor((4, 1, 6)), tensor((1, 5, 1)), tensor((4, 5, 6))
    text = f"""func.func @f(%a: {x}, %b: {y}) -> {z} {{
      %r = tosa.add %a, %b : ({x}, {y}) -> {z}
      return %r : {z}
    }}"""
    trace = recorded(text, Recipe("tosa-to-linalg"))
    a, b = numbered(4, 1, 6), numbered(1, 5, 1)
    for module, name in (trace.at(0), "tosa.add"), (trace.at(len(trace.steps)), "linalg.generic"):
        arrays = list(zip((a, b), np.broadcast_arrays(a, b), strict=True))
        assert reads_as_numpy_does(alignment(module, find(module, name)), arrays)
    drawing = draw_diagrams(trace, 0, len(trace.steps), (), View(width=700))
    assert_tidy(drawing)
    assert [texts(drawing).count(text) for text in ("%a[d0, 0, d2]", "%b[0, d1, 0]", COPIED)] == [2, 2, 6]


def test_maps_that_transpose_and_broadcast_are_read_in_the_results_order():
    maps = listed(f"affine_map<(i, j, k) -> ({each})>" for each in ("k, i", "0, j", "j, k, i"))
    x, y, z = tensor((4, 2)), tensor((1, 3)), tensor((3, 4, 2))
    kinds = listed(['"parallel"'] * 3)
    body = f"""%r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
      ins(%a, %b : {x}, {y}) outs(%c : {z})
      {{ ^bb0(%p: f32, %q: f32, %o: f32): linalg.yield %p : f32 }} -> {z}"""
    module, a, b = read(function("f", body, a=x, b=y, c=z)), numbered(4, 2), numbered(1, 3)
    wide = np.einsum("ki,j->jki", a, np.ones(3, int)), np.einsum("j,ki->jki", b[0], np.ones((4, 2), int))
    aligned = alignment(module, find(module, "linalg.generic"))
    assert reads_as_numpy_does(aligned, list(zip((a, b), wide, strict=True)))


@pytest.mark.parametrize(
    ("x", "y", "said"),
    [
        ("?x8", "?x1", [["d0 or 0", "d1"], ["d0 or 0", "0"]]),
        ("?x8", "1x8", [["d0", "d1"], ["0", "d1"]]),
        ("?x8", "?x3", None),
        ("*", "?x8", None),
    ],
)
def test_a_dynamic_size_may_be_copied_unless_the_others_are_1(x, y, said):
    x, y = f"tensor<{x}xf32>", f"tensor<{y}xf32>"
    module = read(function("f", f"%r = tosa.add %a, %b : ({x}, {y}) -> tensor<?x8xf32>", a=x, b=y))
    aligned = alignment(module, find(module, "tosa.add"))
    assert (aligned and [operand.indices for operand in aligned.operands]) == said
