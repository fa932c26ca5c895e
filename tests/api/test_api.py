import httpx
import psutil
import pytest
from websockets import InvalidStatus
from websockets.sync.client import connect

from tests.harness.gateway import TOKEN, Gateway
from tests.harness.repos import make_repo

SDP = {"Content-Type": "application/sdp"}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    make_repo(home / "projects/billing")
    (home / "projects/plain notes").mkdir()
    with Gateway(home, PI_CODING_AGENT_DIR=str(home / "pi")) as running:
        yield running


def test_it_listens_on_loopback_only(gateway):
    assert {socket.laddr.ip for socket in psutil.Process(gateway.process.pid).net_connections()} == {
        "127.0.0.1"
    }


def test_projects_and_chats(gateway):
    assert gateway.http.get("/api/projects").json() == {"projects": ["billing", "plain notes"]}
    first, second = gateway.open_chat("billing"), gateway.open_chat("plain notes")
    assert gateway.open_chat("billing") == first
    chats = gateway.http.get("/api/chats").json()["chats"]
    assert [(c["id"], c["name"], c["can_commit"], c["can_push"]) for c in chats] == [
        (second, "plain notes", False, False),
        (first, "billing", True, False),
    ]
    assert chats[1]["project_dir"] == str(gateway.home / "projects/billing")
    assert gateway.turns(first) == []


@pytest.mark.parametrize("path", ["/", "/healthz", "/web/main.js"])
def test_the_page_and_the_health_check_are_open(gateway, path):
    response = httpx.get(gateway.url + path, trust_env=False)
    assert response.status_code == 200
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer wrong", TOKEN, f"Basic {TOKEN}", "Bearer é".encode()]
)
@pytest.mark.parametrize("request_line", ["GET /api/chats", "POST /api/calls", "GET /%61pi/version"])
def test_the_api_needs_the_token(gateway, request_line, header):
    assert gateway.http.request(*request_line.split(), headers={"Authorization": header}).status_code == 401


@pytest.mark.parametrize(
    ("protocol", "origin", "status"),
    [("token.00", None, 401), (f"token.{TOKEN.encode().hex()}", "http://other.example", 403)],
)
def test_a_call_by_socket_needs_the_token_and_our_origin(gateway, protocol, origin, status):
    url = f"{gateway.url.replace('http', 'ws')}/api/calls/socket?rate=48000"
    with pytest.raises(InvalidStatus, match=str(status)):
        connect(url, subprotocols=["orderwire", protocol], origin=origin, proxy=None)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Host": "[oops"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(gateway, headers, status):
    assert gateway.http.get("/api/version", headers=headers).status_code == status


@pytest.mark.parametrize(
    ("request_line", "options", "status", "cause"),
    [
        ("POST /api/chats", {"json": {"project_dir": ".."}}, 404, "no such project"),
        ("POST /api/chats", {"json": {}}, 422, "project_dir: Field required"),
        ("POST /api/chats", {"json": {"project_dir": "x" * 10**6}}, 413, "over the limit"),
        ("GET /api/chats/none/turns", {}, 404, "no such chat"),
        ("POST /api/calls?chat=none", {"headers": SDP}, 404, "no such chat"),
        ("POST /api/calls", {"json": {}}, 415, "application/sdp"),
        ("POST /api/calls", {"headers": SDP, "content": b"\xff hello"}, 400, "one audio track"),
        ("DELETE /api/calls/none", {}, 404, "no such call"),
    ],
)
def test_a_bad_request_is_told_why(gateway, request_line, options, status, cause):
    response = gateway.http.request(*request_line.split(), **options)
    assert response.status_code == status
    assert cause in response.json()["detail"]
