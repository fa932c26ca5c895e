import numpy as np
import pytest

from gateway.audio.vad import Silero, Vad, VadState
from gateway.replay.line import Network
from gateway.replay.scenario import LineSetup
from signaling.line import FRAME_MS, FRAME_SAMPLES, RATE, SAMPLES_PER_MS
from tests.harness.caller import recording


def test_late_in_a_call_a_distant_voice_is_heard_as_it_is_at_the_start():
    """Silero's state after a clear voice and silence would make it miss one in a noisy room."""
    random, silero = np.random.default_rng(0), Silero()
    clear, distant = recording("last_commit"), np.pad(recording("which_branch"), RATE // 2)
    ringing = random.standard_normal(RATE // 2) * np.exp(-np.arange(RATE // 2) / (RATE / 10))
    distant = np.convolve(distant, ringing / np.linalg.norm(ringing))
    rumble = np.convolve(random.standard_normal(len(distant)), np.ones(8), "same")
    distant += rumble * distant.std() / rumble.std()

    def speech_frames(vad, line, sound):
        sound = np.pad(sound, (4 * RATE, -len(sound) % FRAME_SAMPLES)).astype(np.float32)
        state, count = VadState.QUIET, 0
        for frame in sound.reshape(-1, FRAME_SAMPLES):
            edge = vad.hear(line.carry(frame))
            state = edge.now if edge else state
            count += state is VadState.SPEECH
        return count

    call = Vad(silero), Network(LineSetup(codec="pcmu"), 0)
    first = speech_frames(*call, distant)
    speech_frames(*call, clear)
    later = [speech_frames(*call, distant) for _ in range(4)]
    assert first > 40
    assert min(later) > 0.8 * first


@pytest.mark.parametrize(("noise_share", "pause_ms"), [(0, 40), (0.2, 80)])
def test_a_pause_is_reported_later_where_noise_could_hide_the_end_of_a_word(noise_share, pause_ms):
    speech = recording("last_commit")
    loudest = int(np.abs(speech[RATE:]).argmax()) + RATE
    cut_short = np.pad(speech[: loudest // FRAME_SAMPLES * FRAME_SAMPLES], (RATE, RATE))
    line = cut_short + np.random.default_rng(0).normal(0, noise_share * speech.std(), len(cut_short))
    vad = Vad(Silero())
    edges = [vad.hear(frame) for frame in line.astype(np.float32).reshape(-1, FRAME_SAMPLES)]
    last = max(at for at, edge in enumerate(edges, 1) if edge and edge.was is VadState.SPEECH)
    assert last * FRAME_MS - (len(line) - RATE) // SAMPLES_PER_MS == pause_ms
