"""Widens every code of each float of at most 8 bits, and rounds around every tie, against LLVM's APFloat.

`laneflow run` has APFloat convert an array of such a type as it reads and writes it.
"""

import numpy as np
from formats import FLOATS, Judge, same_floats

COUNT = 2048
judge = Judge()
for t, real in FLOATS.items():
    if real.width > 8:
        continue
    steps = np.arange(1 << real.digits + 1) / (1 << real.digits)
    ties = np.unique(np.outer(2.0 ** np.arange(real.least_exponent, np.log2(real.largest) + 1), steps)).astype("f4")
    x = np.concatenate([ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.float32(np.inf))])
    x = np.concatenate([x, [np.inf, 1e-45, 3e38, 1 if real.overflow is None else np.nan]]).astype("f4")
    x = np.resize(x if real.digits == 1 else np.concatenate([x, -x]), COUNT)
    codes = np.resize(np.arange(1 << real.width), COUNT).astype("u1")
    bits = f"i{real.width}"
    zeros = np.zeros(COUNT, "f4")
    types = ["f32", t, t, bits, t, "f32"]
    memrefs = [f"memref<{COUNT}x{each}>" for each in types]
    arrays = judge.run(t, f"""func.func @f({', '.join(f'%m{n}: {each}' for n, each in enumerate(memrefs))}) {{
      {judge.loop(COUNT)} {{
        %x = affine.load %m0[%i] : {memrefs[0]}
        %rounded = arith.truncf %x : f32 to {t}
        affine.store %rounded, %m2[%i] : {memrefs[2]}
        %code = affine.load %m3[%i] : {memrefs[3]}
        %narrow = arith.bitcast %code : {bits} to {t}
        affine.store %narrow, %m4[%i] : {memrefs[4]}
        %wide = arith.extf %narrow : {t} to f32
        affine.store %wide, %m5[%i] : {memrefs[5]}
      }}
      return
    }}""", [x, x, zeros, codes, zeros, zeros])
    if arrays:
        judge.expect(f"truncf to {t}", same_floats(arrays[2], arrays[1]), arrays[2], arrays[1], x)
        judge.expect(f"extf of {t}", same_floats(arrays[5], arrays[4]), arrays[5], arrays[4], codes)
judge.finish()
