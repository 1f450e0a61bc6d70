"""Tuning, plan files, other machines and the log."""

import threading
from pathlib import Path

import pytest

import heddle
from oracle import assert_close, channels_last, random

X, WEIGHT = channels_last(random(1, 32, 12, 12)), random(32, 32, 3, 3)
HOSTS = Path(__file__).parents[1] / "machine/hosts"
BRIEF = {"seconds": 0.005, "candidates": 3}


@pytest.fixture(autouse=True)
def _forget_plans():
    yield
    heddle.forget_plans()


def is_tuned(explanation):
    return any(fact.name == "measured_ns" for fact in explanation.facts)


def test_a_block_tunes_each_new_problem_once(tmp_path, capsys):
    conv = heddle.Conv2d(WEIGHT, padding=1)
    expected = conv(X)
    with heddle.tuning(tmp_path / "plans", **BRIEF, progress=True) as results:
        heddle.Conv2d(WEIGHT, padding=1)
        for _ in range(2):
            assert_close(conv(X), expected)
            heddle.softmax(WEIGHT)
    heddle.softmax(X)
    assert [result.problem.split()[0] for result in results] == ["conv", "rows"]
    assert capsys.readouterr().err.count("Tuned ") == 2
    assert conv.explain(X).algorithm == results[0].algorithm

    heddle.forget_plans()
    assert not is_tuned(conv.explain(X))
    heddle.load_plans(tmp_path / "plans")
    assert is_tuned(conv.explain(X))


def test_blocks_nest_and_serve_all_threads():
    with heddle.tuning(**BRIEF) as outer:
        with heddle.tuning(**BRIEF) as inner:
            heddle.softmax(random(2, 5))
        threads = [threading.Thread(target=heddle.softmax, args=[random(3, n)]) for n in (7, 8, 9)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert (len(inner), len(outer)) == (1, 3)


def test_an_exception_from_the_progress_function_ends_the_call():
    def interrupt(progress):
        assert not progress.finished
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), heddle.tuning(seconds=1000, progress=interrupt):
        heddle.conv2d(X, WEIGHT)
    assert not is_tuned(heddle.conv2d_explain(X.shape, WEIGHT.shape))


def test_bad_files_and_settings(tmp_path):
    path = tmp_path / "plans"
    with pytest.raises(OSError, match="No such file"):
        heddle.load_plans(path)
    path.write_bytes(b"heddle-plans 1\n\nx | \xff | x | x | x\n")
    with pytest.warns(RuntimeWarning, match=r"plans:3: .*\\xff"):
        heddle.load_plans(path)
    with pytest.warns(RuntimeWarning, match="plans:3"), heddle.tuning(path):
        pass
    with pytest.raises(ValueError, match="seconds is nan"), heddle.tuning(seconds=float("nan")):
        pass


def test_explanations_for_other_machines(tmp_path):
    heddle.save_machine(tmp_path / "this.xml")
    saved, own = heddle.Machine(tmp_path / "this.xml"), heddle.Machine()
    assert (repr(saved), saved.cache_bytes) == (repr(own), own.cache_bytes)
    arm = heddle.Machine(HOSTS / "arm.xml")
    assert (arm.isa, arm.cores, arm.cache_bytes) == ("neon", 64, (64 << 10, 1 << 20, 32 << 20))
    assert "neon, 64 threads" in heddle.conv2d_explain(X.shape, WEIGHT.shape, device=arm)
    small = heddle.Machine("core:8 pu:1", isa="avx512", threads=3)
    assert "avx512, 3 threads" in heddle.rows_explain("softmax", (4, 4), device=small)
    with pytest.raises(ValueError, match='isa is "mmx"'):
        heddle.Machine(isa="mmx")


def test_the_log_has_a_line_for_each_run(capfd):
    heddle.set_verbose(True)
    try:
        heddle.conv2d(X, WEIGHT, post_ops=["relu"])
    finally:
        heddle.set_verbose(False)
    heddle.conv2d(X, WEIGHT)
    [line] = capfd.readouterr().err.splitlines()
    assert line.startswith("heddle_call | cpu threads=")
    assert "channels=32:32 groups=1 size=12x12" in line
    assert "post_ops=relu" in line
