"""Calls a scratch gateway, asks it a question aloud, and times the answer."""

import asyncio
import time
from collections.abc import Callable, Iterator
from typing import Any

from rapidfuzz import fuzz

from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.cli.client import Client
from gateway.cli.doctor.caller import dial
from gateway.cli.doctor.finding import Finding, Verdict
from gateway.cli.doctor.scratch import PROJECT, scratch_gateway
from gateway.tts.piper.files import voice_folder
from gateway.tts.piper.model import PiperModel
from signaling.line import Pcm

QUESTION = "What is the capital of France?"

_WAIT_S = 60
_END_OF_GREETING_S = 1.0
# Out of 100, by the letters in common.
_ALIKE = 70


def check_call(settings: Settings) -> Iterator[Finding]:
    try:
        question = PiperModel(voice_folder(settings.voice_piper_voice)).say(QUESTION)
        started_at = time.monotonic()
        with scratch_gateway(settings) as client:
            ready_s = time.monotonic() - started_at
            yield Finding(Verdict.OK, "Start", f"A gateway loaded its models in {ready_s:.1f} s.")
            yield from _check_google(client)
            yield from _judge(settings, *asyncio.run(_call(client, question)))
    except StartError as error:
        yield Finding(Verdict.FAIL, "Call", str(error))


async def _call(client: Client, question: Pcm) -> tuple[dict[str, Any], float, float]:
    """The turn, the time from dialling to the greeting, and that from the last word to the answer."""
    chat = client.request("POST", "/api/chats", {"project_dir": PROJECT})["id"]
    # A cue would be taken for the answer.
    client.request("PATCH", f"/api/chats/{chat}/settings", {"cue_volume": 0})
    dialled_at = time.monotonic()
    async with dial(client, chat) as caller:
        heard_at = caller.heard_at
        await _until(lambda: heard_at, "No greeting was heard. A firewall may be blocking UDP on loopback.")
        await _until(
            lambda: time.monotonic() - heard_at[-1] > _END_OF_GREETING_S, "The greeting never ended."
        )
        caller.unsaid = question
        await _until(lambda: not len(caller.unsaid), "The line dropped during the question.")
        try:
            async with asyncio.timeout(_WAIT_S):
                while not (turn := await asyncio.to_thread(_answered, client, chat)):
                    await asyncio.sleep(0.2)
        except TimeoutError:
            raise StartError(
                "The question got no answer. Check the WHISPER_ settings and the model."
            ) from None
        await _until(lambda: heard_at[-1] > caller.spoke_at, "The answer was written, but never heard.")
    first_sound_at = next(at for at in heard_at if at > caller.spoke_at)
    return turn, heard_at[0] - dialled_at, first_sound_at - caller.spoke_at


def _answered(client: Client, chat: str) -> dict[str, Any] | None:
    turns = client.request("GET", f"/api/chats/{chat}/turns")["turns"]
    return next((turn for turn in turns if turn["failed"] or "wait" in turn["stages_ms"]), None)


async def _until(condition: Callable[[], object], failure: str) -> None:
    give_up_at = time.monotonic() + _WAIT_S
    while not condition():
        if time.monotonic() > give_up_at:
            raise StartError(failure)
        await asyncio.sleep(0.02)


def _judge(settings: Settings, turn: dict[str, Any], greeting_s: float, gap_s: float) -> Iterator[Finding]:
    heard = turn["transcript"]
    in_english = settings.voice_piper_voice.startswith("en_") and settings.whisper_language in (None, "en")
    if in_english and fuzz.ratio(heard.lower(), QUESTION.lower()) < _ALIKE:
        yield Finding(Verdict.FAIL, "Hearing", f'"{QUESTION}" was heard as "{heard}" Check WHISPER_MODEL.')
    else:
        yield Finding(Verdict.OK, "Hearing", f'It heard "{heard}"')
    if turn["failed"]:
        yield Finding(Verdict.FAIL, "Call", f"The audio got through, but the turn failed: {turn['detail']}")
        return
    if turn["audio_degraded"]:
        yield Finding(Verdict.FAIL, "Voice", "It fell back to another voice. Check VOICE_PIPER_VOICE.")
    times = f"greeted {greeting_s * 1000:.0f} ms after dialling, answered {gap_s * 1000:.0f} ms"
    yield Finding(Verdict.OK, "Call", f"Over WebRTC: {times} after the last word.")
    stages = ", ".join(f"{stage} {ms} ms" for stage, ms in turn["stages_ms"].items())
    yield Finding(Verdict.OK, "Its stages", f"{stages}.")


def _check_google(client: Client) -> Iterator[Finding]:
    if not client.request("GET", "/api/voices")["google"]:
        return
    if client.request("POST", "/api/voices/preview", {"provider": "google"})["audio_degraded"]:
        advice = "Check GOOGLE_TTS_SERVICE_ACCOUNT_JSON, GOOGLE_TTS_VOICE and the network."
        yield Finding(Verdict.FAIL, "Google voice", f"It did not speak, so the local voice did. {advice}")
    else:
        yield Finding(Verdict.OK, "Google voice", "It spoke a sample.")
