import subprocess
import sys
from pathlib import Path

import numpy as np

inputs, scratch = Path(sys.argv[1]), Path(sys.argv[2])
scratch.mkdir(exist_ok=True)
random = np.random.default_rng(1)


def command(source, target, arguments):
    words = ["laneflow", "run", source, "--target", target, "--out", scratch / "out"]
    for number, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            np.save(scratch / f"{number}.npy", argument)
            argument = scratch / f"{number}.npy"
        words += ["--arg", str(argument)]
    return words


def run(source, target, *arguments, output):
    subprocess.run(command(inputs / source, target, arguments), check=True)
    return np.load(scratch / "out" / f"{output}.npy")


def refuses(message, source, *arguments):
    result = subprocess.run(command(inputs / source, "sm_90", arguments), capture_output=True, text=True)
    assert result.returncode == 1 and message in result.stderr, result.stderr


def floats(*shape, dtype="f4"):
    return random.standard_normal(shape).astype(dtype)


# Column-major and big-endian files mean the same as plain ones.
a, b = floats(37, 50), floats(37, 50)
total = run("loops/dynamic.mlir", "sm_90", np.asfortranarray(a), b.astype(">f4"), 0 * a, output="arg2")
assert (total == a + b).all()

# More rows than y has blocks, and none at all.
for rows in (270000, 0):
    a = floats(rows, 1)
    assert (run("loops/dynamic.mlir", "sm_90", a, a, 0 * a, output="arg2") == 2 * a).all()

x, y = floats(1 << 20), floats(1 << 20)
np.testing.assert_allclose(run("loops/saxpy.mlir", "pvc", -2.5, x, y, output="arg2"), -2.5 * x + y, atol=1e-5)
x = floats(65536)
np.testing.assert_allclose(run("loops/reduce_sum.mlir", "sm_80", x, output="result0"), x.sum(), atol=1e-2)

# bf16 travels as float32.
a, b = (random.integers(-8, 8, (128, 128)).astype("f4") for _ in range(2))
assert (run("xe/wg_gemm_bf16.mlir", "pvc", a, b, 0 * a, output="arg2") == a @ b).all()
a, b = (random.integers(-128, 128, (128, 128), dtype="i1") for _ in range(2))
product = run("xe/wg_gemm_i8.mlir", "bmg", a, b, np.zeros((128, 128), "i4"), output="arg2")
assert (product == a.astype("i4") @ b).all()

q, k, v = (floats(128, 64, dtype="f2") for _ in range(3))
weights = np.exp(q.astype("f4") @ k.T.astype("f4") / 8)
attended = run("xe/wg_flash_attention.mlir", "pvc", q, k, v, floats(128, 64), output="arg3")
np.testing.assert_allclose(attended, weights / weights.sum(1, keepdims=True) @ v, atol=2e-3)

a = floats(10, 300)
words = command(inputs / "../Lowering/linalg.mlir", "sm_90", [a]) + ["--entry", "softmax"]
subprocess.run(words, check=True)
np.testing.assert_allclose(np.load(scratch / "out/result0.npy"), np.exp(a) / np.exp(a).sum(1, keepdims=True), rtol=1e-4)

refuses("it has shape (5,)", "loops/reduce_sum.mlir", floats(5))
refuses("it holds float64", "loops/reduce_sum.mlir", floats(65536, dtype="f8"))
refuses("takes 3 arguments", "loops/saxpy.mlir", 1.0)
refuses("'one' is not a number", "loops/saxpy.mlir", "one", y, y)
np.save(scratch / "cut.npy", x)
whole = (scratch / "cut.npy").read_bytes()
for length in (9, 40, 1000):
    (scratch / "cut.npy").write_bytes(whole[:length])
    refuses("it is truncated", "loops/reduce_sum.mlir", scratch / "cut.npy")
