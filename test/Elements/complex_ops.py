"""Takes every op of the complex dialect, with one operand passed by value, against NumPy."""

import numpy as np
from formats import FLOATS, Judge

COUNT = 64
judge = Judge()
random = np.random.default_rng(0)

for part in judge.rest or ["bf16", "f16", "f32", "f64"]:
    real, t = FLOATS[part], f"complex<{part}>"
    a = real.round(random.uniform(-1, 1, COUNT)) + 1j * real.round(random.uniform(0.25, 1, COUNT))
    b = 1.5 - 0.25j
    word = f"i{2 * real.width}"
    ops = {"add %a, %b": a + b, "sub %a, %b": a - b, "mul %a, %b": a * b, "div %a, %b": a / b, "neg %a": -a,
           "conj %a": a.conj(), "sign %a": a / abs(a), "constant [2.0 : T, -0.5 : T]": 0 * a + 2 - 0.5j}
    if real.width >= 32:
        ops.update({f"{name} %a": getattr(np, name)(a) for name in "exp expm1 log log1p sin cos tan tanh sqrt".split()})
        ops.update({"pow %a, %b": a**b, "rsqrt %a": 1 / np.sqrt(a),
                    "atan2 %a, %b": -1j * np.log((b + 1j * a) / np.sqrt(a * a + b * b))})
    rows = [(f"%r{n} = complex.{op.replace('T', part)} : {t}", value) for n, (op, value) in enumerate(ops.items())]

    def add(text, expected):
        rows.append((text.replace("%r ", f"%r{len(rows)} "), expected))

    add(f"%abs = complex.abs %a : {t}\n%angle = complex.angle %a : {t}\n%r = complex.create %abs, %angle : {t}",
        abs(a) + 1j * np.angle(a))
    add(f"%re = complex.re %a : {t}\n%im = complex.im %a : {t}\n%r = complex.create %im, %re : {t}",
        a.imag + 1j * a.real)
    add(f"%eq = complex.eq %a, %b : {t}\n%r = arith.select %eq, %b, %a : {t}", a)
    add(f"%neq = complex.neq %a, %b : {t}\n%both = arith.andi %neq, %flag : i1\n%r = arith.select %both, %b, %a : {t}",
        0 * a + b)
    if real.width >= 32:
        add(f"%three = arith.constant 3 : i32\n%r = complex.powi %a, %three : {t}, i32", a**3)
    if real.width <= 32:
        add(f"""%bits = complex.bitcast %a : {t} to {word}
            %sign = arith.constant {1 << real.width - 1} : {word}
            %flipped = arith.xori %bits, %sign : {word}
            %r = complex.bitcast %flipped : {word} to {t}""", -a.conj())

    out = f"memref<{len(rows)}x{COUNT}x{t}>"
    body = "".join(f"{text}\naffine.store %r{n}, %out[{n}, %i] : {out}\n" for n, (text, _) in enumerate(rows))
    dtype = "c16" if part == "f64" else "c8"
    arrays = judge.run(part, f"""func.func @f(%in: memref<{COUNT}x{t}>, %b: {t}, %flag: i1, %out: {out}) {{
      {judge.loop(COUNT)} {{
        %a = affine.load %in[%i] : memref<{COUNT}x{t}>
        {body}
      }}
      return
    }}""", [a.astype(">" + dtype), "1.5-2.5e-1j", "true", np.zeros((len(rows), COUNT), dtype)])
    for (text, expected), actual in zip(rows, arrays[3] if arrays else []):
        ulps = 32 if real.width >= 32 else 4
        judge.expect(text, abs(actual - expected) <= ulps * real.ulp(1 + abs(expected)), actual, expected, a)
judge.finish()
