"""Runs `laneflow check` on seeded random programs, and keeps those that fail."""

import argparse
import os
import pathlib
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


def main(generate):
    """`generate(random)` returns a program, and the driver's options for each run of it."""
    parser = argparse.ArgumentParser()
    parser.add_argument("folder")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--spirv-val", help="also compile for Intel targets and validate")
    args = parser.parse_args()
    os.makedirs(args.folder, exist_ok=True)

    def passes(seed):
        text, *runs = generate(random.Random(seed))
        path = f"{args.folder}/{seed}.mlir"
        with open(path, "w") as file:
            file.writelines(f"// {' '.join(options)}\n" for options in runs)
            file.write(text)
        commands = []
        for options in runs:
            commands += [["laneflow", "check", path, *options]]
            if args.spirv_val and options[1] in ("pvc", "bmg"):
                binary = f"{args.folder}/{seed}.spv"
                commands += [["laneflow", "compile", path, *options, "-o", binary]]
                commands += [[args.spirv_val, binary]]
        for command in commands:
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode != 0:
                lines = [line for line in result.stderr.splitlines() if "error" in line]
                print(*command[1:], (lines or [result.stderr[:200]])[0], flush=True)
                return False
        for file in pathlib.Path(args.folder).glob(f"{seed}.*"):
            file.unlink()
        return True

    with ThreadPoolExecutor(args.jobs) as pool:
        passed = sum(pool.map(passes, range(args.first, args.first + args.count)))
    print(f"{passed} of {args.count} programs match")
    sys.exit(passed != args.count)
