"""The same kernels in Triton, with TMA."""

from typing import Any

import triton
import triton.language as tl
from problems import Attention, Gemm, Problem
from triton.tools.tensor_descriptor import TensorDescriptor


def gemm(a: tl.tensor, b: tl.tensor, c: tl.tensor, side: tl.int32,
         ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr) -> None:
    m = (tl.program_id(2) * tl.num_programs(0) + tl.program_id(0)) * ROWS
    n = tl.program_id(1) * COLUMNS
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for k in range(0, side, DEPTH):
        sums = tl.dot(a.load([m, k]), b.load([n, k]).T, sums, max_num_imprecise_acc=DEPTH)
    c.store([m, n], sums.to(c.dtype))


def attention(q: tl.tensor, k: tl.tensor, v: tl.tensor, o: tl.tensor, length: tl.int32,
              WIDTH: tl.constexpr, KEYS: tl.constexpr, IS_CAUSAL: tl.constexpr) -> None:
    m, head = tl.program_id(0) * 128, tl.program_id(1) * length
    queries = q.load([head + m, 0])
    out = tl.zeros((128, WIDTH), tl.float32)
    most = tl.full((128,), float("-inf"), tl.float32)
    sums = tl.zeros((128,), tl.float32)
    for n in range(0, m + 128 if IS_CAUSAL else length, KEYS):
        scores = tl.dot(queries, k.load([head + n, 0]).T) * WIDTH**-0.5
        if IS_CAUSAL and n >= m:
            scores = tl.where(n + tl.arange(0, KEYS)[None, :] <= m + tl.arange(0, 128)[:, None], scores, -1e30)
        new_most = tl.maximum(most, tl.max(scores, 1))
        weights = tl.exp(scores - new_most[:, None])
        decay = tl.exp(most - new_most)
        sums = sums * decay + tl.sum(weights, 1)
        out = tl.dot(weights.to(tl.float16), v.load([head + n, 0]), out * decay[:, None])
        most = new_most
    o.store([head + m, 0], (out / sums[:, None]).to(tl.float16))


GEMM, ATTENTION = triton.jit(gemm), triton.jit(attention)


def describe(arrays: list[Any], boxes: list[list[int]]) -> list[Any]:
    return [TensorDescriptor.from_tensor(array.flatten(0, -2), box) for array, box in zip(arrays, boxes)]


def launch_gemm(problem: Gemm, arrays: list[Any], columns: int, stages: int) -> None:
    rows, _, depth = problem.tile
    columns, band = min(columns, problem.side), min(16, problem.side // rows)
    GEMM[band, problem.side // columns, problem.side // rows // band](
        *describe(arrays, [[rows, depth], [columns, depth], [rows, columns]]), problem.side, rows, columns, depth,
        num_warps=4 if columns == 64 else 8, num_stages=stages)


def launch_attention(problem: Attention, arrays: list[Any], keys: int, stages: int) -> None:
    ATTENTION[problem.length // 128, problem.heads](
        *describe(arrays, [[rows, problem.width] for rows in (128, keys, keys, 128)]), problem.length, problem.width,
        keys, problem.is_causal, num_warps=8, num_stages=stages)


def list_configurations(problem: Problem) -> list[tuple[int, int]]:
    """The columns or keys of a tile, and the stages."""
    return [(64, 4), (128, 4), (256, 3)] if isinstance(problem, Gemm) else [(64, 3), (128, 2)]


def launch(problem: Problem, arrays: list[Any], configuration: tuple[int, int]) -> None:
    if isinstance(problem, Gemm):
        launch_gemm(problem, arrays, *configuration)
    else:
        launch_attention(problem, arrays, *configuration)
