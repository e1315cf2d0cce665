import pytest

from irviz.inputs.opening import open_text
from irviz.tensors.notes import node_notes
from tests.support import iree_opt

SQUARE = """func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.elementwise <mul> ins(%x, %x : tensor<4xf32>, tensor<4xf32>)
      outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}"""


@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"]])
def test_an_elementwise_op_shows_its_kind(flags):
    module = open_text(iree_opt(SQUARE, *flags), "square.mlir").traces[0].at(0)
    (op,) = (op for op in module.walk() if op.name == "linalg.elementwise")
    assert node_notes(module, op) == ["mul"]
