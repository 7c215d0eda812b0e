# needs: numpy cupy
"""CuPy's RawKernel and RawModule: shared memory, templates, constants, streams and a captured graph."""

import cupy as cp
import numpy as np
from _check import expect, finish, near, reals, same

transpose = cp.RawKernel(
    r"""
extern "C" __global__ void transpose(const float* in, float* out, int rows, int columns) {
  extern __shared__ float tile[];
  int x = blockIdx.x * 16, y = blockIdx.y * 16, i = threadIdx.x, j = threadIdx.y;
  if (y + j < rows && x + i < columns) tile[j * 17 + i] = in[(y + j) * columns + x + i];
  __syncthreads();
  if (x + j < columns && y + i < rows) out[(x + j) * rows + y + i] = tile[i * 17 + j];
}""",
    "transpose",
)
x = reals(45, 70)
out = cp.empty((70, 45), np.float32)
transpose((5, 3), (16, 16), (cp.asarray(x), out, np.int32(45), np.int32(70)), shared_mem=16 * 17 * 4)
same("transpose", out, x.T)
expect("attributes", transpose.max_threads_per_block >= 256 and transpose.num_regs > 0)

module = cp.RawModule(
    code=r"""
__constant__ float weights[2];
template <class T> __global__ void affine(T* data) { data[threadIdx.x] = data[threadIdx.x] * weights[0] + weights[1]; }
""",
    name_expressions=["affine<double>"],
)
affine = module.get_function("affine<double>")
cp.ndarray(2, np.float32, module.get_global("weights")).set(np.array([0.5, 3], np.float32))
y = reals(200, dtype=np.float64)
dy = cp.asarray(y)
cp.cuda.Device().synchronize()
with cp.cuda.Stream(non_blocking=True) as stream:
    affine((1,), (200,), (dy,))
    stream.begin_capture()
    affine((1,), (200,), (dy,))
    graph = stream.end_capture()
    graph.launch(stream)
    graph.launch(stream)
    stream.synchronize()
for _ in range(3):
    y = y * 0.5 + 3
near("template, constants and graph", dy, y, 1e-14)
finish()
