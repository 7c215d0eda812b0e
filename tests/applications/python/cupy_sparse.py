# needs: numpy cupy
"""CuPy's sparse matrices through cuSPARSE: products, sums and changes of format."""

import cupy as cp
import numpy as np
from _check import finish, near, reals, rng, same
from cupyx.scipy import sparse


def random_matrix(rows, columns):
    """The same matrix as a dense NumPy array and in CSR form on the device."""
    dense = reals(rows, columns, dtype=np.float64) * (rng.random((rows, columns)) < 0.08)
    row, column = np.nonzero(dense)
    starts = np.searchsorted(row, np.arange(rows + 1))
    parts = cp.asarray(dense[row, column]), cp.asarray(column.astype(np.int32)), cp.asarray(starts.astype(np.int32))
    return dense, sparse.csr_matrix(parts, shape=dense.shape)


(a, sa), (b, sb), (c, sc) = random_matrix(90, 70), random_matrix(90, 70), random_matrix(70, 40)
v, m = reals(70, dtype=np.float64), reals(90, 9, dtype=np.float64)
same("toarray", sa.toarray(), a)
near("matrix by vector", sa @ cp.asarray(v), a @ v, 1e-13)
near("transpose by dense matrix", sa.T @ cp.asarray(m), a.T @ m, 1e-13)
near("sparse by sparse", (sa @ sc).toarray(), a @ c, 1e-13)
near("sum", (sa + sb).toarray(), a + b, 1e-13)
same("to CSC", sa.tocsc().data, a.T[a.T != 0])
same("to COO", sa.tocoo().row, np.nonzero(a)[0])
finish()
