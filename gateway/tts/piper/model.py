"""Piper's voices, streamed.

Piper's network plans a row of frames from the phonemes, then turns frames into sound by convolutions
that see only their neighbours. So a phrase can be rendered a few frames at a time, and can be begun
before its last words are known: the rest is joined to the plan, not to the sound, which leaves no seam.
"""

import json
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from piper.config import PiperConfig
from piper.phoneme_ids import phonemes_to_ids

from gateway.language.phonemes import phonemize
from gateway.tts.engine import SPEECH_RMS, PauseTrimmer
from gateway.tts.piper.files import PARTS
from signaling.line import Pcm
from signaling.media.pcm import Resampler, rms, silence, to_frame

_SAMPLES_PER_FRAME = 256
# With this many frames around a piece, it differs from a whole rendering by less than -40 dB.
_FLOW_MARGIN, _VOCODER_MARGIN = 20, 7
# The first piece is quick, yet outlasts the making of the second.
# Each next one is twice the last, since margins are paid for each piece.
_FIRST_PIECE_FRAMES, _LARGEST_PIECE_FRAMES = 16, 80
# Each phoneme is rounded up to whole frames, so this share of a phrase does not follow the length scale.
_ROUNDING_SHARE = 0.25


@dataclass(frozen=True)
class Plan:
    ids: list[int]
    # The frame at which each phoneme id starts, and the last one ends.
    starts: NDArray[np.int64]
    frames: NDArray[np.float32]


class PiperModel:
    def __init__(self, folder: Path) -> None:
        self.config = PiperConfig.from_dict(json.loads((folder / "config.json").read_bytes()))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._parts = {
            part: onnxruntime.InferenceSession(folder / f"{part}.onnx", options, ["CPUExecutionProvider"])
            for part in PARTS
        }
        # This warms the network up, and shows how loud it is.
        self._gain = 1.0
        self._gain = SPEECH_RMS / rms(self.say("I could not say that part."))

    def say(self, text: str) -> Pcm:
        """A whole phrase at once."""
        stream = PiperStream(self)
        stream.plan(text, whole=True)
        pieces = []
        while stream.can_render:
            pieces.append(stream.render())
        return np.concatenate(pieces)

    def plan(self, text: str, rate: float = 1) -> Plan:
        sentences = phonemize(self.config.espeak_voice, text)
        known = self.config.phoneme_id_map
        phonemes = [phoneme for sentence in sentences for phoneme in [" ", *sentence] if phoneme in known]
        ids = phonemes_to_ids(phonemes[1:], known)
        stretch = (1 / rate - _ROUNDING_SHARE) / (1 - _ROUNDING_SHARE)
        scales = [self.config.noise_scale, self.config.length_scale * stretch, self.config.noise_w_scale]
        inputs = np.array([ids]), np.array([len(ids)]), np.array(scales, np.float32), _noise(2, len(ids))
        durations, mean, log_spread = self._run("planner", *inputs)
        counts = durations.ravel().astype(np.int64)
        mean, spread = np.repeat(mean, counts, 2), np.repeat(np.exp(log_spread), counts, 2)
        frames = mean + spread * _noise(*mean.shape[1:]) * self.config.noise_scale
        return Plan(ids, np.concatenate([[0], np.cumsum(counts)]), frames)

    def sound(self, frames: NDArray[np.float32], start: int, end: int) -> Pcm:
        """Frames `start` to `end`, at the voice's own sample rate."""
        flow_start, vocoder_start = max(0, start - _FLOW_MARGIN), max(0, start - _VOCODER_MARGIN)
        frames = frames[..., flow_start : end + _FLOW_MARGIN]
        (latent,) = self._run("flow", frames, np.ones_like(frames[:, :1]))
        with_margins = latent[..., vocoder_start - flow_start : end + _VOCODER_MARGIN - flow_start]
        (sound,) = self._run("vocoder", with_margins)
        kept: Pcm = sound.ravel()[(start - vocoder_start) * _SAMPLES_PER_FRAME :]
        return kept[: (end - start) * _SAMPLES_PER_FRAME] * np.float32(self._gain)

    def _run(self, part: str, *inputs: NDArray[Any]) -> Any:
        names = (given.name for given in self._parts[part].get_inputs())
        return self._parts[part].run(None, dict(zip(names, map(np.ascontiguousarray, inputs), strict=True)))


class PiperStream:
    """Renders one phrase piece by piece, while its text may still grow."""

    def __init__(self, model: PiperModel, rate: float = 1) -> None:
        self._model, self._rate = model, rate
        self._plan: Plan | None = None
        self._rendered = self._limit = self._last_piece_frames = 0
        self._resample, self._trim = Resampler(), PauseTrimmer()

    @property
    def can_render(self) -> bool:
        return self._rendered < self._limit

    @property
    def has_a_piece(self) -> bool:
        """Whether enough is planned to be worth a job. Rendering less would take longer than it plays."""
        return self._limit - self._rendered >= _FIRST_PIECE_FRAMES // 2

    @property
    def left_s(self) -> float:
        frames = self._plan.frames.shape[2] - self._rendered if self._plan else 0
        return frames * _SAMPLES_PER_FRAME / self._model.config.sample_rate

    def plan(self, text: str, whole: bool) -> None:
        """`text` is the phrase, or the start of it. What has been rendered stays."""
        plan = self._model.plan(text, self._rate)
        if self._plan and self._last_piece_frames:
            plan = _join(self._plan, plan, self._rendered + _FLOW_MARGIN)
        else:
            # The first two ids are the start mark and its padding.
            self._rendered = max(0, int(plan.starts[2]) - 2)
        self._plan, self._limit = plan, plan.frames.shape[2]
        if not whole:
            # The last word was planned as the end of a sentence, so it only shapes the ones before it.
            (space,) = self._model.config.phoneme_id_map[" "]
            last_space = max((at for at, phoneme in enumerate(plan.ids) if phoneme == space), default=0)
            self._limit = int(plan.starts[last_space]) - _FLOW_MARGIN

    def render(self) -> Pcm:
        """The next piece, at the line's rate. The silence before the first word is left out."""
        if not self._plan or not self.can_render:
            return silence(0)
        frames = min(max(2 * self._last_piece_frames, _FIRST_PIECE_FRAMES), _LARGEST_PIECE_FRAMES)
        start, self._rendered = self._rendered, min(self._rendered + frames, self._limit)
        self._last_piece_frames = self._rendered - start
        sound = self._model.sound(self._plan.frames, start, self._rendered)
        return self._trim(self._resample(to_frame(sound, self._model.config.sample_rate)))


def _join(old: Plan, new: Plan, frame: int) -> Plan:
    """`old` up to the first phoneme from `frame` on, then `new`. Later words can change earlier phonemes."""
    cut = int(np.searchsorted(old.starts, frame))
    matcher = SequenceMatcher(None, old.ids, new.ids[: len(old.ids) + 16], autojunk=False)
    matches = matcher.get_matching_blocks()
    match = next(match for match in matches if cut <= match.a + match.size)
    cut = max(cut, match.a)
    rest = match.b + cut - match.a
    return Plan(
        old.ids[:cut] + new.ids[rest:],
        np.concatenate([old.starts[:cut], new.starts[rest:] - new.starts[rest] + old.starts[cut]]),
        np.concatenate([old.frames[..., : old.starts[cut]], new.frames[..., new.starts[rest] :]], axis=2),
    )


def _noise(channels: int, length: int) -> NDArray[np.float32]:
    """Seeded, so that the same words always sound the same and a replayed call comes out the same."""
    return np.random.default_rng(0).standard_normal((length, channels), np.float32).T[None]
