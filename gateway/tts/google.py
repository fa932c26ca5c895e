"""Google Cloud Text-to-Speech. Import this only where it is set up: the client is slow to load."""

import asyncio
import contextlib
import io
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from pathlib import Path

import numpy as np
from google.api_core.exceptions import GoogleAPIError
from google.cloud import texttospeech as tts
from google.oauth2.service_account import Credentials

from gateway.audio.files import decode
from gateway.base.errors import StartError
from gateway.base.settings import GOOGLE_NAME
from gateway.tts.engine import CHARACTERS_PER_S, Engine, PauseTrimmer, SynthesisRequest
from signaling.line import RATE, Pcm
from signaling.media.pcm import Resampler, silence, to_frame

_DEFAULT_VOICE = "en-US-Chirp3-HD-Charon"
_GOOGLE_RATE = 24_000
# The client sets no deadline of its own. `render` gives up on a stall much sooner.
_DEADLINE_S, _LIST_DEADLINE_S = 60, 3


class GoogleEngine(Engine):
    def __init__(self, account: str, default: str | None) -> None:
        """`account` is a service account's JSON, or its path. No other credentials are ever looked for."""
        self._default = default or _DEFAULT_VOICE
        self._credentials = _credentials(account)
        self._opened: tts.TextToSpeechAsyncClient | None = None
        self._names: list[str] = []

    @property
    def _client(self) -> tts.TextToSpeechAsyncClient:
        """Made on first use, since its channel belongs to the running loop."""
        self._opened = self._opened or tts.TextToSpeechAsyncClient(credentials=self._credentials)
        return self._opened

    def resolve(self, name: str | None) -> str:
        return name if name and re.fullmatch(GOOGLE_NAME, name) else self._default

    async def render(self, request: SynthesisRequest, voice: str) -> None:
        """Adds Google's sound as it comes. It gives up on a stall, or on sound slower than speech."""
        text, rate = await request.whole_text(), request.choice.rate
        clock, trim, got_s = asyncio.get_running_loop().time, PauseTrimmer(), 0.0
        due_s, expected_s = clock() + request.patience_s, len(text) / CHARACTERS_PER_S / rate
        async with (
            asyncio.timeout_at(due_s) as deadline,
            contextlib.aclosing(self._stream(text, voice, rate)) as stream,
        ):
            async for untrimmed in stream:
                if len(piece := trim(untrimmed)):
                    got_s += len(piece) / RATE
                    request.add(piece, max(0, expected_s - got_s))
                    deadline.reschedule(min(due_s + got_s, clock() + request.patience_s))
        if not got_s:
            raise ValueError("The answer held no sound.")
        # This replaces the estimate of its length with the real one.
        request.add(silence(0))

    async def names(self) -> list[str]:
        """The default voice, then the others of its language if Google can be asked."""
        if not self._names:
            language = _language(self._default).partition("-")[0]
            with contextlib.suppress(GoogleAPIError):
                listed = await self._client.list_voices(language_code=language, timeout=_LIST_DEADLINE_S)
                # Voices with a bare name need a model to be named too.
                names = (each.name for each in listed.voices)
                self._names = sorted(name for name in names if re.fullmatch(GOOGLE_NAME, name))
        return list(dict.fromkeys([self._default, *self._names]))

    async def close(self) -> None:
        if self._opened:
            await self._opened.transport.close()  # type: ignore[no-untyped-call]

    async def _stream(self, text: str, name: str, rate: float) -> AsyncGenerator[Pcm]:
        voice = tts.VoiceSelectionParams(name=name, language_code=_language(name))
        if "Chirp3-HD" not in name:
            yield await self._at_once(text, voice, rate)
            return
        stream = await self._client.streaming_synthesize(_requests(text, voice, rate), timeout=_DEADLINE_S)
        resample, odd = Resampler(), b""
        try:
            async for response in stream:
                data = odd + response.audio_content
                samples = np.frombuffer(data, "<i2", len(data) // 2)
                odd = data[samples.nbytes :]
                if len(samples):
                    yield resample(to_frame(samples / np.float32(32768), _GOOGLE_RATE))
        finally:
            stream.cancel()  # type: ignore[attr-defined]

    async def _at_once(self, text: str, voice: tts.VoiceSelectionParams, rate: float) -> Pcm:
        config = tts.AudioConfig(audio_encoding=tts.AudioEncoding.LINEAR16, speaking_rate=rate)
        response = await self._client.synthesize_speech(
            input=tts.SynthesisInput(text=text), voice=voice, audio_config=config, timeout=_DEADLINE_S
        )
        return await asyncio.to_thread(decode, io.BytesIO(response.audio_content))


async def _requests(
    text: str, voice: tts.VoiceSelectionParams, rate: float
) -> AsyncIterator[tts.StreamingSynthesizeRequest]:
    # A stream takes PCM, which is LINEAR16 without the WAV header.
    audio = tts.StreamingAudioConfig(
        audio_encoding=tts.AudioEncoding.PCM, sample_rate_hertz=_GOOGLE_RATE, speaking_rate=rate
    )
    config = tts.StreamingSynthesizeConfig(voice=voice, streaming_audio_config=audio)
    yield tts.StreamingSynthesizeRequest(streaming_config=config)
    yield tts.StreamingSynthesizeRequest(input=tts.StreamingSynthesisInput(text=text))


def _language(name: str) -> str:
    return "-".join(name.split("-")[:2])


def _credentials(account: str) -> Credentials:
    """No message quotes the value, which may hold the key."""
    setting = "GOOGLE_TTS_SERVICE_ACCOUNT_JSON"
    try:
        text = account if account.startswith("{") else Path(account).expanduser().read_text("utf-8-sig")
        credentials: Credentials = Credentials.from_service_account_info(json.loads(text))  # type: ignore[no-untyped-call]
    except OSError as error:
        raise StartError(f"{setting}: cannot read that file: {error.strerror}.") from None
    # The library lets through whatever its parsers raise.
    except Exception:
        raise StartError(f"{setting}: give a service account's JSON key, or the path of one.") from None
    return credentials
