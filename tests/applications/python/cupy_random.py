# needs: numpy cupy
"""CuPy's random numbers: the module functions (cuRAND's host API) and Generator (prebuilt kernels)."""

import cupy as cp
import numpy as np
from _check import expect, finish, near, same

N = 20000


def distributed_like(what, sample, reference):
    """A two-sample Kolmogorov-Smirnov test, which a correct sample fails less than once in a million."""
    sample, reference = np.sort(sample.get()), np.sort(reference)
    points = np.concatenate([sample, reference])
    gap = np.abs(np.searchsorted(sample, points, "right") - np.searchsorted(reference, points, "right")).max() / N
    expect(what, sample.size == N and gap < 0.028, f"is {gap:.3f} away from its distribution")


host = np.random.default_rng(5)
cp.random.seed(7)
first = cp.random.rand(N)
distributed_like("rand", first, host.random(N))
distributed_like("normal", cp.random.normal(3, 2, N, dtype=np.float32), host.normal(3, 2, N))
distributed_like("randint", cp.random.randint(0, 10, N), host.integers(0, 10, N))
distributed_like("gamma", cp.random.gamma(2.5, 1, N), host.gamma(2.5, 1, N))
near("neighbours are independent", np.corrcoef(first.get()[1:], first.get()[:-1])[0, 1], 0, 0.04)
cp.random.seed(7)
same("the same seed again", cp.random.rand(N), first)
cp.random.seed(8)
expect("another seed", not np.array_equal(cp.random.rand(N).get(), first.get()))

generator = cp.random.Generator(cp.random.XORWOW(11, size=1024))
distributed_like("Generator.random", generator.random(N), host.random(N))
distributed_like("Generator.standard_normal", generator.standard_normal(N), host.standard_normal(N))
distributed_like("Generator.poisson", generator.poisson(4, N), host.poisson(4, N))
finish()
