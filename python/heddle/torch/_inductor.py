"""torch.compile(model, backend="heddle_inductor"): Inductor, with the convolutions that gain there.

Inductor fuses norms and activations with their neighbours, which saves more than Heddle's kernels
would. But it leaves all convolutions to cuDNN.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import fx

from heddle.torch._conv_calls import CONV_READERS
from heddle.torch._gpu_calls import can_afford_to_train_convolutions
from heddle.torch._gpu_worth import sized_in_graph, why_cudnn_keeps
from heddle.torch._nodes import is_plain, value_of
from heddle.torch._reasons import DeclinedError


def _take_if_it_gains(node: fx.Node) -> None:
    layer = CONV_READERS[node.target](*node.args, **node.kwargs)
    sized = sized_in_graph(layer, value_of(node))
    if not why_cudnn_keeps(sized, value_of(layer.x), value_of(layer.weight)):
        geometry = (list(each) if type(each) is tuple else each for each in sized.geometry)
        node.target, node.kwargs = torch.ops.heddle.convolution.default, {}
        node.args = layer.x, layer.weight, layer.bias, *geometry, sized.channels_last


def _take_convolutions(graph: fx.Graph, host_matters: bool) -> None:
    layers = [n for n in graph.nodes if n.target in CONV_READERS and is_plain(value_of(n))]
    layers = [node for node in layers if value_of(node).is_cuda]
    if layers and host_matters and not can_afford_to_train_convolutions(graph):
        layers = [node for node in layers if not value_of(node).requires_grad]
    for node in layers:
        with suppress(DeclinedError):
            _take_if_it_gains(node)


def inductor(
    graph: fx.GraphModule,
    example_inputs: Sequence[Any],
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Callable[..., Any]:
    """The backend that torch.compile() knows as "heddle_inductor". It is the default one, with
    Heddle's convolutions on a GPU where cuDNN's are slower."""
    compile_graph: Any = torch._TorchCompileInductorWrapper(mode, options, None)
    for module in graph.modules():  # with the inner graphs, such as the body of a checkpoint
        if isinstance(module, fx.GraphModule):
            _take_convolutions(module.graph, not compile_graph.config.get("triton.cudagraphs"))
            module.recompile()
    return compile_graph(graph, example_inputs)  # type: ignore[no-any-return]
