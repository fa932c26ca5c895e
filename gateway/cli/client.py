"""How a command reaches the gateway that runs on its state folder."""

import contextlib
import http.client
import json
import os
import subprocess
import sys
import time
from typing import Any
from urllib.parse import quote, urlsplit

from gateway.base import state
from gateway.base.errors import StartError
from gateway.base.settings import Settings

# Without -P, a folder named gateway in the user's project would be run instead.
ORDERWIRE = (sys.executable, "-P", "-m", "gateway")
# A first start downloads the models.
_START_LIMIT_S = 15 * 60
_NOT_RUNNING = "The gateway is not running. Start it with `orderwire`."


class Client:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder = settings, settings.voice_state_dir

    @property
    def url(self) -> str:
        try:
            return (self._folder / "url").read_text().strip().rstrip("/")
        except OSError:
            raise StartError(_NOT_RUNNING) from None

    def running(self) -> bool:
        """Whether our gateway answers. After a crash its address stays, and the port may be another's."""
        with contextlib.suppress(StartError):
            status, _ = self._round_trip("GET", "/healthz", None, {}, 2)
            return status == 200 and state.is_claimed(self._folder)
        return False

    def request(self, method: str, path: str, content: object = None) -> Any:
        body = None if content is None else json.dumps(content).encode()
        return json.loads(self.send(method, path, body, "application/json"))

    def send(self, method: str, path: str, body: bytes | None, content_type: str) -> bytes:
        if not self.running():
            if state.is_claimed(self._folder):
                raise StartError("The gateway is starting, or does not answer. Try again, or restart it.")
            raise StartError(_NOT_RUNNING)
        token = state.main_token(self._settings)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": content_type}
        status, answer = self._round_trip(method, path, body, headers, 120)
        if status == 401:
            raise StartError("The running gateway has another token. Set the same VOICE_AUTH_TOKEN here.")
        if status >= 300:
            detail = f"The gateway answered {method} {path} with status {status}."
            with contextlib.suppress(ValueError, LookupError, TypeError):
                detail = json.loads(answer)["detail"]
            raise StartError(detail)
        return answer

    def ensure_running(self) -> None:
        """Starts a gateway that outlives this command, unless there is one."""
        if self.running():
            return
        log = self._folder / "gateway.log"
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as output:
                process = subprocess.Popen(
                    [*ORDERWIRE, "serve"],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
        except OSError as error:
            raise StartError(f"VOICE_STATE_DIR: cannot use {self._folder}: {error.strerror}.") from error
        print(f"Starting the gateway as process {process.pid}. Its log is {log}.", file=sys.stderr)
        give_up_at = time.monotonic() + _START_LIMIT_S
        while not self.running():
            # Our process also ends if another gateway, still loading, has the folder. We wait for that one.
            if process.poll() is not None and not state.is_claimed(self._folder):
                last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise StartError(f"The gateway did not start. {last_line.removeprefix('orderwire: ')}")
            if time.monotonic() > give_up_at:
                raise StartError(f"The gateway is still not ready. See {log}.")
            time.sleep(0.1)

    def link(self, fragment: str = "") -> str:
        """The page's address. The token is in it only on a terminal, so that it reaches no log."""
        token = quote(state.main_token(self._settings), safe="")
        parts = [fragment, f"token={token}" if sys.stdout.isatty() else ""]
        return f"{self.url}/#{'&'.join(filter(None, parts))}".removesuffix("#")

    def _round_trip(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], timeout_s: float
    ) -> tuple[int, bytes]:
        """Does not use urllib, which would hand the token to a proxy or follow a redirect with it."""
        url = self.url
        try:
            connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=timeout_s)
            with contextlib.closing(connection):
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                return response.status, response.read()
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise StartError(f"The gateway at {url} did not answer: {error}.") from error
