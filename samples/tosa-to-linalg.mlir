// RUN: irviz steps %s -p 'tosa-to-linalg'
// Watch a dialect conversion turn one TOSA op at a time into linalg.generic and the ops that size its result.

// A reduction becomes a fill with the identity, a linalg.reduce, and a reshape that restores the axis.
func.func @reduce(%errors: tensor<4x10xf32>) -> tensor<4x1xf32> {
  %distances = tosa.abs %errors : (tensor<4x10xf32>) -> tensor<4x10xf32>
  %total = tosa.reduce_sum %distances axis(1) : (tensor<4x10xf32>) -> tensor<4x1xf32>
  return %total : tensor<4x1xf32>
}

// -----

// Either `?` may turn out to be 1, so each operand gets a run-time test and a broadcast.
func.func @dynamic_broadcast(%rows: tensor<?x8xf32>, %bias: tensor<?x1xf32>) -> tensor<?x8xf32> {
  %biased = tosa.add %rows, %bias : (tensor<?x8xf32>, tensor<?x1xf32>) -> tensor<?x8xf32>
  return %biased : tensor<?x8xf32>
}

// -----

// Requantising to i8: scale, add the zero point, clamp, truncate.
func.func @rescale(%sums: tensor<2x6xi32>) -> tensor<2x6xi8> {
  %multiplier = tosa.const values(dense<1395864371> : tensor<1xi32>) : () -> tensor<1xi32>
  %shift = tosa.const values(dense<37> : tensor<1xi8>) : () -> tensor<1xi8>
  %input_zero = tosa.const values(dense<0> : tensor<1xi32>) : () -> tensor<1xi32>
  %output_zero = tosa.const values(dense<-5> : tensor<1xi8>) : () -> tensor<1xi8>
  %quantized = tosa.rescale %sums, %multiplier, %shift, %input_zero, %output_zero
      scale32(true) rounding_mode<SINGLE_ROUND> per_channel(false) input_unsigned(false) output_unsigned(false)
      : (tensor<2x6xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<2x6xi8>
  return %quantized : tensor<2x6xi8>
}

// -----

// The generic has no inputs: its body works out which pixel to read.
func.func @resize(%thumbnail: tensor<1x4x6x3xf32>) -> tensor<1x8x12x3xf32> {
  %twice = tosa.const_shape values(dense<[2, 1, 2, 1]> : tensor<4xindex>) : () -> !tosa.shape<4>
  %offset = tosa.const_shape values(dense<0> : tensor<2xindex>) : () -> !tosa.shape<2>
  %border = tosa.const_shape values(dense<1> : tensor<2xindex>) : () -> !tosa.shape<2>
  %enlarged = tosa.resize %thumbnail, %twice, %offset, %border mode<NEAREST_NEIGHBOR>
      : (tensor<1x4x6x3xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x8x12x3xf32>
  return %enlarged : tensor<1x8x12x3xf32>
}

// -----

func.func @reverse(%image: tensor<6x9xf32>) -> tensor<6x9xf32> {
  %mirrored = tosa.reverse %image axis(1) : (tensor<6x9xf32>) -> tensor<6x9xf32>
  return %mirrored : tensor<6x9xf32>
}

// -----

// A broadcast into two new dimensions, then a reshape that merges them with the old ones.
func.func @tile(%motif: tensor<3x5xf32>) -> tensor<6x20xf32> {
  %repeats = tosa.const_shape values(dense<[2, 4]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %wallpaper = tosa.tile %motif, %repeats : (tensor<3x5xf32>, !tosa.shape<2>) -> tensor<6x20xf32>
  return %wallpaper : tensor<6x20xf32>
}

// -----

// One generic with two results: the best index so far, and the best value.
func.func @argmax(%logits: tensor<4x10xf32>) -> tensor<4xi32> {
  %classes = tosa.argmax %logits axis(1) : (tensor<4x10xf32>) -> tensor<4xi32>
  return %classes : tensor<4xi32>
}

// -----

// The table is not an operand of the generic: the body reads it with tensor.extract.
func.func @gather(%embeddings: tensor<1x100x16xf32>, %tokens: tensor<1x7xi32>) -> tensor<1x7x16xf32> {
  %vectors = tosa.gather %embeddings, %tokens : (tensor<1x100x16xf32>, tensor<1x7xi32>) -> tensor<1x7x16xf32>
  return %vectors : tensor<1x7x16xf32>
}

// -----

func.func @table(%pixels: tensor<6x9xi8>, %gamma: tensor<256xi8>) -> tensor<6x9xi8> {
  %corrected = tosa.table %pixels, %gamma : (tensor<6x9xi8>, tensor<256xi8>) -> tensor<6x9xi8>
  return %corrected : tensor<6x9xi8>
}

// -----

// A direct Fourier transform: three parallel loops around two reductions.
func.func @fft(%real: tensor<1x4x16xf32>, %imaginary: tensor<1x4x16xf32>) -> (tensor<1x4x16xf32>, tensor<1x4x16xf32>) {
  %spectrum_real, %spectrum_imaginary = tosa.fft2d %real, %imaginary inverse(false)
      : (tensor<1x4x16xf32>, tensor<1x4x16xf32>) -> (tensor<1x4x16xf32>, tensor<1x4x16xf32>)
  return %spectrum_real, %spectrum_imaginary : tensor<1x4x16xf32>, tensor<1x4x16xf32>
}
