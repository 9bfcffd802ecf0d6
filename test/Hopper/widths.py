"""Prints a product for each N that wgmma has, with both orders of B in turn: `widths.py f16|i8`."""

import sys

factor = sys.argv[1]
sums, zero = ("f32", "0.0") if factor == "f16" else ("i32", "0")
widths = [n for n in range(8, 257, 8) if factor == "f16" or n <= 24 or n % 16 == 0]
kernels, launches, parameters = [], [], [f"%a: memref<64x32x{factor}>"]
for n in widths:
    b, order = (f"32x{n}x{factor}", "k, n") if factor == "f16" and n // 8 % 3 == 0 else (f"{n}x32x{factor}", "n, k")
    parameters += [f"%b{n}: memref<{b}>", f"%c{n}: memref<64x{n}x{sums}>"]
    own = ", ".join(parameters[:1] + parameters[-2:])
    maps = ", ".join(f"affine_map<(m, n, k) -> ({dims})>" for dims in ("m, k", order, "m, n"))
    kernels.append(f"""gpu.func @n{n}({own}) kernel attributes {{laneflow.tile_kernel}} {{
        %i = arith.constant 0 : index
        %pad = arith.constant {zero} : {factor}
        %zero = arith.constant dense<{zero}> : vector<64x{n}x{sums}>
        %x = vector.transfer_read %a[%i, %i], %pad : memref<64x32x{factor}>, vector<64x32x{factor}>
        %y = vector.transfer_read %b{n}[%i, %i], %pad : memref<{b}>, vector<{b}>
        %z = vector.contract {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}}
            %x, %y, %zero : vector<64x32x{factor}>, vector<{b}> into vector<64x{n}x{sums}>
        vector.transfer_write %z, %c{n}[%i, %i] : vector<64x{n}x{sums}>, memref<64x{n}x{sums}>
        gpu.return }}""")
    launches.append(f"gpu.launch_func @k::@n{n} blocks in (%one, %one, %one) threads in (%all, %one, %one) args({own})")
print("module attributes {gpu.container_module} { gpu.module @k {", *kernels,
      f"}} func.func @main({', '.join(parameters)}) {{", "%one = arith.constant 1 : index",
      "%all = arith.constant 128 : index", *launches, "return } }", sep="\n")
