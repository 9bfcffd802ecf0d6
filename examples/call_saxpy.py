"""Calls a compiled library through ctypes.

    laneflow compile examples/saxpy.mlir --target sm_90 -o saxpy.so
    python3 examples/call_saxpy.py ./saxpy.so
"""

import array
import ctypes
import sys


class MemRef1D(ctypes.Structure):
    """MLIR's descriptor of a memref of rank 1."""

    _fields_ = [
        ("allocated", ctypes.c_void_p),
        ("aligned", ctypes.c_void_p),
        ("offset", ctypes.c_int64),
        ("size", ctypes.c_int64),
        ("stride", ctypes.c_int64),
    ]


def describe(values: "array.array[float]") -> MemRef1D:
    address, size = values.buffer_info()
    return MemRef1D(address, address, 0, size, 1)


def main(path: str) -> None:
    library = ctypes.CDLL(path)
    library.laneflowTakeError.restype = ctypes.c_char_p
    x = array.array("f", range(1 << 20))
    y = array.array("f", [1]) * len(x)
    library._mlir_ciface_saxpy(
        ctypes.c_float(2), ctypes.byref(describe(x)), ctypes.byref(describe(y))
    )
    if library.laneflowTakeError():
        sys.exit(1)
    print(f"y[1000] = {y[1000]:g}")


if __name__ == "__main__":
    main(sys.argv[1])
