"""Reading and printing MLIR text, with no compiler."""
