"""Random tile kernels of the sizes that wgmma takes, for sm_90a.

Beyond what contractions.py draws, they have grids of two dimensions, loops and branches around the product,
operands that are read before the loop, and several products in one.
"""

import re

import contractions
import driver


class Kernel(contractions.Kernel):
    TYPES = [each for each in contractions.TYPES if each[4] >= 8]
    THREADS, SECOND_COLUMNS = [128, 128, 128, 256, 256, 384], [8, 16, 64]

    def draw_sizes(self, depth):
        choose = self.random.choice
        self.is_tidy = self.chance(0.75)
        if self.chance(0.3):
            self.types = choose([each for each in self.TYPES if not each[1] and each[3] != "f16"])
            depth = self.types[4]
        rows = choose([64, 64, 64, 64 * (self.threads // 128), 128])
        columns = choose([16, 32, 64, 64, 8 * self.random.randint(1, 32 if rows == 64 else 12)])
        self.sizes = dict(zip(self.shuffled("mn", 0.25), (rows, columns)), k=depth * choose([1, 2, 2, 3, 4]))
        if rows * columns <= 2048 and self.chance(0.3):
            self.sizes[choose(["b", "m2", "n2", "k2"])] = 2
        return [self.shuffled([dim for dim in self.sizes if dim[0] in kinds], 0.5) for kinds in ("bmk", "bkn", "bmn")]

    def read_factor(self, dims, starts):
        if "m" not in dims or not self.hoisted:
            return super().read_factor(dims, starts)
        return self.hoisted

    def add_products(self, sums, dims, starts):
        sums = super().add_products(sums, dims, starts)
        return super().add_products(sums, dims, starts) if self.chance(0.1) else sums

    def write_body(self, dims):
        grid = self.random.choice([(1, 1), (2, 1), (2, 1), (1, 2)])
        starts, row = {}, self.emit("gpu.block_id x")
        if grid[1] > 1:
            starts = self.start_at("n", self.emit("gpu.block_id y"), grid[1])
        around = self.random.choice(["", "", "", "for", "if"])
        rows = grid[0]
        if around == "for":
            self.lines.append(f"scf.for %row = {row} to {self.index(2 * rows)} step {self.index(rows)} {{")
            row, rows = "%row", 2 * rows
        elif around == "if":
            skipped = self.index(self.random.choice([1, 2]))
            self.lines.append(f"scf.if {self.emit(f'arith.cmpi ne, {row}, {skipped} : index')} {{")
        starts.update(self.start_at("m", row, rows))

        self.hoisted = None
        if self.chance(0.15):
            self.hoisted = self.read_factor(dims[0], starts)
        self.finish(self.multiply(dims, starts, self.random.choice([1, 2, 3, 4, 5, 9])), dims[2], self.types[3], starts)
        if around:
            self.lines.append("}")
        return grid

    def transfer(self, *arguments):
        """Without `llvm.noalias`, nothing in a loop that writes may be fetched early."""
        tile = super().transfer(*arguments)
        if self.is_tidy:
            self.attributes[self.passed[-1]] = " {llvm.noalias}"
        return tile


def generate(random):
    text = contractions.write_program(Kernel, random)
    # Rows of two bytes are padded, and may then not fit twice.
    has_short_rows = re.search(r"x2x(\d+x)?(i8|f8)", text)
    options = [f"--stages={random.choice([0, 1] if has_short_rows else [0, 0, 1, 2, 2, 3])}"]
    options += [f"--{name}={random.choice(['auto', 'on', 'on', 'off'])}" for name in ("producer-warp", "clusters")]
    options += [name for name, chance in (("--allow-tf32", 0.7), ("--no-tma", 0.05)) if random.random() < chance]
    return text, ["--target", "sm_90a", *options]


if __name__ == "__main__":
    driver.main(generate)
