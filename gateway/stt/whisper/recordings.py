"""Transcribes a recording of any length, a piece at a time, so that live calls never wait long for it."""

from functools import partial

from faster_whisper.vad import VadOptions, get_speech_timestamps

from gateway.base.workers import Workers
from gateway.stt.vocabulary import Vocabulary
from gateway.stt.whisper.model import SHORT_CLIP_SAMPLES, Whisper
from gateway.stt.whisper.recognition import Recognition
from signaling.line import RATE, Pcm

# Speech is looked for in this much at a time. Whisper gets nothing else, since it invents words in silence.
_BLOCK_SAMPLES = 60 * RATE
_SPEECH = VadOptions(
    min_silence_duration_ms=500, speech_pad_ms=400, max_speech_duration_s=SHORT_CLIP_SAMPLES / RATE
)
# A live turn that comes up to this much later goes before a long recording's next piece.
_SLACK_S = 10


async def transcribe_recording(audio: Pcm, whisper: Whisper, workers: Workers, vocabulary: Vocabulary) -> str:
    slack_s = 0 if len(audio) <= SHORT_CLIP_SAMPLES else _SLACK_S

    texts: list[str] = []
    while len(audio):
        block = audio[:_BLOCK_SAMPLES]
        pieces = await workers.run(partial(_pieces, block), slack_s)
        used = len(block)
        # The block's end may cut a word, so the next block takes that piece again.
        if len(audio) > used and pieces and pieces[-1].stop > used - RATE:
            used = pieces.pop().start
        for piece in pieces:
            recognition = Recognition(whisper, vocabulary)
            await workers.run(partial(recognition.begin, block[piece]), slack_s)
            texts.append(await recognition.finish(workers, slack_s))
        audio = audio[used:]
    return " ".join(filter(None, texts))


def _pieces(block: Pcm) -> list[slice]:
    """Each holds as many stretches of speech as Whisper's short window takes."""
    pieces: list[slice] = []
    for speech in get_speech_timestamps(block.copy(), _SPEECH):
        joins = pieces and speech["end"] - pieces[-1].start <= SHORT_CLIP_SAMPLES
        pieces.append(slice(pieces.pop().start if joins else speech["start"], speech["end"]))
    return pieces
