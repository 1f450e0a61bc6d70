"""The GPU planner from Python. The C tests hold its arithmetic against CUDA's."""

import dataclasses
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import heddle
from heddle import gpu

gpus = st.sampled_from(gpu.capabilities() + gpu.products())
kernels = st.fixed_dictionaries(
    {"threads": st.integers(1, 512), "registers": st.integers(1, 63)},
    optional={
        "shared_bytes": st.integers(0, 30000),
        "static_shared_bytes": st.integers(0, 10000),
        "shared_bytes_per_thread": st.integers(0, 16),
        "barriers": st.integers(0, 16),
        "carveout": st.none() | st.integers(0, 100),
        "opt_in": st.booleans(),
    },
)


def test_occupancy():
    result = heddle.occupancy("9.0", threads=256, registers=48, shared_bytes=0)
    assert (result.blocks_per_sm, result.warps_per_sm, result.fraction) == (5, 40, 0.625)
    assert result.limited_by == ("registers",)
    assert result.reason is None
    assert heddle.occupancy("H100", np.int32(256), np.int64(48)) == result
    assert pickle.loads(pickle.dumps(result)) == result
    assert heddle.occupancy("7.0", 64, 40).limits == {
        "warps": 32,
        "registers": 24,
        "shared_memory": None,
        "blocks": 32,
        "barriers": None,
    }


def test_opting_in():
    opted = heddle.occupancy("8.0", 128, 32, 65536)
    assert (opted.blocks_per_sm, opted.needs_opt_in) == (2, True)
    refused = heddle.occupancy("8.0", 128, 32, 65536, opt_in=False)
    assert refused.blocks_per_sm == 0
    assert refused.reason.endswith("without opting in (65536, at most 49152)")
    assert "static" in heddle.occupancy("8.0", 128, 32, static_shared_bytes=65536).reason


def test_a_chip_that_the_table_lacks():
    chip = gpu.find("9.0", name="next", registers_per_sm=131072)
    assert heddle.occupancy(chip, 256, 72).blocks_per_sm == 7
    assert gpu.grid_waves(
        dataclasses.replace(chip, sm_count=10), 71, threads=256, registers=72
    ) == (gpu.Waves(2, 70, 1, 69 / 70, 0.875 * (71 / 140), too_few_blocks=False))
    with pytest.raises(ValueError, match="partitions is 0"):
        heddle.occupancy(dataclasses.replace(chip, partitions=0), 256, 72)


@given(gpus, kernels)
def test_maxima_are_tight(name, kernel):
    present = heddle.occupancy(name, **kernel).fraction
    for member, most in [
        ("registers", gpu.max_registers(name, present, **kernel)),
        ("shared_bytes", gpu.max_shared_bytes(name, present, **kernel)),
    ]:
        assert heddle.occupancy(name, **{**kernel, member: most}).fraction == present
        assert heddle.occupancy(name, **{**kernel, member: most + 1}).fraction < present


@given(gpus, kernels)
def test_the_change_gains_a_block(name, kernel):
    before = heddle.occupancy(name, **kernel)
    if "blocks" in before.limited_by:
        with pytest.raises(heddle.UnsupportedError, match="limit on blocks"):
            gpu.gain_block(name, **kernel)
    else:
        changed = kernel | gpu.gain_block(name, **kernel)
        assert heddle.occupancy(name, **changed).blocks_per_sm > before.blocks_per_sm


def test_best_block_size():
    assert gpu.best_block_size("8.6", registers=32, threads=1024) == (
        gpu.BlockSize(768, 2, 48, 1.0, better=True)
    )
    assert not gpu.best_block_size("8.6", registers=32, threads=256).better
    assert gpu.best_block_size("9.0", registers=32, shared_bytes=lambda n: n * n).threads == 64
    with pytest.raises(ZeroDivisionError):
        gpu.best_block_size("9.0", registers=32, shared_bytes=lambda n: n // 0)


def test_launch_shapes():
    launch = gpu.grid_stride_launch("H100", 2**33, threads=256, registers=32, shared_bytes=8)
    assert launch == gpu.Launch(1056, 256, 8, 31776)
    assert gpu.widest_load(4096, 2**63, 0x7F08) == 8
    assert (gpu.rows_per_block(200, 256), gpu.rows_per_block(64, 512)) == (2, 16)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: heddle.occupancy("9.5", 256, 32), ValueError, "12.0, 12.1"),
        (lambda: heddle.occupancy(9.0, 256, 32), TypeError, "a name such as '9.0'"),
        (lambda: heddle.occupancy("9.0", 0, 32), ValueError, "threads is 0, but must be from 1"),
        (lambda: heddle.occupancy("9.0", 256, -1), ValueError, "registers is -1"),
        (lambda: heddle.occupancy("9.0", 256, 32, 10**30), ValueError, "from 0 to 268435456"),
        (lambda: heddle.occupancy("9.0", 256.0, 32), TypeError, "threads is 256.0"),
        (lambda: heddle.occupancy("9.0", 256, 32, smem=1), TypeError, "'smem'"),
        (lambda: gpu.best_block_size("9.0", registers=8, threads=0), ValueError, "threads is 0"),
        (lambda: gpu.max_registers("9.0", 50, threads=256), ValueError, "at most 1"),
        (lambda: gpu.max_registers("9.0", 1, threads=32), heddle.UnsupportedError, "blocks"),
        (lambda: gpu.grid_waves("9.0", 1, threads=32, registers=8), ValueError, "SM count"),
        (lambda: gpu.widest_load(16, -1), ValueError, "each must be from 0"),
        (lambda: gpu.rows_per_block(64, 384), ValueError, "power of two"),
    ],
)
def test_errors(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_without_a_visible_device():
    done = subprocess.run(
        [sys.executable, "-c", "import heddle; heddle.gpu.probe()"],
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert "UnsupportedError" in done.stderr
    assert "CUDA driver" in done.stderr
