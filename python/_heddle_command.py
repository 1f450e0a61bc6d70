"""The wheel's `heddle` command, which starts the program in the package's folder.

It does not import the package: under OMP_PROC_BIND, loading OpenMP binds this thread to one core,
and the program would inherit that.
"""

import os
import subprocess
import sys
from pathlib import Path

LOADER_FAILED = 127


def main() -> None:
    program = Path(__file__).parent / "heddle/heddle"
    trial = subprocess.run([program, "--version"], capture_output=True, text=True)
    if trial.returncode == LOADER_FAILED:
        package = "libomp5" if "libomp." in trial.stderr else "libgomp1"
        print(trial.stderr, end="", file=sys.stderr)
        print(
            f"heddle: OpenMP's runtime is needed. On Debian or Ubuntu: sudo apt install {package}",
            file=sys.stderr,
        )
        sys.exit(2)
    os.execv(program, ["heddle", *sys.argv[1:]])
