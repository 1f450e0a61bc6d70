"""Unmodified models of torchvision, timm and transformers, against eager."""

import pytest
import skimage.data
import timm
import torch
import transformers
from PIL import Image
from torchvision import models

import heddle
from twins import assert_matches, assert_same, is_on_heddle, rows_of, runs_whole, twins

NO_BACKBONE = {"weights_backbone": None}
SMALL = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 100}


def vit():
    model = models.VisionTransformer(64, 16, 2, 4, 64, 128)
    torch.nn.init.normal_(model.heads.head.weight)  # it starts as zeros
    return model


IMAGE_MODELS = {
    "resnet18": models.resnet18,
    "resnext": lambda: models.ResNet(
        models.resnet.Bottleneck, [1] * 4, groups=8, width_per_group=4
    ),
    "vgg": lambda: models.vgg.make_layers([16, "M", 32, "M", 64, 64, "M"], batch_norm=True),
    "densenet": lambda: models.DenseNet(12, (3, 3, 3, 3), 24),
    "squeezenet": models.squeezenet1_1,
    "googlenet": lambda: models.googlenet(init_weights=False, aux_logits=False),
    "mobilenet_v2": models.mobilenet_v2,
    "mobilenet_v3": models.mobilenet_v3_small,
    "shufflenet": models.shufflenet_v2_x0_5,
    "mnasnet": models.mnasnet0_5,
    "regnet_y": models.regnet_y_400mf,
    "vit": vit,
    "swin": lambda: models.SwinTransformer([4, 4], 24, [2, 2], [2, 4], [4, 4]),
    "lraspp": lambda: models.segmentation.lraspp_mobilenet_v3_large(**NO_BACKBONE),
    "deeplab": lambda: models.segmentation.deeplabv3_mobilenet_v3_large(**NO_BACKBONE),
    **{
        name: lambda name=name: timm.create_model(name)
        for name in (
            "tf_efficientnet_lite0",
            "convnext_atto",
            "test_nfnet",
            "ghostnet_050",
            "mobilevit_xxs",
        )
    },
    "timm features": lambda: timm.create_model("test_resnet", features_only=True),
    "transformers resnet": lambda: transformers.ResNetModel(
        transformers.ResNetConfig(hidden_sizes=[16, 32], depths=[1, 1], embedding_size=16)
    ),
}


@pytest.mark.parametrize("name", IMAGE_MODELS)
def test_image_model(name):
    eager, fast = twins(IMAGE_MODELS[name]().eval())
    assert_matches(eager, fast, torch.randn(2, 3, 64, 64))
    assert len(fast.forward.last.segments) == 1
    assert_matches(eager, fast, torch.randn(1, 3, 64, 64 if name == "vit" else 96))
    assert is_on_heddle(fast, "conv2d")
    assert runs_whole(fast) != (name == "tf_efficientnet_lite0")  # whose sizes are tangled


def test_detection():
    create = models.detection.fasterrcnn_mobilenet_v3_large_320_fpn
    settings = {"min_size": 96, "max_size": 128, "rpn_post_nms_top_n_test": 20}
    eager, fast = twins(create(**NO_BACKBONE, **settings, num_classes=3).eval())
    for size in 100, 80:
        images = [torch.rand(3, size, 120)]
        assert len(eager(images)[0]["boxes"])
        assert_matches(eager, fast, images)
    assert is_on_heddle(fast, "conv2d")


@pytest.mark.parametrize("kind", ["bert", "llama"])
def test_language_model(kind):
    config = transformers.AutoConfig.for_model(kind, **SMALL, intermediate_size=8192)
    config.use_cache = False
    eager, fast = twins(transformers.AutoModel.from_config(config).eval())
    for length in 12, 7:
        tokens = torch.randint(100, (2, length))
        assert_matches(
            eager, fast, tokens, attention_mask=(tokens > 10) | (torch.arange(length) == 0)
        )
    assert "heddle" in {row.runs_on for row in rows_of(fast, "linear")}
    assert kind == "llama" or is_on_heddle(fast, "layer_norm")  # which spells its norms out


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_pretrained_resnet_on_photographs(name):
    model = timm.create_model(f"hf-hub:timm/{name}.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    photos = skimage.data.chelsea(), skimage.data.coffee(), skimage.data.astronaut()
    x = torch.stack([transform(Image.fromarray(photo)) for photo in photos])
    with torch.inference_mode():
        expected = model(x)
        heddle.torch.optimize(model)
        for logits in model(x), torch.cat([model(image[None]) for image in x]):
            assert_same(logits.topk(5).indices, expected.topk(5).indices)
            assert (logits - expected).abs().max() <= 1e-4
    assert {row.runs_on for row in rows_of(model)} == {"heddle"}


def test_pretrained_vision_transformer_on_photographs():
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small").eval()
    del model.encoder.layer[4:]
    eager, fast = twins(model)
    for photo in skimage.data.chelsea()[:280, :420:2], skimage.data.astronaut()[::4, ::4]:
        x = torch.from_numpy(photo.copy()).permute(2, 0, 1)[None].contiguous() / 64 - 2
        with torch.no_grad():
            assert_same(fast(x).last_hidden_state, eager(x).last_hidden_state)
    assert is_on_heddle(fast, "conv2d", "linear", "layer_norm", "scaled_dot_product_attention")


def test_conversion_refuses_a_batch_norm_that_does_more():
    with pytest.raises(TypeError, match="BatchNormAct2d does more"):
        heddle.torch.SyncBatchNorm.convert_sync_batchnorm(timm.layers.BatchNormAct2d(4))
