import numpy as np
from formats import Judge

judge = Judge()
random = np.random.default_rng(0)
# 14 rows take instructions of 8, 4 and 2.
for t, dtype in [("i8", "i1"), ("ui8", "u1")]:
    a, b, c = f"14x32x{t}", f"32x16x{t}", "14x16xi32"
    x, y = (random.integers(0, 256, shape).astype(dtype) for shape in [(14, 32), (32, 16)])
    arrays = judge.run(t, f"""gpu.module @m [#xevm.target<chip = "pvc">] {{
      gpu.func @f(%A: memref<{a}>, %B: memref<{b}>, %C: memref<{c}>) kernel
          attributes {{known_block_size = array<i32: 16, 1, 1>, known_grid_size = array<i32: 1, 1, 1>}} {{
        %from_a = xegpu.create_nd_tdesc %A : memref<{a}> -> !xegpu.tensor_desc<{a}>
        %from_b = xegpu.create_nd_tdesc %B : memref<{b}> -> !xegpu.tensor_desc<{b}>
        %to = xegpu.create_nd_tdesc %C : memref<{c}> -> !xegpu.tensor_desc<{c}>
        %a = xegpu.load_nd %from_a[0, 0] : !xegpu.tensor_desc<{a}> -> vector<{a}>
        %b = xegpu.load_nd %from_b[0, 0] : !xegpu.tensor_desc<{b}> -> vector<{b}>
        %c = xegpu.dpas %a, %b : vector<{a}>, vector<{b}> -> vector<{c}>
        xegpu.store_nd %c, %to[0, 0] : vector<{c}>, !xegpu.tensor_desc<{c}>
        gpu.return
      }}
    }}""", [x, y, np.zeros((14, 16), "i4")])
    if arrays:
        actual, expected = arrays[2].ravel(), (x.astype("i4") @ y).ravel()
        judge.expect(f"dpas of {t}", actual == expected, actual, expected)
judge.finish()
