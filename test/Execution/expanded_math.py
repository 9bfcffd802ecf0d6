import subprocess
from pathlib import Path

import numpy as np

SOURCE = """
func.func @f(%x: memref<8xf32>, %base: memref<8xi32>, %power: memref<8xi32>, %kinds: memref<4x8xi8>) {
  affine.parallel (%i) = (0) to (8) {
    %v = affine.load %x[%i] : memref<8xf32>
    %b = affine.load %base[%i] : memref<8xi32>
    %e = affine.load %power[%i] : memref<8xi32>
    %p = math.ipowi %b, %e : i32
    affine.store %p, %power[%i] : memref<8xi32>
"""
for row, test in enumerate(["isnan", "isinf", "isfinite", "isnormal"]):
    SOURCE += f"""%{test} = math.{test} %v : f32
    %byte{row} = arith.extui %{test} : i1 to i8
    affine.store %byte{row}, %kinds[{row}, %i] : memref<4x8xi8>
    """
Path("f.mlir").write_text(SOURCE + "}\nreturn }")

x = np.array([np.nan, np.inf, -np.inf, 0, 1e-40, -1, 3.4e38, 1.2e-38], "f4")
np.save("0", x)
np.save("1", np.array([3, -2, 7, 0, 1, -1, -1, 5], "i4"))
np.save("2", np.array([5, 7, 0, 3, -4, -3, -2, -1], "i4"))
np.save("3", np.zeros((4, 8), "i1"))
for target in ["sm_90", "pvc"]:
    arguments = [f"--arg={number}.npy" for number in range(4)]
    subprocess.run(["laneflow", "run", "f.mlir", "--target", target, "--out", target, *arguments], check=True)
    assert list(np.load(f"{target}/arg2.npy")) == [243, -128, 1, 0, 1, -1, 1, 0]
    kinds = [np.isnan(x), np.isinf(x), np.isfinite(x), [0, 0, 0, 0, 0, 1, 1, 1]]
    assert np.array_equal(np.load(f"{target}/arg3.npy"), kinds)
