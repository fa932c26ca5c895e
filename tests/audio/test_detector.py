import numpy as np

from gateway.audio.detector import Detector, Hearing, Silero
from gateway.replay.network import Network
from gateway.replay.scenario import LineSetup
from signaling.line import FRAME_SAMPLES, RATE
from tests.harness.caller import recording


def test_late_in_a_call_a_distant_voice_is_heard_as_it_is_at_the_start():
    """Silero's memory of a clear voice and of silence would leave it deaf to one in a noisy room."""
    random, silero = np.random.default_rng(0), Silero()
    clear, distant = recording("last_commit"), np.pad(recording("which_branch"), RATE // 2)
    ringing = random.standard_normal(RATE // 2) * np.exp(-np.arange(RATE // 2) / (RATE / 10))
    distant = np.convolve(distant, ringing / np.linalg.norm(ringing))
    rumble = np.convolve(random.standard_normal(len(distant)), np.ones(8), "same")
    distant += rumble * distant.std() / rumble.std()

    def speech_frames(detector, line, sound):
        sound = np.pad(sound, (4 * RATE, -len(sound) % FRAME_SAMPLES)).astype(np.float32)
        hearing, count = Hearing.QUIET, 0
        for frame in sound.reshape(-1, FRAME_SAMPLES):
            edge = detector.hear(line.carry(frame))
            hearing = edge.now if edge else hearing
            count += hearing is Hearing.SPEECH
        return count

    call = Detector(silero), Network(LineSetup(codec="pcmu"), 0)
    first = speech_frames(*call, distant)
    speech_frames(*call, clear)
    later = [speech_frames(*call, distant) for _ in range(4)]
    assert first > 40
    assert min(later) > 0.8 * first
