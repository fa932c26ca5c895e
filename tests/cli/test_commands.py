import os
import pty
import socket
import subprocess
import sys

import pytest

from gateway.base.errors import StartError
from gateway.base.folders import cached
from tests.harness.gateway import ORDERWIRE, Gateway


def run(environment, *arguments):
    return subprocess.run(
        [ORDERWIRE, *arguments], env=environment, capture_output=True, text=True, timeout=300
    )


def test_pi_runs_the_bundled_pi(home):
    assert run(Gateway(home).environment, "pi", "--version").stdout.strip() == "1.12.0"


def test_setup_can_be_repeated_with_no_network(home):
    assert run(Gateway(home).environment, "setup").returncode == 0
    assert (
        run(Gateway(home, HF_HUB_OFFLINE="1", npm_config_offline="true").environment, "setup").returncode == 0
    )


def test_an_interrupted_download_does_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr("gateway.base.folders.user_cache_path", lambda _: tmp_path / "new/cache")

    def interrupted(folder):
        (folder / "half").touch()
        raise OSError("No space left on device")

    with pytest.raises(StartError, match="No space left"):
        cached("model", interrupted)
    assert os.listdir(cached("model", lambda folder: (folder / "whole").touch())) == ["whole"]  # noqa: PTH208


def test_the_token_is_made_once_kept_private_and_shown_only_on_a_terminal(home, model):
    with Gateway(home, VOICE_AUTH_TOKEN="") as gateway:
        token = (home / "state/token").read_text().strip()
        assert gateway.http.get("/api/chats", headers={"Authorization": f"Bearer {token}"}).is_success
        assert len(token) >= 32
        assert token not in gateway.log
        assert [file.name for file in (home / "state").glob("[to]*") if file.stat().st_mode & 0o077] == []
        assert "Another Orderwire is using" in run(gateway.environment).stderr
    assert gateway.process.returncode == 0

    screen, terminal = pty.openpty()
    with (
        subprocess.Popen([ORDERWIRE], env=gateway.environment, stdout=terminal) as again,
        os.fdopen(screen) as shown,
    ):
        os.close(terminal)
        line = shown.readline()
        again.terminate()
    assert line.strip().endswith(f"/#token={token}")


@pytest.mark.parametrize(
    ("setting", "value"),
    [("VOICE_PORT", "taken"), ("PI_BIN", "/no/pi"), ("PI_MODEL", "no-such-model"), ("WHISPER_MODEL", "huge")],
)
def test_a_start_that_cannot_work_says_why_in_one_line(home, model, setting, value):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        value = str(taken.getsockname()[1]) if value == "taken" else value
        failed = run(Gateway(home, **{setting: value}).environment)
    assert failed.returncode == 1
    (line,) = failed.stderr.splitlines()
    assert setting in line
    assert value in line


def test_onnx_runtime_keeps_no_device_id(tmp_path):
    environment = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    load = "from gateway.audio.vad import Silero; Silero()"
    subprocess.run([sys.executable, "-c", load], env=environment, check=True)
    assert list(tmp_path.rglob("deviceid")) == []
