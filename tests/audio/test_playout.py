import numpy as np

from gateway.audio.playout import Clip, Playout
from signaling.line import FRAME_SAMPLES


def playing(*levels):
    """A playout with one clip, which has a frame at each of these levels."""
    playout = Playout(lambda _: None, lambda _: None)
    playout.queue.append(Clip(np.repeat(np.float32(levels), FRAME_SAMPLES), complete=True))
    return playout


def pull(playout, frames):
    return [round(float(playout.pull()[-1]), 1) for _ in range(frames)]


def test_a_pause_is_silent_within_a_frame_and_resumes_at_the_clause():
    playout = playing(0.1, 0.1, *[0] * 7, 0.2, 0.3, 0.4, 0.5)
    assert pull(playout, 11)[-2:] == [0.2, 0.3]
    playout.pause()
    assert pull(playout, 3) == [0, 0, 0]
    playout.play()
    assert pull(playout, 5) == [0, 0.2, 0.3, 0.4, 0.5]


def test_a_noise_that_keeps_coming_back_cannot_keep_a_phrase_from_ending():
    playout = playing(*[0.1] * 30)
    for _ in range(5):
        pull(playout, 10)
        playout.pause()
        playout.play()
    assert not playout.queue
