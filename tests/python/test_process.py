"""Heddle in a Python process: threads, forks, its neighbours, and what pip installed."""

import importlib.resources
import re
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import heddle
import oracle
from oracle import assert_close, random
from programs import output_of, output_of_script

WEIGHT = random(32, 32, 3, 3)

THREADED_CALL = """
import numpy as np
heddle.set_num_threads(2)
conv = heddle.Conv2d(np.ones((64, 64, 3, 3), np.float32))
def call_is_right():
    return np.allclose(conv(np.ones((4, 64, 56, 56), np.float32)), 576, rtol=1e-4)
assert call_is_right()
"""


def test_the_thread_count_applies_to_existing_layers():
    conv, x, default = heddle.Conv2d(WEIGHT), random(8, 32, 40, 40), heddle.get_num_threads()
    explanations = set()
    try:
        for threads in 1, 3:
            heddle.set_num_threads(threads)
            assert heddle.get_num_threads() == threads
            assert_close(conv(x), oracle.conv2d(x, WEIGHT))
            explanations.add(conv.explain(x))
        with pytest.raises(ValueError, match="threads is -1"):
            heddle.set_num_threads(-1)
    finally:
        heddle.set_num_threads(0)
    assert len(explanations) == 2
    assert heddle.get_num_threads() == default


def test_a_layer_works_after_the_workspace_is_released():
    conv, x = heddle.Conv2d(WEIGHT), random(1, 32, 20, 20)
    before = conv(x)
    heddle.release_workspace()
    assert (conv(x) == before).all()


def test_reproducible_layers_give_the_same_bits():
    weight, x = random(64, 160, 3, 3), random(6, 160, 14, 14)
    conv = heddle.Conv2d(weight, padding=1)
    dy = conv(x)
    results = set()
    try:
        heddle.set_reproducible(True)
        assert heddle.get_reproducible()
        for threads, batch in (1, 1), (2, 6), (5, 3):
            heddle.set_num_threads(threads)
            gradient, _ = heddle.conv2d_backward_weights(x, dy, weight.shape, padding=1)
            results.add((conv(x[:batch])[0].tobytes(), gradient.tobytes()))
        assert "reproducible" in str(conv.explain(x))
    finally:
        heddle.set_reproducible(False)
        heddle.set_num_threads(0)
    assert len(results) == 1


def test_many_threads_share_one_layer():
    conv = heddle.Conv2d(WEIGHT)
    images = [random(1, 32, size, size) for size in range(3, 40)] * 4
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(conv, images))
    for x, y in zip(images, results, strict=True):
        assert_close(y, oracle.conv2d(x, WEIGHT))


def test_a_call_releases_the_gil():
    """With no forced switches, the other thread can only run while a call has let go."""
    conv, x = heddle.Conv2d(WEIGHT), random(4, 32, 64, 64)
    out, gate, witnessed = conv(x), threading.Lock(), []
    witness = threading.Thread(target=lambda: witnessed.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with gate:
            witness.start()
        for _ in range(1000):
            if not witnessed:
                conv(x, out=out)
        assert witnessed
    finally:
        sys.setswitchinterval(interval)
        witness.join()


@pytest.mark.parametrize("imports", ["import heddle, torch", "import torch, heddle"])
def test_pytorch_and_heddle_share_one_openmp_runtime(imports):
    maps = output_of_script(
        imports,
        THREADED_CALL,
        "assert torch.ones(1 << 22).sum() == 1 << 22",
        "print(open('/proc/self/maps').read())",
    )
    assert len(set(re.findall(r"\S*/lib[gi]?omp\S*", maps))) == 1


@pytest.mark.parametrize("imports", ["import heddle", "import torch, heddle"])
def test_a_forked_child_and_its_parent_both_go_on(imports):
    output = output_of_script(
        "import os, signal, warnings",
        "warnings.simplefilter('ignore', DeprecationWarning)",
        imports,
        THREADED_CALL,
        "if os.fork() == 0:",
        "    signal.alarm(120)",
        "    os._exit(not call_is_right())",
        "print(os.wait()[1], call_is_right())",
    )
    assert output == "0 True\n"


@pytest.mark.parametrize("imports", ["import heddle, torch", "import torch, heddle"])
def test_a_new_thread_follows_pytorchs_thread_count(imports):
    """Each call is the first thing that its thread does, and the log tells its threads."""
    script = f"""
import os, threading, numpy as np
os.dup2(1, 2)
{imports}
x, weight = np.ones((2, 8, 9, 9), np.float32), np.ones((8, 8, 1, 1), np.float32)
conv, tensor = heddle.Conv2d(weight), torch.from_numpy(x)
torch.set_num_threads(1)
heddle.set_verbose(True)
for call in (
    lambda: conv(x),
    lambda: heddle.conv2d(x, weight),
    lambda: heddle.softmax(tensor),
    lambda: heddle.batch_norm_training(x),
    lambda: heddle.compare_and_bitpack(x, 0),
    lambda: print(conv.explain(x).replace(" 1 thread", "threads=1")),
    lambda: print(f"threads={{heddle.get_num_threads()}}"),
    lambda: print(heddle.conv2d_explain(x.shape, weight.shape).replace(" 1 thread", "threads=1")),
):
    thread = threading.Thread(target=call)
    thread.start()
    thread.join()
"""
    assert re.findall(r"threads=(\d+)", output_of_script(script)) == ["1"] * 8


def test_workers_flush_denormals_when_the_caller_does():
    output = output_of_script(
        "import numpy as np, torch, heddle",
        "heddle.set_num_threads(2)",
        "x = np.full((16, 64, 56, 56), 1e-20, np.float32)",
        "conv = heddle.Conv2d(np.full((64, 64, 1, 1), 1e-22, np.float32))",
        "for flush in False, True, False:",
        "    torch.set_flush_denormal(flush)",
        "    print((conv(x).view(np.int32) == 0).mean())",
    )
    assert output.split() == ["0.0", "1.0", "0.0"]


def test_no_framework_but_numpy_is_imported():
    loaded = output_of_script("import sys, heddle", THREADED_CALL, "print(*sys.modules)").split()
    assert not {"torch", "jax"} & set(loaded)


def test_the_package_is_typed_and_brings_the_command():
    files = {path.name for path in importlib.resources.files("heddle").iterdir()}
    assert {"py.typed", "_core.pyi"} <= files
    command = Path(sysconfig.get_path("scripts"), "heddle")
    assert output_of(command, "--version") == f"heddle {heddle.__version__}\n"
