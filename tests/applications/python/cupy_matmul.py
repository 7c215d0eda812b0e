# needs: numpy cupy
"""CuPy matrix products, which go to cuBLAS for every type but the integers."""

import cupy as cp
import numpy as np
from _check import finish, near, reals, rng, same


def operand(dtype, *shape):
    values = reals(*shape, dtype=np.float64)
    return (values + 1j * reals(*shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


for dtype, tolerance in (
    (np.float16, 4e-3),
    (np.float32, 2e-5),
    (np.float64, 1e-13),
    (np.complex64, 2e-5),
    (np.complex128, 1e-13),
):
    a, b, v = operand(dtype, 3, 33, 50), operand(dtype, 3, 50, 21), operand(dtype, 50)
    da, db, dv = cp.asarray(a), cp.asarray(b), cp.asarray(v)
    a = a.astype(np.promote_types(dtype, np.float64))
    name = dtype.__name__
    near(f"matrix by matrix, {name}", da[0] @ db[0], a[0] @ b[0], tolerance)
    near(f"transposed, {name}", da[1].T @ da[2], a[1].T @ a[2], tolerance)
    near(f"matrix by vector, {name}", da[0] @ dv, a[0] @ v, tolerance)
    near(f"batched, {name}", da @ db, a @ b, tolerance)
near("einsum", cp.einsum("bij,bjk->ik", da, db), np.einsum("bij,bjk->ik", a, b), 1e-13)

k = rng.integers(-9, 10, (40, 40), dtype=np.int32)
same("integers", cp.asarray(k) @ cp.asarray(k), k @ k)
finish()
