"""A computer that runs the real gateway, and a phone on its network."""

import contextlib
import json
import os
import socket
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from gateway.base.settings import Settings
from gateway.chats.store import Store
from gateway.chats.turn import Turn
from gateway.cli.setup import download
from tests.harness.gateway import ORDERWIRE, Gateway
from tests.harness.repos import make_repo
from tests.harness.scripted_model import ScriptedModel
from tests.page.network import Machine, proxy

# Fixed ports are safe on a machine of our own.
PORT = 31552
LOCAL = f"http://127.0.0.1:{PORT}"
ADDRESS, PHONE_ADDRESS = "10.9.9.1", "10.9.9.2"
SIP_ADDRESS, SIP_USER, SIP_PASSWORD = "127.0.0.1:5060", "caller", "a-long-enough-password"

T = TypeVar("T")


def eventually(condition: Callable[[], T], timeout_s: float = 30) -> T:
    give_up_at = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < give_up_at, "It did not happen in time."
        time.sleep(0.05)
    return result


class Desk:
    def __init__(self, home: Path, stack: contextlib.ExitStack) -> None:
        self.home = home
        self.machine = stack.enter_context(contextlib.closing(Machine()))
        self.phone = stack.enter_context(contextlib.closing(Machine(self.machine)))
        self.machine.ip(
            f"link add lan type veth peer name lan netns {self.phone.pid}",
            f"addr add {ADDRESS}/24 dev lan",
            "link set lan up",
            "route add default dev lan",
        )
        self.connect_phone()
        self.model = stack.enter_context(ScriptedModel())
        self.model.configure_pi(home / "pi")
        model_at = ("127.0.0.1", urlsplit(self.model.url).port or 0)
        stack.enter_context(proxy(self.machine.listen(*model_at), lambda: socket.create_connection(model_at)))
        self._way_in = stack.enter_context(proxy(socket.create_server(("127.0.0.1", 0)), self.connect))
        self._running = stack.enter_context(contextlib.ExitStack())
        self.start()

    def connect(self) -> socket.socket:
        return self.machine.connect(PORT)

    def connect_phone(self, address: str = PHONE_ADDRESS) -> None:
        self.phone.ip(
            "addr flush dev lan",
            f"addr add {address}/24 dev lan",
            "link set lan up",
            "route replace default dev lan",
        )

    def start(self, *command: str) -> None:
        gateway = Gateway(
            self.home,
            [*self.machine.prefix, *(command or [ORDERWIRE])],
            VOICE_PORT=str(PORT),
            VOICE_SIP_LISTEN=f"udp:{SIP_ADDRESS}",
            VOICE_SIP_USER=SIP_USER,
            VOICE_SIP_PASSWORD=SIP_PASSWORD,
            PI_CODING_AGENT_DIR=str(self.home / "pi"),
            CLAUDE_CONFIG_DIR=str(self.home / "claude"),
        )
        self.gateway = self._running.enter_context(gateway)
        self.http = self.gateway.http
        self.http.base_url = f"http://127.0.0.1:{self._way_in}"

    def stop(self) -> None:
        self._running.close()

    def orderwire(self, *arguments: str) -> str:
        command = [*self.machine.prefix, ORDERWIRE, *arguments]
        return subprocess.check_output(command, env=self.gateway.environment, text=True)

    def configure(self, text: str) -> None:
        file = self.home / "config/orderwire/config.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        self.http.post("/api/phone/reload").raise_for_status()

    def project(self, name: str) -> Path:
        folder = self.home / "projects" / name
        return folder if folder.exists() else make_repo(folder)

    def chat(self, project: str = "billing", **settings: object) -> str:
        self.project(project)
        chat = self.gateway.open_chat(project)
        self.http.patch(f"/api/chats/{chat}/settings", json=settings).raise_for_status()
        return chat

    def about(self, chat: str) -> dict[str, Any]:
        return dict(self.http.get(f"/api/chats/{chat}").raise_for_status().json())

    def devices(self) -> list[dict[str, Any]]:
        return list(self.http.get("/api/devices").raise_for_status().json()["devices"])

    def ask(self, chat: str, text: str) -> None:
        """As another client does."""
        self.http.post("/api/talk", data={"chat_id": chat, "text": text, "wait": "false"}).raise_for_status()

    def store(self, *turns: Turn) -> None:
        with contextlib.closing(Store(self.home / "state/orderwire.db")) as store:
            for turn in turns:
                store.save(turn)

    def terminal_session(self, project: str, title: str, age_s: float = 0) -> Path:
        key, at = str(uuid.uuid4()), "2027-01-01T00:00:00.000Z"
        said = {"role": "user", "content": [{"type": "text", "text": title}], "timestamp": 0}
        entries = [
            {"type": "session", "version": 3, "id": key, "timestamp": at, "cwd": str(self.project(project))},
            {"type": "message", "id": "a1", "parentId": None, "timestamp": at, "message": said},
        ]
        file = self.home / f"pi/sessions/any/2027_{key}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries))
        os.utime(file, (time.time() - age_s,) * 2)
        return file


@contextlib.contextmanager
def desk_in(home: Path) -> Iterator[Desk]:
    # The desk itself has no way to the internet.
    download(Settings())
    with contextlib.ExitStack() as stack:
        yield Desk(home, stack)
