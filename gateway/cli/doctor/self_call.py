"""Calls a scratch gateway over WebRTC, asks it a question aloud, and times the answer."""

import asyncio
import contextlib
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError
from rapidfuzz import fuzz

from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.cli.client import Client
from gateway.cli.doctor.checks import Finding, Verdict
from gateway.tts.piper.files import voice_folder
from gateway.tts.piper.model import PiperModel
from signaling.aiortc_internals import gather_only_on
from signaling.line import FRAME_SAMPLES, RATE, Pcm
from signaling.media.pacing import frame_ticks
from signaling.media.pcm import Resampler, silence, to_int16
from signaling.network import Network

QUESTION = "What is the capital of France?"

_WAIT_S = 60
_GREETING_OVER_S = 1.0
# Of the transcript to the question, out of 100.
_MIN_SIMILARITY = 70
_PROJECT = "line-check"
# The scratch gateway takes the user's settings for STT, the agent and TTS. All others keep their defaults.
_INHERITED = ("whisper_", "pi_", "google_tts_", "voice_piper_", "voice_model_", "voice_patience")
_START_LIMIT_S = 180
# About -34 dB from full scale: over comfort noise and codec hiss, and under any syllable.
_SPEECH_PEAK = 0.02


def check_call(settings: Settings) -> Iterator[Finding]:
    try:
        question = PiperModel(voice_folder(settings.voice_piper_voice)).say(QUESTION)
        started_at = time.monotonic()
        with _scratch_gateway(settings) as client:
            ready_s = time.monotonic() - started_at
            yield Finding(Verdict.OK, "Start", f"A gateway loaded its models in {ready_s:.1f} s.")
            yield from _check_google(client)
            yield from _judge(settings, *asyncio.run(_call(client, question)))
    except StartError as error:
        yield Finding(Verdict.FAIL, "Call", str(error))


async def _call(client: Client, question: Pcm) -> tuple[dict[str, Any], float, float]:
    """The turn, the time from dialling to the greeting, and that from the last word to the answer."""
    chat = client.request("POST", "/api/chats", {"project_dir": _PROJECT})["id"]
    # A cue would be taken for the answer.
    client.request("PATCH", f"/api/chats/{chat}/settings", {"cue_volume": 0})
    dialled_at = time.monotonic()
    async with _dial(client, chat) as caller:
        heard_at = caller.heard_at
        await _until(lambda: heard_at, "No greeting was heard. A firewall may be blocking UDP on loopback.")
        await _until(lambda: time.monotonic() - heard_at[-1] > _GREETING_OVER_S, "The greeting never ended.")
        caller.unsaid = question
        await _until(lambda: not len(caller.unsaid), "The line dropped during the question.")
        turn = await _answered_turn(client, chat)
        await _until(lambda: heard_at[-1] > caller.spoke_at, "The answer was written, but never heard.")
    first_sound_at = next(at for at in heard_at if at > caller.spoke_at)
    return turn, heard_at[0] - dialled_at, first_sound_at - caller.spoke_at


async def _answered_turn(client: Client, chat: str) -> dict[str, Any]:
    give_up_at = time.monotonic() + _WAIT_S
    while time.monotonic() < give_up_at:
        turns = (await asyncio.to_thread(client.request, "GET", f"/api/chats/{chat}/turns"))["turns"]
        if answered := [turn for turn in turns if turn["failed"] or "wait" in turn["stages_ms"]]:
            return dict(answered[0])
        await asyncio.sleep(0.2)
    raise StartError("The question got no answer. Check the WHISPER_ settings and the model.")


async def _until(condition: Callable[[], object], failure: str) -> None:
    give_up_at = time.monotonic() + _WAIT_S
    while not condition():
        if time.monotonic() > give_up_at:
            raise StartError(failure)
        await asyncio.sleep(0.02)


def _judge(settings: Settings, turn: dict[str, Any], greeting_s: float, gap_s: float) -> Iterator[Finding]:
    heard = turn["transcript"]
    in_english = settings.voice_piper_voice.startswith("en_") and settings.whisper_language in (None, "en")
    if in_english and fuzz.ratio(heard.lower(), QUESTION.lower()) < _MIN_SIMILARITY:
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


@contextlib.contextmanager
def _scratch_gateway(user_settings: Settings) -> Iterator[Client]:
    """A gateway with the user's models and agent, but with its own chats, on loopback, and with no SIP."""
    with tempfile.TemporaryDirectory(prefix="orderwire-doctor-") as scratch:
        home = Path(scratch)
        (home / "projects" / _PROJECT).mkdir(parents=True)
        own = {"voice_port": 0, "voice_state_dir": home / "state", "developer_dir": [home / "projects"]}
        # The second model would still be loading during the call, and spoil the times.
        own["whisper_second_model"] = "off"
        inherited = {name: value for name, value in user_settings if name.startswith(_INHERITED)}
        settings = Settings().model_copy(update=inherited | own)
        command = [sys.executable, "-P", "-m", "gateway.cli.serve"]
        with (
            (home / "log").open("wb") as log,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, bufsize=0) as process,
        ):
            assert process.stdin
            pickle.dump(settings, process.stdin)
            client, give_up_at = Client(settings), time.monotonic() + _START_LIMIT_S
            while not client.running():
                if process.poll() is not None or time.monotonic() > give_up_at:
                    process.kill()
                    said = (home / "log").read_text(errors="replace").strip().rpartition("\n")[2]
                    raise StartError(f"The gateway did not start. {said}")
                time.sleep(0.05)
            yield client


class _ProbeTrack(MediaStreamTrack):
    """The caller's end of a WebRTC call. It sends `unsaid`, and notes when it sends and hears speech."""

    kind = "audio"

    def __init__(self) -> None:
        super().__init__()
        self.spoke_at = 0.0
        self.heard_at: list[float] = []
        self.unsaid = silence(0)
        self._ticks, self._samples = frame_ticks(), 0

    async def recv(self) -> av.AudioFrame:
        await anext(self._ticks)
        part, self.unsaid = self.unsaid[:FRAME_SAMPLES], self.unsaid[FRAME_SAMPLES:]
        if _is_speech(part):
            self.spoke_at = time.monotonic()
        samples = to_int16(np.pad(part, (0, FRAME_SAMPLES - len(part))))
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), self._samples
        self._samples += FRAME_SAMPLES
        return frame

    async def listen(self, track: MediaStreamTrack) -> None:
        resample = Resampler()
        with contextlib.suppress(MediaStreamError):
            while isinstance(frame := await track.recv(), av.AudioFrame):
                if _is_speech(resample(frame)):
                    self.heard_at.append(time.monotonic())


@contextlib.asynccontextmanager
async def _dial(client: Client, chat: str) -> AsyncIterator[_ProbeTrack]:
    caller, peer = _ProbeTrack(), RTCPeerConnection(RTCConfiguration(iceServers=[]))
    audio = peer.addTransceiver(caller)
    gather_only_on(audio, Network(["127.0.0.1"]))
    async with contextlib.AsyncExitStack() as cleanup:
        cleanup.push_async_callback(peer.close)
        await peer.setLocalDescription()
        offer = peer.localDescription.sdp.encode()
        path = f"/api/calls?chat={chat}"
        answer = await asyncio.to_thread(client.send, "POST", path, offer, "application/sdp")
        await peer.setRemoteDescription(RTCSessionDescription(answer.decode(), "answer"))
        cleanup.callback(asyncio.create_task(caller.listen(audio.receiver.track)).cancel)
        yield caller


def _is_speech(samples: Pcm) -> bool:
    return bool(np.any(np.abs(samples) > _SPEECH_PEAK))
