# needs: numpy torch
"""Everyday PyTorch tensor operations, each run on the GPU and on the CPU."""

import torch
import torch.nn.functional as F
from _check import expect, finish, near, reals, rng

x, y = torch.from_numpy(reals(40, 70)), torch.from_numpy(reals(40, 70))
index = torch.from_numpy(rng.integers(0, 40, 100))
operations = {
    "arithmetic": lambda x, y, i: x * y + x / (y.abs() + 1),
    "functions": lambda x, y, i: x.exp() + y.tanh() + F.gelu(x),
    "compiled at run time": lambda x, y, i: torch.special.i1(x),
    "casts": lambda x, y, i: x.half().float() + y.bfloat16().float() + (x * 100).to(torch.int8),
    "reductions": lambda x, y, i: x.sum(0) + y.amax(0) + x.var(0) + y.mean(),
    "argmax": lambda x, y, i: x.argmax(1),
    "cumsum": lambda x, y, i: x.cumsum(1),
    "softmax": lambda x, y, i: x.softmax(1),
    "layer norm": lambda x, y, i: F.layer_norm(x, (70,)),
    "sort": lambda x, y, i: x.flatten().sort().values,
    "topk": lambda x, y, i: x.topk(5).indices,
    "gather": lambda x, y, i: torch.cat([x[i], y.flip(0)]).t().contiguous(),
    "scatter": lambda x, y, i: y.index_add(0, i, x[i]),
    "selection by mask": lambda x, y, i: x[y > 0.5],
    "matmul": lambda x, y, i: x @ y.t(),
    "batched matmul": lambda x, y, i: x.view(4, 10, 70).double() @ y.view(4, 70, 10).double(),
}
on_device = x.cuda(), y.cuda(), index.cuda()
for name, operation in operations.items():
    result = operation(*on_device)
    expect(f"{name} stays on the GPU", result.is_cuda)
    near(name, result, operation(x, y, index), 2e-5)

torch.manual_seed(3)
noise = torch.randn(20000, device="cuda").cpu()
near("randn", [noise.mean().item(), noise.std().item()], [0, 1], 0.03)
finish()
