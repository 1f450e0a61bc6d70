"""Sessions: their arguments, threads, sizes, initializers and failures."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import heddle
from heddle.onnxruntime import PROVIDER, InferenceSession, add_to_options, report
from onnx_graphs import (
    CPU,
    IMAGE,
    assert_close,
    assert_same_as_plain,
    conv,
    heddle_session,
    left_out,
    normal,
    plain_session,
    session_options,
    with_image,
)

errors = onnxruntime.capi.onnxruntime_pybind11_state


@pytest.fixture(scope="module")
def model():
    graph, x = with_image()
    return graph.model(conv(graph, graph.Relu(conv(graph, x)), seed=1))


# ---- Arguments ----


def test_one_changed_line(model, tmp_path):
    onnx.save(model, tmp_path / "model.onnx")
    session = heddle.onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert isinstance(session, onnxruntime.InferenceSession)
    assert session.get_providers() == [PROVIDER, CPU]
    assert_same_as_plain(session, model, IMAGE)
    summary = report(session)
    assert summary.startswith("Heddle runs 3 of 3 nodes, in 1 region")
    assert summary.packed_bytes >= 2 * 32 * 32 * 9 * 4
    assert any(step.algorithm.startswith(("winograd", "split")) for step in summary.steps)


@pytest.mark.parametrize(
    "arguments",
    [
        {"providers": [CPU]},
        {"providers": [(CPU, {})]},
        {"providers": [CPU], "provider_options": [{}]},
        {"providers": [PROVIDER, CPU], "provider_options": [{"threads": 1}, {}]},
        {"providers": [], "disabled_optimizers": ["ConstantFolding"]},
    ],
)
def test_providers_do_not_displace_heddle(model, arguments):
    assert not left_out(InferenceSession(model.SerializeToString(), **arguments))


def test_heddle_comes_before_the_cpu_provider_wherever_it_is_listed(model):
    """Once Heddle is registered, get_available_providers() may list it last."""
    session = InferenceSession(model.SerializeToString(), providers=[CPU, PROVIDER])
    assert session.get_providers() == [PROVIDER, CPU]
    assert not left_out(session)


def test_settings_outlast_a_change_of_providers(model):
    options = add_to_options(session_options(), reproducible=True)
    session = InferenceSession(model.SerializeToString(), options, [CPU])
    entry = f"ep.{PROVIDER.lower()}.reproducible"
    assert session.get_session_options().get_session_config_entry(entry) == "True"


def test_nodes_that_are_left_bring_no_warning(capfd):
    graph, x = with_image()
    session = InferenceSession(graph.model(graph.Sin(conv(graph, x))).SerializeToString())
    assert len(left_out(session)) == 1
    assert not capfd.readouterr().err


def test_without_the_cpu_provider(model):
    options = session_options()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    assert_same_as_plain(InferenceSession(model.SerializeToString(), options), model, IMAGE)


def test_heddle_stays_through_new_providers_and_borrowed_options(model):
    first = InferenceSession(model.SerializeToString())
    first.set_providers([CPU])
    assert not left_out(first)
    for options in first.get_session_options(), add_to_options():
        assert not left_out(InferenceSession(model.SerializeToString(), options, [CPU]))


def test_a_provider_that_is_not_there_is_passed_over_with_a_warning(model):
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = InferenceSession(model.SerializeToString(), None, ["CUDAExecutionProvider", CPU])
    assert not left_out(session)


def test_the_callers_options_are_obeyed_and_stay_as_they_are(model, tmp_path):
    options = session_options(threads=1)
    options.add_free_dimension_override_by_name("batch", 1)
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    session = InferenceSession(model.SerializeToString(), options)
    assert session.get_inputs()[0].shape[0] == 1
    session.run(None, IMAGE)
    profile = Path(session.end_profiling())
    assert list(tmp_path.iterdir()) == [profile]
    events = json.loads(profile.read_text())
    assert {event["args"]["provider"] for event in events if event["cat"] == "Node"} == {PROVIDER}

    assert options.enable_profiling
    options.enable_profiling = False
    assert not left_out(InferenceSession(model.SerializeToString(), options))
    plain = onnxruntime.InferenceSession(model.SerializeToString(), options)
    assert plain.get_providers() == [CPU]
    assert "not among this session's providers" in report(plain)


def test_options_for_a_library_that_makes_its_own_sessions(model):
    options = add_to_options(add_to_options(session_options(), algorithm="direct"))
    for session_type in onnxruntime.InferenceSession, InferenceSession:
        session = session_type(model.SerializeToString(), options)
        assert_same_as_plain(session, model, IMAGE)
        algorithms = " ".join(step.algorithm for step in report(session).steps)
        assert "direct" in algorithms
        assert "winograd" not in algorithms


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"thread": 2}, "no option 'thread'"),
        ({"profile": "often"}, "'profile' is 'often'"),
        ({"algorithm": "quick"}, "quick"),
        ({"arithmetic": "half"}, "auto, float32 or bfloat16"),
    ],
)
def test_a_wrong_option_is_named(model, settings, message):
    with pytest.raises(Exception, match=message):
        heddle_session(model, **settings)


@pytest.mark.parametrize("arithmetic", ["auto", "float32", "bfloat16"])
def test_only_the_option_rounds_to_bfloat16(model, arithmetic):
    session = heddle_session(model, arithmetic=arithmetic)
    rounds = arithmetic == "bfloat16" and heddle.Machine().instructions == "amx"
    assert_same_as_plain(session, model, IMAGE, 1e-2 if arithmetic == "bfloat16" else 1e-4)
    algorithms = {step.algorithm for step in report(session).steps}
    assert "direct-bfloat16" in algorithms or not rounds
    assert "direct-bfloat16" not in algorithms or arithmetic == "bfloat16"


def test_profile_times_each_step(model):
    session = heddle_session(model, profile=True)
    assert_same_as_plain(session, model, IMAGE)
    assert report(session).steps
    assert all(step.seconds > 0 for step in report(session).steps)


def test_a_model_in_onnx_runtimes_own_format(model, tmp_path):
    saving = session_options(optimize=False)
    saving.optimized_model_filepath = str(tmp_path / "model.ort")
    onnxruntime.InferenceSession(model.SerializeToString(), saving)
    demanding = session_options()
    demanding.add_session_config_entry("session.load_model_format", "ORT")
    for options in session_options(), demanding:
        session = InferenceSession(tmp_path / "model.ort", options)
        assert not left_out(session)
        assert_same_as_plain(session, model, IMAGE)


def test_the_optimized_model_is_saved_as_without_heddle(model, tmp_path):
    options = session_options()
    options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    assert not left_out(InferenceSession(model.SerializeToString(), options))
    assert_same_as_plain(plain_session(options.optimized_model_filepath), model, IMAGE)


def test_outputs_that_the_caller_binds_or_leaves_out():
    graph, x = with_image()
    first = conv(graph, x)
    model = graph.model(first, graph.Relu(first), graph.Identity(first))
    session, expected = heddle_session(model), plain_session(model).run(None, IMAGE)
    binding, result = session.io_binding(), np.empty_like(expected[1])
    binding.bind_cpu_input("x", IMAGE["x"])
    name = session.get_outputs()[1].name
    binding.bind_ortvalue_output(name, onnxruntime.OrtValue.ortvalue_from_numpy(result))
    session.run_with_iobinding(binding)
    assert_close([result], expected[1:2])
    assert_close(session.run(None, IMAGE), expected)


def test_an_output_that_is_bound_to_its_input(model):
    session, state = heddle_session(model), IMAGE["x"].copy()
    binding, value = session.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy(state)
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output(session.get_outputs()[0].name, value)
    session.run_with_iobinding(binding)
    assert_close([state], plain_session(model).run(None, IMAGE))


def test_an_input_at_an_odd_address(model):
    x = np.frombuffer(b"-" + IMAGE["x"].tobytes(), np.float32, offset=1).reshape(IMAGE["x"].shape)
    assert_close(heddle_session(model).run(None, {"x": x}), plain_session(model).run(None, IMAGE))


# ---- Threads and sizes ----


def thread_count():
    return len(os.listdir("/proc/self/task"))  # noqa: PTH208


@pytest.mark.parametrize("threads", [1, 3])
def test_it_starts_no_thread_of_its_own(model, threads):
    session = heddle_session(model, threads=threads)
    before = thread_count()
    result = session.run(None, {"x": normal(1, 32, 64, 64)})
    assert thread_count() <= before
    assert_close(result, plain_session(model).run(None, {"x": normal(1, 32, 64, 64)}))


def test_many_threads_call_one_session_at_many_sizes(model):
    session, plain = heddle_session(model), plain_session(model)
    feeds = [{"x": normal(1, 32, 8 + i % 7, 20, seed=i)} for i in range(48)]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda each: session.run(None, each), feeds))
    for each, result in zip(feeds, results, strict=True):
        assert_close(result, plain.run(None, each))


def test_recent_plans_are_kept_and_old_ones_are_dropped():
    graph, x = with_image(["width"])
    session = heddle_session(graph.model(graph.Relu(x)), small_regions=True)

    def plans_after(*widths):
        for width in widths:
            session.run(None, {"x": np.zeros(width, np.float32)})
        return report(session).plans

    assert plans_after(1, 2, 1, 2) == 2
    assert plans_after(*range(1, 201), 200, 199) == 200
    assert plans_after(1) == 201


def test_an_empty_batch(model):
    assert_same_as_plain(heddle_session(model), model, {"x": normal(0, 32, 8, 8)})


def test_sizes_that_come_as_an_input_are_read_in_each_run():
    graph, x = with_image()
    model = graph.model(graph.Reshape(conv(graph, x), graph.input("sizes", [2], np.int64)))
    session = heddle_session(model)
    assert not left_out(session)
    for sizes in [-1, 4], [9, -1], [-1, 4]:
        assert_same_as_plain(session, model, IMAGE | {"sizes": np.array(sizes)})


# ---- Initializers ----


@pytest.mark.parametrize("offset", [4, 3])
def test_initializers_in_an_external_file(model, tmp_path, offset):
    copy = onnx.load_from_string(model.SerializeToString())
    copy.graph.initializer.insert(0, onnx.numpy_helper.from_array(np.ones(offset, bool), "first"))
    onnx.save(copy, tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    session = heddle_session(tmp_path / "model.onnx")
    assert not left_out(session)
    assert_same_as_plain(session, model, IMAGE)


@pytest.mark.parametrize("small_regions", [False, True])
def test_an_initializer_that_may_be_overridden_is_no_constant(small_regions):
    graph, x = with_image()
    defaults = {
        "weight": normal(32, 32, 3, 3),
        "scale": np.ones(1, np.float32),
        "top": np.float32(6),
    }
    for name, array in defaults.items():
        graph.input(graph.constant(array, name), array.shape)
    scaled = graph.Mul(graph.Conv(conv(graph, x), "weight"), "scale")
    model = graph.model(graph.Clip(scaled, "", "top"))
    session = heddle_session(model, small_regions=small_regions)
    assert not left_out(session)
    for name in None, *defaults, None:
        override = {name: np.asarray(defaults[name] * 2)} if name else {}
        assert_same_as_plain(session, model, IMAGE | override)


def test_an_initializer_from_the_options_replaces_the_models():
    graph, x = with_image([64, 128])
    model = graph.model(graph.MatMul(x, graph.constant(np.zeros((128, 128)), "weight")))
    options, weight, rows = session_options(), normal(128, 128), normal(64, 128, seed=1)
    shared = onnxruntime.OrtValue.ortvalue_from_numpy(weight)
    options.add_initializer("weight", shared)
    session = InferenceSession(
        model.SerializeToString(), options, [(PROVIDER, {"small_regions": 1})]
    )
    assert not left_out(session)
    assert_close(session.run(None, {"x": rows}), [rows @ weight])


# ---- Failures ----


def test_a_failure_names_its_node_and_leaves_the_session_usable():
    graph, x = with_image(["batch", "channels", "height", "width"])
    model = graph.model(graph.Reshape(conv(graph, x, name="stem %s"), [-1, 9], name="head"))
    session = heddle_session(model, fallback=True)
    for shape, node in [
        ((1, 31, 24, 24), "stem %s"),
        ((1, 32, 5, 5), "head"),
        ((1, 32, 0, 5), "stem"),
    ]:
        with pytest.raises(
            (errors.InvalidArgument, errors.NotImplemented), match=f"Heddle: .*{node}"
        ):
            session.run(None, {"x": normal(*shape)})
    assert session.get_providers() == [PROVIDER, CPU]
    assert_same_as_plain(session, model, IMAGE)


@pytest.mark.parametrize("sizes", [[2**62, 2**62], [-5, 3], [-1, -1], list(range(-1, 70))])
def test_absurd_sizes_are_refused(sizes):
    graph, x = with_image([1, 1])
    model = graph.model(graph.Relu(graph.Expand(x, graph.input("sizes", ["rank"], np.int64))))
    session = heddle_session(model, small_regions=True, fallback=True)
    with pytest.raises(Exception, match="Heddle: "):
        session.run(None, {"x": normal(1, 1), "sizes": np.array(sizes)})
