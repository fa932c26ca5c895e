"""Whisper as a `Recognizer`. Whisper takes only whole clips, so this cuts calls and recordings into them."""

import asyncio
import itertools
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from faster_whisper.vad import VadOptions, get_speech_timestamps

from gateway.audio.cleanup import LEAD_FRAMES, caller_audio
from gateway.audio.echo import EchoFrame
from gateway.base.errors import StartError
from gateway.base.machine import give_back_free_memory
from gateway.base.settings import Settings
from gateway.base.workers import Workers
from gateway.language.en import hints
from gateway.language.en.syntax import words
from gateway.stt.transcripts import FinalTranscript, InterimTranscript, Span, Transcript, TranscriptionFailed
from gateway.stt.vocabulary import Vocabulary
from gateway.stt.whisper.files import second_folder, whisper_folder
from gateway.stt.whisper.model import SHORT_CLIP_SAMPLES, Whisper, WhisperSetup
from gateway.stt.whisper.passes import Transcription
from signaling.line import FRAME_MS, RATE, SAMPLES_PER_MS, Pcm

log = logging.getLogger(__name__)

READY = "The second Whisper model is ready."
# This gives it a third of a normal thread's CPU time. With less, a build would keep callers waiting.
_SECOND_MODEL_NICENESS = 5

# A recording is searched for speech in blocks. Whisper gets only the speech: it hallucinates in silence.
_BLOCK_SAMPLES = 60 * RATE
_RECORDING_VAD = VadOptions(
    min_silence_duration_ms=500, speech_pad_ms=400, max_speech_duration_s=SHORT_CLIP_SAMPLES / RATE
)
# A live turn that comes up to this much later goes before a long recording's next clip.
_RECORDING_SLACK_S = 10

# The audio that a stream keeps: more than any span with its lead.
_HISTORY_FRAMES = 90_000 // FRAME_MS
# An utterance is cut after a span this long that ended in a pause that long, so cuts fall between words.
# A cut costs some words, so a request of usual length has none. The last pair may cut a word, but keeps
# the span within Whisper's short window.
_FIRST_CUT_MS = ((6000, 260), (8000, 140), (8800, 60), (9500, 0))
# Later cuts come sooner, so that a long request costs no more at its end than a short one.
_LATER_CUTS_MS = ((2500, 260), (3500, 140), (6000, 60), (8500, 0))
# Two spans may be one sentence if the gap between them is under the first, and they last at most the second.
_MAX_GAP_MS, _MAX_JOINED_MS = 1800, 6000
# After a gap this long, the earlier sentence is probably over.
_LONG_GAP_MS = 1100
# A span with this echo likeness may be our own voice.
_PERHAPS_ECHO = 0.2


def load_whisper(settings: Settings, replicas: int) -> "WhisperRecognizer":
    folder, threads = whisper_folder(settings.whisper_model), min(os.cpu_count() or 1, 4)
    device, compute = settings.whisper_device, settings.whisper_compute
    setup = WhisperSetup(folder, device, compute, settings.whisper_language, threads, replicas)
    find_second = partial(second_folder, settings.whisper_model, settings.whisper_second_model)
    return WhisperRecognizer(Whisper(setup), find_second)


class WhisperRecognizer:
    def __init__(self, whisper: Whisper, find_second: Callable[[], Path | None] = lambda: None) -> None:
        """`find_second` gives the folder of the model for second passes, and may have to download it."""
        self._whisper, self._find_second = whisper, find_second

    def stream(
        self, emit: Callable[[Transcript], None], workers: Workers, tasks: asyncio.TaskGroup
    ) -> "WhisperStream":
        return WhisperStream(self._whisper, emit, workers, tasks)

    async def transcribe(self, audio: Pcm, vocabulary: Vocabulary, workers: Workers) -> str:
        """Transcribes a recording a clip at a time, so that live calls never wait long for it."""
        slack_s = 0 if len(audio) <= SHORT_CLIP_SAMPLES else _RECORDING_SLACK_S
        texts: list[str] = []
        while len(audio):
            block = audio[:_BLOCK_SAMPLES]
            clips = await workers.run(partial(_speech_clips, block), slack_s)
            used = len(block)
            # The block's end may cut a word, so the next block takes that clip again.
            if len(audio) > used and clips and clips[-1].stop > used - RATE:
                used = clips.pop().start
            for clip in clips:
                transcription = Transcription(self._whisper, vocabulary)
                await workers.run(partial(transcription.first_pass, block[clip]), slack_s)
                texts.append(await transcription.finish(workers, slack_s))
            audio = audio[used:]
        return " ".join(filter(None, texts))

    def finish_loading(self, in_background: bool) -> None:
        """Loads the second model. In the background, calls do without it until then, or for good."""

        def fetch() -> None:
            if self._find_second() and threading.main_thread().is_alive():
                # An exit may abandon a download, but would crash in the middle of CTranslate2.
                threading.Thread(target=_or_warn, args=[load_at_low_priority], daemon=False).start()

        def load_at_low_priority() -> None:
            # The model's threads inherit this. At full priority, they make other calls' audio late on two
            # cores. Except on Linux, it would hold for the whole process.
            if sys.platform == "linux":
                os.nice(_SECOND_MODEL_NICENESS)
            self.finish_loading(in_background=False)

        if in_background:
            threading.Thread(target=_or_warn, args=[fetch], daemon=True).start()
        elif folder := self._find_second():
            self._whisper.second = Whisper(replace(self._whisper.setup, folder=folder))
            # Loading frees 300 MB of half-precision weights.
            give_back_free_memory()
            log.info(READY)


def _or_warn(step: Callable[[], None]) -> None:
    try:
        step()
    except StartError as error:
        log.warning("There is no second Whisper model. %s", error)


def _speech_clips(block: Pcm) -> list[slice]:
    """Each holds as many stretches of speech as Whisper's short window takes."""
    clips: list[slice] = []
    for speech in get_speech_timestamps(block.copy(), _RECORDING_VAD):
        joins = clips and speech["end"] - clips[-1].start <= SHORT_CLIP_SAMPLES
        clips.append(slice(clips.pop().start if joins else speech["start"], speech["end"]))
    return clips


@dataclass(frozen=True)
class _Transcribed:
    """A span that is done, kept as the context of the next."""

    span: Span
    audio: Pcm
    text: str
    echo_likeness: float

    def gap_ms(self, later: Span) -> int:
        return max(0, later.start_ms - self.span.end_ms)

    def may_continue_in(self, later: Span) -> bool:
        """Whether the two may be one sentence."""
        near = self.span.start_ms < later.start_ms and self.gap_ms(later) < _MAX_GAP_MS
        short = later.end_ms - self.span.start_ms - self.gap_ms(later) <= _MAX_JOINED_MS
        return near and short and self.echo_likeness < _PERHAPS_ECHO


class WhisperStream:
    """Transcribes a call's utterance at each pause, from its start or from where it was last cut."""

    def __init__(
        self, whisper: Whisper, emit: Callable[[Transcript], None], workers: Workers, tasks: asyncio.TaskGroup
    ) -> None:
        self.vocabulary = Vocabulary()
        self._whisper, self._emit, self._workers, self._tasks = whisper, emit, workers, tasks
        self._history: deque[EchoFrame] = deque(maxlen=_HISTORY_FRAMES)
        self._now_ms = self._cut_ms = 0
        # Of the last `finalize`: the utterance, its span after the last cut, and the task for that span.
        self._finalized: tuple[Span, Span, asyncio.Task[None]] | None = None
        # The last span that was transcribed, and the last one that began before it.
        self._latest: _Transcribed | None = None
        self._earlier: _Transcribed | None = None

    def push(self, frame: EchoFrame) -> None:
        self._history.append(frame)
        self._now_ms += FRAME_MS

    def finalize(self, utterance: Span, in_context: bool, dictating: bool) -> None:
        span = Span(max(utterance.start_ms, self._cut_ms), utterance.end_ms)
        self._finalized = utterance, span, self._tasks.create_task(self._report(span, in_context, dictating))

    def resume(self, pause_ms: int) -> None:
        assert self._finalized
        utterance, span, task = self._finalized
        limits = _FIRST_CUT_MS if span == utterance else _LATER_CUTS_MS
        if any(span.end_ms - span.start_ms >= length and pause_ms >= pause for length, pause in limits):
            self._cut_ms = span.end_ms
        else:
            # Whisper does better with a whole phrase than with its parts.
            task.cancel()

    async def _report(self, span: Span, in_context: bool, dictating: bool) -> None:
        try:
            transcript: Transcript = await self._transcribe(span, in_context, dictating)
        except Exception as error:
            log.exception("Whisper failed")
            transcript = TranscriptionFailed(span, repr(error))
        self._emit(transcript)

    async def _transcribe(self, span: Span, in_context: bool, dictating: bool) -> FinalTranscript:
        if self._latest and self._latest.span.start_ms < span.start_ms:
            self._earlier = self._latest
        earlier = self._earlier if self._earlier and self._earlier.may_continue_in(span) else None
        context = earlier if earlier and earlier.text and in_context else None
        # A sound just before the span that gave no words may be the start of its first word.
        adjoins = earlier and not earlier.text and not earlier.gap_ms(span)
        start_ms = earlier.span.start_ms if earlier and adjoins else span.start_ms
        usual = hints.EXPECTED_PHRASES if in_context else hints.EXPECTED_ON_HOLD
        expected = () if context and not context.gap_ms(span) else usual
        trusted = partial(hints.is_trusted_command, continues=bool(context))
        transcription = Transcription(self._whisper, self.vocabulary, expected, trusted, hints.is_no_request)
        frames, lead = self._frames(start_ms, span.end_ms)

        def first_pass() -> tuple[Pcm, float]:
            audio, likeness = caller_audio(frames, lead)
            transcription.first_pass(audio)
            return audio[(span.start_ms - start_ms) * SAMPLES_PER_MS :], round(likeness, 2)

        try:
            audio, echo_likeness = await self._workers.run(first_pass)
            if context and transcription.needs_context:
                text = await self._fragment(transcription, span, context)
            else:
                if transcription.has_interim and echo_likeness < _PERHAPS_ECHO:
                    self._emit(InterimTranscript(span, transcription.first_text))
                text = await transcription.finish(self._workers)
            if hints.has_doubtful_note_end(text, dictating):
                prompted = await transcription.pass_with(hints.NOTE_END_PROMPT, self._workers)
                text = hints.with_note_end(text, prompted)
        finally:
            transcription.cancelled = True
        self._latest = _Transcribed(span, audio, text, echo_likeness)
        alternative = transcription.first_text if transcription.first_text != text else ""
        return FinalTranscript(span, text, echo_likeness, alternative, transcription.unsure)

    async def _fragment(self, transcription: Transcription, span: Span, context: _Transcribed) -> str:
        """Transcribes a word or two with the speech before them. Alone, they are often taken for noise."""
        alone = transcription.first_text
        if hints.is_command(context.text) or context.gap_ms(span) >= _LONG_GAP_MS:
            alone = await transcription.finish(self._workers)
            # In a joint pass, a command would be bent into an ending for the sentence before it.
            if alone in hints.EXPECTED_PHRASES:
                return alone
        before = context.audio[: (span.start_ms - context.span.start_ms) * SAMPLES_PER_MS]
        return words_after(context.text, await transcription.pass_after(before, self._workers)) or alone

    def _frames(self, start_ms: int, end_ms: int) -> tuple[list[EchoFrame], int]:
        """The span's frames after a lead of earlier ones, and the length of that lead."""
        oldest_ms = self._now_ms - len(self._history) * FRAME_MS
        first, last = (max(0, at_ms - oldest_ms) // FRAME_MS for at_ms in (start_ms, end_ms))
        lead = min(first, LEAD_FRAMES)
        return list(itertools.islice(self._history, first - lead, last)), lead


def words_after(beginning: str, whole: str) -> str:
    """What the transcript of the whole has after the last word of the transcript of its beginning."""
    known, written = beginning.split(), whole.split()
    ends = [at + 1 for at, word in enumerate(written) if words(word) == words(known[-1])]
    # A cut can change the last word, and the same word further off is another one.
    near = [end for end in ends if abs(end - len(known)) <= 1]
    rest = " ".join(written[min(near, key=lambda end: abs(end - len(known)), default=len(written)) :])
    # Given a noise after a sentence, Whisper may write the sentence again.
    return "" if words(rest)[: len(words(beginning))] == words(beginning) else rest
