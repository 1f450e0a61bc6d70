"""These tests use what `make test-install` builds first: build/release, and build/wheel."""

from pathlib import Path

import pytest

from programs import output_of

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path, monkeypatch):
    """Builds in the temporary folder still find the objects that ccache has of the checkout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    monkeypatch.setenv("CMAKE_C_COMPILER_LAUNCHER", "ccache")
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="session")
def commit():
    """Commits the files of a folder to a repository, which may be new."""

    def call(files, repository):
        git = ["git", f"--git-dir={repository}", "-c", "user.name=A", "-c", "user.email=a@b"]
        output_of(*git, "--work-tree=.", "init", "--initial-branch=main", folder=files)
        output_of(*git, "--work-tree=.", "add", "--all", folder=files)
        output_of(*git, "--work-tree=.", "commit", "--no-gpg-sign", "-m", "All", folder=files)

    return call


@pytest.fixture(scope="session")
def repository(commit, tmp_path_factory):
    """The URL of the working tree as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    commit(ROOT, folder)
    return folder.as_uri()
