"""Runs Laneflow's plans under compute-sanitizer's memcheck."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from .isolation import kill_group


def complain(folder: Path, plans: list[str], deadline: float) -> str | None:
    command = ["compute-sanitizer", "--error-exitcode", "1", sys.executable, "-m", "race.worker", *plans]
    # PyTorch's cache would hide an overrun inside one of its own blocks.
    environment = {**os.environ, "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, start_new_session=True) as process:
        try:
            said, _ = process.communicate(timeout=deadline - time.monotonic())
        finally:
            kill_group(process.pid)
    lines = [line.strip("= ") for line in said.splitlines() if "COMPUTE-SANITIZER" not in line]
    return next(filter(None, lines), "it crashed") if process.returncode else None


def sanitize(folder: Path, plans: list[str], seconds: float) -> tuple[str, dict[str, str]]:
    """Returns a sentence on what was done, and the first complaint about each plan that has one."""
    if not shutil.which("compute-sanitizer"):
        return "There was no compute-sanitizer.", {}
    deadline, faults = time.monotonic() + seconds, dict[str, str]()

    def blame(some: list[str], fault: str) -> None:
        halves = [some[:len(some) // 2], some[len(some) // 2:]] if len(some) > 1 else []
        for half in halves:
            if own := complain(folder, half, deadline):
                blame(half, own)
        if not faults.keys() & some:
            faults.update(dict.fromkeys(some, fault))

    try:
        if fault := complain(folder, plans, deadline):
            if cause := complain(folder, [], deadline):
                return f"compute-sanitizer does not work here: {cause}", {}
            blame(plans, fault)
    except subprocess.TimeoutExpired:
        return f"compute-sanitizer did not finish in {seconds:.0f} s; allow it more, or choose fewer rows.", faults
    return "Every plan that is timed ran under compute-sanitizer.", faults
