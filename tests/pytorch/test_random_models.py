"""Random models, called, edited and trained at random, do all that their eager twins do.

HEDDLE_TEST_SEED repeats one model. HEDDLE_TEST_MODELS sets how many run, from that seed or from 0.
"""

import importlib
import os
import re
from contextlib import suppress
from typing import NamedTuple

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from random_models import LAYOUTS, source_of
from routes import (
    MOST_CALLS_BEFORE_CAPTURE,
    compiled,
    layouts,
    optimized,
    sequence_runs,
    tensors_in,
)
from twins import with_statistics

FIRST_SEED = int(os.environ.get("HEDDLE_TEST_SEED", "0"))
COUNT = int(os.environ.get("HEDDLE_TEST_MODELS", "1" if "HEDDLE_TEST_SEED" in os.environ else "25"))
ROUNDING = 1e-5
NOISY_RUNS = 24


class Outcome(NamedTuple):
    """Of one call: what must be equal, what must be close, and its error."""

    facts: dict
    values: dict
    error: Exception | None = None


class StoryEndsError(Exception):
    """After an error, what has been done so far may differ under torch.compile."""


def numbered(name, tensors):
    return {f"{name} {i}": tensor for i, tensor in enumerate(tensors)}


def observe(fast, model, mode, inputs):
    leaves = [torch.randn(shape, requires_grad=mode == "enable_grad") for shape, _ in inputs]
    arguments = [LAYOUTS[layout](x) for x, (_, layout) in zip(leaves, inputs, strict=True)]
    with getattr(torch, mode)():
        results = tensors_in(fast(*arguments))
    named = numbered("result", results) | numbered("input", arguments)
    facts = dict(zip(named, layouts([*named.values()]), strict=True))
    facts["next random number"] = torch.rand(()).item()
    model.zero_grad()
    if terms := [(y * torch.randn(y.shape)).sum() for y in results if y.requires_grad]:
        sum(terms).backward()
    named |= numbered("gradient of input", [x.grad for x in leaves])
    named |= {f"gradient of {name}": weight.grad for name, weight in model.named_parameters()}
    named |= dict(model.named_buffers())
    values = {name: t.detach().double() for name, t in named.items() if t is not None}
    return Outcome(facts | {"tensors": {name: t.shape for name, t in values.items()}}, values)


def play(module, seed, route=lambda model: model):
    """The outcome of each call in the module's story, up to the first error."""
    torch.manual_seed(seed)
    model, outcomes = with_statistics(module.Model()), []
    fast = route(model)

    def call(mode, times, *inputs):
        for _ in range(times):
            try:
                outcomes.append(observe(fast, model, mode, inputs))
            except Exception as error:
                outcomes.append(Outcome({}, {}, error))
                raise StoryEndsError from error

    with suppress(StoryEndsError):
        module.story(model, call)
    return outcomes


class Noise(TorchDispatchMode):
    """Disturbs each operation that sums by a little more than another order of summing would."""

    def __init__(self, seed):
        super().__init__()
        self.generator = torch.Generator().manual_seed(seed)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        if re.search(
            r"conv|linear|mm|attention|_norm|softmax|avg_pool|mean|sum|^add\.|^sub\.",
            operation.__name__,
        ):
            for tensor in filter(torch.is_floating_point, tensors_in(result)):
                noise = torch.randn(tensor.shape, generator=self.generator)
                tensor.add_(noise * ROUNDING * tensor.square().mean().sqrt())
        return result


def distances(outcomes, expected):
    return {
        (call, name): (outcome.values[name] - value).norm().item()
        for call, (outcome, wanted) in enumerate(zip(outcomes, expected, strict=True))
        for name, value in wanted.values.items()
    }


def assert_close(module, seed, actual, expected):
    """No fixed tolerance serves: rounding may flip a ReLU or a maximum, and with it a gradient, and
    a norm may magnify it. So a larger error passes only if noise moves eager's value as far."""
    errors = {
        (call, name): error
        for (call, name), error in distances(actual, expected).items()
        if not error <= ROUNDING * max(expected[call].values[name].norm(), 1)
    }
    for run in range(NOISY_RUNS):
        if errors:
            with Noise(run):
                noisy = play(module, seed)
            moved = distances(noisy, expected)
            errors = {key: error for key, error in errors.items() if not error <= 4 * moved[key]}
    assert not errors, "these are the L2 errors, by call and tensor"


def assert_same_error(actual, expected, route):
    if actual and not expected:
        raise actual
    # torch.compile raises the errors that it meets while tracing as RuntimeErrors of its own.
    kinds = (type(expected), RuntimeError) if expected and route is compiled else type(expected)
    assert isinstance(actual, kinds), f"eager raises {expected!r}"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports a seed's module from a file, so that tracebacks show its lines."""
    monkeypatch.syspath_prepend(tmp_path)

    def module_of(seed):
        source = source_of(seed, MOST_CALLS_BEFORE_CAPTURE)
        print(f"HEDDLE_TEST_SEED={seed}\n\n{source}")
        (tmp_path / f"random_model_{seed}.py").write_text(source)
        importlib.invalidate_caches()
        return importlib.import_module(f"random_model_{seed}")

    yield module_of
    torch.compiler.reset()


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + COUNT))
def test_a_random_model(seed, load):
    module, route = load(seed), compiled if seed % 3 == 2 else optimized
    print(f"The model is {route.__name__}.")
    expected, actual = play(module, seed), play(module, seed, route)
    for call, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        assert_same_error(ours.error, theirs.error, route)
        for name, fact in theirs.facts.items():
            assert ours.facts[name] == fact, f"{name} in call {call}"
    assert_close(module, seed, actual, expected)


def test_random_models_run_on_heddle(load):
    for seed, route in enumerate([optimized, compiled]):
        with sequence_runs() as runs:
            play(load(seed), seed, route)
        assert runs
