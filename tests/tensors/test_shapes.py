import pytest

from irviz.tensors.dynamic_sizes import dynamic_sizes
from irviz.tensors.shapes import parse_shape, short_type, size_text
from tests.tensors.reading import function, op_under_test, spellings


@pytest.mark.parametrize(
    ("type", "label", "count", "size"),
    [
        ("tensor<1x2x?x7xf32>", "1×2×?×7 f32", None, None),
        ("tensor<2x3xbf16>", "2×3 bf16", 6, 12),
        ("tensor<2 x 3 x index>", "2×3 index", 6, 48),
        ("tensor<f64>", "0-d f64", 1, 8),
        ("tensor<0x?xi8>", "0×? i8", 0, 0),
        ("tensor<*xf32>", "* f32", None, None),
        ("tensor<5xi1>", "5 i1", 5, 5),
        ("tensor<2xi67>", "2 i67", 2, 18),
        ("tensor<4xcomplex<f32>>", "4 complex<f32>", 4, 32),
        ("tensor<4x!quant.uniform<u8:f32, 0.5:128>>", "4 qu8", 4, 4),
        ("tensor<4x!tt.ptr<f32>>", "4 !tt.ptr<f32>", 4, None),
        ('tensor<16x32xf64, "sparse">', "16×32 f64", 512, 4096),
        ("memref<4x8xf16, strided<[8, 1], offset: ?>, 3>", "memref 4×8 f16", 32, 64),
        ("memref<2xvector<4x2xf32>>", "memref 2 vector<4x2xf32>", 2, 64),
        ("vector<2x[4]xf8E4M3FN>", "vector 2×[4] f8E4M3FN", 8, 8),
        ("!torch.vtensor<[1,?,64],f32>", "1×?×64 f32", None, None),
        ("!torch.vtensor<[],si64>", "0-d si64", 1, 8),
        ("!torch.vtensor<[3],!torch.qint8>", "3 !torch.qint8", 3, 3),
        ("!torch.tensor<*,unk>", "*", None, None),
        ("!torch.vtensor", "*", None, None),
        ("!ttg.memdesc<32x16xf16, #ttg.shared_memory>", "32×16 f16", 512, 1024),
        ("!flow.dispatch.tensor<readonly:tensor<7x7xf32>>", "7×7 f32", 49, 196),
    ],
)
def test_shaped_types(type, label, count, size):
    shape = parse_shape(type)
    assert (short_type(type), shape.count, shape.bytes) == (label, count, size)


@pytest.mark.parametrize(
    "type", ["f32", "!torch.list<int>", "!tosa.shape<3>", "tensor<", "tensor<>", "", None]
)
def test_other_types_have_no_shape(type):
    assert parse_shape(type) is None
    assert short_type(type) == (type or "")


def test_the_layout_is_kept_whole():
    assert parse_shape("memref<4xf32, affine_map<(d0) -> (d0)>, 1>").extra == "affine_map<(d0) -> (d0)>, 1"


def test_sizes_in_words():
    assert size_text(parse_shape("tensor<28x28xf32>")) == "784 elements · 3.1 KiB"
    assert size_text(parse_shape("vector<[4]xi8>")) == "4 × vscale elements · 4 B × vscale"
    assert size_text(parse_shape(f"tensor<{'1000000000000x' * 40}i8>")) == "1.00e480 elements · 1.00e480 B"


SIZED = {
    "empty": ("%r = tensor.empty(%n, %m) : tensor<?x4x?xf32>", {0: "n", 2: "m"}),
    "alloc": ("%r = memref.alloc(%m) : memref<4x?xf32>", {1: "m"}),
    "slice": (
        "%r = tensor.extract_slice %x[%n, 0] [%m, 2] [2, 1] : tensor<?x4xf32> to tensor<?x2xf32>",
        {0: "m"},
    ),
    "expand": (
        "%r = tensor.expand_shape %x [[0, 1], [2]] output_shape [2, %m, 4]"
        " : tensor<?x4xf32> into tensor<2x?x4xf32>",
        {1: "m"},
    ),
    "destination": (
        """%e = tensor.empty(%n) : tensor<4x?xf32>
        %r = linalg.transpose ins(%x : tensor<?x4xf32>) outs(%e : tensor<4x?xf32>) permutation = [1, 0]""",
        {1: "n"},
    ),
    "unsaid": ("%r = math.exp %x : tensor<?x4xf32>", {}),
}


def test_the_values_that_size_dynamic_dimensions():
    arguments = {"n": "index", "m": "index", "x": "tensor<?x4xf32>"}
    text = "".join(function(name, body, **arguments) for name, (body, _) in SIZED.items())
    for spelling, module in spellings(text).items():
        for name, (_, expected) in SIZED.items():
            op = op_under_test(module, name)
            names = dict(
                zip(arguments, (value.name for value in module.block(op.parent).arguments), strict=True)
            )
            assert dynamic_sizes(module, op) == {dim: names[n] for dim, n in expected.items()}, (
                spelling,
                name,
            )


def test_a_size_taken_from_another_tensor_says_so():
    body = """%c0 = arith.constant 0 : index
    %rows = tensor.dim %x, %c0 : tensor<?x4xf32>
    %r = tensor.empty(%rows) : tensor<?xf32>"""
    module = spellings(function("f", body, x="tensor<?x4xf32>"))["written"]
    assert dynamic_sizes(module, op_under_test(module, "f")) == {0: "%rows = dim 0 of %x"}
