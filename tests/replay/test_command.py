from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import sync_playwright

QUESTION = Path(__file__).parents[2] / "fixtures/audio/last_commit.flac"
MARKUP = "<img src=x onerror=alert(1)>"


def test_a_bare_recording_prints_its_turns(replay):
    done = replay(QUESTION)
    assert done.returncode == 0
    assert '"What changed in the last commit?"' in done.stdout


def test_a_folder_with_a_failure_and_bad_files_is_reported_in_full(replay, tmp_path, need):
    (calls := tmp_path / "calls").mkdir()
    (calls / "quiet.toml").write_text("expect.turns = []")
    (calls / "typo.toml").write_text("expect.turn = []")
    (calls / "no_audio.toml").write_text("caller = [{play = 'typo.toml'}]")
    (calls / "wrong.toml").write_text(
        f'about = "{MARKUP}\\u0001"\ncaller = [{{play = "{QUESTION}"}}]\n'
        f'agent.replies = ["`{MARKUP}`"]\nexpect.turns = ["{MARKUP}"]'
    )
    done = replay("calls", "--junit", "out/junit.xml", "--html", "out/report.html")
    assert (done.returncode, done.stderr) == (1, "")
    assert f' s: expected "{MARKUP}", but got "What changed in the last commit?"' in done.stdout
    assert "typo.toml could not be read as audio" in done.stdout
    assert done.stdout.endswith("2 error, 1 failed, 1 passed\n")

    cases = ElementTree.parse(tmp_path / "out/junit.xml").iter("testcase")
    assert {case.get("name"): case[0].tag for case in cases} == {
        "no_audio.toml": "error",
        "quiet.toml": "system-out",
        "typo.toml": "error",
        "wrong.toml": "failure",
    }

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=need("chromium", "chromium-browser", "google-chrome")
        )
        page = browser.new_page()
        page.goto((tmp_path / "out/report.html").as_uri())
        assert page.locator("img").count() == 0
        assert page.locator(".failed .wave").count() == 2
        assert page.locator(".failed .decision.Ask").count() >= 1
        page.locator(".failed .scroll > svg").click(position={"x": 300, "y": 60})
        page.wait_for_function("document.querySelector('.failed audio').currentTime > 3.1", timeout=2500)


def test_a_path_with_nothing_to_play_is_no_pass(replay, tmp_path):
    for path, says in (("gone", "does not exist"), (".", "holds no scenarios")):
        done = replay(path)
        assert done.returncode == 1
        assert says in done.stderr
