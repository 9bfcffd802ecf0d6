"""Holds what `explain` predicts of a file against what the simulator counts."""

import json
import math
import subprocess
import sys
from pathlib import Path

said, counted = (json.loads(subprocess.check_output(["laneflow", command, *sys.argv[1:], "--json"]))
                 for command in ("explain", "check"))


def add(name, kernel=None):
    return sum(each["counts"][name] for each in counted["launches"] if kernel in (None, each["kernel"]))


for nest in said["nests"]:
    if "kernel" in nest:
        real = add("global_sectors", nest["kernel"]) / max(1, add("global_requests", nest["kernel"]))
        assert math.isclose(nest["sectors_per_request"], real, abs_tol=real / 4), (nest["sectors_per_request"], real)
assert not said["nests"] or any("kernel" in nest for nest in said["nests"])

for name, verb, ops in [("block_loads", "gathers", ("load_nd", "read")),
                        ("block_stores", "scatters", ("store_nd", "write"))]:
    manners = [each["decision"] for each in said["accesses"] if each["subject"].endswith(ops)]
    if any(each.endswith("in each subgroup") for each in manners):
        assert add(name) > 0, manners
    if set(manners) == {f"by {verb}"}:
        assert add(name) == 0, manners

for name in counted["launches"][0]["counts"] if counted["launches"] else []:
    assert sum(line["counts"][name] for line in counted["lines"]) == add(name), name
length = len(Path(sys.argv[1]).read_text().splitlines())
assert all(line["line"] in range(1, length + 1) for line in counted["lines"])
