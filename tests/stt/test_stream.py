"""The recognizer's port, with real Whisper behind it."""

import asyncio
import contextlib
from itertools import pairwise

import numpy as np
import pytest

from gateway.audio.echo import EchoFrame
from gateway.base.settings import Settings
from gateway.stt.registry import load_recognizer
from gateway.stt.transcripts import FinalTranscript, Span, TranscriptionFailed
from gateway.stt.vocabulary import Vocabulary
from gateway.stt.whisper.recognizer import words_after
from signaling.line import FRAME_MS, FRAME_SAMPLES, SAMPLES_PER_MS
from signaling.media.pcm import silence
from tests.harness.caller import recording
from tests.harness.scoring import plain, word_errors


@pytest.fixture(scope="module")
def recognizer():
    return load_recognizer(Settings())


class Call:
    """Feeds a stream as a call does, and is its workers too."""

    def __init__(self, recognizer, tasks):
        self.transcripts, self.now_ms, self.jobs_run = [], 0, 0
        self.fault = None
        self.stream = recognizer.stream(self.transcripts.append, self, tasks)

    async def run(self, job, slack_s=0):
        await asyncio.sleep(0)
        if self.fault:
            raise self.fault
        self.jobs_run += 1
        return job()

    def hears(self, audio):
        for frame in np.pad(audio, (0, -len(audio) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES):
            self.stream.push(EchoFrame(silence(FRAME_SAMPLES), frame, frame))
            self.now_ms += FRAME_MS

    def pauses(self, start_ms=0):
        self.stream.finalize(Span(start_ms, self.now_ms), in_context=True, dictating=False)

    def resumes(self, pause_ms):
        self.hears(silence(pause_ms * SAMPLES_PER_MS))
        self.stream.resume(pause_ms)

    async def waits_for_words(self):
        while not any(transcript.span.end_ms == self.now_ms for transcript in self.transcripts):
            await asyncio.sleep(0)

    @property
    def finals(self):
        return [transcript for transcript in self.transcripts if isinstance(transcript, FinalTranscript)]


@contextlib.asynccontextmanager
async def call_to(recognizer):
    """Its end waits for the stream's tasks."""
    async with asyncio.timeout(120), asyncio.TaskGroup() as tasks:
        yield Call(recognizer, tasks)


async def test_a_short_request_is_one_span_however_late_in_the_call(recognizer):
    async with call_to(recognizer) as call:
        call.hears(silence(100_000 * SAMPLES_PER_MS))
        call.hears(recording("last_commit"))
        call.pauses(start_ms=99_600)
    (final,) = call.transcripts
    assert (final.span, plain(final.text)) == (Span(99_600, call.now_ms), "what changed in the last commit")


async def test_a_long_request_is_cut_at_pauses_and_loses_nothing(recognizer, voice):
    said = [
        "The morning report arrived before the meeting, but nobody had the time to read it.",
        "Our second customer needs more time today, because the order was not on the list.",
        "A new teacher came home late on the yellow train.",
        "Please tell me why.",
    ]
    async with call_to(recognizer) as call:
        for sentence in said:
            if call.now_ms:
                call.resumes(400)
            call.hears(voice.say(sentence))
            call.pauses()
    spans = [final.span for final in call.finals]
    assert len(spans) == 3 and spans[0].end_ms >= 6000
    assert (spans[0].start_ms, spans[-1].end_ms) == (0, call.now_ms)
    assert all(one.end_ms == other.start_ms for one, other in pairwise(spans))
    assert word_errors([" ".join(said)], [" ".join(final.text for final in call.finals)]) < 0.05


@pytest.mark.parametrize("already_waits_for_a_worker", [False, True])
async def test_going_on_after_a_short_span_cancels_it(recognizer, already_waits_for_a_worker):
    async with call_to(recognizer) as call:
        call.hears(recording("last_commit"))
        call.pauses()
        if already_waits_for_a_worker:
            await asyncio.sleep(0)
        call.resumes(300)
    assert (call.transcripts, call.jobs_run) == ([], 0)


async def test_the_pause_after_going_on_gives_the_whole_utterance(recognizer):
    async with call_to(recognizer) as call:
        call.hears(recording("last_commit"))
        call.pauses()
        await call.waits_for_words()
        call.resumes(300)
        call.hears(recording("which_branch"))
        call.pauses()
    assert call.finals[-1].span == Span(0, call.now_ms)
    assert plain(call.finals[-1].text) == "what changed in the last commit which branch am i on"


async def test_a_failure_is_reported_with_its_detail_and_the_stream_goes_on(recognizer):
    async with call_to(recognizer) as call:
        call.fault = MemoryError("no room")
        call.hears(recording("last_commit"))
        call.pauses()
        await call.waits_for_words()
        call.fault, failed_ms = None, call.now_ms
        call.hears(np.pad(recording("which_branch"), (3000 * SAMPLES_PER_MS, 0)))
        call.pauses(start_ms=failed_ms + 2600)
    assert call.transcripts[0] == TranscriptionFailed(Span(0, failed_ms), "MemoryError('no room')")
    assert [plain(final.text) for final in call.finals] == ["which branch am i on"]


async def test_a_three_minute_dictation_is_not_transcribed_over_and_over(recognizer):
    async with call_to(recognizer) as call:
        # Only the spans count here, and a failure reports each without the time that Whisper takes.
        call.fault = RuntimeError()
        for _ in range(100):
            call.hears(silence(1400 * SAMPLES_PER_MS))
            call.pauses()
            await call.waits_for_words()
            call.resumes(400)
    transcribed_ms = sum(each.span.end_ms - each.span.start_ms for each in call.transcripts)
    assert call.now_ms == 180_000 and transcribed_ms < 3 * call.now_ms


async def test_the_projects_names_are_put_back(recognizer, voice):
    async with call_to(recognizer) as call:
        call.stream.vocabulary = Vocabulary(["get_user_name"])
        call.hears(np.pad(voice.say("Show me the tests for get user name."), (400 * SAMPLES_PER_MS, 0)))
        call.pauses()
    assert "get_user_name" in call.finals[0].text


@pytest.mark.parametrize(
    ("whole", "rest"),
    [
        ("Open the file that I like to edit, the file.", "that I like to edit, the file."),
        ("Open the file.", ""),
        ("Oh, and the final one.", ""),
    ],
)
def test_only_what_clearly_follows_is_added(whole, rest):
    assert words_after("Open a file?", whole) == rest


def test_an_earlier_use_of_the_last_word_is_not_its_end():
    assert not words_after("What day would you like for you?", "What day would you like for your visit?")
    assert not words_after("Open the test.", "Open the tests and test it.")


def test_a_sentence_that_is_said_again_adds_nothing():
    assert not words_after("Cancel that.", "Cancel that. Cancel that.")
