# needs: numpy torch
"""A few SGD steps on a tiny convolutional network: cuDNN's convolutions and batch normalisation, and pooling."""

import torch
from _check import finish, reals
from _training import train_on_both
from torch import nn

torch.manual_seed(0)
labels = torch.arange(12) % 3
inputs = torch.from_numpy(reals(12, 3, 12, 12))
inputs[torch.arange(12), labels] += 0.5  # the label is the brightest channel
model = nn.Sequential(
    nn.Conv2d(3, 8, 3, padding=1),
    nn.BatchNorm2d(8),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Conv2d(8, 8, 3, stride=2),
    nn.SiLU(),
    nn.Flatten(),
    nn.Linear(32, 3),
)
train_on_both(model, lambda p: torch.optim.SGD(p, lr=0.05, momentum=0.9), inputs, labels, 4, 5e-4)
finish()
