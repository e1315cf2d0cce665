// RUN: irviz steps %s -p 'canonicalize'
// Watch nested concats on one axis fold into a single concat, while those on different axes stay apart.

// Three strips stacked in two goes, then a fourth added below: one concat is enough.
func.func @same_axis(%top: tensor<1x8xf32>, %upper: tensor<2x8xf32>, %lower: tensor<3x8xf32>,
                     %bottom: tensor<4x8xf32>) -> tensor<10x8xf32> {
  %head = tosa.concat %top, %upper axis(0) : (tensor<1x8xf32>, tensor<2x8xf32>) -> tensor<3x8xf32>
  %body = tosa.concat %head, %lower axis(0) : (tensor<3x8xf32>, tensor<3x8xf32>) -> tensor<6x8xf32>
  %page = tosa.concat %body, %bottom axis(0) : (tensor<6x8xf32>, tensor<4x8xf32>) -> tensor<10x8xf32>
  return %page : tensor<10x8xf32>
}

// -----

// Side by side, then one above the other: no single concat does both, so nothing folds.
func.func @different_axes(%left: tensor<2x3xf32>, %right: tensor<2x5xf32>,
                          %footer: tensor<1x8xf32>) -> tensor<3x8xf32> {
  %row = tosa.concat %left, %right axis(1) : (tensor<2x3xf32>, tensor<2x5xf32>) -> tensor<2x8xf32>
  %page = tosa.concat %row, %footer axis(0) : (tensor<2x8xf32>, tensor<1x8xf32>) -> tensor<3x8xf32>
  return %page : tensor<3x8xf32>
}

// -----

// %color joins channels, as %features does, and folds into it. %depth joins rows, and stays.
func.func @mixed_axes(%red: tensor<1x1x6x6xf32>, %green: tensor<1x1x6x6xf32>,
                      %half: tensor<1x1x3x6xf32>) -> tensor<1x3x6x6xf32> {
  %color = tosa.concat %red, %green axis(1)
      : (tensor<1x1x6x6xf32>, tensor<1x1x6x6xf32>) -> tensor<1x2x6x6xf32>
  %depth = tosa.concat %half, %half axis(2)
      : (tensor<1x1x3x6xf32>, tensor<1x1x3x6xf32>) -> tensor<1x1x6x6xf32>
  %features = tosa.concat %color, %depth axis(1)
      : (tensor<1x2x6x6xf32>, tensor<1x1x6x6xf32>) -> tensor<1x3x6x6xf32>
  return %features : tensor<1x3x6x6xf32>
}

// -----

// A concat of one tensor is that tensor, and a concat that nothing reads is dead.
func.func @trivial(%tokens: tensor<?x16xf32>) -> tensor<?x16xf32> {
  %alone = tosa.concat %tokens axis(0) : (tensor<?x16xf32>) -> tensor<?x16xf32>
  %unread = tosa.concat %tokens, %tokens axis(1) : (tensor<?x16xf32>, tensor<?x16xf32>) -> tensor<?x32xf32>
  %magnitude = tosa.abs %alone : (tensor<?x16xf32>) -> tensor<?x16xf32>
  return %magnitude : tensor<?x16xf32>
}
