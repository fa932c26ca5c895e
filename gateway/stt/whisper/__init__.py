"""The Whisper recognizer, on faster-whisper."""
