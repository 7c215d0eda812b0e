"""Shared by the PyTorch training workloads."""

import copy

import torch
from _check import expect, near


def train_on_both(model, make_optimizer, inputs, labels, steps, tolerance):
    """Train one copy of the model on the CPU and one on the GPU; losses and weights must agree."""
    torch.backends.cudnn.allow_tf32 = False
    models, losses = {}, {}
    for device in "cpu", "cuda":
        models[device], losses[device] = copy.deepcopy(model).to(device), []
        optimizer = make_optimizer(models[device].parameters())
        for _ in range(steps):
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(models[device](inputs.to(device)), labels.to(device))
            loss.backward()
            optimizer.step()
            losses[device].append(loss.item())
    near("losses", losses["cuda"], losses["cpu"], tolerance)
    expect("the loss falls", losses["cuda"][-1] < 0.95 * losses["cuda"][0], str(losses["cuda"]))
    for name, value in models["cuda"].state_dict().items():
        expect(f"{name} is on the GPU", value.is_cuda)
        near(name, value, models["cpu"].state_dict()[name], tolerance)
