"""Prints how long Laneflow and Triton take from a kernel's text to its PTX.

    micromamba create --prefix peer --channel conda-forge triton=3.6.0
    peer/bin/python bench/peer/latency.py

Triton's time is what it reports for its stages up to PTX, in a process that has compiled the kernel before, with its
cache off. Laneflow's is that of a whole `laneflow compile` process. The two take turns, and the medians count.
"""

import statistics
import subprocess
import time
from typing import Any

from twins import LANEFLOW, SCRATCH, Twin, list_twins

RUNS = 15


def time_ours(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([LANEFLOW, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def time_theirs(twin: Twin, target: str) -> float:
    from triton import knobs

    heard: dict[str, Any] = {}
    knobs.compilation.listener = heard.update
    twin.compile(target)
    times = heard["times"]
    stages = [microseconds for stage, microseconds in times.lowering_stages if stage != "cubin"]
    return float(times.ir_initialization + sum(stages)) / 1e6


def main() -> None:
    print("| Kernel | Target | Laneflow, ms | of which start-up | Triton, ms | Ratio |\n|---|---|" + "--:|" * 4)
    for target in ("sm_80", "sm_90a"):
        for twin in list_twins(target):
            command = ["compile", str(twin.sample), "--target", target, "-o", f"{SCRATCH.name}/kernel.ptx"]
            time_theirs(twin, target)
            runs = [(time_ours(*command), time_ours("--version"), time_theirs(twin, target)) for _ in range(RUNS)]
            ours, start, theirs = (statistics.median(column) * 1e3 for column in zip(*runs))
            name = f"{twin.name}, against {twin.manner.upper()}" if twin.manner else twin.name
            print(f"| {name} | {target} | {ours:.0f} | {start:.0f} | {theirs:.0f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
