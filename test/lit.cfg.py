# flake8: noqa: F821
import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, f"{config.source_root}/test")
import each  # noqa: E402

config.name = "Laneflow"
config.test_format = each.Format()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = f"{config.source_root}/test"
config.test_exec_root = f"{config.build_root}/test"

for name in ["CUDA_HOME", "HOME"]:
    if name in os.environ:
        config.environment[name] = os.environ[name]
config.environment["PATH"] = os.pathsep.join(
    [f"{config.build_root}/bin", config.llvm_tools, os.environ["PATH"]]
)

preload = ""
if "-fsanitize=address" in config.flags:
    find = [config.compiler, "-print-file-name=libclang_rt.asan-x86_64.so"]
    preload = subprocess.check_output(find, text=True).strip()
    config.available_features.add("asan")
    config.environment["LANEFLOW_PRELOAD"] = preload
    config.environment["LD_LIBRARY_PATH"] = str(Path(preload).parent)
    # libMLIR is not instrumented, so it never clears the marks that LLVM's inline allocators set.
    # The simulator's fibers end without returning, which would fill the fake stack.
    config.environment["ASAN_OPTIONS"] = (
        "allow_user_poisoning=0:detect_container_overflow=0:detect_stack_use_after_return=0"
    )
    config.environment["LSAN_OPTIONS"] = f"suppressions={config.test_source_root}/leaks.supp:print_suppressions=0"
    config.environment["UBSAN_OPTIONS"] = "print_stacktrace=1"

cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
pocl = Path(os.environ.get("LANEFLOW_POCL", cache / "laneflow/pocl"))
validator = pocl / "bin/spirv-val"
config.environment["SPIRV_VAL"] = str(validator) if validator.exists() else f"{config.test_source_root}/old_spirv_val.py"
ocloc = Path(os.environ.get("LANEFLOW_OCLOC", cache / "laneflow/ocloc/ocloc"))
config.environment["LANEFLOW_OCLOC"] = str(ocloc)
python = Path(os.environ.get("LANEFLOW_PYTHON_ENV", cache / "laneflow/python"))
tsan = subprocess.run([config.compiler, "-print-file-name=libclang_rt.tsan-x86_64.a"], capture_output=True, text=True)
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"

config.substitutions += [
    ("%root", config.source_root),
    ("%preload", f"env LD_PRELOAD={preload}"),
    ("%cmake", f"cmake -G Ninja -DCMAKE_CXX_COMPILER={config.compiler} '-DCMAKE_CXX_FLAGS={config.flags}'"),
    ("%cxx", f"{config.compiler} -std=c++17 -isystem {config.llvm_includes}"),
    ("%clang", f"{config.compiler} --driver-mode=gcc"),
    ("%install-wheel", f"{config.test_source_root}/Python/install-wheel.sh {python}/bin/python {config.build_root}"),
    ("%package", f"env LANEFLOW_CACHE=%t.cache PYTHONPATH={config.build_root}/python:{config.source_root}/bench"),
    ("%build", config.build_root),
    ("%inputs", f"{config.test_source_root}/Inputs"),
    ("%mlir-includes", config.llvm_includes),
    ("%mock", f"env LD_LIBRARY_PATH={config.test_exec_root}/mock:$LD_LIBRARY_PATH"),
    ("%plugin", f"{config.build_root}/lib/LaneflowPlugin.so"),
    # Debian's interpreter is the one that has python3-numpy.
    ("%python", "/usr/bin/python3"),
    ("%spirv-val", config.environment["SPIRV_VAL"]),
    ("%spirv-dis", str(pocl / "bin/spirv-dis")),
    ("%vendor", f"/usr/bin/python3 {config.test_source_root}/vendors.py %t"),
    ("%pocl", f"env OCL_ICD_VENDORS={pocl}/etc/OpenCL/vendors POCL_CACHE_DIR={config.test_exec_root}/pocl"),
]

for feature, present, remedy in [
    ("ptxas", shutil.which("ptxas"), "install the CUDA toolkit"),
    ("ocloc", ocloc.exists(), ".ci/run fetches it"),
    # The runtime loads the driver with RTLD_DEEPBIND, which ASan refuses.
    ("pocl", (pocl / "etc/OpenCL/vendors/pocl.icd").exists() and not preload, ".ci/run installs it; not under ASan"),
    ("tsan", os.path.isabs(tsan.stdout) and not preload, ".ci/run installs it; not under ASan"),
    # An interpreter cannot load the simulator without ASan's runtime.
    ("package", any(Path(config.build_root).glob("python/laneflow/_native.*.so")) and not preload,
     "set LANEFLOW_PYTHON; not under ASan"),
    ("frameworks", (python / "bin/python").exists() and not preload, ".ci/run installs them; not under ASan"),
    ("gpu", Path("/dev/nvidiactl").exists(), "they need an NVIDIA GPU"),
    ("chromium", shutil.which("chromedriver"), ".ci/run installs it"),
    ("long-tests", "long-tests" in lit_config.params, "pass --param long-tests"),
]:
    if present:
        config.available_features.add(feature)
    else:
        lit_config.note(f"tests that need {feature} are skipped; {remedy}")
