"""Checks, sanitizes and times the packed rows, and writes their table. It fails if a row of Laneflow does."""

import argparse
import sys
from fnmatch import fnmatch
from pathlib import Path

from . import manifest, table
from .isolation import Failure, Worker
from .sanitizer import sanitize
from .table import Result

FOLDER = Path(__file__).parents[1]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="names, or patterns such as 'gemm_*'")
    parser.add_argument("-o", "--output", type=Path, default=Path("race.md"), help="rewritten after each row")
    parser.add_argument("--seconds", type=int, default=120, help="for one contender in one row")
    parser.add_argument("--backend", default="inductor", help="of torch.compile")
    parser.add_argument("--sanitizer-seconds", type=int, default=180, help="for all rows together")
    parser.add_argument("--no-sanitizer", action="store_true")
    return parser.parse_args()


def check(result: Result, worker: Worker) -> None:
    try:
        if result.row.refusal:
            raise Failure(result.row.refusal)
        worker.call("check", result.row)
    except Failure as failure:
        result.failures["Laneflow"] = str(failure)


def time(result: Result, worker: Worker, backend: str) -> None:
    for contender in ["Laneflow", *table.RIVALS]:
        try:
            times = [] if contender in result.failures else worker.call("time_runs", result.row, contender, backend)
        except Failure as failure:
            result.failures[contender] = str(failure)
            continue
        if times:
            result.seconds[contender] = min(times)
            if contender == "Laneflow":
                result.plan = times.index(min(times))


def main() -> None:
    args, rows = parse(), manifest.load(FOLDER)
    for pattern in args.rows:
        if not any(fnmatch(row.name, pattern) for row in rows):
            sys.exit(f"no row is called {pattern}; there are {', '.join(row.name for row in rows)}")
    results = [Result(row) for row in rows if any(fnmatch(row.name, pattern) for pattern in args.rows)]
    worker = Worker(args.seconds)
    try:
        remarks = [worker.call("describe")]
        bandwidth = worker.call("time_copy", max(array.bytes for row in rows for array in row.arrays))
    except Failure as failure:
        sys.exit(f"cannot start ({failure}); it needs PyTorch, Triton and the version of Python that packed it")

    for result in results:
        check(result, worker)
        print(result.row.name, result.failures.get("Laneflow", "is right"), file=sys.stderr)
    if not args.no_sanitizer:
        right = {result.row.name: result for result in results if not result.failures}
        remark, faults = sanitize(FOLDER, list(right), args.sanitizer_seconds)
        remarks.append(remark)
        for name, fault in faults.items():
            right[name].failures["Laneflow"] = f"compute-sanitizer: {fault}"
    for count, result in enumerate(results, 1):
        time(result, worker, args.backend)
        print(f"{count}/{len(results)}", *table.list_cells(result, bandwidth), sep="  ", file=sys.stderr)
        args.output.write_text(table.write(results[:count], bandwidth, remarks), encoding="utf-8")
    print(table.write(results, bandwidth, remarks), end="")
    sys.exit(any("Laneflow" in result.failures for result in results))
