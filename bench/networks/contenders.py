"""Each contender turns a model and an input into a call that gives the result, in float32."""

import copy
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import heddle

Work = Callable[[], Any]
Contender = Callable[[nn.Module, Tensor, Path], Work]


def _inference(model: Callable[[Tensor], Tensor], x: Tensor) -> Work:
    return torch.no_grad()(lambda: model(x))


def _channels_last(model: nn.Module, x: Tensor) -> tuple[nn.Module, Tensor]:
    last = {"memory_format": torch.channels_last}
    return copy.deepcopy(model).to(**last), x.contiguous(**last)


def optimized(model: nn.Module, x: Tensor, stem: Path) -> Work:
    return _inference(heddle.torch.optimize(copy.deepcopy(model)), x)


def eager(model: nn.Module, x: Tensor, stem: Path) -> Work:
    return _inference(model, x)


def eager_channels_last(model: nn.Module, x: Tensor, stem: Path) -> Work:
    return _inference(*_channels_last(model, x))


def compiled(model: nn.Module, x: Tensor, stem: Path) -> Work:
    torch.compiler.reset()
    model, x = _channels_last(model, x)
    work = _inference(torch.compile(model, dynamic=False), x)
    with torch._inductor.config.patch(freezing=True):
        work()
    return work


def _onnx_file(model: nn.Module, x: Tensor, stem: Path) -> Path:
    path = stem.with_suffix(".onnx")
    if not path.exists():
        torch.onnx.export(model, (x,), path, input_names=["x"], external_data=False, verbose=False)
    return path


def onnx_runtime(model: nn.Module, x: Tensor, stem: Path) -> Work:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(_onnx_file(model, x, stem), options)
    inputs = {"x": x.numpy()}
    return lambda: session.run(None, inputs)[0]


def open_vino(model: nn.Module, x: Tensor, stem: Path) -> Work:
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "ENABLE_HYPER_THREADING": True,
    }
    network = openvino.Core().compile_model(_onnx_file(model, x, stem), "CPU", settings)
    request, inputs = network.create_infer_request(), [x.numpy()]
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


def tencent_ncnn(model: nn.Module, x: Tensor, stem: Path) -> Work:
    """It has no batches, so it takes the images in turn."""
    import ncnn

    stem = stem.with_name(stem.name.rpartition("_")[0] + "_1")
    if not stem.with_suffix(".ncnn.bin").exists():
        command = [Path(sys.executable).with_name("pnnx"), _onnx_file(model, x[:1], stem), "fp16=0"]
        subprocess.run(command, cwd=stem.parent, check=True, capture_output=True)
    net = ncnn.Net()
    net.opt.num_threads = torch.get_num_threads()
    net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_bf16_storage = False
    net.load_param(str(stem.with_suffix(".ncnn.param")))
    net.load_model(str(stem.with_suffix(".ncnn.bin")))

    def run(image: Any) -> Any:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image))
            return np.array(extractor.extract("out0")[1])

    return lambda: [run(image) for image in x.numpy()]


RIVALS: dict[str, Contender] = {
    "eager": eager,
    "eager-nhwc": eager_channels_last,
    "torch.compile": compiled,
    "onnxruntime": onnx_runtime,
}
"""Heddle's figure is against the fastest of these."""

INFERENCE: dict[str, Contender] = {
    "heddle": optimized,
    **RIVALS,
    "openvino": open_vino,
    "ncnn": tencent_ncnn,
}


def _training_step(model: nn.Module, x: Tensor) -> Work:
    """Gives the loss before the step."""
    optimizer = torch.optim.SGD(model.train().parameters(), lr=1e-3, momentum=0.9)

    def step() -> Tensor:
        optimizer.zero_grad()
        y = model(x)
        loss = nn.functional.cross_entropy(y, torch.zeros_like(y[:, 0], dtype=torch.long))
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


TRAINING: dict[str, Contender] = {
    "heddle": lambda model, x, _: _training_step(heddle.torch.optimize(copy.deepcopy(model)), x),
    "eager": lambda model, x, _: _training_step(copy.deepcopy(model), x),
    "eager-nhwc": lambda model, x, _: _training_step(*_channels_last(model, x)),
}
