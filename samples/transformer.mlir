// RUN: irviz steps %s -p 'cse,linalg-generalize-named-ops,linalg-fuse-elementwise-ops,canonicalize'
// Watch the transpose, the bias and the ReLU of a transformer block fuse into the matmuls that read them.

#each = affine_map<(token, feature) -> (token, feature)>
#per_token = affine_map<(token, feature) -> (token)>

// 16 tokens of 64 features, one attention head, and 256 hidden units.
func.func @block(%tokens: tensor<16x64xf32>, %w_query: tensor<64x64xf32>, %w_key: tensor<64x64xf32>,
                 %w_value: tensor<64x64xf32>, %w_up: tensor<64x256xf32>, %b_up: tensor<256xf32>,
                 %w_down: tensor<256x64xf32>) -> tensor<16x64xf32> {
  %zero = arith.constant 0.0 : f32
  %features = tensor.empty() : tensor<16x64xf32>
  %zero_features = linalg.fill ins(%zero : f32) outs(%features : tensor<16x64xf32>) -> tensor<16x64xf32>

  // Self-attention: softmax(Q Kᵀ / √64) V
  %queries = linalg.matmul ins(%tokens, %w_query : tensor<16x64xf32>, tensor<64x64xf32>)
      outs(%zero_features : tensor<16x64xf32>) -> tensor<16x64xf32>
  %keys = linalg.matmul ins(%tokens, %w_key : tensor<16x64xf32>, tensor<64x64xf32>)
      outs(%zero_features : tensor<16x64xf32>) -> tensor<16x64xf32>
  %values = linalg.matmul ins(%tokens, %w_value : tensor<16x64xf32>, tensor<64x64xf32>)
      outs(%zero_features : tensor<16x64xf32>) -> tensor<16x64xf32>
  %columns = tensor.empty() : tensor<64x16xf32>
  %keys_t = linalg.transpose ins(%keys : tensor<16x64xf32>) outs(%columns : tensor<64x16xf32>) permutation = [1, 0]
  %pairs = tensor.empty() : tensor<16x16xf32>
  %zero_pairs = linalg.fill ins(%zero : f32) outs(%pairs : tensor<16x16xf32>) -> tensor<16x16xf32>
  %scores = linalg.matmul ins(%queries, %keys_t : tensor<16x64xf32>, tensor<64x16xf32>)
      outs(%zero_pairs : tensor<16x16xf32>) -> tensor<16x16xf32>
  %scale = arith.constant dense<0.125> : tensor<16x16xf32>
  %scaled = linalg.elementwise <mul> ins(%scores, %scale : tensor<16x16xf32>, tensor<16x16xf32>)
      outs(%pairs : tensor<16x16xf32>) -> tensor<16x16xf32>
  %attention = linalg.softmax dimension(1) ins(%scaled : tensor<16x16xf32>)
      outs(%pairs : tensor<16x16xf32>) -> tensor<16x16xf32>
  %context = linalg.matmul ins(%attention, %values : tensor<16x16xf32>, tensor<16x64xf32>)
      outs(%zero_features : tensor<16x64xf32>) -> tensor<16x64xf32>
  %attended = linalg.elementwise <add> ins(%tokens, %context : tensor<16x64xf32>, tensor<16x64xf32>)
      outs(%features : tensor<16x64xf32>) -> tensor<16x64xf32>

  // RMS normalisation
  %rows = tensor.empty() : tensor<16xf32>
  %zero_rows = linalg.fill ins(%zero : f32) outs(%rows : tensor<16xf32>) -> tensor<16xf32>
  %squares = linalg.elementwise <square> ins(%attended : tensor<16x64xf32>) outs(%features : tensor<16x64xf32>) -> tensor<16x64xf32>
  %energy = linalg.reduce { arith.addf } ins(%squares : tensor<16x64xf32>) outs(%zero_rows : tensor<16xf32>) dimensions = [1]
  %width = arith.constant 64.0 : f32
  %epsilon = arith.constant 1.0e-6 : f32
  %normalized = linalg.generic {indexing_maps = [#each, #per_token, #each], iterator_types = ["parallel", "parallel"]}
      ins(%attended, %energy : tensor<16x64xf32>, tensor<16xf32>) outs(%features : tensor<16x64xf32>) {
  ^bb0(%feature: f32, %sum: f32, %unused: f32):
    %mean = arith.divf %sum, %width : f32
    %nonzero = arith.addf %mean, %epsilon : f32
    %gain = math.rsqrt %nonzero : f32
    %unit = arith.mulf %feature, %gain : f32
    linalg.yield %unit : f32
  } -> tensor<16x64xf32>

  // Feed-forward: relu(x W + b) W
  %units = tensor.empty() : tensor<16x256xf32>
  %zero_units = linalg.fill ins(%zero : f32) outs(%units : tensor<16x256xf32>) -> tensor<16x256xf32>
  %up = linalg.matmul ins(%normalized, %w_up : tensor<16x64xf32>, tensor<64x256xf32>)
      outs(%zero_units : tensor<16x256xf32>) -> tensor<16x256xf32>
  %bias = linalg.broadcast ins(%b_up : tensor<256xf32>) outs(%units : tensor<16x256xf32>) dimensions = [0]
  %biased = linalg.elementwise <add> ins(%up, %bias : tensor<16x256xf32>, tensor<16x256xf32>)
      outs(%units : tensor<16x256xf32>) -> tensor<16x256xf32>
  %hidden = linalg.elementwise <max_signed> ins(%biased, %zero_units : tensor<16x256xf32>, tensor<16x256xf32>)
      outs(%units : tensor<16x256xf32>) -> tensor<16x256xf32>
  %down = linalg.matmul ins(%hidden, %w_down : tensor<16x256xf32>, tensor<256x64xf32>)
      outs(%zero_features : tensor<16x64xf32>) -> tensor<16x64xf32>
  %output = linalg.elementwise <add> ins(%normalized, %down : tensor<16x64xf32>, tensor<16x64xf32>)
      outs(%features : tensor<16x64xf32>) -> tensor<16x64xf32>
  return %output : tensor<16x64xf32>
}
