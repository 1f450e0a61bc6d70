import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def headers():
    """The folder of ONNX Runtime's own headers, which its wheels lack."""
    prefix = os.environ.get("ONNXRUNTIME_HEADERS")
    if not prefix:
        pytest.skip("`make test-oldest` installs ONNX Runtime's headers, and runs this test")
    return next(Path(prefix).resolve().rglob("onnxruntime_c_api.h")).parent
