"""The chain of TTS engines: where one fails, the next goes on, and the last resort is a recorded apology."""

import asyncio
import contextlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gateway.audio.files import decode
from gateway.base.workers import Workers
from gateway.tts.engine import Engine, Speech, SynthesisRequest, VoiceChoice
from gateway.tts.text import normalize
from signaling.line import Pcm
from signaling.media.pcm import silence

log = logging.getLogger(__name__)

# After the last of these probes, the voice is left for the next phrase that wants it to try.
_PROBES_AFTER_S = (5, 10, 20, 40, 80, 160, 300)


class FallbackTts:
    """Shared by all calls and all HTTP replies."""

    def __init__(self, engines: Mapping[str, Engine | None], chain: Sequence[str], workers: Workers) -> None:
        """An engine that is not set up is None. `chain` is tried after the chosen one, the default first."""
        self._engines, self._chain, self.workers = engines, chain, workers
        # The circuit breaker. A voice that failed is skipped while its probe runs, so no caller waits for it.
        self._probes: dict[tuple[Engine, str], asyncio.Task[None]] = {}
        with Path(__file__).with_name("audio_unavailable.flac").open("rb") as file:
            self.apology = decode(file)

    async def say(self, text: str) -> Pcm:
        """Renders a whole text at once, in the default voice."""
        phrases = [Speech(text=phrase.text) for phrase in normalize(text)]
        for speech in phrases:
            if not await self.render(SynthesisRequest(speech, self.workers)):
                speech.samples = self.apology
        return np.concatenate([silence(0), *(speech.samples for speech in phrases)])

    async def render(self, request: SynthesisRequest) -> bool:
        """Tries each engine in turn. False if none could finish the phrase, so that `apology` is due."""
        chosen = self._chosen(request.choice)
        for name in dict.fromkeys([chosen, *self._chain]):
            if await self._try(name, request.choice.name if name == chosen else None, request):
                return True
            request.fall_back()
        return False

    async def names(self) -> list[tuple[str, str]]:
        """Each voice, as its engine and its name. An engine that is not set up has none."""
        return [(name, voice) for name, each in self._engines.items() if each for voice in await each.names()]

    async def prepare(self, choice: VoiceChoice, timeout_s: float) -> None:
        """Waits for a voice that has to be downloaded or loaded."""
        if engine := self._engines[self._chosen(choice)]:
            await engine.prepare(engine.resolve(choice.name), timeout_s)

    async def close(self) -> None:
        for probe in self._probes.values():
            probe.cancel()
        await asyncio.gather(*self._probes.values(), return_exceptions=True)
        for engine in filter(None, self._engines.values()):
            await engine.close()

    def _chosen(self, choice: VoiceChoice) -> str:
        return choice.engine if choice.engine in self._engines else self._chain[0]

    async def _try(self, name: str, voice_name: str | None, request: SynthesisRequest) -> bool:
        engine = self._engines[name]
        if not engine or (engine, voice := engine.resolve(voice_name)) in self._probes:
            return False
        try:
            await engine.render(request, voice)
        except Exception as error:
            # The message can quote the reply, so it is only logged for debugging.
            log.warning("The %s voice failed on a phrase: %s", name, type(error).__name__)
            log.debug("%s: %s", name, error)
            if engine.uses_circuit_breaker and (engine, voice) not in self._probes:
                probe = self._probes[engine, voice] = asyncio.create_task(self._probe(engine, voice))
                probe.add_done_callback(lambda _: self._probes.pop((engine, voice)))
            return False
        return True

    async def _probe(self, engine: Engine, voice: str) -> None:
        for wait_s in _PROBES_AFTER_S:
            await asyncio.sleep(wait_s)
            with contextlib.suppress(Exception):
                await engine.render(SynthesisRequest(Speech(text="Hi."), self.workers), voice)
                return
