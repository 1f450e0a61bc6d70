"""Arrays of each framework and of any strides, going in and coming out."""

import ctypes
import os
import sys
import warnings

import jax
import numpy as np
import pytest
import torch

import heddle
import oracle
from oracle import assert_close, channels_last, random
from programs import output_of_script

UNDER_ASAN = "asan" in os.environ.get("LD_PRELOAD", "")
X, WEIGHT = random(2, 5, 8, 9), random(7, 5, 3, 3)
Y = oracle.conv2d(X, WEIGHT)


def in_jax(array):
    """On the CPU, though JAX would take a GPU."""
    return jax.numpy.asarray(array, "float32", device=jax.devices("cpu")[0])


FRAMEWORKS = {np.ndarray: np.asarray, torch.Tensor: torch.from_numpy, jax.Array: in_jax}


def misaligned(array):
    result = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), offset=1)
    result[...] = array
    return result


def in_records(array):
    """With strides that are no multiple of an element."""
    result = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])["value"]
    result[...] = array
    return result


def read_only(array):
    return np.broadcast_to(array, array.shape)


PLACEMENTS = {
    "contiguous": np.copy,
    "channels last": channels_last,
    "fortran": np.asfortranarray,
    "every other": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "reversed": lambda array: array[:, :, ::-1].copy()[:, :, ::-1],
    "misaligned": misaligned,
    "in records": in_records,
}


@pytest.fixture
def conv():
    return heddle.Conv2d(WEIGHT)


@pytest.mark.parametrize("kind", FRAMEWORKS)
def test_the_inputs_kind_comes_back_aligned(kind):
    x = FRAMEWORKS[kind](X)
    for convert in FRAMEWORKS.values():
        weight = convert(WEIGHT)
        for y in heddle.Conv2d(weight)(x), heddle.conv2d(x, weight):
            assert isinstance(y, kind)
            assert np.from_dlpack(y).ctypes.data % 64 == 0
            assert_close(y, Y)
    dx = heddle.conv2d_backward_data(y, WEIGHT, x.shape)
    for gradient in dx, *heddle.conv2d_backward_weights(x, y, WEIGHT.shape):
        assert isinstance(gradient, kind)


@pytest.mark.parametrize("channels", [1, 5])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_the_inputs_layout_comes_back(channels, memory_format):
    x = torch.ones(2, channels, 8, 9).clone(memory_format=memory_format)
    conv = heddle.Conv2d(WEIGHT[:, :channels])
    for y in conv(x), torch.from_numpy(conv(x.numpy())), conv(x[:, :, 1:, 1:]):
        assert y.is_contiguous(memory_format=memory_format)


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_any_strides_work_for_any_argument(placement):
    place, addend = PLACEMENTS[placement], random(*Y.shape)
    assert_close(heddle.conv2d(place(X), place(WEIGHT)), Y)
    assert_close(heddle.softmax(place(X), 1), oracle.double(X).softmax(1).numpy())
    conv = heddle.Conv2d(place(WEIGHT), post_ops=["sum"])
    for x in X, channels_last(X):
        out = place(addend)
        assert conv(x, addend=out, out=out) is out
        assert_close(out, Y + addend)


def test_a_strided_out_leaves_its_gaps_alone(conv):
    whole = np.full((2, 10, 6, 7), 7, np.float32)
    conv(X, out=whole[:, 2:9])
    assert_close(whole[:, 2:9], Y)
    assert (whole[:, :2] == 7).all()
    assert (whole[:, 9:] == 7).all()


def test_inputs_may_be_read_only_broadcast_or_tracked(conv):
    assert_close(conv(read_only(X)), Y)
    assert_close(conv(np.broadcast_to(X[:1], X.shape)), Y[[0, 0]])
    y = heddle.conv2d(torch.tensor(X, requires_grad=True), torch.nn.Parameter(torch.tensor(WEIGHT)))
    assert not y.requires_grad
    assert_close(y, Y)


def test_a_lazily_negated_tensor_keeps_its_sign(conv):
    x = torch.complex(torch.zeros(X.shape), torch.tensor(X)).conj().imag
    assert_close(conv(x), -Y)


def test_results_ignore_pytorchs_default_device(conv):
    x = torch.from_numpy(X)
    with torch.device("meta"):
        y = conv(x)
    assert_close(y, Y)


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_dense_arrays_are_not_copied(convert):
    """Only the library can see this overlap, and only if it is given the arrays' own memory."""
    x = convert(channels_last(X))
    with pytest.raises(ValueError, match="overlaps"):
        heddle.conv2d(x, random(5, 5, 3, 3), padding=1, out=x)
    assert (np.asarray(x) == X).all()


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (X.astype(np.float64), TypeError, "x has the dtype float64, but must be float32"),
        (X.astype(">f4"), TypeError, "dtype >f4"),
        (X.astype(object), TypeError, "dtype object"),
        (torch.tensor(X).bfloat16(), TypeError, "dtype bfloat16"),
        (X.tolist(), TypeError, "x must be an array.* list"),
        (None, TypeError, "x is None"),
        (X[None], ValueError, r"must be \(N, C, H, W\)"),
        (torch.empty(X.shape, device="meta"), ValueError, "CPU's memory"),
        (torch.tensor(X).to_sparse(), ValueError, "strided"),
    ],
)
def test_unusable_inputs(conv, x, error, message):
    with pytest.raises(error, match=message):
        conv(x)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (read_only(np.zeros(Y.shape, np.float32)), "out must be writable"),
        (in_jax(np.zeros(Y.shape)), "out must be writable"),
        (torch.zeros(Y.shape, requires_grad=True), "out must be writable"),
        (torch.zeros(1).expand(Y.shape), "out must be writable"),
        (np.zeros(X.shape, np.float32), r"out has the shape \(2, 5, 8, 9\).*\(2, 7, 6, 7\)"),
    ],
)
def test_unusable_outputs(conv, out, message):
    with pytest.raises(ValueError, match=message):
        conv(X, out=out)
    assert not out.any()


@pytest.mark.parametrize("convert", [np.array, torch.tensor])
def test_calls_keep_no_reference(conv, convert):
    x, out = convert(X), convert(Y.astype(np.float32))
    before = sys.getrefcount(x), sys.getrefcount(out)
    conv(x)
    conv(x, out=out)
    with pytest.raises(ValueError, match="addend"):
        conv(x, addend=out, out=out)
    assert (sys.getrefcount(x), sys.getrefcount(out)) == before


class Stranger:
    """Speaks DLPack as it was before it had versions."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Offset(Stranger):
    """Points 64 bytes before its values, and says so in the DLTensor's byte_offset."""

    def __dlpack__(self, stream=None):
        capsule = super().__dlpack__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        pointer_of = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
        words = (ctypes.c_uint64 * 6).from_address(pointer_of(capsule, b"dltensor"))
        words[0] -= 64
        words[5] += 64
        return capsule


def test_the_byte_offset_of_dlpack_counts(conv):
    assert_close(conv(Offset(np.concatenate([X, X])[2:])), Y)


def test_other_arrays_that_speak_dlpack_give_numpys(conv):
    for x in X, np.asfortranarray(X):
        y = conv(Stranger(x))
        assert isinstance(y, np.ndarray)
        assert_close(y, Y)
    out = Stranger(np.empty(Y.shape, np.float32))
    assert conv(X, out=out) is out
    assert_close(out.array, Y)


def test_a_pytorch_without_the_exchange_table(conv, monkeypatch):
    class Old(torch.Tensor):
        """Heddle asks about each type once."""

    monkeypatch.setattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    y = conv(torch.tensor(np.asfortranarray(X)).as_subclass(Old))
    assert isinstance(y, torch.Tensor)
    assert_close(y, Y)


def test_jax_keeps_bfloat16_and_may_be_in_another_layout():
    y = heddle.softmax(jax.numpy.zeros((3, 4), "bfloat16"))
    assert y.dtype == "bfloat16"
    assert (y == 0.25).all()
    addend = in_jax(Y)
    assert_close(heddle.conv2d(channels_last(X), WEIGHT, post_ops=["sum"], addend=addend), 2 * Y)


def test_a_tensor_without_memory_is_refused(conv):
    with torch._subclasses.FakeTensorMode():
        fake = torch.empty(X.shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with pytest.raises(ValueError, match="CPU's memory"):
            conv(fake)


def test_autograd_learns_that_out_has_changed():
    saved = torch.ones(2, 4)
    product = torch.ones(4, requires_grad=True) * saved
    heddle.softmax(saved, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def test_out_has_an_entry_for_each_result():
    x, dweight = random(3, 4), np.zeros(4, np.float32)
    assert heddle.layer_norm_backward(x, x, out=(None, dweight, None))[1] is dweight
    dweight[:] = 0
    for out in (None, dweight), (None, dweight, None, None):
        with pytest.raises(ValueError, match="but the call has 3 results"):
            heddle.layer_norm_backward(x, x, out=out)
    with pytest.raises(ValueError, match=r"out\[1\] is given, but that result is turned off"):
        heddle.layer_norm_backward(x, x, parameter_grads=False, out=(None, dweight, None))
    assert not dweight.any()


@pytest.mark.skipif(UNDER_ASAN, reason="it cannot work under a cap on the address space")
def test_a_result_past_all_memory_is_an_error():
    script = (
        "import numpy as np, resource, heddle",
        "resource.setrlimit(resource.RLIMIT_AS, (2**33,) * 2)",
    )
    call = "heddle.softmax(np.broadcast_to(np.float32(0), (2**20, 2**20)))"
    output = output_of_script(*script, f"try: {call}", "except MemoryError as error: print(error)")
    assert "cannot allocate an array" in output
