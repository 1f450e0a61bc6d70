"""ONNX's own tests of single nodes, for every operator in the provider's table."""

import importlib
import pkgutil
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.backend.test.case import node as cases

from onnx_graphs import Graph, assert_same_as_plain, heddle_session, left_out, normal

TABLE = (Path(__file__).parents[2] / "provider/translate/operators.c").read_text()
OPERATORS = re.findall(r'\{"(\w+)", \d+, \d+, translate_', TABLE)
MODULES = {each.name.replace("_", ""): each.name for each in pkgutil.iter_modules(cases.__path__)}
MODULES |= {"batchnormalization": "batchnorm", "instancenormalization": "instancenorm"} | MODULES

OF_SIZES = "Equal", "Greater", "Less", "Mod", "Where"

# Each version of ONNX Runtime has at least the opset of its own number, up to this one.
NEWEST_OPSET = min(int(onnxruntime.__version__.split(".")[1]), 25)

# The cases of float32 that are left to ONNX Runtime, or that it cannot load, by their names.
LEFT = re.compile(
    r"attention.*(qk_matmul|window|past|softcap|nonpad|padded|cache)"
    r"|averagepool.*(dilations|starts_on_pad)|maxpool_with_argmax"
    r"|convtranspose_(output|kernel)_shape|gemm_(linear|high_rank)|training_mode"
    r"|resize.*(cubic|antialias|tf_crop|not_larger|not_smaller|symmetric)"
    r"|wrap|pow_types_float32_uint|reduce_max_empty_set"
)


def cases_of(operator):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        importlib.import_module(f"{cases.__name__}.{MODULES[operator.lower()]}")
    float32, whole = [np.float32], [np.int64, np.int32, np.uint8, bool]
    first_types = whole if operator in {"ConstantOfShape", *OF_SIZES} else float32
    result_types = whole if operator in {"Shape", *OF_SIZES} else float32
    for case in cases._NodeTestCases:
        [(inputs, outputs)] = case.data_sets
        arrays = all(isinstance(each, np.ndarray | np.generic) for each in [*inputs, *outputs])
        alone = [node.op_type for node in case.model.graph.node] == [operator]
        if alone and arrays and inputs[0].dtype in first_types and outputs[0].dtype in result_types:
            yield case


def prepare(case):
    """Whole numbers, such as axes, become constants, as exporters write them."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.ir_version = min(model.ir_version, 11)
    model.opset_import[0].version = min(model.opset_import[0].version, NEWEST_OPSET)
    if model.graph.node[0].op_type == "LayerNormalization":  # its statistics are for training
        del model.graph.node[0].output[1:], model.graph.output[1:]
    feeds = {}
    for info, given in zip(case.model.graph.input, case.data_sets[0][0], strict=True):
        array = np.asarray(given)
        if (
            array.dtype.kind in "iu"
            or info.name == "condition"
            or (info.name == "value" and array.size == 1)
        ):
            model.graph.input.remove(info)
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, info.name))
        else:
            feeds[info.name] = array
    return model, feeds


def exists_here(case):
    """Whether this ONNX Runtime knows the operator with all of the case's attributes."""
    [node] = case.model.graph.node
    if not onnx.defs.has(node.op_type, NEWEST_OPSET):
        return False
    schema = onnx.defs.get_schema(
        node.op_type, min(case.model.opset_import[0].version, NEWEST_OPSET)
    )
    known = all(each.name in schema.attributes for each in node.attribute)
    return known and len(node.input) <= schema.max_input


@pytest.mark.parametrize("operator", sorted(set(OPERATORS) - {"Cast"}))
def test_onnxs_own_cases(operator):
    if not onnx.defs.has(operator, NEWEST_OPSET):
        pytest.skip("this ONNX Runtime does not have the operator")
    ran = 0
    for case in filter(exists_here, cases_of(operator)):
        if LEFT.search(case.name):
            continue
        model, feeds = prepare(case)
        session = heddle_session(model, optimize=False, small_regions=True)
        assert not left_out(session), case.name
        for result, expected in zip(session.run(None, feeds), case.data_sets[0][1], strict=False):
            assert result.shape == expected.shape, case.name
            np.testing.assert_allclose(result, expected, case.rtol, 2e-6, err_msg=case.name)
        ran += 1
    assert ran


def test_the_manual_lists_every_operator():
    manual = (Path(__file__).parents[2] / "docs/onnxruntime.md").read_text(encoding="utf-8")
    assert set(OPERATORS) <= set(re.findall(r"\w+", manual))


def test_cast_of_sizes():
    """ONNX's own cases cast tensors that no plan knows."""
    graph = Graph()
    x = graph.input("x", ["rows", "columns"])
    sizes = graph.Cast(graph.Shape(x), to=onnx.TensorProto.FLOAT)
    half = graph.Cast(graph.Div(sizes, [2.0, 2.0]), to=onnx.TensorProto.INT32)
    ends = graph.Cast(half, to=onnx.TensorProto.INT64)
    model = graph.model(graph.Div(graph.Slice(x, [0, 0], ends), graph.Gather(sizes, 1)))
    session = heddle_session(model, small_regions=True)
    assert not left_out(session)
    for shape in (5, 7), (4, 9):
        assert_same_as_plain(session, model, {"x": normal(*shape)})


def test_conditions_on_sizes():
    graph = Graph()
    sizes = graph.Sub(graph.Shape(graph.input("x", ["rows", "columns"])), 4)
    tests = [test(sizes, [[-1], [2]]) for test in (graph.Equal, graph.Less, graph.Greater)]
    numbers = [graph.Where(test, sizes, 2**62) for test in tests]
    numbers += [graph.Mod(sizes, [[3], [-3]], fmod=fmod) for fmod in (0, 1)]
    model = graph.model(graph.Cast(graph.Concat(*numbers, axis=0), to=onnx.TensorProto.FLOAT))
    session = heddle_session(model, small_regions=True)
    assert not left_out(session)
    for shape in (3, 6), (0, 9), (4, 1):
        assert_same_as_plain(session, model, {"x": normal(*shape)}, tolerance=0)


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool"])
def test_a_window_that_overhangs_a_short_axis(operator):
    graph = Graph(12)
    x = graph.input("x", [1, 16, "height", "width"])
    model = graph.model(getattr(graph, operator)(x, kernel_shape=[3, 2], strides=[3, 2]))
    session = heddle_session(model, small_regions=True)
    assert not left_out(session)
    for sizes in (2, 5), (1, 1), (7, 1):
        assert_same_as_plain(session, model, {"x": normal(1, 16, *sizes)})


@pytest.mark.parametrize("side", ["SAME_UPPER", "SAME_LOWER"])
def test_a_shortcut_as_tensorflow_pads_it(side):
    graph = Graph()
    x = graph.input("x", [1, 16, "height", "width"])
    model = graph.model(graph.Conv(x, normal(16, 16, 1, 2), strides=[2, 3], auto_pad=side))
    session = heddle_session(model, small_regions=True)
    assert not left_out(session)
    for sizes in (6, 6), (7, 7), (8, 8):
        assert_same_as_plain(session, model, {"x": normal(1, 16, *sizes)})


def test_a_computed_bound_clips_as_a_constant_one_does():
    graph = Graph()
    model = graph.model(graph.Clip(graph.input("x", []), graph.input("low", [1])))
    session = heddle_session(model, small_regions=True)
    assert not left_out(session)
    for x in -2, np.inf:
        feeds = {"x": np.array(x, np.float32), "low": np.ones(1, np.float32)}
        assert_same_as_plain(session, model, feeds)


def test_no_node_with_a_bfloat16_tensor_is_taken():
    graph, bfloat16 = Graph(), onnx.TensorProto.BFLOAT16
    rounded = graph.Cast(graph.input("x", [2, 3]), to=bfloat16)
    graph.constants.append(onnx.helper.make_tensor("row", bfloat16, [1, 3], [1, 2, 3]))
    joined = graph.Identity(graph.Concat(rounded, "row", axis=0))
    model = graph.model(graph.Cast(joined, to=onnx.TensorProto.FLOAT))
    session = heddle_session(model, optimize=False, small_regions=True)
    assert len(left_out(session)) == 4
    assert all("type" in node.note for node in left_out(session))


OLD_FORMS = {
    "softmax over several axes": (11, lambda g, x: g.Softmax(x, axis=1)),
    "log softmax by default": (9, lambda g, x: g.LogSoftmax(x)),
    "clip": (9, lambda g, x: g.Clip(x, min=-0.5, max=0.25)),
    "slice": (9, lambda g, x: g.Slice(x, starts=[1, -4], ends=[3, 1000], axes=[1, 3])),
    "pad": (9, lambda g, x: g.Pad(x, pads=[0, 0, 1, 2, 0, 0, 3, 0], value=1.5)),
    "split": (11, lambda g, x: g.Split(x, axis=1, split=[1, 3], outputs=2)[1]),
    "squeeze": (11, lambda g, x: g.Squeeze(g.Unsqueeze(x, axes=[0, -1]), axes=[0])),
    "sum": (11, lambda g, x: g.ReduceSum(x, axes=[-1, 1], keepdims=0)),
    "upsample 7": (7, lambda g, x: g.Upsample(x, scales=[1.0, 1.0, 2.0, 3.0])),
    "upsample 9": (9, lambda g, x: g.Upsample(x, [1.0, 1.0, 1.5, 2.0], mode="linear")),
    "resize 10": (10, lambda g, x: g.Resize(x, [1.0, 1.0, 1.7, 2.0])),
    "resize 11": (11, lambda g, x: g.Resize(x, np.zeros(0), np.zeros(0), [2, 4, 7, 3])),
    "batch norm": (7, lambda g, x: g.BatchNormalization(x, *np.abs(normal(4, 4)))),
}


@pytest.mark.parametrize("form", OLD_FORMS)
def test_forms_of_old_opsets(form):
    opset, build = OLD_FORMS[form]
    graph = Graph(opset)
    model = graph.model(build(graph, graph.input("x", [2, 4, 5, 6])))
    session = heddle_session(model, optimize=False, small_regions=True)
    assert not left_out(session)
    assert_same_as_plain(session, model, {"x": normal(2, 4, 5, 6)})


NOT_UNDERSTOOD = {
    "its mode is 'cubic'": lambda g, x: g.Resize(x, "", [1.0, 1.0, 2.0, 2.0], mode="cubic"),
    "its mode is 'wrap'": lambda g, x: g.Pad(x, [0, 0, 1, 1] * 2, mode="wrap"),
    "the attribute 'output_shape'": lambda g, x: g.ConvTranspose(
        x, normal(4, 2, 3, 3), strides=[2, 2], output_shape=[10, 12]
    ),
    "only for whole numbers": lambda g, x: g.Where(g.Less(x, 0.0), x, 1.0),
    "its output 1 is used": lambda g, x: g.Cast(
        g.MaxPool(x, kernel_shape=[2, 2], outputs=2)[1], to=onnx.TensorProto.FLOAT
    ),
    "another type": lambda g, x: g.Cast(
        g.Relu(g.Cast(x, to=onnx.TensorProto.FLOAT16)), to=onnx.TensorProto.FLOAT
    ),
    "no such operation": lambda g, x: g.Sin(x),
}


@pytest.mark.parametrize("reason", NOT_UNDERSTOOD)
def test_what_is_not_understood_is_left_with_its_reason(reason):
    graph = Graph(19)
    result = NOT_UNDERSTOOD[reason](graph, graph.Neg(graph.input("x", [2, 4, 5, 6])))
    model = graph.model(graph.Abs(result))
    session = heddle_session(model, small_regions=True)
    assert [node for node in left_out(session) if reason in node.note]
    assert_same_as_plain(session, model, {"x": normal(2, 4, 5, 6)}, tolerance=1e-3)
