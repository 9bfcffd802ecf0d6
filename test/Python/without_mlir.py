import sys
from pathlib import Path

import laneflow
import numpy as np

x, y = np.arange(1 << 20, dtype="f"), np.ones(1 << 20, "f")
laneflow.load(sys.argv[1]).saxpy(2, x, y)
np.testing.assert_array_equal(y, 2 * x + 1)
assert "libMLIR" not in Path("/proc/self/maps").read_text()
