"""Takes each fence, wait and arrival out of lowered code in turn, and expects the simulator to report a hazard.

    remove_each.py SCRATCH SOURCE [PIPELINE-OPTION...]
"""

import re
import subprocess
import sys
from pathlib import Path

ORDERING = re.compile(r"\s*nvvm\.\S*(fence|wait|commit|arrive|warp\.sync)")
HAZARD = re.compile(r"error: (race |the block ends before|deadlock)")


def add_launch(text):
    """Once it is lowered, a kernel cannot be called by itself."""
    name, parameters = re.search(r"gpu.func (@\w+)\((.*?)\) kernel", text, re.S).groups()
    grid, block = (re.search(rf"known_{kind}_size = array<i32: (.*?)>", text)[1].split(", ")
                   for kind in ("grid", "block"))
    constants = "".join(f"%c{size} = arith.constant {size} : index\n" for size in sorted({*grid, *block}))
    head, module = text.split("gpu.module", 1)
    return (f"{head}module attributes {{gpu.container_module}} {{\ngpu.module{module}func.func @main({parameters}) {{\n"
            f"{constants}gpu.launch_func @kernels::{name} blocks in (%c{', %c'.join(grid)}) "
            f"threads in (%c{', %c'.join(block)}) args({parameters})\nreturn\n}}\n}}\n")


scratch, source, *options = sys.argv[1:]
if "gpu.launch" not in (text := Path(source).read_text()):
    source = scratch + ".source"
    Path(source).write_text(add_launch(text))
pipeline = f"--laneflow-lower-to-nvvm=chip=sm_90a format=none {' '.join(options)}"
lines = subprocess.check_output(["laneflow-opt", source, pipeline], text=True).splitlines()


def check(kept):
    Path(scratch).write_text("\n".join(kept))
    command = ["laneflow", "check", source, "--target", "sm_90a", "--lowered", scratch]
    return subprocess.run(command, capture_output=True, text=True)


whole = check(lines)
assert whole.returncode == 0, whole.stderr
for number, line in enumerate(lines):
    if ORDERING.match(line):
        report = check(lines[:number] + lines[number + 1:]).stderr
        assert HAZARD.search(report), f"line {number + 1} is not missed: {line}\n{report}"
        print(line.split()[0], "-", report.split("error: ")[1].split(", in thread")[0])
