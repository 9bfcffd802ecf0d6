"""An array in CUDA memory that needs only the driver, or the mock of it."""

import ctypes
import math
from typing import Any

cuda = ctypes.CDLL("libcuda.so.1")
make_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi))


class Tensor(ctypes.Structure):
    """DLPack's DLManagedTensor, with no deleter."""

    _fields_ = [("data", ctypes.c_void_p), ("device", ctypes.c_int32 * 2), ("rank", ctypes.c_int32),
                ("code", ctypes.c_uint8), ("bits", ctypes.c_uint8), ("lanes", ctypes.c_uint16),
                ("sizes", ctypes.POINTER(ctypes.c_int64)), ("rest", ctypes.c_uint64 * 4)]


class DeviceArray:
    """Floats in the current context, which are never freed. It exports as producers did before DLPack 1.0."""

    def __init__(self, *shape: int, bits: int = 32, device: int = 0) -> None:
        address = ctypes.c_void_p()
        if cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(math.prod(shape) * bits // 8)):
            raise MemoryError
        self.tensor = Tensor(address, (2, device), len(shape), 2, bits, 1, (ctypes.c_int64 * len(shape))(*shape))
        self.stream: int | None = None

    def __dlpack__(self, stream: int | None = None) -> Any:
        self.stream = stream
        return make_capsule(ctypes.addressof(self.tensor), b"dltensor", None)

    def __dlpack_device__(self) -> tuple[int, ...]:
        return tuple(self.tensor.device)
