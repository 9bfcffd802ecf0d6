#!/usr/bin/python3
"""Runs the solver benchmark, and rewrites the tables and the plot of docs/performance.md.

    bench/report.py [RESULTS.json...]

Given results of `laneflow-bench --benchmark_out`, it uses those instead. Of
repeated measurements the fastest counts.
"""

import json
import math
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Iterable

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parent.parent
PHASES = ["specialize", "analyze", "select", "rewrite"]
ANALYSES = {"all": "Xe layouts", "map": "Loop mapping", "swizzle": "Shared layout", "distribute": "Distribution"}
PIPELINES = ["tiles", "layers", "elementwise", "copies", "stencil"]
COMPARED = "^(gemms|kernels|nests)/(parse|lane|map|all|all-2-threads|upstream-nested)/1e[56]"

Point = dict[str, float]
Results = dict[tuple[str, str], dict[int, Point]]


def measure() -> list[Path]:
    """Everything once, and the subjects that are compared three more times in random order."""
    paths = [ROOT / "build/bench/all.json", ROOT / "build/bench/compared.json"]
    repeat = [f"--benchmark_filter={COMPARED}", "--benchmark_repetitions=3", "--benchmark_enable_random_interleaving"]
    for path, options in zip(paths, [["--benchmark_filter=."], repeat]):
        subprocess.run([ROOT / "build/bin/laneflow-bench", f"--benchmark_out={path}", *options], check=True)
    return paths


def load(paths: Iterable[Path]) -> Results:
    results: Results = defaultdict(dict)
    for path in paths:
        for run in json.loads(path.read_text())["benchmarks"]:
            if run["run_type"] == "iteration":
                shape, subject, size = run["name"].split("/")[:3]
                series, exponent = results[shape, subject], int(size.removeprefix("1e"))
                series[exponent] = min(run, series.get(exponent, run), key=lambda point: float(point["ns/op"]))
    return results


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def compare(results: Results) -> str:
    rows = [
        [f"`{shape}/{subject}`"]
        + [f"{series[size]['ns/op']:,.0f}" for size in (5, 6)]
        + [f"{series[size]['peak_bytes'] / 2**20:,.0f}" for size in (5, 6)]
        for (shape, subject), series in results.items()
        if shape in ("gemms", "kernels", "nests") and 6 in series
    ]
    return table(["Benchmark", "ns/op at 1e5", "ns/op at 1e6", "MiB at 1e5", "MiB at 1e6"], rows)


def scale(results: Results) -> str:
    rows = []
    for (shape, subject), series in sorted(results.items(), key=lambda item: item[0][1] == "distribute"):
        if subject not in ANALYSES:
            continue
        large, small = series[max(series)], series[max(series) - 2]
        span = math.log(large["ops"] / small["ops"])
        time = 1 + math.log(large["ns/op"] / small["ns/op"]) / span
        memory = math.log(large["peak_bytes"] / small["peak_bytes"]) / span
        times = [f"{large[name]:,.0f}" if name in large else "" for name in ["ns/op", *PHASES]]
        visits = f"{large['visits/op']:.2f}" if "visits/op" in large else ""
        rows.append([f"`{shape}/{subject}`", *times, visits, f"{time:.2f}", f"{memory:.2f}"])
    return table(["Benchmark", "ns/op", *PHASES, "Visits/op", "Time growth", "Memory growth"], rows)


def pipelines(results: Results) -> str:
    rows = []
    for (shape, subject), series in results.items():
        if shape in PIPELINES:
            large, small = series[max(series)], series[max(series) - 1]
            ratios = [large["real_time"] / small["real_time"], large["peak_bytes"] / small["peak_bytes"]]
            rows.append([f"`{shape}/{subject}`", f"1e{max(series)}", f"{large['real_time']:,.0f}",
                         f"{large['peak_bytes'] / 2**20:,.0f}", *(f"{ratio:.1f}" for ratio in ratios)])
    return table(["Benchmark", "Size", "ms", "MiB", "Time ratio", "Memory ratio"], rows)


def plot(results: Results, path: Path) -> None:
    figure, panels = plt.subplots(2, 2, figsize=(10, 8), sharey=True, layout="constrained")
    for panel, (wanted, title) in zip(panels.flat, ANALYSES.items()):
        for (shape, subject), series in results.items():
            is_upstream = wanted == "all" and subject.startswith("upstream")
            if subject == wanted or is_upstream:
                points = [series[size] for size in sorted(series)]
                panel.loglog(
                    [point["ops"] for point in points],
                    [point["ops"] * point["ns/op"] / 1e9 for point in points],
                    ("k:" if "nested" in subject else "k--") if is_upstream else ".-",
                    label=f"{shape}, {subject}" if is_upstream else shape,
                )
        panel.set(title=title, xlabel="ops", ylabel="seconds")
        panel.grid(alpha=0.3)
        panel.legend(fontsize=7)
    figure.savefig(path, dpi=90)


def main(arguments: list[str]) -> None:
    results = load(map(Path, arguments) if arguments else measure())
    page = ROOT / "docs/performance.md"
    text = page.read_text()
    for name, write in [("comparison", compare), ("scaling", scale), ("pipelines", pipelines)]:
        text = re.sub(rf"(<!-- {name} -->\n\n)(\|.*\n)*", rf"\1{write(results)}", text)
    page.write_text(text)
    plot(results, ROOT / "docs/scaling.png")


if __name__ == "__main__":
    main(sys.argv[1:])
