#!/usr/bin/env python3
"""What a call on device arrays costs the host, in the runtime and from Python. Run it against the mock driver."""

import argparse
import ctypes
import subprocess
import tempfile
import timeit
from pathlib import Path

import laneflow
from device_array import DeviceArray, cuda

ROOT = Path(__file__).resolve().parents[1]
# Its results are the arguments of the others, as they export through DLPack in C++, like other libraries' arrays.
SQUARE = """func.func @main(%x: {0}) -> {0} {{
  %y = arith.mulf %x, %x : {0}
  return %y : {0}
}}"""
# The numbers that come first, and the bits and shapes of the arrays.
CASES: dict[str, tuple[list[float], int, list[tuple[int, ...]]]] = {
    "saxpy": ([2.0], 32, [(1 << 20,)] * 2),
    "mlp": ([], 16, [(64, 128), (256, 128), (256,), (64, 256), (64,)])}


def make_array(shape: tuple[int, ...], bits: int) -> object:
    module = laneflow.compile(SQUARE.format(f"tensor<{'x'.join(map(str, shape))}xf{bits}>"), "sm_80")
    return module.main(DeviceArray(*shape, bits=bits))


def report(name: str, statement: str, calls: int, **names: object) -> None:
    times = timeit.repeat(statement, number=calls, repeat=7, globals=names)
    print(f"python/{name} {sorted(times)[3] / calls * 1e6:.2f} us", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--target", default="sm_90a")
    parser.add_argument("--calls", type=int, default=20000)
    args = parser.parse_args()
    cuda.cuInit(0)
    context = ctypes.c_void_p()
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    with tempfile.TemporaryDirectory() as folder:
        for name, (numbers, bits, shapes) in CASES.items():
            module = laneflow.compile(ROOT / f"examples/{name}.mlir", args.target)
            laneflow.save(module, f"{folder}/{name}.so")
            function, = vars(module).values()
            arguments = [*numbers, *(make_array(shape, bits) for shape in shapes)]
            report(name, "call(*arguments)", args.calls, call=function, arguments=arguments)
        report("export", "x.__dlpack__(stream=None, max_version=(1, 3))", args.calls, x=arguments[-1])
        subprocess.run([args.bin / "laneflow-call-bench", folder, f"--benchmark_min_time={args.calls / 4e4}"],
                       check=True)
