"""A build that lacks something names it, with the command that installs it."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHON = ["-DHEDDLE_PYTHON=ON", f"-DPython_EXECUTABLE={sys.executable}"]
NO_LIBRARIES = "PKG_CONFIG_LIBDIR=/nowhere"


def failure_of(*command):
    done = subprocess.run(["env", *command], capture_output=True, text=True)
    assert done.returncode != 0
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("settings", "packages"),
    [
        (["CC=absent", "CXX=absent", *PYTHON], "gcc libc6-dev g++\n"),
        ([NO_LIBRARIES, "-DHEDDLE_CLI=OFF"], "libhwloc-dev libexpat1-dev\n"),
        (
            [NO_LIBRARIES, "-DHEDDLE_TESTS=ON"],
            "libhwloc-dev libexpat1-dev libjansson-dev libcmocka-dev\n",
        ),
        (
            ["-DPKG_CONFIG_EXECUTABLE=/nowhere"],
            "pkg-config libhwloc-dev libexpat1-dev libjansson-dev\n",
        ),
        (["CC=clang", "-DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON"], "libomp-"),
        ([*PYTHON, "-DPython_INCLUDE_DIR=/nowhere"], "python3-dev\n"),
    ],
)
def test_cmake(settings, packages):
    options = [setting for setting in settings if setting.startswith("-")]
    variables = [setting for setting in settings if setting not in options]
    output = failure_of(*variables, "cmake", "-S", ROOT, "-B", "build", "-GNinja", *options)
    assert f"sudo apt install {packages}" in output
    assert output.count("CMake Error") == 1


def test_pip():
    output = failure_of(NO_LIBRARIES, sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
    assert "cannot find: hwloc 2.1 or later, Expat, Jansson" in output
    assert "sudo apt install libhwloc-dev libexpat1-dev libjansson-dev" in output
