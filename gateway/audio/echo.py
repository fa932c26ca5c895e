"""Acoustic echo cancellation (AEC) for a live call, and telling the caller from the echo of our own voice.

Echoes are compared by their power in 50 Hz bands, not as waveforms: a room, a clipping loudspeaker or a
phone's own jitter buffer scrambles the waveform, but leaves the pattern of loud and soft.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pywebrtc_audio import EchoCanceller

from signaling.line import FRAME_MS, FRAME_SAMPLES, RATE, Pcm
from signaling.media.pcm import silence

Bands = NDArray[np.float32]

_BANDS = 64
_FIRST_BIN, _BINS_PER_BAND = 8, 2
_WINDOW = np.hanning(2 * FRAME_SAMPLES).astype(np.float32) / FRAME_SAMPLES
# About the power of the comfort noise, with room to spare.
_SILENT_POWER = 1e-8

# A second for the line, and a little for the buffers at both ends.
MAX_DELAY_FRAMES = 1200 // FRAME_MS
_LONG_FRAMES, _RECENT_FRAMES = 3000 // FRAME_MS, 800 // FRAME_MS
_UPDATE_FRAMES = 4
# Unrelated speech seldom reaches this `likeness_by_delay`, and echo in a bathroom does within a second.
ECHO_LIKENESS = 0.33
_LONG_ECHO_LIKENESS, _STILL_ECHO_LIKENESS = 0.25, 0.2
# The slowest that a room's sound dies away, for each frame: 60 dB in about a second.
_DECAY = 0.75
# Clipping spreads a little of each band's power over all the others.
_DISTORTION = 0.02
_SOUNDING_POWER = 1e-5
_FRAMES_TO_MEASURE = 16
# The echo is gone if, for one of these pairs, that many played frames came back that many times weaker.
# An echo found by chance would mute the caller's first word, so a short reply must be enough.
_GONE = ((_LONG_FRAMES // 2, 30), (700 // FRAME_MS, 1000))

# The greeting probes the line. After this long its echo has been found, however late it comes.
_PROBE_FRAMES = MAX_DELAY_FRAMES + 700 // FRAME_MS
# AEC3 finds the exact delay itself, but only within 450 ms, and only if the reference comes first.
HEADROOM_FRAMES, _TOLERATED_FRAMES = 6, 3
# A new canceller learns from this much of the past before it starts.
_TRAINING_FRAMES = 1500 // FRAME_MS
# By chance an echo is this many times its expected power in a band, but seldom in many bands for long.
_MARGIN, _EVIDENCE_FRAMES = 6, 5
# The evidence of double talk is the count of bands over that margin in the last few frames. A clipping
# loudspeaker raises it for echo alone, so a baseline, the most that echo has lately reached, is added.
_BANDS_TO_START, _BANDS_TO_STAY, _BASELINE_DECAY = 22, 10, 0.998
# Ending the reply takes this many times the evidence that pauses it.
_SURE_FACTOR = 1.5
_HANGOVER_FRAMES = 400 // FRAME_MS
# Under a loud echo, the caller may be noticed this long after their first sound.
LATE_NOTICE_MS = 500


@dataclass(frozen=True)
class EchoFrame:
    """One frame of the call: what was played, what the microphone heard, and that with the echo cancelled."""

    played: Pcm
    heard: Pcm
    # The same array as `heard` wherever no echo can be in it.
    cancelled: Pcm
    # Nothing but our echo was there, whatever the canceller let through.
    echo_only: bool = False
    # There was far more sound than the echo could explain.
    surely_caller: bool = False
    # The echo's delay, as it was known at this frame.
    delay_frames: int | None = None


class EchoGuard:
    """Runs WebRTC's canceller (AEC3), and detects double talk: the caller speaking over the echo."""

    def __init__(self) -> None:
        self._path = EchoPath()
        quiet = [silence(FRAME_SAMPLES)] * (_PROBE_FRAMES + _TRAINING_FRAMES + MAX_DELAY_FRAMES)
        self._played, self._heard = deque(quiet, len(quiet)), deque(quiet, len(quiet))
        self._held: list[Bands] = []
        self._probed = False
        self._canceller: EchoCanceller | None = None
        self._reference_delay = 0
        self._unexplained: deque[int] = deque(maxlen=_EVIDENCE_FRAMES)
        # How much longer the caller counts as speaking, and the most evidence of that so far.
        self._talk_frames = self._peak = 0
        self._recent_evidence: deque[int] = deque(maxlen=LATE_NOTICE_MS // FRAME_MS)
        self._baseline = 0.0

    def hear(self, played: Pcm, heard: Pcm) -> list[EchoFrame]:
        """Gives one frame for each, except that the call's first ones are held until the echo is known."""
        bands = band_powers(np.concatenate([self._played[-1], played, self._heard[-1], heard]).reshape(2, -1))
        self._played.append(played)
        self._heard.append(heard)
        self._path.add(*bands)
        self._held.append(bands[1])
        self._probed |= len(self._held) >= _PROBE_FRAMES
        return self.flush() if self._probed else []

    def flush(self) -> list[EchoFrame]:
        held, self._held = self._held, []
        return [self._clean(len(held) - 1 - index, bands) for index, bands in enumerate(held)]

    def _clean(self, ago: int, heard: Bands) -> EchoFrame:
        played, raw, delay = self._played[-1 - ago], self._heard[-1 - ago], self._path.delay_frames
        if delay is None:
            self._canceller = None
            return EchoFrame(played, raw, raw)
        cancelled = self._cancel(ago, max(0, delay - HEADROOM_FRAMES))
        echo = self._path.echo(ago + delay)
        self._unexplained.append(int((heard > _MARGIN * echo + 4 * self._path.background).sum()))
        self._detect_double_talk(sum(self._unexplained), delay)
        sure = sum(self._unexplained) >= _SURE_FACTOR * (_BANDS_TO_START + self._baseline)
        if echo.sum() < max(self._path.background.sum(), heard.sum() / 100):
            # There is no echo that could mask the caller, so without evidence they are not speaking.
            if self._unexplained[-1] < _BANDS_TO_STAY // 2:
                self._talk_frames = 0
            return EchoFrame(played, raw, raw, False, sure, delay)
        return EchoFrame(played, raw, cancelled, not self._talk_frames, sure, delay)

    def _detect_double_talk(self, evidence: int, delay_frames: int) -> None:
        if self._talk_frames:
            self._talk_frames -= 1
            if evidence >= _BANDS_TO_STAY + self._baseline / 2:
                self._talk_frames = max(self._talk_frames, _HANGOVER_FRAMES)
            self._peak = max(self._peak, evidence)
            if not self._talk_frames and self._peak < _SURE_FACTOR * (_BANDS_TO_START + self._baseline):
                # It was a false alarm, which the same words would raise again when the reply resumes.
                self._baseline = max(self._baseline, self._peak - _BANDS_TO_STAY)
        elif evidence >= _BANDS_TO_START + self._baseline:
            # The reply pauses now, but its echo can hide the caller until the last of it has come back.
            self._talk_frames = delay_frames + _HANGOVER_FRAMES
            self._peak = evidence
            self._recent_evidence.clear()
        else:
            # Evidence counts toward the baseline only once it is clear that no double talk followed it.
            self._recent_evidence.append(evidence)
            if len(self._recent_evidence) == self._recent_evidence.maxlen:
                oldest = min(self._recent_evidence[0], _BANDS_TO_START)
                self._baseline = max(self._baseline * _BASELINE_DECAY, oldest)

    def _cancel(self, ago: int, delay: int) -> Pcm:
        if not self._canceller or abs(delay - self._reference_delay) > _TOLERATED_FRAMES:
            self._canceller, self._reference_delay = EchoCanceller(RATE), delay
            for earlier in range(ago + _TRAINING_FRAMES, ago, -1):
                self._canceller.process(self._heard[-1 - earlier], self._played[-1 - earlier - delay])
        return self._canceller.process(self._heard[-1 - ago], self._played[-1 - ago - self._reference_delay])


class EchoPath:
    """Learns whether, how late and how loud the played audio comes back through the microphone."""

    def __init__(self) -> None:
        # None while no echo is known.
        self.delay_frames: int | None = None
        # The line's steady noise, in each band.
        self.background = np.full(_BANDS, _SILENT_POWER, np.float32)
        rows = _LONG_FRAMES + 2 * MAX_DELAY_FRAMES
        # `_reverb` is what was played, with the reverberation that a room could add.
        self._played, self._reverb, self._heard = np.zeros((3, rows, _BANDS), np.float32)
        self._gains = np.zeros(_BANDS, np.float32)
        self._frames = 0

    def add(self, played: Bands, heard: Bands) -> None:
        reverb = np.maximum(played + _DISTORTION * played.mean(), self._reverb[-1] * _DECAY)
        for history, row in ((self._played, played), (self._reverb, reverb), (self._heard, heard)):
            history[:-1], history[-1] = history[1:], row
        self._frames += 1
        # There is something to learn only if what was played lately may be coming back now.
        if self._frames % _UPDATE_FRAMES == 0 and self._reverb[-MAX_DELAY_FRAMES:].max() > _SOUNDING_POWER:
            self._update()

    def echo(self, played_frames_ago: int) -> Bands:
        """The power to expect of the echo of a frame that was played."""
        at = len(self._reverb) - 1 - played_frames_ago
        # The delay is known to a frame or two, and a room's first sound comes before its loudest.
        power: Bands = self._gains * self._reverb[at - 1 : at + 4].max(axis=0)
        return power

    def _likeness(self, frames: int) -> NDArray[np.float32]:
        played, heard = self._played[-frames - MAX_DELAY_FRAMES :], self._heard[-frames:]
        return likeness_by_delay(played, heard, self.background + 1e-4 * heard.max())

    def _update(self) -> None:
        heard = self._heard[-min(self._frames, len(self._heard)) :]
        self.background = 5 * np.partition(heard, len(heard) // 8, axis=0)[len(heard) // 8] + _SILENT_POWER
        longer, recent = self._likeness(_LONG_FRAMES), self._likeness(_RECENT_FRAMES)
        delay = self.delay_frames
        best = int(np.maximum(longer, recent).argmax())
        found = recent[best] > ECHO_LIKENESS or longer[best] > _LONG_ECHO_LIKENESS
        if found and (delay is None or recent[best] > 1.5 * max(recent[delay], 0.1)):
            delay = best
        if delay is not None:
            self._measure(delay, longer[delay], recent[delay])

    def _measure(self, delay: int, longer: float, recent: float) -> None:
        # After a change of the path, only the latest frames show the new one.
        frames = _LONG_FRAMES if longer > 0.6 * recent else _RECENT_FRAMES
        end = len(self._reverb) - delay
        reverb, heard = self._reverb[end - frames : end], self._heard[-frames:]
        sounding = reverb.sum(axis=1) > 30 * _SOUNDING_POWER
        if sounding.sum() < _FRAMES_TO_MEASURE:
            return
        reverb, heard = reverb[sounding], np.maximum(heard[sounding] - self.background, 0)
        strong = reverb >= np.median(reverb, axis=0)
        ratios = np.sort(np.where(strong, heard / (reverb + _SILENT_POWER), np.inf), axis=0)
        # The upper quartile of the louder half: a caller who cuts in moves it little.
        gains = ratios[len(ratios) * 3 // 8]
        gains = np.maximum(gains, np.convolve(gains, np.full(5, 0.2, np.float32), "same"))
        if recent > _STILL_ECHO_LIKENESS or delay != self.delay_frames:
            self.delay_frames, self._gains = delay, gains
        elif any(
            sounding.sum() > least and np.median(gains) < np.median(self._gains) / fall
            for least, fall in _GONE
        ):
            self.delay_frames = None


def band_powers(two_frames: Pcm) -> Bands:
    """200 to 3,400 Hz, which every line carries. It also takes a stack of windows."""
    bins = np.fft.rfft(two_frames * _WINDOW)[..., _FIRST_BIN : _FIRST_BIN + _BANDS * _BINS_PER_BAND]
    by_band = (bins.real**2 + bins.imag**2).reshape(*bins.shape[:-1], _BANDS, _BINS_PER_BAND)
    return np.asarray(by_band.sum(axis=-1))


def _changes(powers: Bands, floor: Bands | float) -> Bands:
    """For each frame, how each band moved in the last 60 ms. What is under `floor` does not count."""
    level = np.log(powers + floor)
    moved = np.clip(level[3:] - level[:-3], -1.5, 3)
    # Any two voices share their syllables' rise and fall by chance. They do not share pitch and vowels.
    own: Bands = moved - 0.85 * moved.mean(axis=1, keepdims=True)
    return own


def likeness_by_delay(played: Bands, heard: Bands, heard_floor: Bands | float) -> NDArray[np.float32]:
    """How alike two runs of frames that end together rise and fall, for each delay that they allow.

    Only frames in which something was played count, so the caller's own turn does not dilute it.
    """
    played, heard = _changes(played, 1e-6), _changes(heard, heard_floor)
    delays = len(played) - len(heard) + 1
    sounding = (np.abs(played).mean(axis=1) > 0.05).astype(np.float32)
    pairs = heard @ played.T
    rows = np.arange(len(heard))
    shared = pairs[rows, rows + np.arange(delays)[:, None]].sum(axis=1)
    played_size = np.correlate(np.square(played).sum(axis=1), np.ones(len(heard), np.float32))
    heard_size = np.correlate(sounding, np.square(heard).sum(axis=1))
    # The constant keeps a chance match over a few frames from counting for much.
    likeness: NDArray[np.float32] = shared / (np.sqrt(played_size * heard_size) + 3 * _BANDS)
    return likeness[::-1]
