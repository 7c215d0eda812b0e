# needs: numpy torch triton
"""A blocked product with tl.dot: tensor cores and pipelined copies. None of PyTorch's kernels run."""

import numpy as np
import torch
import triton
import triton.language as tl
from _check import finish, near, reals


@triton.jit
def product(a, b, c, m, n, k, TILE: tl.constexpr, DEPTH: tl.constexpr, PRECISION: tl.constexpr):
    row = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    column = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for base in range(0, k, DEPTH):
        inner = base + tl.arange(0, DEPTH)
        left = tl.load(a + row * k + inner[None, :], (row < m) & (inner[None, :] < k), other=0)
        right = tl.load(b + inner[:, None] * n + column, (inner[:, None] < k) & (column < n), other=0)
        total = tl.dot(left, right, total, input_precision=PRECISION)
    tl.store(c + row * n + column, total, (row < m) & (column < n))


for dtype, precision, (m, n, k), tolerance in [
    (torch.float16, "ieee", (96, 80, 160), 1e-4),
    (torch.bfloat16, "ieee", (70, 45, 83), 1e-4),
    (torch.float32, "tf32", (64, 64, 96), 2e-2),
    (torch.float32, "ieee", (50, 33, 70), 2e-5),
]:
    a, b = torch.from_numpy(reals(m, k)).to(dtype), torch.from_numpy(reals(k, n)).to(dtype)
    c = torch.empty((m, n), dtype=torch.float32, device="cuda")
    product[(triton.cdiv(m, 64), triton.cdiv(n, 64))](a.cuda(), b.cuda(), c, m, n, k, 64, 32, precision, num_stages=3)
    near(f"{dtype}, {precision}", c, np.matmul(a.double().numpy(), b.double().numpy()), tolerance)
finish()
