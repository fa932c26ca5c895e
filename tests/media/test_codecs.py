import numpy as np

from signaling.line import FRAME_SAMPLES, RATE
from signaling.media.codecs import CODECS, Decoder, Encoder
from tests.harness.caller import recording


def test_speech_after_a_long_idle_line_is_as_clear_as_after_a_short_one():
    speech = recording("last_commit")[: RATE // 2]

    def carried(idle_s):
        noise = np.random.default_rng(0).standard_normal(idle_s * RATE, np.float32) * np.float32(3e-4)
        encode, decode = Encoder(CODECS["opus"]), Decoder(CODECS["opus"])
        frames = np.concatenate([noise, speech]).reshape(-1, FRAME_SAMPLES)
        payloads = [payload for frame in frames for payload in encode(frame)]
        heard = np.concatenate([decode(payload) for payload in payloads])[idle_s * RATE :]
        error = min(np.std(heard[lag : lag + 7000] - speech[:7000]) for lag in range(300))
        return len(payloads) - len(set(payloads)), error

    (fresh_repeats, fresh_error), (idle_repeats, idle_error) = carried(2), carried(6)
    assert (fresh_repeats, idle_repeats) == (0, 150)
    assert idle_error < 1.2 * fresh_error < np.std(speech) / 2
