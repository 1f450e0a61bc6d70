"""scripts/check_abi.py, on a library small enough to be built for each kind of change."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from programs import output_of

SCRIPT = Path(__file__).parents[2] / "scripts/check_abi.py"

FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.22)
        project(heddle C)
        add_library(heddle SHARED heddle.c)
        set_target_properties(heddle PROPERTIES SOVERSION 0)
    """,
    "include/heddle.h": """
        typedef struct point { int x; } point;
        typedef struct options { unsigned long struct_size; int count; char last; } options;
        typedef struct heddle_plan plan;
        typedef enum { FIRST, SECOND } kind;
    """,
    "heddle.h": "struct heddle_plan { int hidden; };",
    "heddle.c": """
        #include "include/heddle.h"
        #include "heddle.h"
        void run(plan *a, options *b, point *c, kind d) {}
    """,
}
GROW = {"char last;": "char last; long more;"}
REMOVE = {"void run": "void walk"}
NEW_SONAME = {"SOVERSION 0": "SOVERSION 1"}


def write_files(changes):
    for name, text in FILES.items():
        for old, new in changes.items():
            text = text.replace(old, new)
        Path(name).write_text(text)


def check(*arguments):
    command = [sys.executable, "scripts/check_abi.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(autouse=True)
def release(away_from_the_checkout, commit, tmp_path):
    Path("include").mkdir()
    Path("scripts").mkdir()
    shutil.copy(SCRIPT, "scripts")
    write_files({})
    commit(tmp_path, tmp_path / ".git")


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({**GROW, "int hidden;": "long a, b;", "void run": "void walk(void) {} void run"}, "keeps"),
        ({"SECOND": "SECOND, THIRD"}, "keeps"),
        ({"SECOND": "BETWEEN, SECOND"}, "breaks"),
        ({**GROW, "int count;": "float count;"}, "breaks"),
        ({"char last;": "char last, in_the_padding; long more;"}, "breaks"),
        ({"int x;": "int x, y;"}, "breaks"),
        ({"kind d": "kind d, int e"}, "breaks"),
        (REMOVE, "breaks"),
        (NEW_SONAME, "breaks"),
        ({**REMOVE, **NEW_SONAME}, "breaks"),
    ],
)
def test_verdict_without_any_history(changes, verdict):
    output_of(sys.executable, "scripts/check_abi.py", "--record", "HEAD")
    shutil.rmtree(".git")
    write_files(changes)
    done = check()
    assert f"The library {verdict}" in done.stdout, done.stderr
    assert done.returncode == (verdict == "breaks")


def test_another_revision():
    assert check("HEAD").returncode == 0
    write_files(REMOVE)
    assert "The library breaks" in check("HEAD").stdout


@pytest.mark.parametrize(("arguments", "cause"), [([], "is missing"), (["v9"], "v9")])
def test_it_fails_with_nothing_to_compare_with(arguments, cause):
    done = check(*arguments)
    assert done.returncode == 1
    assert cause in done.stderr
