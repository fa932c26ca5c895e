import contextlib
import re
import socket
import sqlite3
import subprocess

from gateway.base.settings import Settings
from gateway.chats.schema import MIGRATIONS
from gateway.chats.store import CallRow, Store
from gateway.chats.turn import State, Turn
from gateway.cli.doctor import checks
from gateway.cli.doctor.checks import Verdict, check_history, check_model, check_pi, check_ports
from gateway.cli.doctor.self_call import check_call
from tests.harness.gateway import ORDERWIRE, Gateway
from tests.harness.scoring import resembles
from tests.harness.scripted_model import Answer


def test_it_calls_itself_and_leaves_the_users_chats_alone(home, model):
    (home / "state").mkdir()
    with contextlib.closing(Store(home / "state/orderwire.db")) as store:
        store.save(Turn(store.default_chat("billing", home / "projects/billing").id, "Waiting to be run"))
    before = (home / "state/orderwire.db").read_bytes()
    model.answers("Paris is the capital.")
    done = subprocess.run(
        [ORDERWIRE, "doctor"], env=Gateway(home).environment, capture_output=True, text=True
    )
    assert (home / "state/orderwire.db").read_bytes() == before
    assert not any("Waiting" in prompt.question for prompt in model.prompts)
    assert done.returncode == 0, done.stdout + done.stderr
    for expected in [
        r"note +Gateway +It is not running",
        r"ok +pi +The bundled pi, version \d",
        r"ok +Model +The model answered through pi in \d+ ms",
        rf'ok +Hearing +It heard "{re.escape(model.prompts[-1].question)}"',
        r"ok +Call +Over WebRTC: greeted \d+ ms after dialling, answered \d+ ms",
        r"ok +Its stages +.*whisper \d+ ms.*model \d+ ms.*wait \d+ ms",
        r"ok +Second model +There is none",
    ]:
        assert re.search(expected, done.stdout), done.stdout
    assert resembles("What is the capital of France?", model.prompts[-1].question)


async def test_a_refused_key_and_a_missing_model_are_told_apart(model, tmp_path, monkeypatch):
    model.answers(Answer("Invalid key \x1b[2J", status=401))
    refused = await check_model(Settings())
    assert not refused.ok
    assert "Invalid key" in str(refused)
    assert "\x1b" not in str(refused)
    for name in ("PI_CODING_AGENT_DIR", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    assert "/login" in (await check_model(Settings())).text


def test_a_gateway_that_cannot_start_is_reported_with_the_cause(model):
    (finding,) = check_call(Settings(whisper_language="fr"))
    assert not finding.ok
    assert "WHISPER_LANGUAGE" in finding.text


def test_each_broken_part_names_its_setting(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings(
            voice_port=taken.getsockname()[1],
            voice_state_dir=tmp_path / "file/state",
            whisper_model=str(tmp_path / "no/such"),
            # Reserved for documentation, so no interface has it. It is only bound, never sent to.
            voice_media_address="203.0.113.77",
        )
        findings = [
            *check_ports(settings),
            checks.check_state_folder(settings),
            checks.check_downloads(settings),
        ]
    findings.append(check_pi(Settings(pi_bin="false")))
    monkeypatch.setenv("PATH", str(tmp_path))
    findings.append(checks.check_git())
    failures = [finding.text for finding in findings if not finding.ok]
    names = ["VOICE_PORT", "VOICE_MEDIA_ADDRESS", "VOICE_STATE_DIR", "WHISPER_MODEL", "PI_BIN", "PATH"]
    assert all(name in text for name, text in zip(names, failures, strict=True)), failures


def test_a_second_model_that_cannot_be_had_is_noted():
    finding = checks.check_second_model(Settings(whisper_second_model="huge"))
    assert (finding.verdict, "WHISPER_SECOND_MODEL: huge" in finding.text) == (Verdict.NOTE, True)


def test_recent_turns_and_calls_are_summed_up(tmp_path):
    with contextlib.closing(Store(tmp_path / "orderwire.db")) as store:
        chat = store.default_chat("billing", tmp_path).id
        for ms in range(100, 1200, 100):
            store.save(Turn(chat, "Hi", State.DONE, stages_ms={"whisper": ms}, audio_degraded=ms > 900))
        store.save(Turn(chat, "Hi", State.FAILED, notice="The provider is busy."))
        store.add_call(CallRow(length_ms=60_000, lost_ms=6000, echoes=3))
        store.add_call(CallRow(length_ms=60_000, lost_ms=0, echoes=1))
        turns, stages, calls = check_history(tmp_path / "orderwire.db")
    assert "Of the last 12, 1 failed and 2 fell back" in turns.text
    assert "The provider is busy." in turns.text
    assert stages.text.startswith("whisper 600/1000")
    assert "5.0% of the caller's audio was lost. Echoes rejected: 4." in calls.text
    assert calls.verdict is Verdict.NOTE


def test_a_database_of_another_version_is_not_changed(tmp_path):
    for version, healthy in ((1, True), (99, False)):
        file = tmp_path / f"{version}.db"
        with contextlib.closing(sqlite3.connect(file)) as database:
            database.executescript(f"{MIGRATIONS[0]}; PRAGMA user_version={version}")
        before = file.read_bytes()
        (finding,) = check_history(file)
        assert (finding.ok, file.read_bytes()) == (healthy, before)
    assert "newer Orderwire" in finding.text
