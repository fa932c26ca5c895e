import os

import pytest

from tests.harness.repos import git, make_repo


@pytest.fixture(autouse=True)
def users_config(tmp_path, monkeypatch):
    """The user's git config, which starts with nothing in it, not even an identity."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return tmp_path / "gitconfig"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "billing")


@pytest.fixture
def remote(tmp_path, repo):
    git(tmp_path, "init", "--bare", "remote.git")
    git(repo, "remote", "add", "origin", str(tmp_path / "remote.git"))
    git(repo, "push", "origin", "HEAD")
    return tmp_path / "remote.git"
