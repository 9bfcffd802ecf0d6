"""Linalg whose every op is also done in NumPy, in f64 and with the explicit casts."""

import re
import sys
import tempfile
import warnings
from pathlib import Path

import driver
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))
from linalg import LOWEST, Function  # noqa: E402

warnings.simplefilter("ignore", RuntimeWarning)
STORED = {"f32": "f4", "f16": "f2", "bf16": "f4", "i8": "i1", "i32": "i4"}
UFUNCS = {"tanh": np.tanh, "negf": np.negative, "absf": np.abs, "sin": np.sin, "exp": np.exp, "addf": np.add,
          "subf": np.subtract, "mulf": np.multiply, "divf": np.divide, "maximumf": np.maximum,
          "rsqrt": lambda x: 1 / np.sqrt(x)}


def round_to(values, element):
    values = np.array(values, STORED[element])
    if element == "bf16":
        bits = values.view("u4").astype("u8")
        values = np.where(np.isnan(values), values,
                          np.array(bits + 0x7fff + (bits >> 16 & 1) >> 16 << 16, "u4").view("f4"))
    return values.astype("f8")


def read(value):
    return -np.inf if value in LOWEST.values() else float(value)


def run(path, options, arguments):
    """Returns the first error, or the results."""
    with tempfile.TemporaryDirectory() as folder:
        error = driver.call("laneflow", "run", path, *options, *save(arguments, folder), "--out", folder)
        return error or [np.load(f"{folder}/result{number}.npy")
                         for number in range(len(list(Path(folder).glob("result*"))))]


def save(arguments, folder):
    for number, argument in enumerate(arguments):
        np.save(f"{folder}/{number}.npy", argument)
    return [f"--arg={folder}/{number}.npy" for number in range(len(arguments))]


def count_differences(actual, expected, tolerance):
    """An element may be off by a part of its own size, and of the typical one or a tenth."""
    if actual.shape != expected.shape:
        return max(actual.size, expected.size, 1)
    actual, expected = actual.astype("f8"), expected.astype("f8")
    finite = expected[np.isfinite(expected)]
    typical = max(np.sqrt(np.mean(finite**2)), 0.1) if finite.size else 0
    return np.sum(~np.isclose(actual, expected, rtol=tolerance, atol=tolerance * typical, equal_nan=True))


class Mirrored(Function):
    """`values` has each tensor's, where the dynamic size is `length`."""

    def __init__(self, length):
        super().__init__()
        self.length, self.values = length, {}

    def settle(self, shape):
        return [self.length if size is None else size for size in shape]

    def hold(self, tensor, values):
        self.values[tensor] = np.broadcast_to(values, self.settle(tensor.shape))
        return tensor

    def list_arguments(self):
        return [self.values[each].astype(STORED[each.element]) for each in self.parameters]

    def fill(self, shape, element, value=0):
        return self.hold(super().fill(shape, element, value), read(value))

    def map(self, body, *inputs, element=""):
        """It knows the bodies of one op on tensors."""
        result, op = super().map(body, *inputs, element=element), re.fullmatch(r"%r = \w+\.(\w+) %a(, %b)? : T", body)
        return self.hold(result, UFUNCS[op[1]](*map(self.values.get, inputs))) if op else result

    def binary(self, op, a, b):
        result = super().binary(op, a, b)
        return result if result in self.values else self.hold(result, UFUNCS[op](self.values[a], round_to(b, "f32")))

    def cast(self, x, element):
        return x if x.element == element else self.hold(super().cast(x, element), round_to(self.values[x], element))

    def reduce(self, op, x, reduced, first=0, keeps=True):
        return self.hold(super().reduce(op, x, reduced, first, keeps),
                         UFUNCS[op].reduce(self.values[x], tuple(reduced), keepdims=keeps, initial=read(first)))

    def transpose(self, x, order):
        return self.hold(super().transpose(x, order), self.values[x].transpose(order))

    def reshaped(self, x, result):
        return self.hold(result, self.values[x].reshape(self.settle(result.shape)))

    def split(self, x, dim, outer, inner):
        return self.reshaped(x, super().split(x, dim, outer, inner))

    def merge(self, x, dim):
        return self.reshaped(x, super().merge(x, dim))

    def pad(self, x, low, high, value=0):
        return self.hold(super().pad(x, low, high, value),
                         np.pad(self.values[x], list(zip(low, high)), constant_values=value))

    def matmul(self, a, b, element="f32"):
        # Unlike BLAS, it skips no zeros, which would hide a NaN.
        return self.hold(super().matmul(a, b, element), np.einsum("...ik,...kj->...ij", self.values[a], self.values[b]))

    def window(self, op, x, kernel, channels, side, stride):
        layout, *taps = re.findall(r"_([nchwf]{3,4})(?=_|$)", op)
        image = np.einsum(f"{layout}->nchw", self.values[x])
        windows = sliding_window_view(image, (side, side), (2, 3))[:, :, ::stride, ::stride]
        if "max" in op:
            values = windows.max((4, 5), initial=0)
        elif "sum" in op:
            values = windows.sum((4, 5))
        else:
            values = np.einsum(f"ncyxhw,{taps[0]}->n{'f' if 'f' in taps[0] else 'c'}yx", windows, self.values[kernel])
        return self.hold(super().window(op, x, kernel, channels, side, stride), np.einsum(f"nchw->{layout}", values))
