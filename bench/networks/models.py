"""The networks of the benchmark. Their weights are random, which makes no difference to speed."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torchvision
from architectures import ESRGAN, UNet
from torch import Tensor, nn


class Part(nn.Module):
    """A model with one tensor for its result, which every contender can give."""

    def __init__(self, model: nn.Module, call: Callable[[Any, Tensor], Tensor]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, x: Tensor) -> Tensor:
        return self.call(self.model, x)


def _joined(tensors: Any) -> Tensor:
    return torch.cat([y.flatten(1) for y in tensors], 1)


def _calibrated(model: nn.Module, shape: tuple[int, ...]) -> nn.Module:
    """One batch sets its running statistics, which keeps its values far from overflow and from
    subnormal numbers. Weights that start at zero would hide the errors of earlier layers."""
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if not name.endswith("bias") and weight.abs().max() < 1e-3:
                weight.normal_(0, 0.05) if weight.squeeze().dim() > 1 else weight.fill_(0.25)
        model.eval()
        for norm in norms:
            norm.train().momentum = 1
        if norms:
            model(torch.randn(2, *shape))
    for norm in norms:
        norm.momentum = 0.1
    return model.eval()


def _yolo(name: str) -> nn.Module:
    os.environ["YOLO_OFFLINE"] = "true"  # or it calls home
    from ultralytics.nn.tasks import DetectionModel

    model = _calibrated(DetectionModel(f"{name}.yaml", verbose=False), (3, 320, 320))
    return Part(model.fuse(verbose=False), lambda model, x: model(x)[0])


def _timm(name: str) -> nn.Module:
    import timm

    return timm.create_model(name)


def _vae_decoder() -> nn.Module:
    from diffusers.models.autoencoders.vae import Decoder

    return Decoder(4, 3, ("UpDecoderBlock2D",) * 4, (128, 256, 512, 512), layers_per_block=2)


def _nnunet() -> nn.Module:
    vars(torch.jit).setdefault("interface", lambda cls: cls)  # which MONAI 1.6 still asks for
    from monai.networks.nets import DynUNet

    return DynUNet(3, 1, 3, [3] * 5, [1, 2, 2, 2, 2], [2] * 4, [32, 64, 128, 256, 320])


def _hifigan() -> nn.Module:
    import transformers

    return transformers.SpeechT5HifiGan(transformers.SpeechT5HifiGanConfig())


def _segmenter(name: str) -> nn.Module:
    model = torchvision.models.get_model(name, weights_backbone=None)
    return Part(model, lambda model, x: model(x)["out"])


def _detector(name: str) -> nn.Module:
    """Its backbone and its dense head, without the choice of boxes."""

    def call(parts: Any, x: Tensor) -> Tensor:
        results = parts[1](list(parts[0](x).values()))
        return _joined(results.values() if isinstance(results, dict) else results[0] + results[1])

    model = torchvision.models.get_model(name, weights_backbone=None)
    head = model.rpn.head if hasattr(model, "rpn") else model.head
    return Part(nn.ModuleList([model.backbone, head]), call)


class Network(NamedTuple):
    title: str
    build: Callable[[], nn.Module]
    shape: tuple[int, ...] = (3, 224, 224)
    """Of one input."""


def _classifier(name: str, title: str = "") -> Network:
    """One of torchvision's, or one of timm's as timm/NAME."""
    if name.startswith("timm/"):
        return Network(title or name, lambda: _timm(name.removeprefix("timm/")))
    return Network(title or name, lambda: torchvision.models.get_model(name))


def _at_320(build: Callable[[str], nn.Module], name: str, title: str = "") -> Network:
    return Network(title or name, lambda: build(name), (3, 320, 320))


CLASSIC = {
    "vgg16": _classifier("vgg16", "VGG-16"),
    "unet": Network("U-Net", UNet),
    "resnet18": _classifier("resnet18", "ResNet-18"),
    "resnet50": _classifier("resnet50", "ResNet-50"),
    "mobilenet_v2": _classifier("mobilenet_v2", "MobileNetV2"),
}

CURRENT = {
    "yolo11n": Network("YOLO11n", lambda: _yolo("yolo11n"), (3, 640, 640)),
    "yolov8s": Network("YOLOv8s", lambda: _yolo("yolov8s"), (3, 640, 640)),
    "efficientnet_b0": _classifier("efficientnet_b0", "EfficientNet-B0"),
    "mobilenet_v3_large": _classifier("mobilenet_v3_large", "MobileNetV3-Large"),
    "convnext_tiny": _classifier("convnext_tiny", "ConvNeXt-T"),
    "vit_s16": _classifier("timm/vit_small_patch16_224", "ViT-S/16"),
    "esrgan": Network("ESRGAN", ESRGAN, (3, 64, 64)),
    "vae_decoder": Network("Stable Diffusion's VAE decoder", _vae_decoder, (4, 16, 16)),
    "deeplabv3": _at_320(_segmenter, "deeplabv3_resnet50", "DeepLabV3 ResNet-50"),
    "nnunet": Network("nnU-Net", _nnunet, (1, 64, 64, 64)),
    "hifigan": Network("HiFi-GAN", _hifigan, (100, 80)),
}

_TORCHVISIONS = (
    *("densenet121", "efficientnet_v2_s", "googlenet", "mnasnet1_0", "mobilenet_v3_small"),
    *("regnet_x_800mf", "regnet_y_800mf", "resnet34", "resnext50_32x4d", "shufflenet_v2_x1_0"),
    *("squeezenet1_1", "swin_t"),
)
_TIMMS = (
    *("convnextv2_atto", "cspresnet50", "deit_tiny_patch16_224", "dla34", "dpn68", "eca_nfnet_l0"),
    *("ecaresnet26t", "edgenext_xx_small", "efficientformerv2_s0", "efficientvit_b0"),
    *("ese_vovnet19b_dw", "fastvit_t8", "ghostnet_100", "hgnetv2_b0", "inception_v3", "lcnet_100"),
    *("levit_128s", "mixnet_s", "mobilenetv4_conv_small", "mobileone_s1", "mobilevit_xxs"),
    *("poolformer_s12", "pvt_v2_b0", "repvgg_a0", "resnest14d", "rexnet_100"),
    *("tf_efficientnet_lite0", "xception41"),
)
_SEGMENTERS = "lraspp_mobilenet_v3_large", "deeplabv3_mobilenet_v3_large"
_DETECTORS = (
    "ssdlite320_mobilenet_v3_large",
    "fasterrcnn_mobilenet_v3_large_fpn",
    "fcos_resnet50_fpn",
)

SWEEP = {
    **{name: _classifier(name) for name in (*_TORCHVISIONS, *(f"timm/{x}" for x in _TIMMS))},
    **{name: _at_320(_segmenter, name) for name in _SEGMENTERS},
    **{name: _at_320(_detector, name) for name in _DETECTORS},
}

SETS = {"classic": CLASSIC, "current": CURRENT, "sweep": SWEEP}


def find(name: str) -> Network:
    return (CLASSIC | CURRENT | SWEEP).get(name) or _classifier(name)


def create(name: str) -> nn.Module:
    torch.manual_seed(0)
    network = find(name)
    return _calibrated(network.build(), network.shape)


def example(name: str, batch: int) -> Tensor:
    return torch.randn(batch, *find(name).shape)
