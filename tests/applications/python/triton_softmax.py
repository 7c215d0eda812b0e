# needs: numpy torch triton
"""Row softmax in Triton: reductions within and across warps. None of PyTorch's kernels run."""

import numpy as np
import torch
import triton
import triton.language as tl
from _check import finish, near, reals


@triton.jit
def softmax(scores, out, winners, length, WIDTH: tl.constexpr):
    column = tl.arange(0, WIDTH)
    index = tl.program_id(0) * length + column
    row = tl.load(scores + index, column < length, other=float("-inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(out + index, weights / tl.sum(weights, 0), column < length)
    tl.store(winners + tl.program_id(0), tl.argmax(row, 0))


for dtype, length, warps in (np.float32, 781, 4), (np.float32, 20, 1), (np.float16, 2048, 8):
    x = reals(13, length, dtype=dtype, low=-6, high=6)
    out = torch.empty(x.shape, dtype=torch.float32, device="cuda")
    winners = torch.empty(13, dtype=torch.int32, device="cuda")
    softmax[(13,)](torch.from_numpy(x).cuda(), out, winners, length, triton.next_power_of_2(length), num_warps=warps)
    weights = np.exp(x.astype(np.float64))
    near(f"rows of {length}", out.cpu() * length, weights / weights.mean(1, keepdims=True))
    near(f"argmax of {length}", winners, x.argmax(1), 0)
finish()
