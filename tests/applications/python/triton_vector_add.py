# needs: numpy torch triton
"""A masked elementwise Triton kernel. PyTorch only allocates and copies; none of its kernels run."""

import numpy as np
import torch
import triton
import triton.language as tl
from _check import finish, reals, same


@triton.jit
def add_into(total, addend, count, WIDTH: tl.constexpr):
    index = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    inside = index < count
    tl.store(total + index, tl.load(total + index, inside) + tl.load(addend + index, inside), inside)


# A count that 16 divides gets vector loads and stores. The elements past the count must stay as they were.
for dtype, count in (np.float32, 10007), (np.float32, 4112), (np.float16, 4112), (np.float64, 333):
    x, y = reals(count + 50, dtype=dtype), reals(count + 50, dtype=dtype)
    total = torch.from_numpy(x).cuda()
    add_into[(triton.cdiv(count, 1024),)](total, torch.from_numpy(y).cuda(), count, WIDTH=1024)
    x[:count] += y[:count]
    same(f"{count} of {dtype.__name__}", total, x)
finish()
