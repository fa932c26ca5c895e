import pytest

# For a test that needs Whisper to find certain words in a real-time call, from which a busy machine drops
# audio. Not for one that guards a side effect, a secret or a leak: a second try would hide a race there.
second_try = pytest.mark.flaky(reruns=1)
