"""Element types as their specifications define them, in NumPy, and ways to judge a program with them."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))
import vendors  # noqa: E402

np.seterr(all="ignore")


@dataclass
class Float:
    name: str
    width: int
    digits: int
    least_exponent: int
    largest: float
    # What a value beyond the largest becomes; None if it saturates.
    overflow: float = np.inf

    @property
    def dtype(self):
        return {"f16": "f2", "f64": "f8"}.get(self.name, "f4")

    def ulp(self, x):
        return np.ldexp(1.0, np.maximum(np.frexp(x)[1] - 1, self.least_exponent) - self.digits + 1)

    def round(self, x, mode="to_nearest_even"):
        x = np.asarray(x, "f8")
        whole = {"to_nearest_even": np.rint, "toward_zero": np.trunc, "upward": np.ceil, "downward": np.floor,
                 "to_nearest_away": round_away}[mode]
        y = whole(x / self.ulp(x)) * self.ulp(x)
        inward = {"toward_zero": True, "upward": x < 0, "downward": x > 0}.get(mode, False) & np.isfinite(x)
        beyond = np.where(inward | (self.overflow is None), self.largest, self.overflow or 0)
        y = np.where(abs(y) > self.largest, np.copysign(beyond, x), y)
        if self.digits == 1:
            return np.where(x < 0, np.nan, np.maximum(y, 2.0**self.least_exponent))
        return y + 0.0 if self.name.endswith("UZ") else y


def round_away(x):
    return np.where(abs(x - np.trunc(x)) == 0.5, x + np.copysign(0.5, x), np.rint(x))


FLOATS = {each.name: each for each in [
    Float("f64", 64, 53, -1022, np.finfo("f8").max),
    Float("f32", 32, 24, -126, float(np.finfo("f4").max)),
    Float("tf32", 19, 11, -126, (2 - 2.0**-10) * 2.0**127),
    Float("f16", 16, 11, -14, 65504),
    Float("bf16", 16, 8, -126, (2 - 2.0**-7) * 2.0**127),
    Float("f8E5M2", 8, 3, -14, 57344),
    Float("f8E4M3", 8, 4, -6, 240),
    Float("f8E3M4", 8, 5, -2, 15.5),
    Float("f8E4M3FN", 8, 4, -6, 448, np.nan),
    Float("f8E5M2FNUZ", 8, 3, -15, 57344, np.nan),
    Float("f8E4M3FNUZ", 8, 4, -7, 240, np.nan),
    Float("f8E4M3B11FNUZ", 8, 4, -10, 30, np.nan),
    Float("f8E8M0FNU", 8, 1, -127, 2.0**127, np.nan),
    Float("f6E2M3FN", 6, 4, 0, 7.5, None),
    Float("f6E3M2FN", 6, 3, -2, 28, None),
    Float("f4E2M1FN", 4, 2, 0, 6, None),
]}
INTEGERS = {"i1": 1, "i4": 4, "i8": 8, "i16": 16, "i24": 24, "i32": 32, "i48": 48, "i64": 64, "index": 64}


def unsigned(x, width):
    return np.asarray(x).astype(object) % (1 << width)


def signed(x, width):
    return unsigned(np.asarray(x).astype(object) + (1 << width - 1), width) - (1 << width - 1)


def to_array(values, name):
    """The values in the NumPy type that `laneflow run` takes for an element type."""
    if name in FLOATS:
        return np.asarray(values).astype(FLOATS[name].dtype)
    width = INTEGERS[name]
    return signed(values, width).astype("?" if width == 1 else f"i{1 << ((width - 1) // 8).bit_length()}")


class Judge:
    """`SCRATCH HOW [TYPE...]`: a target's simulator, `pocl`, `host`, or `build:TARGET` for the vendor's compiler."""

    def __init__(self):
        self.scratch, self.how, *self.rest = sys.argv[1:]
        Path(self.scratch).mkdir(parents=True, exist_ok=True)
        self.failures = 0

    def loop(self, count, step=1):
        """The head of a loop over `%i`, which is sequential on the host."""
        if self.how == "host":
            return f"affine.for %i = 0 to {count} step {step}"
        return f"affine.parallel (%i) = (0) to ({count}) step ({step})"

    def run(self, name, source, arguments):
        """What is in the memref arguments afterwards; None if the program was only built, or failed."""
        folder = Path(self.scratch, name)
        folder.mkdir(exist_ok=True)
        path = folder / "f.mlir"
        path.write_text(source)
        words = ["--target", {"pocl": "pvc", "host": "sm_90"}.get(self.how, self.how), "--out", folder]
        words += ["--device", "opencl"] if self.how == "pocl" else []
        for number, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                np.save(folder / f"{number}.npy", argument)
                argument = folder / f"{number}.npy"
            words.append(f"--arg={argument}")
        try:
            if self.how.startswith("build:"):
                return vendors.build(folder, self.how.split(":")[1], path)
            vendors.run("laneflow", "run", path, *words)
        except (AssertionError, subprocess.SubprocessError) as error:
            return self.fail(f"{name}: {str(error)[:1500]}")
        return [np.load(folder / f"arg{number}.npy") if isinstance(argument, np.ndarray) else None
                for number, argument in enumerate(arguments)]

    def fail(self, message):
        print(f"{self.how}: {message}", file=sys.stderr)
        self.failures += 1

    def expect(self, what, agrees, actual, expected, *inputs):
        for at in np.flatnonzero(~np.asarray(agrees, bool))[:1]:
            self.fail(f"{what} of {[each[at] for each in inputs]} is {actual[at]}, not {expected[at]}")

    def finish(self):
        sys.exit(self.failures != 0)


def same_floats(actual, expected):
    return (np.isnan(actual) & np.isnan(expected)) | (actual == expected) & (np.signbit(actual) == np.signbit(expected))
