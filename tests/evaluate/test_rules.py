"""What native code can't show: poison, undefined behaviour, and what is unknown."""

import numpy as np
import pytest

from irviz.errors import Cancelled
from irviz.evaluate import Array, Evaluator, Limits, OverLimit, Undefined, Unknown, free_inputs, parse_type
from irviz.progress import Progress
from tests.evaluate.native import mlir_opt
from tests.external.support import OPT_22, needs_22, read, recorded

pytestmark = needs_22

POISON, UNDEFINED = "poison", "undefined"
INF, NAN = float("inf"), float("nan")
I8 = "(%a: i8, %b: i8) -> i8"
F32 = "(%a: f32, %b: f32) -> f32"
INDEX = "(%a: index, %b: index) -> index"
BUFFER = "%m = memref.alloc() : memref<2xindex>\nmemref.store %a, %m[%b] : memref<2xindex>\n"
LOAD = "%r = memref.load %m[%a] : memref<2xindex>"
DYNAMIC = "%m = memref.alloc(%a) : memref<?xi8>\n"
SUM = "\n%r = index.add %a, %b"

# A signature, a body that defines %r, and inputs with their answers.
RULES = [
    (I8, "%r = arith.addi %a, %b : i8", {(127, 1): -128, (POISON, 1): POISON}),
    (I8, "%r = arith.andi %a, %b : i8", {(0, POISON): POISON}),
    (I8, "%r = arith.addi %a, %b overflow<nsw> : i8", {(127, 1): POISON, (-1, 1): 0}),
    (I8, "%r = arith.addi %a, %b overflow<nuw> : i8", {(127, 1): -128, (-1, 1): POISON}),
    (I8, "%r = arith.subi %a, %b overflow<nsw, nuw> : i8", {(0, 1): POISON, (-128, 1): POISON, (2, 1): 1}),
    (I8, "%r = arith.muli %a, %b overflow<nsw> : i8", {(16, 8): POISON, (-16, 8): -128}),
    (I8, "%r = arith.shli %a, %b : i8", {(1, 8): POISON, (1, -1): POISON, (1, 7): -128}),
    (I8, "%r = arith.shli %a, %b overflow<nsw> : i8", {(1, 7): POISON, (-1, 7): -128}),
    (I8, "%r = arith.shli %a, %b overflow<nuw> : i8", {(1, 7): -128, (2, 7): POISON}),
    (I8, "%r = arith.shrsi %a, %b exact : i8", {(-4, 2): -1, (-3, 1): POISON, (0, 8): POISON}),
    (I8, "%r = arith.divui %a, %b exact : i8", {(6, 3): 2, (7, 3): POISON, (1, 0): UNDEFINED}),
    (
        I8,
        "%r = arith.divsi %a, %b : i8",
        {(-128, -1): UNDEFINED, (1, POISON): UNDEFINED, (POISON, 2): POISON},
    ),
    (I8, "%r = arith.ceildivsi %a, %b : i8", {(-128, 7): -18, (POISON, -1): UNDEFINED}),
    (I8, "%r = arith.xori %a, %b {discardable} : i8", {(1, 3): 2}),
    (I8, "%r = ub.poison : i8", {(0, 0): POISON}),
    ("(%a: i8) -> i4", "%r = arith.trunci %a overflow<nsw> : i8 to i4", {(8,): POISON, (-8,): -8}),
    ("(%a: i8) -> i4", "%r = arith.trunci %a overflow<nuw> : i8 to i4", {(8,): -8, (-8,): POISON}),
    (
        "(%a: f32) -> i8",
        "%r = arith.fptosi %a : f32 to i8",
        {(-128.5,): -128, (128,): POISON, (NAN,): POISON},
    ),
    ("(%a: f32) -> i8", "%r = arith.fptoui %a : f32 to i8", {(-0.5,): 0, (-1,): POISON, (256,): POISON}),
    (
        "(%c: i1, %a: i8, %b: i8) -> i8",
        "%r = arith.select %c, %a, %b : i8",
        {(1, 5, POISON): 5, (0, 5, POISON): POISON, (POISON, 5, 5): POISON},
    ),
    (F32, "%r = arith.subf %a, %b fastmath<nnan> : f32", {(INF, INF): POISON, (INF, 1): INF}),
    (F32, "%r = arith.divf %a, %b fastmath<ninf> : f32", {(1, INF): POISON, (1, 0): POISON, (1, 2): 0.5}),
    ("(%a: f32, %n: i64) -> f32", "%r = math.fpowi %a, %n : f32, i64", {(-1, 2**60 + 1): -1, (-2, 2): 4}),
    (F32, "%r = math.sqrt %a fastmath<fast> : f32", {(-1, 0): POISON, (4, 0): 2}),
    (F32, "%r = math.clampf %a to [%b, %b] : f32", {(1, 2): 2, (3, 2): 2}),
    ("(%a: f32) -> i1", "%r = math.isinf %a : f32", {(-INF,): True, (NAN,): False}),
    ("(%a: f16) -> i1", "%r = math.isnormal %a : f16", {(2**-14,): True, (2**-15,): False, (INF,): False}),
    ("(%a: f64) -> bf16", "%r = arith.truncf %a : f64 to bf16", {(1 + 2**-8 + 2**-40,): 1 + 2**-7}),
    ("(%a: f32) -> f16", "%r = arith.truncf %a upward : f32 to f16", {(2049,): 2050, (-2051,): -2050}),
    ("(%a: f32) -> f16", "%r = arith.truncf %a toward_zero : f32 to f16", {(2051,): 2050, (1e9,): 65504}),
    (I8, "%r = math.ipowi %a, %b : i8", {(0, -1): UNDEFINED, (-1, -3): -1}),
    (
        "(%a: i1) -> i1",
        "%r = scf.if %a -> i1 { scf.yield %a : i1 } else { scf.yield %a : i1 }",
        {(POISON,): UNDEFINED, (1,): True},
    ),
    (
        "(%r: i1) -> i1",
        "cf.cond_br %r, ^end, ^never\n^never:\nub.unreachable\n^end:",
        {(POISON,): UNDEFINED, (0,): UNDEFINED, (1,): True},
    ),
    ("(%r: i1) -> i1", 'cf.assert %r, "no"', {(0,): UNDEFINED, (1,): True}),
    (INDEX, "scf.for %i = %a to %a step %b {}" + SUM, {(0, 0): UNDEFINED, (POISON, 1): UNDEFINED, (0, 1): 1}),
    (
        INDEX,
        "%r = affine.apply affine_map<()[s0, s1] -> (s0 * 2 mod s1)>()[%a, %b]",
        {(-1, 3): 1, (1, 0): UNDEFINED, (2**62, 3): UNDEFINED, (POISON, 3): POISON},
    ),
    (
        INDEX,
        "%r, %s = affine.delinearize_index %a into (2, %b) : index, index",
        {(5, 3): 1, (6, 3): UNDEFINED, (1, 0): UNDEFINED},
    ),
    (INDEX, "%r = affine.linearize_index disjoint [%a, %b] by (2, 3) : index", {(1, 2): 5, (0, 3): POISON}),
    (INDEX, "%r = affine.linearize_index disjoint [%a, %b] by (2, 3) : index", {(2, 0): POISON}),
    (INDEX, "%r = affine.linearize_index [%a, %b] by (2, 3) : index", {(0, 3): 3, (2, 0): UNDEFINED}),
    (
        INDEX,
        "%r = affine.apply affine_map<(i, j) -> (i - j)>(%a, %b)",
        {(-1, 1 - 2**63): 2**63 - 2, (-1, -(2**63)): UNDEFINED},
    ),
    (
        INDEX,
        """%m = memref.alloc() : memref<24xi8>
        %v = memref.view %m[%a][] : memref<24xi8> to memref<1xindex>
        %w = memref.view %m[%b][] : memref<24xi8> to memref<1xi64>
        %zero = arith.constant 0 : index
        memref.store %a, %v[%zero] : memref<1xindex>
        %x = memref.load %w[%zero] : memref<1xi64>
        %r = arith.index_cast %x : i64 to index""",
        {(8, 8): 8, (8, 16): POISON, (24, 8): UNDEFINED, (4, 8): UNDEFINED},
    ),
    (INDEX, BUFFER + LOAD, {(1, 1): 1, (1, 0): POISON, (2, 0): UNDEFINED, (0, -1): UNDEFINED}),
    (INDEX, BUFFER + "memref.dealloc %m : memref<2xindex>\n" + LOAD, {(1, 1): UNDEFINED}),
    (INDEX, BUFFER + "memref.dealloc %m : memref<2xindex>\n" * 2 + SUM, {(1, 1): UNDEFINED}),
    (
        INDEX,
        """%m = memref.alloca_scope -> memref<2xindex> {
          %s = memref.alloca() : memref<2xindex>
          memref.alloca_scope.return %s : memref<2xindex>
        }"""
        + LOAD,
        {(1, 1): UNDEFINED},
    ),
    (INDEX, "%m = memref.get_global @fixed : memref<2xindex>\n" + LOAD, {(1, 0): 8}),
    (INDEX, "%m = memref.get_global @unset : memref<2xindex>\n" + LOAD, {(1, 0): POISON}),
    (INDEX, BUFFER.replace("alloc()", "get_global @fixed") + LOAD, {(1, 1): UNDEFINED}),
    (
        INDEX,
        DYNAMIC + "%r = memref.dim %m, %b : memref<?xi8>",
        {(3, 0): 3, (3, 1): UNDEFINED, (-1, 0): UNDEFINED},
    ),
    (INDEX, DYNAMIC + "memref.cast %m : memref<?xi8> to memref<2xi8>" + SUM, {(2, 0): 2, (3, 0): UNDEFINED}),
    (
        INDEX,
        DYNAMIC + "memref.subview %m[%b][2][1] : memref<?xi8> to memref<2xi8, strided<[1], offset: ?>>" + SUM,
        {(3, 1): 4, (3, 2): UNDEFINED},
    ),
    (
        INDEX,
        DYNAMIC
        + "memref.expand_shape %m [[0, 1]] output_shape [%b, 2] : memref<?xi8> into memref<?x2xi8>"
        + SUM,
        {(4, 2): 6, (5, 2): UNDEFINED},
    ),
]

PROGRAMS = """
memref.global constant @fixed : memref<2xindex> = dense<[7, 8]>
memref.global @unset : memref<2xindex> = uninitialized
func.func private @outside(memref<2xindex>) -> tensor<8xf32>
func.func @effects(%m: memref<2xindex>, %i: index) -> (tensor<8xf32>, tensor<8xf32>) {
  %g = memref.get_global @unset : memref<2xindex>
  %a = call @outside(%m) : (memref<2xindex>) -> tensor<8xf32>
  memref.store %i, %m[%i] : memref<2xindex>
  memref.store %i, %g[%i] : memref<2xindex>
  %token = "other.make"(%i) : (index) -> !other.token
  %b = "other.use"(%token) : (!other.token) -> tensor<8xf32>
  return %a, %b : tensor<8xf32>, tensor<8xf32>
}
func.func @cancel(%a: f32, %b: f32) -> f32 {
  %sum = arith.addf %a, %b : f32
  %r = arith.subf %sum, %a : f32
  return %r : f32
}
func.func @add(%a: tensor<?xi8>, %b: tensor<?xi8>) -> tensor<?xi8> {
  %r = arith.addi %a, %b : tensor<?xi8>
  return %r : tensor<?xi8>
}
func.func @endless() {
  cf.br ^again
^again:
  cf.br ^again
}
func.func @recursive() {
  call @recursive() : () -> ()
  return
}
func.func @huge() {
  %m = memref.alloc() : memref<1000000x1000000xf32>
  return
}
func.func @chain() -> tensor<100000xf32> {
  %0 = arith.constant dense<1.0> : tensor<100000xf32>
  CHAIN
  return %8 : tensor<100000xf32>
}
func.func @region() {
  "other.loop"() ({ "other.end"() : () -> () }) : () -> ()
  return
}
func.func @branch() -> i1 {
  "other.branch"()[^yes, ^no] : () -> ()
^yes(%made: i1):
  return %made : i1
^no:
  "other.exit"() : () -> ()
}
func.func @long_double() {
  %0 = arith.constant 1.0 : f80
  %1 = arith.negf %0 : f80
  return
}
""".replace("CHAIN", "\n".join(f"%{n + 1} = arith.addf %{n}, %{n} : tensor<100000xf32>" for n in range(8)))


@pytest.fixture(scope="module")
def module():
    rules = (
        f"func.func @rule{number}{signature} {{\n{body}\nreturn %r : {signature.split()[-1]}\n}}\n"
        for number, (signature, body, _) in enumerate(RULES)
    )
    return read(
        mlir_opt(PROGRAMS + "".join(rules), "--mlir-print-op-generic", "--allow-unregistered-dialect")
    ).at(0)


def find(module, name):
    return next(op for op in module.children(module.root) if op.symbol == name)


def run(module, name, *inputs, seed=0, keep=False, **options):
    function = find(module, name)
    elements = [parse_type(each.type).element for each in module.block(function.regions[0][0]).arguments]
    arguments = [
        Array.poisoned((), element) if given is POISON else Array.of(given, element)
        for element, given in zip(elements, inputs, strict=True)
    ]
    return Evaluator(module, **options).run(function, arguments, seed, keep)


def answer(module, name, inputs):
    try:
        (result,) = run(module, name, *inputs).results
    except Undefined:
        return UNDEFINED
    return POISON if result.mask else result.data.item()


@pytest.mark.parametrize("number", range(len(RULES)))
def test_poison_and_undefined_behaviour(module, number):
    _, body, expected = RULES[number]
    assert {inputs: answer(module, f"rule{number}", inputs) for inputs in expected} == expected, body


def test_a_run_shows_memrefs_globals_and_the_calls_that_leave(module):
    outcome = run(module, "effects", [5, 6], 1)
    assert outcome.arguments[0].data.tolist() == [5, 1]
    assert list(outcome.globals) == ["unset"]
    assert outcome.globals["unset"].mask.tolist() == [True, False]
    assert [call.name for call in outcome.calls] == ["@outside", "other.make", "other.use"]
    assert outcome.calls[0].operands[0].data.tolist() == [5, 6]


def test_unknown_ops_return_what_the_seed_decides(module):
    first, again, other = (
        [each.data.tolist() for each in run(module, "effects", [5, 6], 1, seed=seed).results]
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first[0] != first[1]


def test_an_unknown_terminator_goes_where_the_seed_decides(module):
    assert {run(module, "branch", seed=seed).calls[-1].name for seed in range(8)} == {
        "other.branch",
        "other.exit",
    }


def test_tensors_of_different_sizes_do_not_broadcast(module):
    with pytest.raises(Undefined, match="shapes differ"):
        run(module, "add", [1], [1, 2])


def test_a_wide_run_does_not_round(module):
    assert run(module, "cancel", 2.0**30, 1).results[0].data == 0
    assert run(module, "cancel", 2.0**30, 1, wide=True).results[0].data == 1


def test_every_value_can_be_kept(module):
    values = run(module, "cancel", 2, 3, keep=True).values
    assert [value.data.item() for value in values.values()] == [2, 3, 5, 3]


def test_some_ops_run_on_their_free_inputs(module):
    _, subtract, _ = module.children(find(module, "cancel"))
    given = (Array.of(number, parse_type("f32").element) for number in (10, 4))
    inputs = dict(zip(free_inputs(module, [subtract]), given, strict=True))
    assert Evaluator(module).run_ops([subtract], inputs, [subtract.results[0].id]).results[0].data == 6


@pytest.mark.parametrize(
    ("name", "reason"),
    [("endless", "takes more than 0.02 s"), ("recursive", "nest"), ("huge", "more than 1 GiB of memory")],
)
def test_limits(module, name, reason):
    with pytest.raises(OverLimit, match=reason):
        run(module, name, limits=Limits(seconds=0.02 if name == "endless" else 10))


def test_only_live_values_count_against_the_memory(module):
    limits = Limits(bytes=1_300_000)
    assert np.all(run(module, "chain", limits=limits).results[0].data == 256)
    with pytest.raises(OverLimit):
        run(module, "chain", limits=limits, keep=True)


def test_a_run_can_be_cancelled(module):
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        run(module, "endless", progress=progress)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("region", "other.loop: the op isn't implemented"),
        ("long_double", "arith.negf: the type f80 isn't implemented"),
    ],
)
def test_what_is_not_implemented_is_unknown(module, name, reason):
    with pytest.raises(Unknown, match=reason):
        run(module, name)


def test_an_attribute_that_is_not_implemented_is_never_ignored():
    module = read("""
        "func.func"() <{sym_name = "f", function_type = (i8) -> i8}> ({
        ^bb0(%a: i8):
          %r = "arith.addi"(%a, %a) <{saturating}> : (i8, i8) -> i8
          "func.return"(%r) : (i8) -> ()
        }) : () -> ()""").at(0)
    with pytest.raises(Unknown, match="the attribute saturating isn't implemented"):
        run(module, "f", 1)


def test_atomic_kinds_are_read_by_name_since_their_numbers_vary():
    text = """func.func @f(%m: memref<i8>, %a: i8) -> i8 {
      %old = memref.atomic_rmw minu %a, %m[] : (i8, memref<i8>) -> i8
      %r = affine.parallel (%i) = (0) to (3) reduce ("muli") -> i8 { affine.yield %a : i8 }
      return %r : i8
    }"""
    outcome = run(recorded(text, OPT_22, "symbol-dce").at(0), "f", -1, 3)
    assert (outcome.arguments[0].data, outcome.results[0].data) == (3, 27)
    with pytest.raises(Unknown, match="different versions"):
        run(read(mlir_opt(text, "--mlir-print-op-generic")).at(0), "f", -1, 3)
