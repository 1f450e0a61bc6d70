"""The networks of the benchmark. Their weights are random, which makes no difference to speed."""

import torch
import torchvision
from torch import Tensor, nn

HEADLINE = ("vgg16", "unet", "resnet18", "resnet50", "mobilenet_v2")
TITLES = dict(
    zip(HEADLINE, ("VGG-16", "U-Net", "ResNet-18", "ResNet-50", "MobileNetV2"), strict=True)
)


def two_convolutions(source: int, channels: int) -> nn.Module:
    layers: list[nn.Module] = []
    for depth in source, channels:
        layers += nn.Conv2d(depth, channels, 3, padding=1), nn.BatchNorm2d(channels), nn.ReLU(True)
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Ronneberger's five levels of 64 to 1024 channels, with today's padding and batch norm."""

    def __init__(self) -> None:
        super().__init__()
        widths = [64, 128, 256, 512, 1024]
        self.down = nn.ModuleList(map(two_convolutions, [3, *widths], widths))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(w, w // 2, 2, 2) for w in widths[:0:-1])
        self.up = nn.ModuleList(two_convolutions(w, w // 2) for w in widths[:0:-1])
        self.pool = nn.MaxPool2d(2)
        self.head = nn.Conv2d(64, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for level, down in enumerate(self.down):
            x = down(self.pool(x) if level else x)
            skips.append(x)
        for grow, up, skip in zip(self.grow, self.up, skips[-2::-1], strict=True):
            x = up(torch.cat([skip, grow(x)], 1))
        return self.head(x)


def create(name: str) -> nn.Module:
    """A U-Net, or one of torchvision's. One batch sets its running statistics, which keeps its
    values far from overflow and from subnormal numbers."""
    torch.manual_seed(0)
    model = UNet() if name == "unet" else torchvision.models.get_model(name)
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1
    with torch.no_grad():
        model(torch.randn(2, 3, 224, 224))
    for norm in norms:
        norm.momentum = 0.1
    return model.eval()
