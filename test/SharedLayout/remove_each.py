"""Takes each fence and wait out of lowered code in turn, and expects the simulator to report a hazard.

    remove_each.py SCRATCH SOURCE [STAGES]
"""

import re
import subprocess
import sys
from pathlib import Path

ORDERING = re.compile(r"\s*nvvm\.\S*(fence|wait|commit)")
HAZARD = re.compile(r"error: (race |the block ends before|deadlock)")

scratch, source, stages = (sys.argv[1:] + ["0"])[:3]
pipeline = f"--laneflow-lower-to-nvvm=chip=sm_90a format=none stages={stages}"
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
