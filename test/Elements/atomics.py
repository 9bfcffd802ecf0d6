"""Has many threads update neighbouring elements with every kind of atomic, on each type, against NumPy."""

import numpy as np
from formats import FLOATS, INTEGERS, Judge, same_floats, to_array, unsigned

# An odd count of bins puts narrow ones at each place in a word.
BINS, THREADS = 7, 7 * 48
judge = Judge()
random = np.random.default_rng(0)

for t in judge.rest or ["i1", "i4", "i8", "i16", "i32", "i64", "f8E4M3FN", "bf16", "f16", "f32", "f64"]:
    shape = THREADS // BINS, BINS
    if t in FLOATS:
        # Sums and products of these are exact in any order.
        terms = np.where(random.random(shape) < 0.2, random.choice([-1.0, 1.0], shape), 0)
        terms[0] = 2
        factors = np.where(terms == 0, 1, terms)
        gaps = terms.copy()
        gaps[5, 3] = np.nan
        kinds = {"addf": (terms, np.add), "mulf": (factors, np.multiply), "maximumf": (gaps, np.maximum),
                 "minimumf": (gaps, np.minimum), "maxnumf": (gaps, np.fmax), "minnumf": (gaps, np.fmin),
                 "arith.subf": (terms, np.subtract)}
    else:
        width = INTEGERS[t]
        x = to_array(random.integers(-1 << 62, 1 << 62, shape) * 2 + random.integers(0, 2, shape), t)
        x = -x.astype(int) if width == 1 else x.astype(object)
        kinds = {"addi": (x, np.add), "muli": (x | 1, np.multiply), "andi": (x | 5, np.bitwise_and),
                 "ori": (x & -6, np.bitwise_or), "xori": (x, np.bitwise_xor), "maxs": (x, np.maximum),
                 "mins": (x, np.minimum), "maxu": (unsigned(x, width), np.maximum),
                 "minu": (unsigned(x, width), np.minimum), "arith.subi": (x, np.subtract)}
    values = next(iter(kinds.values()))[0]
    kinds["assign"] = values, None

    operands, bins = f"memref<{len(kinds)}x{THREADS}x{t}>", f"memref<{len(kinds)}x{BINS}x{t}>"
    body = ""
    for row, kind in enumerate(kinds):
        body += f"""%row{row} = arith.constant {row} : index
        %x{row} = affine.load %x[{row}, %i] : {operands}\n"""
        if "." in kind:
            body += f"""%old{row} = memref.generic_atomic_rmw %bins[%row{row}, %bin] : {bins} {{
            ^bb0(%current: {t}):
              %next = {kind} %current, %x{row} : {t}
              memref.atomic_yield %next : {t}
            }}\n"""
        else:
            body += f"%old{row} = memref.atomic_rmw {kind} %x{row}, %bins[%row{row}, %bin] : ({t}, {bins}) -> {t}\n"
        body += f"affine.store %old{row}, %x[{row}, %i] : {operands}\n"
    start = [terms[-1] for terms, _ in kinds.values()]
    arrays = judge.run(t, f"""func.func @f(%x: {operands}, %bins: {bins}) {{
      {judge.loop(THREADS)} {{
        %bin = affine.apply affine_map<(i) -> (i mod {BINS})>(%i)
        {body}
      }}
      return
    }}""", [to_array([terms.ravel() for terms, _ in kinds.values()], t), to_array(start, t)])

    for (kind, (terms, combine)), old, actual in zip(kinds.items(), *arrays or [[]]):
        terms = np.vstack([terms[-1], terms])
        if combine:
            expected = to_array(combine.reduce(terms), t)
        else:
            # Each value that was ever in a bin is taken out once, or stays.
            actual = np.sort(np.vstack([old.reshape(shape), actual]), axis=0).ravel()
            expected = np.sort(to_array(terms, t), axis=0).ravel()
        agrees = (actual == expected) | (t in FLOATS and same_floats(actual, expected))
        judge.expect(f"{kind} on {t}", agrees, actual, expected)
judge.finish()
