"""Audio files in and out. What comes in is untrusted: only its content says what it is."""

import contextlib
import io
from collections.abc import Iterator
from typing import IO, Any

import av
import numpy as np

from gateway.language.en import push_to_talk as sentences
from gateway.language.errors import SpokenError
from signaling.line import RATE, Pcm
from signaling.media.pcm import Resampler, silence, to_frame

# None of these containers refers to anything outside itself, as a playlist does, and no protocol is allowed.
_CONFINED = {
    "format_whitelist": "aac,aiff,amr,caf,flac,matroska,mov,mp3,ogg,w64,wav",
    "protocol_whitelist": "none",
}
# A recorder that is stopped can leave half a packet. More than a few could have held a word.
_MAX_BAD_PACKETS = 3
_MP3_BITS_PER_S = 48_000


class TooLong(SpokenError):
    def __init__(self, limit_s: float) -> None:
        super().__init__(sentences.too_long(limit_s))


def length_s(file: IO[bytes], limit_s: float) -> float:
    """Adds up the packets' durations without decoding them. A browser writes no length in the header."""
    total_s = 0.0
    with _packets(file) as packets:
        for packet in packets:
            total_s += (packet.duration or 0) * float(packet.time_base or 0)
            if total_s > limit_s:
                raise TooLong(limit_s)
    return total_s


def decode(file: IO[bytes], limit_s: float = 600) -> Pcm:
    """Mono, at the line's rate. Raises a SpokenError that names what is wrong with the file."""
    resample, parts, samples, bad_packets = Resampler(), [], 0, 0
    with _packets(file) as packets:
        for packet in packets:
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                if (bad_packets := bad_packets + 1) > _MAX_BAD_PACKETS:
                    raise
                continue
            for frame in frames:
                assert isinstance(frame, av.AudioFrame)
                parts.append(resample(frame))
                if (samples := samples + len(parts[-1])) > limit_s * RATE:
                    raise TooLong(limit_s)
        parts.append(resample(None))
    if not samples:
        raise SpokenError(sentences.DAMAGED if bad_packets else sentences.EMPTY)
    return np.concatenate(parts)


@contextlib.contextmanager
def _packets(file: IO[bytes]) -> "Iterator[Iterator[av.Packet[Any]]]":
    if not file.seek(0, io.SEEK_END):
        raise SpokenError(sentences.EMPTY)
    file.seek(0)
    try:
        with av.open(file, "r", container_options=_CONFINED, metadata_errors="replace") as container:
            if not container.streams.audio:
                raise SpokenError(sentences.NO_SOUND_TRACK)
            yield container.demux(audio=0)
    # A wrong offset in the file comes back as the OSError of a seek.
    except (av.FFmpegError, ValueError, OSError) as error:
        raise SpokenError(sentences.DAMAGED, str(getattr(error, "strerror", error))) from error


class Mp3:
    """Encodes audio as it comes, to save memory, in the one format that iOS and every browser play."""

    def __init__(self) -> None:
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", "mp3")
        self._stream = self._container.add_stream("mp3", RATE, layout="mono", bit_rate=_MP3_BITS_PER_S)

    def add(self, samples: Pcm) -> int:
        """Gives the size in bytes so far."""
        if len(samples):
            self._container.mux(self._stream.encode(to_frame(samples)))
        return self._file.tell()

    def finish(self) -> bytes:
        # A player stops with an error at a file with no frames.
        if not self._stream.codec_context.is_open:
            self.add(silence(RATE // 10))
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return self._file.getvalue()
