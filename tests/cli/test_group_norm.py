"""The commands for group norm."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from oracle import assert_close, double, random


@pytest.mark.parametrize(
    "words",
    [
        "--post-ops silu,clamp:0:1",
        "--layout nchw --dtype float16",
        "--pass backward --post-ops relu:0.01 --layout nchw",
        "--pass backward --post-ops gelu --dtype bfloat16",
    ],
)
def test_every_pass_is_checked_and_timed(cli, words, device):
    words = *words.split(), *device, "--seconds", 0
    layer = cli.layer("bench", "group-norm", "g4mb3ic24ih7", *words)
    assert 0 < layer["error"] <= layer["tolerance"]
    assert layer["values"] > 3 * 24 * 49


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ("g32mb1ic64ih56", (1, 64, 32, 56 * 56)),
        ("g2_ic8iw7", (2, 8, 2, 7)),
        ("mb4ic8id3 --groups 8", (4, 8, 8, 27)),
        ("--channels 8 --size 2x3x4 --batch 7", (7, 8, 1, 24)),
    ],
)
def test_shapes(cli, shape, sizes):
    problem = cli.layer("plan", "group-norm", *shape.split())["problem"]
    assert tuple(problem[name] for name in ("batch", "channels", "groups", "space")) == sizes


def test_refusals(cli):
    assert "3 groups, which do not divide" in cli.refusal("plan", "group-norm", "g3ic8")


def test_a_plan_for_a_described_gpu(cli):
    assert "group_norm_forward" in cli("plan", "group-norm", "g2ic8ih32", "--arch", "sm_90").stdout


def test_both_passes_on_files(run):
    x, dy = random(2, 2, 6, 5, 7)
    weight, bias = random(2, 6)
    leaves = [double(array).requires_grad_() for array in (x, weight, bias)]
    exact = functional.silu(functional.group_norm(leaves[0], 3, *leaves[1:]))
    expected = exact.detach(), *torch.autograd.grad(exact, leaves, double(dy))

    words = "group-norm", "--groups", 3, "--post-ops", "silu"
    inputs = {"input": x, "weight": weight, "bias": bias}
    y, mean, invstd = run(*words, **inputs, writes=("output", "mean-output", "invstd-output"))
    writes = "output", "weight-output", "bias-output"
    gradients = run(*words, **inputs, gradient=dy, mean=mean, invstd=invstd, writes=writes)
    for ours, theirs in zip([y, *gradients], expected, strict=True):
        assert_close(ours, theirs.numpy())
    [last] = run(*words, "--layout", "nhwc", **inputs | {"input": np.moveaxis(x, 1, -1).copy()})
    assert_close(np.moveaxis(last, -1, 1), expected[0].numpy())


def test_its_log_is_replayed(cli, tmp_path):
    words = "group-norm", "g4mb3ic24ih7", "--pass", "backward", "--post-ops", "silu"
    (tmp_path / "log").write_text(cli("check", *words, env={"HEDDLE_VERBOSE": "1"}).stderr)
    assert (
        cli.layer("plan", "group-norm", tmp_path / "log")["problem"]
        == (cli.layer("plan", *words)["problem"])
    )
