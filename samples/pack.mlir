// RUN: irviz steps %s --patterns tensor.fold_into_pack_and_unpack
// Watch transposes, pads and slices vanish into the pack or unpack beside them, whose attributes take over.

// A transpose of the tile grid becomes the pack's outer_dims_perm.
func.func @pack_then_transpose(%weights: tensor<48x128xf32>) -> tensor<4x6x8x32xf32> {
  %tiles_init = tensor.empty() : tensor<6x4x8x32xf32>
  %tiles = linalg.pack %weights inner_dims_pos = [0, 1] inner_tiles = [8, 32]
      into %tiles_init : tensor<48x128xf32> -> tensor<6x4x8x32xf32>
  %by_column_init = tensor.empty() : tensor<4x6x8x32xf32>
  %by_column = linalg.transpose ins(%tiles : tensor<6x4x8x32xf32>)
      outs(%by_column_init : tensor<4x6x8x32xf32>) permutation = [1, 0, 2, 3]
  return %by_column : tensor<4x6x8x32xf32>
}

// -----

// 3 channels don't fill a tile of 4, so the pack pads. The padding value survives the fold.
func.func @transpose_then_padded_pack(%nhwc: tensor<2x10x12x3xf32>) -> tensor<2x1x10x12x4xf32> {
  %zero = arith.constant 0.0 : f32
  %nchw_init = tensor.empty() : tensor<2x3x10x12xf32>
  %nchw = linalg.transpose ins(%nhwc : tensor<2x10x12x3xf32>)
      outs(%nchw_init : tensor<2x3x10x12xf32>) permutation = [0, 3, 1, 2]
  %blocked_init = tensor.empty() : tensor<2x1x10x12x4xf32>
  %blocked = linalg.pack %nchw padding_value(%zero : f32) inner_dims_pos = [1] inner_tiles = [4]
      into %blocked_init : tensor<2x3x10x12xf32> -> tensor<2x1x10x12x4xf32>
  return %blocked : tensor<2x1x10x12x4xf32>
}

// -----

// Padding at the high end, up to a whole tile, is what a pack's padding_value does anyway.
func.func @pad_then_pack(%scores: tensor<13x30xf32>) -> tensor<2x2x8x16xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %scores low[0, 0] high[3, 2] {
  ^bb0(%row: index, %column: index):
    tensor.yield %zero : f32
  } : tensor<13x30xf32> to tensor<16x32xf32>
  %tiles_init = tensor.empty() : tensor<2x2x8x16xf32>
  %tiles = linalg.pack %padded inner_dims_pos = [0, 1] inner_tiles = [8, 16]
      into %tiles_init : tensor<16x32xf32> -> tensor<2x2x8x16xf32>
  return %tiles : tensor<2x2x8x16xf32>
}

// -----

// The unpack can write the transposed matrix itself, and then can drop the padding itself too.
func.func @unpack_transpose_slice(%tiles: tensor<3x2x8x16xf32>) -> tensor<30x21xf32> {
  %matrix_init = tensor.empty() : tensor<24x32xf32>
  %matrix = linalg.unpack %tiles inner_dims_pos = [0, 1] inner_tiles = [8, 16]
      into %matrix_init : tensor<3x2x8x16xf32> -> tensor<24x32xf32>
  %flipped_init = tensor.empty() : tensor<32x24xf32>
  %flipped = linalg.transpose ins(%matrix : tensor<24x32xf32>)
      outs(%flipped_init : tensor<32x24xf32>) permutation = [1, 0]
  %trimmed = tensor.extract_slice %flipped[0, 0] [30, 21] [1, 1] : tensor<32x24xf32> to tensor<30x21xf32>
  return %trimmed : tensor<30x21xf32>
}

// -----

// With dynamic sizes, the fold also builds the arithmetic for the new result's shape.
func.func @dynamic_sizes(%batch: tensor<?x64xf32>, %tile: index, %tiles_init: tensor<?x4x?x16xf32>,
                         %swapped_init: tensor<4x?x16x?xf32>) -> tensor<4x?x16x?xf32> {
  %zero = arith.constant 0.0 : f32
  %tiles = linalg.pack %batch padding_value(%zero : f32) inner_dims_pos = [0, 1] inner_tiles = [%tile, 16]
      into %tiles_init : tensor<?x64xf32> -> tensor<?x4x?x16xf32>
  %swapped = linalg.transpose ins(%tiles : tensor<?x4x?x16xf32>)
      outs(%swapped_init : tensor<4x?x16x?xf32>) permutation = [1, 0, 3, 2]
  return %swapped : tensor<4x?x16x?xf32>
}

// -----

// This transpose mixes a tile's dimension with the grid's. No pack can say that, so nothing folds.
func.func @tile_leaves_its_place(%weights: tensor<48x128xf32>) -> tensor<6x8x4x32xf32> {
  %tiles_init = tensor.empty() : tensor<6x4x8x32xf32>
  %tiles = linalg.pack %weights inner_dims_pos = [0, 1] inner_tiles = [8, 32]
      into %tiles_init : tensor<48x128xf32> -> tensor<6x4x8x32xf32>
  %mixed_init = tensor.empty() : tensor<6x8x4x32xf32>
  %mixed = linalg.transpose ins(%tiles : tensor<6x4x8x32xf32>)
      outs(%mixed_init : tensor<6x8x4x32xf32>) permutation = [0, 2, 1, 3]
  return %mixed : tensor<6x8x4x32xf32>
}
