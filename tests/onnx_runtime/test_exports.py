"""Models from both of PyTorch's exporters: what they spell out in pieces must run as one step."""

import warnings

import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from torch import nn

from heddle.onnxruntime import report
from onnx_graphs import assert_close, heddle_session, left_out


class Hybrid(nn.Module):
    """A block each of MobileNet, a U-Net and a vision transformer."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.Hardswish())
        self.depthwise = nn.Sequential(nn.Conv2d(16, 16, 5, padding=2, groups=16), nn.SiLU())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 16, 1), nn.Hardsigmoid())
        self.merge = nn.Sequential(nn.Conv2d(32, 32, 3, padding=1), nn.GroupNorm(4, 32))
        self.embed, self.norm, self.project = nn.Linear(32, 32), nn.LayerNorm(32), nn.Linear(32, 96)
        self.head = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 10))

    def forward(self, x):
        x = self.stem(x)
        low = self.depthwise(F.max_pool2d(x, 2))
        x = self.merge(torch.cat([x, F.interpolate(low * self.gate(low), scale_factor=2.0)], 1))
        tokens = self.embed(x.flatten(2).transpose(1, 2))
        batch, length, width = tokens.shape
        heads = self.project(self.norm(tokens)).reshape(batch, length, 3, 4, width // 4)
        mixed = F.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4).unbind(0))
        return self.head(tokens + mixed.transpose(1, 2).reshape(batch, length, width)).mean(1)


@pytest.mark.parametrize(("dynamo", "opset"), [(False, 14), (False, 20), (True, 18), (True, 23)])
def test_an_export(dynamo, opset, tmp_path):
    torch.manual_seed(0)
    model, path = Hybrid().eval(), str(tmp_path / "model.onnx")
    if dynamo:
        sizes = {"dynamic_shapes": [{0: torch.export.Dim.DYNAMIC}]}
    else:
        sizes = {"dynamic_axes": {"x": {0: "batch", 2: "height", 3: "width"}}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example = (torch.randn(2, 3, 16, 24),)
        torch.onnx.export(
            model, example, path, input_names=["x"], opset_version=opset, dynamo=dynamo, **sizes
        )

    session = heddle_session(path)
    assert not left_out(session)
    for x in torch.randn(1, 3, 16, 24), torch.randn((3, 3, 16, 24) if dynamo else (3, 3, 32, 20)):
        assert_close(session.run(None, {"x": x.numpy()}), [model(x).detach().numpy()])

    summary = report(session)
    operations = {node.name: node.operation for node in summary.nodes}
    alone = {operations[step.node] for step in summary.steps if step.node in operations}
    assert not alone & {"Erf", "Sigmoid", "HardSigmoid", "HardSwish", "Pow", "Sqrt", "Gelu"}
    assert {"attention", "layer_norm", "group_norm"} <= {step.algorithm for step in summary.steps}
