// RUN: laneflow-opt %s --laneflow-verify-layouts --verify-diagnostics

#rows = #xegpu.layout<lane_layout = [1, 16], lane_data = [1, 1]>
#columns = #xegpu.layout<lane_layout = [16, 1], lane_data = [1, 1]>
!d = !xegpu.tensor_desc<16x16xf32, #rows>
!t = vector<16x16xf32>

gpu.module @m [#xevm.target<chip = "pvc">] {
  func.func @missing(%d: !d) {
    %x = xegpu.load_nd %d[0, 0] <{layout = #rows}> : !d -> !t
    // expected-error @+1 {{without a layout}}
    %y = arith.negf %x : !t
    return
  }

  func.func @rank(%d: !d) {
    %x = xegpu.load_nd %d[0, 0] <{layout = #rows}> : !d -> !t
    // expected-error @+1 {{it has rank 1 and the tile has rank 2}}
    %y = arith.negf %x {layout_result_0 = #xegpu.layout<lane_layout = [16], lane_data = [1]>} : !t
    return
  }

  func.func @transpose(%d: !d) {
    %x = xegpu.load_nd %d[0, 0] <{layout = #rows}> : !d -> !t
    // expected-error @+1 {{it needs #xegpu.layout<lane_layout = [16, 1]}}
    %y = vector.transpose %x, [1, 0] {layout_result_0 = #rows} : !t to !t
    return
  }

  func.func @anchor(%d: !d) {
    %x = arith.constant {layout_result_0 = #columns} dense<1.0> : !t
    // expected-error @+1 {{but it arrives in #xegpu.layout<lane_layout = [16, 1]}}
    xegpu.store_nd %x, %d[0, 0] <{layout = #rows}> : !t, !d
    return
  }

  func.func @edge(%d: !d, %n: index) {
    %x = xegpu.load_nd %d[0, 0] <{layout = #rows}> : !d -> !t
    %r = scf.for %i = %n to %n step %n iter_args(%y = %x) -> !t {
      %t = vector.transpose %y, [1, 0] {layout_result_0 = #columns} : !t to !t
      // expected-error @+1 {{but it arrives in}}
      scf.yield %t : !t
    } {layout_result_0 = #rows}
    return
  }

  func.func @tall_store(%d: !xegpu.tensor_desc<16x16xf32, #xegpu.layout<inst_data = [16, 16]>>) {
    %x = arith.constant {layout_result_0 = #xegpu.layout<inst_data = [16, 16]>} dense<1.0> : !t
    // expected-error @+1 {{it needs #xegpu.layout<inst_data = [8, 16]>}}
    xegpu.store_nd %x, %d[0, 0] <{layout = #xegpu.layout<inst_data = [16, 16]>}> : !t, !xegpu.tensor_desc<16x16xf32, #xegpu.layout<inst_data = [16, 16]>>
    return
  }
}
