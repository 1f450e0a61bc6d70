"""The row operations and bit packing from Python, on each device, against PyTorch and NumPy."""

import threading

import numpy as np
import pytest
import torch
from torch.nn import functional

import heddle
from devices import DEVICES, assert_near, import_cupy, needs_gpu

FLOATS = [torch.float32, torch.float16, torch.bfloat16]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@pytest.fixture(params=DEVICES)
def device(request):
    torch.manual_seed(0)
    return request.param


def leaves(*tensors):
    return [tensor.double().requires_grad_() for tensor in tensors]


# ---- Rows ----


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_softmax_and_its_gradient(device, dtype, name, axis):
    x, dy = torch.randn(2, 5, 37, 197, device=device).to(dtype)
    [exact_x] = leaves(x)
    exact = getattr(torch, name)(0.5 * exact_x, axis)
    exact.backward(dy.double())
    y = getattr(heddle, name)(x, axis, scale=0.5)
    assert_near(y, exact)
    assert_near(getattr(heddle, f"{name}_backward")(dy, y, axis, scale=0.5), exact_x.grad)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("wider", [False, True])
@pytest.mark.parametrize("row", [(197,), (4, 64)])
def test_layer_norm_and_its_gradients(device, dtype, wider, row):
    x, dy = torch.randn(2, 3, 11, *row, device=device).to(dtype)
    weight, bias = torch.randn(2, *row, device=device).to(torch.float32 if wider else dtype)
    exact = leaves(x, weight, bias)
    y = functional.layer_norm(exact[0], row, *exact[1:])
    y.backward(dy.double())
    assert_near(heddle.layer_norm(x, weight, bias), y)
    for gradient, leaf, given in zip(
        heddle.layer_norm_backward(dy, x, weight), exact, (x, weight, bias), strict=True
    ):
        assert gradient.dtype == given.dtype
        assert_near(gradient, leaf.grad)


@pytest.mark.parametrize("dtype", FLOATS)
def test_rms_norm_with_a_residual_in_place(device, dtype):
    x, residual, dy, dsum = torch.randn(4, 9, 1000, device=device).to(dtype)
    weight = torch.randn(1000, device=device).to(dtype)
    total, exact_weight = leaves(x + residual, weight)
    exact = functional.rms_norm(total, (1000,), exact_weight, 1e-6)
    torch.autograd.backward([exact, total], [dy.double(), dsum.double()])

    y, kept = heddle.rms_norm(x, weight, residual=residual, out=(x, residual))
    assert y is x
    assert kept is residual
    assert torch.equal(kept.double(), total)
    assert_near(y, exact)
    dx, dweight = heddle.rms_norm_backward(dy, kept, weight, dsum=dsum, out=dy)
    assert_near(dx, total.grad)
    assert_near(dweight, exact_weight.grad)
    assert heddle.rms_norm_backward(dy, kept, parameter_grads=False)[1] is None


VIEWS = {
    "sliced": lambda x: x[:, ::2, 3:],
    "permuted": lambda x: x.permute(2, 0, 1),
    "swapped": lambda x: x.transpose(0, 1),
    "broadcast": lambda x: x[:1].expand(4, -1, -1),
    "offset": lambda x: x.flatten()[1:401].view(2, 5, 40),
    "no rows": lambda x: x[:0],
    "no columns": lambda x: x[..., :0],
}


@pytest.mark.parametrize("view", VIEWS)
def test_strided_and_empty_views(device, view):
    x = VIEWS[view](torch.randn(6, 10, 40, device=device))
    for axis in range(3):
        assert_near(heddle.softmax(x, axis), x.double().softmax(axis))
    assert_near(heddle.layer_norm(x), functional.layer_norm(x.double(), x.shape[-1:]))
    bits = np.packbits(x.cpu().numpy() > 0, axis=-1)
    np.testing.assert_array_equal(heddle.compare_and_bitpack(x, 0).cpu(), bits)


def test_results_keep_the_layout_and_out_may_have_gaps(device):
    x = torch.randn(2, 8, 5, 5, device=device).contiguous(memory_format=torch.channels_last)
    assert heddle.softmax(x, 1).stride() == x.stride()
    whole = torch.zeros(2, 8, 5, 10, device=device)
    heddle.softmax(x, 1, out=whole[..., ::2])
    assert_near(whole[..., ::2], x.double().softmax(1))
    assert not whole[..., 1::2].any()


def test_masked_rows(device):
    x = torch.full((2, 3), -torch.inf, device=device)
    x[1, 0] = 0
    assert heddle.softmax(x)[0].isnan().all()
    assert heddle.softmax(x, zero_masked_rows=True).tolist() == [[0, 0, 0], [1, 0, 0]]


def test_bad_calls_name_their_cause_and_write_nothing(device):
    x = torch.ones(4, 8, device=device)
    for error, words, call in [
        (TypeError, "x has the dtype float64", lambda: heddle.softmax(x.double())),
        (TypeError, "x must be an array", lambda: heddle.softmax([1.0])),
        (TypeError, "dy is None", lambda: heddle.softmax_backward(None, x)),
        (TypeError, "axis is 1.5", lambda: heddle.softmax(x, 1.5, out=x)),
        (TypeError, "eps is None", lambda: heddle.rms_norm(x, eps=None, out=x)),
        (TypeError, "algorithm is None", lambda: heddle.softmax(x, algorithm=None, out=x)),
        (ValueError, "no axis", lambda: heddle.layer_norm(x[0, 0])),
        (ValueError, "axis is 2", lambda: heddle.softmax(x, 2, out=x)),
        (ValueError, "scale is inf", lambda: heddle.softmax(x, scale=np.inf, out=x)),
        (ValueError, "eps is -1", lambda: heddle.layer_norm(x, eps=-1, out=x)),
        (ValueError, r"weight has the shape \(7,\)", lambda: heddle.rms_norm(x, x[0, :7], out=x)),
        (TypeError, "bias has the dtype float16", lambda: heddle.layer_norm(x, x[0], x[0].half())),
        (ValueError, "overlaps", lambda: heddle.softmax(x[:3], out=x[1:])),
        (ValueError, "writable", lambda: heddle.softmax(x, out=x[:1].expand(4, 8))),
        (ValueError, "algorithm is", lambda: heddle.softmax(x, algorithm="quick", out=x)),
        (ValueError, "bitorder is", lambda: heddle.compare_and_bitpack(x, 0, "middle")),
        (ValueError, "threshold has the shape", lambda: heddle.compare_and_bitpack(x, x)),
        (ValueError, "count is 65", lambda: heddle.unpack_bits(x.byte(), 65)),
        (TypeError, "bits has the dtype float32", lambda: heddle.unpack_bits(x)),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert (x == 1).all()


def test_explanations_need_no_gpu():
    plan = heddle.rows_explain("softmax", (512, 131072), "bfloat16", device="H100")
    assert plan.algorithm == "cluster"
    assert heddle.rows_explain("softmax", (512, 131072), device="sm_80").algorithm == "grid"
    for explained in plan, heddle.bitpack_explain((1000, 384), device="sm_80"):
        facts = {fact.name: fact for fact in explained.facts}
        assert facts["load_bytes"].value == 16
        assert facts["rows_per_block"].value >= 1
        assert facts["occupancy_percent"].note.startswith("limited by ")


# ---- Bits ----


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "float64", *INTEGERS])
@pytest.mark.parametrize("bitorder", ["big", "little"])
def test_packing_is_numpys(device, dtype, bitorder):
    x = (np.random.default_rng(0).integers(-3, 30, (3, 5, 77)) / 10 * 3).astype(int).astype(dtype)
    on_device = torch.from_numpy(x).to(device)
    numbers = [0, True, 0.5, -1, 300, -300, np.float64(2.5), np.nan]
    pairs = [
        *zip(numbers, numbers, strict=True),
        (x[0, 0], on_device[0, 0]),
        (x[1, 1, 1], on_device[1, 1, 1]),
    ]
    for threshold, given in pairs:
        bits = heddle.compare_and_bitpack(on_device, given, bitorder)
        np.testing.assert_array_equal(bits.cpu(), np.packbits(x > threshold, -1, bitorder))
        for count in 77, 9:
            np.testing.assert_array_equal(
                heddle.unpack_bits(bits, count, bitorder).cpu(), (x > threshold)[..., :count]
            )


def test_python_numbers_compare_as_in_the_frameworks():
    tenth = np.array([0.1], np.float32)
    assert heddle.compare_and_bitpack(tenth, 0.1)[0] == 0
    assert heddle.compare_and_bitpack(tenth, np.float64(0.1))[0] == 128
    assert heddle.compare_and_bitpack(torch.tensor([0.1], dtype=torch.bfloat16), 0.1)[0] == 0
    assert heddle.compare_and_bitpack(np.array([2**53 + 1]), 2**53)[0] == 128
    assert heddle.compare_and_bitpack(np.array([-(2**63)]), -(2**63) - 1)[0] == 128
    assert heddle.compare_and_bitpack(tenth, 10**400)[0] == 0


# ---- Frameworks ----


def assert_works_in(convert, back):
    x = np.random.default_rng(0).standard_normal((6, 50), np.float32)
    given = convert(x)
    y, bits = heddle.softmax(given[:, ::2]), heddle.compare_and_bitpack(given, 0)
    _, _, dbias = heddle.layer_norm_backward(given, given)
    assert type(y) is type(bits) is type(given)
    np.testing.assert_allclose(back(y), torch.tensor(x[:, ::2]).softmax(-1), rtol=1e-5)
    np.testing.assert_allclose(back(dbias), x.sum(0), atol=1e-5)
    np.testing.assert_array_equal(back(bits), np.packbits(x > 0, -1))


def test_arrays_that_only_look_plain():
    x, weight = torch.randn(4, 8), torch.randn(8)
    expected = functional.rms_norm(x.double(), (8,), weight.double(), 1e-6)
    for lazy_x, lazy_weight in (torch._neg_view(-x), weight), (x, torch._neg_view(-weight)):
        assert_near(heddle.rms_norm(lazy_x, lazy_weight), expected)
    assert_near(heddle.rms_norm(x, torch.nn.Parameter(weight)), expected)
    assert_near(heddle.rms_norm(x, weight.repeat_interleave(2)[::2]), expected)

    misaligned = np.frombuffer(b"." + x.numpy().tobytes(), np.float32, offset=1).reshape(4, 8)
    assert_near(torch.from_numpy(heddle.rms_norm(misaligned, weight.numpy())), expected)
    with pytest.raises(TypeError, match="x has the dtype >f4"):
        heddle.softmax(x.numpy().astype(">f4"))
    with pytest.raises(TypeError, match="x has the dtype complex64"):
        heddle.compare_and_bitpack(x.numpy().astype(np.complex64), 0)
    with pytest.raises(ValueError, match="weight has the shape"):
        heddle.rms_norm(x, weight[:7])


def test_numpy():
    assert_works_in(np.asarray, np.asarray)


def test_jax():
    """On a GPU if JAX has one."""
    assert_works_in(pytest.importorskip("jax.numpy").asarray, np.asarray)


@needs_gpu
def test_cupy_on_its_current_stream():
    cupy = import_cupy()
    with cupy.cuda.Stream(non_blocking=True):
        assert_works_in(cupy.asarray, cupy.asnumpy)


@needs_gpu
def test_frameworks_on_different_streams_may_be_mixed():
    cupy = import_cupy()
    x = torch.randn(4096, 1024, device="cuda")
    with cupy.cuda.Stream(non_blocking=True):
        weight, out = cupy.zeros(1024, "float32"), cupy.empty((1024, 4096), "float32").T
        for _ in range(200):
            weight += 1
        heddle.rms_norm(x, weight, out=out)
        y = torch.from_numpy(out.get()).cuda()
    assert_near(y, 200 * functional.rms_norm(x.double(), (1024,), eps=1e-6))


@needs_gpu
def test_cupy_keeps_channels_last():
    cupy = import_cupy()
    x = cupy.arange(120, dtype="float32").reshape(2, 3, 4, 5).transpose(0, 3, 1, 2)
    y, mean, _ = heddle.batch_norm_training(x)
    assert y.strides == x.strides
    assert mean.tolist() == pytest.approx(x.mean((0, 2, 3)).tolist())


# ---- The GPU ----


@needs_gpu
def test_a_graph_captures_every_algorithm_on_the_current_stream():
    arrays = [torch.zeros(8, width, device="cuda") for width in (32, 4096, 50257, 400000)]

    def work():
        return [
            result
            for x in arrays
            for result in (
                heddle.softmax(x),
                *heddle.layer_norm_backward(x, x),
                heddle.compare_and_bitpack(x, x[0, 0]),
            )
        ]

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = work()
    for x in arrays:
        x.normal_()
    graph.replay()
    assert all(map(torch.equal, captured, work()))


@needs_gpu
def test_a_thread_that_has_no_context_yet():
    x, y = torch.randn(2, 4, 100, device="cuda")
    thread = threading.Thread(target=lambda: heddle.softmax(x, out=y))
    thread.start()
    thread.join()
    assert_near(y, x.double().softmax(-1))


@needs_gpu
def test_arrays_on_different_devices():
    with pytest.raises(ValueError, match="weight is on the CPU, but x is on cuda:0"):
        heddle.layer_norm(torch.ones(2, 4, device="cuda"), torch.ones(4))
