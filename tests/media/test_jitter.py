import numpy as np
import pytest

from signaling.line import FRAME_SAMPLES, RATE
from signaling.media.codecs import CODECS, Encoder
from signaling.media.jitter import JitterBuffer
from signaling.media.pcm import rms

OPUS = CODECS["opus"]


def bursts(seconds):
    """A 200 Hz tone in the first half of each second."""
    at = np.arange(seconds * RATE) / RATE
    return (0.3 * np.sin(2 * np.pi * 200 * at) * (at % 1 < 0.5)).astype(np.float32)


def carry(audio, arrival, codec=OPUS, header=lambda index: (1, 0)):
    """Each frame's level at the far end. `arrival` gives a packet's tick, or None if it is lost."""
    encode, buffer, due = Encoder(codec), JitterBuffer(codec), {}
    payloads = [payload for frame in audio.reshape(-1, FRAME_SAMPLES) for payload in encode(frame)]
    for index, payload in enumerate(payloads):
        source, offset = header(index)
        timestamp = (index * codec.rtp_clock_rate // 50 + offset) % 2**32
        due.setdefault(arrival(index), []).append((source, timestamp, payload))
    levels = []
    for tick in range(len(payloads) + 25):
        for packet in due.get(tick, []):
            buffer.push(*packet)
        frame = buffer.pull()
        assert frame.shape == (FRAME_SAMPLES,)
        levels.append(rms(frame))
    return np.array(levels)


def loud(levels):
    return levels > 0.1


def last_delay_ms(levels):
    """How long after its whole second the last burst began."""
    loud_frames = np.flatnonzero(loud(levels))
    return loud_frames[1:][np.diff(loud_frames) > 10][-1] % 50 * 20


@pytest.mark.parametrize("codec", CODECS)
def test_a_clean_line_adds_at_most_a_frame(codec):
    levels = carry(bursts(4), lambda index: index, CODECS[codec])
    assert last_delay_ms(levels) <= 20
    assert loud(levels).sum() == pytest.approx(100, abs=4)
    assert np.median(levels[loud(levels)]) == pytest.approx(0.212, abs=0.02)


def test_a_lost_packet_leaves_no_hole_and_no_delay():
    levels = carry(bursts(3), lambda index: None if index == 60 else index)
    assert loud(levels[52:74]).all()
    assert last_delay_ms(levels) <= 20


def test_loss_and_jitter_build_up_no_delay():
    random = np.random.default_rng(1)
    levels = carry(bursts(60), lambda index: None if random.random() < 0.05 else index + random.integers(3))
    assert loud(levels).sum() == pytest.approx(1500, rel=0.05)
    assert last_delay_ms(levels) <= 80


def test_speech_held_up_by_a_stall_is_played_whole_and_the_delay_then_goes():
    levels = carry(bursts(10), lambda index: 110 if 55 <= index < 110 else index)
    assert loud(levels).sum() >= 250
    assert last_delay_ms(levels) <= 20


def test_a_sender_that_skips_silence_is_heard_on_time():
    levels = carry(bursts(4), lambda index: index if index % 50 < 27 else None)
    assert levels[35:48].max() < 0.001
    assert last_delay_ms(levels) <= 20


@pytest.mark.parametrize("drift", [0.99, 1.01])
def test_a_drifting_clock_costs_no_speech(drift):
    levels = carry(bursts(20), lambda index: round(index * drift))
    assert loud(levels).sum() >= 495
    assert np.flatnonzero(loud(levels))[-1] <= 975 * drift + 3


@pytest.mark.parametrize(
    "header",
    [
        lambda index: (1, 2**32 - 48_000),
        lambda index: (1, 0) if index < 85 else (2, 123_456_789),
        lambda index: (1, 0 if index < 85 else -(10**7)),
        lambda index: (1, 0 if index < 85 else 10**7),
    ],
    ids=["wraps", "new source", "jumps back", "jumps on"],
)
def test_timestamps_may_wrap_or_restart(header):
    levels = carry(bursts(8), lambda index: index, header=header)
    assert loud(levels).sum() == pytest.approx(200, abs=8)
    assert last_delay_ms(levels) <= 40


def test_damaged_packets_do_no_lasting_harm():
    buffer, encode = JitterBuffer(OPUS), Encoder(OPUS)
    for index, frame in enumerate(bursts(1)[: 20 * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)):
        (payload,) = encode(frame)
        buffer.push(1, index * 960, {3: b"", 4: b"\xff" * 3}.get(index, payload))
        level = rms(buffer.pull())
    assert level > 0.15
