// RUN: laneflow-opt %s --laneflow-assign-layouts --laneflow-verify-layouts -o %t
// RUN: laneflow-opt %t --laneflow-assign-layouts | diff - %t
// RUN: FileCheck %s < %t

!d = !xegpu.tensor_desc<8x16xf32>
gpu.module @m [#xevm.target<chip = "pvc">] {
  // CHECK: func.func private @external(!xegpu.tensor_desc<8x16xf32>) -> !xegpu.tensor_desc<8x16xf32>{{$}}
  func.func private @external(!d) -> !d

  // CHECK: func.func @all(%{{.*}}: ![[D:xegpu.tensor_desc<8x16xf32, #xegpu.layout<[^>]*>>]], {{.*}}) -> ![[D]]
  func.func @all(%d: !d, %n: index, %p: i1) -> !d {
    // CHECK: builtin.unrealized_conversion_cast {{.*}} to !xegpu.tensor_desc<8x16xf32>{{$}}
    // A result that nothing uses has the type of its block argument.
    // CHECK: scf.for {{.*}} -> (![[D]])
    %unused = scf.for %i = %n to %n step %n iter_args(%x = %d) -> !d {
      %next = xegpu.update_nd_offset %x, [8, 0] : !d
      scf.yield %next : !d
    }
    // CHECK: scf.index_switch {{.*}} -> ![[D]]
    %picked = scf.index_switch %n -> !d
    case 0 {
      scf.yield %d : !d
    }
    default {
      // CHECK: call @external
      %other = func.call @external(%d) : (!d) -> !d
      scf.yield %other : !d
    }
    // CHECK: scf.while {{.*}} (![[D]]) -> ![[D]]
    %last = scf.while (%x = %picked) : (!d) -> !d {
      scf.condition(%p) %x : !d
    } do {
    ^bb0(%y: !d):
      scf.yield %y : !d
    }
    cf.cond_br %p, ^exit(%last : !d), ^exit(%d : !d)
  // CHECK: ^bb1(%{{.*}}: ![[D]])
  ^exit(%result: !d):
    return %result : !d
  }
}
