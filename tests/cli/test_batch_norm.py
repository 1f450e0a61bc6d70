"""The commands for batch norm, on each device."""

import shlex

import numpy as np
import pytest


@pytest.mark.parametrize(
    "words",
    [
        "--relu --addend",
        "--pass inference --layout nchw --dtype float16",
        "--pass backward --relu --addend --dtype bfloat16 --layout nchw",
        "--pass backward-frozen",
        "--pass moments --dtype float16",
        "--pass merge",
        "--pass apply --relu --addend",
        "--pass backward-sums --relu --layout nchw",
        "--pass backward-apply --relu --addend",
        "--pass fold --batch 1 --dtype bfloat16",
    ],
)
def test_every_pass_is_checked_and_timed(cli, device, words):
    layer = cli.layer("bench", "batch-norm", "mb3ic24ih7", *words.split(), *device, "--seconds", 0)
    assert 0 < layer["error"] <= layer["tolerance"]
    assert layer["values"] >= 3 * 24


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ("mb16ic64ih56", (16, 64, 56 * 56)),
        ('mb4_ic8_ih5iw7_eps0.001_n"a name"', (4, 8, 35)),
        ("ic8iw7", (2, 8, 7)),
        ("mb4ic8id3", (4, 8, 27)),
        ("mb512ic1024", (512, 1024, 1)),
        ("mb4ic8ih5 --batch 9", (9, 8, 25)),
        ("--channels 8 --size 5", (1, 8, 25)),
        ("--channels 8 --size 2x3x4 --batch 7", (7, 8, 24)),
    ],
)
def test_shapes_are_read_as_benchdnn_reads_them(cli, shape, sizes):
    problem = cli.layer("plan", "batch-norm", *shlex.split(shape))["problem"]
    assert (problem["batch"], problem["channels"], problem["space"]) == sizes


def test_plan_shows_what_balance_saves(cli):
    def traffic(*words):
        layer = cli.layer("plan", "batch-norm", "mb16ic16384ih56", "--layout", "nchw", *words)
        facts = {fact["name"]: fact["value"] for fact in layer["facts"]}
        return facts["expected_traffic_bytes"] / facts["least_traffic_bytes"]

    assert traffic() == 1
    assert traffic("--algorithm", "unbalanced") > 1.3
    assert traffic("--arch", "sm_90") < 1.3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plan batch-norm", "--channels is missing"),
        ("plan batch-norm mb2ih5", "ic is missing"),
        ("plan batch-norm mb2ic3oc4", "expected mb, ic, id, ih, iw or eps at 'oc4'"),
        ("plan batch-norm mb2ic3ic4", "ic is given twice"),
        ("plan batch-norm mb0ic3", "mb is 0"),
        ("plan batch-norm mb2ic3eps-1", "eps must be followed by digits"),
        ("plan batch-norm mb99999999999999999999ic3", "limit of 2^40 elements"),
        ("plan batch-norm --channels 3 --size 4x", "N, HxW or DxHxW"),
        ("check batch-norm mb1ic3", "more than one value per channel"),
        ("run batch-norm --pass backward --input x --output y", "backward needs --gradient"),
        ("run batch-norm --input x.npy --output y --running-mean w.npy", "go together"),
        ("run batch-norm --input x.npy --output y --weight w.npy", "float32 of the shape (4,)"),
    ],
)
def test_bad_calls_write_nothing(cli, tmp_path, words, message):
    np.save(tmp_path / "x.npy", np.ones((2, 3), np.float32))
    np.save(tmp_path / "w.npy", np.ones(4, np.float32))
    assert message in cli.refusal(*words.split(), cwd=tmp_path)
    assert not (tmp_path / "y").exists()


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_run_trains_and_differentiates(run, layout):
    x, dy = np.random.default_rng(0).standard_normal((2, 4, 6, 6), np.float32)
    axes = (0, 2) if layout == "nchw" else (0, 1)
    flags = "batch-norm", "--layout", layout, "--relu", "--eps", 0
    ones = np.ones(6, np.float32)
    y, mask, mean, invstd, running_mean, running_var = run(
        *flags,
        "--momentum",
        0.5,
        writes=["output"]
        + [f"{name}-output" for name in ("mask", "mean", "invstd", "running-mean", "running-var")],
        **{"input": x, "weight": 2 * ones, "running-mean": ones, "running-var": ones},
    )
    normal = (x - x.mean(axes, keepdims=True)) / x.std(axes, keepdims=True)
    np.testing.assert_allclose(y, np.maximum(2 * normal, 0), atol=1e-5)
    np.testing.assert_allclose(running_mean, (1 + x.mean(axes)) / 2, atol=1e-6)
    np.testing.assert_allclose(running_var, (1 + x.var(axes, ddof=1)) / 2, atol=1e-6)

    files = {"input": x, "gradient": dy, "mask": mask, "mean": mean, "invstd": invstd}
    dx, dweight = run(*flags, "--pass", "backward", writes=("output", "weight-output"), **files)
    g = dy * (y > 0)
    centred = g - g.mean(axes, keepdims=True) - normal * (g * normal).mean(axes, keepdims=True)
    np.testing.assert_allclose(dx, centred / x.std(axes, keepdims=True), atol=1e-5)
    np.testing.assert_allclose(dweight, (g * normal).sum(axes), atol=1e-5)


def test_run_in_stages_gives_the_whole_batchs_results(run):
    x, dy = np.random.default_rng(1).standard_normal((2, 5, 3, 4), np.float32)
    y, mean, invstd = run("batch-norm", input=x, writes=("output", "mean-output", "invstd-output"))
    [dx] = run("batch-norm", input=x, gradient=dy, mean=mean, invstd=invstd)

    shares = slice(0, 2), slice(2, 5)
    moments = [run("batch-norm", input=x[s], writes=["moments-output"])[0] for s in shares]
    mean, invstd = run("batch-norm", moments=moments, writes=("mean-output", "invstd-output"))
    files = [{"input": x[s], "mean": mean, "invstd": invstd} for s in shares]
    np.testing.assert_allclose(run("batch-norm", **files[0])[0], y[:2], atol=1e-5)

    files = [{**own, "gradient": dy[s]} for own, s in zip(files, shares, strict=True)]
    sums = sum(run("batch-norm", writes=["sums-output"], **own)[0] for own in files)
    np.testing.assert_allclose(run("batch-norm", sums=sums, **files[1])[0], dx[2:], atol=1e-5)


def test_run_folds(run):
    weight = np.arange(24, dtype=np.float32).reshape(2, 3, 2, 2)
    mean, var = np.float32([1, 2]), np.float32([4, 16])
    files = {"input": weight, "running-mean": mean, "running-var": var, "conv-bias": 3 * mean}
    folded, bias = run("batch-norm", "--eps", 0, writes=("output", "conv-bias-output"), **files)
    np.testing.assert_allclose(folded, weight / np.sqrt(var)[:, None, None, None])
    np.testing.assert_allclose(bias, [1, 1])
