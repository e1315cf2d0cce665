"""irviz: a time-travel debugger for MLIR rewrites."""
