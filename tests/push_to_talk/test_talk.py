"""POST /api/talk and its audio, on the real gateway."""

import asyncio
import socket
import threading
from urllib.parse import urlsplit

import pytest

from gateway.api.guard import MAX_UPLOAD_BYTES
from gateway.push_to_talk.uploads import LONGEST_UPLOAD_S
from signaling.line import RATE
from signaling.media.pcm import silence
from tests.harness.gateway import TOKEN
from tests.harness.repos import git, make_repo
from tests.harness.scoring import plain
from tests.harness.scripted_model import Answer
from tests.harness.waiting import until
from tests.push_to_talk.client import Client, upload
from tests.push_to_talk.samples import amr, encode

THREE = "The report has three parts. The first lists every customer. The second is about refunds."


async def test_a_recording_is_answered_in_text_and_in_sound(shared, client, whisper):
    shared.model.answers("You are on the **main** branch.")
    reply = await client.say(upload("which_branch"), model="small")
    assert plain(reply["transcript"]) == "which branch am i on"
    assert shared.model.prompts[-1].question == reply["transcript"]
    assert reply["reply"] == "You are on the **main** branch."
    assert (reply["failed"], reply["audio_degraded"], "spoken_notice" in reply) == (False, False, False)
    assert reply["audio_urls"] == [reply["audio_url"]]
    assert plain(whisper.transcribe(client.hear(reply))) == "you are on the main branch"
    assert client.turns()[-1]["id"] == reply["id"]
    assert list(client.turns()[-1]["stages_ms"]) == ["upload", "model"]
    assert not list(shared.home.glob("state/uploads/*"))
    assert not shared.google.asked


async def test_audio_is_served_in_ranges(client):
    url = (await client.say("Hello."))["audio_url"]
    whole = client.get(url)
    assert (whole.headers["Content-Type"], whole.headers["Accept-Ranges"]) == ("audio/mpeg", "bytes")
    size = len(whole.content)
    assert client.gateway.http.head(url).headers["Content-Length"] == str(size)
    ranges = {"0-1": (0, 1), "9-": (9, size - 1), "-5": (size - 5, size - 1), "7-99999999": (7, size - 1)}
    for wanted, (first, last) in ranges.items():
        part = client.get(url, Range=f"bytes={wanted}")
        assert (part.status_code, part.headers["Content-Range"]) == (206, f"bytes {first}-{last}/{size}")
        assert part.content == whole.content[first : last + 1]
    for wanted in (f"bytes={size}-", "bytes=-0"):
        past = client.get(url, Range=wanted)
        assert (past.status_code, past.headers["Content-Range"]) == (416, f"bytes */{size}")
    for ignored in ("bytes=5-1", "bytes=0-1,4-5", "lines=1-2"):
        assert client.get(url, Range=ignored).content == whole.content
    assert client.get("/audio/..%2Forderwire.db").status_code == 404


async def test_the_first_chunk_is_made_while_the_agent_still_works(shared, client):
    go_on = threading.Event()
    look = Answer("I will look. It may take a while.", tool="list_dir")
    shared.model.script = lambda prompt: go_on.wait(60) and THREE if prompt.tool_result else look
    asking = client.begin("Tell me.", chunked_audio="true", tts_provider="google")
    await until(lambda: len(shared.google.asked) == 2)
    go_on.set()
    reply = await asking
    first, rest = (len(client.hear({"audio_urls": [url]})) for url in reply["audio_urls"])
    assert (first, rest) == pytest.approx((0.06 * 12 * RATE, 0.06 * (20 + len(THREE) - 2) * RATE), rel=0.05)


async def test_the_reply_does_not_wait_for_its_audio_but_a_get_does(shared, client):
    go_on = threading.Event()
    shared.google.fault = lambda text: None if text.startswith("The report") else not go_on.wait(60) or None
    shared.model.answers(THREE)
    reply = await client.say("Tell me.", chunked_audio="true", tts_provider="google")
    assert client.get(reply["audio_url"]).status_code == 200
    getting = asyncio.create_task(asyncio.to_thread(client.get, reply["audio_urls"][1]))
    assert not (await asyncio.wait([getting], timeout=0.3))[0]
    go_on.set()
    assert (await getting).status_code == 200


async def test_the_fields_hold_for_one_turn(shared):
    repo = make_repo(shared.home / "projects/noted")
    client = Client(shared, "noted")
    note = Answer(tool="write_file", arguments={"path": "late.md", "content": "It is late."})
    shared.model.script = lambda prompt: "Saved." if prompt.tool_result else note
    git(shared.home, "init", "--bare", "remote.git")
    git(repo, "remote", "add", "origin", str(shared.home / "remote.git"))
    on = dict.fromkeys(["auto_commit", "auto_push", "create_agents_md", "create_claude_md"], "true")
    voice = {"tts_provider": "google", "speaking_rate": "1.25"}
    await client.say("Note it.", save_path="memos", auto_commit_branch="spoken", **on, **voice)
    kept = git(repo, "ls-tree", "-r", "--name-only", "spoken").split()
    assert kept == ["memos/AGENTS.md", "memos/CLAUDE.md", "memos/late.md"]
    await until(lambda: "spoken" in git(shared.home / "remote.git", "branch"))
    assert [(asked.text, asked.rate) for asked in shared.google.asked] == [("Saved.", 1.25)]
    client.hear(await client.say("Again.", save_path="", speaking_rate=""))
    assert [file.name for file in repo.glob("docs/notes/*")] == ["late.md"]
    assert len(shared.google.asked) == 1
    silent = await client.say("Again.", audio_response="false")
    assert (silent["reply"], silent["audio_url"], silent["audio_urls"]) == ("Saved.", None, [])


@pytest.mark.parametrize(("sent", "rate"), [("4", 2), ("0.10", 0.25)])
async def test_a_value_whose_meaning_is_clear_does_not_cost_the_turn(shared, client, sent, rate):
    odd = {"tts_provider": "Google\n", "audio_response": " TRUE", "auto_commit": "0", "unknown": "x"}
    await client.say("Hello.", speaking_rate=sent, **odd)
    assert [(asked.text, asked.rate) for asked in shared.google.asked] == [("It is done.", rate)]


@pytest.mark.parametrize(
    ("said", "fields", "status", "named"),
    [
        (" ", {}, 422, "`audio`"),
        ("Hi", {"chat_id": "none"}, 404, "no such chat"),
        ("Hi", {"chat_id": ""}, 422, "chat_id"),
        (None, {"audio": "words"}, 422, "audio"),
        ("Hi", {"speaking_rate": "nan"}, 422, "speaking_rate"),
        ("Hi", {"auto_commit": "maybe"}, 422, "auto_commit"),
        ("Hi", {"tts_provider": "other"}, 422, "tts_provider"),
        ("Hi", {"save_path": "../up"}, 422, "save_path"),
        ("Hi", {"auto_commit_branch": "--force"}, 422, "auto_commit_branch"),
        pytest.param("a" * 2**21, {}, 400, "size", id="long text"),
        pytest.param(amr(LONGEST_UPLOAD_S + 1), {}, 413, "30 minutes", id="long recording"),
    ],
)
async def test_a_wrong_request_is_refused_by_name_and_makes_no_turn(client, said, fields, status, named):
    before = client.turns()
    refusal = await client.post(said, **fields)
    assert refusal.status_code == status
    assert named in refusal.json()["detail"]
    assert client.turns() == before


def test_a_body_over_the_limit_is_refused_before_it_is_sent(shared):
    address = urlsplit(shared.url)
    with socket.create_connection((address.hostname, address.port), 30) as connection:
        head = f"Host: {address.netloc}\r\nAuthorization: Bearer {TOKEN}\r\n"
        head += f"Content-Length: {MAX_UPLOAD_BYTES + 1}"
        connection.sendall(f"POST /api/talk HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(upload("which_branch")[:3000], "damaged", id="damaged"),
        pytest.param(encode(silence(2 * RATE)), "no speech", id="speechless"),
    ],
)
async def test_a_useless_recording_is_a_failed_turn_that_says_why(shared, client, whisper, content, cause):
    asked = len(shared.model.prompts)
    reply = await client.say(content)
    assert reply["failed"]
    assert cause in reply["spoken_notice"]
    assert cause in plain(whisper.transcribe(client.hear(reply)))
    assert client.turns()[-1]["failed"]
    assert len(shared.model.prompts) == asked
    assert not list(shared.home.glob("state/uploads/*"))


async def test_a_stored_turn_is_read_aloud_a_sentence_at_a_time(shared, client):
    shared.model.answers(THREE)
    turn = (await client.say("Tell me.", wait="false"))["id"]
    await until(lambda: client.states()[-1] == "done")
    audio = shared.http.post(f"/api/chats/{client.chat}/turns/{turn}/audio").json()
    assert [THREE[start:end].strip(" .") for start, end in audio["spans"]] == THREE[:-1].split(". ")
    assert len(audio["audio_urls"]) == 3
    assert client.get(audio["audio_urls"][0]).status_code == 200
    assert shared.http.post(f"/api/chats/{client.chat}/turns/{int(turn) + 1}/audio").status_code == 404


async def test_the_fields_have_the_types_that_patchbay_voices_app_decodes(shared, client):
    """One wrong type, and the app discards the whole answer."""
    reply = await client.say("Hello.", model="small", speaking_rate="1.00", save_path="docs/patchbay/")
    chat, turn = shared.http.get("/api/chats").json()["chats"][0], client.turns()[-1]
    for answer, types in (
        (reply, {"transcript": str, "reply": str, "audio_url": str, "audio_urls": list, "failed": bool}),
        (turn, {"id": str, "transcript": str, "reply": str, "created_at": float}),
        (chat, {"id": str, "name": str, "project_dir": str, "created_at": float, "last_active": float}),
        (shared.http.get("/api/version").json(), {"version": str, "source": str, "python": str, "pid": int}),
    ):
        assert {name: type(answer[name]) for name in types} == types


async def test_openapi_describes_the_form_and_the_reply(shared, client):
    api = shared.http.get("/api/openapi.json").json()
    form = api["paths"]["/api/talk"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert form["required"] == ["chat_id"]
    assert {"audio", "text", "turn_id", "chunked_audio", "create_claude_md"} < set(form["properties"])
    assert "$ref" not in str(form)
    reply = api["components"]["schemas"]["TalkReply"]
    assert set(await client.say("Hello.")) == set(reply["required"])
    assert set(await client.say(b"")) == set(reply["properties"])
    audio = api["paths"]["/audio/{name}"]["get"]["responses"]
    assert [list(audio[status]["content"]) for status in ("200", "4XX")] == [
        ["audio/mpeg"],
        ["application/json"],
    ]


def test_the_voices_are_listed_and_can_be_tried(shared, client):
    listed = shared.http.get("/api/voices").json()
    assert listed["google"]
    assert listed["voices"][0] == {"provider": "say", "name": "en_US-john-medium"}
    google = [voice["name"] for voice in listed["voices"] if voice["provider"] == "google"]
    assert google == ["en-US-Chirp3-HD-Charon", "en-GB-Neural2-A", "en-US-Chirp3-HD-Kore"]
    choice = {"provider": "google", "name": "en-GB-Neural2-A", "rate": 2}
    preview = shared.http.post("/api/voices/preview", json=choice).json()
    assert (preview["audio_degraded"], client.get(preview["audio_url"]).status_code) == (False, 200)
    assert [(asked.voice, asked.rate) for asked in shared.google.asked] == [("en-GB-Neural2-A", 2)]
    assert shared.http.post("/api/voices/preview", json={"name": "../x"}).status_code == 422
