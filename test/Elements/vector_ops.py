"""Vector ops that compute on types which a back end carries in others, against NumPy."""

import numpy as np
from formats import FLOATS, Judge, same_floats, to_array

judge = Judge()
random = np.random.default_rng(0)
for t in judge.rest or ["i4", "f8E4M3FN", "bf16", "f32"]:
    # Sums of these are exact.
    x = random.integers(-1, 2, (32, 4)).astype(float if t in FLOATS else int)
    most = "maximumf" if t in FLOATS else "maxsi"
    if t in FLOATS:
        x[3, 1] = np.nan
    rows, row = f"memref<32x4x{t}>", f"vector<4x{t}>"
    arrays = judge.run(t, f"""func.func @f(%x: {rows}, %y: {rows}) {{
      {judge.loop(32)} {{
        %v = affine.vector_load %x[%i, 0] : {rows}, {row}
        %first = vector.extract %v[0] : {t} from {row}
        %sum = vector.reduction <add>, %v : {row} into {t}
        %most = vector.reduction <{most}>, %v : {row} into {t}
        %dot = vector.contract {{iterator_types = ["reduction"],
            indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>]}}
            %v, %v, %first : {row}, {row} into {t}
        %outer = vector.outerproduct %v, %v : {row}, {row}
        %all = vector.multi_reduction <add>, %outer, %v [0] : vector<4x4x{t}> to {row}
        %last = vector.extract %all[3] : {t} from {row}
        %results = vector.from_elements %sum, %most, %dot, %last : {row}
        affine.vector_store %results, %y[%i, 0] : {rows}, {row}
      }}
      return
    }}""", [to_array(x, t)] * 2)
    expected = [x.sum(1), x.max(1), (x * x).sum(1) + x[:, 0], (x.sum(1) + 1) * x[:, 3]]
    for name, actual, wanted in zip(["sum", most, "dot", "outer"], arrays[1].T if arrays else [], expected):
        judge.expect(f"{name} on {t}", same_floats(actual + 0.0, wanted + 0.0), actual, wanted, x)
judge.finish()
