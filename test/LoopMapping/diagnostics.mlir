// RUN: laneflow-opt %s --laneflow-map-loops --split-input-file --verify-diagnostics | FileCheck %s

#y = #gpu.loop_dim_map<processor = block_y, map = (d0) -> (d0), bound = (d0) -> (d0)>
func.func @twice(%n: index) {
  // expected-error @+1 {{maps 2 dimensions to block_y with maps that overlap}}
  scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {
  } {mapping = [#y, #y]}
  return
}

func.func @count(%n: index) {
  // expected-error @+1 {{has 2 dimensions, but its mapping names 1 (block_y)}}
  scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {
  } {mapping = [#y]}
  return
}

// -----

#high = #gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0 floordiv 4), bound = (d0) -> (d0 * 4)>
#low = #gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0 mod 4), bound = (d0) -> (d0 * 4)>
// CHECK-LABEL: @shared
// CHECK: floordiv 4{{.*}}mod 4
func.func @shared() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c4) step (%c1, %c1) {
  } {mapping = [#high, #low]}
  return
}

// -----

func.func private @log(index)
// CHECK-LABEL: @host
// CHECK-NOT: mapping
func.func @host(%n: index) {
  // expected-warning @+1 {{stays on the host: 'func.call' calls a function whose body is not visible}}
  scf.parallel (%i) = (%n) to (%n) step (%n) {
    // expected-note @+1 {{the op is here}}
    func.call @log(%i) : (index) -> ()
  }
  return
}
