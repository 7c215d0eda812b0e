# needs: numpy cupy
"""CuPy ufuncs, broadcasting, casts, indexing and user kernels. All of it is compiled at run time."""

import cupy as cp
import numpy as np
from _check import finish, near, reals, rng, same

for dtype, tolerance in (np.float16, 4e-3), (np.float32, 1e-5), (np.float64, 1e-13):
    x, y = reals(37, 53, dtype=dtype), reals(53, dtype=dtype, low=0.5, high=2)
    dx, dy = cp.asarray(x), cp.asarray(y)
    near(f"arithmetic, {dtype.__name__}", dx * dy + dx / dy, x * y + x / y, tolerance)
    near(
        f"functions, {dtype.__name__}",
        cp.exp(dx) * cp.sin(dy) + cp.sqrt(dy),
        np.exp(x) * np.sin(y) + np.sqrt(y),
        tolerance,
    )

z = (x + 1j * y).astype(np.complex64)
near("complex", cp.exp(cp.asarray(z)) / cp.asarray(z).conj(), np.exp(z) / z.conj())

k = rng.integers(-1000, 1000, (37, 53))
dk = cp.asarray(k)
same("integers", (dk // 7) ^ (dk % 5 << 3), (k // 7) ^ (k % 5 << 3))
same("casts", (dx * 100).astype(np.int8), (x * 100).astype(np.int8))
same("where", cp.where(dk > 0, dx, -dx), np.where(k > 0, x, -x))
same("strided views", dx.T[::-2, 3:20].copy(), x.T[::-2, 3:20])
rows = rng.integers(0, 37, 100)
same("gather", dx[cp.asarray(rows)], x[rows])
same("concatenate", cp.concatenate([dx, dx[:5]]), np.concatenate([x, x[:5]]))
same("arange", cp.arange(5, 5000, 7), np.arange(5, 5000, 7))

distance = cp.ElementwiseKernel("T a, T b", "T c", "c = (a - b) * (a - b)", "distance")
near("ElementwiseKernel", distance(dx, dy), (x - y) ** 2, 1e-13)


@cp.fuse()
def fused(a, b):
    return cp.tanh(a) * b + 1


near("fuse", fused(dx, dy), np.tanh(x) * y + 1, 1e-13)
finish()
