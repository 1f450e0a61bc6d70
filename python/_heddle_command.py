"""The wheel's `heddle` command, which starts the program in the package's folder.

It does not import the package: under OMP_PROC_BIND, loading OpenMP binds this thread to one core,
and the program would inherit that.
"""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "heddle/heddle"
    if not program.exists():
        print("heddle: the package was built without its command (HEDDLE_CLI=OFF)", file=sys.stderr)
        sys.exit(2)
    os.execv(program, ["heddle", *sys.argv[1:]])
