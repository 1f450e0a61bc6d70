"""plan, check and bench, on convolutions."""

import os
import pty

import pytest

LAYER = "mb2ic16ih12oc24kh3ph1"
POINTWISE = "mb1ic8ih6oc8kh1npointwise"
PASSES = {"forward": 2 * 24 * 144, "backward-data": 2 * 16 * 144, "backward-weights": 24 * 16 * 9}


@pytest.mark.parametrize("conv_pass", PASSES)
def test_plan_explains_the_choice_and_its_rivals(cli, conv_pass):
    report = cli.json("plan", LAYER, "--pass", conv_pass)
    [layer] = report["layers"]
    [chosen] = [rival for rival in layer["rivals"] if rival["chosen"]]
    assert layer["pass"] == conv_pass
    assert chosen["algorithm"] == layer["algorithm"]
    assert chosen["workspace_bytes"] == layer["workspace_bytes"]
    assert layer["facts"]
    text = cli("plan", LAYER, "--pass", conv_pass).stdout
    for rival in layer["rivals"]:
        assert rival["algorithm"] in text
        assert rival["declined"] or rival["cycles"] > 0


@pytest.mark.parametrize("conv_pass", PASSES)
@pytest.mark.parametrize(
    ("flags", "algorithm"),
    [
        ("--isa amx", "split-general"),
        ("--isa amx --arithmetic bfloat16", "direct-bfloat16"),
        ("--isa amx --dtype bfloat16", "direct-bfloat16"),
        ("--isa amx --arithmetic float32", None),
        ("--isa avx512 --arithmetic bfloat16", None),
    ],
)
def test_plans_for_matrix_units(cli, conv_pass, flags, algorithm):
    machine = "--machine", "l3:1(size=100MiB) l2:2(size=2MiB) l1d:1(size=48KiB) core:1 pu:1"
    report = cli.json("plan", "mb4ic512ih28oc512kh1", "--pass", conv_pass, *machine, *flags.split())
    chosen = report["layers"][0]["algorithm"]
    assert chosen == algorithm if algorithm else "split" not in chosen and "bfloat16" not in chosen


@pytest.mark.parametrize("conv_pass", PASSES)
def test_check_sees_the_rounding_of_16_bit_results(cli, conv_pass):
    for dtype, rounding in {"float16": 2**-11, "bfloat16": 2**-8}.items():
        [layer] = cli.json("check", LAYER, "--pass", conv_pass, "--dtype", dtype)["layers"]
        assert layer["problem"]["dtype"] == dtype
        assert rounding / 4 < layer["error"] < rounding


def test_plan_gives_a_table_for_several_layers_unless_asked_to_explain(cli):
    assert len(cli("plan", LAYER, POINTWISE).stdout.splitlines()) == 5
    explained = cli("plan", LAYER, POINTWISE, "--explain").stdout
    assert explained == cli("plan", LAYER).stdout + "\n" + cli("plan", POINTWISE).stdout


def test_plan_obeys_its_options(cli):
    def plan(*flags):
        return cli.json("plan", "mb4ic128ih28oc128kh3ph1", *flags)

    assert plan("--algorithm", "direct")["layers"][0]["algorithm"].startswith("direct")
    assert plan("--threads", 7)["threads"] == 7
    assert plan("--layout", "NCHW")["layers"][0]["problem"]["layout"] == "nchw"
    assert plan()["layers"][0]["workspace_bytes"] > 64 << 10
    assert plan("--max-workspace", "64KiB")["layers"][0]["workspace_bytes"] <= 64 << 10


@pytest.mark.parametrize("command", ["plan", "check", "bench"])
def test_layers_that_an_algorithm_declines_are_skipped(cli, command):
    forced = ["--algorithm", "winograd", *(["--seconds", 0] if command == "bench" else [])]
    done, skipped = cli.json(command, LAYER, POINTWISE, *forced)["layers"]
    assert done["algorithm"].startswith("winograd")
    assert done["skipped"] is None
    assert skipped["skipped"] in cli(command, LAYER, POINTWISE, *forced).stdout
    assert skipped["skipped"] in cli.refusal(command, POINTWISE, *forced)
    assert "magic" in cli.refusal(command, LAYER, "--algorithm", "magic")


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("conv_pass", PASSES)
def test_check_compares_every_value_of_a_small_layer(cli, conv_pass, layout):
    report = cli.json("check", LAYER, "--pass", conv_pass, "--layout", layout)
    [layer] = report["layers"]
    assert report["passed"]
    assert layer["tolerance"] == (1e-5 if conv_pass == "forward" else 2e-5)
    assert 0 < layer["error"] <= layer["tolerance"]
    assert layer["values_compared"] == layer["values"] == PASSES[conv_pass]


@pytest.mark.parametrize(
    "flags",
    [
        ["--post-ops", "prelu,gelu,product,linear:30:1"],
        ["--post-ops", "relu:0.1,sum:2,clamp:-1:inf"],
        ["--post-ops", "sum", "--pass", "backward-data", "--packing", "ahead"],
        ["--packing", "each-run", "--threads", 3],
        ["--batch", 0],
        ["--batch", 0, "--pass", "backward-weights"],
    ],
)
def test_check_passes_with_other_options(cli, flags):
    assert "1 of 1 passed" in cli("check", LAYER, *flags).stdout


@pytest.mark.parametrize("conv_pass", PASSES)
def test_check_passes_where_a_result_cancels_by_chance(cli, conv_pass):
    """The first has one bias, whose gradient is near zero. The others have one output."""
    layers = ["mb2ic1oc1ih33iw1kh7kw1"]
    layers += [f"mb1ic{channels}oc1ih1kh1" for channels in range(1, 100)]
    assert "100 of 100 passed" in cli("check", *layers, "--pass", conv_pass).stdout


def test_check_says_when_it_samples(cli):
    large = "mb1ic64ih32oc64kh3ph1"
    assert "spot-checked" in cli("check", large).stdout
    assert "65536 of 65536" in cli("check", large, "--exhaustive").stdout
    assert "spot-checked" not in cli("check", LAYER).stdout


@pytest.mark.parametrize("command", ["check", "bench", "tune"])
def test_a_layer_past_the_machines_memory_is_refused(cli, command):
    assert "of memory" in cli.refusal(command, LAYER, "mb4096ic1024ih1024oc1024kh1")


def test_the_figures_of_bench_agree_with_each_other(cli):
    report = cli.json("bench", LAYER + "na*3", POINTWISE, "--seconds", 0)
    first, second = report["layers"]
    assert first["runs"] == 3
    assert first["gflops"] * first["seconds"] == pytest.approx(2e-9 * PASSES["forward"] * 16 * 9)
    assert first["share_of_peak"] == pytest.approx(first["gflops"] / report["peak_gflops"])
    assert report["total"]["seconds"] == pytest.approx(3 * first["seconds"] + second["seconds"])


def test_bench_prints_a_table_and_shows_progress_only_on_a_terminal(cli):
    done = cli("bench", LAYER, POINTWISE, "--seconds", 0)
    heading, _, _, total = done.stdout.split("\n\n")[1].splitlines()
    assert heading.split()[3:] == ["algorithm", "error", "time", "GFLOP/s", "of", "peak"]
    assert total.split()[:2] == ["total", "2"]
    assert done.stderr == ""

    screen, terminal = pty.openpty()
    cli("bench", POINTWISE, "--seconds", 0, stderr=terminal)
    os.close(terminal)
    assert b"layer 1 of 1" in os.read(screen, 1000)
    os.close(screen)
