"""The jobs that touch the device. `python -m race.worker ROW...` calls each plan of these rows, for a sanitizer."""

import sys

import torch
import triton

from . import manifest
from .formulas import DEVICE
from .manifest import Row
from .trial import FOLDER, Trial, measure


def describe() -> str:
    place = torch.cuda.get_device_name() if DEVICE == "cuda" else "A rehearsal on a CPU, whose times mean nothing"
    return f"{place}; PyTorch {torch.__version__}, Triton {triton.__version__}."


def time_copy(size: int) -> float:
    """Returns bytes per second, read and written."""
    source, target = torch.zeros(2, size, dtype=torch.int8, device=DEVICE)
    return 2 * size / measure(lambda: target.copy_(source))


def check(row: Row) -> None:
    trial = Trial(row)
    trial.check([trial.load(plan) for plan in row.plans])


def time_runs(row: Row, contender: str, backend: str) -> list[float]:
    trial = Trial(row)
    runs = trial.list_runs(contender, backend)
    # Laneflow's values were checked before the sanitizer ran.
    if runs and contender != "Laneflow":
        trial.check(runs)
    return [measure(run) for run in runs]


def call_all(names: list[str]) -> None:
    for row in manifest.load(FOLDER):
        if row.name in names:
            trial = Trial(row)
            for plan in row.plans:
                trial.load(plan)()
    torch.get_device_module(DEVICE).synchronize()


if __name__ == "__main__":
    call_all(sys.argv[1:])
