"""Runs `laneflow check` on seeded random programs, and keeps those that fail."""

import argparse
import os
import pathlib
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


def call(*command):
    """Returns its first error, if it fails."""
    result = subprocess.run(command, capture_output=True, text=True)
    lines = [line for line in result.stderr.splitlines() if "error" in line]
    return (lines or [result.stderr[:200] or "it crashed"])[0] if result.returncode else None


def check(path, options):
    return call("laneflow", "check", path, *options)


def main(generate):
    """`generate(random)` returns a program, and the driver's options for each run of it.

    A run may also be a function and its options. Given the path and those, it returns what is wrong.
    """
    parser = argparse.ArgumentParser()
    parser.add_argument("folder")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--spirv-val", help="also compile for Intel targets and validate")
    parser.add_argument("--device", choices=["cuda"], help="run there, and for NVIDIA only")
    args = parser.parse_args()
    os.makedirs(args.folder, exist_ok=True)

    def passes(seed):
        text, *runs = generate(random.Random(seed))
        runs = [each if callable(each[0]) else [check, *each] for each in runs]
        if args.device:
            runs = [[{"pvc": "sm_90a", "bmg": "sm_80"}.get(word, word) for word in each] + ["--device", args.device]
                    for each in runs]
        path = f"{args.folder}/{seed}.mlir"
        with open(path, "w") as file:
            file.writelines(f"// {' '.join(options)}\n" for _, *options in runs)
            file.write(text)
        for judge, *options in runs:
            fault = judge(path, options)
            if not fault and args.spirv_val and options[1] in ("pvc", "bmg"):
                binary = f"{args.folder}/{seed}.spv"
                fault = call("laneflow", "compile", path, *options, "-o", binary) or call(args.spirv_val, binary)
            if fault:
                print(path, *options, fault, flush=True)
                return False
        for file in pathlib.Path(args.folder).glob(f"{seed}.*"):
            file.unlink()
        return True

    with ThreadPoolExecutor(args.jobs) as pool:
        passed = sum(pool.map(passes, range(args.first, args.first + args.count)))
    print(f"{passed} of {args.count} programs match")
    sys.exit(passed != args.count)
