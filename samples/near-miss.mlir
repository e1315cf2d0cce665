// RUN: irviz steps %s -p 'canonicalize'
// Watch one slice of a concat fold away, then select the other to see why the same pattern turned it down.

// Rows 2 to 4 are exactly %lower, so the concat is not needed.
func.func @aligned(%upper: tensor<2x8xf32>, %lower: tensor<3x8xf32>) -> tensor<3x8xf32> {
  %both = tosa.concat %upper, %lower axis(0) : (tensor<2x8xf32>, tensor<3x8xf32>) -> tensor<5x8xf32>
  %start = tosa.const_shape values(dense<[2, 0]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %size = tosa.const_shape values(dense<[3, 8]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %rows = tosa.slice %both, %start, %size : (tensor<5x8xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<3x8xf32>
  return %rows : tensor<3x8xf32>
}

// Rows 1 to 3 start one row early, and straddle the seam.
func.func @off_by_one(%upper: tensor<2x8xf32>, %lower: tensor<3x8xf32>) -> tensor<3x8xf32> {
  %both = tosa.concat %upper, %lower axis(0) : (tensor<2x8xf32>, tensor<3x8xf32>) -> tensor<5x8xf32>
  %start = tosa.const_shape values(dense<[1, 0]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %size = tosa.const_shape values(dense<[3, 8]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %rows = tosa.slice %both, %start, %size : (tensor<5x8xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<3x8xf32>
  return %rows : tensor<3x8xf32>
}
