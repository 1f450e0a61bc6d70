"""Every write to a weight or a buffer is seen, however it is made."""

import copy
import gc
import itertools
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, prune

from routes import Pair, assert_differs, each, each_route
from twins import with_statistics

pytestmark = each_route


def network():
    """`c` has siblings, so a sequence runs even if its own weight cannot be packed."""
    layers = OrderedDict(
        c=nn.Conv2d(4, 8, 3, padding=1),
        norm=nn.BatchNorm2d(8),
        relu=nn.LeakyReLU(0.25),
        second=nn.Conv2d(8, 8, 3, padding=1),
        third=nn.Conv2d(8, 8, 3, padding=1, bias=False),
        flatten=nn.Flatten(),
        head=nn.Linear(8 * 6 * 6, 5),
    )
    return with_statistics(nn.Sequential(layers).eval())


def step(optimizer, **options):
    def change(model):
        model.c.weight.grad = torch.zeros_like(model.c.weight)
        model.c.weight.grad[2] = 1
        optimizer([model.c.weight], lr=0.5, **options).step()

    return change


def load_one_filter(model, **options):
    state = copy.deepcopy(model.state_dict())
    state["c.weight"][2] += 1
    model.load_state_dict(state, **options)


def write_in_a_thread(model):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: model.c.weight.data[2].add_(1)).result()


def update_statistics(model):
    """This kernel writes the running statistics without counting a version."""
    norm = model.norm
    nn.functional.batch_norm(
        torch.randn(4, 8) + 3, norm.running_mean, norm.running_var, training=True
    )


def replace_data(function):
    return lambda model: setattr(model.c.weight, "data", function(model.c.weight.data))


def swap_bias(model):
    gc.collect()  # PyTorch 2.10 leaves weak references to the weights in its garbage
    torch.utils.swap_tensors(model.c.bias, nn.Parameter(torch.randn(8)))


WRITES = {
    "one filter": lambda m: m.c.weight.data[2].zero_(),
    "one element": lambda m: m.c.weight.data[5, 1, 2, 0].fill_(3),
    "a fifth pruned": lambda m: m.c.weight.data.view(-1)[1::5].zero_(),
    "two filters swapped": lambda m: m.c.weight.data[1:3].copy_(m.c.weight[[2, 1]]),
    "one bias": lambda m: m.c.bias.data[5].add_(2),
    "two scales": lambda m: m.norm.weight.data[1:3].mul_(3),
    "two running means": lambda m: m.norm.running_mean.data[1:3].add_(1),
    "one running variance": lambda m: m.norm.running_var.data[5].mul_(9),
    "statistics by a kernel": update_statistics,
    "one element of a linear layer": lambda m: m.head.weight.data[3, 77].add_(50),
    "numpy": lambda m: m.c.weight.detach().numpy()[2].fill(0),
    "dlpack": lambda m: torch.from_dlpack(m.c.weight.detach())[2].zero_(),
    "out=": lambda m: torch.randn(4, 3, 3, out=m.c.weight.data[2]),
    "foreach": lambda m: torch._foreach_mul_([m.c.weight.data[2], m.second.bias.data], 3),
    "storage fill": lambda m: m.c.weight.untyped_storage().fill_(0),
    "storage copy": lambda m: m.c.bias.untyped_storage().copy_(torch.randn(8).untyped_storage()),
    "fused SGD": step(torch.optim.SGD, fused=True),
    "fused Adam": step(torch.optim.Adam, fused=True),
    "load_state_dict": load_one_filter,
    "another thread": write_in_a_thread,
}

REPLACEMENTS = {
    "new data": replace_data(torch.randn_like),
    "transposed data": replace_data(lambda weight: weight.mT),
    "expanded data": replace_data(lambda weight: weight[:1].expand_as(weight)),
    "data with the negative bit": replace_data(torch._neg_view),
    "set_": lambda m: m.c.weight.set_(torch.randn(8, 4, 3, 3)),
    "new parameter": lambda m: setattr(m.c, "weight", nn.Parameter(torch.randn(8, 4, 3, 3))),
    "new buffer": lambda m: setattr(m.norm, "running_mean", torch.randn(8)),
    "bias removed": lambda m: setattr(m.second, "bias", None),
    "bias added": lambda m: setattr(m.third, "bias", nn.Parameter(torch.randn(8))),
    "tied": lambda m: setattr(m.third, "weight", m.second.weight),
    "assigned": lambda m: load_one_filter(m, assign=True),
    "swap_tensors": swap_bias,
}


@each("change", WRITES | REPLACEMENTS)
def test_a_change_shows_in_the_next_call(route, change, x):
    pair = Pair(route, network)
    pair.settle(x)
    pair.assert_sees(change, x)
    pair.settle(x)


def test_a_write_before_every_call(route, x):
    pair = Pair(route, network)
    pair.settle(x)
    for _ in range(12):
        pair.edit(lambda model: model.c.weight.data[2].normal_())
        pair.check(x)


VIEWS = {
    "data": lambda weight: weight.data,
    "numpy": lambda weight: weight.detach().numpy(),
    "dlpack": lambda weight: torch.from_dlpack(weight.detach()),
    "storage": lambda weight: torch.empty(0).set_(weight.untyped_storage()).view_as(weight),
}


def assert_sees_writes(pair, views, x):
    """More than one, as the first may be noticed only because its view was being made."""
    for value in 1, -1:
        before = pair.settle(x)
        for view in views:
            view[2] = value
        assert_differs(pair.check(x), before)


@each("view_of", VIEWS)
@pytest.mark.parametrize("taken", ["before optimizing", "before the first call", "later"])
def test_writes_through_a_view_that_is_kept(route, view_of, taken, x):
    views = []

    def build():
        model = network()
        if taken == "before optimizing":
            views.append(view_of(model.c.weight))
        return model

    pair = Pair(route, build)
    if taken == "later":
        pair.settle(x)
    assert_sees_writes(pair, views or pair.edit(lambda model: view_of(model.c.weight)), x)


def in_numpy(model, _):
    array = model.c.weight.detach().numpy().copy()
    model.c.weight.data = torch.from_numpy(array)
    return array


def in_a_bytearray(model, _):
    memory = bytearray(model.c.weight.detach().numpy().tobytes())
    model.c.weight.data = torch.frombuffer(memory, dtype=torch.float32).view(8, 4, 3, 3)
    return np.frombuffer(memory, np.float32).reshape(8, -1)


def at_an_odd_byte(model, _):
    """As in some files that are mapped."""
    memory = bytearray(b"-" + model.c.weight.detach().numpy().tobytes())
    model.c.weight.data = torch.frombuffer(memory, dtype=torch.float32, offset=1).view(8, 4, 3, 3)
    return np.frombuffer(memory, np.float32, offset=1).reshape(8, -1)


def in_shared_memory(model, _):
    return model.share_memory().c.weight.data


def in_a_shared_file(model, path):
    """The second mapping stands for another process."""
    model.c.weight.detach().numpy().tofile(path)
    model.c.weight.data = torch.from_file(str(path), shared=True, size=288).view(8, 4, 3, 3)
    return np.memmap(path, np.float32, shape=(8, 36))


def in_one_vector(model, _):
    vector = nn.utils.parameters_to_vector(model.parameters()).detach()
    nn.utils.vector_to_parameters(vector, model.parameters())
    return vector[:288].view(8, -1)


@pytest.mark.parametrize(
    "place",
    [in_numpy, in_a_bytearray, at_an_odd_byte, in_shared_memory, in_a_shared_file, in_one_vector],
)
def test_writes_by_the_owner_of_the_memory(route, place, x, tmp_path):
    views = []

    def build():
        model = network()
        views.append(place(model, tmp_path / str(len(views))))
        return model

    assert_sees_writes(Pair(route, build), views, x)


def test_weights_that_are_mapped_from_a_file(route, x, tmp_path):
    path = tmp_path / "weights.pt"
    torch.save(network().state_dict(), path)
    saved = path.read_bytes()

    def build():
        model = network()
        model.load_state_dict(torch.load(path, mmap=True), assign=True)
        return model

    pair = Pair(route, build)
    pair.settle(x)
    pair.assert_sees(WRITES["one element"], x)
    assert path.read_bytes() == saved


def test_weights_that_move_to_shared_memory_later(route, x):
    pair = Pair(route, network)
    pair.settle(x)
    assert_sees_writes(pair, pair.edit(lambda model: in_shared_memory(model, None)), x)


def test_a_model_that_was_built_in_inference_mode(route, x):
    pair = Pair(route, torch.inference_mode()(network))
    pair.settle(x)
    pair.assert_sees(torch.inference_mode()(load_one_filter), x)


def test_tied_weights(route, x):
    def build():
        model = network()
        model.third.weight = model.second.weight
        return model

    pair = Pair(route, build)
    pair.settle(x)
    pair.assert_sees(lambda model: model.second.weight.data[2].zero_(), x)
    assert pair.model.third.weight is pair.model.second.weight


def test_two_models_that_share_a_weight(route, x):
    """The one that is called first must not use up the news of a write."""
    pairs = Pair(route, network), Pair(route, network)
    pairs[1].eager.c.weight = pairs[0].eager.c.weight
    pairs[1].model.c.weight = pairs[0].model.c.weight
    for order in itertools.permutations(pairs):
        before = [pair.settle(x) for pair in order]
        pairs[0].edit(lambda model: model.c.weight.data[2].add_(1))
        for pair, result in zip(order, before, strict=True):
            assert_differs(pair.check(x), result)


@each(
    "change",
    {
        "fewer filters": replace_data(lambda weight: weight[:5]),
        "a smaller kernel": replace_data(lambda weight: weight[:, :, :2]),
    },
)
def test_a_weight_that_changes_its_shape(route, change, x):
    pair = Pair(route, lambda: nn.Sequential(OrderedDict(c=nn.Conv2d(4, 8, 3, bias=False))))
    before = pair.settle(x)
    pair.edit(change)
    assert pair.check(x).shape != before.shape


def test_weights_that_change_their_type_and_layout(route, x):
    pair = Pair(route, lambda: network()[:4])
    pair.settle(x)
    pair.edit(nn.Module.double)
    assert pair.check(x.double()).dtype == torch.float64
    with torch.no_grad(), pytest.raises(RuntimeError, match=r"(?i)double|float64"):
        pair.fast(x)
    pair.edit(lambda model: model.to(torch.float32, memory_format=torch.channels_last))
    assert pair.check(x).is_contiguous(memory_format=torch.channels_last)


def test_pruning(route, x):
    pair = Pair(route, network)
    pair.settle(x)
    pair.assert_sees(lambda model: prune.l1_unstructured(model.c, "weight", 0.5), x)
    pair.assert_sees(lambda model: model.c.weight_mask.data[2].zero_(), x)
    pair.assert_sees(lambda model: prune.remove(model.c, "weight").weight.data[3].zero_(), x)


def test_a_parametrization(route, x):
    pair = Pair(route, network)
    pair.settle(x)
    pair.edit(lambda model: parametrizations.weight_norm(model.c))
    pair.assert_sees(lambda model: model.c.parametrizations.weight.original0.data[2].mul_(3), x)


def test_a_parametrization_that_updates_its_buffers(route, x):
    pair = Pair(route, network)
    pair.settle(x)
    pair.edit(lambda model: parametrizations.spectral_norm(model.c).train())
    for _ in range(3):
        pair.edit(lambda model: model.c.parametrizations.weight.original.data.normal_())
        pair.check(x)
        pair.assert_same_state()


@torch.no_grad()
def test_functional_call(route, x):
    def call_with_other_weights(model):
        weights = {name: torch.randn_like(own) for name, own in model.named_parameters()}
        return torch.func.functional_call(model, weights, x)

    pair = Pair(route, network)
    before = pair.settle(x)
    for _ in range(2):
        assert_differs(pair.compare(call_with_other_weights), before)
    pair.settle(x)


def test_training_between_calls(route, x):
    def train(model):
        with torch.enable_grad():
            model.train()(x).square().sum().backward()
        torch.optim.SGD(model.eval().parameters(), lr=0.01, fused=True).step()

    pair = Pair(route, network)
    before = pair.settle(x)
    pair.compare(train)
    assert_differs(pair.settle(x), before)
    pair.assert_same_state()
