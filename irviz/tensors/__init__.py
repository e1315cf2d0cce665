"""What the IR alone says about tensors: shapes, constants, indexing maps and layouts."""
