"""Compiles MLIR for GPUs, and calls it on the arrays of NumPy, PyTorch, JAX and CuPy.

A source is a path, or MLIR as text or bytecode. Options are the driver's flags, as in `tile_sizes=(128, 128, 32)`.
"""

from ._compiler import compile, plans
from ._modules import Module, load, save, trim
from ._native import Array, Error, Function
from ._native import version as __version__
from ._reports import Explanation, check, explain

__all__ = ["Array", "Error", "Explanation", "Function", "Module", "__version__", "check", "compile", "explain", "load",
           "plans", "save", "trim"]
