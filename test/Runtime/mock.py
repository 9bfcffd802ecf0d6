"""The mock of the CUDA driver, with the tests playing its kernels."""

import contextlib
import ctypes
import unittest

import numpy as np
from library import describe

cuda = ctypes.CDLL("libcuda.so.1")
cuda.mockResolve.restype = ctypes.c_void_p
launches = []


def get_pointer(parameters, number):
    return ctypes.cast(parameters[number], ctypes.POINTER(ctypes.c_uint64))[0]


def on_device(address, count=4096):
    contents = cuda.mockResolve(ctypes.c_void_p(address))
    return np.ctypeslib.as_array(ctypes.cast(contents, ctypes.POINTER(ctypes.c_float)), (count,))


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p),
                  ctypes.c_void_p)
def play(name, device, context, parameters, stream):
    launch = {"name": name.decode(), "device": device, "context": context, "stream": stream}
    if name == b"double_kernel":
        # A memref of rank 1 is five parameters, of which the second is its base.
        x, y = launch["bases"] = get_pointer(parameters, 1), get_pointer(parameters, 6)
        on_device(y)[:] = 2 * on_device(x)
    if name == b"sums_sum":
        # The input has rank 2, and the output is read and written through a parameter each.
        x, before, y = launch["bases"] = [get_pointer(parameters, number) for number in (1, 8, 13)]
        on_device(y)[:] = on_device(before) + on_device(x, 8 * 4096).reshape(-1, 8).sum(1)
    launch["allocations"] = cuda.mockCountAllocations()
    launches.append(launch)


def get_context():
    context = ctypes.c_void_p()
    cuda.cuCtxGetCurrent(ctypes.byref(context))
    return context.value


def create_context(device):
    cuda.cuCtxCreate_v2(ctypes.byref(ctypes.c_void_p()), 0, device)
    return get_context()


def leave_context():
    cuda.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))


def create_stream():
    stream = ctypes.c_void_p()
    cuda.cuStreamCreate(ctypes.byref(stream), 1)
    return stream


def upload(array, allocate=cuda.cuMemAlloc_v2):
    address = ctypes.c_void_p()
    allocate(ctypes.byref(address), ctypes.c_size_t(array.nbytes), 1)
    on_device(address.value, array.size)[:] = array.ravel()
    return describe(array, address.value)


def ramp():
    return np.arange(4096, dtype="f")


class Test(unittest.TestCase):
    def setUp(self):
        cuda.cuInit(0)
        cuda.mockObserve(play)
        launches.clear()
        while get_context():
            leave_context()

    @contextlib.contextmanager
    def assert_none(self, *parts):
        """No function of the driver is called whose name has one of the parts."""
        before = {part: cuda.mockCount(part.encode()) for part in parts}
        yield
        self.assertEqual({part: cuda.mockCount(part.encode()) for part in parts}, before)

    def assert_only_launches(self):
        return self.assert_none("fresh memory", "Memcpy", "Synchronize", "cuModule", "cuFunc", "Create", "cuMemFree_v2")
