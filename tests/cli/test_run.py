"""heddle run conv, and the .npy files that it reads and writes."""

import io
import shlex
from pathlib import Path

import numpy as np
import pytest

import oracle
from oracle import GRADIENT_TOLERANCE, assert_close, random

X, WEIGHT, BIAS, DY = random(2, 4, 7, 9), random(6, 2, 3, 2), random(6), random(2, 6, 4, 10)
LAYER = {"stride": (2, 1), "padding": 1, "groups": 2}
RUN = "run conv --stride 2x1 --padding 1 --groups 2 "
FORWARD = RUN + "--input x.npy --weight w.npy --output y.npy "
BACKWARD_DATA = RUN + "--pass backward-data --gradient dy.npy --weight w.npy --output dx.npy "
BACKWARD_WEIGHTS = RUN + "--pass backward-weights --input x.npy --gradient dy.npy --kernel 3x2 "
Y = oracle.conv2d(X, WEIGHT, **LAYER)
DX, DWEIGHT, DBIAS = oracle.gradients(X, WEIGHT, DY, **LAYER)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, array in {"x": X, "w": WEIGHT, "b": BIAS, "dy": DY}.items():
        np.save(name, array)


def saved(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(text):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + X.tobytes()


def snapshot():
    return {path: path.read_bytes() for path in Path().iterdir()}


def assert_refused(cli, call, *causes, **options):
    """The message has all the causes, and no file has changed."""
    Path("y.npy").write_bytes(b"old")
    before = snapshot()
    message = cli.refusal(*shlex.split(call), **options)
    assert all(cause in message for cause in causes), message
    assert snapshot() == before


def test_forward_with_bias_and_post_ops(cli):
    call = FORWARD + "--bias b.npy --addend dy.npy --post-ops relu:0.25,sum:2,clamp:-1:1.5"
    assert cli.json(*call.split())["outputs"]["output"]["shape"] == [2, 6, 4, 10]
    y = Y + BIAS[:, None, None]
    assert_close(np.load("y.npy"), np.clip(np.where(y < 0, y / 4, y) + 2 * DY, -1, 1.5))
    assert Path("y.npy").read_bytes() == saved(np.load("y.npy"))


def test_activations_and_slopes(cli):
    cli.json(*(FORWARD + "--slopes b.npy --post-ops prelu,linear:0.25,tanh").split())
    assert_close(np.load("y.npy"), np.tanh(np.where(Y < 0, Y * BIAS[:, None, None], Y) / 4))


def test_counts_are_exact_and_the_report_names_what_ran(cli):
    mask, ones = (random(1, 16, 48, 48) > 0).astype(np.float32), np.ones((16, 16, 3, 3), np.float32)
    np.save("x", mask)
    np.save("w", ones)
    call = "run conv --padding 1 --input x.npy --weight w.npy --output y.npy"
    assert cli.json(*call.split())["algorithm"].startswith("direct")
    assert np.array_equal(np.load("y.npy"), oracle.conv2d(mask, ones, padding=1))


def test_channels_last_files(cli):
    np.save("x", X.transpose(0, 2, 3, 1))
    cli(*FORWARD.split(), "--layout", "nhwc")
    assert_close(np.load("y.npy"), Y.transpose(0, 2, 3, 1))


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize(("size", "kernel"), [((20,), (4,)), ((5, 6, 7), (2, 3, 1))])
def test_the_files_give_the_rank_in_every_pass(cli, layout, size, kernel):
    def filed(image):
        return np.moveaxis(image, 1, -1) if layout == "nhwc" else image

    x, weight, layer = random(2, 4, *size), random(6, 4, *kernel), {"stride": 2, "padding": 1}
    y = oracle.conv2d(x, weight, **layer)
    dy = random(*y.shape)
    dx, dweight, dbias = oracle.gradients(x, weight, dy, **layer)
    for name, array in {"x": filed(x), "w": weight, "dy": filed(dy)}.items():
        np.save(name, array)
    size, kernel = ("x".join(map(str, sizes)) for sizes in (size, kernel))
    for files, name, expected in [
        ("--input x.npy --weight w.npy", "output", filed(y)),
        (f"--gradient dy.npy --weight w.npy --size {size}", "output", filed(dx)),
        (f"--gradient dy.npy --input x.npy --kernel {kernel}", "weight-output", dweight),
        ("--gradient dy.npy", "bias-output", dbias),
    ]:
        cli(*f"run conv --stride 2 --padding 1 --layout {layout} {files} --{name} out.npy".split())
        assert_close(np.load("out.npy"), expected, GRADIENT_TOLERANCE)


def test_flags_and_files_of_another_rank(cli):
    np.save("w", WEIGHT[..., None])
    assert_refused(cli, FORWARD, "--stride is '2x1', which is for 2 axes, but the layer is 3-D")
    assert_refused(cli, FORWARD + "--stride 2", "--input x.npy", "must have 5 axes")
    np.save("w", WEIGHT[0, 0])
    assert_refused(cli, FORWARD, "--weight w.npy", "must have 3, 4 or 5 axes")


def test_an_empty_batch(cli):
    np.save("x", X[:0])
    cli(*FORWARD.split())
    assert np.load("y.npy").shape == (0, 6, 4, 10)


def test_backward_data(cli):
    cli(*BACKWARD_DATA.split(), "--size", "7x9")
    assert_close(np.load("dx.npy"), DX, GRADIENT_TOLERANCE)


def test_backward_weights_alone_together_and_accumulated(cli):
    cli(*BACKWARD_WEIGHTS.split(), "--weight-output", "dw.npy")
    cli(*BACKWARD_WEIGHTS.split(), "--bias-output", "db.npy")
    assert_close(np.load("dw.npy"), DWEIGHT, GRADIENT_TOLERANCE)
    assert_close(np.load("db.npy"), DBIAS, GRADIENT_TOLERANCE)
    cli(
        *BACKWARD_WEIGHTS.split(),
        "--weight-output",
        "dw.npy",
        "--bias-output",
        "db.npy",
        "--accumulate",
    )
    assert_close(np.load("dw.npy"), 2 * DWEIGHT, GRADIENT_TOLERANCE)
    assert_close(np.load("db.npy"), 2 * DBIAS, GRADIENT_TOLERANCE)


def test_the_bias_gradient_needs_only_dy(cli):
    only_dy = ["--gradient", "dy.npy", "--bias-output", "db.npy"]
    cli("run", "conv", *only_dy)
    assert_close(np.load("db.npy"), DBIAS, GRADIENT_TOLERANCE)
    cli("run", "conv", *only_dy, "--stride", 2, "--padding", 1, "--accumulate")
    assert_close(np.load("db.npy"), 2 * DBIAS, GRADIENT_TOLERANCE)
    assert "needs --input" in cli.refusal("run", "conv", *only_dy, "--weight-output", "dw.npy")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
@pytest.mark.parametrize("order", "CF")
def test_every_form_that_numpy_writes(cli, version, dtype, order):
    for name, array in ("x.npy", X), ("w.npy", WEIGHT):
        Path(name).write_bytes(saved(array.astype(dtype, order), version))
    cli(*FORWARD.split())
    assert_close(np.load("y.npy"), Y)


def test_a_header_from_another_writer(cli):
    header = '{"shape":(2L,4L, 7L,9L,),"fortran_order" : False,"descr":"<f4"}\n'
    Path("x.npy").write_bytes(with_header(header))
    cli(*FORWARD.split())
    assert_close(np.load("y.npy"), Y)


def test_pipes(cli):
    call = RUN + "--input - --weight w.npy --output -"
    assert_close(np.load(io.BytesIO(cli(*call.split(), input=saved(X), encoding=None).stdout)), Y)
    short = cli(*call.split(), input=saved(X)[:-1], encoding=None, status=2)
    assert b"ends before" in short.stderr


def test_float16_files_give_float16(cli):
    x, weight, dy = (array.astype(np.float16) for array in (X, WEIGHT, DY))
    for name, array in {"x": x.astype(">f2"), "w": weight, "dy": dy}.items():
        np.save(name, array)
    cli(*FORWARD.split())
    cli(*BACKWARD_WEIGHTS.split(), "--weight-output", "dw.npy")
    dweight = oracle.gradients(x, weight, dy, **LAYER)[1]
    for name, expected in {"y.npy": oracle.conv2d(x, weight, **LAYER), "dw.npy": dweight}.items():
        assert np.load(name).dtype == np.float16
        oracle.assert_rounded(np.load(name), expected, 2**-10)


SHAPED = "{'descr': '<f4', 'fortran_order': False, 'shape': %s}"
BAD_FILES = {
    "float64 ('<f8')": saved(X.astype(np.float64)),
    "is float16 of the shape": saved(X.astype(">f2")),
    "uint8 ('|u1')": saved(np.zeros(3, np.uint8)),
    "bool ('|b1')": saved(X > 0),
    "object ('|O')": saved(X.astype(object)),
    "structured": saved(np.zeros(3, [("a", "f4")])),
    "shape (4, 7, 9), but must have 4 axes": saved(X[0]),
    "shape (1, 2, 4, 7, 9), but must have 4 axes": saved(X[None]),
    "shape (), but": saved(np.array(1, np.float32)),
    "limit of 64": with_header(SHAPED % str((1,) * 65)),
    "limit of 2^44": with_header(SHAPED % f"(0, {2**40}, {2**70})"),
    "an axis past the limit": with_header(SHAPED % f"(0, {2**40}, 1, 1)"),
    "ends after 504 values": with_header(SHAPED % "(1024, 1024, 1024, 1024)"),
    "ends after 503 values": saved(X)[:-1],
    "ends before its .npy header": b"",
    "ends before its header": saved(X)[:40],
    "no dictionary": with_header(SHAPED % "(-2, 4, 7, 9)"),
    "descr, fortran_order and shape": with_header("{'descr': '<f4', 'descr': '<f4', 'shape': ()}"),
    "version is 4.0": b"\x93NUMPY\x04\x00" + saved(X)[8:],
    "version is 1.1": b"\x93NUMPY\x01\x01" + saved(X)[8:],
    "limit of 65535 bytes": b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
    ".npz": b"PK\x03\x04" + bytes(100),
    "does not begin as a .npy file": b"1.0, 2.0, 3.0\n",
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files_name_their_cause(cli, cause):
    Path("x.npy").write_bytes(BAD_FILES[cause])
    assert_refused(cli, FORWARD, "--input x.npy", cause)


@pytest.mark.parametrize(
    ("call", "causes"),
    [
        ("run --input x.npy", ["conv forward needs --weight"]),
        ("run conv x.npy w.npy", ["'x.npy' needs a flag"]),
        ("run conv --input x.npy --output y.npy", ["needs --weight"]),
        (FORWARD + "--kernel 3", ["--kernel is not needed"]),
        (FORWARD + "--bias absent.npy", ["absent.npy", "No such file"]),
        (FORWARD + "--bias x.npy", ["(2, 4, 7, 9)", "(6,)"]),
        (FORWARD + "--groups 1", ["(2, 4, 7, 9)", "(2, 2, 7, 9)"]),
        (FORWARD + "--addend dy.npy", ["--post-ops"]),
        (FORWARD + "--post-ops sum", ["--addend"]),
        (FORWARD + "--post-ops prelu", ["--slopes"]),
        (FORWARD + "--algorithm winograd-f4", ["winograd-f4"]),
        (FORWARD + "--accumulate", ["only for backward-weights"]),
        (BACKWARD_DATA, ["needs --size"]),
        (BACKWARD_DATA + "--size 9", ["(2, 6, 4, 10)", "(2, 6, 5, 10)"]),
        (BACKWARD_WEIGHTS, ["--weight-output, --bias-output or both"]),
        (BACKWARD_WEIGHTS + "--kernel 3 --weight-output y.npy", ["(2, 6, 4, 10)", "(2, 6, 4, 9)"]),
    ],
)
def test_bad_calls_change_no_file(cli, call, causes):
    assert_refused(cli, call, *causes)
