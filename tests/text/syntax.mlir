// Custom syntax of many shapes, which the reader must read as real MLIR does.
func.func @a(%c: i1, %x: i32, %f: f32, %v: vector<4xf32>, %m: memref<4x4xf32>, %t: tensor<?xf32>, %i: index, %z: complex<f32>, %p: !llvm.ptr) {
  %0 = complex.abs %z : complex<f32>
  %1 = complex.create %f, %f : complex<f32>
  %2 = complex.eq %z, %z : complex<f32>
  %3 = math.fpowi %f, %x : f32, i32
  %4 = math.isnan %v : vector<4xf32>
  %5:2 = arith.addui_extended %x, %x : i32, i1
  %7 = vector.fma %v, %v, %v : vector<4xf32>
  %8 = vector.step : vector<4xindex>
  %9 = vector.from_elements %f, %f : vector<2xf32>
  %10 = shape.shape_of %t : tensor<?xf32> -> tensor<1xindex>
  %11 = memref.atomic_rmw addf %f, %m[%i, %i] : (f32, memref<4x4xf32>) -> f32
  %12 = memref.generic_atomic_rmw %m[%i, %i] : memref<4x4xf32> {
  ^bb0(%cur : f32):
    memref.atomic_yield %cur : f32
  }
  %13 = llvm.icmp "eq" %p, %p : !llvm.ptr
  %14 = llvm.getelementptr %p[%x, 1] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i32, f32)>
  %15 = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr, i32
  %17 = llvm.intr.fma(%f, %f, %f) : (f32, f32, f32) -> f32
  %18 = llvm.call %p(%x) : !llvm.ptr, (i32) -> f32
  %21 = bufferization.to_tensor %m : memref<4x4xf32> to tensor<4x4xf32>
  %22 = tensor.splat %f : tensor<4xf32>
  %23 = tensor.generate %i { ^bb0(%j: index): tensor.yield %f : f32 } : tensor<?xf32>
  %27 = scf.index_switch %i -> i32
  case 2 {
    scf.yield %x : i32
  }
  default {
    scf.yield %x : i32
  }
  %28 = affine.parallel (%a, %b) = (0, 0) to (4, 4) reduce ("addf") -> f32 {
    %l = affine.load %m[%a, %b] : memref<4x4xf32>
    affine.yield %l : f32
  }
  %29 = scf.parallel (%a) = (%i) to (%i) step (%i) init (%f) -> f32 {
    scf.reduce(%f : f32) {
    ^bb0(%l: f32, %r: f32):
      scf.reduce.return %l : f32
    }
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i)
             threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i) {
    %q = arith.addi %tx, %gx : index
    gpu.terminator
  }
  %30 = memref.dim %m, %i : memref<4x4xf32>
  %31 = memref.reinterpret_cast %m to offset: [0], sizes: [16], strides: [1] : memref<4x4xf32> to memref<16xf32, strided<[1],offset:0>>
  %32 = memref.alloc() : memref< 4 x 4 x f32, affine_map<(i,j)->(j,i)>, 0>
  %33 = memref.alloc() : memref<4xf32, affine_map<(i)->(i)>, 3 : i64>
  %34 = vector.interleave %v, %v : vector<4xf32> -> vector<8xf32>
  %37 = ub.poison : i32
  %38 = arith.constant 3
  %39 = math.ctlz %x : i32
  %40 = memref.alloc() : memref<4x4xf32, #gpu.address_space<workgroup>>
  %41 = spirv.IAddCarry %x, %x : !spirv.struct<(i32, i32)>
  %42 = emitc.cmp lt, %x, %x : (i32, i32) -> i1
  %43 = linalg.map { math.exp } ins(%t : tensor<?xf32>) outs(%t : tensor<?xf32>)
  %44 = vector.type_cast %m : memref<4x4xf32> to memref<vector<4x4xf32>>
  %45 = vector.broadcast %f : f32 to vector<[ 4 ] x f32>
  %46 = llvm.mlir.constant(1 : i64) : i64
  %49 = spirv.Dot %v, %v : vector<4xf32> -> f32
  %51 = memref.alloca_scope -> (f32) { memref.alloca_scope.return %f : f32 }
  cf.switch %x : i32, [
    default: ^a(%x : i32),
    42: ^b
  ]
^a(%y: i32):
  cf.cond_br %c,
     ^a(%y : i32),
     ^b
^b:
  return
}
// -----
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} attributes {x} in %root : (!transform.any_op) -> !transform.any_op
    %a, %l:2 = transform.structured.tile_using_for %f tile_sizes [2, 2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.apply_patterns to %f {
      transform.apply_patterns.canonicalization
    } {note} : !transform.any_op
    transform.sequence %root : !transform.any_op failures(propagate) {
    ^bb0(%g: !transform.any_op):
      %p = get_parent_op %g : (!transform.any_op) -> !transform.any_op
      print %g : !transform.any_op
      apply_patterns to %g {
      } : !transform.any_op
      apply_cse to %g : !transform.any_op
      yield
    }
    transform.yield
  }
}
// -----
pdl.pattern @p : benefit(1) {
  %t = type
  %x = operand
  %a = attribute = 1 : i32
  %op = operation "a.b"(%x : !pdl.value) {"v" = %a} -> (%t : !pdl.type)
  %r = result 0 of %op
  rewrite %op {
    replace %op with (%x : !pdl.value)
  }
}
// -----
#m = affine_map<(d0) -> (d0)> module { func.func private @d(i32) func.func @f(%x: i32) -> i32 { %0 = arith.addi %x, %x : i32 %1 = call @f(%0) : (i32) -> i32 "a.b"(%1) : (i32) -> () return %1 : i32 } }
// -----
func.func @f(%x: tensor<4xf32>, %z: tensor<f32>) -> tensor<f32> {
  %2 = stablehlo.while(%it = %z) : tensor<f32>
  cond {
    %c = stablehlo.compare LT, %it, %z : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  } do {
    stablehlo.return %it : tensor<f32>
  }
  %3 = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0] : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>
  %4 = stablehlo.tuple %x, %z : tuple<tensor<4xf32>, tensor<f32>>
  %5 = stablehlo.complex %x, %x : tensor<4xcomplex<f32>>
  %7:2 = stablehlo.optimization_barrier %x, %z : tensor<4xf32>, tensor<f32>
  %8 = chlo.erf %x : tensor<4xf32> -> tensor<4xf32>
  return %2 : tensor<f32>
}
