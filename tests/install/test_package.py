"""The Python package from a wheel, an sdist and a git URL, each in an environment of its own."""

import email
import importlib.util
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from programs import output_of

ROOT = Path(__file__).parents[2]
OPENMP = r"\S*/lib[gi]?omp\S*"

CONVOLVE = """
import heddle, numpy as np
heddle.set_num_threads(2)
y = heddle.conv2d(np.ones((1, 32, 48, 48), np.float32), np.ones((32, 32, 3, 3), np.float32))
assert np.allclose(y, 32 * 9)
print(open("/proc/self/maps").read())
"""


def pip(*arguments):
    output_of(sys.executable, "-m", "pip", *arguments, may_warn=True)


def install(source, folder, *definitions):
    """Returns the environment's bin/. A build leaves out what takes longest."""
    output_of(sys.executable, "-m", "venv", "--without-pip", folder)
    definitions = ["HEDDLE_CUDA=OFF", "CMAKE_CXX_FLAGS_RELEASE=-O0", *definitions]
    settings = ["-Cbuild-dir=build/python", *(f"-Ccmake.define.{each}" for each in definitions)]
    pip("--python", folder / "bin/python", "install", "--no-compile", source, *settings)
    return folder / "bin"


def hide(monkeypatch, *libraries):
    """The loader finds an empty file before the system's library, and gives up."""
    for library in libraries:
        Path(library).touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))


def check_installation(programs, monkeypatch):
    hide(monkeypatch, "libhwloc.so.15", "libudev.so.1", "libjansson.so.4", "libcuda.so.1")
    maps = output_of(programs / "python", "-c", CONVOLVE)
    [runtime] = set(re.findall(OPENMP, maps))
    assert "/libgomp.so.1" in runtime
    assert not re.search(r"lib(cudart|nvrtc)", maps)
    assert not [file for file in programs.parent.rglob("lib*omp*") if "numpy" not in str(file)]
    [plugin] = programs.parent.glob("lib/*/site-packages/heddle/libheddle_onnxruntime.so")
    output_of(
        programs / "python", "-c", f"import ctypes; ctypes.CDLL('{plugin}').CreateEpFactories"
    )
    assert output_of(programs / "heddle", "check", "mb1ic8ih8oc8kh3ph1", "--json", may_warn=True)


@pytest.fixture(scope="module")
def wheel():
    [file] = (ROOT / "build/wheel").iterdir()
    return file


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("wheel"))


def test_from_git_with_clang(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "clang")
    monkeypatch.setenv("CXX", "clang++")
    quick = ["CMAKE_C_FLAGS_RELEASE=-O0", "HEDDLE_PORTABLE_ONLY=ON"]
    check_installation(install(f"git+{repository}", tmp_path / "venv", *quick), monkeypatch)


def test_from_an_sdist(tmp_path, monkeypatch):
    output_of(sys.executable, "-m", "build", "--sdist", "-o", "dist", ROOT, may_warn=True)
    [sdist] = Path("dist").iterdir()
    with tarfile.open(sdist) as archive:
        top = {name.split("/")[1] for name in archive.getnames()}
    assert {"LICENSE", "README.md", "docs", "tests"} <= top
    assert not [name for name in top if name.startswith((".", "build", "dist"))]

    as_in_ccache = ["HEDDLE_WERROR=ON", "CMAKE_C_COMPILER=cc"]
    check_installation(install(sdist, tmp_path / "venv", *as_in_ccache), monkeypatch)


def test_from_a_wheel(programs, monkeypatch):
    check_installation(programs, monkeypatch)


def test_the_wheel_has_a_readme_and_a_licence_for_all_that_it_carries(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        [metadata] = (archive.read(name) for name in names if name.endswith("/METADATA"))
        assert not [name for name in names if b"libexpat.so" in archive.read(name)]
    metadata = email.message_from_string(metadata.decode())
    assert metadata.get_payload().startswith("# Heddle")
    assert metadata["Description-Content-Type"] == "text/markdown"
    assert "manylinux" in wheel.name
    assert {"heddle/py.typed", "heddle/_core.pyi"} <= set(names)

    carried = set(re.findall(r"\.libs/lib([a-z]+)", " ".join(names)))
    licences = {Path(name).stem.removeprefix("lib") for name in names if "/licenses/" in name}
    assert {"hwloc", "jansson"} <= carried
    assert {"LICENSE", "expat", *carried} <= licences


def test_without_openmp_both_name_it(programs, monkeypatch):
    hide(monkeypatch, "libgomp.so.1")
    for command in [programs / "python", "-c", "import heddle"], [programs / "heddle", "info"]:
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode != 0
        assert "libgomp.so.1" in done.stderr


def test_pytorchs_openmp_is_enough(wheel, tmp_path, monkeypatch):
    programs = install(wheel, tmp_path / "venv")
    [packages] = programs.parent.glob("lib/*/site-packages")
    torch = Path(importlib.util.find_spec("torch").origin).parent
    (packages / "torch").symlink_to(torch)
    hide(monkeypatch, "libgomp.so.1")
    maps = output_of(programs / "python", "-c", CONVOLVE)
    assert set(re.findall(OPENMP, maps)) == {str(torch.resolve() / "lib/libgomp.so.1")}
    output_of(programs / "heddle", "info")


def test_a_package_without_the_command_says_so(wheel, tmp_path):
    programs = install(wheel, tmp_path / "venv")
    [program] = programs.parent.glob("lib/*/site-packages/heddle/heddle")
    program.unlink()
    done = subprocess.run([programs / "heddle", "info"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "HEDDLE_CLI=OFF" in done.stderr


def test_the_command_sees_every_core_under_omp_proc_bind(programs, monkeypatch):
    unbound = output_of(programs / "heddle", "info", "--json")
    monkeypatch.setenv("OMP_PROC_BIND", "true")
    assert output_of(programs / "heddle", "info", "--json") == unbound
