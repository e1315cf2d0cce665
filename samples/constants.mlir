// RUN: irviz steps %s -p 'canonicalize'
// Watch arithmetic on dense constants fold into new constants; select one to see its elements.

// Sharpening is the identity kernel minus the Laplacian. Narrowed to f16, it ends as one constant.
func.func @sharpen_kernel() -> tensor<3x3xf16> {
  %identity = arith.constant dense<[[0.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 0.0]]> : tensor<3x3xf32>
  %laplacian = arith.constant dense<[[0.0, 1.0, 0.0], [1.0, -4.0, 1.0], [0.0, 1.0, 0.0]]> : tensor<3x3xf32>
  %strength = arith.constant dense<0.5> : tensor<3x3xf32>
  %edges = arith.mulf %laplacian, %strength : tensor<3x3xf32>
  %sharpen = arith.subf %identity, %edges : tensor<3x3xf32>
  %narrow = arith.truncf %sharpen : tensor<3x3xf32> to tensor<3x3xf16>
  return %narrow : tensor<3x3xf16>
}

// -----

// Integers wrap around, and a comparison gives a mask of i1.
func.func @integers() -> (tensor<4xi1>, tensor<4xi64>) {
  %levels = arith.constant dense<[-128, -1, 100, 127]> : tensor<4xi8>
  %nibbles = arith.constant dense<[-8, -1, 3, 7]> : tensor<4xi4>
  %offsets = arith.extsi %nibbles : tensor<4xi4> to tensor<4xi8>
  %wrapped = arith.addi %levels, %offsets : tensor<4xi8>
  %grew = arith.cmpi sgt, %wrapped, %levels : tensor<4xi8>
  %wide = arith.extsi %wrapped : tensor<4xi8> to tensor<4xi64>
  return %grew, %wide : tensor<4xi1>, tensor<4xi64>
}

// -----

// Infinities and NaN are written as bit patterns, and a whole tensor can be one hexadecimal string.
func.func @floats() -> (tensor<4xf32>, tensor<4xbf16>, tensor<4xf8E4M3FN>, tensor<2xf64>) {
  %extremes = arith.constant dense<[0x7F800000, 0xFF800000, 0x7FC00000, -0.0]> : tensor<4xf32>
  %negated = arith.negf %extremes : tensor<4xf32>
  %one_to_four = arith.constant dense<"0x803F004040408040"> : tensor<4xbf16>
  %squares = arith.mulf %one_to_four, %one_to_four : tensor<4xbf16>
  %coarse = arith.constant dense<[0.015625, 0.875, -20.0, 448.0]> : tensor<4xf8E4M3FN>
  %pi_and_e = arith.constant dense<[3.141592653589793, 2.718281828459045]> : tensor<2xf64>
  return %negated, %squares, %coarse, %pi_and_e : tensor<4xf32>, tensor<4xbf16>, tensor<4xf8E4M3FN>, tensor<2xf64>
}

// -----

// Complex numbers, indices, vectors, and a splat that stays one number however large its shape.
func.func @other_kinds() -> (tensor<4xcomplex<f32>>, index, vector<4xi16>, tensor<1048576xf32>) {
  %roots_of_one = arith.constant dense<[(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)]> : tensor<4xcomplex<f32>>
  %strides = arith.constant dense<[150528, 672, 3, 1]> : tensor<4xindex>
  %axis = arith.constant 1 : index
  %row_stride = tensor.extract %strides[%axis] : tensor<4xindex>
  %lanes = arith.constant dense<[1, 2, 4, 8]> : vector<4xi16>
  %shifted = arith.shli %lanes, %lanes : vector<4xi16>
  %ones = arith.constant dense<1.0> : tensor<1024x1024xf32>
  %flat = tensor.collapse_shape %ones [[0, 1]] : tensor<1024x1024xf32> into tensor<1048576xf32>
  return %roots_of_one, %row_stride, %shifted, %flat : tensor<4xcomplex<f32>>, index, vector<4xi16>, tensor<1048576xf32>
}
