"""Takes every arith and math op on each element type, and holds the results against NumPy.

`every_op.py SCRATCH HOW [vector] [TYPE...]`; by default on scalars of all types.
"""

import math
import operator
import re
from fractions import Fraction

import numpy as np
from formats import FLOATS, INTEGERS, Judge, round_away, same_floats, signed, to_array, unsigned

COUNT = 256
ORDERS = {"eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le, "gt": operator.gt,
          "ge": operator.ge}
MODES = ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"]
# The OpenCL SPIR-V environment allows up to this many ulps in a library function.
LIBRARY_ULPS = 16

judge = Judge()
lanes = 4 if "vector" in judge.rest else 1
random = np.random.default_rng(0)


def each(function, *arrays):
    return np.array([function(*values) for values in zip(*arrays)], object)


class Program:
    """Each op fills one row of 64-bit words. Types stand in braces, to become vectors."""

    def __init__(self, name, inputs):
        self.name, self.inputs, self.rows, self.lines = name, inputs, [], []

    def add(self, text, result, expected, ulps=0, valid=True, number=""):
        value = f"%r{len(self.rows)}"
        self.lines.append(f"{value}{':2' if number else ''} = {text}")
        word = value + number
        steps = [("arith.index_cast", "i64")] if result == "index" else [("arith.extui", "i64")]
        if result in FLOATS:
            steps = [("arith.extf", "f64"), ("arith.bitcast", "i64")]
        source = result
        for cast, to in steps:
            if source != to:
                self.lines.append(f"{value}_{to} = {cast} {word} : {{{source}}} to {{{to}}}")
                word, source = f"{value}_{to}", to
        self.lines.append(self.access("store", f"{word}, %out[{len(self.rows)}, %i]", "?x?xi64", "i64"))
        self.rows.append((text + number, result, expected, ulps, valid))

    def access(self, kind, operands, memref, element):
        if lanes == 1:
            return f"affine.{kind} {operands} : memref<{memref}>"
        return f"affine.vector_{kind} {operands} : memref<{memref}>, {{{element}}}"

    def check(self):
        t = self.name
        loads = [f"%{name} = " + self.access("load", f"%in[{row}, %i]", f"?x?x{t}", t)
                 for row, name in enumerate(self.inputs)]
        loads.append("%n = " + self.access("load", "%small[%i]", "?xi32", "i32"))
        self.lines.append(self.access("store", "%r0, %in[0, %i]", f"?x?x{t}", t))
        body = re.sub(r"\{(\w+)\}", r"\1" if lanes == 1 else rf"vector<{lanes}x\1>", "\n".join(loads + self.lines))
        source = f"""func.func @f(%in: memref<?x?x{t}>, %small: memref<?xi32>, %out: memref<?x?xi64>) {{
          {judge.loop(COUNT, lanes)} {{\n{body}\n}}\nreturn\n}}"""
        source = source.replace("?x?x", f"?x{COUNT}x")
        arrays = judge.run(t, source, [to_array(list(self.inputs.values()), t), SMALL.astype("i4"),
                                       np.zeros((len(self.rows), COUNT), "i8")])
        if not arrays:
            return
        self.compare(arrays[0][0].astype("f8" if t in FLOATS else object), *self.rows[0])
        for words, row in zip(arrays[2], self.rows):
            self.compare(words.view("f8") if row[1] in FLOATS else words, *row)

    def compare(self, actual, text, result, expected, ulps, valid):
        if result in FLOATS:
            real = FLOATS[result]
            exact = np.asarray(expected, "f8")
            expected = real.round(exact)
            agrees = same_floats(actual, expected) | (real.overflow is None) & np.isnan(exact)
            if ulps:
                # Narrow types compute in f32, which leaves only their last rounding in doubt.
                margin = (ulps if real.width >= 32 else 1) * real.ulp(expected)
                agrees |= abs(actual - expected) <= margin
        else:
            actual, expected = (unsigned(values, INTEGERS[result]) for values in (actual, expected))
            agrees = actual == expected
        judge.expect(text, agrees | ~np.asarray(valid), actual, expected, *self.inputs.values(), SMALL)


SMALL = random.integers(-5, 6, COUNT)


def to_double(integer):
    """Rounds to odd, so that rounding to a narrower float afterwards is right."""
    dropped = max(abs(integer).bit_length() - 53, 0)
    kept = abs(integer) >> dropped
    return math.copysign((kept | (kept << dropped != abs(integer))) << dropped, integer)


def check_integer(t):
    width = INTEGERS[t]
    least = -1 << width - 1
    edges = [0, 1, -1, 2, 3, least, least + 1, ~least]

    def draw(first):
        rest = [int.from_bytes(random.bytes(8), "little") >> int(random.integers(64)) for _ in range(COUNT - 64)]
        return signed(np.array(first + rest, object) * np.array([1] * (COUNT - 64) + [-1] * 64, object), width)

    a, b = draw([x for x in edges for _ in edges]), draw(edges * 8)
    # The ops are undefined for other divisors and shifts.
    d = np.where((b == 0) | (b == -1), signed(1, width), b)
    c = np.where(width == 1, 0, a)
    s = unsigned(b, width) % width
    ua, ub, ud = (unsigned(x, width) for x in (a, b, d))
    quotient = each(lambda x, y: int(Fraction(x, y)), c, d)
    p = Program(t, dict(a=a, b=b, c=c, d=d, s=s))
    for op, expected in {
        "arith.addi %a, %b": a + b, "arith.subi %a, %b": a - b, "arith.muli %a, %b": a * b,
        "arith.andi %a, %b": a & b, "arith.ori %a, %b": a | b, "arith.xori %a, %b": a ^ b,
        "arith.divui %a, %d": ua // ud, "arith.remui %a, %d": ua % ud, "arith.ceildivui %a, %d": -(-ua // ud),
        "arith.divsi %c, %d": quotient, "arith.remsi %c, %d": c - quotient * d,
        "arith.floordivsi %c, %d": c // d, "arith.ceildivsi %c, %d": -(-c // d),
        "arith.shli %a, %s": a << s, "arith.shrui %a, %s": ua >> s, "arith.shrsi %a, %s": a >> s,
        "arith.maxsi %a, %b": np.maximum(a, b), "arith.minsi %a, %b": np.minimum(a, b),
        "arith.maxui %a, %b": np.maximum(ua, ub), "arith.minui %a, %b": np.minimum(ua, ub),
        "math.absi %a": abs(a), "math.ctpop %a": each(lambda x: bin(x).count("1"), ua),
        "math.ctlz %a": each(lambda x: width - x.bit_length(), ua),
        "math.cttz %a": each(lambda x: (x & -x).bit_length() - 1 if x else width, ua),
        "math.ipowi %a, %s": a ** s,
    }.items():
        p.add(f"{op} : {{{t}}}", t, expected)
    for op, whole in {"mulsi": a * b, "mului": ua * ub}.items():
        for half in (0, 1):
            p.add(f"arith.{op}_extended %a, %b : {{{t}}}", t, whole >> half * width, number=f"#{half}")
    for half, result in enumerate([t, "i1"]):
        p.add(f"arith.addui_extended %a, %b : {{{t}}}, {{i1}}", result, ua + ub >> half * width, number=f"#{half}")
    for name, holds in ORDERS.items():
        for sign, operands in {"": (a, b)}.items() if name in ("eq", "ne") else {"s": (a, b), "u": (ua, ub)}.items():
            p.add(f"arith.cmpi {sign}{name}, %a, %b : {{{t}}}", "i1", holds(*operands))
    p.add(f"arith.select %r{len(p.rows) - 1}, %a, %b : {{i1}}, {{{t}}}", t, np.where(ua >= ub, a, b))
    p.add(f"arith.constant {least if lanes == 1 else f'dense<{least}>'} : {{{t}}}", t, [least] * COUNT)

    for to, bits in INTEGERS.items():
        casts = {"extsi": a, "extui": ua} if bits > width else {"trunci": a}
        for cast, expected in ({"index_cast": a, "index_castui": ua} if "index" in (t, to) else casts).items():
            if to != t:
                p.add(f"arith.{cast} %a : {{{t}}} to {{{to}}}", to, expected)
    for to in ["f64", "f32", "tf32", "f16", "bf16", "f8E4M3FN", "f8E5M2", "f4E2M1FN"] if t != "index" else []:
        for cast, x in {"sitofp": a, "uitofp": ua}.items():
            p.add(f"arith.{cast} %a : {{{t}}} to {{{to}}}", to, each(float if to == "f64" else to_double, x))
    p.check()


def fused(a, b, c):
    if not np.isfinite([a, b, c]).all():
        return c if np.isfinite([a, b]).all() else a * b + c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    return a * b + c if exact == 0 or abs(exact) > FLOATS["f64"].largest else float(exact)


def extremum(choose, a, b):
    """As IEEE 754-2019's `maximum` and `minimum`, for which -0 is less than +0."""
    return np.where(a == b, np.copysign(a, choose(np.copysign(1, a), np.copysign(1, b))), choose(a, b))


def check_float(t):
    real = FLOATS[t]
    edges = [0, -0.0, 1, -2.5, real.largest, real.ulp(2.0**real.least_exponent), -np.inf,
             0.5 if real.overflow is None else np.nan]

    def draw(first):
        values = random.standard_normal(COUNT - len(first)) * 2.0 ** random.integers(-3, 4, COUNT - len(first))
        return real.round(np.concatenate([first, abs(values) if real.digits == 1 else values]))

    a, b, c = draw(np.repeat(edges, 8)), draw(np.tile(edges, 8)), draw([])
    # Each integer type holds the whole part of this one.
    w = real.round(random.uniform(0, 5.9, COUNT))
    p = Program(t, dict(a=a, b=b, c=c, w=w))
    for op, expected in {
        "arith.addf %a, %b": a + b, "arith.subf %a, %b": a - b, "arith.mulf %a, %b": a * b,
        "arith.divf %a, %b": a / b, "arith.remf %a, %b": np.fmod(a, b), "arith.negf %a": -a,
        "arith.maximumf %a, %b": extremum(np.maximum, a, b), "arith.minimumf %a, %b": extremum(np.minimum, a, b),
        "arith.maxnumf %a, %w": np.where(a == w, np.nan, np.fmax(a, w)),
        "arith.minnumf %a, %w": np.where(a == w, np.nan, np.fmin(a, w)),
        "math.clampf %a to [%c, %w]": extremum(np.maximum, extremum(np.minimum, a, w), c),
        "math.absf %a": abs(a), "math.copysign %a, %c": np.copysign(a, c), "math.sqrt %a": np.sqrt(a),
        "math.ceil %a": np.ceil(a), "math.floor %a": np.floor(a), "math.trunc %a": np.trunc(a),
        "math.round %a": round_away(a), "math.roundeven %a": np.rint(a),
    }.items():
        p.add(f"{op} : {{{t}}}", t, expected, valid=a != w if "numf" in op else c <= w if "clampf" in op else True)
    if (t, judge.how) != ("f16", "pocl"):  # PoCL's library has no fma of halves.
        p.add(f"math.fma %a, %b, %c : {{{t}}}", t, each(fused, a, b, c), ulps=real.width < 32)
    library = {name: getattr(np, name.replace("a", "arc", 1) if name[0] == "a" else name)(a) for name in
               "acos acosh asin asinh atan atanh cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh tan tanh"
               .split()}
    library.update(erf=each(math.erf, a), erfc=each(math.erfc, a), rsqrt=1 / np.sqrt(a))
    for name, expected in library.items():
        p.add(f"math.{name} %a : {{{t}}}", t, expected, LIBRARY_ULPS)
    p.add(f"math.atan2 %a, %b : {{{t}}}", t, np.arctan2(a, b), LIBRARY_ULPS)
    p.add(f"math.powf %a, %b : {{{t}}}", t, np.power(a, b), LIBRARY_ULPS)
    p.add(f"math.fpowi %a, %n : {{{t}}}, {{i32}}", t, np.power(a, SMALL), LIBRARY_ULPS)
    for number, name in enumerate(["sin", "cos"]):
        p.add(f"math.sincos %a : {{{t}}}", t, library[name], LIBRARY_ULPS, number=f"#{number}")

    is_normal = np.isfinite(a) & (abs(a) >= 2.0**real.least_exponent)
    for name, expected in dict(isnan=np.isnan(a), isinf=np.isinf(a), isfinite=np.isfinite(a),
                               isnormal=is_normal).items():
        p.add(f"math.{name} %a : {{{t}}}", "i1", expected)
    unordered = np.isnan(a) | np.isnan(b)
    tests = {"false": a < -np.inf, "true": ~(a < -np.inf), "ord": ~unordered, "uno": unordered}
    for name, holds in ORDERS.items():
        tests.update({f"u{name}": holds(a, b) | unordered, f"o{name}": holds(a, b) & ~unordered})
    for name, expected in tests.items():
        p.add(f"arith.cmpf {name}, %a, %b : {{{t}}}", "i1", expected)
    p.add(f"arith.select %r{len(p.rows) - 1}, %a, %b : {{i1}}, {{{t}}}", t, np.where(a >= b, a, b))
    p.add(f"arith.constant {'2.0' if lanes == 1 else 'dense<2.0>'} : {{{t}}}", t, [2] * COUNT)

    for to in ["i4", "i8", "i16", "i32", "i64"]:
        for cast in ["fptosi", "fptoui"]:
            p.add(f"arith.{cast} %w : {{{t}}} to {{{to}}}", to, w.astype(int))
    for to in ["f64", "f32", "tf32", "f16", "bf16", "f8E4M3FN", "f8E5M2", "f4E2M1FN"]:
        if FLOATS[to].width > real.width:
            p.add(f"arith.extf %a : {{{t}}} to {{{to}}}", to, a, valid=abs(FLOATS[to].round(a)) == abs(a))
        elif FLOATS[to].width < real.width:
            p.add(f"arith.truncf %a : {{{t}}} to {{{to}}}", to, a)
            for mode in MODES if to in ("f32", "bf16", "f8E4M3FN") else []:
                p.add(f"arith.truncf %a {mode} : {{{t}}} to {{{to}}}", to, FLOATS[to].round(a, mode))
    if real.width in (16, 32):
        scale = np.ldexp(1.0, np.frexp(w)[1] - 1)
        p.add(f"arith.scaling_truncf %c, %w : {{{t}}}, {{{t}}} to {{f8E4M3FN}}", "f8E4M3FN", c / scale, valid=w > 0)
        p.add(f"arith.scaling_extf %r{len(p.rows) - 1}, %w : {{f8E4M3FN}}, {{{t}}} to {{{t}}}", t,
              FLOATS["f8E4M3FN"].round(c / scale) * scale, valid=w > 0)
    p.check()


for name in [word for word in judge.rest if word != "vector"] or [*INTEGERS, *FLOATS]:
    (check_float if name in FLOATS else check_integer)(name)
judge.finish()
