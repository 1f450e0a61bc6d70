"""The commands for batch norm, on each device."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    "words",
    [
        "--relu --add",
        "--pass inference --layout nhwc --dtype float16",
        "--pass backward --relu --add --dtype bfloat16",
        "--pass backward-frozen --layout nhwc",
    ],
)
def test_check_and_bench(cli, device, words):
    words = "batch-norm", "mb3ic24ih7", *words.split(), *device
    assert "\nok: " in cli("check", *words).stdout
    report = cli.json("bench", *words, "--seconds", 0)
    assert report["passed"]
    assert report["bytes"] > 4 * 3 * 24 * 49


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ("mb16ic64ih56", (16, 64, 56 * 56)),
        ('mb4_ic8_ih5iw7_eps0.001_n"a name"', (4, 8, 35)),
        ("ic8iw7", (2, 8, 7)),
        ("mb4ic8id3", (4, 8, 27)),
        ("mb512ic1024", (512, 1024, 1)),
    ],
)
def test_shapes_are_read_as_benchdnn_reads_them(cli, shape, sizes):
    report = cli.json("plan", "batch-norm", shape)
    assert (report["batch"], report["channels"], report["space"]) == sizes


def test_plan_shows_what_balance_saves(cli):
    def traffic(*words):
        report = cli.json("plan", "batch-norm", "mb16ic16384ih56", *words)
        facts = {fact["name"]: fact["value"] for fact in report["facts"]}
        return facts["expected_traffic_bytes"] / facts["least_traffic_bytes"]

    assert traffic() == 1
    assert traffic("--algorithm", "unbalanced") > 1.3
    assert traffic("--arch", "sm_90") < 1.3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plan batch-norm", "needs one shape"),
        ("plan batch-norm mb2ih5", "ic is missing"),
        ("plan batch-norm mb2ic3oc4", "expected mb, ic, id, ih, iw or eps at 'oc4'"),
        ("plan batch-norm mb2ic3ic4", "ic is given twice"),
        ("plan batch-norm mb0ic3", "mb is 0"),
        ("plan batch-norm mb2ic3eps-1", "eps must be followed by digits"),
        ("plan batch-norm mb99999999999999999999ic3", "limit of 2^40 elements"),
        ("check batch-norm mb1ic3", "more than one value per channel"),
        ("run batch-norm --pass backward --input x --output y", "backward needs --gradient"),
        ("run batch-norm --input x --output y --running-mean m", "go together"),
    ],
)
def test_bad_calls(cli, words, message):
    assert message in cli.refusal(*words.split())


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


def test_run_refuses_a_parameter_of_another_length(cli, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((2, 3), np.float32))
    np.save(tmp_path / "w.npy", np.ones(4, np.float32))
    words = "run batch-norm --input x.npy --weight w.npy --output y.npy"
    assert "--weight w.npy is float32 of the shape (4,)" in cli.refusal(
        *words.split(), cwd=tmp_path
    )
    assert not (tmp_path / "y.npy").exists()
