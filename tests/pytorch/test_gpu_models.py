"""Models and single calls on a GPU, against eager PyTorch there."""

import copy
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional

import heddle.torch
from devices import needs_gpu
from heddle.torch import _gpu_launches, _gpu_worth
from heddle.torch._conv_calls import SizedConv
from heddle.torch._op_conv import Geometry
from heddle.torch._reasons import TOO_SMALL
from heddle.torch._routes import dispatch
from twins import Net, assert_same, is_on_heddle, rows_of, twins, with_statistics

pytestmark = pytest.mark.usefixtures("without_tf32")
imports_inductor = pytest.mark.filterwarnings("ignore:.*torch.jit.script_method")


@pytest.fixture
def any_size_gains(monkeypatch):
    def why(layer, _):
        return _gpu_worth.DENSE if _gpu_worth.is_dense(layer.weight, layer.geometry.groups) else ""

    monkeypatch.setattr(_gpu_worth, "_why_cudnn_keeps", why)
    monkeypatch.setattr(_gpu_worth, "BUSY_ELEMENTS", 0)
    monkeypatch.setattr(_gpu_worth, "BUSY_HEFT", 0)
    monkeypatch.setattr(_gpu_worth, "LEAST_ELEMENTS", 0)


class Mixed(nn.Module):
    """The layers of EfficientNet, MobileNet, ConvNeXt and a diffusion model."""

    def __init__(self):
        super().__init__()
        self.mobile = nn.Sequential(
            *(nn.Conv2d(3, 16, 3, 2, 1, bias=False), nn.BatchNorm2d(16), nn.SiLU(inplace=True)),
            *(nn.Conv2d(16, 16, 5, groups=16, bias=False), nn.BatchNorm2d(16), nn.ReLU6(True)),
            nn.Conv2d(16, 16, 7, padding="same", groups=16),
        )
        self.norm, self.linear = nn.LayerNorm(16), nn.Linear(16, 16)
        self.diffusion = nn.Sequential(
            *(nn.GroupNorm(4, 16), nn.SiLU(), nn.Conv2d(16, 24, 3, groups=2)),
            *(nn.ConvTranspose2d(24, 24, 2, 2, groups=24), nn.GroupNorm(2, 24), nn.GELU()),
        )

    def forward(self, x):
        x = self.linear(self.norm(self.mobile(x).permute(0, 2, 3, 1)))
        return self.diffusion(x.permute(0, 3, 1, 2))


def step(model, x, autocast=None):
    """The result, its strides, any gradients, and the running statistics."""
    leaves = [x := x.detach().requires_grad_(model.training), *model.parameters()]
    with torch.autocast("cuda", autocast, bool(autocast)), torch.set_grad_enabled(model.training):
        y = model(x)
    if not model.training:
        return y, y.stride()
    dy = torch.linspace(-300, 500, y.numel(), device="cuda").sin().reshape(y.shape).to(y)
    dx, *gradients = torch.autograd.grad(y, leaves, dy)
    assert [g.dtype for g in gradients] == [p.dtype for p in leaves[1:]]
    running = [b.clone() for b in model.buffers()]
    return y, y.stride(), dx, torch.cat([g.flatten() for g in gradients]), running


@needs_gpu
@pytest.mark.usefixtures("any_size_gains")
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize(
    ("layout", "dtype", "autocast", "tolerance"),
    [
        (torch.contiguous_format, torch.float32, None, 1e-4),
        (torch.channels_last, torch.float32, None, 1e-4),
        (torch.channels_last, torch.float32, torch.bfloat16, 8e-2),
        (torch.contiguous_format, torch.float32, torch.float16, 3e-2),
        (torch.channels_last, torch.float16, None, 3e-2),
    ],
)
def test_a_model_is_as_in_eager(training, layout, dtype, autocast, tolerance):
    eager, fast = twins(Mixed().to("cuda", dtype, memory_format=layout).train(training))
    for batch in (4, 4, 4, 6, 6) if autocast is torch.bfloat16 else (4, 4, 4):
        x = torch.randn(batch, 3, 40, 36).to("cuda", dtype, memory_format=layout)
        assert_same(step(fast, x, autocast), step(eager, x, autocast), tolerance)
    assert is_on_heddle(fast, "conv2d", "conv_transpose2d", "batch_norm", "layer_norm")
    assert is_on_heddle(fast, "group_norm", "silu", "hardtanh", "gelu")


@needs_gpu
@pytest.mark.usefixtures("any_size_gains")
def test_second_derivatives_and_batches_of_gradients():
    results, x = [], torch.randn(2, 3, 20, 20, device="cuda", requires_grad=True)
    dys = torch.randn(3, 2, 16, 6, 6, device="cuda")
    for model in twins(Mixed().mobile.cuda()):
        y = model(x)
        batched = torch.autograd.grad(y, x, dys, retain_graph=True, is_grads_batched=True)
        (dx,) = torch.autograd.grad((y * y).sum(), x, create_graph=True)
        results.append((batched, dx, torch.autograd.grad(dx.square().sum(), model[0].weight)))
    assert_same(*results, 1e-3)


@needs_gpu
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_residual_block_under_hooks_and_twice_derived(layout):
    def residual(net, x):
        y = net.first(x)
        return (net.second[:2](y) + y.flip(-1).contiguous()).relu()

    results, x = [], torch.randn(3, 4, 9, 7).to("cuda", memory_format=layout).requires_grad_()
    for model in twins(Net(residual).cuda()):
        y = model(x)
        first = torch.autograd.grad(y.sum(), [x, *model.second[1].parameters()], retain_graph=True)
        (dx,) = torch.autograd.grad((y * y).sum(), x, create_graph=True)
        with torch.autograd.graph.save_on_cpu():
            offloaded = torch.autograd.grad(model(x).square().sum(), x)
        results.append((first, torch.autograd.grad(dx.square().sum(), x), offloaded))
    assert_same(*results, 1e-3)


@needs_gpu
@pytest.mark.usefixtures("any_size_gains")
@pytest.mark.parametrize("learns", [False, True])
def test_batch_norms_with_frozen_statistics(learns):
    results, x = [], torch.randn(2, 3, 20, 20, device="cuda", requires_grad=learns)
    for model in twins(Mixed().mobile.cuda().eval().requires_grad_(learns)):
        y = model(x)
        results.append((y, learns and torch.autograd.grad(y.square().sum(), x)))
    assert_same(*results)
    assert is_on_heddle(model, "batch_norm")


@needs_gpu
@pytest.mark.usefixtures("any_size_gains")
def test_a_cuda_graph_holds_a_whole_step():
    eager, fast = twins(Mixed().cuda())
    x, graph, side = (
        torch.randn(4, 3, 40, 36, device="cuda"),
        torch.cuda.CUDAGraph(),
        torch.cuda.Stream(),
    )
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(2):
            step(fast, x)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=side):
        results = step(fast, x)
    x.normal_()
    graph.replay()
    assert_same(results[:4], step(eager, x)[:4])


@needs_gpu
@pytest.mark.usefixtures("any_size_gains")
def test_a_model_that_runs_part_by_part_or_is_compiled():
    eager, hooked = twins(Mixed().mobile.cuda())
    compiled = torch.compile(copy.deepcopy(eager), backend=heddle.torch.backend)
    hooked[0].register_forward_hook(lambda *_: None)
    x = torch.randn(4, 3, 40, 36, device="cuda")
    expected = step(eager, x)
    for model in hooked, compiled:
        assert_same(step(model, x), expected)
        assert is_on_heddle(model, "conv2d", "batch_norm")


@needs_gpu
@pytest.mark.usefixtures("any_size_gains")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_single_convolutions_have_eagers_strides(rank, dtype):
    def last(x):
        return x.movedim(1, -1).contiguous().movedim(-1, 1)

    function, normal = getattr(torch, f"conv{rank}d"), partial(torch.randn, device="cuda")
    x = normal(2, 8, *[9] * rank, dtype=dtype)
    for groups in 8, 2:
        weight = normal(8, 8 // groups, *[3] * rank, dtype=dtype)
        for tensors in (x, weight), (last(x), weight), (x, last(weight)), (x[0], weight):
            args = *tensors, None, 1, "same", 1, groups
            (y, placement), expected = dispatch(function, args, {}, {}), function(*args)
            assert callable(placement)
            assert_same((y, y.stride()), (expected, expected.stride()), 1e-2)
    with pytest.raises(RuntimeError, match="type"):
        dispatch(function, (x.half(), weight.float(), None, 1, 0, 1, 2), {}, {})


@needs_gpu
def test_the_report_says_why_a_layer_stays_with_cudnn():
    layers = nn.Conv2d(64, 64, 3), nn.Conv2d(64, 64, 3, groups=64)
    fast = heddle.torch.optimize(nn.Sequential(*layers).cuda())
    fast(torch.randn(1, 64, 8, 8, device="cuda"))
    assert [row.note for row in rows_of(fast)] == [_gpu_worth.DENSE, TOO_SMALL]


@needs_gpu
def test_a_small_step_of_training_leaves_convolutions_with_cudnn():
    fast = heddle.torch.optimize(nn.Sequential(nn.Conv2d(96, 96, 3, groups=96), nn.Tanh()).cuda())
    fast(torch.randn(16, 96, 56, 56, device="cuda").to(memory_format=torch.channels_last))
    assert "sooner than Python" in rows_of(fast)[0].note


@needs_gpu
def test_only_pytorchs_setting_for_cudnn_allows_tf32(monkeypatch):
    x = torch.randn(8, 128, 28, 28).to("cuda", memory_format=torch.channels_last)
    weight, geometry = torch.randn(128, 32, 3, 3).to(x), ([1, 1], [1, 1], [1, 1], False, [0, 0], 4)
    for allowed in False, True:
        monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", allowed)
        y = torch.ops.heddle.convolution(x, weight, None, *geometry, True)
        assert torch.equal(y, heddle.conv2d(x, weight, None, 1, 1, 1, 4, allow_tf32=allowed))


@needs_gpu
@pytest.mark.usefixtures("any_size_gains")
@imports_inductor
def test_inductor_runs_heddles_convolutions(monkeypatch):
    eager = with_statistics(Mixed().mobile[3:].to("cuda", memory_format=torch.channels_last))
    fast = torch.compile(copy.deepcopy(eager), backend=heddle.torch.inductor)
    x = torch.randn(4, 16, 20, 18).to("cuda", memory_format=torch.channels_last)
    expected, seen = step(eager, x, torch.bfloat16), []
    run = heddle._core.conv_backward_weights
    monkeypatch.setattr(
        heddle._core, "conv_backward_weights", lambda *args: seen.append(args[3]) or run(*args)
    )
    assert_same(step(fast, x, torch.bfloat16), expected, 8e-2)
    assert seen == [(16, 1, 7, 7), (16, 1, 5, 5)]


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk, self.first, self.second = (
            nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 8)) for _ in range(3)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(8) for _ in range(3))

    def forward(self, x):
        y = self.trunk(x)
        return self.first(y), self.second(y), [norm(x) for norm in self.norms]


def test_merged_casts_and_counts_change_no_bit(device, monkeypatch):
    casts, cast = [], _gpu_launches._cast
    monkeypatch.setattr(_gpu_launches, "_is_on_a_gpu", lambda _: True)
    monkeypatch.setattr(_gpu_launches, "_cast", lambda t, d: casts.append(len(t)) or cast(t, d))
    results, x = [], torch.randn(5, 8, device=device)
    for model in twins(TwoHeads().to(device)):
        hooked = []
        model.second[0].weight.register_hook(hooked.append)
        with torch.autocast(device, torch.bfloat16):
            y = model(x)[0]
        y.sum().backward(retain_graph=True)
        (once,) = torch.autograd.grad(y.square().sum(), model.trunk[0].weight, create_graph=True)
        twice = torch.autograd.grad(once.square().sum(), model.first[0].weight)
        counts = [norm.num_batches_tracked for norm in model.norms]
        results.append((y, [p.grad for p in model.parameters()], twice, hooked, counts))
    assert_same(*results, 0)
    assert casts[:5] == [4] * 5


@imports_inductor
def test_inductors_backend_leaves_a_cpu_alone_and_passes_the_mode_on(monkeypatch):
    def compile_fx(graph, _, config_patches, **__):
        seen.append(({node.target for node in graph.graph.nodes}, config_patches))
        return graph

    seen, model, x = [], nn.Conv2d(8, 8, 3, groups=8), torch.randn(2, 8, 9, 9)
    monkeypatch.setattr("torch._inductor.compile_fx.compile_fx", compile_fx)
    fast = torch.compile(lambda x: model(x), backend=heddle.torch.inductor, mode="max-autotune")
    assert torch.equal(fast(x), model(x))
    [(targets, settings)] = seen
    assert functional.conv2d in targets
    assert settings["max_autotune"]


@pytest.mark.parametrize(
    ("x", "weight", "groups", "reason"),
    [
        ((128, 256, 14, 14), (256, 256, 3, 3), 1, _gpu_worth.DENSE),
        ((128, 256, 14, 14), (256, 64, 3, 3), 4, _gpu_worth.DENSE),
        ((64, 3, 224, 224), (1024, 3, 32, 32), 1, _gpu_worth.AS_FAST),
        ((128, 96, 56, 56), (96, 1, 7, 7), 96, ""),
        ((128, 216, 28, 28), (216, 24, 3, 3), 9, ""),
        ((1, 96, 14, 14), (96, 1, 3, 3), 96, TOO_SMALL),
    ],
)
def test_which_layers_gain_on_a_described_gpu(x, weight, groups, reason):
    geometry = Geometry((1, 1), (1, 1), (1, 1), False, (0, 0), groups)
    layer = SizedConv(x, weight, geometry, torch.bfloat16, True, "H100")
    learning = torch.zeros(1, requires_grad=True)
    assert _gpu_worth.why_cudnn_keeps(layer, learning, learning) == reason
