# needs: numpy cupy
"""cuSOLVER's dense factorisations through cupy.linalg, each checked by putting its factors together again."""

import cupy as cp
import numpy as np
from _check import finish, near, reals

for dtype, tolerance in (np.float32, 1e-3), (np.float64, 1e-10):
    n = 40
    a, b = reals(n, n, dtype=dtype), reals(n, 3, dtype=dtype)
    positive = a @ a.T + n * np.eye(n, dtype=dtype)
    name = dtype.__name__

    near(f"{name} solve", a @ cp.linalg.solve(cp.asarray(a), cp.asarray(b)).get(), b, tolerance)
    near(f"{name} cholesky", cp.linalg.cholesky(cp.asarray(positive)), np.linalg.cholesky(positive), tolerance)
    q, r = (factor.get() for factor in cp.linalg.qr(cp.asarray(a)))
    near(f"{name} qr", q @ r, a, tolerance)
    values, vectors = (factor.get() for factor in cp.linalg.eigh(cp.asarray(positive)))
    near(f"{name} eigh", vectors * values @ vectors.T, positive, tolerance)
    u, s, vt = (factor.get() for factor in cp.linalg.svd(cp.asarray(a)))
    near(f"{name} svd", u * s @ vt, a, tolerance)
finish()
