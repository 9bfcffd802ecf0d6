#!/usr/bin/env python3
"""Packs the race against PyTorch and Triton into a folder that runs without MLIR, as `python3 FOLDER`.

It takes the `laneflow` package that this Python imports, so the other machine needs the same version of Python.
"""

import argparse
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import laneflow
from race import manifest
from race.handwritten import list_memory_bound, list_tiled
from race.manifest import Row
from race.networks import list_networks

TARGET = "sm_90a"
# One row of each kind runs first, in case the time runs out.
FIRST = ["saxpy", "gemm_f16_4096", "softmax_generics", "attention_128", "mlp", "transformer_block", "tma_transpose",
         "gemm_f8E4M3FN_4096", "attention_heads", "conv_block", "layer_norm", "sum"]


def vary(plans: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each option once, before any has a second value."""
    return sorted(plans, key=lambda plan: [each for each in plans if each.keys() == plan.keys()].index(plan))


def compile_plans(row: Row, source: str, args: argparse.Namespace) -> Row:
    try:
        for number, plan in enumerate(vary(laneflow.plans(source, TARGET))[:args.plans], 1):
            path = f"libraries/{row.name}.{number}.so"
            module = laneflow.compile(source, TARGET, device="sim" if args.rehearse else None, **plan)
            laneflow.save(module, args.folder / path)
            row.plans[path] = " ".join(f"{name}={value}" for name, value in plan.items()) or "default"
    except laneflow.Error as error:
        row.refusal = str(error).splitlines()[0]
        print(f"{row.name}: {error}", file=sys.stderr)
    return row


def copy_package(source: Path, folder: Path, *left_out: str) -> None:
    shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__", *left_out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new one")
    parser.add_argument("rows", nargs="*", default=["*"], help="names, or patterns such as 'gemm_*'")
    parser.add_argument("--plans", type=int, default=5, help="how many candidates of each row to carry")
    parser.add_argument("--rehearse", action="store_true", help="at small sizes, for the simulator")
    parser.add_argument("--python", default="3.12", help="the version that the machine with the GPU has")
    args = parser.parse_args()
    if args.python != (own := "{}.{}".format(*sys.version_info)):
        parser.error(f"this is Python {own}, whose package would not load in {args.python}; pack with "
                     f"python{args.python}, or name the other machine's version with --python")
    side = 128 if args.rehearse else 8192
    sources = [(row, text) for row, text in [*list_memory_bound(side), *list_tiled(side), *list_networks(args.rehearse)]
               if any(fnmatch(row.name, pattern) for pattern in args.rows)]
    sources.sort(key=lambda each: [*FIRST, each[0].name].index(each[0].name))
    if not sources or args.plans < 1:
        parser.error("that leaves nothing to pack")
    if args.folder.exists():
        parser.error(f"{args.folder} exists; remove it, or name another")

    (args.folder / "libraries").mkdir(parents=True)
    copy_package(Path(__file__).with_name("race"), args.folder)
    copy_package(Path(laneflow.__file__).parent, args.folder, "bin", "*.a" if args.rehearse else "lib")
    (args.folder / "__main__.py").write_text("from race.main import main\n\nmain()\n")
    with ThreadPoolExecutor() as pool:
        rows = list(pool.map(lambda each: compile_plans(each[0], each[1], args), sources))
    manifest.save(rows, args.folder)
    size = sum(path.stat().st_size for path in args.folder.rglob("*"))
    print(f"Packed {len(rows)} rows in {size / 2**20:.0f} MiB. Run it with python{own} {args.folder}")
    sys.exit(any(row.refusal for row in rows))


if __name__ == "__main__":
    main()
