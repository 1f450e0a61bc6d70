"""scripts/check_abi.py, on a library small enough to be built for each kind of change."""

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
    """,
    "heddle.h": "struct heddle_plan { int hidden; };",
    "heddle.c": """
        #include "include/heddle.h"
        #include "heddle.h"
        void run(plan *a, options *b, point *c) {}
    """,
}
GROW = {"char last;": "char last; long more;"}
REMOVE = {"void run": "void walk"}


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({**GROW, "int hidden;": "long a, b;", "void run": "void walk(void) {} void run"}, "keeps"),
        ({**GROW, "int count;": "float count;"}, "breaks"),
        ({"char last;": "char last, in_the_padding; long more;"}, "breaks"),
        ({"int x;": "int x, y;"}, "breaks"),
        (REMOVE, "breaks"),
        ({**REMOVE, "SOVERSION 0": "SOVERSION 1"}, "promises nothing"),
    ],
)
def test_verdict(commit, tmp_path, changes, verdict):
    Path("include").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    commit(tmp_path, tmp_path / ".git")
    output_of("git", "tag", "v0.1.0")
    for name, text in FILES.items():
        for old, new in changes.items():
            text = text.replace(old, new)
        Path(name).write_text(text)

    done = subprocess.run([sys.executable, SCRIPT], capture_output=True, text=True)
    assert verdict in done.stdout, done.stderr
    assert done.returncode == (verdict == "breaks")
