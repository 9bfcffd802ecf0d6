"""What a call on PyTorch's tensors owes to its allocator, its streams and autograd."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._native import Error


def allocate(size: int, like: Tensor) -> tuple[Tensor, int]:
    """In deterministic mode `torch.empty` would fill it, on a stream that the call may not wait for."""
    buffer = torch.empty(0, dtype=torch.uint8, device=like.device).set_(torch.UntypedStorage(size, device=like.device))
    return buffer, buffer.data_ptr()


def view(buffer: Tensor, dtype: str, offset: int, sizes: Sequence[int], strides: Sequence[int]) -> Tensor:
    """A tensor of its own on the same storage, which PyTorch's allocator knows."""
    return buffer.new_empty(0, dtype=getattr(torch, dtype)).set_(buffer.untyped_storage(), offset, sizes, strides)


def get_foreign_stream(handle: int, array: Tensor) -> Any:
    """None if it is the current one. DLPack calls the legacy default stream 1."""
    if (handle or 1) == (torch.cuda.current_stream(array.device).cuda_stream or 1):
        return None
    return torch.cuda.ExternalStream(handle, array.device) if handle > 1 else torch.cuda.default_stream(array.device)


def note_use(array: Tensor, handle: int) -> None:
    if (stream := get_foreign_stream(handle, array)) is not None:
        array.record_stream(stream)


def await_results(array: Tensor, handle: int) -> None:
    if (stream := get_foreign_stream(handle, array)) is not None:
        torch.cuda.current_stream(array.device).wait_stream(stream)


class NoGradient(torch.autograd.Function):  # type: ignore[misc]
    """Makes `target` depend on `sources`, by a step that autograd cannot take back."""

    @staticmethod
    def forward(context: Any, name: str, target: Tensor, *sources: Tensor) -> Tensor:
        context.function = name
        context.mark_dirty(target)
        return target

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> None:
        raise Error(f"@{context.function} has no gradient; detach its arguments, or call it in a "
                    "torch.autograd.Function whose backward you write")


def is_parameter(tensor: Tensor) -> bool:
    """Whether it is a leaf that needs a gradient, or a view of one. Autograd keeps no history of those."""
    base = tensor if tensor._base is None else tensor._base
    return bool(base.is_leaf and base.requires_grad)


def guard_gradient(name: str, sources: Sequence[Tensor], outputs: Sequence[Any]) -> None:
    if not torch.is_grad_enabled():
        return
    # One node between the two sides keeps the graph linear in their sizes.
    link = NoGradient.apply(name, torch.empty(0), *sources)
    for output in outputs:
        if isinstance(output, Tensor) and (output.is_floating_point() or output.is_complex()):
            if not is_parameter(output):
                NoGradient.apply(name, output, link)
