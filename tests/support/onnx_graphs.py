"""Small ONNX models, and their sessions with and without Heddle."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import heddle.onnxruntime

CPU = "CPUExecutionProvider"


class Graph:
    """`graph.Conv(x, weight, pads=...)` adds a node. An array among its inputs is a constant."""

    def __init__(self, opset=17, prefix=""):
        self.opset, self.prefix = opset, prefix
        self.nodes, self.inputs, self.constants = [], [], []

    def input(self, name, shape, dtype=np.float32):
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def constant(self, value, name=None):
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = name or f"{self.prefix}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def __getattr__(self, operator):
        def add(*inputs, outputs=1, name=None, **attributes):
            name = name or f"{self.prefix}{operator}{len(self.nodes)}"
            sources = [each if isinstance(each, str) else self.constant(each) for each in inputs]
            results = [f"{name}:{i}" for i in range(outputs)]
            self.nodes.append(helper.make_node(operator, sources, results, name, **attributes))
            return results[0] if outputs == 1 else results

        return add

    def proto(self, *outputs):
        results = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs
        ]
        return helper.make_graph(self.nodes, "graph", self.inputs, results, self.constants)

    def model(self, *outputs):
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(self.proto(*outputs), opset_imports=opsets, ir_version=10)


def session_options(optimize=True, threads=2):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def _source(model):
    return model.SerializeToString() if isinstance(model, onnx.ModelProto) else model


def plain_session(model, **options):
    return onnxruntime.InferenceSession(_source(model), session_options(**options), [CPU])


def heddle_session(model, optimize=True, threads=2, **settings):
    """Unless the settings allow it, no run falls back: Heddle itself gives the results."""
    providers = [(heddle.onnxruntime.PROVIDER, {"fallback": False} | settings), CPU]
    options = session_options(optimize, threads)
    return heddle.onnxruntime.InferenceSession(_source(model), options, providers)


def left_out(session):
    """The nodes that Heddle does not run."""
    nodes = heddle.onnxruntime.report(session).nodes
    assert nodes
    return [node for node in nodes if node.runs_on != "heddle"]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def assert_close(results, expected, tolerance=1e-4):
    """Relative to each output's largest value, which must be finite."""
    for result, wanted in zip(results, expected, strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        assert np.isfinite(wanted).all()
        error = np.abs(result.astype(float) - wanted).max(initial=0)
        assert error <= tolerance * np.abs(wanted).max(initial=1e-3)


def assert_same_as_plain(session, model, feeds, tolerance=1e-4):
    assert_close(session.run(None, feeds), plain_session(model).run(None, feeds), tolerance)


# ---- Layers that are large enough for Heddle to take ----

IMAGE = {"x": normal(1, 32, 24, 24)}


def conv(graph, x, seed=0, **attributes):
    return graph.Conv(x, normal(32, 32, 3, 3, seed=seed) / 17, pads=[1] * 4, **attributes)


def with_image(shape=("batch", 32, "height", "width")):
    graph = Graph()
    return graph, graph.input("x", shape)
