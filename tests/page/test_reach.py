"""The HTTP side of being reached from another device."""

import socket
import subprocess

import pytest

from gateway.api.guard import MAX_BODY_BYTES, MAX_UPLOAD_BYTES
from tests.harness.gateway import TOKEN
from tests.page.certificate import make_certificate
from tests.page.desk import ADDRESS


def test_the_public_url_is_let_in_once_it_is_set(desk):
    asked = [
        {"Host": "desk.test", "Origin": "https://desk.test"},
        # As nginx sends it by default.
        {"Origin": "https://desk.test"},
        {"Host": "desk.test", "Origin": "https://desk.test:8443"},
        {"Host": "other.desk.test"},
    ]
    for config, statuses in {
        "": [403] * 4,
        'VOICE_PUBLIC_URL = "https://desk.test"': [200, 200, 403, 403],
    }.items():
        desk.configure(config)
        assert [desk.http.get("/api/version", headers=headers).status_code for headers in asked] == statuses


def test_stun_and_turn_are_handed_to_the_page(desk):
    assert desk.http.get("/api/ice").json() == {"ice_servers": []}
    desk.configure(
        'VOICE_STUN_URL = "stun:a.test"\nVOICE_TURN_URL = "turn:a.test, turns:a.test:443?transport=tcp"\n'
        'VOICE_TURN_USER = "me"\nVOICE_TURN_PASSWORD = "secret"'
    )
    relay = {
        "urls": ["turn:a.test", "turns:a.test:443?transport=tcp"],
        "username": "me",
        "credential": "secret",
    }
    assert desk.http.get("/api/ice").json() == {"ice_servers": [{"urls": ["stun:a.test"]}, relay]}


def test_a_port_in_use_leaves_the_settings_as_they_were(desk, tmp_path):
    cert, key = make_certificate(tmp_path)
    options = [f"--cert={cert}", f"--key={key}"]
    desk.orderwire("phone", f"--url=https://{ADDRESS}:8443", *options)
    before = (desk.home / "config/orderwire/config.toml").read_text()
    with desk.machine.listen(ADDRESS, 8444), pytest.raises(subprocess.CalledProcessError):
        desk.orderwire("phone", f"--url=https://{ADDRESS}:8444", *options)
    assert (desk.home / "config/orderwire/config.toml").read_text() == before
    assert desk.machine.listens(8443, ADDRESS)


@pytest.mark.parametrize(("path", "limit"), [("/api/talk", MAX_UPLOAD_BYTES), ("/pair", MAX_BODY_BYTES)])
def test_a_body_over_its_limit_is_refused_unread(desk, path, limit):
    head = f"Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {limit + 1}"
    with desk.connect() as connection:
        connection.settimeout(30)
        connection.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert connection.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 413"
