"""What all commands share, and heddle info."""

import os
from pathlib import Path

import pytest

COMMANDS = ["info", "plan", "check", "bench", "tune", "run", "occupancy"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_the_command_and_shows_an_example(cli, command):
    assert f"\n  {command} " in cli("--help").stdout
    text = cli(command, "--help").stdout
    assert "--json" in text
    assert f"heddle {command}" in text.split("Examples:")[1]


def test_no_command_is_a_bad_call(cli):
    assert "Usage:" in cli(status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["frob"], "unknown command 'frob'"),
        (["info", "--frob"], "unknown option --frob"),
        (["info", "-x"], "unknown option -x"),
        (["info", "--json=yes"], "--json takes no value"),
        (["info", "extra"], "'extra'"),
        (["plan", "softmax", "--kernel", 3], "heddle plan softmax --help"),
        (["plan", "--json", "softmax"], "right after the command"),
        (["plan", "layernorm"], "|layer-norm|"),
        (["plan", "resnet18", "--arch", "H100", "--isa", "avx2"], "about a CPU"),
        (["plan", "--threads"], "--threads needs a value"),
        (["plan", "--threads", "0"], "from 1 to 1024"),
        (["plan", "--threads", "2.5"], "'2.5'"),
        (["plan", "--batch", "9" * 30], "whole number"),
        (["plan", "--layout", "hwcn"], "nchw|nhwc"),
        (["plan", "--arithmetic", "half"], "auto|float32|bfloat16"),
        (["plan", "--max-workspace", "-1"], "such as 4096"),
        (["plan", "--max-workspace", "4 miles"], "such as 4096"),
        (["bench", "--seconds", "nan"], "from 0 to 3600"),
        (["plan", "two\nlines\x1b[2J"], r"'two\x0alines\x1b[2J'"),
    ],
)
def test_bad_calls_name_their_cause(cli, arguments, cause):
    assert cause in cli.refusal(*arguments)


@pytest.mark.parametrize("words", ["info", "plan --help"])
def test_output_that_cannot_be_written_is_an_error(cli, words):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in cli.refusal(*words.split(), stdout=full)


def test_info_gives_the_same_machine_as_text_and_as_json(cli):
    info, text = cli.json("info"), cli("info").stdout
    assert cli("--version").stdout == f"heddle {info['version']}\n"
    assert info["cpu"]["name"] in text
    assert info["cpu"]["instructions"] in text
    assert info["cpu"]["isa"] == info["cpu"]["available_isas"][-1]
    assert 1 <= info["threads"] <= len(os.sched_getaffinity(0))


def test_info_follows_affinity_and_the_cap_on_instructions(cli):
    one_cpu = {min(os.sched_getaffinity(0))}
    info = cli.json(
        "info", env={"HEDDLE_ISA": "portable"}, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)
    )
    assert info["threads"] == 1
    assert info["cpu"]["available_isas"] == ["portable"]
    assert "HEDDLE_ISA" in cli.refusal("info", env={"HEDDLE_ISA": "mmx"})
