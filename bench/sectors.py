"""Prints the sectors that loop nests touch in the simulator, beside upstream's best tiling.

    python3 bench/sectors.py test/Inputs/loops/*.mlir
"""

import json
import pathlib
import subprocess
import sys
import tempfile
from typing import Optional

BIN = pathlib.Path(__file__).resolve().parent.parent / "build" / "bin"
TILINGS = [
    ("", "outermost-first"),
    ("", "innermost-first"),
    ("256", "outermost-first"),
    ("32,8", "outermost-first"),
    ("8,32", "innermost-first"),
    ("1,8,32", "innermost-first"),
]
# Canonicalizing makes some bounds constant, but may merge the two levels of a tiled loop.
CLEANUPS = ["--cse", "--canonicalize"]


def count_sectors(source: str, *options: str) -> Optional[int]:
    """None if the launch is illegal or its values are wrong."""
    check = subprocess.run(
        [BIN / "laneflow", "check", source, "--target", "sm_90", "--json", *options],
        capture_output=True,
    )
    if check.returncode != 0:
        return None
    launches = json.loads(check.stdout)["launches"]
    return sum(int(launch["counts"]["global_sectors"]) for launch in launches)


def count_tiled(source: str, tiles: str, policy: str, cleanup: str) -> Optional[int]:
    """None also if upstream leaves the nest on the host."""
    passes = [
        "--convert-linalg-to-parallel-loops",
        f"--scf-parallel-loop-tiling=parallel-loop-tile-sizes={tiles}" if tiles else "--cse",
        cleanup,
        f"--gpu-map-parallel-loops=mapping-policy={policy}",
        "--convert-parallel-loops-to-gpu",
    ]
    code = subprocess.run([BIN / "laneflow-opt", source, *passes], capture_output=True).stdout
    if b"gpu.launch" not in code or b"scf.parallel" in code:
        return None
    with tempfile.NamedTemporaryFile(suffix=".mlir") as mapped:
        pathlib.Path(mapped.name).write_bytes(code)
        return count_sectors(source, "--lowered", mapped.name)


def main(sources: list[str]) -> None:
    print("| Nest | Laneflow | Upstream, hand-tiled |\n|---|--:|--:|")
    for source in sources:
        counts = (count_tiled(source, *tiling, cleanup) for tiling in TILINGS for cleanup in CLEANUPS)
        best = min((count for count in counts if count is not None), default=None)
        cells = ("fails" if n is None else f"{n:,}" for n in (count_sectors(source), best))
        print(f"| {pathlib.Path(source).stem} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
