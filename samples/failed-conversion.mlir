// RUN: irviz steps %s -p 'tosa-to-linalg'
// Watch two ops become linalg, then the whole conversion roll back because an integer exp has no lowering.

func.func @gate(%x: tensor<4x8xf32>, %bias: tensor<4x8xf32>, %counts: tensor<4x8xi32>)
    -> (tensor<4x8xf32>, tensor<4x8xi32>) {
  %sum = tosa.add %x, %bias : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  %gate = tosa.tanh %sum : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %weights = tosa.exp %counts : (tensor<4x8xi32>) -> tensor<4x8xi32>
  return %gate, %weights : tensor<4x8xf32>, tensor<4x8xi32>
}
