"""What is particular to convolution on tensor cores: where it is chosen, and how it rounds."""

import pytest
import torch
from torch.nn import functional

import heddle
from devices import needs_gpu

PASSES = "forward", "backward-data", "backward-weights"
LAYERS = {  # the shapes of x and the weight, the settings, and the algorithm that suits them
    "ResNeXt": ((128, 512, 14, 14), (512, 16, 3, 3), {"padding": 1, "groups": 32}, "sliding"),
    "RegNet": ((128, 216, 28, 28), (216, 24, 3, 3), {"padding": 1, "groups": 9}, "sliding"),
    "stride": ((128, 256, 56, 56), (256, 8, 3, 3), {"stride": 2, "groups": 32}, "gemm"),
    "dilation": ((16, 256, 129, 129), (256, 8, 3, 3), {"dilation": 36, "groups": 32}, "gemm"),
    "first": ((128, 3, 224, 224), (64, 3, 7, 7), {"padding": 3, "stride": 2}, "gemm"),
    "last": ((8, 320, 64, 64), (4, 320, 3, 3), {"padding": 1}, "gemm"),
    "RepLKNet": ((128, 256, 28, 28), (256, 1, 31, 31), {"padding": 15, "groups": 256}, "banded"),
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("pass_", PASSES)
def test_layers_get_the_algorithm_that_is_made_for_them(name, pass_):
    x_shape, weight_shape, settings, algorithm = LAYERS[name]
    options = {"layout": "nhwc", "dtype": "bfloat16", "pass_": pass_, "device": "H100"}
    explanation = heddle.conv2d_explain(x_shape, weight_shape, **settings, **options)
    assert explanation.algorithm == f"direct-{algorithm}"


def on_gpu(values):
    return values.cuda().contiguous(memory_format=torch.channels_last)


@needs_gpu
@pytest.mark.parametrize(
    ("algorithm", "weight_shape"), [("direct-gemm", (32, 4, 3, 3)), ("direct-banded", (8, 1, 6, 6))]
)
@pytest.mark.parametrize(("most_x", "most_weight"), [(2**18, 1), (4000, 100), (100, 4000)])
def test_whole_numbers_stay_exact_in_float32(algorithm, weight_shape, most_x, most_weight):
    x = torch.randint(most_x, (2, 8 * weight_shape[1], 20, 20)).double()
    weight = torch.randint(most_weight + 1, weight_shape).double()
    y = heddle.conv2d(on_gpu(x.float()), on_gpu(weight.float()), groups=8, algorithm=algorithm)
    assert torch.equal(y.cpu().double(), functional.conv2d(x, weight, groups=8))


@needs_gpu
@pytest.mark.parametrize(
    ("algorithm", "weight_shape"),
    [
        ("direct-gemm", (64, 8, 3, 3)),
        ("direct-sliding", (64, 8, 3, 3)),
        ("direct-banded", (64, 1, 5, 5)),
    ],
)
def test_long_sums_of_one_sign_do_not_shrink(algorithm, weight_shape):
    """Tensor cores round towards zero. With x of ones, each weight's gradient is the sum of dy."""
    size, groups = 257 - weight_shape[2], 64 // weight_shape[1]
    x = on_gpu(torch.ones(64, 64, 256, 256, device="cuda", dtype=torch.float16))
    dy = on_gpu(torch.rand(64, 64, size, size, device="cuda", dtype=torch.float16))
    dweight, _ = heddle.conv2d_backward_weights(
        x, dy, weight_shape, groups=groups, algorithm=algorithm, float32_gradients=True
    )
    expected = dy.sum((0, 2, 3), dtype=torch.float64).view(-1, 1, 1, 1)
    assert ((dweight - expected).abs() <= 4e-6 * expected).all()
