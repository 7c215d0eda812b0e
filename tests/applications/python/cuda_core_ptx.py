# needs: numpy cuda.core
"""cuda.core compiling to PTX: templates, pooled and pinned memory, a stream and events."""

from _check import finish
from _cuda_core import run

run("ptx", "compute")
finish()
