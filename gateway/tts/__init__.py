"""Text to speech (TTS): the engines, the chain that falls back through them, and text normalization."""
