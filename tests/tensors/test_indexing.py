import re
from itertools import permutations

import numpy as np
import pytest

from irviz.tensors.facts import facts
from irviz.tensors.indexing.einsums import classify
from irviz.tensors.notes import node_notes
from irviz.text.affine_maps import parse_map, parse_maps
from tests.tensors.reading import find, function, op_under_test, spellings, tensor
from tests.text.reading import read

CLASSES = {
    "mk,kn→mn": "row-major-matmul",
    "kn,mk→mn": "column-major-matmul",
    "bmk,bkn→bmn": "row-major-batch-matmul",
    "nk,k→n": "matvec",
    "k,kn→n": "vecmat",
    "bnk,bk→bn": "batch-matvec",
    "bk,bkn→bn": "batch-vecmat",
    "km,kn→mn": "other",
    "mk,nk→mn": "other",
    "bkm,bkn→bmn": "other",
    "mk,kn": "other",
    "mk,kn,mn→km": "other",
    "m,kn→mn": "other",
    "kn,k→n": "other",
    "mk,kn→m": "other",
}
SIZES = {"b": 2, "m": 3, "n": 5, "k": 7}
MULTIPLY_ADD = "%p = arith.mulf %x, %y : f32\n%s = arith.addf %p, %z : f32"


def maps(einsum, loops):
    listed = (f"affine_map<({commas(loops)}) -> ({commas(each)})>" for each in re.split("[,→]", einsum))
    return f"[{commas(listed)}]"


def commas(letters):
    return ", ".join(letters)


def types(einsum, kind="tensor"):
    shapes = [tensor([SIZES[letter] for letter in each], kind=kind) for each in re.split("[,→]", einsum)]
    return dict(zip("abc", shapes, strict=True))


def generic(einsum, body=MULTIPLY_ADD):
    loops, t = sorted(set(einsum) - set(",→")), types(einsum)
    kinds = commas('"reduction"' if loop == "k" else '"parallel"' for loop in loops)
    return f"""%r = linalg.generic {{indexing_maps = {maps(einsum, loops)}, iterator_types = [{kinds}]}}
    ins(%a, %b : {t["a"]}, {t["b"]}) outs(%c : {t["c"]}) {{
    ^bb0(%x: f32, %y: f32, %z: f32):\n{body}\nlinalg.yield %s : f32 }} -> {t["c"]}"""


@pytest.mark.parametrize("einsum", CLASSES)
def test_the_class_does_not_depend_on_how_letters_are_bound(einsum):
    for loops in permutations(sorted(set(einsum) - set(",→"))):
        assert classify(parse_maps(maps(einsum, loops))) == CLASSES[einsum]


def test_an_unused_loop_a_symbol_or_an_expression_makes_no_class():
    matmul = maps("mk,kn→mn", "mnk")
    for text in (
        maps("mk,kn→mn", "mnkj"),
        matmul.replace(") ->", ")[s] ->"),
        matmul.replace("(m, k)", "(m + 1, k)"),
    ):
        assert classify(parse_maps(text)) == "other"


def test_maps_are_renamed_and_bad_ones_refused():
    parsed = parse_map("affine_map<(d1, d0)[n] -> (d0, (d1 + n) floordiv 2, 0, (d1))>")
    assert parsed == (2, 1, ("d1", "(d0 + s0) floordiv 2", "0", "(d0)"))
    assert parsed.positions == (1, None, None, 0)
    assert [parse_map(text) for text in ("affine_map<(i) -> (j)>", "#map", "affine_map<(i)>")] == [None] * 3


def contractions():
    """Each op's text, the einsum that it computes, and the kind of its operands."""
    named = {
        "matmul": "mk,kn→mn",
        "batch_matmul": "bmk,bkn→bmn",
        "batch_reduce_matmul": "bmk,bkn→mn",
        "matvec": "nk,k→n",
        "vecmat": "k,kn→n",
        "batch_matvec": "bnk,bk→bn",
        "batch_vecmat": "bk,bkn→bn",
        "dot": "k,k→",
        f"matmul indexing_maps = {maps('km,kn→mn', 'mnk')}": "km,kn→mn",
        f"contract indexing_maps = {maps('kn,mk→mn', 'kmn')}": "kn,mk→mn",
    }
    for name, einsum in named.items():
        yield f"%r = linalg.{name} ins(%a, %b : $a, $b) outs(%c : $c) -> $c", einsum, "tensor"
    for einsum in ("mk,kn→mn", "kn,mk→mn", "bk,bkn→bn", "mk,nk→mn"):
        yield generic(einsum), einsum, "tensor"
    yield "linalg.matmul ins(%a, %b : $a, $b) outs(%c : $c)", "mk,kn→mn", "memref"
    yield "%r = vector.contract #trait %a, %b, %c : $a, $b into $c", "mk,kn→mn", "vector"
    yield "%r = stablehlo.dot %a, %b : ($a, $b) -> $c", "nk,k→n", "tensor"
    numbers = "batching_dims = [0] x [1], contracting_dims = [2] x [0]"
    yield f"%r = stablehlo.dot_general %a, %b, {numbers} : ($a, $b) -> $c", "bmk,kbn→bmn", "tensor"


def test_contractions_in_every_spelling():
    cases = list(contractions())
    text = f"#maps = {maps('mk,kn→mn', 'kmn')}\n"
    text += '#trait = {indexing_maps = #maps, iterator_types = ["reduction", "parallel", "parallel"]}\n'
    for number, (body, einsum, kind) in enumerate(cases):
        t = types(einsum, kind)
        text += function(f"f{number}", re.sub(r"\$([abc])", lambda name, t=t: t[name[1]], body), **t)
    for spelling, module in spellings(text).items():
        for number, (body, einsum, _) in enumerate(cases):
            found = facts(module, op_under_test(module, f"f{number}"))
            assert found["contraction"] == CLASSES.get(einsum, "other"), (spelling, body)
            loops = {loop["letter"]: (loop["kind"], loop["extent"]) for loop in found["indexing"]["loops"]}
            operands = [
                np.ones([loops[letter][1] for letter in each])
                for each in found["indexing"]["einsum"].split("→")[0].split(",")
            ]
            products = np.einsum(found["indexing"]["einsum"].replace("→", "->"), *operands).sum()
            assert found["indexing"]["arithmetic"] == 2 * products
            assert found["indexing"]["einsum"] == einsum, (spelling, body)
            kept = einsum.partition("→")[2]
            assert loops == {
                x: ("parallel" if x in kept else "reduction", SIZES[x]) for x in set(einsum) - set(",→")
            }


@pytest.mark.parametrize(
    ("body", "notes"),
    [
        (MULTIPLY_ADD, ["matmul mk,kn→mn", "mulf, addf"]),
        ("%s = math.fma %y, %x, %z : f32", ["matmul mk,kn→mn", "fma"]),
        (
            "%w = arith.truncf %x : f32 to f16\n%v = arith.extf %w : f16 to f32\n"
            + MULTIPLY_ADD.replace("%x", "%v"),
            ["matmul mk,kn→mn", "truncf, extf, mulf, addf"],
        ),
        (MULTIPLY_ADD.replace("addf", "maximumf"), ["mk,kn→mn", "mulf, maximumf"]),
        (MULTIPLY_ADD.replace("%y", "%x"), ["mk,kn→mn", "mulf, addf"]),
        ("%p = arith.addf %x, %y : f32\n%s = arith.mulf %p, %z : f32", ["mk,kn→mn", "addf, mulf"]),
    ],
)
def test_only_a_body_that_multiplies_and_adds_is_called_a_matmul(body, notes):
    module = read(function("f", generic("mk,kn→mn", body), **types("mk,kn→mn")))
    op = find(module, "linalg.generic")
    assert (facts(module, op)["contraction"], node_notes(module, op)) == ("row-major-matmul", notes)


def test_a_window_shows_its_index_arithmetic_and_unknown_extents_stay_unknown():
    text = generic("mk,k→m").replace("(m, k)", "(m * 2 + k)").replace("3x7x", "?x").replace("<3x", "<?x")
    module = read(function("f", text, a="tensor<?xf32>", b="tensor<7xf32>", c="tensor<?xf32>"))
    found = facts(module, find(module, "linalg.generic"))["indexing"]
    assert (found["einsum"], found["arithmetic"]) == ("(j·2+i),i→j", None)
    assert [loop["extent"] for loop in found["loops"]] == [7, None]
