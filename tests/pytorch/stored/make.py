"""Wrote dbf7409.pt, with the package of that commit. The file must never be made anew."""

from pathlib import Path

import torch
from torch import nn

import heddle

torch.manual_seed(0)
layers = nn.Conv2d(4, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 2, 1)
model = heddle.torch.SyncBatchNorm.convert_sync_batchnorm(nn.Sequential(nn.Sequential(*layers)))
model = heddle.torch.optimize(model)
conv = heddle.Conv2d(torch.randn(3, 4, 3, 3).numpy(), padding=1, post_ops=["relu"])
x = torch.randn(2, 4, 9, 9)
with torch.no_grad():
    model(x + 1)
    stored = {"model": model.eval(), "conv": conv, "x": x, "y": model(x), "conv_y": conv(x)}
torch.save(stored, Path(__file__).with_name("dbf7409.pt"))
