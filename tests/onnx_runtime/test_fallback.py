"""Sizes that ONNX Runtime's kernels take and a sequence refuses."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from heddle.onnxruntime import report
from onnx_graphs import (
    IMAGE,
    Graph,
    assert_close,
    assert_same_as_plain,
    conv,
    heddle_session,
    left_out,
    normal,
    plain_session,
    with_image,
)

# Each has its nodes, sizes that Heddle runs, and sizes that it does not.
CASES = {
    "the maximum of nothing": (lambda g, x: g.Exp(g.ReduceMax(x, axes=[1])), (3, 2), (3, 0)),
    "the mean of nothing": (lambda g, x: g.ReduceMean(x, axes=[1]), (3, 2), (3, 0)),
    "a pool that has no window": (
        lambda g, x: g.MaxPool(x, kernel_shape=[2], strides=[1]),
        (1, 2, 3),
        (1, 2, 1),
    ),
    "an empty part of other sizes": (
        lambda g, x: g.Concat(x, normal(2, 3), axis=0),
        (1, 3),
        (0, 0),
    ),
    "a product of no rows": (lambda g, x: g.Gemm(normal(2, 3), x, transB=1), (4, 3), (0, 3)),
    "nine axes": (lambda g, x: g.Unsqueeze(x, [0]), (2, 3), (1, 2) * 4),
    "a cast that wraps around": (
        lambda g, x: g.Cast(
            g.Cast(g.Shape(x), to=onnx.TensorProto.UINT8), to=onnx.TensorProto.FLOAT
        ),
        (255,),
        (257,),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_such_a_run_has_onnx_runtimes_result(case):
    build, usual, unusual = CASES[case]
    graph, x = with_image(None)
    model = graph.model(build(graph, x))
    session = heddle_session(model, small_regions=True, fallback=True)
    assert not left_out(session)
    for shape, fallbacks in (usual, 0), (unusual, 1), (usual, 1):
        assert_same_as_plain(session, model, {"x": normal(*shape)})
        assert report(session).fallbacks == fallbacks
    assert "1 run of a region fell back" in report(session)
    with pytest.raises(Exception, match="Heddle: "):
        heddle_session(model, small_regions=True).run(None, {"x": normal(*unusual)})


def test_the_whole_region_falls_back_with_every_type_of_attribute():
    graph = Graph(8)
    image = graph.Upsample(graph.input("x", IMAGE["x"].shape), scales=[1.0, 1.0, 2.0, 1.5])
    padded = graph.Pad(
        graph.Elu(conv(graph, image), alpha=0.3), pads=[0, 0, 1, 2] * 2, mode="reflect"
    )
    offset = graph.ReduceMean(graph.input("y", ["count"]), axes=[0], keepdims=0)
    model = graph.model(*graph.Split(graph.Add(padded, offset), axis=1, outputs=2))
    session, feeds = heddle_session(model, fallback=True), IMAGE | {"y": normal(0)}
    with ThreadPoolExecutor(3) as pool:
        for results in pool.map(lambda _: session.run(None, feeds), range(6)):
            assert_close(results, plain_session(model).run(None, feeds))
    assert report(session).fallbacks == 6


def test_a_tensor_as_an_attribute():
    graph, x = with_image(None)
    value = onnx.numpy_helper.from_array(np.array([2.5], np.float32))
    model = graph.model(graph.Mul(x, graph.ConstantOfShape(graph.Shape(x), value=value)))
    session = heddle_session(model, small_regions=True, fallback=True)
    assert_same_as_plain(session, model, {"x": normal(*[2] * 9)})
    assert report(session).fallbacks == 1


def test_an_empty_image_does_not_reach_a_kernel_that_crashes_on_it():
    graph, x = with_image()
    window = {"strides": [2, 2], "output_padding": [1, 1]}
    model = graph.model(graph.ConvTranspose(x, normal(32, 32, 3, 3), name="up", **window))
    with pytest.raises(Exception, match=r"Heddle: .*`up`"):
        heddle_session(model, fallback=True).run(None, {"x": normal(1, 32, 0, 5)})
