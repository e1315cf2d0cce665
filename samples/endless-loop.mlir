// RUN: irviz steps %s --patterns %S/patterns/undo-each-other.mlir --max-steps 100
// Watch two PDL patterns undo each other until the step limit, and irviz name the loop.

func.func @clamp(%x: i32, %most: i32) -> i32 {
  %too_big = arith.cmpi sgt, %x, %most : i32
  %clamped = arith.select %too_big, %most, %x : i32
  return %clamped : i32
}
