import asyncio
import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gateway.api import network
from gateway.base.errors import StartError
from gateway.chats.schema import MIGRATIONS
from gateway.chats.store import Store
from tests.harness.gateway import ORDERWIRE, Gateway
from tests.harness.waiting import until

# As a shell starts a job: in a process group of its own, all of which gets a Ctrl-C.
AS_A_JOB = (sys.executable, "-c", "import os, sys; os.setsid(); os.execv(sys.argv[1], sys.argv[1:])")
# Should the folder be free after all, the second gateway must still end.
NO_START = {"PI_BIN": "/no/pi"}


def refusal(environment):
    done = subprocess.run([ORDERWIRE], env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    return line


def write_database(file, version):
    file.parent.mkdir()
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(f"{MIGRATIONS[0]}; PRAGMA user_version={version}")


@pytest.mark.parametrize("kind", ["pi", "claude"])
async def test_ctrl_c_lets_the_running_turn_end_and_keeps_the_next(home, model, kind):
    may_answer = threading.Event()
    model.script = lambda _: "Done at last." if may_answer.wait(60) else "Too late."
    claude = model.claude_environment(home / "claude") | {"PI_CODING_AGENT_DIR": str(home / "pi")}
    # A login that pi does not know. It would take a key, and ask Anthropic itself.
    claude["CLAUDE_CODE_OAUTH_TOKEN"] = claude.pop("ANTHROPIC_API_KEY")
    with Gateway(home, (*AS_A_JOB, ORDERWIRE), **(claude if kind == "claude" else {})) as gateway:
        chat = gateway.open_chat("billing")
        gateway.http.get("/api/models").raise_for_status()
        assert gateway.http.get(f"/api/chats/{chat}").json()["agent"] == kind
        for text in ("First", "Second"):
            form = {"chat_id": chat, "text": text, "wait": "false"}
            gateway.http.post("/api/talk", data=form).raise_for_status()
        await until(lambda: model.prompts, 60)
        os.killpg(gateway.process.pid, signal.SIGINT)
        await until(lambda: "Waiting for the running work" in gateway.log)
        assert f"using {home / 'state'}, at {gateway.url}." in refusal(gateway.environment | NO_START)
        may_answer.set()
        assert await asyncio.to_thread(gateway.process.wait, 30) == 0
    with contextlib.closing(Store(home / "state/orderwire.db")) as store:
        turns = {turn.transcript: (turn.state, turn.reply) for turn in store.recent_turns()}
        assert turns["First"] == ("done", "Done at last.")
        assert [turn.transcript for turn in store.open_turns()] == ["Second"]


def test_with_no_model_and_no_claude_extra_there_is_a_line_test(home):
    script = "import sys; sys.modules['claude_agent_sdk'] = None; from gateway.cli import app; app()"
    with Gateway(home, (sys.executable, "-c", script)) as gateway:
        form = {"chat_id": gateway.open_chat("billing"), "text": "Hello", "audio_response": "false"}
        gateway.http.post("/api/talk", data=form)
        assert gateway.turns(form["chat_id"])[0]["reply"] == "I heard: Hello"


def test_a_newer_database_is_refused_untouched(home):
    write_database(file := home / "state/orderwire.db", 99)
    before = file.read_bytes(), file.stat().st_mtime_ns
    assert "from a newer Orderwire" in refusal(Gateway(home).environment)
    assert (file.read_bytes(), file.stat().st_mtime_ns) == before


def test_no_migration_runs_without_its_backup(home):
    write_database(file := home / "state/orderwire.db", 1)
    (home / "state/orderwire.db.v1.backup").mkdir()
    before = file.read_bytes()
    assert "orderwire.db" in refusal(Gateway(home).environment)
    assert file.read_bytes() == before


def test_two_gateways_that_start_together_do_not_share_a_port():
    first = network.bind("127.0.0.1", 0)
    with (
        first,
        pytest.raises(StartError, match="VOICE_PORT"),
        network.bind(*first.getsockname()) as second,
    ):
        network.listen(first)
        network.listen(second)


def test_an_exit_does_not_wait_for_the_second_models_download(tmp_path):
    script = (
        "import sys; from gateway.stt.whisper.files import second_folder; "
        "from gateway.stt.whisper.recognizer import WhisperRecognizer; "
        "WhisperRecognizer(None, lambda: second_folder('base.en', 'auto')).finish_loading(True); "
        "sys.stdin.read()"
    )
    with slow_hub() as (url, downloading, dropped):
        variables = {"HOME": str(tmp_path), "HF_ENDPOINT": url, "HF_HUB_DOWNLOAD_TIMEOUT": "300"}
        process = subprocess.Popen([sys.executable, "-c", script], env=variables, stdin=subprocess.PIPE)
        try:
            assert downloading.wait(60)
            process.stdin.close()
            assert process.wait(20) == 0
            assert dropped.wait(20)
        finally:
            process.kill()


@contextlib.contextmanager
def slow_hub():
    """Has one file, and never sends it."""
    downloading, dropped = threading.Event(), threading.Event()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self, size=1000):
            self.send_response(200)
            for name, value in {"X-Repo-Commit": "0" * 40, "ETag": "1", "Content-Length": size}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            if "/resolve/" in self.path:
                downloading.set()
                self.rfile.read(1)
                dropped.set()
            else:
                files = b'[{"type": "file", "path": "model.safetensors", "size": 1000, "oid": "1"}]'
                self.do_HEAD(len(files))
                self.wfile.write(files)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{hub.server_port}", downloading, dropped
        finally:
            hub.shutdown()
