"""Convolution for a GPU, from the command."""

import numpy as np
import pytest

DEPTHWISE = "g16mb2ic16ih9oc16kh3ph1"
PASSES = "forward", "backward-data", "backward-weights"


@pytest.fixture
def on_gpu(cli):
    if not cli.has_gpu:
        pytest.skip("there is no GPU")
    return "--device", "cuda"


@pytest.mark.parametrize("pass_", PASSES)
def test_plan_for_a_gpu_that_is_not_there(cli, pass_):
    words = "plan", "g96mb128ic96ih56oc96kh3ph1", "--arch", "H100", "--pass", pass_
    assert cli.layer(*words)["algorithm"] != "direct-general"
    text = cli(*words, "--tf32").stdout
    assert "blocks per sm" in text
    assert "TF32 allowed" in text


def test_dense_layers_are_left_to_cudnn(cli):
    assert "cuDNN" in cli.refusal("plan", "mb1ic64ih56oc64kh3ph1", "--arch", "H100")
    layers = cli.json("plan", "mobilenet_v2", "--arch", "sm_80")["layers"]
    assert {"cuDNN" in (layer["skipped"] or "") for layer in layers} == {True, False}


@pytest.mark.parametrize("pass_", PASSES)
def test_bench_and_replay_its_log(cli, on_gpu, pass_, tmp_path):
    words = DEPTHWISE, *on_gpu, "--pass", pass_, "--dtype", "bfloat16"
    assert cli.layer("bench", *words, "--seconds", 0)["share_of_copy"] > 0
    log = cli("check", *words, env={"HEDDLE_VERBOSE": "1"}).stderr
    assert "heddle_call | cuda" in log
    (tmp_path / "calls.log").write_text(log.replace("=bfloat16", "=float16 float32_parameters=yes"))
    assert "1 of 1 passed" in cli("check", tmp_path / "calls.log").stdout


def test_a_tuned_plan_is_found_again(cli, on_gpu, tmp_path):
    words = DEPTHWISE, *on_gpu, "--plans", tmp_path / "plans.txt"
    cli("tune", *words, "--seconds", 0.05)
    assert "when it was tuned" in cli("plan", *words).stdout
    cli("check", *words)


def test_run(run):
    x = np.arange(10, dtype=np.float16).reshape(1, 2, 5)
    weight = np.array([[[1, 1]], [[1, -1]]], np.float16)
    [y] = run("conv", "--groups", 2, input=x, weight=weight)
    np.testing.assert_array_equal(y, [[[1, 3, 5, 7], [-1, -1, -1, -1]]])
