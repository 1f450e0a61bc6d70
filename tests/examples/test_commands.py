"""Runs each `heddle` line of the README, the manual and the command's --help."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from programs import output_of

ROOT = Path(__file__).parents[2]
HEDDLE = Path(os.environ.get("HEDDLE_COMMAND", ROOT / "build/release/heddle")).resolve()
LOGS = ROOT / "tests/cli/logs"
COMMANDS = "info", "plan", "check", "bench", "tune", "run", "occupancy"
SHAPES = {
    "x": (1, 4, 56, 56),
    "dy": (1, 6, 56, 56),
    "w": (6, 4, 3, 3),
    "b": (6,),
    "weight": (56,),
    "bias": (56,),
}
BRIEF = {"bench": ["--seconds", "0"], "tune": ["--budget", "1e-4", "--candidates", "2"]}


def commands_in(text):
    """What follows `heddle` at the start of a line, or after a prompt, a pipe or a variable."""
    pattern = r"(?:^ *(?:[A-Z_]+=\S+ )?|[$|;] )heddle (.*)"
    lines = re.findall(pattern, text.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def pages():
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]):
        blocks = re.findall(r"^```(?:sh|console)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
        if commands := commands_in("".join(blocks)):
            yield pytest.param(commands, id=page.name)


@pytest.fixture(scope="module")
def device():
    plan = subprocess.run([HEDDLE, "plan", "softmax", "1", "--device", "cuda"], capture_output=True)
    return "cpu" if plan.returncode else "cuda"


@pytest.fixture
def run_all(tmp_path, device):
    """Runs commands in turn, among the files that they name. Each measures as little as it can."""
    for name, shape in SHAPES.items():
        np.save(tmp_path / name, np.random.default_rng(0).random(shape, np.float32))
    np.save(tmp_path / "in", np.arange(16, dtype=np.uint8))
    (tmp_path / "layers.txt").write_text("mb1ic8ih8oc8kh3\n")
    shutil.copy(LOGS / "onednn3.txt", tmp_path / "calls.log")
    (tmp_path / "build.log").write_text(
        "ptxas info : Compiling entry function 'k' for 'sm_80'\n"
        "ptxas info : Function properties for k\n"
        "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
        "ptxas info : Used 32 registers\n"
    )

    def run(commands):
        for words in commands:
            line = " ".join(words)
            words = [device if word.startswith("cuda") else word for word in words]
            with (tmp_path / "build.log").open() as log:
                done = subprocess.run(
                    [HEDDLE, *words, *BRIEF.get(words[0], [])],
                    stdin=log,
                    cwd=tmp_path,
                    capture_output=True,
                    timeout=600,
                )
            assert done.returncode == 0, (line, done.stderr)

    return run


@pytest.mark.parametrize("commands", list(pages()))
def test_the_commands_of_a_page(run_all, commands):
    run_all(commands)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_help(run_all, command):
    operations = re.search(r"conv\|\S+", output_of(HEDDLE, "--help"))[0].split("|")
    texts = {output_of(HEDDLE, command, *word, "--help") for word in [[], *zip(operations)]}
    for text in sorted(texts):
        examples = commands_in(text.split("Examples:\n")[1])
        assert examples
        run_all(examples)
