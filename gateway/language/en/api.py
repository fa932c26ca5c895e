"""What the HTTP API has a voice say."""

VOICE_SAMPLE = "This is how I will read your replies."
