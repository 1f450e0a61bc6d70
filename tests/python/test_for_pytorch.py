"""The parts of the extension that heddle.torch calls with raw addresses. Here they run without
PyTorch, and so under the sanitizers too."""

import itertools

import numpy as np
import pytest

import heddle
from addresses import at, run
from heddle import _core
from heddle._conv_settings import post_op


def digest(array):
    return _core.digest(array.ctypes.data, array.nbytes)


@pytest.mark.parametrize("length", [1, 7, 63, 64, 65, 200])
def test_a_digest_covers_each_bit_and_nothing_beside(length):
    memory = np.random.default_rng(0).integers(256, size=1 + length, dtype=np.uint8)
    data = memory[1:]
    digests = {digest(data)}
    memory[0] ^= 1
    assert digests == {digest(data), digest(data.copy())}
    for byte, bit in itertools.product(range(length), range(8)):
        data[byte] ^= 1 << bit
        digests.add(digest(data))
        data[byte] ^= 1 << bit
    assert len(digests) == 1 + 8 * length


def test_two_flipped_signs_or_a_swap_change_a_digest():
    weights = np.random.default_rng(0).standard_normal(64, np.float32)
    digests = {digest(weights)}
    for pair in map(list, itertools.combinations(range(64), 2)):
        for values in -weights[pair], weights[pair[::-1]]:
            changed = weights.copy()
            changed[pair] = values
            digests.add(digest(changed))
    assert len(digests) == 1 + 64 * 63


def test_a_sequence_runs_on_addresses():
    normal = np.random.default_rng(0).standard_normal
    x, weight, bias = (normal(shape, np.float32) for shape in ((2, 3, 6, 5), (4, 3, 3, 3), 4))
    sequence = _core.NodeSequence()
    operands = [sequence.add_input(), *(sequence.add_constant(at(a)) for a in (weight, bias))]
    result = sequence.add_node("conv", operands, {"windows": [(3, 1, 1, 1, 1)] * 2})
    result = sequence.add_node("activation", [result], {"activation": post_op("relu")})
    sequence.add_output(result, None)
    y = run(sequence, x)
    expected = np.maximum(heddle.conv2d(x, weight, bias, padding=1), 0)
    assert np.abs(y - expected).max() < 1e-4
    assert sequence.packed_bytes() >= sequence.least_packed_bytes() >= weight.nbytes


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("sort", {}, "kind is 'sort'"),
        ("permute", {"order": [0]}, "no setting 'order'"),
        ("permute", {"axes": range(9)}, "there are 9 axes"),
        ("sqrt", {}, "int32"),
    ],
)
def test_a_node_that_cannot_run_is_refused(kind, settings, message):
    with pytest.raises(ValueError, match=message):
        _core.check_node(kind, [("int32", False)], settings)


class Thing:
    k = 1


def facts_about(thing, values, items):
    snapshot = _core.Snapshot()
    snapshot.add_type(thing, type(thing))
    snapshot.add_instance_dict(thing, vars(thing))
    snapshot.add_attribute(thing, "size", thing.size)
    snapshot.add_class(type(thing))
    snapshot.add_dict(values, list(values), [("a", values["a"])])
    snapshot.add_list(items, list(items))
    snapshot.add_words(thing.array.ctypes.data, 2)
    return snapshot


@pytest.mark.parametrize(
    ("change", "holds"),
    [
        ("thing.other = 1; values['b'] = 3; thing.array[2] = 1; thing.size = int('1000')", True),
        ("thing.__class__ = Thing", False),
        ("thing.__dict__ = dict(vars(thing))", False),
        ("thing.size = 1001", False),
        ("del thing.size", False),
        ("type(thing).k = 2", False),
        ("values['a'] = None", False),
        ("values['c'] = 1", False),
        ("values['a'] = values.pop('a')", False),
        ("items.append(3)", False),
        ("items.reverse()", False),
        ("thing.array[1] = 1", False),
    ],
)
def test_a_snapshot_holds_until_one_of_its_facts_changes(change, holds):
    thing, values, items = type("Own", (Thing,), {})(), {"a": 1, "b": 2}, [1, 2]
    thing.size, thing.array = 1000, np.zeros(3)
    alive = type(thing), vars(thing), thing.size
    snapshot = facts_about(thing, values, items)
    assert snapshot.holds()
    exec(change, globals(), {"thing": thing, "values": values, "items": items, "alive": alive})
    assert snapshot.holds() == holds
