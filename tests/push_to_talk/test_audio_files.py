import io
import random
import socket

import av
import numpy as np
import pytest

from gateway.audio.files import TooLong, decode, length_s
from gateway.language.errors import SpokenError
from signaling.line import RATE
from tests.harness.caller import recording
from tests.push_to_talk.samples import FORMATS, amr, encode

SPEECH = recording("which_branch")


@pytest.mark.parametrize("kind", FORMATS)
def test_what_phones_and_browsers_record_is_read_whatever_its_name(kind, tmp_path):
    (file := tmp_path / "recording.m3u8").write_bytes(encode(SPEECH, kind))
    with file.open("rb") as opened:
        decoded = decode(opened)
        assert length_s(opened, 60) == pytest.approx(len(SPEECH) / RATE, abs=0.2)
    assert len(decoded) == pytest.approx(len(SPEECH), abs=0.2 * RATE)
    match = np.fft.irfft(np.fft.rfft(decoded, 2**17) * np.fft.rfft(SPEECH, 2**17).conj()).max()
    assert match > 0.9 * np.linalg.norm(decoded) * np.linalg.norm(SPEECH)


@pytest.mark.parametrize("wideband", [False, True])
def test_amr_is_read(wideband):
    assert len(decode(io.BytesIO(amr(2, wideband)))) == pytest.approx(2 * RATE, abs=100)


def test_a_browsers_recording_that_was_never_closed_is_read():
    assert len(decode(io.BytesIO(encode(SPEECH, "Chrome")[:-40]))) > 0.9 * len(SPEECH)


def test_a_picture_has_no_sound_track():
    with av.open(file := io.BytesIO(), "w", "webm") as writer:
        stream = writer.add_stream("libvpx", width=16, height=16)
        writer.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode(None)])
    with pytest.raises(SpokenError, match="no sound track"):
        decode(file)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(b"", "empty", id="no bytes"),
        pytest.param(encode(SPEECH).partition(b"data")[0] + b"data\0\0\0\0", "empty", id="only a header"),
        pytest.param(b"Not audio at all. " * 99, "damaged", id="text"),
        pytest.param(encode(SPEECH, "iOS")[:4000], "damaged", id="no index"),
    ],
)
def test_the_cause_is_named(content, cause):
    with pytest.raises(SpokenError, match=cause):
        decode(io.BytesIO(content))


@pytest.mark.parametrize("read", [length_s, decode])
def test_the_limit_holds_where_the_header_gives_no_length(read):
    with pytest.raises(TooLong):
        read(io.BytesIO(encode(SPEECH, "Chrome")), 1)


def test_a_playlist_opens_no_other_file_and_no_url(tmp_path, monkeypatch):
    (tmp_path / "private.mp3").write_bytes(encode(SPEECH, "mp3"))
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n".format
        concat = "ffconcat version 1.0\nfile private.mp3\n"
        for content in (concat, playlist("private.mp3"), playlist(url)):
            (file := tmp_path / "list.m3u8").write_text(content)
            with file.open("rb") as opened, pytest.raises(SpokenError, match="damaged"):
                decode(opened)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    # Unconfined, the decoder does follow it.
    with av.open(io.BytesIO(concat.encode())) as container:
        assert next(container.decode(audio=0)).samples


@pytest.mark.parametrize("kind", FORMATS)
def test_any_damage_gives_sound_or_a_sentence(kind):
    whole, chance = encode(SPEECH[: RATE // 2], kind), random.Random(0)
    for _ in range(20):
        damaged = bytearray(whole[: chance.choice([len(whole), chance.randrange(1, len(whole))])])
        for _ in range(5):
            damaged[chance.randrange(min(len(damaged), chance.choice([100, 10**6])))] = chance.randrange(256)
        try:
            length_s(io.BytesIO(damaged), 10)
            assert np.isfinite(decode(io.BytesIO(damaged), 10)).all()
        except SpokenError as error:
            assert error.sentence.startswith("That ")
