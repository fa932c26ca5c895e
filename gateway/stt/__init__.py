"""Speech to text (STT): frames in, interim and final transcripts out."""
