# needs: numpy cupy
"""CuPy reductions and scans. Whole-array ones use prebuilt CUB kernels unless CUPY_ACCELERATORS is empty."""

import cupy as cp
import numpy as np
from _check import finish, near, reals, rng, same

x = reals(12, 45, 70)
dx, wide = cp.asarray(x), x.astype(np.float64)
for axis in None, 0, 2, (0, 2):
    near(f"sum over {axis}", dx.sum(axis), wide.sum(axis), 1e-4)
    same(f"max over {axis}", dx.max(axis), x.max(axis))
same("argmin", dx.argmin(), x.argmin())
same("argmax over 1", dx.argmax(1), x.argmax(1))
near("mean", dx.mean(1), wide.mean(1))
near("variance", dx.var(2), wide.var(2))
same("any", (dx > 0.98).any(2), (x > 0.98).any(2))

k = rng.integers(0, 50, 30011)
dk = cp.asarray(k)
same("cumsum", dk.cumsum(), k.cumsum())
near("cumsum over 1", dx.cumsum(1), wide.cumsum(1))
same("bincount", cp.bincount(dk), np.bincount(k))
same("selection by mask", dk[dk > 40], k[k > 40])

norm = cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "row_norm")
near("ReductionKernel", norm(dx, axis=1), np.linalg.norm(wide, axis=1))
finish()
