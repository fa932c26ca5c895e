"""A gateway with the user's models and agent, but with its own chats, on loopback, and with no SIP."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.cli.client import Client

PROJECT = "line-check"

# The settings that say how it hears, thinks and speaks. All others keep their defaults.
_TAKEN_OVER = ("whisper_", "pi_", "google_tts_", "voice_piper_", "voice_model_", "voice_patience")
_START_LIMIT_S = 180


@contextlib.contextmanager
def scratch_gateway(users: Settings) -> Iterator[Client]:
    with tempfile.TemporaryDirectory(prefix="orderwire-doctor-") as scratch:
        home = Path(scratch)
        (home / "projects" / PROJECT).mkdir(parents=True)
        own = {"voice_port": 0, "voice_state_dir": home / "state", "developer_dir": [home / "projects"]}
        # It would still be loading during the call, and spoil the times.
        own["whisper_second_model"] = "off"
        settings = Settings().model_copy(update={n: v for n, v in users if n.startswith(_TAKEN_OVER)} | own)
        command = [sys.executable, "-P", "-m", __name__]
        with (
            (home / "log").open("wb") as log,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, bufsize=0) as process,
        ):
            assert process.stdin
            pickle.dump(settings, process.stdin)
            client, give_up_at = Client(settings), time.monotonic() + _START_LIMIT_S
            while not client.running():
                if process.poll() is not None or time.monotonic() > give_up_at:
                    process.kill()
                    said = (home / "log").read_text(errors="replace").strip().rpartition("\n")[2]
                    raise StartError(f"The gateway did not start. {said}")
                time.sleep(0.05)
            yield client


def _serve_until_input_ends() -> None:
    from gateway.cli import serve as start

    def stop_at_the_end() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    settings = pickle.load(sys.stdin.buffer)
    threading.Thread(target=stop_at_the_end, daemon=True).start()
    try:
        start.serve(settings, None)
    except StartError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _serve_until_input_ends()
