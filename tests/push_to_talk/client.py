"""A push-to-talk client of the real gateway, on one chat."""

import asyncio
import io
import json
from collections.abc import Sequence
from pathlib import Path

import httpx
import numpy as np

from gateway.audio.files import decode
from tests.harness.caller import recording
from tests.harness.gateway import TOKEN, Gateway
from tests.harness.scripted_model import ScriptedModel
from tests.push_to_talk import launcher
from tests.push_to_talk.samples import encode


def launch(home: Path, model: ScriptedModel, before: Sequence[str] = (), **settings: str) -> Gateway:
    """A gateway with the launcher's switches. `before` is a command that runs it."""
    model.configure_pi(home / "pi")
    hurry_pi(home / "pi")
    command = (*before, *launcher.COMMAND)
    root = str(Path(__file__).parents[2])
    return Gateway(home, command, PYTHONPATH=root, PI_CODING_AGENT_DIR=str(home / "pi"), **settings)


def hurry_pi(agent_dir: Path | str) -> None:
    """It retries at once, and any conversation is long enough to be compacted."""
    file, quick = Path(agent_dir, "settings.json"), {"retry": {"baseDelayMs": 10}}
    file.write_text(
        json.dumps(json.loads(file.read_text()) | quick | {"compaction": {"keepRecentTokens": 1}})
    )


def upload(name, kind="iOS"):
    return encode(recording(name), kind)


class Client:
    def __init__(self, gateway, project):
        self.gateway, self.folder = gateway, gateway.home / "projects" / project
        self.folder.mkdir(exist_ok=True)
        self.chat = gateway.open_chat(project)

    async def post(self, said=None, **fields):
        files = {"audio": ("clip.txt", said, "text/plain")} if isinstance(said, bytes) else None
        data = {"chat_id": self.chat, **({"text": said} if isinstance(said, str) else {}), **fields}
        headers = {"Authorization": f"Bearer {TOKEN}"}
        # Without a certificate store to load, a client costs nothing to make.
        async with httpx.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=90) as http:
            return await http.post(f"{self.gateway.url}/api/talk", data=data, files=files)

    async def say(self, said, **fields):
        response = await self.post(said, **fields)
        assert response.status_code == 200, response.text
        return response.json()

    def begin(self, said, **fields):
        return asyncio.create_task(self.say(said, **fields))

    def get(self, url, **headers):
        """As a player does, without the token."""
        return self.gateway.http.get(url, headers={"Authorization": "", **headers})

    def hear(self, reply):
        files = (io.BytesIO(self.get(url).raise_for_status().content) for url in reply["audio_urls"])
        return np.concatenate([decode(file, 3600) for file in files])

    def turns(self):
        return self.gateway.turns(self.chat)

    def states(self):
        return [turn["state"] for turn in self.turns()]
