"""Compiles a module to a library, and calls that with NumPy arrays."""

import ctypes
import shutil
import subprocess
import tempfile

import numpy as np

FOLDER = tempfile.TemporaryDirectory()


def describe(array, address=None, offset=0):
    """MLIR's descriptor of an array, or of one like it at another address."""
    base = array.ctypes.data if address is None else address
    fields = [base, base, offset, *array.shape, *(step // array.itemsize for step in array.strides)]
    return (ctypes.c_int64 * len(fields))(*fields)


class Library:
    def __init__(self, source, target, *options, mode=ctypes.RTLD_LOCAL):
        path = tempfile.mkdtemp(dir=FOLDER.name) + "/k.so"
        subprocess.run(["laneflow", "compile", source, "--target", target, "-o", path, *options], check=True)
        self.open(path, mode)

    def open(self, path, mode=ctypes.RTLD_LOCAL):
        self.code = ctypes.CDLL(path, mode)
        self.code.laneflowGetPool.restype = ctypes.c_void_p
        self.code.laneflowTakeError.restype = ctypes.c_char_p
        self.result = None

    def copy(self):
        """The same library, with a runtime that has done nothing yet."""
        other = Library.__new__(Library)
        other.open(shutil.copy(self.code._name, tempfile.mkdtemp(dir=FOLDER.name)))
        return other

    def close(self):
        ctypes.CDLL(None).dlclose(ctypes.c_void_p(self.code._handle))

    def use(self, stream, keeps_results=True):
        self.code.laneflowSetStream(stream)
        self.code.laneflowSetAllocator(ctypes.c_void_p(self.code.laneflowGetPool() if keeps_results else None))

    def call(self, name, *arguments, returns=None):
        """Returns the error, or None."""
        function = self.code["_mlir_ciface_" + name]
        function.restype = returns
        self.result = function(*(describe(each) if isinstance(each, np.ndarray) else each for each in arguments))
        error = self.code.laneflowTakeError()
        return error and error.decode()
