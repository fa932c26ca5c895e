import pytest

from gateway.chats.chats import Projects


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    for folder in ("work/api", "work/.hidden", "play/api", "play/game/.git", "play/game/src", ".git"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "work/notes.txt").touch()
    monkeypatch.setenv("HOME", str(tmp_path))


def test_each_folder_is_a_project_even_with_a_name_that_is_taken(tmp_path):
    assert Projects([tmp_path / "work", tmp_path / "play"]).by_name() == {
        "api": tmp_path / "work/api",
        "api (play)": tmp_path / "play/api",
        "game": tmp_path / "play/game",
    }


def test_the_default_is_developer_or_else_the_repo_we_run_in_and_never_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "work")
    assert Projects([]).by_name() == {}
    monkeypatch.chdir(tmp_path / "play/game/src")
    assert Projects([]).by_name() == {"game": tmp_path / "play/game"}
    (tmp_path / "Developer/site").mkdir(parents=True)
    assert Projects([]).by_name() == {"site": tmp_path / "Developer/site"}
