"""Runs the `sh` blocks of the manual. A `text` or `mlir` block right after one shows part of its output.

Commands that set up the machine or take minutes stand in `bash` blocks.
"""

import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^```sh\n(.*?)^```\n(?:\n```(?:text|mlir)\n(.*?)^```\n)?", re.M | re.S)
# The sanitizers' library has to come first in a program that loads the plugin.
PROLOGUE = 'mlir-opt-22() { LD_PRELOAD=${LANEFLOW_PRELOAD:-} command mlir-opt-22 "$@"; }\n'

count = 0
for page in sys.argv[1:]:
    for commands, shown in BLOCK.findall(Path(page).read_text()):
        run = subprocess.run(["bash", "-eo", "pipefail", "-c", PROLOGUE + commands], capture_output=True, text=True)
        assert run.returncode == 0, f"{page}:\n{commands}{run.stderr}"
        rest = " ".join((run.stderr + run.stdout).split())
        for piece in filter(str.strip, re.split(r"\.\.\.|\n", shown)):
            _, found, rest = rest.partition(" ".join(piece.split()))
            assert found, f"{page}: no {piece!r} from\n{commands}{run.stdout}"
        count += 1
assert count > 5
