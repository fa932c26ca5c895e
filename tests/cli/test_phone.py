"""`orderwire phone`, the config file that it edits, and its codes."""

import json
import os
import re
import sys
import time
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.api.credentials import CODE_LIFETIME_S, PairingCodes
from gateway.base.errors import StartError
from gateway.base.settings import config_file, load_settings
from gateway.base.state import main_token
from gateway.cli.phone import config_changed, phone
from tests.page.certificate import make_certificate

URL = "https://desk.example"
# Answers as the real command does, from the files beside it.
TAILSCALE = f"""#!{sys.executable} -IS
import os, sys
os.chdir(os.path.dirname(__file__))
if sys.argv[-1] == "--json":
    print(open(sys.argv[1]).read())
else:
    print(*sys.argv[1:], file=open("asked", "w"))
"""
STATUS = {
    "BackendState": "Running",
    "Self": {"DNSName": "desk.tail.ts.net.", "TailscaleIPs": ["100.64.0.1", "fd7a:115c:a1e0::1"]},
}


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("VOICE_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("gateway.cli.phone._TAILSCALE_PROGRAMS", ["tailscale"])
    config_file().parent.mkdir(parents=True)
    return config_file()


def served(port, target, **more):
    handlers = {"Handlers": {"/": {"Proxy": target}}}
    return {"TCP": {str(port): {"HTTPS": True}}, "Web": {f"desk.tail.ts.net:{port}": handlers}, **more}


@pytest.mark.parametrize(
    ("already", "port"),
    [
        ({}, 443),
        (served(443, "http://127.0.0.1:3000"), 8443),
        (served(8443, "http://127.0.0.1:31552"), 8443),
        (served(443, "http://127.0.0.1:31552", AllowFunnel={"desk.tail.ts.net:443": True}), 8443),
    ],
)
def test_tailscale_is_set_up_beside_what_it_serves(tmp_path, capsys, already, port):
    for name, text in {
        "tailscale": TAILSCALE,
        "status": json.dumps(STATUS),
        "serve": json.dumps(already),
    }.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "tailscale").chmod(0o700)
    phone(None, [], None, None)
    assert (tmp_path / "asked").read_text() == f"serve --bg --https={port} http://127.0.0.1:31552\n"
    url = f"https://desk.tail.ts.net:{port}".removesuffix(":443")
    assert load_settings().voice_public_url == url
    assert load_settings().voice_media_address == STATUS["Self"]["TailscaleIPs"]
    codes = PairingCodes(tmp_path / "state", main_token(load_settings()))
    assert codes.redeem(re.search(rf"{url}/#pair=(\S+)", capsys.readouterr().out)[1])


def test_the_users_file_is_kept_with_its_link_and_mode(config, tmp_path):
    before = (
        '\ufeff# Mine\r\nVOICE_NAME = """\r\nVOICE_PUBLIC_URL"""\r\n'
        '"voice_public_url" = "https://old" # why\r\n'
        'VOICE_MEDIA_ADDRESS = [\r\n  "10.0.0.1",\r\n]\r\nVOICE_PATIENCE = 2'
    )
    (tmp_path / "dotfile").write_bytes(before.encode())
    (tmp_path / "dotfile").chmod(0o640)
    config.symlink_to(tmp_path / "dotfile")
    phone(f"{URL.upper()}:443/", ["127.0.0.1"], None, None)
    assert config.is_symlink() and config.stat().st_mode & 0o777 == 0o640
    assert config.read_bytes().decode() == (
        f'\ufeff# Mine\r\nVOICE_NAME = """\r\nVOICE_PUBLIC_URL"""\r\nVOICE_PUBLIC_URL = "{URL}"  # why\r\n'
        'VOICE_MEDIA_ADDRESS = "127.0.0.1"\r\nVOICE_PATIENCE = 2\r\n'
    )
    after = config.read_bytes()
    phone(None, [], None, None)
    assert config.read_bytes() == after


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.text(min_size=1) | st.just('"#\\\x7f\n'))
def test_any_value_reads_back(tmp_path_factory, value):
    file = tmp_path_factory.getbasetemp() / "values.toml"
    with config_changed(file, {"A": value, "B": value}), config_changed(file, {"A": None}):
        assert tomllib.loads(file.read_bytes().decode()) == {"B": value}


@pytest.mark.parametrize(
    ("url", "media", "cert", "cause"),
    [
        (None, [], None, "Install Tailscale"),
        ("http://desk.example", ["127.0.0.1"], None, "--url: .* Write it like https://HOST"),
        (f"{URL}/orderwire", ["127.0.0.1"], None, "with no path"),
        (URL, ["desk"], None, "--media-address: .* Give an IP address"),
        (URL, ["192.0.2.1"], None, "not an address of this machine"),
        ("https://127.0.0.1", [], None, "Give it with --media-address"),
        (None, [], "cert.pem", "needs both --url and --cert"),
        (URL, ["127.0.0.1"], "cert.pem", "PEM certificate and its own unencrypted key"),
        (URL, ["127.0.0.1"], "none.pem", "No such file"),
        (f"{URL}:31552", ["127.0.0.1"], "cert.pem", "is VOICE_PORT"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(config, tmp_path, url, media, cert, cause):
    make_certificate(tmp_path)
    with pytest.raises(StartError, match=cause):
        phone(url, media, cert and tmp_path / cert, None)
    assert not config.exists()


def test_a_setting_that_would_lose_to_the_environment_is_refused(monkeypatch):
    monkeypatch.setenv("VOICE_PUBLIC_URL", "https://other.example")
    with pytest.raises(StartError, match="VOICE_PUBLIC_URL is set in the environment"):
        phone(URL, ["127.0.0.1"], None, None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("VOICE_TURN_URL", "turn:relay.example"),
        ("VOICE_TURN_URL", "relay.example"),
        ("VOICE_TLS_CERT", "cert.pem"),
        ("VOICE_MEDIA_PORTS", "20-10"),
        ("VOICE_MEDIA_ADDRESS", "10.0.0.1, desk"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(StartError, match=f"^{name}: "):
        load_settings()


def test_a_code_works_once_and_not_for_long(tmp_path):
    codes = PairingCodes(tmp_path, "the main token")
    old = codes.new()
    os.utime(next((tmp_path / "pairing").iterdir()), (time.time() - CODE_LIFETIME_S - 1,) * 2)
    assert not codes.redeem(old)
    code = codes.new()
    assert not any(map(codes.redeem, ["", "..", "\ud800", code[:-1]]))
    assert [codes.redeem(code.lower().replace("-", " ").replace("0", "o")), codes.redeem(code)] == [
        True,
        False,
    ]
