"""RTP payloads to and from the line's samples."""

from collections import deque
from dataclasses import dataclass, field
from typing import Literal, cast

import av
import numpy as np

from signaling.line import RATE, Pcm
from signaling.media.pcm import Resampler, silence, to_frame

# Over the comfort noise's peaks, and 54 dB below full scale.
_IDLE_PEAK = 0.002
# The codec has settled on the noise after a second of it. The next two seconds are sent over and over.
_SETTLING_FRAMES, _LOOP_FRAMES = 50, 100


@dataclass(frozen=True)
class Codec:
    av_name: str
    sample_rate: int
    rtp_clock_rate: int
    encoder_options: dict[str, str] = field(default_factory=dict)


# By the name in SDP, in lower case, best first.
CODECS = {
    # In-band error correction lets a browser rebuild a lost packet from the next one.
    "opus": Codec(
        "libopus", RATE, 48_000, {"application": "voip", "b": "40000", "fec": "1", "packet_loss": "5"}
    ),
    # G.722 samples at 16 kHz, but its RTP clock is 8 kHz (RFC 3551, 4.5.2).
    "g722": Codec("g722", 16_000, 8_000),
    "pcmu": Codec("pcm_mulaw", 8_000, 8_000),
    "pcma": Codec("pcm_alaw", 8_000, 8_000),
}


def _context(codec: Codec, mode: Literal["r", "w"]) -> av.AudioCodecContext:
    context = cast(av.AudioCodecContext, av.CodecContext.create(codec.av_name, mode))
    context.format, context.layout, context.sample_rate = "s16", "mono", codec.sample_rate
    return context


class Encoder:
    def __init__(self, codec: Codec) -> None:
        self._context = _context(codec, "w")
        self._context.options = dict(codec.encoder_options)
        self._resampler = av.AudioResampler(
            "s16", "mono", codec.sample_rate, codec.sample_rate // 50, threads=1
        )
        # G.711 is cheap anyway, and G.722's decoder would fall out of step with its encoder.
        self._may_loop = codec is CODECS["opus"]
        self._idle_frames = 0
        self._latest: deque[list[bytes]] = deque(maxlen=_LOOP_FRAMES)

    def __call__(self, frame: Pcm) -> list[bytes]:
        """One 20 ms payload for each frame, once the resampler has filled.

        Encoding comfort noise afresh would be a third of all that a silent call costs.
        """
        self._idle_frames = self._idle_frames + 1 if np.abs(frame).max() < _IDLE_PEAK else 0
        if self._may_loop and self._idle_frames > _SETTLING_FRAMES + _LOOP_FRAMES:
            self._latest.rotate(-1)
        else:
            parts = self._resampler.resample(to_frame(frame))
            self._latest.append([bytes(packet) for part in parts for packet in self._context.encode(part)])
        return self._latest[-1]


class Decoder:
    def __init__(self, codec: Codec) -> None:
        self._context = _context(codec, "r")
        self._resample = Resampler()

    def __call__(self, payload: bytes) -> Pcm:
        """A damaged payload gives no samples."""
        try:
            # To av, an empty packet is the end of the stream.
            frames = self._context.decode(av.Packet(payload)) if payload else []
        except av.FFmpegError:
            frames = []
        return np.concatenate([silence(0), *map(self._resample, frames)])
