"""Runs other programs, which must succeed."""

import subprocess
import sys


def output_of(*command, folder=None, may_warn=False):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert may_warn or not done.stderr, done.stderr
    return done.stdout


def output_of_script(*lines, **options):
    return output_of(sys.executable, "-c", "\n".join(lines), **options)
