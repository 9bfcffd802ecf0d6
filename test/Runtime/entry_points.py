"""What the C entry points refuse, and how they fail."""

import ctypes
import unittest
from pathlib import Path

import numpy as np
from library import Library, describe

SOURCE = Path(__file__).parent / "Inputs/calls.mlir"
calls = Library(SOURCE, "sm_90")


def room():
    return (ctypes.c_int64 * 7)(*[-1] * 7)


class EntryPoints(unittest.TestCase):
    def test_result_is_the_callers_to_free(self):
        rows, result = np.arange(24, dtype="f").reshape(3, 8), room()
        self.assertIsNone(calls.call("copy_rows", result, rows))
        self.assertEqual(list(result)[2:], [0, 3, 8, 8, 1])
        self.assertEqual(ctypes.string_at(result[1], rows.nbytes), rows.tobytes())
        ctypes.CDLL(None).free(ctypes.c_void_p(result[0]))

    def test_wrong_descriptors(self):
        rows = np.zeros((8, 8), "f")
        for argument, cause in [
            (rows.T, "has the strides [1, 8], not [8, 1]"),
            (rows[::2], "has the strides [16, 1], not [8, 1]"),
            (rows.reshape(4, 16), "has the sizes [4, 16], not [?, 8]"),
            (describe(rows[:2], offset=8), "has the offset 8, not 0"),
            (describe(rows, address=0), "has elements, but its aligned pointer is null"),
            (None, "is no descriptor"),
        ]:
            result = room()
            self.assertIn("argument 0 of @copy_rows " + cause, calls.call("copy_rows", result, argument))
            self.assertEqual(list(result), [0] * 7)
        self.assertIn("address of its results", calls.call("copy_rows", None, rows))

    def test_strides_that_are_never_taken(self):
        self.assertIsNone(calls.call("copy_rows", room(), np.zeros((8, 32), "f")[:1, :8]))
        self.assertIsNone(calls.call("copy_rows", room(), np.zeros((0, 8), "f")))

    def test_such_a_stride_is_not_believed(self):
        rows = np.arange(12, dtype="f").reshape(3, 4)[:, None, :]
        self.assertIsNone(calls.call("second_row", rows, returns=ctypes.c_float))
        self.assertEqual(calls.result, 4)

    def test_operands_of_linalg_must_agree(self):
        error = calls.call("add", np.zeros(64, "f"), np.zeros(8, "f"))
        self.assertIn("dimension 0 of operand 2 of 'linalg.add'", error)

    def test_unranked_arguments(self):
        def copy(*arrays):
            ranked = [describe(each) for each in arrays]
            return calls.call("memcpy", *((ctypes.c_int64 * 2)(1, ctypes.addressof(each)) for each in ranked))

        source, target = np.arange(8, dtype="f"), np.zeros(8, "f")
        self.assertIsNone(copy(source[::2], target[:4]))
        self.assertEqual(list(target[:4]), [0, 2, 4, 6])
        self.assertIn("stride mismatch", copy(source[:4], target[::2]))

    def test_linked_libraries_share_their_error(self):
        first, second = (Library(SOURCE, "sm_90", mode=ctypes.RTLD_GLOBAL).code for _ in range(2))
        second._mlir_ciface_add(None, None)
        self.assertIn(b"@add is no descriptor", first.laneflowTakeError())
        self.assertIsNone(second.laneflowTakeError())

    def test_failed_assert_in_a_helper(self):
        result = room()
        error = calls.call("copy_rows", result, np.zeros((100, 8), "f"))
        self.assertRegex(error, r"assertion failed at calls.mlir:\d+: too many rows")
        self.assertEqual(list(result), [0] * 7)
        self.assertIsNone(calls.call("copy_rows", result, np.zeros((99, 8), "f")))

    def test_out_of_memory(self):
        self.assertIn("out of memory", calls.call("allocate", room(), ctypes.c_int64(1 << 60)))

    def test_noalias_is_refused_exactly_when_numpy_finds_an_overlap(self):
        random, whole, outcomes = np.random.default_rng(1), np.zeros((12, 12), "f"), set()

        def pick():
            view = whole[tuple(slice(random.integers(8), None, random.choice([-3, -1, 2, 3, 4])) for _ in "ij")]
            return view.T if random.integers(2) else view

        for _ in range(300):
            a, o = pick(), pick()
            error = calls.call("apart", a, a, o)
            self.assertEqual(error is not None, np.shares_memory(a, o), error)
            outcomes.add(error and error[:40])
        self.assertEqual(outcomes, {None, "argument 2 of @apart overlaps argument 0"})


unittest.main()
