"""Has the vendor's compiler build programs: `vendors.py SCRATCH TARGET [--OPTION...] FILE...`.

It fails on a spill, on wgmma that ptxas has to repair, on a built-in that the compiler does not define, and
on invalid SPIR-V.
"""

import os
import re
import subprocess
import sys
from pathlib import Path


def run(*command):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    assert result.returncode == 0, f"{' '.join(map(str, command))}\n{result.stdout}"
    return result.stdout


def build_spirv(code, target):
    run(os.environ["SPIRV_VAL"], code)
    binary = code.with_suffix(".bin")
    log = run(os.environ["LANEFLOW_OCLOC"], "compile", "-spirv_input", "-file", code, "-device", target,
              "-output_no_suffix", "-out_dir", binary.parent, "-output", binary.stem)
    assert "spill" not in log, log
    spills = re.findall(r"spill_size: *[1-9]\d*", run("llvm-readelf", "--string-dump=.ze_info", binary))
    assert not spills, spills
    # ocloc succeeds with these, and leaves it to the driver to fail.
    undefined = re.findall(r" UND (?!__INTEL_PATCH_)(\S+)", run("llvm-readelf", "--symbols", "--wide", binary))
    assert not undefined, f"undefined: {undefined}"


def build(scratch, target, source, *options):
    is_nvidia = target.startswith("sm_")
    code = Path(scratch, f"{Path(source).stem}-{target}.{'ptx' if is_nvidia else 'spv'}")
    code.parent.mkdir(parents=True, exist_ok=True)
    run("laneflow", "compile", source, "--target", target, *options, "-o", code)
    if is_nvidia:
        log = run("ptxas", "-arch", target, "--verbose", "--warn-on-spills", "--warning-as-error", code,
                  "-o", code.with_suffix(".cubin"))
        assert not re.search("serialized|is injected", log), log
    else:
        build_spirv(code, target)


if __name__ == "__main__":
    scratch, target, *words = sys.argv[1:]
    options = [word for word in words if word.startswith("--")]
    failures = 0
    for source in (word for word in words if word not in options):
        try:
            build(scratch, target, source, *options)
        except AssertionError as error:
            print(f"{source} for {target}: {error}", file=sys.stderr)
            failures += 1
    sys.exit(failures != 0)
