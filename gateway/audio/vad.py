"""Voice activity detection (VAD): where the caller's speech begins and pauses, in audio time."""

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import onnxruntime
import webrtcvad

from gateway.audio.faster_whisper_internals import FRESH_SILERO_STATE, SILERO_FILE, run_silero
from signaling.line import FRAME_MS, RATE, Pcm
from signaling.media.pcm import rms, silence, to_int16

# Silero reads 32 ms at a time, after 4 ms of what came before.
_WINDOW_SAMPLES, _CONTEXT_SAMPLES = 512, 64
# Speech starts at the first of these probabilities, and stops under the second.
_ACTIVATION, _DEACTIVATION = 0.5, 0.35
# Silero and webrtcvad both linger about 100 ms after a word. The level falls at once. A dip this short is
# often a stop inside a word, but Whisper's encoder takes as long again, and by then the word has gone on.
_PAUSE_MS = 40
# A background this near to the voice's level can hide the soft end of a word.
_NOISY, _PAUSE_IN_NOISE_MS = 10 ** (-25 / 20), 80
_BELOW_SPEECH, _ABOVE_BACKGROUND = 10 ** (-30 / 20), 10 ** (5 / 20)
_LEVEL_FRAMES = 3000 // FRAME_MS
# A phone that gates its microphone sends the room only around speech, so it is also measured just before.
_ROOM_FROM_MS, _ROOM_TO_MS = 460, 200
# Once Silero has decided, an onset is backdated by webrtcvad, and an end by the level, at most this far.
_ONSET_BACKDATE_MS, _END_BACKDATE_MS = 400, 160
# Silero takes up to 300 ms to be sure. A voiced sound this far above the background is reported at once,
# and withdrawn if it has been quiet this long, or has gone on that long, without Silero agreeing.
_SUDDEN, _SUDDEN_MIN_LEVEL = 10 ** (12 / 20), 0.004
_SOUND_QUIET_MS, _LONGEST_SOUND_MS = 200, 600
# Speech with no pause at all is given one, so that its audio need not be kept for ever.
_LONGEST_RUN_MS = 60_000
# Over a call, Silero's state makes it miss a voice that sounds unlike the last one. So it is reset after
# each utterance, and now and then on a quiet line. In noise, a reset often raises a false alarm.
_RESET_AFTER_MS, _RESET_EVERY_MS, _QUIET_LEVEL, _LOW_PROBABILITY = 1500, 5000, 0.002, 0.1
# Silero is a sixth of what a silent call costs. It is skipped once the line has been at its background level
# for this long. When the level rises, it first gets the last few windows.
_SKIP_AFTER_MS, _CATCH_UP_SAMPLES = 3000, _CONTEXT_SAMPLES + 6 * _WINDOW_SAMPLES
_RISEN = 10 ** (4 / 20)


class VadState(Enum):
    QUIET = auto()
    # Perhaps the start of speech.
    SOUND = auto()
    SPEECH = auto()


@dataclass(frozen=True)
class Edge:
    """A change of state. `at_ms` may be earlier than the frame that showed it."""

    was: VadState
    now: VadState
    at_ms: int


class Silero:
    """The VAD model, shared by all calls. faster-whisper's wrapper cannot carry its state between frames."""

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(SILERO_FILE, options, ["CPUExecutionProvider"])


class Vad:
    def __init__(self, silero: Silero) -> None:
        self._silero, self._rnn_state = silero, FRESH_SILERO_STATE
        self._low_since_ms, self._spoken_since_reset = 0, False
        self._unscored = silence(_CONTEXT_SAMPLES)
        self._probability = 0.0
        self._webrtc = webrtcvad.Vad(2)
        self._levels: deque[float] = deque(maxlen=_LEVEL_FRAMES)
        self._speech_level = 0.0
        self._now_ms = self._loud_ms = self._unvoiced_ms = self._paused_ms = self._risen_ms = 0
        self._background = self._room = 0.0
        self._state, self._since_ms = VadState.QUIET, 0

    def hear(self, frame: Pcm, echo_only: bool = False) -> Edge | None:
        self._now_ms += FRAME_MS
        self._reset_if_due()
        probability = self._speech_probability(frame)
        voiced = self._webrtc.is_speech(to_int16(frame).tobytes(), RATE)
        if echo_only or not voiced:
            self._unvoiced_ms = self._now_ms
        if loud := self._loud(frame, 0 if echo_only else probability) and not echo_only:
            self._loud_ms = self._now_ms

        quiet_ms, lasted_ms = self._now_ms - self._loud_ms, self._now_ms - self._since_ms
        if self._state is VadState.SPEECH:
            noisy = max(self._background, self._room) > self._speech_level * _NOISY
            pause_ms = _PAUSE_IN_NOISE_MS if noisy else _PAUSE_MS
            if probability < _DEACTIVATION or quiet_ms >= pause_ms or lasted_ms >= _LONGEST_RUN_MS:
                self._paused_ms = self._now_ms
                return self._change(VadState.QUIET, max(self._loud_ms, self._now_ms - _END_BACKDATE_MS))
        elif loud and probability >= _ACTIVATION:
            if self._now_ms - self._paused_ms > _ROOM_FROM_MS:
                self._room = self._level_before_onset()
            onset_ms = min(self._unvoiced_ms, self._now_ms - FRAME_MS)
            began_ms = max(onset_ms, self._now_ms - _ONSET_BACKDATE_MS, self._paused_ms)
            return self._change(VadState.SPEECH, began_ms)
        elif self._state is VadState.SOUND:
            if quiet_ms >= _SOUND_QUIET_MS or lasted_ms >= _LONGEST_SOUND_MS:
                return self._change(VadState.QUIET, self._now_ms)
        elif loud and voiced and lasted_ms >= _LONGEST_SOUND_MS and self._sudden():
            return self._change(VadState.SOUND, self._now_ms)
        return None

    def _reset_if_due(self) -> None:
        if self._state is not VadState.QUIET or self._probability > _LOW_PROBABILITY:
            self._low_since_ms = self._now_ms
        self._spoken_since_reset |= self._state is VadState.SPEECH
        low_ms = self._now_ms - self._low_since_ms
        after_speech = self._spoken_since_reset and low_ms >= _RESET_AFTER_MS
        if after_speech or (low_ms >= _RESET_EVERY_MS and self._background < _QUIET_LEVEL):
            self._rnn_state = FRESH_SILERO_STATE
            self._low_since_ms, self._spoken_since_reset = self._now_ms, False

    def _change(self, state: VadState, at_ms: int) -> Edge:
        edge = Edge(self._state, state, at_ms)
        self._state, self._since_ms = state, self._now_ms
        return edge

    def _level_before_onset(self) -> float:
        levels = sorted(list(self._levels)[-_ROOM_FROM_MS // FRAME_MS : -_ROOM_TO_MS // FRAME_MS])
        return levels[len(levels) // 2] if levels else 0

    def _sudden(self) -> bool:
        """It takes two loud frames, so that a click does not count."""
        return min(self._levels[-1], self._levels[-2]) > max(self._background * _SUDDEN, _SUDDEN_MIN_LEVEL)

    def _loud(self, frame: Pcm, probability: float) -> bool:
        """Judged against this caller's own voice and background, so that the volume does not matter."""
        level = rms(frame)
        self._levels.append(level)
        # It halves in about a second, in case the caller turns away.
        self._speech_level = max(self._speech_level * 0.985, level if probability >= _ACTIVATION else 0)
        self._background = sorted(self._levels)[len(self._levels) // 10]
        # In heavy noise, speech barely stands out, and Silero has to decide alone.
        limit = min(max(self._background, self._room) * _ABOVE_BACKGROUND, self._speech_level / 5)
        return level > max(limit, self._speech_level * _BELOW_SPEECH)

    def _speech_probability(self, frame: Pcm) -> float:
        self._unscored = np.concatenate([self._unscored, frame])
        if self._probability >= _DEACTIVATION or rms(frame) > max(self._background * _RISEN, 1e-4):
            self._risen_ms = self._now_ms
        if self._now_ms - self._risen_ms > _SKIP_AFTER_MS:
            self._unscored = self._unscored[-_CATCH_UP_SAMPLES:]
            return self._probability
        while len(self._unscored) >= _CONTEXT_SAMPLES + _WINDOW_SAMPLES:
            window = self._unscored[: _CONTEXT_SAMPLES + _WINDOW_SAMPLES]
            self._probability, self._rnn_state = run_silero(self._silero.session, window, self._rnn_state)
            self._unscored = self._unscored[_WINDOW_SAMPLES:]
        return self._probability
