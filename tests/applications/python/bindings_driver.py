# needs: numpy cuda.bindings
"""The driver API from cuda-bindings with hand-written PTX. Needs no NVIDIA library but the driver."""

import numpy as np
from _check import expect, finish, near, reals, same
from cuda.bindings import driver as cu

PTX = b"""
.version 8.0
.target sm_86
.address_size 64
.visible .global .align 4 .u32 visited;
.visible .entry axpy(.param .f32 a, .param .u64 x, .param .u64 y, .param .u32 n) {
  .reg .pred %done;
  .reg .u32 %i, %n, %block, %width, %thread;
  .reg .u64 %x, %y;
  .reg .f32 %a, %u, %v;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %i, %block, %width, %thread;
  ld.param.u32 %n, [n];
  setp.ge.u32 %done, %i, %n;
  @%done ret;
  ld.param.f32 %a, [a];
  ld.param.u64 %x, [x];
  ld.param.u64 %y, [y];
  mad.wide.u32 %x, %i, 4, %x;
  mad.wide.u32 %y, %i, 4, %y;
  ld.f32 %u, [%x];
  ld.f32 %v, [%y];
  fma.rn.f32 %v, %a, %u, %v;
  st.f32 [%y], %v;
  red.global.add.u32 [visited], 1;
  ret;
}
\0"""


def call(function, *arguments):
    status, *results = function(*arguments)
    if status != cu.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{function.__name__} gave {status!r}")
    return results[0] if len(results) == 1 else results


call(cu.cuInit, 0)
expect("driver version", call(cu.cuDriverGetVersion) >= 13000)
device = call(cu.cuDeviceGet, 0)
expect("warp size", call(cu.cuDeviceGetAttribute, cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_WARP_SIZE, device) == 32)
expect("no context yet", cu.cuMemAlloc(16)[0] == cu.CUresult.CUDA_ERROR_INVALID_CONTEXT)
call(cu.cuCtxPushCurrent, call(cu.cuDevicePrimaryCtxRetain, device))

module = call(cu.cuModuleLoadData, np.frombuffer(PTX, np.uint8).ctypes.data)
axpy = call(cu.cuModuleGetFunction, module, b"axpy")
expect("unknown kernel", cu.cuModuleGetFunction(module, b"absent")[0] == cu.CUresult.CUDA_ERROR_NOT_FOUND)

n = 5003
x, y = reals(n), np.empty(n, np.float32)
dx, dy = call(cu.cuMemAlloc, x.nbytes), call(cu.cuMemAlloc, y.nbytes)
base, size = call(cu.cuMemGetAddressRange, int(dx) + 100)
expect("address range", int(base) == int(dx) and size == x.nbytes)
stream = call(cu.cuStreamCreate, cu.CUstream_flags.CU_STREAM_NON_BLOCKING.value)
start, stop = call(cu.cuEventCreate, 0), call(cu.cuEventCreate, 0)
values = [
    np.array([2.5], np.float32),
    np.array([int(dx)], np.uint64),
    np.array([int(dy)], np.uint64),
    np.array([n], np.uint32),
]
pointers = np.array([value.ctypes.data for value in values], np.uint64)

call(cu.cuEventRecord, start, stream)
call(cu.cuMemcpyHtoDAsync, dx, x.ctypes.data, x.nbytes, stream)
call(cu.cuMemsetD32Async, dy, int(np.float32(1).view(np.uint32)), n, stream)
for _ in range(2):
    call(cu.cuLaunchKernel, axpy, -(-n // 128), 1, 1, 128, 1, 1, 0, stream, pointers.ctypes.data, 0)
call(cu.cuMemcpyDtoHAsync, y.ctypes.data, dy, y.nbytes, stream)
call(cu.cuEventRecord, stop, stream)
call(cu.cuEventSynchronize, stop)
near("axpy", y, 1 + 5 * x)
expect("elapsed time", call(cu.cuEventElapsedTime, start, stop) > 0)

address, size = call(cu.cuModuleGetGlobal, module, b"visited")
visited = np.zeros(1, np.uint32)
call(cu.cuMemcpyDtoH, visited.ctypes.data, address, size)
same("module variable", visited, [2 * n])

for pointer in dx, dy:
    call(cu.cuMemFree, pointer)
call(cu.cuStreamDestroy, stream)
call(cu.cuModuleUnload, module)
call(cu.cuCtxPopCurrent)
call(cu.cuDevicePrimaryCtxRelease, device)
finish()
