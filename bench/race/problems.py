"""The GEMMs and attentions of the GPU benchmark. `problems.py FOLDER SIDE` writes each as NAME.mlir."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Union


def fill(template: str, **values: object) -> str:
    text = Path(__file__).with_name(template).read_text()
    return re.sub(r"\{(\w+)\}", lambda field: str(values[field[1]]), text)


@dataclass
class Gemm:
    side: int
    factor: str

    @property
    def name(self) -> str:
        return f"gemm_{self.factor}_{self.side}"

    @property
    def flops(self) -> float:
        return 2 * self.side**3

    @property
    def result(self) -> str:
        return "bf16" if self.factor == "bf16" else "f16"

    @property
    def tile(self) -> tuple[int, int, int]:
        """Small problems need small tiles to fill the chip, and fp8 holds its sums twice."""
        columns = 64 if self.side <= 1024 else 128 if self.factor == "f8E4M3FN" else 256
        return 128, columns, 128 if self.factor == "f8E4M3FN" else 64

    def write(self) -> str:
        rows, columns, depth = self.tile
        band = min(16, self.side // rows)
        return fill("gemm.mlir", side=self.side, factor=self.factor, result=self.result,
                    rows=rows, columns=columns, depth=depth, band=band, threads=128 if columns == 64 else 256,
                    grid=f"{band}, {self.side // columns}, {self.side // rows // band}")


@dataclass
class Attention:
    heads: int
    length: int
    width: int
    is_causal: bool

    @property
    def name(self) -> str:
        return f"attention_{self.width}" + "_causal" * self.is_causal

    @property
    def flops(self) -> float:
        return (2 if self.is_causal else 4) * self.heads * self.length**2 * self.width

    def write(self) -> str:
        return fill("attention.mlir", heads=self.heads, length=self.length, width=self.width, scale=self.width**-0.5,
                    causal=str(self.is_causal).lower(), grid=f"{self.length // 128}, {self.heads}, 1")


Problem = Union[Gemm, Attention]


def list_problems(side: int) -> list[Problem]:
    """`side` is that of the largest GEMM and the length of the sequences: a power of two from 128 on."""
    sides = [each for each in (1024, 2048, 4096) if each < side] + [side]
    return [*(Gemm(each, factor) for factor in ("f16", "bf16", "f8E4M3FN") for each in sides),
            *(Attention(max(1, side // 2 // width), side, width, is_causal)
              for width in (64, 128) for is_causal in (False, True))]


if __name__ == "__main__":
    for problem in list_problems(int(sys.argv[2])):
        Path(sys.argv[1], f"{problem.name}.mlir").write_text(problem.write())
