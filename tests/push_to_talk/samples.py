"""Recordings as phones and browsers make them."""

import io

import av

from signaling.line import Pcm
from signaling.media.pcm import to_frame

# Container, codec, sample rate and layout.
FORMATS = {
    "iOS": ("ipod", "aac", 48_000, "mono"),
    "Safari": ("mp4", "aac", 44_100, "stereo"),
    "Chrome": ("webm", "libopus", 48_000, "stereo"),
    "Firefox": ("ogg", "libopus", 48_000, "mono"),
    "Android": ("adts", "aac", 16_000, "mono"),
    "vorbis": ("ogg", "vorbis", 44_100, "stereo"),
    "caf": ("caf", "alac", 44_100, "mono"),
    "mp3": ("mp3", "mp3", 44_100, "mono"),
    "flac": ("flac", "flac", 16_000, "mono"),
    "wav": ("wav", "pcm_s16le", 44_100, "stereo"),
    "wav24": ("wav", "pcm_s24le", 44_100, "mono"),
    "mulaw": ("wav", "pcm_mulaw", 8000, "mono"),
}
# Browsers write as they record, with no length in the header.
_OPTIONS = {"mp4": {"movflags": "empty_moov", "frag_duration": "500000"}, "webm": {"live": "1"}}


def encode(samples: Pcm, kind: str = "wav") -> bytes:
    container, codec, rate, layout = FORMATS[kind]
    with av.open(file := io.BytesIO(), "w", container, container_options=_OPTIONS.get(container)) as writer:
        stream = writer.add_stream(codec, rate, {"strict": "experimental"}, layout=layout)
        assert isinstance(stream, av.AudioStream)
        frame = to_frame(samples)
        frame.pts = 0
        writer.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def amr(seconds: float, wideband: bool = False) -> bytes:
    """RFC 4867, section 5: frames of the lowest mode, with every bit zero. av has no encoder for them."""
    header, frame = (b"#!AMR-WB\n", bytes(17)) if wideband else (b"#!AMR\n", bytes(12))
    return header + (b"\x04" + frame) * round(50 * seconds)
