"""Explanations, planning options and the plan cache."""

from functools import partial

import pytest

import heddle
import oracle
from oracle import assert_close, channels_last, random

X, WEIGHT = channels_last(random(2, 64, 28, 28)), random(64, 64, 3, 3)


@pytest.mark.usefixtures("_without_matrix_units")
def test_an_explanation_is_text_and_data():
    explanation = heddle.Conv2d(WEIGHT, padding=1).explain(X)
    assert isinstance(explanation, str)
    assert explanation.algorithm.startswith("winograd")
    assert {rival.algorithm for rival in explanation.rivals} == set(heddle.conv2d_algorithms())
    assert all(rival.algorithm in explanation for rival in explanation.rivals)
    assert all((rival.cycles is None) == bool(rival.declined) for rival in explanation.rivals)
    assert "threads" in {fact.section for fact in explanation.facts}


@pytest.mark.parametrize("pass_", ["forward", "backward-data", "backward-weights"])
def test_each_eligible_rival_can_be_forced(pass_):
    def explain(**options):
        return heddle.conv2d_explain(X.shape, WEIGHT.shape, pass_=pass_, **options)

    eligible = [rival.algorithm for rival in explain().rivals if not rival.declined]
    assert len(eligible) > 1
    assert set(eligible) <= set(heddle.conv2d_algorithms(pass_))
    assert [explain(algorithm=name).algorithm for name in eligible] == eligible


def test_the_workspace_cap_is_obeyed():
    cap = heddle.Conv2d(WEIGHT).explain(X).workspace_bytes // 2
    conv = heddle.Conv2d(WEIGHT, max_workspace=cap)
    assert conv.explain(X).workspace_bytes <= cap
    assert_close(conv(X), oracle.conv2d(X, WEIGHT))


def test_the_cache_stays_under_its_limit():
    conv = heddle.Conv2d(WEIGHT)
    try:
        heddle.set_plan_cache_limit(100_000)
        for size in range(3, 300):
            heddle.conv2d_explain((1, 64, size, size), WEIGHT.shape)
        assert 0 < heddle.plan_cache_bytes() <= 100_000
        heddle.set_plan_cache_limit(0)
        assert_close(conv(X), oracle.conv2d(X, WEIGHT))
        assert heddle.plan_cache_bytes() == 0
    finally:
        heddle.set_plan_cache_limit(4 << 20)


def test_bad_options():
    with pytest.raises(ValueError, match="negative"):
        heddle.set_plan_cache_limit(-1)
    with pytest.raises(ValueError, match="'sideways'"):
        heddle.conv2d_algorithms("sideways")
    with pytest.raises(ValueError, match="'hwcn'"):
        heddle.conv2d_explain(X.shape, WEIGHT.shape, layout="hwcn")


EXPLAINERS = {
    "backward-data": partial(heddle.conv2d_explain, X.shape, WEIGHT.shape, layout="nhwc"),
    "backward-frozen": partial(heddle.batch_norm_explain, X.shape, layout="nhwc"),
    "backward": partial(heddle.rows_explain, "rms_norm", X.shape),
    "unpack": partial(heddle.bitpack_explain, X.shape),
}


@pytest.mark.parametrize("pass_", EXPLAINERS)
def test_all_operations_take_a_pass_and_a_device(pass_):
    explain = EXPLAINERS[pass_]
    assert explain(pass_=pass_) != explain()
    assert "3 threads" in explain(device=heddle.Machine(threads=3))
    with pytest.raises(ValueError, match="pass_ is 'sideways', but must be one of"):
        explain(pass_="sideways")
    for device in "cuda:", "cuda:-1", "cuda:1x", "abacus":
        with pytest.raises(ValueError, match=device):
            explain(device=device)
    with pytest.raises(TypeError, match="device is None"):
        explain(device=None)
