"""Arrays in, arrays out: echo cancellation, voice activity detection, playout, cues and audio files."""
