"""The C library as other projects get it: installed, or through FetchContent."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from programs import output_of

ROOT = Path(__file__).parents[2]
USER = Path(__file__).with_name("user")
VERSION = re.search(r'HEDDLE_VERSION "(.*)"', (ROOT / "include/heddle/base.h").read_text())[1]
MAJOR = int(VERSION.split(".")[0])
RESULT = "6 8 12 14\n"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged under DESTDIR, with a prefix that the build did not know, and then moved."""
    stage = tmp_path_factory.mktemp("stage")
    install = ["cmake", "--install", ROOT / "build/release", "--prefix", "/opt/first"]
    output_of("env", f"DESTDIR={stage}", *install)
    return (stage / "opt/first").rename(stage / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    [archive] = prefix.rglob("libheddle.a")
    return archive.parent


def files_in(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if not file.is_dir()}


def check_programs(folder):
    for name in "shared", "static":
        needs_library = f"[libheddle.so.{MAJOR}]" in output_of("readelf", "-d", folder / name)
        assert needs_library == (name == "shared")
        assert output_of(folder / name) == RESULT


def configure(language, *options):
    return ["cmake", "-S", USER, "-B", language, "-GNinja", f"-DLANGUAGE={language}", *options]


def test_the_installed_files(prefix, libraries):
    lib = libraries.relative_to(prefix)
    assert files_in(prefix) == {
        "bin/heddle",
        *(f"include/{header}" for header in files_in(ROOT / "include")),
        *(f"{lib}/libheddle.{end}" for end in ("a", "so", f"so.{MAJOR}", f"so.{VERSION}")),
        *(f"{lib}/cmake/heddle/heddleConfig{end}.cmake" for end in ("", "-release", "Version")),
        f"{lib}/libheddle_onnxruntime.so",
        f"{lib}/pkgconfig/heddle.pc",
        "share/doc/heddle/LICENSE",
        "share/man/man1/heddle.1",
    }
    for file in [*libraries.rglob("*.cmake"), *libraries.rglob("*.pc")]:
        assert not re.search(f"{re.escape(str(ROOT))}|/opt/first", file.read_text())
    output_of(prefix / "bin/heddle", "check", "mb1ic8ih8oc8kh3ph1", may_warn=True)


def test_the_plug_in_exports_only_its_entries(libraries):
    symbols = output_of("nm", "-D", "--defined-only", "-P", libraries / "libheddle_onnxruntime.so")
    entries = {"CreateEpFactories", "ReleaseEpFactory", "heddle_onnxruntime_report"}
    assert set(re.findall(r"^(\S+) \w ", symbols, re.MULTILINE)) == entries


def test_the_man_page_is_well_formed_and_has_every_flag(prefix):
    page = prefix / "share/man/man1/heddle.1"
    text = output_of("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", page)
    sources = "".join(file.read_text() for file in (ROOT / "cli").rglob("*.c"))
    flags = set(re.findall(r'\badd_[a-z]+\(&?line,\s+"([a-z][a-z-]*)"', sources))
    assert len(flags) > 30
    assert flags <= set(re.findall(r"^ +--([a-z-]+)", text, re.MULTILINE))
    assert f"heddle {VERSION}" in text


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(("language", "standard"), [("c", "c11"), ("c++", "c++11")])
def test_each_header_stands_alone(prefix, compiler, language, standard):
    sources = []
    for header in (prefix / "include/heddle").iterdir():
        lines = [f"#include <heddle/{header.name}>"] * 2
        for macro in re.findall(r"#define (\w+)_INIT\s", header.read_text()):
            kind = "heddle_post_op" if macro.startswith("HEDDLE_POST_") else macro.lower()
            array = "[]" if macro == "HEDDLE_POST_OPS" else ""
            lines.append(f"{kind} a_{macro.lower()}{array} = {macro}_INIT;")
        sources.append(Path(f"{header.stem}.c"))
        sources[-1].write_text("\n".join([*lines, ""]))
    flags = ["-fsyntax-only", *STRICT, f"-I{prefix}/include", f"-std={standard}"]
    output_of(compiler, *flags, "-x", language, *sources)


@pytest.mark.parametrize(("library", "table"), [("so", "--dynamic"), ("a", "--extern-only")])
def test_the_exported_symbols_are_the_headers_functions(prefix, libraries, library, table):
    headers = output_of("cc", "-E", f"-I{prefix}/include", *(prefix / "include/heddle").iterdir())
    declared = set(re.findall(r'visibility\("default"\)\)\)[^;(]*?(\w+)\(', headers))
    symbols = output_of("nm", table, "--defined-only", "-P", libraries / f"libheddle.{library}")
    assert set(re.findall(r"^(\S+) \w ", symbols, re.MULTILINE)) == declared
    assert "heddle_conv_run" in declared
    assert all(name.startswith("heddle_") for name in declared)
    assert set(re.findall(r"\b(heddle_\w+)\(", headers)) - declared <= set(
        re.findall(r"typedef [^;(]*?(\w+)\(", headers)
    )


@pytest.mark.parametrize(("language", "compiler"), [("C", "gcc"), ("CXX", "g++"), ("C", "clang")])
def test_find_package(prefix, tmp_path, language, compiler):
    where = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DVERSION={VERSION}"]
    output_of(*configure(language, *where, f"-DCMAKE_{language}_COMPILER={compiler}"))
    output_of("cmake", "--build", language)
    check_programs(tmp_path / language)


def test_find_package_refuses_another_major_version(prefix):
    command = configure("C", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DVERSION={MAJOR + 1}")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    assert f"version: {VERSION}" in done.stderr


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_pkg_config(libraries, tmp_path, monkeypatch, compiler):
    monkeypatch.setenv("PKG_CONFIG_LIBDIR", str(libraries / "pkgconfig"))  # and so no hwloc.pc
    assert output_of("pkg-config", "--modversion", "heddle") == f"{VERSION}\n"
    for name, first, options in [
        ("shared", [f"-Wl,-rpath,{libraries}"], []),
        ("static", ["-l:libheddle.a", "-Wl,--as-needed"], ["--static"]),
    ]:
        flags = output_of("pkg-config", "--cflags", "--libs", *options, "heddle").split()
        output_of(compiler, *STRICT, USER / "main.c", *first, *flags, "-o", name)
    check_programs(tmp_path)


def test_fetch_content(repository, tmp_path):
    """One test for both languages, as the second takes the first one's objects from ccache."""
    careless = "-DCMAKE_C_FLAGS=-ffast-math -flto -Wconversion -Werror"
    quick = ["-DHEDDLE_CUDA=OFF", "-DHEDDLE_PORTABLE_ONLY=ON", "-DCMAKE_BUILD_TYPE=None"]
    for language in "C", "CXX":
        output_of(*configure(language, f"-DREPOSITORY={repository}", careless, *quick))
        output_of("cmake", "--build", language)
        check_programs(tmp_path / language)


def test_a_parent_project_keeps_its_own_settings(repository, tmp_path):
    options = [f"-DREPOSITORY={repository}", "-DHEDDLE_CUDA=OFF"]
    output_of(*configure("C", *options))
    cache = Path("C/CMakeCache.txt").read_text()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache
    assert not re.search("jansson|CMAKE_INSTALL_LIBDIR|CMAKE_CXX_COMPILER:", cache)
    assert not Path("C/compile_commands.json").exists()
    assert not re.search("heddle_(cli|reference)", output_of("ninja", "-C", "C", "-t", "targets"))
    for script in Path("C/_deps/heddle-build").rglob("cmake_install.cmake"):
        assert "file(INSTALL" not in script.read_text()

    entries = json.loads(output_of("ninja", "-C", "C", "-t", "compdb"))
    commands = {Path(entry["file"]).name: entry["command"] for entry in entries}
    assert not re.search(r" -(w|W|O|D|f|std)", commands["main.c"])
    assert " -O3 " in commands["outputs.c"]


def test_make_install_builds_all_that_it_installs(repository, prefix, tmp_path):
    output_of("git", "clone", "--quiet", repository, ".")
    output_of("cmake", "-B", "build/release", "-GNinja", "-DHEDDLE_CUDA=OFF", "-DHEDDLE_WERROR=ON")
    output_of("make", "--environment-overrides", "install", f"PREFIX={tmp_path}/build/prefix")
    assert files_in(tmp_path / "build/prefix") == files_in(prefix)
