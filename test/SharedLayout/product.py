"""Runs a matrix product in the simulator and compares it with NumPy's."""

import pathlib
import subprocess
import sys

import numpy as np

source, side, depth, folder = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), pathlib.Path(sys.argv[4])
folder.mkdir(exist_ok=True)
random = np.random.default_rng(1)
a, b = (random.integers(-4, 5, shape).astype(np.float16) for shape in [(side, depth), (depth, side)])
command = ["laneflow", "run", source, "--target", "sm_90a", "--out", folder]
for number, array in enumerate([a, b, np.zeros((side, side), np.float32)]):
    np.save(folder / f"in{number}.npy", array)
    command += ["--arg", folder / f"in{number}.npy"]
subprocess.run(command, check=True)
np.testing.assert_array_equal(np.load(folder / "arg2.npy"), a.astype(np.float32) @ b.astype(np.float32))
