"""Runs spirv-val on each SPIR-V object in an MLIR file."""

import os
import re
import subprocess
import sys
from pathlib import Path

objects = re.findall(rb'"(\\03\\02#\\07[^"]*)"', Path(sys.argv[1]).read_bytes())
for text in objects:
    binary = re.sub(rb"\\(\\|..)", lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]), text)
    subprocess.run([os.environ["SPIRV_VAL"], "-"], input=binary, check=True)
print(len(objects), "valid")
