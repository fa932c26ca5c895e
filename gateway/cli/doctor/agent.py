"""Checks the agent, and its provider with one small request."""

import asyncio
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from gateway.agents.agent import AgentEvent, Request, Text
from gateway.agents.pi.install import pi_command, pi_environment
from gateway.agents.registry import AgentRegistry
from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.cli.doctor.finding import Finding, Verdict
from gateway.language.errors import SpokenError
from gateway.loading import pi_setup

_LIMIT_S = 90
_SIGN_IN = "Run `orderwire pi` and enter /login, or set a provider's key, such as ANTHROPIC_API_KEY."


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
    try:
        agents = AgentRegistry(pi_setup(settings))
        if not (kind := await agents.default_kind()):
            return Finding(Verdict.FAIL, "Model", f"No model is set up. {_SIGN_IN}")
        async with asyncio.timeout(_LIMIT_S):
            first_word_ms = await _ask(agents, kind)
    except StartError as error:
        return Finding(Verdict.FAIL, "Model", str(error))
    except SpokenError as error:
        return Finding(Verdict.FAIL, "Model", f"{error.sentence} ({error.detail})")
    except TimeoutError:
        return Finding(Verdict.FAIL, "Model", f"No answer in {_LIMIT_S} s. Check the network and PI_MODEL.")
    return Finding(Verdict.OK, "Model", f"The model answered through {kind} in {first_word_ms} ms.")


async def _ask(agents: AgentRegistry, kind: str) -> int:
    words_at: list[float] = []

    def note(event: AgentEvent) -> None:
        if isinstance(event, Text):
            words_at.append(time.monotonic())

    with tempfile.TemporaryDirectory() as scratch:
        agent = agents.new(kind, Path(scratch), Path(scratch), str(uuid.uuid4()))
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
