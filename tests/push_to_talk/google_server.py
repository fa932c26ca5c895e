"""Google's text-to-speech service, on loopback. Its voice is a tone, 60 ms of it for each character."""

import io
import json
import threading
import wave
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import grpc
import numpy as np
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.cloud import texttospeech as tts
from google.cloud.texttospeech_v1.services.text_to_speech.transports import TextToSpeechGrpcAsyncIOTransport

from signaling.line import FRAME_SAMPLES, RATE
from signaling.media.pcm import to_int16

# Higher than any cue, so that a caller takes it for speech.
CHARACTER_S, TONE_HZ = 0.06, 1500
VOICES = ["en-US-Chirp3-HD-Charon", "en-US-Chirp3-HD-Kore", "en-GB-Neural2-A"]
EMAIL = "voice@example.invalid"


def service_account() -> str:
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"client_email": EMAIL, "private_key": key.decode(), "token_uri": "http://127.0.0.1:9/"}
    return json.dumps(account | {"type": "service_account"})


def send_google_to(address, patch=setattr):
    """The real client, made as the gateway makes it, gets a channel to `address`."""

    def channel(host, credentials, **_):
        assert credentials.service_account_email == EMAIL
        return grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)])

    patch(TextToSpeechGrpcAsyncIOTransport, "create_channel", staticmethod(channel))


def tone_frames(samples):
    """For each 20 ms, whether it is Google's."""
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    power = np.abs(np.fft.rfft(frames)) ** 2
    return power[:, TONE_HZ * FRAME_SAMPLES // RATE] > 0.8 * power.sum(axis=1) + 1


def after_google(heard):
    return heard[(np.flatnonzero(tone_frames(heard)).max(initial=-1) + 1) * FRAME_SAMPLES :]


@dataclass(frozen=True)
class Asked:
    text: str
    voice: str
    rate: float
    streamed: bool
    deadline_s: float


@dataclass(frozen=True)
class Fault:
    # "error", "stall", "silence" or "trickle".
    kind: str
    # The share of the phrase that is sent first.
    after: float = 0


class Google:
    def __init__(self) -> None:
        self.asked: list[Asked] = []
        self.fault: Callable[[str], Fault | None] = lambda _: None
        handlers = {
            "StreamingSynthesize": grpc.stream_stream_rpc_method_handler(
                self._stream,
                tts.StreamingSynthesizeRequest.deserialize,
                tts.StreamingSynthesizeResponse.serialize,
            ),
            "SynthesizeSpeech": grpc.unary_unary_rpc_method_handler(
                self._at_once, tts.SynthesizeSpeechRequest.deserialize, tts.SynthesizeSpeechResponse.serialize
            ),
            "ListVoices": grpc.unary_unary_rpc_method_handler(
                lambda *_: tts.ListVoicesResponse(
                    voices=[tts.Voice(name=name) for name in [*VOICES, "Kore"]]
                ),
                tts.ListVoicesRequest.deserialize,
                tts.ListVoicesResponse.serialize,
            ),
        }
        service = grpc.method_handlers_generic_handler("google.cloud.texttospeech.v1.TextToSpeech", handlers)
        self._server = grpc.server(ThreadPoolExecutor(8), [service])
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop(0).wait()

    @property
    def texts(self):
        return [asked.text for asked in self.asked]

    def _stream(self, requests, context):
        config = next(requests).streaming_config
        audio = config.streaming_audio_config
        if "Chirp3-HD" not in config.voice.name or audio.audio_encoding != tts.AudioEncoding.PCM:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "Streaming takes a Chirp 3 HD voice and PCM.")
        text = "".join(request.input.text for request in requests)
        for piece in self._sound(text, config.voice, audio, context, streamed=True):
            yield tts.StreamingSynthesizeResponse(audio_content=piece)

    def _at_once(self, request, context):
        with wave.open(file := io.BytesIO(), "wb") as writer:
            writer.setparams((1, 2, 24_000, 0, "NONE", ""))
            for piece in self._sound(request.input.text, request.voice, request.audio_config, context):
                writer.writeframesraw(piece)
        return tts.SynthesizeSpeechResponse(audio_content=file.getvalue())

    def _sound(self, text, voice, audio, context, streamed=False):
        if not voice.name.startswith(f"{voice.language_code}-") or not 0.25 <= audio.speaking_rate <= 2:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "The voice or the rate is wrong.")
        self.asked.append(Asked(text, voice.name, audio.speaking_rate, streamed, context.time_remaining()))
        rate, fault, gone = audio.sample_rate_hertz or 24_000, self.fault(text), threading.Event()
        context.add_callback(gone.set)
        seconds = np.arange(int(len(text) * CHARACTER_S / audio.speaking_rate * rate)) / rate
        sound = to_int16(0.1 * np.sin(2 * np.pi * TONE_HZ * seconds)).tobytes()
        good = int(len(sound) * fault.after) if fault else len(sound)
        # An odd size, so that samples are split between messages.
        yield from (sound[at : min(at + 19_201, good)] for at in range(0, good, 19_201))
        match fault and fault.kind:
            case "error":
                context.abort(grpc.StatusCode.UNAVAILABLE, "Scripted failure")
            case "stall":
                gone.wait()
            case "silence":
                yield bytes(len(sound))
            case "trickle":
                while not gone.wait(0.3):
                    yield sound[:960]
