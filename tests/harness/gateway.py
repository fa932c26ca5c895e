"""The real `orderwire` command, as a process on loopback."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import httpx

TOKEN = "test-token"
ORDERWIRE = str(Path(sys.executable).with_name("orderwire"))
# Undoes what tests/conftest.py sets. An empty setting has its default.
DEFAULT_MODELS = {"WHISPER_SECOND_MODEL": ""}


class Gateway:
    def __init__(self, home: Path, command: Sequence[str] = (ORDERWIRE,), **settings: str) -> None:
        """Its projects are the folders in `home`/projects."""
        (home / "projects").mkdir(exist_ok=True)
        self.home, self._command = home, command
        self.environment = os.environ | {
            "VOICE_PORT": "0",
            "VOICE_AUTH_TOKEN": TOKEN,
            "VOICE_STATE_DIR": str(home / "state"),
            "DEVELOPER_DIR": str(home / "projects"),
            "XDG_CONFIG_HOME": str(home / "config"),
            **settings,
        }

    def __enter__(self) -> Self:
        with (self.home / "log").open("w") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self.home, env=self.environment, stdout=log, stderr=log
            )
        while not (link := re.search(r"http://[^/]+", self.log)):
            assert self.process.poll() is None, self.log
            time.sleep(0.05)
        self.url = link[0]
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.http = httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=30)
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()
        # The second signal stops work that would be waited for.
        self.process.terminate()
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(20)
        finally:
            self.process.kill()

    @property
    def log(self) -> str:
        return (self.home / "log").read_text()

    def wait_for_the_second_model(self) -> None:
        while "The second Whisper model is ready." not in self.log:
            assert self.process.poll() is None and "There is no second" not in self.log, self.log
            time.sleep(0.05)

    def open_chat(self, project: str) -> str:
        return str(
            self.http.post("/api/chats", json={"project_dir": project}).raise_for_status().json()["id"]
        )

    def turns(self, chat: str) -> list[dict[str, Any]]:
        return list(self.http.get(f"/api/chats/{chat}/turns").raise_for_status().json()["turns"])
