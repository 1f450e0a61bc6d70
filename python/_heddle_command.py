"""The wheel's `heddle` command, which starts the program in the package's folder.

It does not import the package: under OMP_PROC_BIND, loading OpenMP binds this thread to one core,
and the program would inherit that.
"""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).parent / "heddle/heddle", ["heddle", *sys.argv[1:]])
