"""Libraries of many results, and of weights that do not pass through LLVM."""

import subprocess
import tempfile
import unittest
from pathlib import Path

import laneflow
import numpy as np
from linalg import Function

random = np.random.default_rng(2)


class Sizes(unittest.TestCase):
    def test_many_results_of_every_origin(self):
        f = Function()
        inputs = [f.input([4, 6], "f32") for _ in range(40)]
        sums = [f.binary("addf", x, number) for number, x in enumerate(inputs)]
        results = [*sums, sums[0], inputs[1], f.merge(sums[2], 0), f.fill([3], "i8", 7)]
        module = laneflow.compile(f.text(results), "sm_80", device="sim")
        given = list(random.integers(9, size=(40, 4, 6)).astype("f4"))
        for _ in range(2):
            actual = module.main(*given)
            expected = [*(x + number for number, x in enumerate(given)),
                        given[0], given[1], given[2].ravel() + 2, [7] * 3]
            for array, wanted in zip(actual, expected, strict=True):
                np.testing.assert_array_equal(array, wanted)
        self.assertFalse(np.shares_memory(actual[41], given[1]))
        with self.assertRaisesRegex(laneflow.Error, "argument 39 .* has the sizes"):
            module.main(*given[:-1], given[0][:2])
        self.assertTrue(laneflow.check(f.text(results), "pvc", no_fuse=True)["match"])

    def test_weights_of_each_form_survive_saving_and_stripping(self):
        f, values = Function(), random.integers(-99, 99, (3, 2500))
        blobs = {"f16": values[0].astype("f2"), "i8": values[1].astype("i1"), "i1": values[2] > 0}
        results = [f.make([2500], name, f"arith.constant dense_resource<{name}> : RESULT") for name in blobs]
        results.append(f.make([2500], "i32", f"arith.constant dense<{values[0].tolist()}> : RESULT"))
        results.append(f.binary("addf", f.input([2500], "f16"), results[0]))
        resources = ", ".join(f'"{name}": "0x02000000{blob.tobytes().hex()}"' for name, blob in blobs.items())
        text = f.text(results) + f"{{-# dialect_resources: {{ builtin: {{ {resources} }} }} #-}}"
        bytecode = subprocess.check_output(["laneflow-opt", "--emit-bytecode"], input=text.encode())
        with tempfile.TemporaryDirectory() as folder:
            laneflow.save(laneflow.compile(bytecode, "sm_80", device="sim"), path := Path(folder, "k.so"))
            subprocess.run(["strip", "-o", stripped := Path(folder, "stripped.so"), path], check=True)
            for each in (path, stripped):
                actual = laneflow.load(each).main(np.ones(2500, "f2"))
                for array, wanted in zip(actual, [*blobs.values(), values[0], values[0] + 1], strict=True):
                    np.testing.assert_array_equal(array, wanted)

    def test_unsigned_results_keep_their_type(self):
        module = laneflow.compile("func.func @main(%x: tensor<2xui8>) -> tensor<2xui8> { return %x : tensor<2xui8> }",
                                  "sm_80", device="sim")
        self.assertEqual(module.main(np.array([1, 200], "u1")).tolist(), [1, 200])

    def test_an_elided_resource_is_named(self):
        f = Function()
        text = f.text([f.make([4], "f32", "arith.constant dense_resource<__elided__> : RESULT")])
        with self.assertRaisesRegex(laneflow.Error, "no data for the resource '__elided__'"):
            laneflow.compile(text, "sm_80")

    def test_an_error_in_a_long_line_is_short(self):
        message = r"<source>:1:2000\d+: error: .*\n\.\.\..* oops .*\.\.\.\n +\^"
        with self.assertRaisesRegex(laneflow.Error, message) as caught:
            laneflow.compile("module {" + " " * 2_000_000 + "oops " + " " * 2_000_000 + "}", "sm_80")
        self.assertLess(len(str(caught.exception)), 1000)


unittest.main()
