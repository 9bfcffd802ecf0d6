"""Holds the simulator's `mma.sync` and `ldmatrix` against descriptions that others wrote: `fragments.py FOLDER`.

Each lane gets its registers as a description says, and the result must be the plain product or the plain matrix.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

FOLDER = Path(sys.argv[1])
FOLDER.mkdir(parents=True, exist_ok=True)
RANDOM = np.random.default_rng(0)


def cute(shape, strides, rows, lanes=32):
    """A layout of CuTe from (lane, value) to a matrix by columns. The first modes are the lane's."""
    flat = np.tensordot(strides, np.indices(shape), 1).reshape(lanes, -1, order="F")
    return flat % rows, flat // rows


def manual(count, locate):
    """From the PTX ISA's formula, in `groupID`, `threadID_in_group` and the element's number."""
    lane, number = np.indices((32, count))
    return locate(lane >> 2, lane % 4, number)


# CUTLASS, include/cute/atom/mma_traits_sm80.hpp. B is indexed by n and then k.
SUMS = cute([4, 8, 2, 2], [32, 1, 16, 8], 16)
CUTE = {
    32: (cute([4, 8, 2, 2], [16, 1, 8, 64], 16), cute([4, 8, 2], [8, 1, 32], 8), SUMS),
    16: (cute([4, 8, 2, 2, 2], [32, 1, 16, 8, 128], 16), cute([4, 8, 2, 2], [16, 1, 8, 64], 8), SUMS),
    8: (cute([4, 8, 4, 2, 2], [64, 1, 16, 8, 256], 16), cute([4, 8, 4, 2], [32, 1, 8, 128], 8), SUMS),
}
# PTX ISA, "Matrix Fragments for mma.m16n8k8", "m16n8k16 with floating point type" and "m16n8k32".
SUMS = manual(4, lambda g, t, i: (g + 8 * (i >= 2), t * 2 + (i & 1)))
MANUAL = {
    32: (manual(4, lambda g, t, i: (g + 8 * np.isin(i, [1, 3]), t + 4 * (i >= 2))),
         manual(2, lambda g, t, i: (g, t + 4 * (i == 1))), SUMS),
    16: (manual(8, lambda g, t, i: (g + 8 * np.isin(i, [2, 3, 6, 7]), t * 2 + (i & 1) + 8 * (i >= 4))),
         manual(4, lambda g, t, i: (g, t * 2 + (i & 1) + 8 * (i >= 2))), SUMS),
    8: (manual(16, lambda g, t, i: (g + 8 * ((i >= 4) & (i < 8) | (i >= 12)), t * 4 + (i & 3) + 16 * (i >= 8))),
        manual(8, lambda g, t, i: (g, t * 4 + (i & 3) + 16 * (i >= 4))), SUMS),
}

# The bits of integers from -4 to 4.
ENCODINGS = {
    "tf32": lambda x: x.astype(np.float32),
    "f16": lambda x: x.astype(np.float16),
    "bf16": lambda x: (x.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16),
    "s8": lambda x: x.astype(np.int8),
    "e5m2": lambda x: (x.astype(np.float16).view(np.uint16) >> 8).astype(np.uint8),
    "e4m3": lambda x: (np.array([0, 0x38, 0x40, 0x44, 0x48])[abs(x)] | (x < 0) << 7).astype(np.uint8),
}


def run(words, types, body, result):
    """One warp computes a struct of four from the words %w0, %w1, ... of each lane."""
    given, struct = f"memref<32x{len(types)}xi32>", f"!llvm.struct<({', '.join([result] * 4)})>"
    lines = []
    for i, type in enumerate(types):
        lines += [f"%i{i} = arith.constant {i} : index", f"%b{i} = memref.load %in[%lane, %i{i}] : {given}",
                  f"%w{i} = llvm.bitcast %b{i} : i32 to {type}"]
    lines.append(f"{body} -> {struct}")
    for i in range(4):
        lines += [f"%r{i} = llvm.extractvalue %all[{i}] : {struct}",
                  f"memref.store %r{i}, %out[%lane, %i{i}] : memref<32x4x{result}>"]
    (FOLDER / "probe.mlir").write_text(
        f"gpu.module @m {{ gpu.func @probe(%in: {given}, %out: memref<32x4x{result}>) kernel attributes {{"
        "known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {\n%lane = gpu.thread_id x\n"
        + "\n".join(lines) + "\ngpu.return }}")
    np.save(FOLDER / "in.npy", words)
    np.save(FOLDER / "out.npy", np.zeros((32, 4), np.float32 if result == "f32" else np.int32))
    subprocess.run(["laneflow", "run", "probe.mlir", "--target=sm_90", "--arg=in.npy", "--arg=out.npy", "--out=."],
                   cwd=FOLDER, check=True)
    return np.load(FOLDER / "arg1.npy")


def check_product(name, description):
    encode = ENCODINGS[name]
    bits = encode(np.zeros(1, int)).itemsize * 8
    depth, result = 256 // bits, "i32" if name == "s8" else "f32"
    a, b, c = (RANDOM.integers(-4, 5, shape) for shape in [(16, depth), (8, depth), (16, 8)])
    of_a, of_b, of_c = description[bits]
    parts = [encode(a[of_a]), encode(b[of_b]), c[of_c].astype(np.int32 if name == "s8" else np.float32)]
    word = "vector<2xf16>" if name == "f16" else "i32"
    types = [word] * 6 + [result] * 4
    if name.startswith("e"):
        body = (f'%all = llvm.call_intrinsic "llvm.nvvm.mma.m16n8k32.row.col.f32.{name}.{name}.f32"'
                f"({', '.join(f'%w{i}' for i in range(10))}) : ({', '.join(types)})")
    else:
        overflow = "intOverflowBehavior = #nvvm.mma_int_overflow<wrapped>, " if name == "s8" else ""
        body = (f"%all = nvvm.mma.sync A[%w0, %w1, %w2, %w3] B[%w4, %w5] C[%w6, %w7, %w8, %w9] {{{overflow}"
                "layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, "
                f"multiplicandAPtxType = #nvvm.mma_type<{name}>, multiplicandBPtxType = #nvvm.mma_type<{name}>, "
                f"shape = #nvvm.shape<m = 16, n = 8, k = {depth}>}} : ({word}, {word}, {result})")
    words = np.hstack([np.ascontiguousarray(part).view(np.int32) for part in parts])
    np.testing.assert_array_equal(run(words, types, body, result), (a @ b.T + c)[of_c], name)


def check_load(layout, shape, strides):
    """Lane `l` stores 16 bytes and names them as its row, so CuTe's source layout is the identity."""
    halves = np.arange(256, dtype=np.int16)
    body = f"""%shared = memref.alloca() : memref<32x4xi32, 3>
        %row = vector.from_elements %w0, %w1, %w2, %w3 : vector<4xi32>
        vector.store %row, %shared[%lane, %i0] : memref<32x4xi32, 3>, vector<4xi32>
        gpu.barrier
        %base = memref.extract_aligned_pointer_as_index %shared : memref<32x4xi32, 3> -> index
        %address = affine.apply affine_map<(base, lane) -> (base + lane * 16)>(%base, %lane)
        %number = arith.index_cast %address : index to i64
        %pointer = llvm.inttoptr %number : i64 to !llvm.ptr<3>
        %all = nvvm.ldmatrix %pointer {{num = 4 : i32, layout = #nvvm.mma_layout<{layout}>,
            shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>}}
            : (!llvm.ptr<3>)"""
    loaded = run(halves.view(np.int32).reshape(32, 4), ["i32"] * 4, body, "i32").view(np.int16)
    np.testing.assert_array_equal(loaded, cute(shape, strides, 4096)[0][:, ::16] // 16, layout)


if __name__ == "__main__":
    for name in ENCODINGS:
        for description in (CUTE, MANUAL):
            check_product(name, description)
    # include/cute/atom/copy_traits_sm75.hpp, from (lane, bit) to a bit.
    check_load("row", [4, 8, 32, 4], [32, 128, 1, 1024])
    check_load("col", [4, 8, 16, 2, 4], [256, 16, 1, 128, 1024])
