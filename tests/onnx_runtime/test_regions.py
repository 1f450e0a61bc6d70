"""Which nodes Heddle takes, and how they are cut into regions."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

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
    with_image,
)

VERSION = tuple(map(int, onnxruntime.__version__.split(".")[:3]))


def test_a_foreign_node_between_two_members_cuts_the_region():
    graph, x = with_image()
    first = conv(graph, x)
    model = graph.model(conv(graph, graph.Add(first, graph.Sin(first))))
    session = heddle_session(model)
    assert [node.operation for node in left_out(session)] == ["Sin"]
    assert report(session).regions == 2
    assert_same_as_plain(session, model, IMAGE)


def test_a_small_region_is_left():
    graph, x = with_image([1, 32, 24, 24])
    session = heddle_session(graph.model(graph.Relu(graph.Add(x, 1.0))))
    assert len(left_out(session)) == 2
    assert "too little work" in report(session)


def test_a_quantized_convolution_is_left():
    graph, x = with_image()

    def rounded(value):
        return graph.DequantizeLinear(
            graph.QuantizeLinear(value, 0.05, np.uint8(128)), 0.05, np.uint8(128)
        )

    weight = graph.DequantizeLinear((normal(32, 32, 3, 3) * 9).astype(np.int8), 0.01, np.int8(0))
    result = rounded(graph.Relu(graph.Conv(rounded(x), weight)))
    model = graph.model(result)
    session = heddle_session(model, small_regions=True)
    assert report(session).regions == 0
    assert "quantized" in report(session)
    assert_same_as_plain(session, model, IMAGE, tolerance=0)


def test_products_that_foreign_nodes_keep_apart_are_left():
    graph, x = with_image([128, 512])
    for seed in range(2):
        x = graph.Softsign(graph.MatMul(x, normal(512, 512, seed=seed)))
    assert report(heddle_session(graph.model(x))).regions == 0


def test_a_decoder_whose_cache_grows_is_left():
    graph, x = with_image([1, 512, 512])
    keys = graph.Concat(
        graph.input("past", [1, "length", 512]), graph.MatMul(x, normal(512, 512)), axis=1
    )
    assert "extends a cache" in report(heddle_session(graph.model(keys)))


def test_more_nodes_than_one_sequence_holds():
    graph, x = with_image([4])
    for _ in range(2500):
        x = graph.Neg(graph.Add(x, "x"))
    model = graph.model(x)
    session = heddle_session(model, optimize=False, small_regions=True)
    assert report(session).regions > 1
    assert_close(session.run(None, {"x": np.ones(4, np.float32)}), [np.ones(4, np.float32)])


def test_the_branches_of_an_if():
    graph, x = with_image()
    first, weight = conv(graph, x), graph.constant(normal(32, 32, 3, 3))
    branches = {"then_branch": Graph(prefix="then"), "else_branch": Graph(prefix="else")}
    results = conv(branches["then_branch"], first), branches["else_branch"].Conv(first, weight)
    bodies = {
        key: each.proto(end) for (key, each), end in zip(branches.items(), results, strict=True)
    }
    model = graph.model(conv(graph, graph.If(graph.input("flag", [], bool), **bodies)))
    session = heddle_session(model)
    assert report(session).regions == (4 if VERSION >= (1, 24, 4) else 1)
    for flag in True, False:
        assert_same_as_plain(session, model, IMAGE | {"flag": np.array(flag)})


def test_a_loop_over_slices_makes_one_plan():
    graph, x = with_image([5, 32, 24, 24])
    body = Graph(prefix="body")
    start = body.Unsqueeze(body.input("turn", [], np.int64), [0])
    result = conv(body, body.Slice(x, start, body.Add(start, 1)))
    proto = body.proto(body.Identity(body.input("more", [], bool)), result)
    proto.output[0].type.tensor_type.elem_type = TensorProto.BOOL
    model = graph.model(graph.Loop(5, True, body=proto))
    session = heddle_session(model)
    assert_same_as_plain(session, model, {"x": normal(5, 32, 24, 24)})
    assert report(session).plans == 1


def test_sizes_that_a_file_has_kept_from_its_export_are_not_trusted():
    graph, x = with_image(["batch", 8])
    ones = graph.Expand(1, graph.Shape(x))
    model = graph.model(graph.Mul(x, graph.Cast(ones, to=TensorProto.FLOAT)))
    model.graph.value_info.append(helper.make_tensor_value_info(ones, TensorProto.INT64, [2, 8]))
    session = heddle_session(model, optimize=False, small_regions=True)
    assert_close(session.run(None, {"x": normal(20, 8)}), [normal(20, 8)])


def test_functions_that_are_replaced_by_their_bodies():
    """One of the model's own, and one of ONNX's that neither provider runs as it is."""
    graph, x = with_image([1, 32, 24, 24])
    graph.opset = 18
    cropped = graph.CenterCropPad(graph.Twice(conv(graph, x), domain="own"), [20, 20], axes=[2, 3])
    model = graph.model(conv(graph, cropped))
    body = [helper.make_node("Add", ["a", "a"], ["b"])]
    model.functions.append(
        helper.make_function("own", "Twice", ["a"], ["b"], body, model.opset_import)
    )
    model.opset_import.append(helper.make_opsetid("own", 1))
    session = heddle_session(model, small_regions=True)
    assert "Conv" not in [node.operation for node in left_out(session)]
    assert_same_as_plain(session, model, IMAGE)
