import numpy as np
import pytest

from gateway.replay import synthetic
from gateway.replay.acoustics import Acoustics
from gateway.replay.scenario import Echo, Noise, Said
from signaling.line import FRAME_SAMPLES, RATE
from signaling.media.pcm import rms, silence


def through(acoustics, played):
    frames = played[: len(played) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    return np.concatenate([acoustics.hear(frame) for frame in frames])


def test_the_echo_is_clipped_scaled_and_as_late_as_asked():
    clicks = silence(2 * RATE)
    clicks[[0, RATE]] = 1
    echo = Echo(gain=0.5, clip=0.2, delay_ms=25, changes=[{"at_s": 1, "delay_ms": 800}])
    heard = through(Acoustics(echo), clicks)
    assert list(np.flatnonzero(heard)) == [25 * 16, 1800 * 16]
    assert heard.max() == pytest.approx(0.1)


def test_a_room_is_a_convolution_without_its_leading_silence():
    random = np.random.default_rng(0)
    played, response = random.normal(0, 0.1, RATE).astype(np.float32), np.r_[3, random.normal(size=999)]
    heard = through(Acoustics(Echo(gain=1, room=np.r_[np.zeros(500), response])), played)
    assert np.corrcoef(heard, np.convolve(played, response)[:RATE])[0, 1] > 0.99999


@pytest.mark.parametrize("room", synthetic.ROOMS)
def test_a_room_keeps_the_meaning_of_the_gain(room, player):
    speech = player.sound(Said(say="The last commit doubled the delay between retries."))
    assert rms(through(Acoustics(Echo(gain=0.25, room=room)), speech)) / rms(speech) == pytest.approx(
        0.25, rel=0.25
    )


@pytest.mark.parametrize("noise", synthetic.NOISES)
def test_noise_loops_at_its_level(noise):
    heard = through(Acoustics(noise=Noise(play=noise, level_dbfs=-30)), silence(48 * RATE))
    assert 20 * np.log10(rms(heard)) == pytest.approx(-30, abs=0.1)
