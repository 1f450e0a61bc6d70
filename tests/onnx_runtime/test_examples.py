"""The examples in C and in Python."""

import re
import shutil
import sys
import wave
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from heddle.onnxruntime import library_path
from onnx_graphs import Graph, normal, plain_session
from programs import output_of

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_model_runs_from_c(headers, tmp_path):
    graph = Graph()
    model = graph.model(graph.Conv(graph.input("x", ["n", 32, 24, 24]), normal(32, 32, 3, 3)))
    onnx.save(model, tmp_path / "model.onnx")
    [library] = Path(onnxruntime.__file__).parent.rglob("libonnxruntime.so.1*")
    (tmp_path / "libonnxruntime.so.1").symlink_to(library)
    shutil.copy(library.with_name("libonnxruntime_providers_shared.so"), tmp_path)
    flags = ["-Wall", "-Wextra", "-Werror", f"-isystem{headers}", f"-Wl,-rpath,{tmp_path}"]
    output_of("cc", *flags, EXAMPLES / "run_onnx.c", library, "-o", tmp_path / "run_onnx")
    output = output_of(
        tmp_path / "run_onnx", library_path(), tmp_path / "model.onnx", may_warn=True
    )

    [expected] = plain_session(model).run(None, {"x": np.full((1, 32, 24, 24), 0.5, np.float32)})
    assert "Heddle takes Conv" in output
    first = float(re.search(r"begins with (\S+)", output)[1])
    assert abs(first - expected.flat[0]) < 1e-3


def test_piper_speaks_into_a_file(tmp_path):
    output = output_of(sys.executable, EXAMPLES / "speak.py", folder=tmp_path, may_warn=True)
    assert re.search(r"Heddle runs [1-9]", output)
    with wave.open(str(tmp_path / "speech.wav")) as sound:
        assert 1 < sound.getnframes() / sound.getframerate() < 10
        assert np.frombuffer(sound.readframes(sound.getnframes()), "<i2").std() > 500
