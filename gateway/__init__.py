import os

# numpy's matrices here are small. Its own threads would only spin, on the cores that Whisper needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
