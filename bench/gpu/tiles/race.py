"""Times the packed GEMMs and attentions beside PyTorch's, which are cuBLAS's and FlashAttention's, and Triton's.

Values are checked first. A time is the mean of what the profiler sees a kernel take, each time with a cold L2.
Without a GPU it only rehearses, and its times mean nothing.
"""

import ctypes
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import twins
from problems import Gemm, Problem, list_problems

FOLDER = Path(__file__).resolve().parent
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f8E4M3FN": torch.float8_e4m3fn}


def make_arrays(problem: Problem) -> list[torch.Tensor]:
    """The inputs, and then the output."""
    if isinstance(problem, Gemm):
        types = [TYPES[problem.factor]] * 2 + [torch.bfloat16 if problem.factor == "bf16" else torch.float16]
        return [torch.randn(problem.side, problem.side, device=DEVICE).to(type) for type in types]
    return [torch.randn(problem.heads, problem.length, problem.width, device=DEVICE).half() for _ in range(4)]


def compute(problem: Problem, inputs: list[torch.Tensor], one: torch.Tensor) -> torch.Tensor:
    if not isinstance(problem, Gemm):
        heads = (each[None] for each in inputs)
        return torch.nn.functional.scaled_dot_product_attention(*heads, is_causal=problem.is_causal)[0]
    if inputs[0].dtype == torch.float8_e4m3fn:
        return torch._scaled_mm(inputs[0], inputs[1].T, one, one, out_dtype=torch.float16)
    return inputs[0] @ inputs[1].T


def call(library: ctypes.CDLL, arrays: list[torch.Tensor]) -> None:
    torch.get_device_module(DEVICE).synchronize()
    descriptors = [[each.data_ptr(), each.data_ptr(), 0, *each.shape, *each.stride()] for each in arrays]
    library._mlir_ciface_run(*((ctypes.c_int64 * len(words))(*words) for words in descriptors))
    library.laneflowTakeError.restype = ctypes.c_char_p
    if error := library.laneflowTakeError():
        raise RuntimeError(error.decode())


def measure(run: Callable[[], object], output: torch.Tensor, expected: torch.Tensor) -> float:
    """Returns seconds. `run` writes `output`, or returns its own."""
    output.fill_(float("nan"))
    result = run()
    error = ((output if result is None else torch.as_tensor(result)).float() - expected).norm() / expected.norm()
    if not error < 1e-2:
        raise RuntimeError(f"wrong by {error:.2g}")
    if DEVICE == "cpu":
        return 1
    repeats, filler = 20, torch.empty(256 << 20, dtype=torch.int8, device=DEVICE)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(repeats):
            filler.zero_()
            run()
        torch.cuda.synchronize()
    kernels = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA
               and not any(word in event.name for word in ("FillFunctor", "Memset", "Memcpy"))]
    return float(sum(event.device_time for event in kernels)) / repeats / 1e6


def race(problem: Problem) -> list[str]:
    arrays, one = make_arrays(problem), torch.ones((), device=DEVICE)
    expected = compute(problem, [each.float() for each in arrays[:-1]], one)
    library = ctypes.CDLL(str(FOLDER / f"{problem.name}.so"))
    rivals: list[list[Callable[[], object]]] = [
        [partial(call, library, arrays)], [partial(compute, problem, arrays[:-1], one)],
        [partial(twins.launch, problem, arrays, each) for each in twins.list_configurations(problem)]]
    rates = []
    for runs in rivals:
        rate = 0.0
        for run in runs:
            try:
                rate = max(rate, problem.flops / measure(run, arrays[-1], expected) / 1e12)
            except Exception as error:
                print(f"{problem.name}: {error}", file=sys.stderr)
        rates.append(rate)
    return ([f"{rate:.0f}" if rate else "fails" for rate in rates]
            + [f"{rates[0] / rate:.0%}" if rates[0] and rate else "" for rate in rates[1:]])


if __name__ == "__main__":
    torch.manual_seed(0)
    print("| Kernel | Laneflow, TFLOP/s | PyTorch | Triton | Of PyTorch | Of Triton |\n|---|" + "--:|" * 5)
    rows = []
    for each in list_problems(int((FOLDER / "side").read_text())):
        rows.append(race(each))
        print("|", " | ".join([each.name, *rows[-1]]), "|", flush=True)
    sys.exit(any(row[0] == "fails" for row in rows))
