"""Threads, worker processes and torchrun."""

import socket
import sys
from pathlib import Path

import torch

import heddle
from programs import output_of, output_of_script
from twins import assert_matches, block, rows_of, twins


def test_two_processes_with_uneven_batches_match_one(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"
    address = "--master-addr=127.0.0.1", f"--master-port={port}"
    program = Path(__file__).with_name("two_processes.py")
    output = output_of(*torchrun, *address, program, may_warn=True)
    assert "process 0 matches" in output
    assert "process 1 matches" in output


def test_plans_follow_pytorchs_thread_count():
    eager, fast = twins(block().eval())
    usual, x = torch.get_num_threads(), torch.randn(1, 4, 16, 16)
    try:
        for threads in min(2, heddle.get_num_threads()), 1:
            torch.set_num_threads(threads)
            assert_matches(eager, fast, x)
            assert f", {threads} thread" in rows_of(fast, "conv2d")[0].plan
    finally:
        torch.set_num_threads(usual)


def test_data_loader_workers_run_a_model_that_their_parent_has_run(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # its driver has threads of its own
    output = output_of_script(
        "import sys, heddle",
        "assert 'torch' not in sys.modules",
        "import os, torch",
        "model = heddle.torch.optimize(torch.nn.Conv2d(32, 32, 3)).requires_grad_(False)",
        "x = torch.randn(4, 32, 64, 64)",
        "x.exp()",
        "threads = len(os.listdir('/proc/self/task'))",
        "y = model(x)",
        "print(len(os.listdir('/proc/self/task')) - threads, 'more threads')",
        "collate = lambda images: model(torch.stack(images))",
        "loader = torch.utils.data.DataLoader(x, 2, num_workers=2, collate_fn=collate)",
        "torch.testing.assert_close(torch.cat(list(loader)), y, rtol=1e-4, atol=1e-4)",
        "assert torch.equal(model(x), y)",
        may_warn=True,
    )
    assert output == "0 more threads\n"
