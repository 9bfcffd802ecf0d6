#!/usr/bin/env python3
"""Writes a module that is large in one way: in its weights, or in its results."""

import argparse
import os
import sys

from linalg import Function

SIDE = 4096


def write_weights(mebibytes: int) -> None:
    """A chain of layers, each with 32 MiB of f16 in a resource."""
    f, layers = Function(), range(mebibytes // 32)
    x = f.input([16, SIDE], "f16")
    for layer in layers:
        x = f.cast(f.matmul(x, f.make([SIDE, SIDE], "f16", f"arith.constant dense_resource<w{layer}> : RESULT")), "f16")
    print(f.text([x]) + "{-# dialect_resources: { builtin: {")
    for layer in layers:
        print(", " * (layer != 0) + f'w{layer}: "0x40000000{os.urandom(2 * SIDE * SIDE).hex()}"')
    print("} } #-}")


def write_results(count: int) -> None:
    """A step of gradient descent on so many tensors."""
    f = Function()
    pairs = [[f.input([64, 64], "f32") for _ in "wg"] for _ in range(count)]
    sys.stdout.write(f.text([f.binary("subf", w, f.binary("mulf", g, 0.125)) for w, g in pairs]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["weights", "results"])
    parser.add_argument("size", type=int, help="MiB of weights, or the number of results")
    args = parser.parse_args()
    (write_weights if args.what == "weights" else write_results)(args.size)
