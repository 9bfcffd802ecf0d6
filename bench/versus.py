#!/usr/bin/python3
"""Compares two builds of laneflow-bench, for use before a merge.

The builds take turns on each benchmark that both have, and the fastest run of each counts. The exit status is 1 if the
second is slower or larger than the first by more than the tolerance, or fails where the first did not.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple, Optional, Sequence

# The resident set grows by pages and arenas, so that small figures say nothing.
LEAST_BYTES = 16 << 20


class Run(NamedTuple):
    seconds: float
    bytes: float


def invoke(build: Path, pattern: str, *options: str) -> str:
    command = [str(build / "bin/laneflow-bench"), f"--benchmark_filter={pattern}", *options]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout


def measure(build: Path, name: str, files: list[str]) -> Optional[Run]:
    """None if the benchmark fails."""
    output = invoke(build, "^" + re.sub(r"[^\w/:-]", r"[\g<0>]", name) + "$", "--benchmark_format=json", *files)
    try:
        run = json.loads(output)["benchmarks"][0]
        return Run(run["real_time"] / 1e3, max(run["peak_bytes"], LEAST_BYTES))
    except (ValueError, KeyError):
        return None


def get_best(runs: Sequence[Optional[Run]]) -> Optional[Run]:
    good = [run for run in runs if run]
    return Run(min(run.seconds for run in good), min(run.bytes for run in good)) if len(good) == len(runs) else None


def compare(name: str, options: argparse.Namespace) -> bool:
    """Prints the benchmark's row, and returns whether the second build holds up."""
    turns = [[measure(build, name, options.files) for build in (options.old, options.new)] for _ in range(options.runs)]
    old, new = map(get_best, zip(*turns))
    cells = [f"{run.seconds * 1e3:,.1f}" if run else "fails" for run in (old, new)]
    ratios = [after / before for before, after in zip(old, new)] if old and new else []
    holds = not old or bool(new) and max(ratios) <= 1 + options.tolerance
    cells += [f"{ratio:.2f}" for ratio in ratios] or ["", ""]
    print(f"| {name.partition('/iterations')[0]} | {' | '.join(cells)} | {'' if holds else 'worse'} |", flush=True)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="a build folder")
    parser.add_argument("new", type=Path, help="another")
    parser.add_argument("files", nargs="*", help="modules to measure in place of the generated ones")
    parser.add_argument("--filter", help="a pattern of benchmarks; by default the generated ones of 1e4 ops")
    parser.add_argument("--runs", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument("--tolerance", type=float, default=0.25, help="by default 0.25")
    options = parser.parse_args()
    for build in (options.old, options.new):
        if not (build / "bin/laneflow-bench").is_file():
            parser.error(f"'{build}' has no bin/laneflow-bench; name a build folder")
    pattern = options.filter or ("." if options.files else "/1e4")
    old, new = (invoke(build, pattern, "--benchmark_list_tests", *options.files).splitlines()
                for build in (options.old, options.new))
    names = [name for name in new if name in old]
    if not names:
        parser.error(f"the builds share no benchmark that matches '{pattern}'")
    print("| Benchmark | Old, ms | New, ms | Time | Memory | |\n|---|--:|--:|--:|--:|---|")
    return 0 if all([compare(name, options) for name in names]) else 1


if __name__ == "__main__":
    sys.exit(main())
