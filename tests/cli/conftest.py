"""Runs the command that HEDDLE_COMMAND names, or else the one that `make` builds."""

import functools
import json
import os
import subprocess
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


class Command:
    """Runs `heddle`. Keywords go to subprocess.run, but `env` adds to the environment."""

    path = Path(os.environ.get("HEDDLE_COMMAND", ROOT / "build/release/heddle")).resolve()

    def __call__(self, *arguments, status=0, env=None, **options):
        options = {"stdout": PIPE, "stderr": PIPE, "encoding": "utf-8", **options}
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            env={**os.environ, **(env or {})},
            timeout=600,
            **options,
        )
        assert done.returncode == status, done.stderr
        assert "Sanitizer" not in str(done.stderr), done.stderr  # which exits with 1 too
        return done

    @functools.cached_property
    def has_gpu(self):
        plan = [self.path, "plan", "softmax", "--width", "1", "--device", "cuda"]
        return subprocess.run(plan, capture_output=True).returncode == 0

    def json(self, *arguments, **options):
        """The document that the call prints under --json."""
        return json.loads(self(*arguments, "--json", **options).stdout)

    def layer(self, *arguments, **options):
        """The only layer of such a document."""
        [layer] = self.json(*arguments, **options)["layers"]
        return layer

    def refusal(self, *arguments, **options):
        """The message of a bad call, which must be one line and come with no other output."""
        done = self(*arguments, status=2, **options)
        assert not done.stdout
        [message] = done.stderr.splitlines()
        assert message.startswith("heddle: ")
        return message


@pytest.fixture(scope="session")
def cli():
    return Command()


@pytest.fixture(params=["cpu", "cuda"])
def device(request, cli):
    if request.param == "cuda" and not cli.has_gpu:
        pytest.skip("there is no GPU")
    return "--device", request.param


@pytest.fixture
def run(cli, device, tmp_path):
    """Arrays stand for their files. Returns the files that were written, by their flags."""

    def call(operation, *flags, writes=("output",), **arrays):
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
        files = [word for name in (*arrays, *writes) for word in (f"--{name}", f"{name}.npy")]
        report = cli.json("run", operation, *flags, *device, *files, cwd=tmp_path)
        results = [np.load(tmp_path / f"{name}.npy") for name in writes]
        for name, result in zip(writes, results, strict=True):
            described = {"path": f"{name}.npy", "shape": [*result.shape], "dtype": result.dtype}
            assert report["outputs"][name] == described
        return results

    return call
