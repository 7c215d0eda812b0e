# needs: numpy cupy
"""CuPy sorting, which runs Thrust kernels that were built into the package."""

import cupy as cp
import numpy as np
from _check import finish, reals, rng, same

x, k = reals(20011), rng.integers(-200, 200, 9001)
dx, dk = cp.asarray(x), cp.asarray(k)
same("sort", cp.sort(dx), np.sort(x))
same("argsort", cp.argsort(dk), np.argsort(k, kind="stable"))
same("sort of rows", cp.sort(dx[:6000].reshape(20, 300)), np.sort(x[:6000].reshape(20, 300)))
same("lexsort", cp.lexsort(dk[:4000].reshape(2, -1)), np.lexsort(k[:4000].reshape(2, -1)))
same("unique", cp.unique(dk), np.unique(k))
same("searchsorted", cp.searchsorted(cp.sort(dx), dx[:100]), np.searchsorted(np.sort(x), x[:100]))
finish()
