"""Random tile kernels that name no vendor, each run for both.

A program launches five. Each contracts two tiles in a loop, perhaps goes on with the result, and writes it.
Indexing maps, memory orders, element types, ragged edges, masks, paddings and dynamic sizes are all drawn.
"""

import math

import driver

# The types in memory, the op that extends them, the contraction's operands, its sums, and a K that fits.
TYPES = [
    ("f16", None, "f16", "f32", 16),
    ("f16", None, "f16", "f32", 16),
    ("f16", None, "f16", "f16", 16),
    ("f16", "extf", "f32", "f32", 16),
    ("bf16", None, "bf16", "f32", 16),
    ("f8E4M3FN", None, "f8E4M3FN", "f32", 32),
    ("f8E5M2", "extf", "f16", "f32", 32),
    ("f32", None, "f32", "f32", 8),
    ("f64", None, "f64", "f64", 2),
    ("i8", None, "i8", "i32", 32),
    ("i8", "extsi extui", "i32", "i32", 32),
    ("i8", "sitofp", "f16", "f32", 16),
    ("i16", None, "i16", "i32", 4),
]


def shaped(kind, shape, element):
    return f"{kind}<{''.join(f'{size}x' for size in shape)}{element}>"


def number(value, element):
    return f"{value}" if element.startswith("i") else f"{value}.0"


class Kernel:
    TYPES, THREADS, SECOND_COLUMNS = TYPES, [32, 64, 64, 96, 128, 128], [8, 16, 16, 5]

    def __init__(self, random, name):
        self.random, self.name = random, name
        self.lines, self.parameters, self.sizes = [], [], {}
        # The launch's casts, and what it passes for each parameter.
        self.casts, self.passed, self.attributes = [], [], {}
        # Whether to keep to aligned rows, with no masks and zeros as padding.
        self.is_tidy = False

    def chance(self, probability):
        return self.random.random() < probability

    def shuffled(self, items, probability=1):
        return self.random.sample(items, len(items)) if self.chance(probability) else list(items)

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def index(self, value):
        return self.emit(f"arith.constant {value} : index")

    def vector(self, dims, element):
        return shaped("vector", [self.sizes[dim] for dim in dims], element) if dims else element

    def splat(self, dims, value, element):
        literal = number(value, element)
        return self.emit(f"arith.constant {f'dense<{literal}>' if dims else literal} : {self.vector(dims, element)}")

    def mask(self, dims):
        type = self.vector(dims, "i1")
        bounds = [self.index(self.sizes[dim] - self.random.choice([0, 0, 1, 2, 5])) for dim in dims]
        mask = self.emit(f"vector.create_mask {', '.join(bounds)} : {type}")
        if self.chance(0.3):
            mask = self.emit(f"arith.xori {mask}, {self.emit(f'arith.constant dense<true> : {type}')} : {type}")
        return mask

    def transfer(self, dims, element, starts, value=None):
        """Reads a tile, or writes `value`. `starts` has a position and a count of tiles for some dimensions."""
        stored = self.shuffled(dims, 0.4)
        if not value and len(stored) > 1 and self.chance(0.05):
            stored.pop(0)
        spanned = list(stored)
        if self.chance(0.15):
            stored.insert(self.random.randrange(len(stored) + 1), None)
        shape, indices, inside = [], [], {}
        for dim in stored:
            start, count = starts.get(dim, (self.index(0), 1))
            shift = self.random.choice([0] * 9 + ([16] if self.is_tidy else [1, 2, 8]))
            size = self.sizes.get(dim, 1) * count
            slack = self.random.choice([0, 0, 0, 0, 0, 32, 32, 3, -1, -2, -8]) if dim else 0
            if self.is_tidy and dim == stored[-1] and slack % 16:
                slack = -16 if self.sizes[dim] > 16 else 16
            slack = max(slack, 1 - self.sizes.get(dim, 1))
            shape.append(shift + size + (slack if dim == stored[-1] else min(slack, 3)))
            indices.append(self.emit(f"arith.addi {start}, {self.index(shift)} : index") if shift else start)
            inside[dim] = slack >= 0 and self.chance(0.7)
        memory, type = f"%{self.name}_{len(self.parameters)}", shaped("memref", shape, element)
        self.parameters.append(f"{memory}: {type}")
        self.passed.append(self.parameters[-1])
        if self.chance(0.15):
            dynamic = shaped("memref", "?" * len(shape), element)
            cast = f"memref.cast {memory} : {type} to {dynamic}"
            if self.chance(0.5):
                memory = self.emit(cast)
            else:
                memory += "_any"
                self.casts.append(f"{memory} = {cast}\n")
                self.passed[-1] = f"{memory}: {dynamic}"
            type = dynamic

        results = ", ".join(f"d{stored.index(dim)}" if dim in stored else "0" for dim in dims)
        attributes = (f"{{in_bounds = [{', '.join(str(inside.get(dim, True)).lower() for dim in dims)}], "
                      f"permutation_map = affine_map<({', '.join(f'd{i}' for i in range(len(stored)))}) -> "
                      f"({results})>}}")
        mask = self.mask(spanned) if not self.is_tidy and self.chance(0.15) else None
        is_region = mask and self.chance(0.4)
        operand = f", {mask}" if mask and not is_region else ""
        place, tile = f"{memory}[{', '.join(indices)}]", self.vector(dims, element)
        if value:
            text, result = f"vector.transfer_write {value}, {place}{operand} {attributes} : {tile}, {type}", ""
        else:
            padding = self.splat([], self.random.choice([0, 0, 0, 0 if self.is_tidy else 2]), element)
            text, result = f"vector.transfer_read {place}, {padding}{operand} {attributes} : {type}, {tile}", tile
        if is_region:
            text = f"vector.mask {mask} {{ {text} }} : {self.vector(spanned, 'i1')}{result and ' -> ' + result}"
        return self.lines.append(text) if value else self.emit(text)

    def contract(self, operands, dims, factor, sums):
        space = self.shuffled(sorted({*dims[0], *dims[1]}))
        maps = ", ".join(f"affine_map<({', '.join(space)}) -> ({', '.join(each)})>" for each in dims)
        kinds = ", ".join('"parallel"' if dim in dims[2] else '"reduction"' for dim in space)
        is_small = math.prod(self.sizes[dim] for dim in space) <= 4096
        kind = ("maxsi" if sums.startswith("i") else "maxnumf") if is_small and self.chance(0.1) else "add"
        result = self.vector(dims[2], sums)
        text = (f"vector.contract {{indexing_maps = [{maps}], iterator_types = [{kinds}], kind = #vector.kind<{kind}>}}"
                f" {', '.join(operands)} : {', '.join(self.vector(each, factor) for each in dims[:2])} into {result}")
        if is_small and sums != "f16" and self.chance(0.1):
            text = f"vector.mask {self.mask(space)} {{ {text} }} : {self.vector(space, 'i1')} -> {result}"
        return self.emit(text)

    def draw_sizes(self, depth):
        choose = self.random.choice
        if self.chance(0.65):
            self.sizes = {"m": choose([16, 16, 32, 48]), "n": choose([8, 16, 16, 32]), "k": depth * choose([1, 1, 2])}
            if depth < 16:
                self.sizes["m"] = 16
        else:
            self.sizes = {dim: choose([1, 2, 3, 5, 8, 12, 16]) for dim in "mnk"}
            for dim in "mn":
                if self.chance(0.15):
                    del self.sizes[dim]
        if self.chance(0.3) and math.prod(self.sizes.values()) <= 8192:
            self.sizes[choose(["b", "b", "m2", "n2", "k2"])] = choose([1, 2, 2, 3])
        return [self.shuffled([dim for dim in self.sizes if dim[0] in kinds], 0.5) for kinds in ("bmk", "bkn", "bmn")]

    def read_factor(self, dims, starts):
        stored, extensions, factor = self.types[:3]
        tile = self.transfer(dims, stored, starts)
        return tile if not extensions else self.emit(f"arith.{self.random.choice(extensions.split())} {tile} : "
                                                     f"{self.vector(dims, stored)} to {self.vector(dims, factor)}")

    def add_products(self, sums, dims, starts):
        operands = [self.read_factor(own, starts) for own in dims[:2]]
        return self.contract([*operands, sums], dims, *self.types[2:4])

    def multiply(self, dims, starts, trips):
        starts = {**starts, "k": ("%k", trips)}
        bounds = [self.index(value * self.sizes["k"]) for value in (0, trips, 1)]
        result = self.vector(dims[2], self.types[3])
        tile = self.emit(f"scf.for %k = {bounds[0]} to {bounds[1]} step {bounds[2]} "
                         f"iter_args(%sum = {self.splat(dims[2], 1, self.types[3])}) -> ({result}) {{")
        self.lines += [f"scf.yield {self.add_products('%sum', dims, starts)} : {result}", "}"]
        return tile

    def start_at(self, dim, position, count):
        return {dim: (self.emit(f"arith.muli {position}, {self.index(self.sizes.get(dim, 1))} : index"), count)}

    def write_body(self, dims):
        """Returns the grid."""
        blocks = self.random.choice([1, 2]) if "m" in self.sizes else 1
        starts = self.start_at("m", self.emit("gpu.block_id x"), blocks)
        self.finish(self.multiply(dims, starts, self.random.choice([1, 2, 3, 4])), dims[2], self.types[3], starts)
        return blocks, 1

    def build(self):
        self.types, self.threads = self.random.choice(self.TYPES), self.random.choice(self.THREADS)
        x, y = self.write_body(self.draw_sizes(self.types[4]))
        body, passed = "\n".join(self.lines), ", ".join(self.passed)
        declared = ", ".join(each + self.attributes.get(each, "") for each in self.passed)
        kernel = (f"gpu.func @{self.name}({declared}) kernel attributes {{laneflow.tile_kernel, "
                  f"known_block_size = array<i32: {self.threads}, 1, 1>}} {{\n{body}\ngpu.return\n}}\n")
        launch = (f"{''.join(self.casts)}gpu.launch_func @kernels::@{self.name} blocks in (%c{x}, %c{y}, %c1) "
                  f"threads in (%c{self.threads}, %c1, %c1) args({passed})\n")
        return kernel, launch

    def finish(self, tile, dims, element, starts):
        if not dims:
            self.sizes["one"] = 1
            tile, dims = self.emit(f"vector.broadcast {tile} : {element} to vector<1x{element}>"), ["one"]
        if element == "f32" and self.chance(0.4):
            tile = self.emit(f"arith.truncf {tile} : {self.vector(dims, element)} to {self.vector(dims, 'bf16')}")
            element = "bf16"
            if "n" in dims and "n" not in starts and self.chance(0.5):
                self.sizes["p"] = self.random.choice(self.SECOND_COLUMNS)
                other, result = self.shuffled(["n", "p"]), ["p" if dim == "n" else dim for dim in dims]
                operands = [tile, self.transfer(other, element, starts), self.splat(result, 0, "f32")]
                tile, dims, element = self.contract(operands, [dims, other, result], element, "f32"), result, "f32"
        elif element != "f16" and "n" in dims and "n" not in starts and len(dims) > 1 and self.chance(0.2):
            kept = [dim for dim in dims if dim != "n"]
            tile = self.emit(f"vector.multi_reduction <add>, {tile}, {self.splat(kept, 0, element)} [{dims.index('n')}]"
                             f" : {self.vector(dims, element)} to {self.vector(kept, element)}")
            dims = kept
        self.transfer(dims, element, starts, tile)


def write_program(kind, random):
    kernels = [kind(random, f"k{number}") for number in range(5)]
    functions, launches = zip(*(kernel.build() for kernel in kernels))
    constants = "".join(f"%c{size} = arith.constant {size} : index\n" for size in sorted({1, 2, *kind.THREADS}))
    return (f"module attributes {{gpu.container_module}} {{\ngpu.module @kernels {{\n{''.join(functions)}}}\n"
            f"func.func @main({', '.join(each for kernel in kernels for each in kernel.parameters)}) {{\n"
            f"{constants}{''.join(launches)}return\n}}\n}}\n")


def generate(random):
    text = write_program(Kernel, random)
    options = random.choice([[], [], ["--allow-tf32"], [f"--stages={random.randint(1, 4)}"]])
    return text, *(["--target", random.choice(chips), *options] for chips in (["sm_80", "sm_90"], ["pvc", "bmg"]))


if __name__ == "__main__":
    driver.main(generate)
