#!/usr/bin/python3
"""Runs a spirv-val that is older than SPV_INTEL_fp_max_error, on a module without that extension."""

import struct
import subprocess
import sys
from pathlib import Path

EXTENSION, CAPABILITY, DECORATE = 10, 17, 71

module = sys.stdin.buffer.read() if sys.argv[1] == "-" else Path(sys.argv[1]).read_bytes()
kept, at = [module[:20]], 20
while at < len(module):
    opcode, length = struct.unpack_from("<HH", module, at)
    instruction = module[at:at + 4 * max(length, 1)]
    words = struct.unpack(f"<{len(instruction) // 4}I", instruction)
    if not (opcode == EXTENSION and b"SPV_INTEL_fp_max_error" in instruction
            or opcode == CAPABILITY and words[1] == 6169 or opcode == DECORATE and words[2] == 6170):
        kept.append(instruction)
    at += len(instruction)
sys.exit(subprocess.run(["spirv-val", "-"], input=b"".join(kept)).returncode)
