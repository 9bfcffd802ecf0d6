"""Compiled libraries against the mock of the CUDA driver. The test plays the kernels."""

import ctypes
import itertools
import mmap
import unittest
from pathlib import Path

import numpy as np
from library import Library, describe

HERE = Path(__file__).parent
FAULTS = HERE.parent / "Inputs/faults"
cuda = ctypes.CDLL("libcuda.so.1")
cuda.mockResolve.restype = ctypes.c_void_p
calls = Library(HERE / "Inputs/calls.mlir", "sm_90")
launches = []


def get_pointer(parameters, number):
    return ctypes.cast(parameters[number], ctypes.POINTER(ctypes.c_uint64))[0]


def on_device(address, count=4096):
    contents = cuda.mockResolve(ctypes.c_void_p(address))
    return np.ctypeslib.as_array(ctypes.cast(contents, ctypes.POINTER(ctypes.c_float)), (count,))


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p))
def play(name, device, context, parameters):
    launch = {"name": name.decode(), "device": device, "context": context}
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


def upload(array):
    address = ctypes.c_void_p()
    cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(array.nbytes))
    on_device(address.value, array.size)[:] = array.ravel()
    return describe(array, address.value)


def ramp():
    return np.arange(4096, dtype="f")


def aligned(count, bytes_past):
    whole = np.arange(count + 64, dtype="f")
    return whole[(bytes_past - whole.ctypes.data) % 128 // 4:][:count]


class Cuda(unittest.TestCase):
    def setUp(self):
        cuda.cuInit(0)
        cuda.mockObserve(play)
        launches.clear()
        while get_context():
            leave_context()

    def test_host_arrays_go_there_and_back(self):
        x, y, before = ramp(), np.zeros(4096, "f"), cuda.mockCountAllocations()
        self.assertIsNone(calls.call("double", x, y))
        np.testing.assert_array_equal(y, 2 * x)
        self.assertEqual(cuda.mockCountAllocations(), before)
        self.assertIsNone(get_context())

    def test_read_only_memory_is_not_written(self):
        with open(calls.code._name, "rb") as file:
            x = np.frombuffer(mmap.mmap(file.fileno(), 16384, prot=mmap.PROT_READ), "f")
        with np.errstate(all="ignore"):
            self.assertIsNone(calls.call("double", x, ramp()))
        self.assertIsNone(calls.call("clear_one", True, np.zeros(16384, "f")))
        self.assertEqual(len(launches), 2)

    def test_the_callers_context_is_used_and_kept(self):
        for device in [1, 0, 1]:
            context = create_context(device)
            self.assertIsNone(calls.call("double", ramp(), ramp()))
            self.assertEqual((launches[-1]["device"], launches[-1]["context"]), (device, context))
            self.assertEqual(get_context(), context)

    def test_device_memory_decides_the_context(self):
        owner = create_context(1)
        y = upload(ramp())
        other = create_context(0)
        self.assertIsNone(calls.call("double", ramp(), y))
        self.assertEqual((launches[0]["context"], launches[0]["bases"][1], get_context()), (owner, y[1], other))
        self.assertIn("argument 1 of @double is on another device", calls.call("double", upload(ramp()), y))

    def test_default_device(self):
        library = Library(FAULTS / "dotted_name.mlir", "sm_90")
        library.code.mgpuSetDefaultDevice(1)
        self.assertIsNone(library.call("model.forward", ramp(), ramp()))
        self.assertEqual((launches[0]["name"], launches[0]["device"]), ("model_forward_kernel", 1))

    def test_host_code_works_on_device_memory(self):
        create_context(0)
        expected_y = 2 * ramp()
        expected_y[:9] = np.cumsum(expected_y[:9])
        expected_x = 2 * expected_y
        expected_y[0] = expected_x[9]
        for places in itertools.product([False, True], repeat=2):
            arrays = [ramp(), ramp()]
            passed = [upload(each) if is_there else each for each, is_there in zip(arrays, places)]
            self.assertIsNone(calls.call("mixed", *passed, returns=ctypes.c_float))
            self.assertEqual(calls.result, expected_x[9])
            for each, is_there, expected in zip(passed, places, [expected_x, expected_y]):
                np.testing.assert_array_equal(on_device(each[1]) if is_there else each, expected)

    def test_overlapping_buffers_keep_their_alignment(self):
        whole = aligned(8192, 116)
        self.assertIsNone(calls.call("double", whole[:4096], whole[3:4099]))
        x, y = launches[0]["bases"]
        self.assertEqual((y - x, y % 128), (12, 0))

    def test_tensor_maps_get_aligned_mirrors(self):
        library = Library(FAULTS / "tma_two_views.mlir", "sm_90")
        whole, o = aligned(8192, 4), np.zeros((128, 32), "f")

        def at(first):
            return whole[first:first + 4096].reshape(128, 32)

        self.assertIsNone(library.call("difference", at(0), at(4), o))
        self.assertIn("overlap at a distance", library.call("difference", at(0), at(1), o))
        create_context(0)
        shifted = describe(o, upload(whole)[1] + 4)
        self.assertIn("no multiple of 16 bytes", library.call("difference", shifted, at(0), o))
        self.assertEqual(len(launches), 1)

    def test_constants_stay_and_temporaries_go(self):
        library, before = Library(HERE / "Inputs/model.mlir", "sm_80"), cuda.mockCountAllocations()
        x, result = ramp().reshape(64, 64), (ctypes.c_int64 * 7)()
        for _ in range(2):
            self.assertIsNone(library.call("model", result, x))
            self.assertEqual(cuda.mockCountAllocations(), before + 1)
        # The arena, the argument and the constant, and then the result too.
        self.assertEqual([launch["allocations"] - before for launch in launches], [3, 4, 3, 4])

    def test_fused_kernels_take_any_alignment(self):
        library = Library(HERE / "Inputs/model.mlir", "sm_80")
        create_context(0)
        whole = np.ones(9 * 4096 + 1, "f")
        x, there = whole[:8 * 4096].reshape(-1, 8), upload(whole)[1]
        before = cuda.mockCountAllocations()
        self.assertIsNone(library.call("sums", describe(x, there + 4), describe(ramp(), there + 4 + x.nbytes)))
        np.testing.assert_array_equal(on_device(there, whole.size)[-4097:], [1] + [9] * 4096)
        self.assertIsNone(library.call("sums", x, whole[x.size - 1:-2]))
        np.testing.assert_array_equal(whole[-4099:], [1] + [9] * 4096 + [1, 1])
        self.assertEqual({base % 16 for launch in launches for base in launch["bases"]}, {0})
        self.assertEqual(cuda.mockCountAllocations(), before)

    def test_cluster_launch(self):
        self.assertIsNone(Library(HERE / "Inputs/cluster.mlir", "sm_90").call("ranks", np.zeros((8, 2), "q")))
        self.assertEqual(len(launches), 1)

    def test_kernel_is_exported_under_its_name(self):
        library = Library(FAULTS / "kernel_named_like_module.mlir", "sm_90", "--grid", "4,1,1")
        self.assertIsNone(library.call("k", ramp()[:512], ramp()[:512]))
        self.assertEqual(launches[0]["name"], "k")

    def test_any_call_may_fail(self):
        for skip in itertools.count():
            before = cuda.mockCountAllocations()
            cuda.mockFail(b"", skip)
            error = calls.call("mixed", ramp(), ramp(), returns=ctypes.c_float)
            if cuda.mockFail(b"", -1):
                break
            self.assertRegex(error, r"^cu\w+ failed: out of memory")
            self.assertEqual(calls.result, 0)
            self.assertIsNone(get_context())
            # Memory whose release is the call that fails has to stay.
            self.assertLessEqual(cuda.mockCountAllocations() - before, error.startswith(("cuMemFree", "cuCtx")))
        self.assertGreater(skip, 30)
        self.assertEqual((error, calls.result), (None, 36))


unittest.main()
