"""What the gateway needs of speech recognition (STT)."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from gateway.audio.echo import EchoFrame
from gateway.base.workers import Workers
from gateway.stt.transcripts import Span, Transcript
from gateway.stt.vocabulary import Vocabulary
from signaling.line import Pcm


class RecognitionStream(Protocol):
    """One call's audio on its way to words: frames in, transcripts out."""

    # The names in the project that the call is on.
    vocabulary: Vocabulary

    def push(self, frame: EchoFrame) -> None:
        """Takes the call's next frame, whether or not it holds speech."""

    def finalize(self, utterance: Span, in_context: bool, dictating: bool) -> None:
        """The caller has paused. Final transcripts follow, until they cover the whole utterance.

        Without `in_context`, earlier speech may be somebody else's, and must not end up in these words.
        """

    def resume(self, pause_ms: int) -> None:
        """The caller goes on with the same utterance, so a later `finalize` will cover more."""


class Recognizer(Protocol):
    """A loaded engine, which all calls share."""

    def stream(
        self, emit: Callable[[Transcript], None], workers: Workers, tasks: asyncio.TaskGroup
    ) -> RecognitionStream:
        """Opens a call's stream. Its tasks end by themselves, once they have answered each `finalize`."""

    async def transcribe(self, audio: Pcm, vocabulary: Vocabulary, workers: Workers) -> str:
        """The words of a whole recording."""

    def finish_loading(self, in_background: bool) -> None:
        """Loads what improves its results, but what no call has to wait for."""
