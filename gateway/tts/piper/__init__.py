"""Piper, the local neural TTS engine."""
