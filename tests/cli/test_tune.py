"""heddle tune, --plans, and planning for other machines."""

import re
from pathlib import Path

import pytest

HOSTS = Path(__file__).parents[1] / "machine/hosts"
LAYER = "mb1ic32ih12oc32kh3ph1"
BRIEF = ["--seconds", 0.005, "--candidates", 3]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved_line(report):
    facts = report["layers"][0]["facts"]
    return next((fact["value"] for fact in facts if fact["name"] == "saved_line"), None)


@pytest.mark.parametrize(
    "problem",
    [
        f"{LAYER} --pass backward-weights --cold-weights --threads 1",
        "mb1ic16id6oc16kd3pd1",
        f"{LAYER} --dtype bfloat16",
        "mb1ic16iw90oc16kw7dw1pw6 --pass backward-data",
        "layer-norm --rows 9 --width 100 --dtype float16",
        "batch-norm mb4ic16ih5",
        "bitpack --rows 9 --width 100",
    ],
)
def test_what_is_tuned_is_planned_and_right(cli, problem):
    words = problem.split()
    [tuned] = cli.json("tune", *words, *BRIEF, "--plans", "p.txt")["layers"]
    assert tuned["measured"]
    assert 0 < tuned["seconds"] <= tuned["model_seconds"]
    assert f"| {tuned['algorithm']} " in Path("p.txt").read_text().splitlines()[tuned["line"] - 1]
    assert saved_line(cli.json("plan", *words)) is None
    assert saved_line(cli.json("plan", *words, "--plans", "p.txt")) == 2
    assert saved_line(cli.json("plan", *words, env={"HEDDLE_PLANS": "p.txt"})) == 2
    assert saved_line(cli.json("plan", *words, "--plans", "p.txt", "--reproducible")) is None
    assert cli.json("check", *words, "--plans", "p.txt")["passed"]


def test_a_second_call_measures_only_what_is_new(cli):
    first = cli("tune", LAYER, *BRIEF)
    assert "Saved 1 plan in heddle-plans.txt" in first.stdout
    assert "Tuning layer 1 of 1" in first.stderr
    for again, measured in ([], [False, True]), (["--again"], [True, True]):
        report = cli.json("tune", LAYER, "mb2ic8ih8oc8kh1", *BRIEF, *again)
        assert [problem["measured"] for problem in report["layers"]] == measured
    assert len(Path("heddle-plans.txt").read_text().splitlines()) == 3


def test_a_spent_budget_leaves_the_rest(cli):
    report = cli.json("tune", "resnet18", "--budget", 1e-4, env={"HEDDLE_PLANS": "new.txt"})
    assert report["plans"] == "new.txt"
    assert report["layers"][-1]["skipped"] == "the time of --budget ran out before this layer"


def test_a_log_is_tuned_without_logging_the_trials(cli):
    verbose = {"env": {"HEDDLE_VERBOSE": "1"}}
    log = cli("check", LAYER, "--post-ops", "relu", **verbose).stderr
    log += "heddle_call | cpu threads=1 | batch-norm shape=4x8x9 | any | time_ns=1\n"
    done = cli("tune", "-", *BRIEF, "--plans", "p.txt", input=log, **verbose)
    assert "Saved 2 plans" in done.stdout
    assert "heddle_call" not in done.stderr
    assert saved_line(cli.json("plan", LAYER, "--plans", "p.txt")) == 2


def test_a_file_as_an_editor_leaves_it(cli):
    cli("tune", LAYER, *BRIEF, "--plans", "p.txt")
    header, entry = Path("p.txt").read_text().splitlines()
    spaced = entry.replace(" | ", "\t|  ")
    lines = ["\ufeff# mine", header, "", entry[:-40], header, f"  {spaced} "]
    Path("p.txt").write_bytes("\r\n".join(lines).encode())
    assert saved_line(cli.json("plan", LAYER, "--plans", "p.txt")) == 6
    [warning] = cli("plan", LAYER, "--plans", "p.txt").stderr.splitlines()
    assert warning.startswith("heddle: warning: p.txt:4: ")
    assert "absent.txt" in cli("plan", LAYER, env={"HEDDLE_PLANS": "absent.txt"}).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tune", LAYER, "--plans", "absent/p.txt"], "cannot write absent/p.txt"),
        (["tune", LAYER, "--plans", "/dev/null"], "not a regular file"),
        (["tune", LAYER, "--plans", "."], "Is a directory"),
        (["tune", LAYER, "--reproducible"], "never tuned"),
        (["tune", LAYER, "--seconds", 0], "no time"),
        (["tune", LAYER, "--algorithm", "fft"], "algorithm"),
        (["plan", LAYER, "--plans", "absent.txt"], "cannot read absent.txt"),
        (["plan", LAYER, "--machine", "absent.xml"], "cannot read absent.xml"),
        (["plan", "softmax", "--width", 8, "--isa", "neon", "--arch", "H100"], "about a CPU"),
        (["bench", LAYER, "--machine", HOSTS / "arm.xml"], "unknown option"),
        (["info", "--save", "absent/m.xml"], "cannot write"),
        (["info", "--save", "m.xml", "--isa", "neon"], "as it is"),
    ],
)
def test_bad_calls_leave_no_file(cli, arguments, cause):
    assert cause in cli.refusal(*arguments)
    assert not list(Path().iterdir())


def test_a_saved_machine_gets_this_machines_plans(cli):
    portable = {"env": {"HEDDLE_ISA": "portable"}}
    info = cli.json("info", "--save", "m.xml", **portable)
    assert cli.json("info", "--machine", "m.xml")["cpu"] == info["cpu"]
    here = cli.json("plan", "resnet18", "--threads", 2, **portable)
    assert cli.json("plan", "resnet18", "--threads", 2, "--machine", "m.xml") == here


def test_a_machine_brings_its_threads_and_instructions(cli):
    def headline(*arguments):
        return re.search("Machine: +(.*) with", cli("plan", *arguments).stdout)[1]

    arm = ["--machine", HOSTS / "arm.xml"]
    assert headline(LAYER, *arm) == "Arm CPU 0x41:0xd40, neon, 64 threads"
    assert headline("softmax", "--width", 8, *arm, "--threads", 3).endswith("neon, 3 threads")
    synthetic = headline(LAYER, "--machine", "l2:6(size=1MiB) core:1 pu:2", "--isa", "avx512")
    assert synthetic == "unknown CPU, avx512, 6 threads"
