import random

import pytest

from irviz.text.lit import split_modules
from irviz.upgrades import upgrade
from tests.inputs.oracle import accepted, meaning
from tests.support import CORPUS, SAMPLES, corpus_files, needs_corpus

TYPES = {
    "T": "tensor<2x4xf32>",
    "Q": "tensor<2x4xi8>",
    "IMAGE": "tensor<1x2x2x1xf32>",
    "BATCH": "tensor<1x2x2xi8>",
    "SQUARE": "tensor<2x2xf32>",
    "ONE": "tensor<1xf32>",
    "M": "memref<4xf32>",
    "V": "vector<4x4xf32>",
}
ARGUMENTS = """%t: !T, %q: !Q, %image: !IMAGE, %batch: !BATCH, %square: !SQUARE, %one: !ONE, %m: !M, %v: !V,
    %i: index, %x: f32, %p: !llvm.ptr, %row: vector<4xf32>, %k: tensor<1x1x1x1xf32>, %s: tensor<f32>,
    %e: tensor<4xf32>"""


def function(body):
    text = f"func.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}"
    for name, type in sorted(TYPES.items(), reverse=True):
        text = text.replace(f"!{name}", type)
    return text


def shape(name, *sizes):
    count = len(sizes)
    values = f"dense<{list(sizes)}> : tensor<{count}xindex>"
    return f"%{name} = tosa.const_shape values({values}) : () -> !tosa.shape<{count}>\n"


def const(name, value, element):
    type = f"tensor<1x{element}>"
    return f"%{name} = tosa.const values(dense<{value}> : {type}) : () -> {type}\n"


ZEROS = const("a", 0.0, "f32") + const("b", 0.0, "f32")
WINDOW = "pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>"
PERMS = '%c = "tosa.const"() {value = dense<[1, 0]> : tensor<2xi64>} : () -> tensor<2xi64>\n'
PADS = "%c = arith.constant dense<1> : tensor<2x2xi32>\n"
CASES = [
    (
        "%0 = tosa.concat %t, %t {axis = 1 : i32} : (!T, !T) -> tensor<2x8xf32>",
        "%0 = tosa.concat %t, %t axis(1) : (!T, !T) -> tensor<2x8xf32>",
    ),
    (
        '%0 = "tosa.reverse"(%t) // why\n <{axis = 1 : i64}>\n {mine} : (!T) -> !T loc("here")',
        "%0 = tosa.reverse %t axis(1) {mine} : (!T) -> !T",
    ),
    ('%a = "tosa.const"() <{value = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>', const("a", 3, "i8")),
    (
        "%0 = tosa.reshape %t {new_shape = array<i64: -1>} : (!T) -> tensor<8xf32>",
        shape("a", -1) + "%0 = tosa.reshape %t, %a : (!T, !tosa.shape<1>) -> tensor<8xf32>",
    ),
    (
        '%0 = "tosa.slice"(%t) {size = [2, 2], start = [0, 1]} : (!T) -> !SQUARE',
        shape("a", 0, 1)
        + shape("b", 2, 2)
        + "%0 = tosa.slice %t, %a, %b : (!T, !tosa.shape<2>, !tosa.shape<2>) -> !SQUARE",
    ),
    (
        "%0 = tosa.tile %square {multiples = array<i64: 1, 2>} : (!SQUARE) -> !T",
        shape("a", 1, 2) + "%0 = tosa.tile %square, %a : (!SQUARE, !tosa.shape<2>) -> !T",
    ),
    (
        '%0 = tosa.resize %image {mode = "BILINEAR", scale = array<i64: 1, 1, 1, 1>,'
        " offset = array<i64: 0, 0>, border = array<i64: 0, 0>} : (!IMAGE) -> !IMAGE",
        shape("a", 1, 1, 1, 1)
        + shape("b", 0, 0)
        + shape("c", 0, 0)
        + "%0 = tosa.resize %image, %a, %b, %c mode<BILINEAR>"
        " : (!IMAGE, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> !IMAGE",
    ),
    (
        "%0 = tosa.mul %t, %one {shift = 0 : i8} : (!T, !ONE) -> !T",
        const("a", 0, "i8")
        + shape("b", 1, 1)
        + "%c = tosa.reshape %one, %b : (!ONE, !tosa.shape<2>) -> tensor<1x1xf32>\n"
        "%0 = tosa.mul %t, %c, %a : (!T, tensor<1x1xf32>, tensor<1xi8>) -> !T",
    ),
    ("%0 = tosa.negate %t : (!T) -> !T", ZEROS + "%0 = tosa.negate %t, %a, %b : (!T, !ONE, !ONE) -> !T"),
    (
        "%0 = tosa.matmul %batch, %batch {quantization_info = #tosa.matmul_quant<a_zp = 1, b_zp = -2>}"
        " : (!BATCH, !BATCH) -> tensor<1x2x2xi32>",
        const("a", 1, "i8") + const("b", -2, "i8") + "%0 = tosa.matmul %batch, %batch, %a, %b"
        " : (!BATCH, !BATCH, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2xi32>",
    ),
    (
        f"%0 = tosa.conv2d %image, %k, %one {{dilation = [1, 1], {WINDOW}}}"
        " : (!IMAGE, tensor<1x1x1x1xf32>, !ONE) -> !IMAGE",
        f'{ZEROS}%0 = "tosa.conv2d"(%image, %k, %one, %a, %b) <{{acc_type = f32, dilation = array<i64: 1, 1>,'
        f" {WINDOW}}}> : (!IMAGE, tensor<1x1x1x1xf32>, !ONE, !ONE, !ONE) -> !IMAGE",
    ),
    (
        PERMS + "%0 = tosa.transpose %t, %c : (!T, tensor<2xi64>) -> tensor<4x2xf32>",
        PERMS.replace("value", "values")
        + '%0 = "tosa.transpose"(%t) <{perms = array<i32: 1, 0>}> : (!T) -> tensor<4x2xf32>',
    ),
    (
        PADS + "%0 = tosa.pad %t, %c, %s : (!T, tensor<2x2xi32>, tensor<f32>) -> tensor<4x6xf32>",
        PADS
        + shape("a", 1, 1, 1, 1)
        + shape("b", 1)
        + "%d = tosa.reshape %s, %b : (tensor<f32>, !tosa.shape<1>) -> !ONE\n"
        "%0 = tosa.pad %t, %a, %d : (!T, !tosa.shape<4>, !ONE) -> tensor<4x6xf32>",
    ),
    (
        "%0 = tosa.clamp %q {min_int = 0, max_int = 2147483647 : i64, min_fp = 0.0 : f32, max_fp = 1.0 : f32}"
        " : (!Q) -> !Q",
        "%0 = tosa.clamp %q min_val(0 : i8) max_val(127 : i8) : (!Q) -> !Q",
    ),
    (
        "%0 = tosa.rescale %q {input_zp = 1 : i32, output_zp = 2 : i32, multiplier = array<i32: 7>,"
        " shift = array<i8: 9>, scale32 = true, double_round = true, per_channel = false} : (!Q) -> !Q",
        const("c", 1, "i8")
        + const("d", 2, "i8")
        + const("a", 7, "i32")
        + const("b", 9, "i8")
        + '%0 = "tosa.rescale"(%q, %a, %b, %c, %d) <{scale32 = true, per_channel = false,'
        " input_unsigned = false, output_unsigned = false,"
        " rounding_mode = #tosa.rounding_mode<DOUBLE_ROUND>}>"
        " : (!Q, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> !Q",
    ),
    (
        '%0 = tosa.maximum %t, %t {nan_mode = "IGNORE"} : (!T, !T) -> !T',
        "%0 = tosa.maximum %t, %t nan_mode<IGNORE> : (!T, !T) -> !T",
    ),
    (
        "%0 = tosa.reduce_prod %one {axis = 0 : i32} : (!ONE) -> !ONE",
        "%0 = tosa.reduce_product %one axis(0) : (!ONE) -> !ONE",
    ),
    (
        "%0 = tensor.unpack %square inner_dims_pos = [0] inner_tiles = [2] into %e :"
        " !SQUARE -> tensor<4xf32>",
        "%0 = linalg.unpack %square inner_dims_pos = [0] inner_tiles = [2] into %e :"
        " !SQUARE -> tensor<4xf32>",
    ),
    (
        '%0 = "memref.alloc"(%i) {operand_segment_sizes = dense<[1, 0]> : vector<2xi32>}'
        " : (index) -> memref<?xf32>",
        "%0 = memref.alloc(%i) : memref<?xf32>",
    ),
    ("%0 = memref.alloc() {alignment = 8 : i64, mine} : !M", "%0 = memref.alloc() alignment = 8 {mine} : !M"),
    (
        "%0 = memref.load %m[%i] {nontemporal = true, alignment = 4} : !M",
        '%0 = "memref.load"(%m, %i) <{alignment = 4, nontemporal = true}> : (!M, index) -> f32',
    ),
    (
        "%0 = llvm.load %p {alignment = 4 : i64} : !llvm.ptr -> f32",
        "%0 = llvm.load %p <alignment = 4> : !llvm.ptr -> f32",
    ),
    (
        "%0 = llvm.fadd %x, %x {fastmathFlags = #llvm.fastmath<fast>} : f32",
        "%0 = llvm.fadd %x, %x fastmath<fast> : f32",
    ),
    (
        "%0 = vector.insert_strided_slice %row, %v\n{strides = [1], offsets = [2,"
        " 0]} : vector<4xf32> into !V",
        "%0 = vector.insert_strided_slice %row, %v offsets = [2, 0], strides = [1] : vector<4xf32> into !V",
    ),
    (
        "%0:2 = vector.scan <add>, %v, %row {inclusive = true, reduction_dim = 0 : i64} : !V, vector<4xf32>",
        "%0:2 = vector.scan <add>, %v, %row reduction_dim = 0, inclusive = true : !V, vector<4xf32>",
    ),
    (
        "%0 = bufferization.alloc_tensor() {memory_space = 1} : !T",
        "%0 = bufferization.alloc_tensor() <{memory_space = 1}> : !T",
    ),
    (
        "%0 = linalg.max ins(%t, %t : !T, !T) outs(%t : !T) -> !T",
        "%0 = linalg.elementwise <max_signed> ins(%t, %t : !T, !T) outs(%t : !T) -> !T",
    ),
    (
        "%0 = linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(%t : !T) outs(%t : !T) -> !T",
        "%0 = linalg.elementwise <exp> ins(%t : !T) outs(%t : !T) -> !T",
    ),
    (
        "%0 = linalg.matmul_transpose_b ins(%t, %t : !T, !T) outs(%square : !SQUARE) -> !SQUARE",
        "%0 = linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (i, k)>,"
        " affine_map<(i, j, k) -> (j, k)>,"
        " affine_map<(i, j, k) -> (i, j)>] ins(%t, %t : !T, !T) outs(%square : !SQUARE) -> !SQUARE",
    ),
    ("%0 = linalg.init_tensor [%i, 4] : tensor<?x4xf32>", "%0 = tensor.empty(%i) : tensor<?x4xf32>"),
    ("%0 = bufferization.to_memref %e : !M", "%0 = bufferization.to_buffer %e : tensor<4xf32> to !M"),
    (
        "%0 = bufferization.to_tensor %m restrict : !M",
        "%0 = bufferization.to_tensor %m restrict : !M to tensor<4xf32>",
    ),
    (
        "%0 = tensor.expand_shape %e [[0, 1]] : tensor<4xf32> into !SQUARE",
        "%0 = tensor.expand_shape %e [[0, 1]] output_shape [2, 2] : tensor<4xf32> into !SQUARE",
    ),
    ("%0 = vector.extract %v[1] : !V", "%0 = vector.extract %v[1] : vector<4xf32> from !V"),
    ("%0 = vector.splat %x : !V", "%0 = vector.broadcast %x : f32 to !V"),
    ("%0 = arith.maxf %x, %x : f32", "%0 = arith.maximumf %x, %x : f32"),
]


@pytest.mark.parametrize(("old", "new"), CASES, ids=[old.split("\n")[-1].split()[2] for old, _ in CASES])
def test_old_spelling_means_the_new_one(old, new):
    old, new = function(old), function(new)
    upgraded, notes = upgrade(old)
    assert not accepted(old)
    assert meaning(upgraded) == meaning(new)
    assert upgraded.count("\n") == old.count("\n")
    assert notes
    assert meaning(upgrade(new)[0]) == meaning(new)


def test_a_global_with_an_alignment():
    old = 'memref.global "private" constant @g : memref<2xf32> = dense<1.0> {alignment = 64 : i64}'
    assert "<{alignment = 64 : i64" in meaning(upgrade(old)[0])


def test_each_kind_of_change_is_told_once_at_its_first_line():
    text = "// tensor.pack\n%0 = tensor.pack %a\n%1 = arith.maxf %a\n%2 = tensor.pack %a"
    assert [(note.line, note.message.partition(": ")[2]) for note in upgrade(text, 10)[1]] == [
        (11, "tensor.pack is now linalg.pack (2 places)"),
        (12, "arith.maxf is now arith.maximumf"),
    ]


def test_comments_strings_and_todays_ir_are_left_alone():
    text = '"x.y"() {op = "tensor.pack", url = "a//b", kind = #tensor.pack} // tensor.pack'
    for each in (text, *(path.read_text() for path in SAMPLES.glob("*.mlir"))):
        assert upgrade(each) == (each, [])


def test_a_constant_of_another_function_is_not_taken_for_an_argument():
    text = function(PERMS) + function("%0 = tosa.transpose %t, %c : (!T, tensor<2xi64>) -> !T")
    assert "tosa.transpose %t, %c" in upgrade(text)[0]


def test_damaged_text_keeps_its_lines_and_raises_nothing():
    rng = random.Random(1)
    for _ in range(3000):
        text = function(rng.choice(CASES)[0])
        for _ in range(2):
            start = rng.randrange(text.index("{"), len(text)) if "{" in text else 0
            text = text[:start] + rng.choice(["", "\n", *'{}<>()[]",:?%-']) + text[start + rng.randrange(9) :]
        assert upgrade(text)[0].count("\n") == text.count("\n")


@needs_corpus
@pytest.mark.parametrize(
    "file",
    corpus_files("fold_concats*") + corpus_files("fold-into-pack*") + corpus_files("Buddy[DL]*/*.mlir"),
)
def test_the_corpus_is_rescued(file):
    for _, text in split_modules((CORPUS / file).read_text()):
        assert accepted(upgrade(text)[0])
