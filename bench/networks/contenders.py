"""Each contender turns a model and an input into a call that gives the result.

An input of bfloat16 asks for that type: of the whole model in inference, and by autocast in
training. ONNX Runtime's own kernels have no such arithmetic, and stay in float32.
"""

import copy
import functools
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

import heddle

Work = Callable[[], Any]
Contender = Callable[[nn.Module, Tensor, Path], Work]


class _Inference(NamedTuple):
    model: nn.Module
    x: Tensor

    def __call__(self) -> Tensor:
        with torch.no_grad():
            return self.model(self.x)


def _channels_last(model: nn.Module, x: Tensor) -> tuple[nn.Module, Tensor]:
    if x.dim() not in (4, 5):
        return copy.deepcopy(model), x
    last = {"memory_format": torch.channels_last if x.dim() == 4 else torch.channels_last_3d}
    return copy.deepcopy(model).to(**last), x.contiguous(**last)


def optimized(model: nn.Module, x: Tensor, stem: Path) -> Work:
    return _Inference(heddle.torch.optimize(copy.deepcopy(model)), x)


def eager(model: nn.Module, x: Tensor, stem: Path) -> Work:
    return _Inference(model, x)


def eager_channels_last(model: nn.Module, x: Tensor, stem: Path) -> Work:
    return _Inference(*_channels_last(model, x))


def compiled(model: nn.Module, x: Tensor, stem: Path) -> Work:
    torch._dynamo.config.recompile_limit = 256  # the networks share some classes
    model, x = _channels_last(model, x)
    work = _Inference(torch.compile(model, dynamic=False), x)
    with torch._inductor.config.patch(freezing=True):
        work()
    return work


def onnx_file(model: nn.Module, x: Tensor, stem: Path) -> Path:
    path = stem.with_suffix(".onnx")
    if not path.exists():
        partial = path.with_suffix(".partial")
        wide = copy.deepcopy(model).float(), (x.float(),)
        torch.onnx.export(*wide, partial, input_names=["x"], dynamo=False)
        partial.rename(path)
    return path


def onnx_runtime(model: nn.Module, x: Tensor, stem: Path, on_heddle: bool = False) -> Work:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    if on_heddle and x.dtype is torch.bfloat16:
        heddle.onnxruntime.add_to_options(options, arithmetic="bfloat16")
    session = (heddle.onnxruntime if on_heddle else onnxruntime).InferenceSession(
        onnx_file(model, x, stem), options
    )
    inputs = {"x": x.float().numpy()}
    return lambda: session.run(None, inputs)[0]


def open_vino(model: nn.Module, x: Tensor, stem: Path) -> Work:
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if x.dtype is torch.bfloat16 else "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "ENABLE_HYPER_THREADING": True,
    }
    network = openvino.Core().compile_model(onnx_file(model, x, stem), "CPU", settings)
    request, inputs = network.create_infer_request(), [x.float().numpy()]
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


def tencent_ncnn(model: nn.Module, x: Tensor, stem: Path) -> Work:
    """It has no batches, so it takes the images in turn."""
    import ncnn

    stem = stem.with_name(stem.name.rpartition("_")[0] + "_1")
    if not stem.with_suffix(".ncnn.bin").exists():
        command = [Path(sys.executable).with_name("pnnx"), onnx_file(model, x[:1], stem), "fp16=0"]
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

    return lambda: [run(image) for image in x.float().numpy()]


INFERENCE: dict[str, Contender] = {
    "heddle": optimized,
    "heddle-onnx": functools.partial(onnx_runtime, on_heddle=True),
    "eager": eager,
    "eager-nhwc": eager_channels_last,
    "torch.compile": compiled,
    "onnxruntime": onnx_runtime,
    "openvino": open_vino,
    "ncnn": tencent_ncnn,
}


def _training_step(model: nn.Module, x: Tensor) -> Work:
    """Gives the loss before the step."""
    optimizer = torch.optim.SGD(model.train().parameters(), lr=1e-3, momentum=0.9)

    def step() -> Tensor:
        optimizer.zero_grad()
        with torch.autocast("cpu", enabled=x.dtype is torch.bfloat16):
            y = model(x).float()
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
