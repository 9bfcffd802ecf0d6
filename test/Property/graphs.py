"""Random graphs of linalg ops, fused and unfused.

Values stay small and functions smooth, so that another order of a sum moves no result far. Whatever jumps, such as an
argmax, takes only values that are exact.
"""

import math
import sys
from pathlib import Path

import driver

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))
from linalg import LOWEST, Function, dims, join, typed  # noqa: E402

SIZES = [1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 24, 32, 33, 48, 64, 72, 100, 128, 130, 256]
MOST_ELEMENTS = 40000


def count(shape):
    return math.prod(size or 72 for size in shape)


class Graph(Function):
    def __init__(self, random):
        super().__init__()
        self.random = random
        self.dynamic = random.random() < 0.2

    def size(self, most=256):
        return self.random.choice([each for each in SIZES if each <= max(most, 1)])

    def fresh(self, element="f32"):
        if self.random.random() < 0.08:
            shape = [self.size(3), self.random.choice([1000, 4096, 5000, 20000, 40000])]
        else:
            shape = []
            for _ in range(self.random.choice([0, 1, 2, 2, 2, 3, 3, 4])):
                is_dynamic = self.dynamic and self.random.random() < 0.4 and count(shape) < 200
                shape.append(None if is_dynamic else self.size(8192 // count(shape)))
        self.random.shuffle(shape)
        return self.input(shape, element)

    def dim(self, x, static=True):
        return self.random.choice([dim for dim, size in enumerate(x.shape) if size or not static] or [None])

    def operand(self, x):
        """`x` as the operand of a product. Rounding a computed value would be a jump, though a small one."""
        return self.cast(x, self.random.choice(["f32", "f16", "f16", "bf16"]))

    def step_unary(self, x, _):
        return self.map(self.random.choice(["%r = math.tanh %a : T", "%r = arith.negf %a : T", "%r = math.absf %a : T",
                                            "%r = math.sin %a : T"]), x)

    def step_binary(self, x, earlier):
        fits = [each for each in earlier if len(each.shape) <= len(x.shape) and
                all(own in (1, size) for own, size in zip(each.shape[::-1], x.shape[::-1]))]
        shape = [size if self.random.random() < 0.7 else 1 for size in x.shape[self.random.randint(0, len(x.shape)):]]
        other = self.random.choice(fits) if self.random.random() < 0.6 else self.input(shape, "f16")
        return self.binary(self.random.choice(["addf", "mulf", "maximumf"]), x, other)

    def step_index(self, x, _):
        if x.shape:
            return self.map(f"%i = linalg.index {self.dim(x, False)} : index; %j = arith.index_cast %i : index to i32;"
                            f"%k = arith.addi %j, {self.number(1, 'i32')} : i32;"
                            f"%l = arith.remsi {self.number(7, 'i32')}, %k : i32; %m = arith.sitofp %l : i32 to f32;"
                            "%r = arith.addf %a, %m : T", x)

    def step_transpose(self, x, _):
        if len(x.shape) > 1:
            return self.transpose(x, self.random.sample(range(len(x.shape)), len(x.shape)))

    def step_split(self, x, _):
        if (dim := self.dim(x)) is not None and len(x.shape) < 5:
            inner = self.random.choice([each for each in range(1, 129) if x.shape[dim] % each == 0])
            return self.split(x, dim, x.shape[dim] // inner, inner)

    def step_merge(self, x, _):
        if (dim := self.dim(x)) and x.shape[dim - 1]:
            return self.merge(x, dim - 1)

    def step_slice(self, x, _):
        strides = [self.random.choice([1, 1, 1, 2, 3]) if size else 1 for size in x.shape]
        offsets = [self.random.choice([0, self.random.randrange(size or 1)]) for size in x.shape]
        most = [size and (size - offset - 1) // stride + 1 for size, offset, stride in zip(x.shape, offsets, strides)]
        shape = [size and self.random.choice([size, self.random.randint(1, size)]) for size in most]
        return self.make(shape, x.element, f"tensor.extract_slice {x.name}[{join(offsets)}] "
                         f"[{join([size or '%n' for size in shape])}] [{join(strides)}] : {x.type} to RESULT")

    def step_insert(self, x, _):
        shape = [size and size + self.random.choice([0, 1, 8]) for size in x.shape]
        offsets = [self.random.randint(0, size - own) if size else 0 for size, own in zip(shape, x.shape)]
        return self.make(shape, x.element, f"tensor.insert_slice {x.name} into {self.input(shape, x.element).name}"
                         f"[{join(offsets)}] [{join([size or '%n' for size in x.shape])}] [{join([1] * len(shape))}]"
                         f" : {x.type} into RESULT")

    def step_pad(self, x, _):
        low, high = ([self.random.choice([0, 0, 1, 3]) if size else 0 for size in x.shape] for _ in "lh")
        if x.shape:
            return self.pad(x, low, high, self.random.choice([0, 1.5]))

    def step_concat(self, x, _):
        if (dim := self.dim(x)) is not None:
            parts = [x, self.random.choice([x, self.input([*x.shape[:dim], self.size(33), *x.shape[dim + 1:]], "f32")])]
            self.random.shuffle(parts)
            shape = [*x.shape[:dim], sum(each.shape[dim] for each in parts), *x.shape[dim + 1:]]
            return self.make(shape, "f32", f"tensor.concat dim({dim}) {typed(parts).replace(': ', ': (')}) -> RESULT")

    def step_reduce(self, x, _):
        reduced = [dim for dim in range(len(x.shape)) if self.random.random() < 0.5]
        keeps = self.random.random() < 0.5
        if reduced and self.random.random() < 0.5:
            return self.reduce("maximumf", x, reduced, LOWEST["f32"], keeps)
        # Terms of one sign do not cancel, and not so many that the reference's own sum drifts.
        if reduced and (terms := count([x.shape[dim] for dim in reduced])) <= 1000:
            total = self.reduce("addf", self.binary("mulf", x, x), reduced, self.random.choice([0, 1]), keeps)
            return self.binary("divf", total, terms)

    def step_softmax(self, x, _):
        if (dim := self.dim(x, False)) is None or (x.shape[dim] or 0) > 5000:
            return None
        if self.random.random() < 0.5:
            return self.softmax(x, dim)
        init = self.empty(x.shape, "f32")
        return self.make(x.shape, "f32",
                         f"linalg.softmax dimension({dim}) ins({typed([x])}) outs({typed([init])}) -> RESULT")

    def step_norm(self, x, _):
        if (dim := self.dim(x, False)) is not None and 1 < (x.shape[dim] or 2) <= 1000:
            return self.normalize(self.binary("addf", x, self.input(x.shape, "f32")), dim)

    def step_matmul(self, x, _):
        if len(x.shape) not in (2, 3) or (x.shape[-1] or 0) > 5000:
            return None
        a = self.operand(x)
        b = self.input([*x.shape[:-2], x.shape[-1], self.size(MOST_ELEMENTS // count(x.shape[:-1]))], a.element)
        if self.random.random() < 0.4:
            order = [*range(len(x.shape) - 2), len(x.shape) - 1, len(x.shape) - 2]
            b = self.transpose(self.input([b.shape[dim] for dim in order], a.element), order)
        # A bias keeps a single result from being all cancellation.
        return self.binary("addf", self.binary("divf", self.matmul(a, b), (x.shape[-1] or 64) ** 0.5), 2)

    def step_attention(self, x, _):
        if len(x.shape) == 3 and (x.shape[2] or 0) <= 256 and count(x.shape[:2]) <= 512:
            q = self.operand(x)
            length = None if self.is_dynamic else self.size()
            k, v = (self.input([x.shape[0], length, width], q.element) for width in (x.shape[2], self.size(128)))
            return self.binary("addf", self.attend(q, k, v), 1)

    def step_window(self, *_):
        side, stride, border = self.random.choice([1, 2, 3]), self.random.choice([1, 1, 2]), self.random.choice([0, 1])
        n, c, f, h, w = self.size(2), self.size(33), self.size(48), self.size(16) + 2, self.size(16) + 2
        op, kernel, channels = self.random.choice([
            ("conv_2d_nchw_fchw", [f, c, side, side], f), ("conv_2d_nhwc_hwcf", [side, side, c, f], f),
            ("conv_2d_nhwc_fhwc", [f, side, side, c], f), ("depthwise_conv_2d_nhwc_hwc", [side, side, c], c),
            ("pooling_nchw_max", [side, side], c), ("pooling_nhwc_sum", [side, side], c)])
        element = self.random.choice(["f32", "f16"])
        shape, edge = ([n, c, h, w], [0, 0, border, border]) if "nchw" in op else ([n, h, w, c], [0, border, border, 0])
        x = self.pad(self.input(shape, element), edge, edge, self.random.choice([0, 0, 0.5]))
        return self.window(op, x, self.input(kernel, element), channels, side, stride)

    def step_gather(self, x, _):
        if x.shape and x.shape[0] and len(x.shape) < 4:
            ids = self.input([self.size(33)], "i32")
            loops = dims(len(x.shape))
            rest = "".join(f"%j{dim} = linalg.index {dim} : index;" for dim in range(1, len(loops)))
            body = (f"%k = arith.remui %a, {self.number(x.shape[0], 'i32')} : i32;"
                    f"%j0 = arith.index_cast %k : i32 to index; {rest}"
                    f"%r = tensor.extract {x.name}[{join([f'%j{dim}' for dim in range(len(loops))])}] : {x.type};"
                    "linalg.yield %r : f32")
            init = self.empty([*ids.shape, *x.shape[1:]], "f32")
            return self.generic([ids], [init], [loops[:1], loops], ["parallel"] * len(loops), body)[0]

    def step_argmax(self, *_):
        x = self.fresh(self.random.choice(["f32", "f16", "i8", "i32"]))
        if (dim := self.dim(x, False)) is None:
            return None
        loops, is_real = dims(len(x.shape)), "f" in x.element
        shape, kept = (each[:dim] + each[dim + 1:] for each in (x.shape, loops))
        test = self.random.choice(["cmpf ogt", "cmpf oge", "cmpf olt"] if is_real else ["cmpi sgt", "cmpi ule"])
        body = (f"%i = linalg.index {dim} : index; %j = arith.index_cast %i : index to i32;"
                f"%g = arith.{test}, %a, %b : {x.element}; %m = arith.select %g, %a, %b : {x.element};"
                f"%p = arith.select %g, %j, %c : i32; linalg.yield %m, %p : {x.element}, i32")
        best, place = self.generic([x], [self.input(shape, x.element), self.fill(shape, "i32", -1)],
                                   [loops, kept, kept], ["reduction" if each == loops[dim] else "parallel"
                                                         for each in loops], body)
        self.results += self.random.choice([[place], [best, place]])
        return self.map("%r = math.sin %a : T", self.cast(place, "f32"))

    def step_quantized(self, *_):
        m, n, k = self.size(), self.size(), self.random.choice([self.size(), self.size(), 4096])
        m, n = (min(size, 33) if k > 256 else size for size in (m, n))
        self.results.append(self.matmul(self.input([m, k], "i8"), self.input([k, n], "i8"), "i32"))
        return self.binary("mulf", self.cast(self.results[-1], "f32"), 0.0001220703125)


STEPS = [step for name, step in vars(Graph).items() if name.startswith("step_")]


def generate(random):
    graph = Graph(random)
    graph.results = []
    values = [graph.fresh()]
    for _ in range(random.randint(1, 9)):
        x = values[-1] if random.random() < 0.8 else random.choice(values)
        step = random.choice([*STEPS, Graph.step_binary, Graph.step_matmul, Graph.step_attention])
        if count(x.shape) <= 3 * MOST_ELEMENTS and (value := step(graph, x, values)):
            values.append(value)
    results = [values[-1], *graph.results, *random.sample(values, random.random() < 0.4)]
    target = ["--target", random.choice(["sm_80", "sm_90a", "pvc"])]
    return graph.text(results), target + random.choice([[], ["--reassociate"]]), target + ["--no-fuse"]


if __name__ == "__main__":
    driver.main(generate)
