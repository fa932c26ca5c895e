"""What push-to-talk says of a voice, and of a recording that cannot be used."""

VOICE_SAMPLE = "This is how I will read your replies."
EMPTY = "That recording is empty."
DAMAGED = "That recording is damaged, or is not in a format that I know."
NO_SOUND_TRACK = "That file has no sound track."


def too_long(limit_s: float) -> str:
    return f"That recording is longer than the limit of {limit_s / 60:g} minutes."
