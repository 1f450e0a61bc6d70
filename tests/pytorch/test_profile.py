"""profile() accounts for every layer, whoever runs it."""

import json
import sys

import pytest
import torch
from torch import nn

import heddle
from routes import each_route
from twins import block

NAME = 'a "layer" <b>\\'


def network():
    model = nn.Sequential(block(), nn.Softshrink(), nn.Conv2d(8, 8, 1))
    model.add_module(NAME, nn.MaxPool2d(2))
    return model.eval()


@each_route
def test_each_piece_of_work_has_a_row_and_an_event(route, tmp_path):
    torch.compiler.reset()
    tracer, profile = (
        sys.gettrace(),
        heddle.torch.profile(route(network()), torch.randn(1, 4, 8, 8)),
    )
    assert sys.gettrace() is tracer
    rows = {row.operation: row for row in profile.rows if row.algorithm != "copy"}
    fused, theirs = rows["conv2d + batch_norm + relu"], rows["softshrink"]
    assert (fused.layer, fused.runs_on, fused.multiply_adds) == ("0.0", "heddle", 8 * 64 * 36)
    assert fused.algorithm.startswith("direct")
    assert (theirs.layer, theirs.runs_on, theirs.limit) == ("1", "pytorch", "memory")
    assert theirs.bytes == 2 * 8 * 64 * 4
    assert all(row.seconds > 0 and row.share_of_limit > 0 for row in (fused, theirs))
    assert profile.seconds == pytest.approx(sum(row.seconds for row in profile.rows))
    assert len(profile.splitlines()) == 3 + len(profile.rows)

    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["args"] for event in events] == [row._asdict() for row in profile.rows]
    assert events[-1]["ts"] + events[-1]["dur"] == pytest.approx(1e6 * profile.seconds)


def test_a_model_that_runs_part_by_part():
    model = heddle.torch.optimize(network())
    model[0][0].register_forward_hook(lambda *_: None)
    rows = heddle.torch.profile(model, torch.randn(1, 4, 8, 8)).rows
    runners = {row.layer: row.runs_on for row in rows}
    assert [runners[name] for name in ("0.0", "0.1", "0.2", "2", NAME)] == [
        *("heddle", "heddle", "pytorch", "heddle", "pytorch")
    ]


def test_errors_leave_no_tracer_behind():
    tracer = sys.gettrace()
    with pytest.raises(TypeError, match="model is a function"):
        heddle.torch.profile(network)
    with pytest.raises(RuntimeError, match="4 channels"):
        heddle.torch.profile(heddle.torch.optimize(network()), torch.randn(1, 5, 8, 8))
    assert sys.gettrace() is tracer
