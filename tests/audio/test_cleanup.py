import numpy as np

from gateway.audio.cleanup import caller_audio
from gateway.audio.echo import ECHO_LIKENESS, EchoFrame
from signaling.line import FRAME_SAMPLES, RATE
from tests.harness.caller import recording


def likeness(caller_s):
    """Of a caller who follows a reply, on a line whose echo guard never became sure of them."""
    reply = recording("which_branch")[:RATE]
    caller = np.resize(recording("last_commit"), caller_s * RATE)
    played, heard = np.pad(reply, (0, len(caller))), np.pad(caller, (RATE, 0))
    pairs = zip(played.reshape(-1, FRAME_SAMPLES), heard.reshape(-1, FRAME_SAMPLES), strict=True)
    frames = [EchoFrame(ours, theirs, theirs, delay_frames=20) for ours, theirs in pairs]
    return caller_audio(frames, RATE // FRAME_SAMPLES)[1]


def test_speech_that_outlasts_any_echo_is_the_callers():
    assert likeness(caller_s=1) == 1
    assert likeness(caller_s=3) < ECHO_LIKENESS
