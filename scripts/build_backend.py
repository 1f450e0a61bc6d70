"""Builds the Python package: scikit-build-core's backend, with auditwheel after it.

The wheel thus carries hwloc and Jansson, under names that no other copy in the process has. Static
linking cannot do that, as Debian's libhwloc.a is not position-independent. A build without
isolation, in an environment that lacks auditwheel, uses the system's libraries.
"""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403 (the other hooks)

# A second OpenMP runtime beside PyTorch's would have threads that fight for the same cores.
LEAVE_OUT = ["--exclude=libgomp.so*", "--exclude=libomp.so*"]


def build_wheel(wheel_directory: str, *arguments: Any, **keywords: Any) -> str:
    if not importlib.util.find_spec("auditwheel"):
        return build.build_wheel(wheel_directory, *arguments, **keywords)
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, build.build_wheel(folder, *arguments, **keywords))
        repair = [sys.executable, "-m", "auditwheel", "repair", *LEAVE_OUT, plain]
        subprocess.run([*repair, "--wheel-dir", Path(folder, "whole")], check=True)
        [whole] = Path(folder, "whole").iterdir()
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.copy(whole, wheel_directory)
        return whole.name
