"""Text to phonemes by espeak-ng, for the voice and for comparing how names sound."""

import functools
import threading

from piper.phonemize_espeak import EspeakPhonemizer

# espeak-ng keeps its state in globals.
_ESPEAK = threading.Lock()
# Initializing it a second time can crash the process.
_phonemizer = functools.cache(EspeakPhonemizer)


def phonemize(espeak_voice: str, text: str) -> list[list[str]]:
    """The phonemes of each sentence."""
    with _ESPEAK:
        return _phonemizer().phonemize(espeak_voice, text.replace("\0", " "))
