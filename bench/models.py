#!/usr/bin/env python3
"""Prints a whole model in linalg, with its weights as arguments."""

import argparse

from linalg import LOWEST, Function, Tensor


def transformer(layers: int, width: int, tokens: int) -> str:
    f = Function()

    def linear(x: Tensor, outputs: int) -> Tensor:
        weights = f.transpose(f.input([outputs, x.shape[1]], "f16"), [1, 0])
        return f.binary("addf", f.matmul(x, weights), f.input([outputs], "f16"))

    def norm(x: Tensor) -> Tensor:
        scaled = f.binary("mulf", f.normalize(x, 1), f.input([width], "f32"))
        return f.cast(f.binary("addf", scaled, f.input([width], "f32")), "f16")

    x = f.input([tokens, width], "f32")
    for _ in range(layers):
        y = norm(x)
        q, k, v = (f.transpose(f.split(f.cast(linear(y, width), "f16"), 1, width // 64, 64), [1, 0, 2]) for _ in "qkv")
        y = f.merge(f.transpose(f.cast(f.attend(q, k, v), "f16"), [1, 0, 2]), 1)
        x = f.binary("addf", x, linear(y, width))
        y = linear(norm(x), 4 * width)
        gate = f.binary("addf", f.map("%r = math.erf %a : T", f.binary("divf", y, 1.41421354)), 1)
        x = f.binary("addf", x, linear(f.cast(f.binary("mulf", y, f.binary("mulf", gate, 0.5)), "f16"), width))
    return f.text([x])


def resnet18(side: int, element: str) -> str:
    f = Function()

    def convolve(x: Tensor, channels: int, size: int, stride: int) -> Tensor:
        border = [0, 0, size // 2, size // 2]
        weights = f.input([channels, x.shape[1], size, size], element)
        y = f.window("conv_2d_nchw_fchw", f.pad(x, border, border) if size > 1 else x, weights, channels, size, stride)
        norm = (f"%s = math.absf %c : T; %t = arith.addf %s, {f.number(0.5, 'f32')} : T; %u = math.rsqrt %t : T;"
                "%v = arith.subf %a, %b : T; %w = arith.mulf %v, %u : T; %x = arith.mulf %w, %d : T;"
                "%r = arith.addf %x, %e : T")
        return f.cast(f.map(norm, y, *(f.input([channels, 1, 1], "f32") for _ in range(4))), element)

    x = f.binary("maximumf", convolve(f.input([1, 3, side, side], element), 64, 7, 2), 0)
    x = f.pad(x, [0, 0, 1, 1], [0, 0, 1, 1], LOWEST[element])
    x = f.window("pooling_nchw_max", x, f.empty([3, 3], element), 64, 3, 2, element, LOWEST[element])
    for channels in [64, 64, 128, 128, 256, 256, 512, 512]:
        stride = 1 if channels == x.shape[1] else 2
        y = convolve(f.binary("maximumf", convolve(x, channels, 3, stride), 0), channels, 3, 1)
        x = f.binary("maximumf", f.binary("addf", y, x if stride == 1 else convolve(x, channels, 1, 2)), 0)
    x = f.binary("divf", f.reduce("addf", x, [2, 3], keeps=False), (side // 32) ** 2)
    return f.text([f.binary("addf", f.matmul(x, f.input([512, 1000], element)), f.input([1000], "f32"))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["transformer", "resnet18"])
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--width", type=int, default=768)
    parser.add_argument("--tokens", type=int, default=1024)
    parser.add_argument("--side", type=int, default=224, help="of ResNet's image")
    parser.add_argument("--element", default="f32", help="of ResNet's tensors")
    args = parser.parse_args()
    print(transformer(args.layers, args.width, args.tokens) if args.model == "transformer"
          else resnet18(args.side, args.element), end="")
