"""Orderwire's gateway: a phone line to coding agents."""

import os

# numpy's matrices here are small. Its own threads would only spin, on the cores that Whisper needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# By default ONNX Runtime keeps a device id and reports to Microsoft, and the hub's client reports too.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
