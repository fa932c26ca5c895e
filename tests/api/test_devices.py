"""Each device has a token of its own, and can be signed out alone."""

import asyncio
import json
import shutil
import socket
import subprocess
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest
from starlette.exceptions import HTTPException
from websockets.asyncio.client import connect

from gateway.api.credentials import Devices, PairingCodes
from gateway.api.guard import FREE_GUESSES, WAITING_GUESSES, Tokens
from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.base.state import main_token
from tests.harness.caller import dial
from tests.harness.gateway import ORDERWIRE, TOKEN, Gateway
from tests.harness.repos import make_repo
from tests.harness.waiting import until

IPHONE = (
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) "
    "Version/18.1 Mobile/15E148 Safari/604.1"
)
ANDROID = (
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/131.0.0.0 Mobile Safari/537.36"
)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for project in ("billing", "shop", "garden"):
        make_repo(home / "projects" / project)
    with Gateway(home, PI_CODING_AGENT_DIR=str(home / "pi")) as running:
        yield running


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def new_code(gateway, token=TOKEN):
    return gateway.http.post("/api/pairings", headers=bearer(token)).raise_for_status().json()["code"]


def redeem(gateway, code, user_agent=IPHONE):
    headers = {"User-Agent": user_agent}
    return httpx.post(f"{gateway.url}/pair", json={"code": code}, headers=headers, trust_env=False)


def listed(gateway):
    return gateway.http.get("/api/devices").raise_for_status().json()["devices"]


def pair(gateway, user_agent=IPHONE):
    """A new device's id and token."""
    token = redeem(gateway, new_code(gateway), user_agent).raise_for_status().json()["token"]
    return listed(gateway)[0]["id"], token


def works(gateway, token):
    return gateway.http.get("/api/version", headers=bearer(token)).is_success


def devices_command(gateway, *arguments):
    command = [ORDERWIRE, "devices", *arguments]
    return subprocess.run(command, env=gateway.environment, capture_output=True, text=True)


def test_a_device_is_signed_out_alone_with_the_codes_that_it_made(gateway):
    (lost, lost_token), (kept, kept_token) = pair(gateway), pair(gateway, ANDROID)
    assert len({TOKEN, lost_token, kept_token}) == 3
    names = [(device["id"], device["name"]) for device in listed(gateway)[:2]]
    assert names == [(kept, "Chrome on Android"), (lost, "Safari on iPhone")]
    codes = [new_code(gateway, token) for token in (TOKEN, kept_token, lost_token)]
    assert listed(gateway)[0]["id"] == lost, "It was seen last."
    files = [file for file in (gateway.home / "state/devices").iterdir() if file.stat().st_mode & 0o077 == 0]
    assert len(files) == len(listed(gateway))
    assert not any(lost_token[-20:] in file.read_text() for file in files)

    assert f"{lost}  Safari on iPhone" in devices_command(gateway).stdout
    assert devices_command(gateway, "remove", lost).stdout == "Safari on iPhone is signed out.\n"
    assert [works(gateway, token) for token in (TOKEN, kept_token, lost_token)] == [True, True, False]
    assert [redeem(gateway, code).status_code for code in codes] == [200, 200, 403]
    assert gateway.http.delete(f"/api/devices/{lost}").status_code == 404
    assert gateway.http.delete(f"/api/devices/{kept}", headers=bearer(kept_token)).status_code == 200
    assert not works(gateway, kept_token)


@pytest.mark.parametrize("dash", ["-", "", " ", "–"])
def test_a_code_is_taken_however_it_is_typed(gateway, dash):
    assert redeem(gateway, new_code(gateway).lower().replace("-", dash), "curl/8.5").is_success
    assert listed(gateway)[0]["name"] == "curl"


async def test_signing_out_ends_its_calls_and_streams_and_no_others(gateway):
    (lost, token), (_, other_token) = pair(gateway), pair(gateway)
    billing, shop, garden = map(gateway.open_chat, ("billing", "shop", "garden"))

    def call_by_socket(chat, token):
        url = f"{gateway.url.replace('http', 'ws')}/api/calls/socket?chat={chat}&rate=16000"
        protocols = ["orderwire", f"token.{token.encode().hex()}"]
        return connect(url, subprotocols=protocols, proxy=None, max_queue=None)

    def on_call():
        return {chat["id"] for chat in gateway.http.get("/api/chats").json()["chats"] if chat["on_call"]}

    async with (
        httpx.AsyncClient(base_url=gateway.url, headers=bearer(token), trust_env=False, timeout=30) as http,
        http.stream("GET", f"/api/chats/{garden}/events") as events,
        dial(gateway.url, billing, token=token) as by_webrtc,
        call_by_socket(shop, token) as by_socket,
        call_by_socket(garden, other_token),
        asyncio.timeout(60),
    ):
        await until(lambda: on_call() == {billing, shop, garden})
        gateway.http.delete(f"/api/devices/{lost}").raise_for_status()
        gateway.http.patch(f"/api/chats/{garden}/settings", json={"patience": 2}).raise_for_status()
        sent = [json.loads(line[6:]) async for line in events.aiter_lines() if line.startswith("data: ")]
        assert {event["type"] for event in sent} == {"call"}, "It is told of nothing that came later."
        await by_socket.wait_closed()
        await until(lambda: by_webrtc.hung_up and on_call() == {garden})
    assert "Traceback" not in gateway.log


def test_an_upload_that_outlasts_its_device_does_not_run(gateway):
    (lost, token), chat = pair(gateway), gateway.open_chat("billing")
    body = f"chat_id={chat}&text=Delete+it"
    head = (
        f"POST /api/talk HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        "Expect: 100-continue\r\nContent-Type: application/x-www-form-urlencoded\r\n"
        f"Content-Length: {len(body)}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", urlsplit(gateway.url).port), 30) as connection:
        connection.sendall(head.encode())
        assert connection.recv(1000).startswith(b"HTTP/1.1 100")
        gateway.http.delete(f"/api/devices/{lost}").raise_for_status()
        connection.sendall(body.encode())
        assert connection.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 401"
    assert gateway.turns(chat) == []


def test_devices_outlast_a_restart_but_not_a_new_main_token(gateway, home, model):
    (lost, lost_token), (kept, kept_token), (damaged, _) = pair(gateway), pair(gateway), pair(gateway)
    lost_code, code = new_code(gateway, lost_token), new_code(gateway)
    stopped, state = Gateway(home), home / "state"
    for folder in ("devices", "pairing"):
        shutil.copytree(gateway.home / "state" / folder, state / folder)
    (state / f"devices/{damaged}.json").write_text('{"name": "Sa')
    assert devices_command(stopped, "remove", lost).returncode == 0, "It needs no running gateway."
    assert "There is no device" in devices_command(stopped, "remove", lost).stderr

    restarted = Devices(state, TOKEN)
    assert restarted.identify(kept_token.encode()).id == kept
    assert not restarted.identify(lost_token.encode()) and not PairingCodes(state, TOKEN).redeem(lost_code)

    with Gateway(home, VOICE_AUTH_TOKEN=f"new-{TOKEN}") as replaced:
        assert not works(replaced, kept_token)
        assert redeem(replaced, code).status_code == 403
        assert replaced.http.get("/api/devices", headers=bearer(f"new-{TOKEN}")).json() == {"devices": []}


def test_a_short_token_in_the_state_folder_is_refused(tmp_path):
    (tmp_path / "token").write_text("1234\n")
    with pytest.raises(StartError, match=r"under 8 characters. Delete the file"):
        main_token(Settings(voice_state_dir=tmp_path))


async def test_wrong_tokens_are_limited_and_devices_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr("gateway.api.guard.time", SimpleNamespace(monotonic=lambda: now_s))
    now_s, devices = 1000, Devices(tmp_path, TOKEN)
    device_token = await devices.add("A phone")

    async def status(tokens, token):
        try:
            await tokens.check({"headers": [(b"authorization", f"Bearer {token}".encode())]})
        except HTTPException as refusal:
            return refusal.status_code
        return 200

    short, long = Tokens(TOKEN, devices), Tokens(TOKEN * 2, devices)
    assert {await status(long, "mistyped") for _ in range(2 * FREE_GUESSES)} == {401}
    assert {await status(short, "mistyped") for _ in range(FREE_GUESSES)} == {401}
    assert await status(short, TOKEN) == 200
    waiting = [asyncio.create_task(status(short, "mistyped")) for _ in range(WAITING_GUESSES + 1)]
    await asyncio.sleep(0)
    assert not any(task.done() for task in waiting)
    assert [await status(short, token) for token in ("mistyped", TOKEN, device_token)] == [429, 429, 200]
    now_s += 1
    assert await status(short, TOKEN) == 200
    for task in waiting:
        task.cancel()
