"""RTP payloads to and from the line's samples."""

from dataclasses import dataclass, field
from typing import Literal, cast

import av
import numpy as np

from signaling.line import RATE, Pcm
from signaling.media.pcm import Resampler, silence, to_frame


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

    def __call__(self, frame: Pcm) -> list[bytes]:
        """One 20 ms payload for each frame, once the resampler has filled."""
        parts = self._resampler.resample(to_frame(frame))
        return [bytes(packet) for part in parts for packet in self._context.encode(part)]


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
