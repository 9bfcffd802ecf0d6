"""Where compiled libraries run, and how memory gets there, against the mock of the CUDA driver."""

import ctypes
import itertools
import mmap
import unittest
from pathlib import Path

import numpy as np
from library import Library, describe
from mock import Test, create_context, cuda, get_context, launches, on_device, ramp, upload

HERE = Path(__file__).parent
FAULTS = HERE.parent / "Inputs/faults"
calls = Library(HERE / "Inputs/calls.mlir", "sm_90")


def aligned(count, bytes_past):
    whole = np.arange(count + 64, dtype="f")
    return whole[(bytes_past - whole.ctypes.data) % 128 // 4:][:count]


class Cuda(Test):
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


unittest.main()
