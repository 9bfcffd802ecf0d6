"""Holds the simulator's wgmma against descriptions that others wrote: `descriptors.py FOLDER`.

Shared memory and registers are filled as a description says, and the result must be the plain product.
"""

import subprocess

import numpy as np
from fragments import ENCODINGS, FOLDER, MANUAL, RANDOM, cute

N, BYTES = 128, 16384
# CUTLASS, include/cute/atom/mma_traits_sm90_gmma.hpp: CLayout_64xN, and ALayout_64xK by the bits of an element.
CUTE_SUMS = cute([4, 8, 4, 2, 2, N // 8], [128, 1, 16, 64, 8, 512], 64, 128)
CUTE_A = {32: cute([4, 8, 4, 2, 2], [64, 1, 16, 8, 256], 64, 128),
          16: cute([4, 8, 4, 2, 2, 2], [128, 1, 16, 64, 8, 512], 64, 128),
          8: cute([4, 8, 4, 4, 2, 2], [256, 1, 16, 64, 8, 1024], 64, 128)}


def stack(fragment, repeats=1):
    """PTX ISA, "Register Fragment for wgmma.mma_async": warp w has rows 16 w on, as in `mma.sync`."""
    rows, columns = fragment
    return (np.vstack([np.tile(rows + 16 * warp, repeats) for warp in range(4)]),
            np.tile(np.hstack([columns + 8 * block for block in range(repeats)]), (4, 1)))


def place(memory, start, matrix, width, is_transposed):
    """Stores `matrix`, which has K last, as `make_gmma_desc` says in units of 16 bytes. Returns the descriptor."""
    count = 16 // matrix.itemsize
    index, k = np.indices(matrix.shape)
    if not is_transposed:
        leading, stride = 8 if width == 1 else 1, 64
        unit, inside = index % 8 * width + index // 8 * stride + k // count * leading, k % count
    else:
        across, down = (128, 64) if width == 8 else (32, 16) if width < 4 else (64, 32)
        leading, stride = (down, across) if width == 1 else (across, down)
        piece, inside = index // count, index % count
        unit = piece % width + piece // width * across + k % 8 * width + k // 8 * down
    # Swizzle<B, 4, 3>
    unit = (unit ^ (unit >> 3 & width - 1)) + start // 16
    memory.view(matrix.dtype)[unit * count + inside] = matrix
    # cute/arch/mma_sm90_desc.hpp
    fields = start // 16 | leading << 16 | stride << 32 | {1: 0, 2: 3, 4: 2, 8: 1}[width] << 62
    return fields - (fields >> 63 << 64)


def run(memory, words, descriptors, instruction, result):
    """The descriptors count from the start of shared memory. If there is one only, A is `words`."""
    sums, shared = N // 2, f"memref<{BYTES // 2}xi32, 3>"
    struct = f"!llvm.struct<({', '.join([result] * sums)})>"
    operands = [f"%w{i}" for i in range(4 if len(descriptors) == 1 else 0)]
    operands += [f"%d{i}" for i in range(len(descriptors))]
    types = ["i32" if name[1] == "w" else "i64" for name in operands]
    numbers = [f"${i}" for i in range(sums + len(operands))]
    a = "{" + ", ".join(numbers[sums:-1]) + "}" if len(descriptors) == 1 else numbers[-2]
    text = instruction.format(f"{{{', '.join(numbers[:sums])}}}, {a}, {numbers[-1]}, 0")
    constraints = ["=f" if result == "f32" else "=r"] * sums + ["r" if type == "i32" else "l" for type in types]
    lines = [f"%i{i} = arith.constant {i} : index" for i in [*range(sums), 128, BYTES // 2]] + [f"""
        %thread = gpu.thread_id x
        %shared = memref.alloca() {{alignment = 1024}} : {shared}
        scf.for %i = %thread to %i{BYTES // 2} step %i128 {{
          %word = memref.load %image[%i] : memref<{BYTES // 2}xi32>
          memref.store %word, %shared[%i] : {shared}
        }}
        nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async>}}
        gpu.barrier
        %base = memref.extract_aligned_pointer_as_index %shared : {shared} -> index"""]
    for i, descriptor in enumerate(descriptors):
        lines += [f"%s{i} = affine.apply affine_map<(a) -> ((a floordiv 16 + {descriptor % 16384}) mod 16384)>(%base)",
                  f"%t{i} = arith.index_cast %s{i} : index to i64",
                  f"%f{i} = arith.constant {descriptor - descriptor % 16384} : i64",
                  f"%d{i} = arith.ori %t{i}, %f{i} : i64"]
    lines += [f"%w{i} = memref.load %words[%thread, %i{i}] : memref<128x4xi32>" for i in range(4)]
    lines += ["nvvm.wgmma.fence.aligned",
              f'%all = llvm.inline_asm has_side_effects "{text}", "{",".join(constraints)}" {", ".join(operands)}'
              f" : ({', '.join(types)}) -> {struct}",
              "nvvm.wgmma.commit.group.sync.aligned", "nvvm.wgmma.wait.group.sync.aligned 0"]
    for i in range(sums):
        lines += [f"%r{i} = llvm.extractvalue %all[{i}] : {struct}",
                  f"memref.store %r{i}, %out[%thread, %i{i}] : memref<128x{sums}x{result}>"]
    (FOLDER / "probe.mlir").write_text(
        f"gpu.module @m {{ gpu.func @probe(%image: memref<{BYTES // 2}xi32>, %words: memref<128x4xi32>, "
        f"%out: memref<128x{sums}x{result}>) kernel attributes {{known_block_size = array<i32: 128, 1, 1>, "
        "known_grid_size = array<i32: 1, 1, 1>} {\n" + "\n".join(lines) + "\ngpu.return }}")
    for i, array in enumerate([memory, words, np.zeros((128, sums), np.float32 if result == "f32" else np.int32)]):
        np.save(FOLDER / f"{i}.npy", array)
    subprocess.run(["laneflow", "run", "probe.mlir", "--target=sm_90a", *(f"--arg={i}.npy" for i in range(3)),
                    "--out=."], cwd=FOLDER, check=True)
    return np.load(FOLDER / "arg2.npy")


def check(name, width, is_transposed=False, in_registers=False):
    encode = ENCODINGS[name]
    bits = encode(np.zeros(1, int)).itemsize * 8
    for ours, theirs in [(stack(MANUAL[bits][0]), CUTE_A[bits]), (stack(MANUAL[bits][2], N // 8), CUTE_SUMS)]:
        np.testing.assert_array_equal(ours, theirs)
    a, b = (RANDOM.integers(-4, 5, (rows, 256 // bits)) for rows in (64, N))
    memory = np.zeros(BYTES // 2, np.int32)
    descriptors = [place(memory, start, encode(matrix), width, is_transposed)
                   for start, matrix in [(0, a), (BYTES, b)][in_registers:]]
    modifiers = ", 1, 1" * (name != "s8") + f", {int(is_transposed)}" * len(descriptors) * (bits == 16)
    instruction = (f"wgmma.mma_async.sync.aligned.m64n{N}k{256 // bits}.{'s32' if name == 's8' else 'f32'}"
                   f".{name}.{name} {{}}{modifiers};")
    words = np.ascontiguousarray(encode(a[CUTE_A[bits]])).view(np.int32)
    found = run(memory, words, descriptors, instruction, "i32" if name == "s8" else "f32")
    np.testing.assert_array_equal(found, (a @ b.T)[CUTE_SUMS], instruction)


for width in (1, 2, 4, 8):
    check("f16", width)
    check("bf16", width, is_transposed=True)
for width, name in zip((1, 2, 4, 8, 8), ("tf32", "f16", "s8", "e4m3", "e5m2")):
    check(name, width, in_registers=True)
