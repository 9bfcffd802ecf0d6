"""Writes the results in Markdown."""

from dataclasses import dataclass, field

from .manifest import Row

RIVALS = ["PyTorch", "Triton", "torch.compile"]


@dataclass
class Result:
    """Both by contender. One that has no version of the row is in neither."""

    row: Row
    seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    plan: int = 0


def list_misses(result: Result, bandwidth: float) -> list[str]:
    """The targets are 90% of a copy or of PyTorch's library, and to be ahead of the compilers."""
    row, seconds = result.row, result.seconds
    limits = {name: seconds[name] for name in ("Triton", "torch.compile") if name in seconds}
    if not row.flops:
        limits = {"copy": row.bytes / bandwidth / 0.9, **limits}
    elif "PyTorch" in seconds:
        limits = {"PyTorch": seconds["PyTorch"] / 0.9, **limits}
    return [name for name, limit in limits.items() if seconds["Laneflow"] > limit]


def list_cells(result: Result, bandwidth: float) -> list[str]:
    row, ours = result.row, result.seconds.get("Laneflow")

    def show(name: str) -> str:
        if name not in result.seconds:
            return "fails" if name in result.failures else ""
        speed = f" ({result.seconds[name] / ours:.2f}x)" if ours and name in RIVALS else ""
        return f"{result.seconds[name] * 1e6:,.1f}{speed}"

    if not ours:
        return [row.name, "fails", "", "", *map(show, RIVALS), ""]
    rate = f"{row.flops / ours / 1e12:.0f} TFLOP/s" if row.flops else f"{row.bytes / ours / bandwidth:.0%} of copy"
    return [row.name, show("Laneflow"), list(row.plans.values())[result.plan], rate, *map(show, RIVALS),
            ", ".join(list_misses(result, bandwidth))]


def write(results: list[Result], bandwidth: float, remarks: list[str]) -> str:
    head = ["Row", "Laneflow, µs", "Plan", "Rate", *RIVALS, "Misses"]
    rule = ["---", *["--:"] * (len(head) - 2), "---"]
    lines = [f"| {' | '.join(cells)} |" for cells in [head, rule, *(list_cells(each, bandwidth) for each in results)]]
    legend = f"A copy moves {bandwidth / 1e9:,.0f} GB/s. In brackets, how many times as fast Laneflow is."
    failures = [f"- {result.row.name}, {name}: `{cause.replace('`', '')}`"
                for result in results for name, cause in result.failures.items()]
    return "\n".join([*remarks, legend, "", *lines, "", *failures]).rstrip() + "\n"
