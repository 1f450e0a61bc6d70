"""The plan and machine files that the library writes are whole or as they were."""

import re
import signal
import subprocess
import sys

import pytest

import heddle

OLD = b"heddle-plans 1\n" + b"#" * 1024 + b"\n"  # LLVM's OpenMP writes 1 KiB of its own
WRITERS = {
    "machine": "heddle.save_machine('old')",
    "plans": "with heddle.tuning('old', seconds=0.001): heddle.softmax(numpy.ones(8, 'f'))",
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_write_that_fails_and_one_that_ends_the_process(tmp_path, kind):
    """Past the limit, SIGXFSZ kills a process in mid-write, unless it is ignored."""
    script = f"""
import heddle, numpy, resource, signal
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({len(OLD) + 5},) * 2)
for _ in range(2):
    try:
        {WRITERS[kind]}
    except OSError as error:
        print(error, flush=True)
    heddle.forget_plans()
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
"""
    (tmp_path / "old").write_bytes(OLD)
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert re.fullmatch("cannot write .*old: File too large\n", done.stdout), done.stderr
    assert done.returncode == -signal.SIGXFSZ
    assert (tmp_path / "old").read_bytes() == OLD
    assert len(list(tmp_path.glob(".heddle-*"))) == 1  # of the second write alone


def test_links_and_devices(tmp_path):
    link = tmp_path / "link"
    link.symlink_to("absent")
    heddle.save_machine(link)
    assert link.is_symlink()
    assert heddle.Machine(tmp_path / "absent").cores == heddle.Machine().cores
    with pytest.raises(OSError, match="No space left"):
        heddle.save_machine("/dev/full")
