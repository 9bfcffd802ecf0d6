"""Four of test/Inputs/tiles in Triton: the same sizes, tiles, warps and arithmetic.

Sizes are constants, as in the samples, but for the GEMM's length: Triton would unroll that loop whole. Where a
sample asks for an exact quotient or power, so does its twin.
"""

import triton
import triton.language as tl
from triton.language.extra import libdevice


def gemm_f16(a: tl.tensor, b: tl.tensor, c: tl.tensor, length: tl.int32) -> None:
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(1) * 128 + tl.arange(0, 128)[None, :]
    depth = tl.arange(0, 64)
    a += rows * 512 + depth[None, :]
    b += depth[:, None] * 256 + columns
    sums = tl.zeros((128, 128), tl.float32)
    for k in range(0, length, 64):
        sums = tl.dot(tl.load(a + k), tl.load(b + k * 256), sums)
    tl.store(c + rows * 256 + columns, sums.to(tl.float16))


def gemm_f16_by_tma(a: tl.tensor, b: tl.tensor, c: tl.tensor, length: tl.int32) -> None:
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 128
    sums = tl.zeros((128, 128), tl.float32)
    for k in range(0, length, 64):
        sums = tl.dot(a.load([row, k]), b.load([k, column]), sums)
    c.store([row, column], sums.to(tl.float16))


def attention(q: tl.tensor, k: tl.tensor, v: tl.tensor, o: tl.tensor) -> None:
    side = tl.arange(0, 64)
    own = (tl.program_id(0) * 128 + tl.arange(0, 128))[:, None] * 64 + side[None, :]
    square = side[:, None] * 64 + side[None, :]
    queries = tl.load(q + own)
    result = tl.zeros((128, 64), tl.float32)
    most = tl.full((128,), float("-inf"), tl.float32)
    total = tl.zeros((128,), tl.float32)
    for first in range(0, 256, 64):
        scores = tl.dot(queries, tl.trans(tl.load(k + first * 64 + square))) * 0.125
        new_most = tl.maximum(most, tl.max(scores, 1))
        weights = tl.exp(scores - new_most[:, None])
        decay = tl.exp(most - new_most)
        total = total * decay + tl.sum(weights, 1)
        result = tl.dot(weights.to(tl.float16), tl.load(v + first * 64 + square), result * decay[:, None])
        most = new_most
    tl.store(o + own, tl.div_rn(result, total[:, None]).to(tl.float16))


def softmax(x: tl.tensor, y: tl.tensor) -> None:
    own = (tl.program_id(0) * 4 + tl.arange(0, 4))[:, None] * 1024 + tl.arange(0, 1024)[None, :]
    values = tl.load(x + own)
    powers = libdevice.exp(values - tl.max(values, 1)[:, None])
    tl.store(y + own, tl.div_rn(powers, tl.sum(powers, 1)[:, None]))


def transpose(x: tl.tensor, y: tl.tensor) -> None:
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)
    tile = tl.load(x + rows[:, None] * 256 + columns[None, :])
    tl.store(y + columns[:, None] * 128 + rows[None, :], tl.trans(tile))


# Each with the types of its parameters, and its warps.
KERNELS = [
    (triton.jit(gemm_f16), ["*fp16"] * 3 + ["i32"], 4),
    (triton.jit(gemm_f16_by_tma), [f"tensordesc<fp16[{box}]>" for box in ("128,64", "64,128", "128,128")] + ["i32"], 4),
    (triton.jit(attention), ["*fp16"] * 4, 8),
    (triton.jit(softmax), ["*fp32"] * 2, 4),
    (triton.jit(transpose), ["*fp16"] * 2, 4),
]
