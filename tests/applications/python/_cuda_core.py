"""Shared by the cuda.core workloads, which differ in what they ask the compiler for."""

import ctypes

import numpy as np
from _check import near, reals
from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, Program, ProgramOptions, launch

SOURCE = """
template <class T> __global__ void smooth(const T* in, T* out, T weight, unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + weight * (in[(i + 1) % n] + in[(i + n - 1) % n]);
}
"""


def run(target, architecture_prefix):
    device = Device()
    device.set_current()
    stream = device.create_stream()
    options = ProgramOptions(std="c++17", arch="{}_{}{}".format(architecture_prefix, *device.compute_capability))
    kernels = {"smooth<float>": np.float32, "smooth<double>": np.float64}
    code = Program(SOURCE, code_type="c++", options=options).compile(target, name_expressions=tuple(kernels))
    for name, dtype in kernels.items():
        x = reals(3001, dtype=dtype)
        pinned = LegacyPinnedMemoryResource().allocate(x.nbytes, stream=stream)
        view = np.frombuffer((ctypes.c_char * x.nbytes).from_address(int(pinned.handle)), dtype)
        view[:] = x
        source, result = device.allocate(x.nbytes, stream=stream), device.allocate(x.nbytes, stream=stream)
        source.copy_from(pinned, stream=stream)
        launch(
            stream,
            LaunchConfig(grid=24, block=128),
            code.get_kernel(name),
            source,
            result,
            dtype(0.25),
            np.uint32(x.size),
        )
        result.copy_to(pinned, stream=stream)
        stream.record().sync()
        near(name, view, x + 0.25 * (np.roll(x, 1) + np.roll(x, -1)), 1e-6)
        for buffer in source, result, pinned:
            buffer.close(stream)
    stream.sync()
    stream.close()
