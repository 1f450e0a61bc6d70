"""Every file that the command writes is whole or as it was, whatever goes wrong."""

import io
import os
import resource
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

X = np.arange(1 << 16, dtype=np.float32).reshape(-1, 8)  # more than a pipe holds
RUN = ["run", "rms-norm", "--input", "x.npy", "--residual", "x.npy"]
TUNE = ["tune", "softmax", "--seconds", 0.001, "--candidates", 2]
OLD = b"heddle-plans 1\n" + b"#" * 1024 + b"\n"

# Each is followed by its path, and comes with a reader that refuses a broken file.
WRITERS = {
    "npy": ([*RUN, "--json", "--output"], np.load),
    "svg": (["occupancy", "--arch", "9.0", "--registers", 32, "--svg"], ElementTree.parse),
    "machine": (["info", "--save"], ElementTree.parse),
    "plans": ([*TUNE, "4x8", "--plans"], lambda file: file.read().index(b"| rows ")),
}
STREAMS = ["npy", "svg", "machine"]  # a plan file is read too


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x", X)
    Path("old").write_bytes(OLD)


def snapshot():
    return {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()}


@pytest.fixture
def _no_file_changes():
    os.mkfifo("fifo")
    before = snapshot()
    yield
    assert snapshot() == before


def assert_whole(kind, contents):
    WRITERS[kind][1](io.BytesIO(contents))


def start(cli, *arguments):
    return subprocess.Popen(
        [cli.path, *map(str, arguments)],
        stderr=subprocess.PIPE,
        encoding="utf-8",
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
    )


@pytest.mark.usefixtures("_no_file_changes")
@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(("path", "room"), [("old", len(OLD) + 5), ("new", 5)])
def test_a_full_disk(cli, kind, path, room):
    if room < 1024 and b"libomp" in cli.path.read_bytes():
        pytest.skip("LLVM's OpenMP writes 1 KiB of its own")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    message = cli.refusal(*WRITERS[kind][0], path, preexec_fn=limit)
    assert f"cannot write {path}: File too large" in message


@pytest.mark.parametrize("kind", STREAMS)
def test_a_full_device_and_a_closed_pipe(cli, kind):
    assert "/dev/full: No space left" in cli.refusal(*WRITERS[kind][0], "/dev/full")
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in cli.refusal(*WRITERS[kind][0], "/dev/stdout", stdout=writer)
    os.close(writer)


@pytest.mark.usefixtures("_no_file_changes")
@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("/dev/full", "No space left"),
        ("absent/y", "No such file"),
        ("", "No such file"),
        (".", "Is a directory"),
        ("x.npy/", "Not a directory"),
        ("y" * 256, "too long"),
        ("./old", "another output goes there too"),
    ],
    ids=range(7),
)
def test_one_output_that_fails_holds_back_the_other(cli, second, cause):
    assert cause in cli.refusal(*RUN, "--output", "old", "--sum-output", second)
    assert cause in cli.refusal(*RUN, "--sum-output", "old", "--output", second)


def test_two_outputs_on_one_path_by_any_way(cli):
    Path("link").symlink_to("new")
    for first, second in ("new", "link"), ("/dev/stdout", "/dev/fd/1"):
        assert "another output" in cli.refusal(*RUN, "--output", first, "--sum-output", second)
    assert not Path("new").exists()
    cli(*RUN, "--output", "/dev/null", "--sum-output", "/dev/null")


@pytest.mark.usefixtures("_no_file_changes")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, None])
def test_a_signal_or_a_reader_that_leaves_in_mid_write(cli, number):
    with start(cli, *RUN, "--output", "old", "--sum-output", "fifo") as process:
        with Path("fifo").open("rb") as fifo:  # the other output's draft is complete by now
            fifo.read(10)
            if number:
                process.send_signal(number)
                process.wait()
        assert process.wait() == (-number if number else 2)
        assert ("interrupted" if number else "fifo: Broken pipe") in process.stderr.read()


def test_ctrl_c_in_tuning_keeps_the_plans_so_far(cli):
    layers = [f"4x{width}" for width in range(1, 5000)]
    with start(cli, *TUNE, *layers, "--plans", "old") as process:
        assert "layer 1 of" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("heddle: interrupted\n")
    assert process.returncode == -signal.SIGINT
    assert snapshot().keys() == {"old", "x.npy"}
    plan = cli("plan", "softmax", "4x1", "--plans", "old")
    assert "saved line" in plan.stdout
    assert not plan.stderr


@pytest.mark.parametrize("kind", WRITERS)
def test_links_and_permissions_survive(cli, kind):
    Path("old").chmod(0o660)
    Path("links").mkdir()
    for target in "old", "n" * 255:
        link = Path("links", target)
        link.symlink_to(f"../{target}")
        cli(*WRITERS[kind][0], link, umask=0o077)
        assert link.is_symlink()
        assert_whole(kind, Path(target).read_bytes())
        assert link.stat().st_mode & 0o777 == (0o660 if target == "old" else 0o600)
    assert len(snapshot()) == 4


@pytest.mark.parametrize("kind", STREAMS)
def test_standard_output_gets_the_file_alone(cli, kind):
    done = cli(*WRITERS[kind][0], "-", encoding=None)
    assert_whole(kind, done.stdout)
    assert done.stderr  # the report
    with Path("old").open("ab") as old:
        cli(*WRITERS[kind][0], "/dev/stdout", stdout=old)
    assert Path("old").read_bytes() == OLD + done.stdout


@pytest.mark.parametrize("kind", STREAMS)
def test_a_fifo(cli, kind):
    os.mkfifo("fifo")
    with start(cli, *WRITERS[kind][0], "fifo") as process:
        assert_whole(kind, Path("fifo").read_bytes())
    assert process.returncode == 0
    assert Path("fifo").is_fifo()


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_output_may_be_an_input(cli, link):
    if link:
        link("x.npy", "y.npy")
    path = "y.npy" if link else "x.npy"
    cli(*RUN, "--output", "/dev/null", "--sum-output", path)
    np.testing.assert_array_equal(np.load(path), 2 * X)
    np.testing.assert_array_equal(np.load("x.npy"), X if link is os.link else 2 * X)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
@pytest.mark.parametrize("kind", WRITERS)
def test_a_read_only_file_stays(cli, kind):
    Path("old").chmod(0o444)
    assert "Permission denied" in cli.refusal(*WRITERS[kind][0], "old")


def test_a_chart_does_not_replace_its_log(cli):
    log = (Path(__file__).parent / "logs/nvcc.txt").read_bytes()
    Path("log").write_bytes(log)
    assert "would replace the log" in cli.refusal("occupancy", "log", "--svg", "./log")
    with Path("log").open() as stdin:
        assert "would replace the log" in cli.refusal("occupancy", "--svg", "log", stdin=stdin)
    assert Path("log").read_bytes() == log
