# needs: numpy cupy
"""CuPy's FFTs through cuFFT: complex and real, one to three dimensions, odd and prime sizes."""

import cupy as cp
import numpy as np
from _check import finish, near, reals

for n in 512, 105, 131:
    z = reals(3, n) + 1j * reals(3, n)
    spectrum = cp.fft.fft(cp.asarray(z))
    near(f"fft of {n}", spectrum, np.fft.fft(z.astype(np.complex128)), 1e-4)
    near(f"ifft of {n}", cp.fft.ifft(spectrum), z)

x = reals(6, 20, 27, dtype=np.float64)
dx = cp.asarray(x)
near("rfft", cp.fft.rfft(dx), np.fft.rfft(x), 1e-12)
near("irfft", cp.fft.irfft(cp.fft.rfft(dx), 27), x, 1e-12)
near("fft along the first axis", cp.fft.fft(dx, axis=0), np.fft.fft(x, axis=0), 1e-12)
near("fft2", cp.fft.fft2(dx), np.fft.fft2(x), 1e-12)
near("rfftn", cp.fft.rfftn(dx), np.fft.rfftn(x), 1e-12)
finish()
