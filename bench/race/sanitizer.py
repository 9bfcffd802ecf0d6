"""Runs Laneflow's plans under compute-sanitizer's memcheck."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path


def complain(folder: Path, names: list[str], deadline: float) -> str | None:
    command = ["compute-sanitizer", "--error-exitcode", "1", sys.executable, "-m", "race.worker", *names]
    # PyTorch's cache would hide an overrun inside one of its own blocks.
    environment = {**os.environ, "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True,
                          timeout=deadline - time.monotonic())
    lines = [line.strip("= ") for line in (done.stdout + done.stderr).splitlines() if "COMPUTE-SANITIZER" not in line]
    return next(filter(None, lines), "it crashed") if done.returncode else None


def sanitize(folder: Path, names: list[str], seconds: int) -> tuple[str, dict[str, str]]:
    """Returns a sentence on what was done, and the first complaint about each row that has one."""
    if not shutil.which("compute-sanitizer"):
        return "There was no compute-sanitizer.", {}
    deadline, faults = time.monotonic() + seconds, {}
    try:
        if complain(folder, names, deadline):
            if cause := complain(folder, [], deadline):
                return f"compute-sanitizer does not work here: {cause}", {}
            for name in names:
                if fault := complain(folder, [name], deadline):
                    faults[name] = fault
            faults = faults or dict.fromkeys(names, "it complains when these rows run together")
    except subprocess.TimeoutExpired:
        return f"compute-sanitizer did not finish in {seconds} s; allow it more, or choose fewer rows.", faults
    return "Every plan ran under compute-sanitizer.", faults
