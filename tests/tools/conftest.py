import pytest

from tests.tools.project import SECRET, Project


@pytest.fixture
def folder(tmp_path, use_tool):
    """A project that is no repo, with a secret beside it in `../outside`."""
    project = Project(tmp_path.resolve() / "project", use_tool)
    project.at("../outside").write({"private.txt": f"{SECRET}\n"})
    return project


@pytest.fixture
def repo(folder):
    folder.git("init", "--initial-branch=main")
    return folder
