// RUN: irviz steps %s -p 'convert-scf-to-cf'
// Watch structured loops and ifs become blocks and branches, with loop-carried values as block arguments.

func.func @sum_of_positives(%samples: memref<64xf32>) -> f32 {
  %first = arith.constant 0 : index
  %count = arith.constant 64 : index
  %stride = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %total = scf.for %i = %first to %count step %stride iter_args(%so_far = %zero) -> f32 {
    %sample = memref.load %samples[%i] : memref<64xf32>
    %is_positive = arith.cmpf ogt, %sample, %zero : f32
    %next = scf.if %is_positive -> f32 {
      %sum = arith.addf %so_far, %sample : f32
      scf.yield %sum : f32
    } else {
      scf.yield %so_far : f32
    }
    scf.yield %next : f32
  }
  return %total : f32
}

// -----

// The two regions of scf.while become the loop's test and its body.
func.func @greatest_common_divisor(%first: i32, %second: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %gcd, %rest = scf.while (%a = %first, %b = %second) : (i32, i32) -> (i32, i32) {
    %unfinished = arith.cmpi ne, %b, %zero : i32
    scf.condition(%unfinished) %a, %b : i32, i32
  } do {
  ^bb0(%dividend: i32, %divisor: i32):
    %remainder = arith.remui %dividend, %divisor : i32
    scf.yield %divisor, %remainder : i32, i32
  }
  return %gcd : i32
}

// -----

// scf.parallel first becomes two nested scf.for loops, which are then lowered in turn.
func.func @transpose(%source: memref<4x4xf32>, %target: memref<4x4xf32>) {
  %first = arith.constant 0 : index
  %size = arith.constant 4 : index
  %stride = arith.constant 1 : index
  scf.parallel (%row, %column) = (%first, %first) to (%size, %size) step (%stride, %stride) {
    %element = memref.load %source[%row, %column] : memref<4x4xf32>
    memref.store %element, %target[%column, %row] : memref<4x4xf32>
    scf.reduce
  }
  return
}
