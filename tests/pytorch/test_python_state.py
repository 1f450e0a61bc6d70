"""Python state that a model reads is seen as in eager PyTorch."""

import abc
import contextvars
import dataclasses
import enum
import functools
import math
import os
import types

import numpy as np
import pytest
import torch
from torch import distributed, nn
from torch.testing._internal.distributed.fake_pg import FakeStore

from routes import Model, Pair, assert_differs, compiled, each, each_route, optimized


@dataclasses.dataclass(slots=True)
class Slots:
    k: int = 2


class Settings:
    k = 2


class Inheriting(Settings):
    @property
    def by_property(self):
        return self.k


K = 2
config, slots, inheriting = types.ModuleType("config"), Slots(), Inheriting()
members, array, nested = set(), np.zeros(1, np.float32), {"scales": [2]}
tensor, variable = torch.zeros(()), contextvars.ContextVar("k")


def helper():
    return K


def closure():
    k = 2

    def write(_, value):
        nonlocal k
        k = value

    return lambda: k, write


def class_in_a_closure():
    kind = float

    def write(_, k):
        nonlocal kind
        kind = int if k == 3 else float

    return lambda: 2 + isinstance(0, kind), write


def class_method():
    kind = type("Scales", (), {"k": None})
    return lambda: kind.k(), lambda patch, k: patch.setattr(kind, "k", classmethod(lambda _: k))


class Mode(enum.Enum):
    FAST = 1


def with_defaults(a=2, *, b=0):
    return a + b


def attribute_of(owner):
    return lambda patch, k: patch.setattr(owner, "k", k, raising=False)


# How to read k, and how to write it, given monkeypatch.
PLACES = {
    "class attribute": (lambda: Settings.k, attribute_of(Settings)),
    "base class behind a property": (lambda: inheriting.by_property, attribute_of(Settings)),
    "config module": (lambda: config.k, attribute_of(config)),
    "slots dataclass": (lambda: slots.k, attribute_of(slots)),
    "set": (lambda: 3 if 3 in members else 2, lambda _, k: (members.clear(), members.add(k))),
    "numpy array": (lambda: float(array[0]), lambda _, k: array.fill(k)),
    "list in a dictionary": (
        lambda: nested["scales"][0],
        lambda _, k: nested["scales"].__setitem__(0, k),
    ),
    "global tensor": (lambda: tensor, lambda _, k: tensor.data.fill_(k)),
    "helper's global": (helper, lambda patch, k: patch.setitem(globals(), "K", k)),
    "closure": closure(),
    "class in a closure": class_in_a_closure(),
    "class method": class_method(),
    "enum member": (lambda: Mode.FAST.k, attribute_of(Mode.FAST)),
    "default": (with_defaults, lambda patch, k: patch.setattr(with_defaults, "__defaults__", (k,))),
    "keyword's default": (
        with_defaults,
        lambda patch, k: patch.setitem(with_defaults.__kwdefaults__, "b", k - 2),
    ),
    "environment": (
        lambda: int(os.environ["SCALE"]),
        lambda patch, k: patch.setenv("SCALE", f"{k}"),
    ),
    "getenv": (lambda: int(os.getenv("SCALE")), lambda patch, k: patch.setenv("SCALE", f"{k}")),
    "context variable": (lambda: variable.get(), lambda _, k: variable.set(k)),
}


@each_route
@each("place", PLACES)
def test_a_factor_outside_the_model(route, place, x, monkeypatch):
    read, write = place
    write(monkeypatch, 2)
    pair = Pair(route, lambda: Model(lambda m, x: m.c(x) * read()))
    pair.settle(x)
    for k in 3, 2:
        pair.assert_sees(lambda _, k=k: write(monkeypatch, k), x)


@each_route
@each(
    "owner",
    {
        "object": lambda: type("Options", (), {})(),
        "class": lambda: type("Options", (), {}),
        "module": nn.Module,
        "Python module": lambda: types.ModuleType("options"),
    },
)
def test_an_attribute_whose_absence_was_caught(route, owner, x):
    options = owner()

    def forward(m, x):
        try:
            return m.c(x) * options.k
        except AttributeError:
            return {"y": m.c(x)}  # which the pass makes itself, and which needs no guard

    pair = Pair(route, lambda: Model(forward))
    pair.settle(x)
    pair.assert_sees(lambda _: setattr(options, "k", 3), x)


@each_route
def test_a_key_that_was_missing(route, x, monkeypatch):
    def forward(m, x):
        try:
            return m.c(x) * m.options["k"]
        except KeyError:
            return m.c(x) * int(os.environ.get("UNSET_SCALE", "1"))

    pair = Pair(route, lambda: Model(forward, options={}))
    pair.settle(x)
    pair.assert_sees(lambda _: monkeypatch.setenv("UNSET_SCALE", "2"), x)
    pair.assert_sees(lambda model: model.options.update(k=3), x)


@each_route
def test_a_global_whose_absence_was_caught(route, x, monkeypatch):
    def forward(m, x):
        try:
            return m.c(x) * DEFINED_LATER
        except NameError:
            return m.c(x)

    pair = Pair(route, lambda: Model(forward))
    pair.assert_sees(lambda _: monkeypatch.setitem(globals(), "DEFINED_LATER", 3), x)


@each_route
def test_a_global_that_hides_a_built_in(route, x, monkeypatch):
    pair = Pair(route, lambda: Model(lambda m, x: m.c(x) * abs(-2)))
    pair.settle(x)
    pair.assert_sees(lambda _: monkeypatch.setitem(globals(), "abs", lambda k: k), x)


@each_route
@each(
    "change",
    {
        "register": lambda base, kind: base.register(kind),
        "__bool__": lambda _, kind: setattr(kind, "__bool__", lambda _: False),
        "__len__": lambda _, kind: setattr(kind, "__len__", lambda _: 0),
    },
)
def test_what_a_class_gains_later(route, change, x):
    base, kind = abc.ABCMeta("Base", (), {}), type("Options", (), {})

    def forward(m, x):
        return m.c(x) * (2 if m.options and not isinstance(m.options, base) else 3)

    pair = Pair(route, lambda: Model(forward, options=kind()))
    pair.settle(x)
    pair.assert_sees(lambda _: change(base, kind), x)


def test_what_an_import_does_needs_no_new_capture(x, monkeypatch):
    base = abc.ABCMeta("Base", (), {})
    pair = Pair(
        optimized, lambda: Model(lambda m, x: nn.functional.relu(m.c(x)) + isinstance(m, base))
    )
    pair.settle(x)
    program = pair.model.forward.last
    base.register(type("Other", (), {}))
    for names in globals(), vars(torch):
        monkeypatch.setitem(names, "imported_later", config)
    pair.check(x)
    assert pair.model.forward.last is program


@each_route
def test_the_sign_of_a_zero(route, x):
    pair = Pair(route, lambda: Model(lambda m, x: m.c(x) * math.copysign(1, m.k), k=0.0))
    pair.settle(x)
    pair.assert_sees(lambda model: setattr(model, "k", -0.0), x)


@pytest.mark.filterwarnings("ignore:Dynamo detected a call to a `functools.lru_cache`")
def test_the_backend_keeps_to_a_cache(x):
    scales = [2]
    cached = functools.cache(lambda: scales[0])
    pair = Pair(compiled, lambda: Model(lambda m, x: m.c(x) * cached()))
    pair.check(x)
    scales[0] = 3
    pair.check(x)


@each_route
def test_a_process_group_that_starts_later(route, x):
    pair = Pair(route, lambda: Model(lambda m, x: m.c(x) + distributed.is_initialized()))
    before = pair.settle(x)
    distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
    try:
        assert_differs(pair.check(x), before)
    finally:
        distributed.destroy_process_group()
