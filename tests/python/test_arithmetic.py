"""Choosing the arithmetic, in this process and for a machine with AMX."""

import numpy as np
import pytest

import heddle
from programs import output_of_script

SERVER = "l3:1(size=100MiB) l2:2(size=2MiB) l1d:1(size=48KiB) core:1 pu:1"


@pytest.fixture(autouse=True)
def _restored():
    yield
    heddle.set_arithmetic("auto")


@pytest.mark.parametrize(
    ("isa", "arithmetic", "algorithm"),
    [
        ("amx", "auto", "split-transposing"),
        ("amx", "float32", "direct-1x1"),
        ("amx", "bfloat16", "direct-transposing"),
        ("avx512", "bfloat16", "direct-1x1"),
    ],
)
def test_the_algorithm_follows_the_instructions_and_the_arithmetic(isa, arithmetic, algorithm):
    machine = heddle.Machine(SERVER, isa=isa)
    assert (machine.isa, machine.instructions) == ("avx512", isa)
    heddle.set_arithmetic(arithmetic)
    assert heddle.get_arithmetic() == arithmetic
    plan = heddle.conv2d_explain((1, 512, 28, 28), (512, 512, 1, 1), device=machine)
    assert plan.algorithm == algorithm


def test_a_layer_follows_a_change():
    normal = np.random.default_rng(0).standard_normal
    x, weight = normal((1, 200, 1, 256), np.float32), normal((256, 256, 1, 1), np.float32)
    layer, exact = heddle.Conv2d(weight), x.astype(float) @ weight[:, :, 0, 0].T
    rounds = heddle.Machine().instructions == "amx"
    for arithmetic, least, most in (
        ("auto", 0, 1e-5),
        ("bfloat16", 1e-3 * rounds, 3e-3),
        ("float32", 0, 1e-6),
    ):
        heddle.set_arithmetic(arithmetic)
        y = layer(x.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)
        assert least <= np.linalg.norm(y - exact) / np.linalg.norm(exact) <= most


def test_a_wrong_name_is_refused():
    with pytest.raises(ValueError, match="bfloat16"):
        heddle.set_arithmetic("half")
    assert heddle.get_arithmetic() == "auto"


@pytest.mark.parametrize("cap", ["avx512", "avx512_bf16"])
def test_the_environment_turns_amx_off(monkeypatch, cap):
    monkeypatch.setenv("HEDDLE_ISA", cap)
    instructions = output_of_script("import heddle", "print(heddle.Machine().instructions)").strip()
    assert instructions in {cap, "avx512", "avx2", "portable"}
