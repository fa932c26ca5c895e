import json
import os
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from platformdirs import user_cache_path

from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.cli import service
from gateway.cli.service import environment
from gateway.cli.service.supervisors import Launchd, Systemd
from tests.harness.gateway import ORDERWIRE
from tests.harness.waiting import until

AWKWARD = """/a b/"c"/'d'/$HOME/%h/\\n/é\nExecStartPre=/bin/false"""


@pytest.fixture(autouse=True)
def user(home, monkeypatch):
    """A user of their own, whose supervisor is a stand-in."""
    (home / "bin").mkdir()
    stand_in = shlex.join([sys.executable, str(Path(__file__).with_name("stand_in.py"))])
    for name in ("systemctl", "loginctl", "launchctl"):
        (home / "bin" / name).write_text(f'#!/bin/sh\nexec {stand_in} {name} "$@"\n')
        (home / "bin" / name).chmod(0o755)
    variables = {
        "XDG_CACHE_HOME": user_cache_path(),
        "HOME": home,
        "XDG_CONFIG_HOME": home / "config",
        "PATH": f"{home / 'bin'}:{os.environ['PATH']}",
        "VOICE_PORT": 0,
        "VOICE_STATE_DIR": "state",
        "DEVELOPER_DIR": "projects",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(home)
    yield
    service.supervisor().stop()


def run_service(*arguments):
    done = subprocess.run([ORDERWIRE, "service", *arguments], input="", capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_from_install_to_uninstall(home, model, monkeypatch):
    models = Path(os.environ["PI_CODING_AGENT_DIR"]) / "models.json"
    models.write_text(models.read_text().replace('"none"', '"${MY_PROXY_SECRET}"'))
    secrets = {"MY_PROXY_SECRET": "key-1234", "VOICE_AUTH_TOKEN": "token-1234", "UNRELATED": "other-1234"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    assert run_service("status") == (1, "The service is not installed. Run `orderwire service install`.\n")

    status, said = run_service("install", "--keep-keys")
    assert status == 0, said
    assert "From the service's own environment: The model answered" in said
    assert service.supervisor().caveat() in said
    unit, private = service.supervisor().file, environment.private_file()
    assert not any(
        value in said + unit.read_text() + (home / "log").read_text() for value in secrets.values()
    )
    assert private.stat().st_mode & 0o777 == 0o600
    assert "other-1234" not in private.read_text()
    url = (home / "state/url").read_text()
    projects = httpx.get(
        f"{url}/api/projects", headers={"Authorization": "Bearer token-1234"}, trust_env=False
    )
    assert projects.json() == {"projects": ["billing"]}

    # The shell still has the key, but the service does not.
    environment.keep(environment.settings())
    assert service.supervisor().run_inside([ORDERWIRE, "service", "check"], environment.for_the_unit()) == 1

    monkeypatch.setenv("VOICE_STATE_DIR", "elsewhere")
    monkeypatch.setenv("VOICE_PATIENCE", "not the service's")
    status, said = run_service("status")
    assert (status, url in said) == (0, True)
    assert run_service("uninstall")[0] == 0
    assert [unit.exists(), private.exists(), service.supervisor().pid()] == [False, False, None]
    assert (home / "state/orderwire.db").exists()


def test_a_providers_address_is_kept_whether_or_not_its_key_is(monkeypatch, capsys):
    def installed(keep_keys):
        environment.keep(kept := environment.settings() | environment.keys_to_keep(keep_keys))
        return kept

    addresses = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:4000", "OPENAI_BASE_URL": "http://127.0.0.1:4001"}
    for name, value in (addresses | {"OPENAI_API_KEY": "key-1234"}).items():
        monkeypatch.setenv(name, value)
    assert addresses.items() <= installed(None).items()
    assert "Not kept: OPENAI_API_KEY." in capsys.readouterr().out
    installed(True)

    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:5000")
    later = addresses | {"ANTHROPIC_BASE_URL": "http://127.0.0.1:5000", "OPENAI_API_KEY": "key-1234"}
    assert later.items() <= installed(None).items()


def test_keys_are_kept_only_when_the_user_agrees_and_then_stay(monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "key-1234")
    monkeypatch.setenv("GOOGLE_TTS_SERVICE_ACCOUNT_JSON", "{}")
    assert "GOOGLE_TTS_SERVICE_ACCOUNT_JSON" not in environment.settings()
    assert environment.keys_to_keep(None) == {}
    assert "Not kept: " in capsys.readouterr().out
    environment.keep(environment.keys_to_keep(True))
    monkeypatch.delenv("OPENAI_API_KEY")
    assert environment.keys_to_keep(None)["OPENAI_API_KEY"] == "key-1234"
    assert environment.keys_to_keep(False) == {}


def test_the_doctor_checks_the_services_settings_and_not_the_shells(home, monkeypatch):
    environment.keep(environment.settings() | {"VOICE_NAME": "?"})
    monkeypatch.setenv("VOICE_PATIENCE", "lots")
    done = subprocess.run([ORDERWIRE, "doctor"], capture_output=True, text=True)
    assert "The service is installed" in done.stdout
    assert done.stderr.startswith("orderwire: VOICE_NAME")


def test_a_service_that_cannot_start_is_not_called_running(monkeypatch):
    monkeypatch.setattr(service, "ORDERWIRE", ["/bin/sh", "-c", "exit 1"])
    monkeypatch.setattr(service, "_LAUNCH_LIMIT_S", 0)
    with pytest.raises(StartError, match="did not start"):
        service.install(Settings(voice_state_dir="state"), False)


def test_nothing_is_written_where_there_is_no_supervisor(home):
    for name in ("systemctl", "launchctl"):
        (home / "bin" / name).rename(home / name)
        (home / "bin" / name).symlink_to("/usr/bin/false")
    status, said = run_service("install")
    for name in ("systemctl", "launchctl"):
        (home / name).replace(home / "bin" / name)
    assert (status, said.count("\n")) == (1, 1)
    assert not (home / "config").exists()


def test_systemd_reads_the_unit_as_it_was_meant(home, need):
    program = home / "my 100% tools/python"
    program.parent.mkdir()
    program.symlink_to(sys.executable)
    unit = home / "orderwire.service"
    unit.write_bytes(Systemd().definition([str(program), "service", "run"], {"PATH": AWKWARD}))

    def verify(level):
        variables = os.environ | {"XDG_RUNTIME_DIR": str(home), "SYSTEMD_LOG_LEVEL": level}
        analyze = [need("systemd-analyze"), "--user", "--man=no", "verify", unit]
        return subprocess.check_output(analyze, env=variables, stderr=subprocess.STDOUT, text=True)

    assert "orderwire.service" not in verify("info")
    parsed = verify("debug")
    for expected in [
        f"Environment: PATH={AWKWARD}\n",
        "Restart: on-failure",
        "KillMode: mixed",
        str(program),
    ]:
        assert expected in parsed


async def test_the_launchd_agent_is_started_and_stopped(home):
    launchd = Launchd()
    script = f"import json, os, time; json.dump(dict(os.environ), open('{home}/seen', 'w')); time.sleep(60)"
    launchd.file.parent.mkdir(parents=True)
    launchd.file.write_bytes(launchd.definition([sys.executable, "-c", script], {"PATH": AWKWARD}))
    agent = plistlib.loads(launchd.file.read_bytes())
    assert (agent["KeepAlive"], agent["ExitTimeOut"]) == ({"SuccessfulExit": False}, 60)
    launchd.start()
    await until(lambda: (home / "seen").exists() and (home / "seen").read_text())
    assert json.loads((home / "seen").read_text())["PATH"] == AWKWARD
    assert launchd.pid()
    launchd.stop()
    assert not launchd.pid()
    assert launchd.run_inside(["/bin/sh", "-c", 'test -z "$VOICE_PORT" -a "$A" = b'], {"A": "b"}) == 0
