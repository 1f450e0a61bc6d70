"""The commands for the row operations and bit packing, on each device."""

import numpy as np
import pytest


def random(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


@pytest.mark.parametrize(
    "words",
    [
        "softmax --inner 5 --scale 0.5",
        "log-softmax --pass backward --dtype float16",
        "layer-norm --pass backward --residual",
        "rms-norm --dtype bfloat16 --residual",
        "bitpack --dtype uint16 --per-column --bit-order little",
        "unpack",
    ],
)
def test_check_and_bench(cli, device, words):
    words = *words.split(), "--rows", 20, "--width", 197, *device
    layer = cli.layer("bench", *words, "--seconds", 0)
    assert layer["passed"]
    assert layer["bytes"] > 20 * 197
    assert layer["share_of_copy"] > 0


@pytest.mark.parametrize(
    ("word", "sizes"), [("8x5x3", [8, 5, 3]), ("8X5", [8, 5, 1]), ("1024", [4096, 1024, 1])]
)
def test_shapes(cli, word, sizes):
    problem = cli.layer("plan", "softmax", word)["problem"]
    assert [problem[key] for key in ("rows", "width", "inner")] == sizes


@pytest.mark.parametrize("operation", ["softmax", "rms-norm", "bitpack"])
def test_plan_for_a_gpu_that_is_not_there(cli, operation):
    words = "plan", operation, "--width", 768, "--arch", "sm_80"
    for phrase in "load", "rows per block", "occupancy", "limited by", "108 SMs (assumed)":
        assert phrase in cli(*words).stdout
    assert {fact["name"]: fact["value"] for fact in cli.layer(*words)["facts"]}["load_bytes"] == 16


def test_run_softmax(run):
    x, dy = random(2, 3, 7, 5)
    [y] = run("softmax", "--axis", 1, "--scale", 2, input=np.asfortranarray(x))
    np.testing.assert_allclose(y, np.exp(2 * x) / np.exp(2 * x).sum(1, keepdims=True), rtol=1e-5)
    [dx] = run("softmax", "--axis", 1, "--pass", "backward", input=y, gradient=dy)
    np.testing.assert_allclose(dx, y * (dy - (y * dy).sum(1, keepdims=True)), atol=1e-6)


def test_run_norms(run):
    (x, other), weight = random(2, 6, 33, dtype=np.float16), random(33)
    y, total = run(
        "rms-norm", input=x, residual=other, weight=weight, writes=("output", "sum-output")
    )
    np.testing.assert_array_equal(total, x + other, strict=True)
    scale = np.sqrt(np.square(total, dtype=float).mean(-1, keepdims=True))
    np.testing.assert_allclose(y, total / scale * weight, rtol=1e-3, atol=1e-6)
    _, dbias = run(
        "layer-norm",
        "--pass",
        "backward",
        input=x,
        gradient=other,
        weight=weight,
        writes=("output", "bias-output"),
    )
    np.testing.assert_allclose(dbias, other.sum(0, float), atol=1e-5)


def test_run_packing_and_back(run):
    x = (random(4, 21) * 9).astype(">i8") + 2**53
    [bits] = run("bitpack", "--threshold", 2**53, input=x)
    np.testing.assert_array_equal(bits, np.packbits(x > 2**53, -1), strict=True)
    np.testing.assert_array_equal(run("unpack", "--width", 21, input=bits)[0], x > 2**53)
    [bits] = run("bitpack", "--bit-order", "little", input=x, thresholds=x[0])
    np.testing.assert_array_equal(bits, np.packbits(x > x[0], -1, "little"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plan softmax", "--width is missing"),
        ("plan layer-norm 4x5x6", "expected WIDTH or ROWSxWIDTH,"),
        ("plan bitpack 0x5", "1 to 2^40 elements"),
        ("plan softmax 99999999999999999999", "1 to 2^40 elements"),
        ("plan softmax 4x5 --rows 3", "cannot go with '4x5'"),
        ("plan softmax --width 8 --arch sm_70", "need 8.0 or later"),
        ("plan softmax --width 999999 --arch sm_90 --algorithm warp", "does not fit"),
        ("check softmax --width 8 --device tpu", "must be cpu, cuda or cuda:N"),
        ("check softmax --width 1099511627776 --rows 2", "at most"),
        ("run softmax --input x.npy", "needs --output"),
        ("run softmax --input x.npy --output y.npy --axis 2", "no such axis"),
        ("run layer-norm --input x.npy --weight x.npy --output y.npy", "call for float32 of (3,)"),
        ("run rms-norm --input x.npy --output y.npy --sum-output s.npy", "needs --residual"),
        ("run bitpack --input x.npy --output y.npy --threshold high", "must be a number"),
        ("run unpack --input x.npy --output y.npy", "call for uint8"),
    ],
)
def test_bad_calls_write_nothing(cli, tmp_path, words, message):
    np.save(tmp_path / "x.npy", random(2, 3))
    assert message in cli.refusal(*words.split(), cwd=tmp_path)
    assert not (tmp_path / "y.npy").exists()


def test_no_gpu_is_a_clear_error(cli):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    assert "CUDA driver" in cli.refusal(
        "check", "softmax", "--width", 8, "--device", "cuda", env=hidden
    )
