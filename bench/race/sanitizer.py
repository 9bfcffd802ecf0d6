"""Runs Laneflow's plans under compute-sanitizer's memcheck."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def complain(folder: Path, names: list[str], seconds: int) -> str | None:
    command = ["compute-sanitizer", "--error-exitcode", "1", sys.executable, "-m", "race.worker", *names]
    # PyTorch's cache would hide an overrun inside one of its own blocks.
    environment = {**os.environ, "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True,
                              timeout=seconds * max(1, len(names)))
    except subprocess.TimeoutExpired:
        return "it took too long"
    lines = [line.strip("= ") for line in (done.stdout + done.stderr).splitlines() if "COMPUTE-SANITIZER" not in line]
    return next(filter(None, lines), "it crashed") if done.returncode else None


def sanitize(folder: Path, names: list[str], seconds: int) -> tuple[str, dict[str, str]]:
    """Returns a sentence on what was done, and the first complaint about each row that has one."""
    if not shutil.which("compute-sanitizer"):
        return "There was no compute-sanitizer.", {}
    faults = {}
    if complain(folder, names, seconds):
        if cause := complain(folder, [], seconds):
            return f"compute-sanitizer does not work here: {cause}", {}
        faults = {name: fault for name in names if (fault := complain(folder, [name], seconds))}
        if not faults:
            faults = dict.fromkeys(names, "it complains when these rows run together")
    return "Every plan ran under compute-sanitizer.", faults
