"""Random loop nests. They compute on integers, so results are exact."""

import math
from collections import namedtuple

import driver

# `position` counts a dimension's iterations from zero, and stays below `trips`.
Dim = namedtuple("Dim", "position trips")
TRIPS = [0, 1, 2, 2, 3, 3, 4, 5, 7, 8, 16, 17, 32, 33, 40, 64, 100, 128, 300, 1500]
MAX_ITERATIONS = 40000
COMBINERS = ["addi", "addi", "muli", "maxsi", "minui", "xori"]


class Program:
    def __init__(self, random, forall):
        self.random, self.forall = random, forall
        self.lines, self.parameters = [], []
        self.count = 0
        self.element = random.choice(["i32", "i32", "i32", "i16", "i8", "i64"])

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def index(self, value):
        """A constant, or now and then the same number known only at run time."""
        constant = self.emit(f"arith.constant {value} : index")
        if self.random.random() < 0.1:
            return self.emit(f"arith.addi {constant}, %zero : index")
        return constant

    def place(self, dims):
        """An element of a new buffer for each iteration, in a random layout."""
        shape = [max(dim.trips, 1) for dim in dims]
        order = list(range(len(dims)))
        if self.random.random() < 0.4:
            self.random.shuffle(order)
        strides, stride = [0] * len(dims), self.random.choice([1] * 6 + [2])
        for i in reversed(order):
            strides[i], stride = stride, stride * shape[i] + self.random.choice([0] * 5 + [1, 4])
        layout = f"strided<{strides}, offset: {self.random.choice([0] * 5 + [1, 16])}>"
        name, memref = self.name(), f"memref<{''.join(f'{size}x' for size in shape)}{self.element}, {layout}>"
        self.parameters.append(f"{name}: {memref}")
        return name, memref

    def access(self, buffer, dims):
        return f"{buffer[0]}[{', '.join(dim.position for dim in dims)}] : {buffer[1]}"

    def value(self, dims, known):
        """Something that depends on memory and on the values in scope."""
        seen = [dim for dim in dims if self.random.random() < 0.9]
        result = self.emit(f"memref.load {self.access(self.place(seen), seen)}")
        for other in self.random.sample(known, min(2, len(known))):
            result = self.emit(f"arith.addi {result}, {other} : {self.element}")
        return result

    def update(self, dims, known):
        """Adds to memory, so that running twice shows. Returns the buffer."""
        value, buffer = self.value(dims, known), self.place(dims)
        if self.random.random() < 0.6:
            old = self.emit(f"memref.load {self.access(buffer, dims)}")
            value = self.emit(f"arith.addi {old}, {value} : {self.element}")
        self.lines.append(f"memref.store {value}, {self.access(buffer, dims)}")
        return buffer

    def trips(self, outer, count):
        room = MAX_ITERATIONS // math.prod(max(dim.trips, 1) for dim in outer)
        trips = []
        for _ in range(count):
            trips.append(self.random.choice([each for each in TRIPS[self.random.random() < 0.8:] if each <= room]))
            room //= max(trips[-1], 1)
        self.random.shuffle(trips)
        return trips

    def open(self, outer, trips, reductions=0):
        """Starts a parallel loop; returns its dimensions and its results."""
        bounds = []
        for count in trips:
            lower, step = self.random.choice([0] * 4 + [3, -5]), self.random.choice([1] * 4 + [2, 3])
            upper = self.index(lower + count * step - self.random.randrange(step) - 3 * (count == 0))
            if outer and self.random.random() < 0.1:
                upper = self.emit(f"arith.minsi {upper}, {self.random.choice(outer).position} : index")
            bounds.append((self.name(), self.index(lower), upper, self.index(step), lower, step))
        variables, lowers, uppers, steps = (", ".join(column) for column in list(zip(*bounds))[:4])
        head, result = f"scf.parallel ({variables}) = ({lowers}) to ({uppers}) step ({steps})", self.name()
        if reductions:
            inits = ", ".join(self.emit(f"arith.constant 7 : {self.element}") for _ in range(reductions))
            head = f"{result}:{reductions} = {head} init ({inits}) -> ({', '.join([self.element] * reductions)})"
        elif self.random.random() < 0.1 and self.forall:
            head = head.replace("scf.parallel", "scf.forall")
        self.lines.append(head + " {")

        dims = []
        for (variable, _, _, _, lower, step), count in zip(bounds, trips):
            if (lower, step) != (0, 1):
                variable = self.emit(f"affine.apply affine_map<(d) -> ((d - {lower}) floordiv {step})>({variable})")
            dims.append(Dim(variable, count))
        return dims, [f"{result}#{i}" for i in range(reductions)]

    def close(self, terms):
        regions = []
        for _ in terms:
            a, b, c = self.name(), self.name(), self.name()
            regions.append(
                f"{{\n^bb0({a}: {self.element}, {b}: {self.element}):\n"
                f"{c} = arith.{self.random.choice(COMBINERS)} {a}, {b} : {self.element}\n"
                f"scf.reduce.return {c} : {self.element}\n}}"
            )
        if terms:
            types = ", ".join([self.element] * len(terms))
            self.lines.append(f"scf.reduce({', '.join(terms)} : {types}) {', '.join(regions)}")
        self.lines.append("}")

    def exchange(self, outer, known):
        """Sibling loops, of which the second reads what other iterations of the first wrote."""
        (count,), buffer = self.trips(outer, 1), None
        zero, one, end = self.index(0), self.index(1), self.index(count)
        for _ in range(2):
            variable = self.name()
            self.lines.append(f"scf.parallel ({variable}) = ({zero}) to ({end}) step ({one}) {{")
            if buffer:
                mirrored = Dim(self.emit(f"arith.subi {self.index(count - 1)}, {variable} : index"), count)
                known = [self.emit(f"memref.load {self.access(buffer, outer + [mirrored])}")]
            buffer = self.update(outer + [Dim(variable, count)], known)
            self.lines.append("}")

    def sequential(self, outer, known):
        """A sum in an scf.for."""
        (count,), variable, total, result = self.trips(outer, 1), self.name(), self.name(), self.name()
        init = self.value(outer, known)
        bounds = f"{self.index(0)} to {self.index(count)} step {self.index(1)}"
        self.lines.append(f"{result} = scf.for {variable} = {bounds} iter_args({total} = {init}) -> {self.element} {{")
        term = self.value(outer + [Dim(variable, count)], known)
        self.lines.append(f"scf.yield {self.emit(f'arith.addi {total}, {term} : {self.element}')} : {self.element}\n}}")
        return result

    def nest(self, outer, known, ranks):
        """One level with everything inside; returns the values that it reduces to."""
        chance = self.random.random
        reductions = self.random.choice([0, 0, 0, 1, 2])
        own, results = self.open(outer, self.trips(outer, ranks[0]), reductions)
        dims, known = outer + own, list(known)
        if len(ranks) > 1:
            if chance() < 0.2:
                known.append(self.value(dims, known))
            if chance() < 0.2:
                buffer = self.update(dims, known)
                known.append(self.emit(f"memref.load {self.access(buffer, dims)}"))
            if chance() < 0.15:
                self.exchange(dims, known)
            if chance() < 0.25:
                self.wrapped(dims, known, ranks[1:])
            else:
                known += self.nest(dims, known, ranks[1:])
        elif chance() < 0.2:
            known.append(self.sequential(dims, known))
        if len(ranks) == 1 or (known and chance() < 0.6):
            self.update(dims, known)
        self.close([self.value(dims, known) for _ in range(reductions)])
        return results

    def wrapped(self, dims, known, ranks):
        if self.random.random() < 0.5:
            self.lines.append(f"scf.for {self.name()} = {self.index(0)} to {self.index(2)} step {self.index(1)} {{")
        else:
            test = self.emit(f"arith.cmpi ne, {dims[-1].position}, {self.index(1)} : index")
            self.lines.append(f"scf.if {test} {{")
        self.update(dims, self.nest(dims, known, ranks))
        self.lines.append("}")


def generate(random):
    policy = random.choice(["coalesce"] * 5 + ["outermost-first", "innermost-first", "last-three"])
    program = Program(random, forall=policy == "coalesce")
    rank = random.randint(1, 6)
    cuts = sorted(random.sample(range(1, rank), min(rank - 1, random.choice([0, 0, 1, 1, 2]))))
    program.update([], program.nest([], [], [b - a for a, b in zip([0] + cuts, cuts + [rank])]))
    head = f"func.func @nest(%n: index, {', '.join(program.parameters)}) {{"
    zero = ["%far = arith.constant 62 : index", "%zero = arith.shrui %n, %far : index"]
    lines = [head, *zero, *program.lines, "return", "}"]
    return "\n".join(lines) + "\n", ["--target", random.choice(["sm_90", "pvc"]), "--policy", policy]


if __name__ == "__main__":
    driver.main(generate)
