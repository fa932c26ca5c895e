"""Push-to-talk: recordings and typed text in, replies as audio files out."""
