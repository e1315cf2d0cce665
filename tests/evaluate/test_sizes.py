"""Seeded inputs have sizes that suit the ops."""

import pytest

from irviz.evaluate import Evaluator
from irviz.evaluate.inputs import Given, parameters_of
from irviz.evaluate.seeded_inputs import Inputs
from tests.external.support import read
from tests.support import iree_opt

TEXT = """
!matrix = tensor<?x?xf32>
func.func @casts(%a: !matrix, %b: tensor<*xf32>, %c: !matrix) -> !matrix {
  %0 = tensor.cast %a : !matrix to tensor<7x?xf32>
  %1 = tensor.cast %b : tensor<*xf32> to tensor<11x?xf32>
  %2 = linalg.matmul ins(%0, %1 : tensor<7x?xf32>, tensor<11x?xf32>) outs(%c : !matrix) -> !matrix
  return %2 : !matrix
}
func.func @convolution(%image: !matrix, %filter: !matrix, %out: tensor<9x?xf32>) -> tensor<9x?xf32> {
  %0 = linalg.conv_2d ins(%image, %filter : !matrix, !matrix) outs(%out : tensor<9x?xf32>) -> tensor<9x?xf32>
  return %0 : tensor<9x?xf32>
}
func.func @slices(%from: !matrix, %into: !matrix, %at: index, %size: index, %stride: index) -> !matrix {
  %0 = tensor.extract_slice %from[%at, 9] [%size, 1] [%stride, 1] : !matrix to tensor<?xf32>
  %1 = tensor.insert_slice %0 into %into[13, %at] [1, %size] [1, 3] : tensor<?xf32> into !matrix
  return %1 : !matrix
}
func.func @pad(%t: tensor<64xf32>, %size: index, %high: index, %x: f32) -> tensor<17xf32> {
  %0 = tensor.extract_slice %t[16] [%size] [1] : tensor<64xf32> to tensor<?xf32>
  %1 = tensor.pad %0 low[2] high[%high] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<17xf32>
  return %1 : tensor<17xf32>
}
func.func @pack(%t: !matrix, %out: tensor<5x?x?xf32>, %tile: index) -> tensor<5x?x?xf32> {
  %0 = linalg.pack %t outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [%tile] into %out
    : !matrix -> tensor<5x?x?xf32>
  return %0 : tensor<5x?x?xf32>
}
func.func @reshape(%a: tensor<?xf32>, %b: tensor<?x7xf32>, %rows: index) -> tensor<9x7xf32> {
  %0 = tensor.expand_shape %a [[0, 1]] output_shape [%rows, 7] : tensor<?xf32> into tensor<?x7xf32>
  %1 = tensor.concat dim(0) %0, %b : (tensor<?x7xf32>, tensor<?x7xf32>) -> tensor<9x7xf32>
  return %1 : tensor<9x7xf32>
}
"""


@pytest.fixture(scope="module")
def module():
    return read(iree_opt(TEXT, "--mlir-print-op-generic")).at(0)


@pytest.mark.parametrize("name", ["casts", "convolution", "slices", "pad", "pack", "reshape"])
def test_every_third_layout_is_valid_and_they_vary(module, name):
    function = next(op for op in module.walk() if op.symbol == name)
    inputs = Inputs(module, parameters_of(module, function), list(module.walk(function)), {}, Given())
    seen = set()
    for layout in range(2, 30, 3):
        arguments = inputs.make("small", 0, layout)
        Evaluator(module).run(function, arguments)
        seen.add(tuple(each.shape or float(each.data) for each in arguments))
    assert len(seen) > 1
