"""The one chain of voices: Google if it is chosen, Piper, the system's voice, and a recorded apology."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gateway.audio.files import decode
from gateway.base.workers import Workers
from gateway.tts.choice import Provider, VoiceChoice
from gateway.tts.circuit_breaker import CircuitBreaker
from gateway.tts.pauses import PauseTrimmer
from gateway.tts.piper.files import voice_folder
from gateway.tts.piper.model import PiperModel, PiperStream
from gateway.tts.piper.voices import PiperVoices
from gateway.tts.request import SynthesisRequest, WholeRequest
from gateway.tts.system import system_say
from gateway.tts.text import normalize
from gateway.tts.watchdog import Watchdog
from signaling.line import RATE, Pcm
from signaling.media.pcm import silence

if TYPE_CHECKING:
    from gateway.tts.google import GoogleVoice

log = logging.getLogger(__name__)

# Enough to ride out a busy machine. More would be wasted on replies that the caller cuts short.
AHEAD_S = 4
# With less than this to play, sound comes before planning the phrase's later words.
_TIME_TO_PLAN_S = 0.2
# Slower than any of the voices, so that one that takes over in mid-phrase repeats a word and skips none.
_CHARACTERS_PER_S, _CHARACTERS_PER_DIGIT = 12, 8
_DEFAULT = VoiceChoice()

# Says an order's words, from a character on, at a rate.
_Link = Callable[[SynthesisRequest, int, float], Awaitable[None]]


class FallbackTts:
    """Shared by all calls and all HTTP replies."""

    def __init__(self, piper: PiperVoices, workers: Workers, google: "GoogleVoice | None" = None) -> None:
        self.piper, self.workers, self.google = piper, workers, google
        self._sick, self._watchdog = CircuitBreaker(), Watchdog()
        with Path(__file__).with_name("audio_unavailable.flac").open("rb") as file:
            self._apology = decode(file)

    async def say(self, text: str, choice: VoiceChoice = _DEFAULT) -> Pcm:
        """A whole sentence at once."""
        orders = [WholeRequest(phrase.text, self.workers) for phrase in normalize(text)]
        for order in orders:
            await self.render(order, choice)
        return np.concatenate([silence(0), *(order.samples for order in orders)])

    async def render(self, order: SynthesisRequest, choice: VoiceChoice) -> None:
        """Never fails. Where a voice does, the next goes on from the word that the listener has reached."""
        links: dict[str, _Link] = {
            "Google": partial(self._by_google, choice.google_name),
            "Piper": partial(self._by_piper, choice.piper_name),
            "The system's voice": self._by_system,
        }
        if choice.provider != "google":
            del links["Google"]
        start, heard_s = 0, 0.0
        for name, link in links.items():
            try:
                await link(order, start, choice.rate)
                return
            except _Absent:
                pass
            except Exception as error:
                # The message can quote the reply.
                log.warning("%s failed on a phrase: %s", name, type(error).__name__)
                log.debug("%s: %s", name, error)
            before_s, heard_s = heard_s, order.fall_back()
            start += _said(order.words[0][start:], (heard_s - before_s) * choice.rate)
        order.apologise(self._apology)

    async def names(self) -> list[tuple[Provider, str]]:
        local = await asyncio.to_thread(self.piper.names)
        google = await self.google.names() if self.google else []
        return [*(("say", name) for name in local), *(("google", name) for name in google)]

    async def close(self) -> None:
        await self._sick.close()
        await self.piper.close()
        if self.google:
            await self.google.close()

    async def _by_google(self, name: str | None, order: SynthesisRequest, start: int, rate: float) -> None:
        if not self.google:
            raise _Absent
        if (name := name or self.google.default) in self._sick:
            raise _Absent
        text = await _whole(order, start)
        try:
            await _stream(self.google, name, text, rate, order)
        except Exception:
            self._sick.add(
                name, partial(_stream, self.google, name, "Hi.", 1, WholeRequest("", self.workers))
            )
            raise

    async def _by_piper(self, name: str | None, order: SynthesisRequest, start: int, rate: float) -> None:
        if not (voice := await self.piper.get(name, order.patience_s)):
            order.fall_back()
        take, planned = PiperStream(voice or self.piper.default, rate), ("", False)
        while True:
            (text, whole), ahead_s = order.words, order.ahead_s
            latest = text[start:], whole
            if planned == latest and whole and not take.can_render:
                return
            replan = planned != latest and (not take.has_a_piece or ahead_s > _TIME_TO_PLAN_S)
            if ahead_s > AHEAD_S or not (replan or take.can_render):
                await order.changed()
                continue
            planned = latest if replan else planned
            step = partial(_step, take, latest if replan else None)
            order.add(await self._watchdog.run(order.work, step), take.left_s)

    async def _by_system(self, order: SynthesisRequest, start: int, rate: float) -> None:
        if "system" in self._sick:
            raise _Absent
        text = await _whole(order, start)
        try:
            # Not on the workers, all of which Piper may be holding.
            order.add(await asyncio.to_thread(system_say, text, rate), 0)
        except Exception:
            self._sick.add("system", partial(asyncio.to_thread, system_say, "Hi.", 1))
            raise


def load_voices(
    piper_voice: str, workers: Workers, google_account: str | None = None, google_voice: str | None = None
) -> FallbackTts:
    """Blocks. Raises StartError."""
    google = None
    if google_account:
        from gateway.tts.google import GoogleVoice

        google = GoogleVoice(google_account, google_voice)
    return FallbackTts(PiperVoices(PiperModel(voice_folder(piper_voice)), piper_voice), workers, google)


class _Absent(Exception):
    """The voice is not set up, or is known to be failing."""


async def _whole(order: SynthesisRequest, start: int) -> str:
    while not order.words[1] or order.ahead_s > AHEAD_S:
        await order.changed()
    return order.words[0][start:]


def _step(take: PiperStream, words: tuple[str, bool] | None) -> Pcm:
    if words:
        take.plan(*words)
    return take.render()


async def _stream(google: "GoogleVoice", name: str, text: str, rate: float, order: SynthesisRequest) -> None:
    """Gives up on a stall, and on sound that comes more slowly than it plays."""
    clock, trim, got_s = asyncio.get_running_loop().time, PauseTrimmer(), 0.0
    due_s, expected_s = clock() + order.patience_s, len(text) / _CHARACTERS_PER_S / rate
    async with (
        asyncio.timeout_at(due_s) as deadline,
        contextlib.aclosing(google.say(text, name, rate)) as say,
    ):
        async for untrimmed in say:
            if len(piece := trim(untrimmed)):
                got_s += len(piece) / RATE
                order.add(piece, max(0, expected_s - got_s))
                deadline.reschedule(min(due_s + got_s, clock() + order.patience_s))
    if not got_s:
        raise ValueError("The answer held no sound.")
    order.add(silence(0), 0)


def _said(text: str, seconds: float) -> int:
    """How many characters have surely been said in that time. It ends on a word's end, and not the last."""
    costs = itertools.accumulate(_CHARACTERS_PER_DIGIT if mark.isdigit() else 1 for mark in text)
    reached = sum(cost <= seconds * _CHARACTERS_PER_S for cost in costs)
    return text.rfind(" ", 0, reached) + 1
