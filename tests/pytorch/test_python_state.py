"""Python state that a model reads or writes behaves as it does in eager PyTorch."""

import abc
import collections
import contextvars
import copy
import dataclasses
import enum
import functools
import math
import operator
import os
import random
import types

import numpy as np
import pytest
import torch
from torch import distributed, fx, nn
from torch.autograd import forward_ad
from torch.testing._internal.distributed.fake_pg import FakeStore
from torchvision.models.feature_extraction import create_feature_extractor

import heddle.torch
from routes import Model, Pair, assert_alike, assert_differs, compiled, each, each_route, optimized
from twins import assert_same, block, with_statistics


@pytest.fixture
def x():
    return torch.randn(2, 4, 6, 6)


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


def family():
    """Classes that a test may patch."""

    class Scale(nn.Module):
        k = 2

        def forward(self, x, shift=0):
            return x * self.k + shift

    class Outer(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers, self.scale = with_statistics(block()), Scale()

        def forward(self, x):
            return self.scale(self.layers(x))

    return Outer().eval()


def swap_class(module, **members):
    module.__class__ = type("Swapped", (type(module),), members)


def negated(_, x, shift=0):
    return -x


EDITS = {
    "class attribute": lambda m: setattr(type(m.scale), "k", 3),
    "instance attribute over the class's": lambda m: setattr(m.scale, "k", 3),
    "class's forward": lambda m: setattr(type(m.scale), "forward", negated),
    "outermost class's forward": lambda m: setattr(type(m), "forward", lambda m, x: m.layers(x)),
    "class's __call__": lambda m: setattr(type(m.scale), "__call__", negated),
    "forward's code": lambda m: setattr(type(m.scale).forward, "__code__", negated.__code__),
    "instance's forward": lambda m: setattr(m.scale, "forward", torch.neg),
    "__class__": lambda m: swap_class(m.scale, forward=negated),
    "__class__ of a built-in layer": lambda m: setattr(m.layers[2], "__class__", nn.SiLU),
    "method's default": lambda m: setattr(type(m.scale).forward, "__defaults__", (1,)),
    "hook": lambda m: m.layers[0].register_forward_hook(lambda _, inputs, y: -y),
    "pre-hook": lambda m: m.layers[1].register_forward_pre_hook(lambda _, inputs: -inputs[0]),
    "outermost hook": lambda m: m.register_forward_hook(lambda _, inputs, y: -y),
    "stride": lambda m: setattr(m.layers[0], "stride", (2, 2)),
    "padding mode": lambda m: setattr(m.layers[0], "padding_mode", "reflect"),
    "eps": lambda m: setattr(m.layers[1], "eps", 0.5),
    "one layer in training": lambda m: m.layers[1].train(),
    "layer replaced": lambda m: m.layers.__setitem__(2, nn.Tanh()),
    "layer appended": lambda m: m.layers.append(nn.MaxPool2d(2)),
    "layer deleted": lambda m: m.layers.__delitem__(1),
}


@each_route
@each("change", EDITS)
def test_an_edit_of_the_model(route, change, x):
    pair = Pair(route, family)
    pair.settle(x)
    pair.assert_sees(change, x)
    pair.assert_same_state()


@each_route
@each(
    "patch",
    {
        "layer": (nn.ReLU, "forward", negated),
        "function": (nn.functional, "relu", lambda x, inplace: -x),
        "function beneath another": (torch, "relu_", torch.neg),
        "norm beneath another": (torch, "batch_norm", lambda x, *_: -x),
    },
)
def test_a_patch_of_pytorch(route, patch, x, monkeypatch):
    pair = Pair(route, family)
    pair.settle(x)
    pair.assert_sees(lambda _: monkeypatch.setattr(*patch), x)


@each_route
@each("softmax", {"method": lambda y: y.softmax(1), "function": nn.Softmax(1)})
def test_a_patch_of_a_tensors_method(route, softmax, x, monkeypatch):
    pair = Pair(route, lambda: Model(lambda m, x: m.softmax(m.c(x)), softmax=copy.copy(softmax)))
    pair.settle(x)
    pair.assert_sees(lambda _: monkeypatch.setattr(torch.Tensor, "softmax", lambda y, _: -y), x)


@each_route
@each(
    "use",
    {
        "sum": ("__add__", lambda y: y + y),
        "reflected": ("__rsub__", lambda y: 1 - y),
        "mirrored": ("__gt__", lambda y: operator.lt(0, y).float()),
        "in place": ("__itruediv__", lambda y: operator.itruediv(y, 2)),
        "sign": ("__pos__", lambda y: +y),
        "built-in": ("__abs__", lambda y: abs(y)),
    },
)
def test_a_patch_of_a_tensors_operator(route, use, x, monkeypatch):
    name, apply = use
    pair = Pair(route, lambda: Model(lambda m, x: apply(m.c(x))))
    pair.settle(x)
    pair.assert_sees(lambda _: monkeypatch.setattr(torch.Tensor, name, lambda y, *_: y.neg()), x)


@each_route
def test_a_hook_sees_each_call_until_it_is_removed(route, x):
    pair, seen = Pair(route, family), []
    pair.settle(x)
    handles = pair.edit(lambda m: m.layers[0].register_forward_hook(lambda *a: seen.append(a[2])))
    for _ in range(2):
        pair.check(x)
    for handle in handles:
        handle.remove()
    pair.settle(x)
    assert len(seen) == 4
    assert_alike(seen[1::2], seen[::2])


@each_route
@pytest.mark.filterwarnings("ignore:Using `torch.compile.module.` when there are global hooks")
def test_a_hook_on_all_modules(route, x):
    def negate(module, _, y):
        return -y if isinstance(module, nn.Conv2d) else y

    pair = Pair(route, family)
    before = pair.settle(x)
    with nn.modules.module.register_module_forward_hook(negate):
        assert_differs(pair.check(x), before)


@each_route
@each(
    "draw",
    {
        "numpy": lambda m: m.numpy.random(),
        "random": lambda m: m.python.random(),
        "torch": lambda m: torch.rand(()),
    },
)
def test_layers_that_are_dropped_at_random(route, draw, x):
    def forward(m, x):
        y = m.c(x)
        return y if draw(m) < 0.5 else m.more(y)

    def build():
        generators = {"numpy": np.random.default_rng(0), "python": random.Random(0)}
        return Model(forward, more=nn.Conv2d(8, 5, 1), **generators)

    pair = Pair(route, build)
    assert {pair.check(x).shape[1] for _ in range(12)} == {5, 8}


def append_to_deque(m, x):
    m.kept.append(m.c(x))
    return sum(m.kept)


def note_each_call(m, x):
    m.kept.append(next(m.numbers))
    return m.c(x)


def count_calls(m, x):
    m.calls += 1
    return m.c(x) * m.calls


def keep_a_loss(m, x):
    y = m.c(x)
    m.kept = [y.square().mean(), y]
    return y.relu()


@each_route
@pytest.mark.parametrize("forward", [append_to_deque, note_each_call, count_calls, keep_a_loss])
def test_what_forward_keeps(route, forward):
    def build():
        return Model(forward, kept=collections.deque(maxlen=2), numbers=iter(range(9)), calls=0)

    pair = Pair(route, build)
    for _ in range(4):
        pair.check(torch.randn(2, 4, 6, 6))
        assert pair.model.calls == pair.eager.calls
        assert_alike(list(pair.model.kept), list(pair.eager.kept))


@each_route
def test_an_auxiliary_loss_has_gradients(route, x):
    def gradients(model):
        loss = model(x).mean() + model.kept[0]
        return torch.autograd.grad(loss, list(model.parameters()))

    pair = Pair(route, lambda: Model(keep_a_loss))
    pair.settle(x)
    for _ in range(2):
        pair.compare(gradients)


@torch.library.custom_op("heddle_tests::increment", mutates_args=["k"])
def increment(k: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    k.add_(1)
    return y.clone()


increment.register_fake(lambda k, y: torch.empty_like(y))


@each_route
@pytest.mark.parametrize("holder", [nn.Buffer, torch.clone], ids=["buffer", "attribute"])
@each(
    "update",
    {
        "aten": lambda k: torch.ops.aten.add_.Tensor(k, 1),
        "custom operator": lambda k: increment(k, torch.ones(1)),
        "data": lambda k: k.data.add_(1),
    },
)
def test_a_tensor_is_updated_once_in_each_call(route, holder, update, x):
    def forward(m, x):
        update(m.k)
        return m.c(x) * m.k

    model = Model(forward, k=holder(torch.zeros(1)))
    nn.init.zeros_(model.c.weight)
    nn.init.ones_(model.c.bias)
    pair = Pair(route, lambda: copy.deepcopy(model))
    assert [pair.check(x).unique().item() for _ in range(4)] == [1, 2, 3, 4]


@each_route
def test_an_update_that_does_not_show_in_the_result(route, x):
    def forward(m, x):
        return increment(m.k, m.c(x))

    pair = Pair(route, lambda: Model(forward, k=nn.Buffer(torch.zeros(1))))
    for calls in 1, 2, 3:
        pair.check(x)
        assert pair.model.k == calls


@each_route
def test_a_forward_that_writes_its_weight_between_two_uses(route, x):
    def forward(m, x):
        before = m.c(x)
        m.c.weight[2].add_(1)
        return before, m.c(x)

    pair = Pair(route, lambda: Model(forward))
    for _ in range(4):
        pair.check(x)
    pair.assert_same_state()


@each_route
@pytest.mark.filterwarnings("ignore:(?s).*torch.ao.quantization is deprecated")
@pytest.mark.parametrize("kind", ["FakeQuantize", "FusedMovingAvgObsFakeQuantize"])
def test_an_observer_is_updated_once_in_each_call(route, kind, x):
    """It quantizes the input, as rounding the output would magnify the convolution's error."""
    observer = getattr(torch.ao.quantization, kind)
    pair = Pair(route, lambda: nn.Sequential(observer(), nn.Conv2d(4, 8, 3)))
    for scale in 1, 5, 25, 2:
        pair.check(x * scale)
        pair.assert_same_state()


@each_route
@torch.no_grad()
def test_a_shallow_copy_has_its_own_attributes(route, x):
    pair = Pair(route, lambda: Model(lambda m, x: m.c(x) * m.k, k=2))
    original = pair.settle(x)
    other = copy.copy(pair.model)
    other.k = 3
    call = compiled(other) if route is compiled else other
    for _ in range(2):
        assert_same(call(x), original * 1.5)
        pair.check(x)


@pytest.mark.parametrize("is_inside", [False, True])
@torch.no_grad()
def test_a_module_with_a_copy_of_the_attributes_of_another(is_inside, x):
    pair = Pair(optimized, lambda: Model(lambda m, x: m.c(x) * m.k, k=2))
    original, other = pair.settle(x), Model(None)
    outer = optimized(nn.Sequential(other)) if is_inside else other
    vars(other).update(vars(pair.model), k=3)
    for _ in range(3):
        assert_same(outer(x), original * 1.5)
        pair.check(x)


@each_route
@each(
    "convert",
    {
        "symbolic_trace": lambda model, _: fx.symbolic_trace(model),
        "feature extractor": lambda model, _: create_feature_extractor(model, ["0", "2"]),
        "export": lambda model, x: torch.export.export(model, (x,)).module(),
    },
)
def test_a_model_that_is_a_graph(route, convert, x):
    pair = Pair(route, lambda: convert(with_statistics(block()).eval(), x))
    pair.settle(x)
    pair.assert_sees(lambda model: model.get_parameter("0.weight").data[2].add_(1), x)


@each_route
def test_a_graph_that_is_edited_and_recompiled(route, x):
    def change(model):
        model.graph.find_nodes(op="call_function", target=torch.relu)[0].target = torch.tanh
        model.recompile()

    class Rectified(nn.Sequential):
        def forward(self, x):
            return torch.relu(self[0](x))

    pair = Pair(route, lambda: fx.symbolic_trace(Rectified(nn.Conv2d(4, 8, 3))))
    pair.settle(x)
    pair.assert_sees(change, x)


@each_route
def test_an_error_of_the_model_comes_after_its_side_effects(route, x):
    def forward(m, x, fails):
        m.calls.add_(1)
        y = m.c(x)
        if fails:
            raise KeyError("the model's own")
        return y

    pair = Pair(route, lambda: Model(forward, calls=nn.Buffer(torch.zeros(1))))
    pair.settle(x, False)
    for model in pair.eager, pair.fast:
        with torch.no_grad(), pytest.raises(KeyError, match="the model's own"):
            model(x, True)
    pair.assert_same_state()
    pair.check(x, False)


@each_route
def test_the_modes_of_the_caller(route, x):
    pair = Pair(route, family)
    pair.settle(x)
    assert pair.check(x, mode=torch.inference_mode).is_inference()
    assert not pair.check(x).is_inference()
    assert pair.check(x, mode=torch.enable_grad).requires_grad
    with torch.no_grad(), torch.autocast("cpu"):
        assert_same(pair.fast(x), pair.eager(x), tolerance=2e-2)


def with_a_tangent(model, x):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(model(forward_ad.make_dual(x, x + 1))))


@each_route
@pytest.mark.filterwarnings("ignore:`torch.jit.script`")  # which forward mode itself calls
@pytest.mark.parametrize("transform", [with_a_tangent, lambda m, x: torch.func.functionalize(m)(x)])
def test_a_transform_of_the_callers(route, transform, x):
    pair = Pair(route, family)
    pair.settle(x)
    with torch.no_grad():
        assert_same(transform(pair.fast, x), transform(pair.eager, x))


@pytest.mark.parametrize("mode", ["max-autotune", "reduce-overhead"])
def test_the_backend_takes_the_modes_of_torch_compile(mode, x):
    torch.compiler.reset()
    pair = Pair(lambda model: torch.compile(model, backend=heddle.torch.backend, mode=mode), family)
    pair.settle(x)
