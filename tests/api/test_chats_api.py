"""Settings, reset, delete, paging, events and approvals, over HTTP to the real command."""

import contextlib
import itertools
import json
import re
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness.gateway import ORDERWIRE, Gateway
from tests.harness.repos import make_repo
from tests.harness.scripted_model import Answer, ScriptedModel

_numbers = itertools.count()


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, model):
    home = tmp_path_factory.mktemp("home")
    model.configure_pi(home / "pi")
    known = json.loads((home / "pi/models.json").read_text())
    known["providers"]["scripted"]["models"].append({"id": "m2"})
    (home / "pi/models.json").write_text(json.dumps(known))
    with Gateway(home, PI_CODING_AGENT_DIR=str(home / "pi"), VOICE_MODEL_LARGE="scripted/m2") as running:
        yield running
        assert "Traceback" not in running.log


class Chat:
    def __init__(self, gateway, pool):
        self.http, self.pool = gateway.http, pool
        self.folder = make_repo(gateway.home / f"projects/project{next(_numbers)}")
        self.id = gateway.open_chat(self.folder.name)
        self.url = f"/api/chats/{self.id}"

    def send(self, text, **fields):
        data = {"chat_id": self.id, "text": text, "audio_response": "false", **fields}
        return self.pool.submit(lambda: self.http.post("/api/talk", data=data).json())

    def set(self, **changes):
        return self.http.patch(f"{self.url}/settings", json=changes)

    def turns(self, **query):
        return self.http.get(f"{self.url}/turns", params=query).json()

    def once(self, activity):
        give_up_at = time.monotonic() + 30
        while self.http.get(self.url).json()["activity"] != activity:
            assert time.monotonic() < give_up_at
            time.sleep(0.02)
        return self.turns()["turns"][-1]

    def decide(self, decision):
        approval = self.once("approval")["approvals"][-1]
        self.http.post(
            f"{self.url}/approvals/{approval['id']}", json={"decision": decision}
        ).raise_for_status()
        return approval


@pytest.fixture
def chat(gateway, model):
    model.answers("Done.")
    with ThreadPoolExecutor() as pool:
        yield Chat(gateway, pool)


def test_a_change_of_model_keeps_the_context_and_a_turns_own_choice_holds_once(chat, model):
    chat.send("one", model="small").result()
    assert chat.set(model="Large").json()["settings"]["model"] == "Large"
    chat.send("two").result()
    chat.send("three", model="scripted/m1").result()
    chat.send("four").result()
    assert [prompt.body["model"] for prompt in model.prompts[-4:]] == ["m1", "m2", "m1", "m2"]
    assert model.prompts[-1].texts("user") == ["one", "two", "three", "four"]
    assert chat.set(model=None).json()["settings"]["model"] is None
    assert chat.http.get("/api/models").json()["models"] == ["scripted/m1", "scripted/m2"]


@pytest.mark.parametrize(
    ("changes", "status", "cause"),
    [
        ({"save_path": "../out"}, 422, "save_path"),
        ({"speaking_rate": 9}, 422, "speaking_rate"),
        ({"thinking": "hard"}, 422, "one of off, minimal"),
        ({"colour": None}, 422, "colour"),
        ({"voice": "en_US-john-Medium2"}, 422, "voice"),
        ({"tts_provider": "piper"}, 422, "'say' or 'google'"),
        ({"auto_push": True}, 409, "remote"),
    ],
)
def test_a_wrong_setting_is_named_and_changes_nothing(chat, changes, status, cause):
    refusal = chat.set(cue_volume=0, **changes)
    assert (refusal.status_code, cause in refusal.json()["detail"]) == (status, True)
    assert chat.http.get(chat.url).json()["settings"]["cue_volume"] == 1


def test_the_local_engine_is_called_say_and_a_voice_lasts_until_its_provider_changes(chat):
    def chosen(**changes):
        settings = chat.set(**changes).json()["settings"]
        return settings["tts_provider"], settings["voice"]

    local, google = "en_US-john-medium", "en-US-Chirp3-HD-Charon"
    assert chosen(voice=local) == chosen(tts_provider="say") == chosen(tts_provider=None) == ("say", local)
    assert chosen(tts_provider="google") == ("google", None)
    assert chosen(voice=google) == chosen(tts_provider="google") == ("google", google)
    assert chosen(tts_provider=None) == ("say", None)


def test_a_reset_clears_the_context_and_the_turns_are_read_in_pages(chat, model):
    for text in "abcd":
        chat.send(text).result()
    before, after = chat.http.get(chat.url).json(), chat.http.post(f"{chat.url}/reset").json()
    assert before["pi_session_id"] != after["pi_session_id"]
    chat.send("e").result()
    assert model.prompts[-1].texts("user") == ["e"]
    pages = [chat.turns(limit=2)]
    while pages[-1]["more"]:
        pages.append(chat.turns(limit=2, before=pages[-1]["turns"][0]["id"]))
    assert ["".join(turn["transcript"] for turn in page["turns"]) for page in pages] == ["de", "bc", "a"]
    assert all(isinstance(turn["id"], str) for turn in chat.turns()["turns"])


def test_a_delete_ends_the_work_tells_the_stream_and_leaves_nothing(chat, gateway, model):
    model.answers(Answer(tool="git_log"), Answer("A slow answer that takes a while.", words_per_s=0.5))
    events = []
    with chat.http.stream("GET", f"{chat.url}/events") as stream:
        reply = chat.send("A private question")
        for line in (line for line in stream.iter_lines() if line.startswith("data: ")):
            events.append(json.loads(line.removeprefix("data: ")))
            if events[-1].get("delta") == "A":
                assert chat.http.delete(chat.url).json() == {"ok": True}
    assert [kind for kind, _ in itertools.groupby(event["type"] for event in events)] == [
        *("turn", "tool", "text", "turn", "deleted")
    ]
    assert reply.result()["failed"]
    assert chat.http.get(f"{chat.url}/turns").status_code == 404
    assert not (gateway.home / "state/sessions" / chat.id).exists()


def test_a_cancelled_turn_stays_in_the_context_and_the_next_one_runs(chat, model):
    model.answers(Answer("Never.", delay_s=20), "Done.")
    asked, slow = len(model.prompts), chat.send("slow")
    while len(model.prompts) == asked:
        time.sleep(0.02)
    chat.http.post(f"{chat.url}/cancel").raise_for_status()
    assert (slow.result()["failed"], chat.send("next").result()["reply"]) == (False, "Done.")
    assert [turn["state"] for turn in chat.turns()["turns"]] == ["cancelled", "done"]
    assert model.prompts[-1].texts("user") == ["slow", "next"]


def write(path, content="new\n"):
    return Answer(tool="write", arguments={"path": path, "content": content})


def test_edits_for_a_task_cover_only_plain_files_of_that_task(chat, gateway, model):
    command = [ORDERWIRE, "edit", chat.folder.name, "on"]
    assert "Edit mode is on" in subprocess.check_output(command, env=gateway.environment, text=True)
    touch = Answer(tool="bash", arguments={"command": "touch ran"})
    model.answers(
        write("a.py"), write("b.py"), write(".git/hooks/pre-commit"), touch, "Done.", write("c.py"), "Done."
    )
    first = chat.send("Change them")
    approval = chat.decide("approve_edits")
    assert "+new" in approval["diff"]
    chat.once("approval")
    stale = chat.http.post(f"{chat.url}/approvals/{approval['id']}", json={"decision": "approve"})
    hook = chat.once("approval")["approvals"][-1]["id"]
    too_wide = chat.http.post(f"{chat.url}/approvals/{hook}", json={"decision": "approve_edits"})
    assert (stale.status_code, too_wide.status_code) == (409, 409)
    assert [chat.decide("refuse")["subject"] for _ in range(2)] == [".git/hooks/pre-commit", "touch ran"]
    first.result()
    second = chat.send("One more")
    chat.once("approval")
    chat.set(edit_mode=False)
    second.result()
    assert [
        [(each["decision"], each["by"]) for each in turn["approvals"]] for turn in chat.turns()["turns"]
    ] == [
        [("approved", "page"), ("approved", "task"), ("refused", "page"), ("refused", "page")],
        [("refused", "page")],
    ]
    assert sorted(path.name for path in chat.folder.iterdir()) == [".git", "a.py", "b.py", "retry.py"]
    assert not (chat.folder / ".git/hooks/pre-commit").exists()


def test_edits_for_a_task_cost_nothing_that_git_could_not_restore(chat, model):
    (chat.folder / ".gitignore").write_text("*.db\n*.log\n")
    with contextlib.closing(sqlite3.connect(chat.folder / "app.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    for name in ("run.log", "draft.py"):
        (chat.folder / name).write_text("Mine\n")
    own = {name: (chat.folder / name).read_bytes() for name in ("app.db", "run.log", "draft.py")}
    chat.set(edit_mode=True)
    again = [write(name, text) for text in ("one\n", "two\n") for name in ("retry.py", "made.py")]
    emptying = [write(name, "") for name in (*own, "retry.py")]
    model.answers(*again, *emptying, "Done.", write("a.py"), write("made.py", ""), "Done.")

    first = chat.send("Change them")
    chat.decide("approve_edits")
    waiting = chat.once("approval")["approvals"][-1]
    too_wide = chat.http.post(f"{chat.url}/approvals/{waiting['id']}", json={"decision": "approve_edits"})
    assert too_wide.json()["detail"].startswith("Git could not restore that file")
    # The user types in a file that the task has changed.
    (chat.folder / "retry.py").write_text("two\nMine\n")
    assert [chat.decide("refuse")["subject"] for _ in range(3)] == ["run.log", "draft.py", "retry.py"]
    first.result()
    assert {name: (chat.folder / name).read_bytes() for name in own} == own

    second = chat.send("Go on")
    chat.decide("approve_edits")
    assert chat.decide("refuse")["subject"] == "made.py"
    second.result()
    assert (chat.folder / "made.py").read_text() == "two\n"


def test_openapi_and_the_manual_list_the_same_requests(gateway):
    paths = gateway.http.get("/api/openapi.json").json()["paths"]
    served = {f"{method.upper()} {re.sub('{.*?}', '{}', path)}" for path in paths for method in paths[path]}
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    rows = re.findall(r"^\| `((?:GET|POST|PATCH|DELETE) /[^`?]*)", manual, re.MULTILINE)
    assert {re.sub("{.*?}", "{}", row) for row in rows} == served
    assert "HTTPValidationError" not in json.dumps(paths)
