"""A terminal's session, by way of the command and the API, with the real programs at both ends."""

import re
import subprocess

import httpx
import psutil
import pytest

from gateway.agents.sessions import Sessions
from tests.agents.asking import in_a_terminal, is_gone
from tests.harness.gateway import ORDERWIRE, TOKEN, Gateway
from tests.harness.waiting import until

IN_PLACE = {"pi": "--session", "claude": "--resume"}


@pytest.fixture
async def open_session(model, tmp_path):
    """Runs `orderwire sessions ID` with no gateway running. Gives a client for the chat, and its address."""
    started = []

    def run(session_id):
        environment = Gateway(tmp_path).environment
        done = subprocess.run(
            [ORDERWIRE, "sessions", session_id], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        started.extend(psutil.Process(int(pid)) for pid in re.findall(r"as process (\d+)", done.stderr))
        assert done.returncode == 0, done.stderr
        url, chat = re.fullmatch(r"Open (.*)/#chat=(.*)\n", done.stdout).groups()
        http.base_url = url
        return http, chat

    with httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=60) as http:
        yield run
    for gateway in started:
        processes = [gateway, *gateway.children(recursive=True)]
        gateway.terminate()
        await until(lambda processes=processes: all(map(is_gone, processes)))


async def test_a_session_is_resumed_caught_up_with_carried_back_and_reset(open_session, kind, model, project):
    original = in_a_terminal(kind, project, "Remember seven")
    (session,) = Sessions().recent()
    saved = original.read_bytes()
    http, chat_id = open_session(session.id[:8])
    chat = f"/api/chats/{chat_id}"

    def context_of(text):
        talk = {"chat_id": chat_id, "text": text, "audio_response": "false"}
        reply = http.post("/api/talk", files={name: (None, value) for name, value in talk.items()})
        assert reply.status_code == 200, reply.text
        return model.prompts[-1].texts("user")

    assert context_of("Add one") == ["Remember seven", "Add one"]
    again = http.post(f"/api/sessions/{session.id}/resume").json()
    assert (again["id"], again["agent"], again["title"]) == (chat_id, kind, "Remember seven")
    assert not again["behind"]
    assert original.read_bytes() == saved

    in_a_terminal(kind, project, "Make it eight", flags=f"{IN_PLACE[kind]} {session.id}")
    assert original.read_bytes() != saved
    saved = original.read_bytes()
    assert http.get(chat).json()["behind"]
    assert not http.post(f"{chat}/catch-up").json()["behind"]
    assert context_of("Add two") == ["Remember seven", "Make it eight", "Add two"]

    in_a_terminal(kind, "/", "And now?", http.get(chat).json()["terminal_command"])
    back = model.prompts[-1]
    assert back.texts("user") == ["Remember seven", "Make it eight", "Add two", "And now?"]
    assert {"bash", "edit", "read", "write"} <= {tool.lower() for tool in back.tools}
    assert "on a phone call" not in " ".join(back.texts("system", "developer"))
    assert [listed.title for listed in Sessions().recent()] == ["Remember seven"] * 2

    assert not http.post(f"{chat}/reset").json()["behind"]
    assert context_of("Who are you?") == ["Who are you?"]
    http.delete(chat).raise_for_status()
    assert original.read_bytes() == saved
