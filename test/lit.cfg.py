# flake8: noqa: F821
import os
import shutil
from pathlib import Path

import lit.formats

config.name = "Laneflow"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = f"{config.source_root}/test"
config.test_exec_root = f"{config.build_root}/test"

for name in ["CUDA_HOME", "HOME", "ASAN_OPTIONS", "UBSAN_OPTIONS"]:
    if name in os.environ:
        config.environment[name] = os.environ[name]
config.environment["PATH"] = os.pathsep.join(
    [f"{config.build_root}/bin", config.llvm_tools, os.environ["PATH"]]
)

cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
pocl = Path(os.environ.get("LANEFLOW_POCL", cache / "laneflow/pocl"))
validator = pocl / "bin/spirv-val"

config.substitutions += [
    ("%root", config.source_root),
    ("%build", config.build_root),
    ("%inputs", f"{config.test_source_root}/Inputs"),
    ("%plugin", f"{config.build_root}/lib/LaneflowPlugin.so"),
    # Debian's interpreter is the one that has python3-numpy.
    ("%python", "/usr/bin/python3"),
    ("%spirv-val", str(validator) if validator.exists() else "spirv-val"),
    ("%pocl", f"env OCL_ICD_VENDORS={pocl}/etc/OpenCL/vendors POCL_CACHE_DIR={config.test_exec_root}/pocl"),
]

for feature, present, remedy in [
    ("ptxas", shutil.which("ptxas"), "install the CUDA toolkit"),
    ("pocl", (pocl / "etc/OpenCL/vendors/pocl.icd").exists(), ".ci/run installs it"),
]:
    if present:
        config.available_features.add(feature)
    else:
        lit_config.note(f"tests that need {feature} are skipped; {remedy}")
