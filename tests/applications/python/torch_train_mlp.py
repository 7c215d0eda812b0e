# needs: numpy torch
"""A few Adam steps on a tiny perceptron: cuBLAS, cuBLASLt, autograd and the multi-tensor kernels."""

import torch
from _check import finish, reals
from _training import train_on_both
from torch import nn

torch.manual_seed(0)
inputs = torch.from_numpy(reals(64, 20))
model = nn.Sequential(nn.Linear(20, 32), nn.LayerNorm(32), nn.GELU(), nn.Linear(32, 16), nn.Tanh(), nn.Linear(16, 4))
train_on_both(model, lambda p: torch.optim.Adam(p, lr=0.01, eps=1e-4), inputs, inputs[:, :4].argmax(1), 5, 1e-4)
finish()
