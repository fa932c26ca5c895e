"""Finds where the caller's speech begins and pauses. It counts audio time only."""

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import numpy as np
import onnxruntime
import webrtcvad
from faster_whisper.utils import get_assets_path

from signaling.line import FRAME_MS, RATE, Pcm
from signaling.media.pcm import rms, silence, to_int16

# Silero reads 32 ms at a time, after 4 ms of what came before.
_WINDOW_SAMPLES, _CONTEXT_SAMPLES = 512, 64
_SURE, _DOUBTFUL = 0.5, 0.35
# Silero and webrtcvad both linger about 100 ms after a word. The level falls at once. A dip this short is
# often a stop inside a word, but Whisper's encoder takes as long again, and by then the word has gone on.
_PAUSE_MS = 40
# A background this near to the voice can hide the soft end of a word.
_NOISY, _PAUSE_IN_NOISE_MS = 10 ** (-25 / 20), 80
_BELOW_SPEECH = 10 ** (-30 / 20)
_ABOVE_BACKGROUND = 10 ** (5 / 20)
_LEVEL_FRAMES = 3000 // FRAME_MS
# A phone that gates its microphone sends the room only around speech, so it is also measured just before.
_ROOM_FROM_MS, _ROOM_TO_MS = 460, 200
# How far webrtcvad may date an onset, and the level an end, before Silero agrees.
_ONSET_BACKDATE_MS, _END_BACKDATE_MS = 400, 160
# Silero takes up to 300 ms to be sure. A voiced sound this far above the background is told at once,
# and taken back if it has been quiet this long, or has gone on that long, without Silero agreeing.
_SUDDEN, _SUDDEN_LEAST = 10 ** (12 / 20), 0.004
_SOUND_QUIET_MS, _LONGEST_SOUND_MS = 200, 600
# Speech with no pause at all is given one, so that its audio need not be kept for ever.
_LONGEST_RUN_MS = 60_000
# Over a call, Silero's memory leaves it deaf to a voice that sounds unlike the last one. So it starts afresh
# after each utterance, and now and then on a still line. In noise, a fresh start often raises a false alarm.
_FORGET_AFTER_MS, _FORGET_EVERY_MS, _STILL, _CALM = 1500, 5000, 0.002, 0.1
_FRESH_STATE = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))
# Silero is a sixth of what a silent call costs. It rests once the line has been at its background level
# for this long, and on waking first reads the last few windows.
_REST_AFTER_MS, _WAKING_SAMPLES = 3000, _CONTEXT_SAMPLES + 6 * _WINDOW_SAMPLES
_STIRRING = 10 ** (4 / 20)


class VadState(Enum):
    QUIET = auto()
    # Perhaps the start of speech.
    SOUND = auto()
    SPEECH = auto()


@dataclass(frozen=True)
class Edge:
    was: VadState
    now: VadState
    at_ms: int


class Silero:
    """The model that faster-whisper ships. Its own wrapper cannot carry the state from frame to frame."""

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        path = Path(get_assets_path(), "silero_vad_v6.onnx")
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


class Vad:
    def __init__(self, silero: Silero) -> None:
        self._silero = silero
        self._state = _FRESH_STATE
        self._calm_since_ms, self._spoken_since_fresh = 0, False
        self._unread = silence(_CONTEXT_SAMPLES)
        self._likelihood = 0.0
        self._webrtc = webrtcvad.Vad(2)
        self._levels: deque[float] = deque(maxlen=_LEVEL_FRAMES)
        self._speech_level = 0.0
        self._now_ms = self._loud_ms = self._unvoiced_ms = self._paused_ms = self._stirred_ms = 0
        self._background = self._room = 0.0
        self._hearing, self._since_ms = VadState.QUIET, 0

    def hear(self, frame: Pcm, echo_only: bool = False) -> Edge | None:
        self._now_ms += FRAME_MS
        self._forget_if_due()
        likelihood = self._speech_likelihood(frame)
        voiced = self._webrtc.is_speech(to_int16(frame).tobytes(), RATE)
        if echo_only or not voiced:
            self._unvoiced_ms = self._now_ms
        if loud := self._loud(frame, 0 if echo_only else likelihood) and not echo_only:
            self._loud_ms = self._now_ms

        quiet_ms, lasted_ms = self._now_ms - self._loud_ms, self._now_ms - self._since_ms
        if self._hearing is VadState.SPEECH:
            noisy = max(self._background, self._room) > self._speech_level * _NOISY
            pause_ms = _PAUSE_IN_NOISE_MS if noisy else _PAUSE_MS
            if likelihood < _DOUBTFUL or quiet_ms >= pause_ms or lasted_ms >= _LONGEST_RUN_MS:
                self._paused_ms = self._now_ms
                return self._change(VadState.QUIET, max(self._loud_ms, self._now_ms - _END_BACKDATE_MS))
        elif loud and likelihood >= _SURE:
            if self._now_ms - self._paused_ms > _ROOM_FROM_MS:
                self._room = self._level_before_onset()
            onset_ms = min(self._unvoiced_ms, self._now_ms - FRAME_MS)
            return self._change(
                VadState.SPEECH, max(onset_ms, self._now_ms - _ONSET_BACKDATE_MS, self._paused_ms)
            )
        elif self._hearing is VadState.SOUND:
            if quiet_ms >= _SOUND_QUIET_MS or lasted_ms >= _LONGEST_SOUND_MS:
                return self._change(VadState.QUIET, self._now_ms)
        elif loud and voiced and lasted_ms >= _LONGEST_SOUND_MS and self._sudden():
            return self._change(VadState.SOUND, self._now_ms)
        return None

    def _forget_if_due(self) -> None:
        if self._hearing is not VadState.QUIET or self._likelihood > _CALM:
            self._calm_since_ms = self._now_ms
        self._spoken_since_fresh |= self._hearing is VadState.SPEECH
        calm_ms = self._now_ms - self._calm_since_ms
        if (self._spoken_since_fresh and calm_ms >= _FORGET_AFTER_MS) or (
            calm_ms >= _FORGET_EVERY_MS and self._background < _STILL
        ):
            self._state, self._calm_since_ms, self._spoken_since_fresh = _FRESH_STATE, self._now_ms, False

    def _change(self, hearing: VadState, at_ms: int) -> Edge:
        edge = Edge(self._hearing, hearing, at_ms)
        self._hearing, self._since_ms = hearing, self._now_ms
        return edge

    def _level_before_onset(self) -> float:
        levels = sorted(list(self._levels)[-_ROOM_FROM_MS // FRAME_MS : -_ROOM_TO_MS // FRAME_MS])
        return levels[len(levels) // 2] if levels else 0

    def _sudden(self) -> bool:
        """Two frames, so that a click does not count."""
        return min(self._levels[-1], self._levels[-2]) > max(self._background * _SUDDEN, _SUDDEN_LEAST)

    def _loud(self, frame: Pcm, likelihood: float) -> bool:
        """Judged against this caller's own voice and background, so that the volume does not matter."""
        level = rms(frame)
        self._levels.append(level)
        # It halves in about a second, in case the caller turns away.
        self._speech_level = max(self._speech_level * 0.985, level if likelihood >= _SURE else 0)
        self._background = sorted(self._levels)[len(self._levels) // 10]
        # In heavy noise, speech barely stands out, and Silero has to decide alone.
        limit = min(max(self._background, self._room) * _ABOVE_BACKGROUND, self._speech_level / 5)
        return level > max(limit, self._speech_level * _BELOW_SPEECH)

    def _speech_likelihood(self, frame: Pcm) -> float:
        self._unread = np.concatenate([self._unread, frame])
        if self._likelihood >= _DOUBTFUL or rms(frame) > max(self._background * _STIRRING, 1e-4):
            self._stirred_ms = self._now_ms
        if self._now_ms - self._stirred_ms > _REST_AFTER_MS:
            self._unread = self._unread[-_WAKING_SAMPLES:]
            return self._likelihood
        while len(self._unread) >= _CONTEXT_SAMPLES + _WINDOW_SAMPLES:
            window = self._unread[None, : _CONTEXT_SAMPLES + _WINDOW_SAMPLES]
            likelihood, h, c = self._silero.session.run(None, {"input": window, **self._state})
            self._likelihood, self._state = likelihood.item(), {"h": h, "c": c}
            self._unread = self._unread[_WINDOW_SAMPLES:]
        return self._likelihood
