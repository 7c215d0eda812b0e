# needs: numpy cuda.core
"""The same as cuda_core_ptx.py, compiling to a cubin as most cuda.core programs do."""

from _check import finish
from _cuda_core import run

run("cubin", "sm")
finish()
