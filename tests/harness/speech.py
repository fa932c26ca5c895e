"""Finds a known sentence in the sound of a real-time call, without Whisper.

A busy machine puts gaps into live audio, and Whisper then writes other words. So the sentence is rendered in
the gateway's own voice, and the two are aligned by dynamic time warping, which steps over gaps. Silence,
noise, garbled sound and other words do not match: see test_speech.py. Nor does the system's voice, which
takes over if a piece of Piper's speech takes seconds to render. The gateway's log then says so.
"""

import asyncio
import functools
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gateway.base.settings import Settings
from gateway.tts.piper.files import voice_folder
from gateway.tts.piper.model import PiperModel
from gateway.tts.text import normalize, say_name
from signaling.line import FRAME_SAMPLES, RATE, Pcm
from signaling.media.codecs import CODECS, Decoder, Encoder

# A sentence with many gaps scores about 0.9, and other words in the same voice up to 0.7.
_MATCH = 0.75
_TIMEOUT_S = 60
_WINDOW_SAMPLES, _HOP_SAMPLES = 512, 160
_QUIET_RMS = 0.005
# What every codec carries.
_BAND_EDGES_HZ = np.geomspace(300 + 700, 3400 + 700, 25) - 700
# In perfectly matched frames. Without these, pieces of other words could be joined into any sentence.
_STRETCH_COST, _JUMP_COST = 0.15, 4

Spectra = NDArray[np.float64]


def greeting(project: str = "billing") -> str:
    return f"Orderwire here, on {say_name(project)}."


def says(audio: Pcm, text: str) -> bool:
    """`text` must be whole sentences, since a part of one sounds different when it is said alone."""
    return likeness(audio, text) > _MATCH


async def until_said(text: str, received: Callable[[], Pcm]) -> None:
    """Returns once most of `text` has been received, which is a little before its end."""
    give_up_at = time.monotonic() + _TIMEOUT_S
    # In a thread, or the caller's microphone would fall silent meanwhile.
    while not await asyncio.to_thread(says, audio := received(), text):
        assert time.monotonic() < give_up_at, f"{text!r} was not heard: {likeness(audio, text):.2f}"
        await asyncio.sleep(0.3)


def likeness(audio: Pcm, text: str) -> float:
    """The mean correlation of the sentence's spectra with those of the best match in `audio`. At most 1."""
    wanted, heard = _rendered(text), _spectra(audio)
    if not len(heard):
        return 0
    # Without the voice's timbre, which all of its sentences share.
    timbre = wanted.mean(axis=0)
    correlations = _unit(wanted - timbre) @ _unit(heard - timbre).T
    # For each frame that was heard, the best score of an alignment that has come as far as that frame.
    scores = correlations[0]
    for row in correlations[1:]:
        before = np.pad(scores, (2, 0), constant_values=-np.inf)
        stretched = np.maximum(scores, before[:-2]) - _STRETCH_COST
        jumped = np.maximum.accumulate(scores) - _JUMP_COST
        scores = row + np.maximum.reduce([before[1:-1], stretched, jumped])
    return float(scores.max()) / len(wanted)


def through(codec: str, audio: Pcm) -> Pcm:
    encode, decode = Encoder(CODECS[codec]), Decoder(CODECS[codec])
    frames = np.pad(audio, (0, -len(audio) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES)
    return np.concatenate([decode(payload) for frame in frames for payload in encode(frame)])


@functools.cache
def gateway_voice() -> PiperModel:
    return PiperModel(voice_folder(Settings().voice_piper_voice))


@functools.cache
def _rendered(text: str) -> Spectra:
    return _spectra(np.concatenate([gateway_voice().say(phrase.text) for phrase in normalize(text)]))


def _spectra(audio: Pcm) -> Spectra:
    """Log mel spectra at an even level, with the quiet frames left out."""
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, _WINDOW_SAMPLES), _WINDOW_SAMPLES)
    power = np.abs(np.fft.rfft(frames[::_HOP_SAMPLES] * np.hanning(_WINDOW_SAMPLES))) ** 2
    edges = np.round(_BAND_EDGES_HZ * _WINDOW_SAMPLES / RATE).astype(int)
    bands = np.add.reduceat(power, edges, axis=1)[:, :-1]
    bands = bands[np.sqrt(bands.sum(axis=1)) > _QUIET_RMS * _WINDOW_SAMPLES / 2]
    # The floor hides a codec's own noise.
    levels = np.log(bands + 1e-4 * bands.max(axis=1, keepdims=True))
    return np.asarray(levels - levels.mean(axis=1, keepdims=True))


def _unit(spectra: Spectra) -> Spectra:
    return np.asarray(spectra / np.linalg.norm(spectra, axis=1, keepdims=True))
