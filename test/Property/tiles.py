"""Random XeGPU tile programs. They compute on integers, so results are exact."""

import math
from collections import namedtuple

import driver

Tile = namedtuple("Tile", "name shape")
SIZES = [1, 2, 3, 4, 6, 8, 8, 16, 16, 16, 24, 32, 32, 32, 48, 64]
MAX_ELEMENTS = 2048


def dims(shape):
    return "".join(f"{size}x" for size in shape)


def vector(shape, element="i32"):
    return f"vector<{dims(shape)}{element}>"


def matrix(shape):
    """Block accesses have at most two dimensions."""
    return [math.prod(shape[:-1]), shape[-1]]


class Program:
    def __init__(self, random):
        self.random = random
        self.lines, self.helpers, self.parameters, self.tiles = [], [], [], []
        self.count = self.depth = 0
        self.in_helper = False

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def tile(self, text, shape):
        self.tiles.append(Tile(self.emit(text), list(shape)))
        return self.tiles[-1]

    def buffer(self, shape, element):
        name, memref = self.name(), f"memref<{dims(shape)}{element}>"
        self.parameters.append(f"{name}: {memref}")
        return name, memref

    def splat(self, shape, value, element="i32"):
        return self.emit(f"arith.constant dense<{value}> : {vector(shape, element)}")

    def cast(self, op, name, shape, source, target):
        if source == target:
            return name
        return self.emit(f"arith.{op} {name} : {vector(shape, source)} to {vector(shape, target)}")

    def widen(self, name, shape, element):
        op = "trunci" if element == "i64" else "extsi"
        self.tiles.append(Tile(self.cast(op, name, shape, element, "i32"), list(shape)))
        return self.tiles[-1]

    def narrow(self, tile, element):
        op = "extsi" if element == "i64" else "trunci"
        return self.cast(op, tile.name, tile.shape, "i32", element)

    def shape(self, rank=None):
        while True:
            shape = self.random.choices(SIZES, k=rank or self.random.choice([1, 2, 2, 2, 2, 3]))
            if math.prod(shape) <= MAX_ELEMENTS:
                return shape

    def pick(self, accept=lambda shape: True, otherwise=None):
        fitting = [tile for tile in self.tiles if accept(tile.shape)]
        if fitting and self.random.random() < 0.9:
            return self.random.choice(fitting[-4:])
        return self.load(otherwise or self.shape(2))

    def like(self, shape):
        return self.pick(lambda other: other == list(shape), list(shape))

    def descriptor(self, shape, element):
        """Memory that is mostly, but not always, fit for block I/O and large enough."""
        choice = self.random.choice
        sizes = [size + choice([0, 0, 8, 3]) for size in shape]
        sizes[-1] = choice([128, 128, 128, 72, sizes[-1]])
        offsets = [choice([0, 0, 0, 0, 4, 16, 1, -2]) for _ in shape]
        name, memref = self.buffer(sizes, element)
        kind = f"!xegpu.tensor_desc<{dims(shape)}{element}>"
        made = self.emit(f"xegpu.create_nd_tdesc {name} : {memref} -> {kind}")
        return f"{made}[{', '.join(map(str, offsets))}]", kind

    def element(self):
        return self.random.choice(["i32", "i32", "i32", "i16", "i8", "i64"])

    def load(self, shape=None):
        shape = shape or self.shape()
        if self.in_helper:
            return self.indices(shape)
        if len(shape) > 2:
            return self.unary("shape_cast", self.load(matrix(shape)), shape)
        element = self.element()
        flips = len(shape) == 2 and self.random.random() < 0.15
        place, kind = self.descriptor(shape[::-1] if flips else shape, element)
        attribute = "<{transpose = array<i64: 1, 0>}>" if flips else ""
        text = f"xegpu.load_nd {place} {attribute} : {kind} -> {vector(shape, element)}"
        return self.widen(self.emit(text), shape, element)

    def store(self, tile=None):
        if self.in_helper:
            return
        tile, element = tile or self.pick(), self.element()
        if len(tile.shape) > 2:
            tile = self.unary("shape_cast", tile, matrix(tile.shape))
        value, kind_of_value = self.narrow(tile, element), vector(tile.shape, element)
        place, kind = self.descriptor(tile.shape, element)
        self.lines.append(f"xegpu.store_nd {value}, {place} : {kind_of_value}, {kind}")
        if self.random.random() < 0.2:
            again = self.emit(f"xegpu.load_nd {place} : {kind} -> {kind_of_value}")
            self.widen(again, tile.shape, element)

    def steps(self, shape):
        flat = vector([math.prod(shape)], "index")
        step = self.emit(f"vector.step : {flat}")
        return self.emit(f"vector.shape_cast {step} : {flat} to {vector(shape, 'index')}")

    def indices(self, shape=None):
        shape = shape or self.shape()
        if math.prod(shape) <= 64 and self.random.random() < 0.5:
            data = self.random.randbytes(4 * math.prod(shape)).hex()
            return self.tile(f'arith.constant dense<"0x{data}"> : {vector(shape)}', shape)
        cast = self.cast("index_cast", self.steps(shape), shape, "index", "i32")
        self.tiles.append(Tile(cast, list(shape)))
        return self.tiles[-1]

    def mask(self, shape):
        if self.random.random() < 0.5:
            bounds = [self.random.randint(1, size) for size in shape]
            return self.emit(f"vector.constant_mask {bounds} : {vector(shape, 'i1')}")
        a, b = self.like(shape), self.like(shape)
        return self.emit(f"arith.cmpi sle, {a.name}, {b.name} : {vector(shape)}")

    def elementwise(self, a=None):
        a = a or self.pick()
        b, kind = self.like(a.shape), vector(a.shape)
        op = self.random.choice(["addi", "addi", "subi", "muli", "maxsi", "select"])
        if op != "select":
            return self.tile(f"arith.{op} {a.name}, {b.name} : {kind}", a.shape)
        mask = self.mask(a.shape)
        text = f"arith.select {mask}, {a.name}, {b.name} : {vector(a.shape, 'i1')}, {kind}"
        return self.tile(text, a.shape)

    def unary(self, op, a, shape, middle=""):
        return self.tile(f"vector.{op} {a.name}{middle} : {vector(a.shape)} to {vector(shape)}", shape)

    def transpose(self):
        a = self.pick()
        order = self.random.sample(range(len(a.shape)), len(a.shape))
        self.unary("transpose", a, [a.shape[i] for i in order], f", {order}")

    def reduce(self):
        a, kind = self.pick(), self.random.choice(["add", "add", "mul", "maxsi", "minui", "xor", "or"])
        rank = len(a.shape)
        gone = sorted(self.random.sample(range(rank), self.random.choice([1, 1, rank])))
        rest = [size for i, size in enumerate(a.shape) if i not in gone]
        init = self.like(rest).name if rest else self.emit("arith.constant 5 : i32")
        text = f"vector.multi_reduction <{kind}>, {a.name}, {init} {gone} : {vector(a.shape)} to "
        if not rest:
            scalar = self.emit(text + "i32")
            self.tile(f"vector.broadcast {scalar} : i32 to {vector(a.shape)}", a.shape)
            return
        result = self.tile(text + vector(rest), rest)
        if self.random.random() < 0.6:
            units = [1 if i in gone else size for i, size in enumerate(a.shape)]
            self.unary("broadcast", self.unary("shape_cast", result, units), a.shape)
            self.elementwise(a)

    def broadcast(self):
        a, size = self.pick(), self.random.choice(SIZES)
        if len(a.shape) < 3 and size * math.prod(a.shape) <= MAX_ELEMENTS:
            self.unary("broadcast", a, [size] + a.shape)

    def reshape(self):
        a = self.pick()
        total = math.prod(a.shape)
        first = self.random.choice([size for size in SIZES if total % size == 0])
        if total // first <= 128:
            self.unary("shape_cast", a, [first, total // first][first == 1:])

    def slice(self):
        a = self.pick()
        sizes = [self.random.choice([size, size, max(1, size // 2), min(size, 8)]) for size in a.shape]
        offsets = [self.random.choice([0, size - part, (size - part) // 2]) for size, part in zip(a.shape, sizes)]
        where = f"offsets = {offsets}, strides = {[1] * len(sizes)}"
        if self.random.random() < 0.5:
            self.unary("extract_strided_slice", a, sizes, f" {{{where}, sizes = {sizes}}}")
            return
        text = f"{self.like(sizes).name}, {a.name} {{{where}}} : {vector(sizes)} into {vector(a.shape)}"
        self.tile(f"vector.insert_strided_slice {text}", a.shape)

    def row(self):
        a = self.pick(lambda shape: len(shape) > 1)
        index, rest = self.random.randrange(a.shape[0]), a.shape[1:]
        if self.random.random() < 0.3:
            index = self.emit(f"arith.addi %zero, {self.emit(f'arith.constant {index} : index')} : index")
        if self.random.random() < 0.5:
            self.tile(f"vector.extract {a.name}[{index}] : {vector(rest)} from {vector(a.shape)}", rest)
        else:
            text = f"{self.like(rest).name}, {a.name}[{index}] : {vector(rest)} into {vector(a.shape)}"
            self.tile(f"vector.insert {text}", a.shape)

    def regroup(self):
        a = self.pick()
        *outer, last = a.shape
        kind, wide, half = vector(a.shape), outer + [last * 2], outer + [last // 2]
        grows = last <= 64 and math.prod(a.shape) * 2 <= MAX_ELEMENTS
        choice = self.random.randrange(4)
        if choice == 0 and grows:
            self.tile(f"vector.interleave {a.name}, {self.like(a.shape).name} : {kind} -> {vector(wide)}", wide)
        elif choice == 1 and grows:
            self.widen(self.emit(f"vector.bitcast {a.name} : {kind} to {vector(wide, 'i16')}"), wide, "i16")
        elif choice == 2 and last % 2 == 0:
            even, odd = self.name(), self.name()
            self.lines.append(f"{even}, {odd} = vector.deinterleave {a.name} : {kind} -> {vector(half)}")
            self.tiles += [Tile(even, half), Tile(odd, half)]
        elif last % 2 == 0:
            self.tile(f"vector.bitcast {self.narrow(a, 'i16')} : {vector(a.shape, 'i16')} to {vector(half)}", half)

    def outer(self):
        m, n = self.shape(2)
        a, b = self.like([m]), self.like([n])
        self.tile(f"vector.outerproduct {a.name}, {b.name} : {vector([m])}, {vector([n])}", [m, n])

    def product(self):
        element = self.random.choice(["i8", "f16", "bf16", "tf32"])
        m, n, k = (self.random.choice(each) for each in ([2, 6, 8, 16, 32, 32], [16, 32, 32, 48], [32]))

        def operand(shape):
            tile = self.like(shape)
            if element == "i8":
                return self.narrow(tile, element)
            small = self.emit(f"arith.andi {tile.name}, {self.splat(shape, 15)} : {vector(shape)}")
            return self.cast("truncf", self.cast("sitofp", small, shape, "i32", "f32"), shape, "f32", element)

        a, b, sums = operand([m, k]), operand([k, n]), "i32" if element == "i8" else "f32"
        types = f"{vector([m, k], element)}, {vector([k, n], element)} -> {vector([m, n], sums)}"
        result = self.emit(f"xegpu.dpas {a}, {b} : {types}")
        self.tiles.append(Tile(self.cast("fptosi", result, [m, n], sums, "i32"), [m, n]))

    def scattered(self):
        if self.in_helper:
            return
        a = self.pick()
        total, kind, index = math.prod(a.shape), vector(a.shape), vector(a.shape, "index")
        offsets = self.emit(f"arith.subi {self.splat(a.shape, total - 1, 'index')}, {self.steps(a.shape)} : {index}")
        (name, memref), mask = self.buffer([total], "i32"), self.mask(a.shape)
        types = f"{memref}, {index}, {vector(a.shape, 'i1')}"
        if self.random.random() < 0.6:
            self.lines.append(f"xegpu.store {a.name}, {name}[{offsets}], {mask} : {kind}, {types}")
        if len(a.shape) == 1 and self.random.random() < 0.5:
            descriptor = f"!xegpu.tensor_desc<{total}xi32, #xegpu.scatter_tdesc_attr<>>"
            made = self.emit(f"xegpu.create_tdesc {name}, {offsets} : {memref}, {index} -> {descriptor}")
            op, types = self.random.choice(["addi", "maxs"]), f"{descriptor}, {vector(a.shape, 'i1')}, {kind}"
            self.tile(f"xegpu.atomic_rmw {op} {made}, {mask}, {a.name} : {types} -> {kind}", a.shape)
        else:
            self.tile(f"xegpu.load {name}[{offsets}], {mask} : {types} -> {kind}", a.shape)

    def shared(self):
        a = self.pick(lambda shape: len(shape) == 2)
        memref, kind = f"memref<{4 * math.prod(a.shape)}xi8, 3>", f"!xegpu.mem_desc<{dims(a.shape)}i32>"
        made = self.emit(f"xegpu.create_mem_desc {self.emit(f'memref.alloca() : {memref}')} : {memref} -> {kind}")
        self.lines.append(f"xegpu.store_matrix {a.name}, {made}[0, 0] : {vector(a.shape)}, {kind}")
        self.tile(f"xegpu.load_matrix {made}[0, 0] : {kind} -> {vector(a.shape)}", a.shape)

    def region(self, arguments, shapes, terminator):
        """A few ops on what is in scope, ending in tiles of the given shapes."""
        outside = self.tiles
        self.tiles = ([] if terminator == "return" else outside) + arguments
        self.depth += 1
        self.grow(self.random.randint(1, 3))
        names = [self.elementwise(self.like(shape)).name for shape in shapes]
        self.lines.append(f"{terminator} {', '.join(names)} : {', '.join(map(vector, shapes))}\n}}")
        self.depth -= 1
        self.tiles = outside

    def control(self):
        if self.depth == 2:
            return
        inits = [self.pick() for _ in range(self.random.randint(1, 2))]
        shapes = [tile.shape for tile in inits]
        arguments = [Tile(self.name(), shape) for shape in shapes]
        result, types = self.name(), ", ".join(map(vector, shapes))
        head, choice = f"{result}:{len(inits)} =", self.random.randrange(3)
        if choice == 0:
            pairs = ", ".join(f"{argument.name} = {init.name}" for argument, init in zip(arguments, inits))
            end, one = self.emit("arith.constant 3 : index"), self.emit("arith.constant 1 : index")
            bounds = f"{self.name()} = %zero to {end} step {one}"
            self.lines.append(f"{head} scf.for {bounds} iter_args({pairs}) -> ({types}) {{")
            self.region(arguments, shapes, "scf.yield")
        elif choice == 1:
            test = self.emit(f"arith.cmpi {self.random.choice(['eq', 'ne'])}, %zero, %zero : index")
            self.lines.append(f"{head} scf.if {test} -> ({types}) {{")
            self.region([], shapes, "scf.yield")
            self.lines.append("else {")
            self.region([], shapes, "scf.yield")
        else:
            saved = self.lines, self.in_helper
            helper, declared = f"@helper{self.count}", ", ".join(f"{a.name}: {vector(a.shape)}" for a in arguments)
            self.lines, self.in_helper = [f"func.func private {helper}(%zero: index, {declared}) -> ({types}) {{"], True
            self.region(arguments, shapes, "return")
            self.helpers += self.lines
            self.lines, self.in_helper = saved
            call = f"func.call {helper}(%zero, {{}}) : (index, {types}) -> ({types})"
            if self.random.random() < 0.5:
                self.lines.append(f"{result}a:{len(inits)} = " + call.format(", ".join(t.name for t in inits)))
                self.tiles += [Tile(f"{result}a#{i}", shape) for i, shape in enumerate(shapes)]
                inits = [self.like(shape) for shape in shapes]
            self.lines.append(f"{head} " + call.format(", ".join(tile.name for tile in inits)))
        self.tiles += [Tile(f"{result}#{i}", shape) for i, shape in enumerate(shapes)]

    def grow(self, count):
        steps = [self.elementwise, self.transpose, self.reduce, self.control] * 2
        steps += [self.load, self.store, self.indices, self.broadcast, self.reshape, self.slice, self.row]
        steps += [self.regroup, self.outer, self.product, self.scattered, self.shared]
        for step in self.random.choices(steps, k=count):
            step()


def generate(random):
    program = Program(random)
    program.load()
    program.grow(random.randint(2, 6))
    for tile in program.tiles[-2:]:
        program.store(tile)
    threads = 16 * random.choice([1, 2, 3, 4, 4, 6, 8, 8, 16])
    sizes = f"known_block_size = array<i32: {threads}, 1, 1>, known_grid_size = array<i32: 1, 1, 1>"
    head = f"gpu.func @kernel({', '.join(program.parameters)}) kernel attributes {{{sizes}}} {{"
    lines = ["gpu.module @m {", *program.helpers, head, "%zero = gpu.block_id x", *program.lines, "gpu.return", "}}"]
    runs = [["--target", random.choice(["pvc", "bmg"])]]
    if threads % 32 == 0:
        runs.append(["--target", random.choice(["sm_80", "sm_90"])])
    return "\n".join(lines) + "\n", *runs


if __name__ == "__main__":
    driver.main(generate)
