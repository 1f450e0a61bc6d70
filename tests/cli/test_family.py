"""What is alike for every operation, in plan, check, bench and tune."""

import pytest

LAYERS = {
    "conv": "mb2ic8ih6oc8kh3",
    "batch-norm": "mb2ic8ih6",
    "group-norm": "g4mb2ic8ih6",
    "log-softmax": "5x70",
    "rms-norm": "5x70",
    "bitpack": "5x70",
}
COMMON = {"name", "count", "operation", "pass", "device", "shape", "problem", "skipped"}
CHECKED = {"passed", "error", "tolerance", "values", "values_compared"}
COMMANDS = {
    "plan": ([], {"facts", "rivals"}),
    "check": (["--seed", 3, "--exhaustive"], CHECKED),
    "bench": (["--seconds", 0], CHECKED | {"seconds", "runs", "bytes"}),
    "tune": (["--seconds", 0.001, "--candidates", 2], {"seconds", "model_seconds", "line"}),
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("operation", LAYERS)
def test_the_same_flags_columns_and_members(cli, tmp_path, operation, command):
    flags, members = COMMANDS[command]
    (tmp_path / "layers").write_text(f"# a file\r\n{LAYERS[operation]}\r\n")
    words = command, operation, LAYERS[operation], "layers", *flags
    words += "--device", "cpu", "--dtype", "float32", "--threads", 1, "--max-workspace", "1G"
    report = cli.json(*words, cwd=tmp_path)
    assert report["threads"] == 1
    first, second = report["layers"]
    assert first.keys() >= COMMON | {"algorithm", "workspace_bytes"} | members
    assert first["operation"] == operation
    assert first["problem"] == second["problem"]
    title, _, heading, row, *_ = cli(*words, cwd=tmp_path).stdout.splitlines()
    assert title.startswith(operation)
    assert heading.split()[:4] == ["layer", "count", "shape", "algorithm"]
    assert first["shape"] in row


@pytest.mark.parametrize("operation", ["conv", "batch-norm", "rms-norm"])
def test_the_seed_decides_the_data_and_the_tolerance_the_status(cli, operation):
    words = operation, LAYERS[operation]
    errors = [cli.layer("check", *words, "--seed", seed)["error"] for seed in (5, 5, 6)]
    assert errors[0] == errors[1] != errors[2]
    for command in "check", "bench":
        report = cli.json(command, *words, "--tolerance", 0, status=1)
        assert not report["passed"]
        assert "seconds" not in report["layers"][0]
        assert "FAILED" in cli(command, *words, "--tolerance", 0, status=1).stdout


def test_names_and_counts_and_pythons_spelling(cli):
    report = cli.json("bench", "batch_norm", "ic8ih6nfirst*3", "ic4", "--seconds", 0)
    first, second = report["layers"]
    assert (first["name"], first["count"], second["name"]) == ("first", 3, None)
    assert report["total"]["seconds"] == pytest.approx(3 * first["seconds"] + second["seconds"])
    assert first["gb_per_second"] * first["seconds"] == pytest.approx(first["bytes"] / 1e9)
