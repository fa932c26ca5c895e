"""The doctor's checks of each part: the machine, the ports, the agent, and recent turns and calls."""

import asyncio
import contextlib
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from gateway.agents.agent import Agent, AgentEvent, Request, Text
from gateway.agents.pi.install import pi_command, pi_environment
from gateway.agents.registry import load_agents
from gateway.api.network import bind, media_network, tls_context
from gateway.base.errors import StartError
from gateway.base.settings import Settings, SipSettings
from gateway.chats.chats import Projects
from gateway.chats.store import CallRow, Store
from gateway.chats.turn import State, Turn
from gateway.cli.client import Client
from gateway.cli.setup import download
from gateway.language.errors import SpokenError
from gateway.sip.service import SipStatus
from gateway.stt.whisper.files import second_folder
from signaling.sip import listeners

# The first version that takes settings from GIT_CONFIG_COUNT, which is how a repo's programs are turned off.
_OLDEST_GIT = (2, 31)
_LOW_DISK_MB = 200

_ANSWER_S = 90
_SIGN_IN = "Run `orderwire pi` and enter /login, or set a provider's key, such as ANTHROPIC_API_KEY."

# Above this share of a caller's audio, words go missing.
_HIGH_LOSS = 0.03


class Verdict(StrEnum):
    OK = "ok"
    # Calls work, but something is missing or could be better.
    NOTE = "note"
    FAIL = "FAIL"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    subject: str
    # What was seen and, unless all is well, what to do.
    text: str

    @property
    def ok(self) -> bool:
        return self.verdict is not Verdict.FAIL

    def __str__(self) -> str:
        """One line, without the control characters that a provider or a registrar may have sent."""
        text = "".join(character if character.isprintable() else " " for character in self.text)
        return f"{self.verdict:<5} {self.subject:<13} {' '.join(text.split())}"


def check_downloads(settings: Settings) -> Finding:
    try:
        download(settings)
    except StartError as error:
        return Finding(Verdict.FAIL, "Downloads", str(error))
    names = f"Whisper {settings.whisper_model} and the voice {settings.voice_piper_voice}"
    return Finding(Verdict.OK, "Downloads", f"{names} are here.")


def check_second_model(settings: Settings) -> Finding:
    try:
        folder = second_folder(settings.whisper_model, settings.whisper_second_model)
    except StartError as error:
        return Finding(Verdict.NOTE, "Second model", f"Calls do without it. {error}")
    return Finding(Verdict.OK, "Second model", f"{folder.name} is here." if folder else "There is none.")


def check_git() -> Finding:
    try:
        version = subprocess.check_output(["git", "--version"], text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return Finding(Verdict.FAIL, "git", "It is not on PATH. Install it, for history and for notes.")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        return Finding(Verdict.FAIL, "git", f"{version} is too old. Install 2.31 or later.")
    return Finding(Verdict.OK, "git", f"{version}.")


def check_state_folder(settings: Settings) -> Finding:
    folder = settings.voice_state_dir
    existing = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        advice = "Set another VOICE_STATE_DIR."
        return Finding(Verdict.FAIL, "State folder", f"Cannot write in {existing}. {advice}")
    free_mb = shutil.disk_usage(existing).free // 10**6
    if free_mb < _LOW_DISK_MB:
        return Finding(Verdict.FAIL, "State folder", f"Only {free_mb} MB is free in {existing}. Make room.")
    return Finding(Verdict.OK, "State folder", f"{folder}, with {free_mb / 1000:.1f} GB free.")


def check_projects(settings: Settings) -> Finding:
    if count := len(Projects(settings.developer_dir).by_name()):
        return Finding(Verdict.OK, "Projects", f"{count} found.")
    return Finding(Verdict.NOTE, "Projects", "None. Set DEVELOPER_DIR to the folder that holds them.")


def check_ports(settings: Settings) -> Iterator[Finding]:
    client = Client(settings)
    yield _running_gateway(client) if client.running() else _http_port(settings)
    yield from _media_ports(settings)
    yield from _certificate(settings)
    yield from check_sip(settings, client)


def _running_gateway(client: Client) -> Finding:
    try:
        version = client.request("GET", "/api/version")["version"]
    except StartError as error:
        return Finding(Verdict.FAIL, "Gateway", str(error))
    return Finding(Verdict.OK, "Gateway", f"Version {version} is running at {client.url}.")


def _http_port(settings: Settings) -> Finding:
    try:
        bind(settings.voice_host, settings.voice_port).close()
    except StartError as error:
        return Finding(Verdict.FAIL, "Gateway", f"{error} Stop what has the port, or set another.")
    free = f"It is not running, and port {settings.voice_port} is free."
    return Finding(Verdict.NOTE, "Gateway", f"{free} Run `orderwire`, or `orderwire service install`.")


def _media_ports(settings: Settings) -> Iterator[Finding]:
    network = media_network(settings, settings.voice_host)
    for address in dict.fromkeys([settings.voice_host, *settings.voice_media_address]):
        try:
            network.bind(address)[0].close()
        except OSError as error:
            advice = "Check VOICE_MEDIA_ADDRESS and VOICE_MEDIA_PORTS, and that any VPN is up."
            yield Finding(Verdict.FAIL, "Audio ports", f"None on {address}: {error.strerror}. {advice}")
        else:
            yield Finding(Verdict.OK, "Audio ports", f"UDP is free on {address}.")


def _certificate(settings: Settings) -> Iterator[Finding]:
    if settings.voice_tls_cert:
        try:
            tls_context(settings.voice_tls_cert, settings.voice_tls_key)
        except StartError as error:
            yield Finding(Verdict.FAIL, "HTTPS", str(error))
        else:
            yield Finding(Verdict.OK, "HTTPS", f"{settings.voice_tls_cert} and its key load.")


def check_sip(settings: SipSettings, client: Client) -> Iterator[Finding]:
    """Reports the running gateway's registration, or else whether SIP's ports are free."""
    try:
        status = SipStatus.model_validate(client.request("GET", "/api/sip"))
    except StartError:
        yield from _sip_ports(settings)
        return
    if status.listening:
        softphone = " A softphone is registered." if status.softphone_registered else ""
        yield Finding(Verdict.OK, "SIP", f"Listening on {', '.join(status.listening)}.{softphone}")
    elif settings.voice_sip_listen:
        yield Finding(Verdict.FAIL, "SIP", "The gateway was started without VOICE_SIP_LISTEN. Restart it.")
    else:
        yield Finding(Verdict.OK, "SIP", "It is off.")
    if status.trunk_problem or status.registered is False:
        problem = status.trunk_problem or "The trunk has not answered yet."
        advice = "Check VOICE_SIP_TRUNK and VOICE_SIP_TRUNK_PASSWORD."
        yield Finding(Verdict.FAIL, "SIP trunk", f"Not registered: {problem.rstrip('.')}. {advice}")
    elif status.registered:
        yield Finding(Verdict.OK, "SIP trunk", "Registered.")


def _sip_ports(settings: SipSettings) -> Iterator[Finding]:
    if not settings.voice_sip_listen:
        yield Finding(Verdict.OK, "SIP", "It is off.")
        return
    try:
        for _, listener in listeners.bind(settings.voice_sip_listen):
            listener.close()
    except OSError as error:
        yield Finding(Verdict.FAIL, "SIP", f"Cannot listen on {error}. Check VOICE_SIP_LISTEN.")
    else:
        yield Finding(Verdict.OK, "SIP", "Its ports are free.")
    if settings.voice_sip_trunk:
        yield Finding(Verdict.NOTE, "SIP trunk", "Start the gateway, then run this again to see it register.")


def check_pi(settings: Settings) -> Finding:
    which = settings.pi_bin or "The bundled pi"
    try:
        command = [*pi_command(settings.pi_bin), "--version"]
        version = subprocess.check_output(
            command, env=pi_environment(), stdin=subprocess.DEVNULL, text=True, timeout=30
        )
    except StartError as error:
        return Finding(Verdict.FAIL, "pi", str(error))
    except (OSError, subprocess.SubprocessError) as error:
        return Finding(Verdict.FAIL, "pi", f"{which} does not run: {error} Check PI_BIN.")
    return Finding(Verdict.OK, "pi", f"{which}, version {version.strip()}.")


async def check_model(settings: Settings) -> Finding:
    """Checks the agent and its provider with one small request."""
    try:
        with tempfile.TemporaryDirectory() as scratch:
            agents = load_agents(settings, Path(scratch))
            if not (kind := await agents.default_kind()):
                return Finding(Verdict.FAIL, "Model", f"No model is set up. {_SIGN_IN}")
            async with asyncio.timeout(_ANSWER_S):
                agent = agents.new(kind, Path(scratch), "doctor", str(uuid.uuid4()))
                first_word_ms = await _first_word_ms(agent)
    except StartError as error:
        return Finding(Verdict.FAIL, "Model", str(error))
    except SpokenError as error:
        return Finding(Verdict.FAIL, "Model", f"{error.sentence} ({error.detail})")
    except TimeoutError:
        return Finding(Verdict.FAIL, "Model", f"No answer in {_ANSWER_S} s. Check the network and PI_MODEL.")
    return Finding(Verdict.OK, "Model", f"The model answered through {kind} in {first_word_ms} ms.")


async def _first_word_ms(agent: Agent) -> int:
    words_at: list[float] = []

    def note(event: AgentEvent) -> None:
        if isinstance(event, Text):
            words_at.append(time.monotonic())

    committed = asyncio.Event()
    committed.set()
    try:
        await agent.start()
        asked_at = time.monotonic()
        await agent.ask(Request(1, "This is a line check. Answer with one word.", committed), note)
    finally:
        await agent.close()
    if not words_at:
        raise SpokenError("The model's answer was empty.", "Check PI_MODEL.")
    return round((words_at[0] - asked_at) * 1000)


def check_history(database: Path) -> list[Finding]:
    if not database.is_file():
        return [Finding(Verdict.OK, "Recent turns", "None yet.")]
    try:
        with _copy_of(database) as store:
            turns, calls = store.recent_turns(), store.recent_calls()
    except (StartError, SpokenError, sqlite3.Error) as error:
        return [Finding(Verdict.FAIL, "Database", f"{database}: {error}")]
    return [*_recent_turns(turns), *_recent_calls(calls)]


@contextlib.contextmanager
def _copy_of(database: Path) -> Iterator[Store]:
    """A store on a copy. To open the real one could migrate it while an older gateway still uses it."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / database.name
        with (
            contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as real,
            contextlib.closing(sqlite3.connect(copy)) as copied,
        ):
            real.backup(copied)
        try:
            store = Store(copy)
        except StartError as error:
            raise StartError(str(error).replace(str(copy), "It")) from error
        with contextlib.closing(store):
            yield store


def _recent_turns(turns: Sequence[Turn]) -> Iterator[Finding]:
    if not turns:
        yield Finding(Verdict.OK, "Recent turns", "None yet.")
        return
    failures = Counter(turn.notice for turn in turns if turn.state is State.FAILED)
    fallbacks = sum(turn.audio_degraded for turn in turns)
    text = f"Of the last {len(turns)}, {failures.total()} failed and {fallbacks} fell back to another voice."
    for notice, count in failures.most_common(1):
        if notice:
            text += f' The usual failure, {count} of them: "{notice}"'
    yield Finding(Verdict.NOTE if failures or fallbacks else Verdict.OK, "Recent turns", text)
    times = []
    for stage in dict.fromkeys(stage for turn in turns for stage in turn.stages_ms):
        all_ms = [turn.stages_ms[stage] for turn in turns if stage in turn.stages_ms]
        median, p90 = np.percentile(all_ms, [50, 90])
        times.append(f"{stage} {median:.0f}/{p90:.0f}")
    if times:
        yield Finding(Verdict.OK, "Their stages", f"{', '.join(times)} (median/p90, ms).")


def _recent_calls(calls: Sequence[CallRow]) -> Iterator[Finding]:
    if not (length_ms := sum(call.length_ms for call in calls)):
        return
    loss = sum(call.lost_ms for call in calls) / length_ms
    text = (
        f"In the last {len(calls)}, {length_ms / 60_000:.0f} min in all, {loss:.1%} of the caller's audio "
        f"was lost. Echoes rejected: {sum(call.echoes for call in calls)}."
    )
    if loss > _HIGH_LOSS:
        yield Finding(Verdict.NOTE, "Recent calls", f"{text} That much loss costs words: check the network.")
    else:
        yield Finding(Verdict.OK, "Recent calls", text)
