"""Turn-taking in replayed calls over Opus, with default settings and a model that answers at once.

uv run python -m benchmarks.floor [ROW ...] [--jobs 2] [--share 0.3]
"""

import argparse
import functools
import itertools
import math
import multiprocessing
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from benchmarks import cases
from benchmarks.clips import Clip, recorded
from benchmarks.gap import REPLIES
from benchmarks.stock import stock_transcript
from gateway.base.settings import Settings
from gateway.floor.actions import RunCommand
from gateway.replay.outcome import Outcome, Sound
from gateway.replay.player import Player
from gateway.replay.scenario import Scenario
from gateway.stt.transcripts import FinalTranscript
from signaling.line import RATE, Pcm
from signaling.media.pcm import silence
from tests.harness.scoring import plain, word_errors

T = TypeVar("T")
# A turn belongs to a sound if its speech ends no later than this after it.
_SLACK_MS = 500


@dataclass(frozen=True)
class Count:
    """One case's share of a row: `hits` of `total`."""

    row: str
    speaker: str
    hits: float
    total: float = 1
    note: str = ""


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


def _hang_up(**when: float) -> dict[str, Any]:
    return {"play": silence(RATE // 50), "hang_up": True, **when}


def turns_of(outcome: Outcome, sound: Sound) -> list[str]:
    ends = ((turn, outcome.asked[turn.id].speech_ended_ms) for turn in outcome.turns)
    return [turn.transcript for turn, end_ms in ends if sound.start_ms < end_ms <= sound.end_ms + _SLACK_MS]


def words_of(outcome: Outcome, sound: Sound) -> str:
    """The turns that it made, or its transcript if it was a command, which makes none."""
    during = [
        what for at_ms, what in outcome.timeline if sound.start_ms < at_ms < sound.end_ms + 4 * _SLACK_MS
    ]
    if (turns := turns_of(outcome, sound)) or not any(isinstance(what, RunCommand) for what in during):
        return " ".join(turns)
    return [what.text for what in during if isinstance(what, FinalTranscript)][-1]


def _one_turn(outcome: Outcome) -> bool:
    """And it runs to the end of what was said."""
    ends_ms = [outcome.asked[turn.id].speech_ended_ms for turn in outcome.turns]
    return len(ends_ms) == 1 and ends_ms[0] > outcome.sounds[-1].end_ms - _SLACK_MS


def echo_turns(outcome: Outcome) -> list[str]:
    """Requests, drafts included, whose speech ended when the caller was not speaking."""
    return [
        request.text
        for request in outcome.requests
        if not any(
            sound.start_ms < outcome.asked[request.turn].speech_ended_ms <= sound.end_ms + _SLACK_MS
            for sound in outcome.sounds
        )
    ]


@functools.cache
def _player() -> Player:
    return Player(Settings())


class Rows:
    def __init__(self, options: argparse.Namespace, job: int) -> None:
        self._options, self._job = options, job

    def _wanted(self, speaker: str) -> bool:
        return not (self._options.tuning and speaker in cases.HELD_OUT)

    def _mine(self, calls: Iterable[T]) -> list[T]:
        """This job's part of a seeded draw."""
        every = list(calls)
        drawn = np.random.default_rng(0).permutation(len(every))[
            : math.ceil(len(every) * self._options.share)
        ]
        return [every[index] for index in drawn[self._job :: self._options.jobs]]

    def _only(self, clips: Iterable[Clip]) -> list[Clip]:
        return [clip for clip in clips if self._wanted(clip.speaker)]

    def _play(self, caller: list[dict[str, Any]], replies: list[Any], **line: Any) -> Outcome:
        agent = {"replies": replies, "delay_s": 0}
        table = {"caller": caller, "agent": agent, "line": {"codec": "opus", **line}}
        outcome = _player().play(Scenario.model_validate(table))
        assert not outcome.fault, outcome.fault
        return outcome

    def echo(self) -> Iterator[Count]:
        asking, replies = itertools.cycle(self._only(cases.questions())), itertools.cycle(REPLIES)
        for echo, clips in self._mine(zip(cases.echoes(50), batches(asking, 4), strict=False)):
            # The caller waits out the longest echo, so that any turn in that time can only be the echo's.
            caller = [{"play": clip.audio, "delay_s": 1.6} for clip in clips]
            outcome = self._play(caller, [next(replies) for _ in clips], echo=echo)
            note = f"gain {echo.gain:.2f}, {echo.delay_ms:.0f} ms, clip {echo.clip}"
            made = echo_turns(outcome)
            yield Count(
                "Turns made of our own echo, per reply", "", len(made), len(outcome.replies), f"{note} {made}"
            )
            for first, *more in outcome.replies:
                paused = more or first.end_ms in outcome.pauses_ms
                yield Count("Replies over echo that played without a pause", "", not paused, note=note)

    def interruptions(self) -> Iterator[Count]:
        speaking = itertools.cycle(self._only(cases.sentences())[::-1])
        for echo, clips in self._mine(zip(cases.echoes(26), batches(speaking, 4), strict=False)):
            caller: list[dict[str, Any]] = [{"say": "How does the scheduler work?", "at_s": 3.5}]
            caller += [{"play": clip.audio, "pause_s": 4.5} for clip in clips] + [_hang_up(pause_s=3)]
            outcome = self._play(caller, [cases.LONG_REPLY] * 12, echo=echo)
            for clip, sound in zip(clips, outcome.sounds[1:], strict=False):
                if not any(reply.start_ms < sound.start_ms <= reply.end_ms for reply in outcome.stretches):
                    continue
                stopped = any(sound.start_ms < at < sound.end_ms + 2000 for at in outcome.interruptions_ms)
                heard = " ".join(
                    r.text for r in outcome.requests if sound.start_ms < r.at_ms < sound.end_ms + 3000
                )
                note = f"gain {echo.gain:.2f}, {echo.delay_ms:.0f} ms, {clip.text!r} -> {heard!r}"
                yield Count(
                    "Interruptions over echo that stopped the reply", clip.speaker, stopped, note=note
                )
                yield _errors(
                    "Word errors in those interruptions", clip, " ".join(turns_of(outcome, sound)) or heard
                )

    def okays(self) -> Iterator[Count]:
        sounds = itertools.islice(itertools.cycle(self._only(cases.listener_sounds())), 100)
        for clips in self._mine(batches(sounds, 10)):
            caller: list[dict[str, Any]] = [{"say": "How does the scheduler work?"}]
            caller += [{"play": clip.audio, "pause_s": 3.1} for clip in clips] + [_hang_up(pause_s=2)]
            outcome = self._play(caller, [cases.LONG_REPLY] * 11)
            for clip, sound in zip(clips, outcome.sounds[1:], strict=False):
                if any(reply.start_ms < sound.start_ms <= reply.end_ms for reply in outcome.stretches):
                    lost = any(sound.start_ms < at < sound.end_ms + 2000 for at in outcome.interruptions_ms)
                    note = f"{clip.text!r} -> {turns_of(outcome, sound)}"
                    yield Count('Replies lost to "okay" or a cough', clip.speaker, lost, note=note)

    def pauses(self) -> Iterator[Count]:
        for kind, clips in (("real", cases.real_pauses()), ("spliced", cases.spliced_pauses(84))):
            for clip in self._mine(self._only(clips)):
                outcome = self._play([{"play": clip.audio}], ["That is noted, and I will look into it."] * 4)
                note = str([request.text for request in outcome.requests])
                yield Count(
                    f"Turns with a {kind} pause: talked over",
                    clip.speaker,
                    bool(outcome.talk_overs_ms),
                    note=note,
                )
                yield Count(
                    f"Turns with a {kind} pause: one turn", clip.speaker, _one_turn(outcome), note=note
                )

    def going_on(self) -> Iterator[Count]:
        for index, (first, pause_s, second) in self._mine(enumerate(cases.requests_that_go_on())):
            if not self._wanted(first.speaker):
                continue
            caller: list[dict[str, Any]] = [{"play": first.audio}, {"play": second.audio, "pause_s": pause_s}]
            # A side effect holds the reply back, so only every other case has one.
            outcome = self._play(caller, [{"say": REPLIES[index], "side_effect": index % 4 < 2}] * 2)
            note = str([turn.transcript for turn in outcome.turns])
            early = [effect for effect in outcome.side_effects if effect.at_ms < outcome.sounds[1].end_ms]
            yield Count("Requests that go on: one turn", first.speaker, _one_turn(outcome), note=note)
            yield Count("Requests that go on: side effects on the first half", first.speaker, len(early))
            for start_ms, end_ms in outcome.overlaps:
                row = "Requests that go on: a begun reply was silent within 150 ms"
                yield Count(row, first.speaker, end_ms - start_ms <= 150)

    def noise(self) -> Iterator[Count]:
        for voices, row in ((False, "noise without speech"), (True, "a restaurant and a song")):
            for noise, level in self._mine(itertools.product(cases.noises(voices), (-40, -30, -20))):
                outcome = self._play(
                    [_hang_up(at_s=25)],
                    [],
                    noise={"play": noise, "level_dbfs": level},
                )
                note = str([turn.transcript for turn in outcome.turns + outcome.unfinished])
                yield Count(
                    f"Turns per minute of {row}", "", len(outcome.turns), outcome.length_ms / 60_000, note
                )

    def words(self) -> Iterator[Count]:
        for clips in self._mine(batches(self._only(recorded("ha_", "hv_", "libri_")), 4)):
            yield from self._words("", clips, [clip.audio for clip in clips])

    def noisy_words(self) -> Iterator[Count]:
        for clips in self._mine(batches(self._only(recorded("ha_", "hv_", "libri_")), 4)):
            clips = list(map(cases.at_line_level, clips))
            files = list(map(cases.with_engine, clips))
            yield from self._words(", engine at 5 dB", clips, files, noise=cases.engine())

    def _words(self, where: str, clips: list[Clip], files: list[Pcm], **line: Any) -> Iterator[Count]:
        outcome = self._play([{"play": clip.audio} for clip in clips], ["That is noted."] * 20, **line)
        for clip, file, sound in zip(clips, files, outcome.sounds, strict=True):
            yield _errors(f"Word errors over a call{where}", clip, words_of(outcome, sound))
            if not self._options.no_stock:
                yield _errors(
                    f"Word errors of stock faster-whisper on the files{where}", clip, stock_transcript(file)
                )

    def requests(self) -> Iterator[Count]:
        for clip in self._mine(self._only(recorded("hv_", folder="turns/calls"))):
            outcome = self._play([{"play": clip.audio}], ["That is noted."] * 30)
            note = str([request.text for request in outcome.requests])
            yield Count(
                "Model requests per turn", clip.speaker, len(outcome.requests), len(outcome.turns), note
            )


def _errors(row: str, clip: Clip, heard: str) -> Count:
    count = len(plain(clip.text).split())
    return Count(
        row,
        clip.speaker,
        round(word_errors([clip.text], [heard]) * count),
        count,
        f"{clip.text!r} -> {heard!r}",
    )


def _cell(counts: list[Count]) -> str:
    hits, total = sum(count.hits for count in counts), sum(count.total for count in counts)
    return f"{hits:.0f} / {total:.0f} = {hits / total:.3f}" if total else ""


def _print_rows(counts: list[Count], each_case: bool) -> None:
    for row in dict.fromkeys(count.row for count in counts):
        own = [count for count in counts if count.row == row]
        for count in own if each_case else ():
            print(f"{row}: {count.hits:.0f} {count.note}", file=sys.stderr)
        unseen = [count for count in own if count.speaker in cases.HELD_OUT]
        print(f"| {row} | {_cell(own)} | {_cell(unseen)} |", flush=True)


def _counts(name: str, options: argparse.Namespace, job: int) -> list[Count]:
    return list(getattr(Rows(options, job), name)())


def main() -> None:
    names = [name for name in vars(Rows) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=names, metavar="ROW", help=", ".join(names))
    parser.add_argument(
        "--tuning", action="store_true", help="leave the held-out speakers out, and list each case"
    )
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--share", type=float, default=1, help="how much of each row's calls to make, 0 to 1")
    parser.add_argument(
        "--no-stock", action="store_true", help="leave out stock faster-whisper, which is slow"
    )
    options = parser.parse_args()
    print("| | All | Held-out speakers |\n| --- | --- | --- |")
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        jobs = [
            [pool.submit(_counts, name, options, job) for job in range(options.jobs)] for name in options.rows
        ]
        for parts in jobs:
            _print_rows([count for part in parts for count in part.result()], options.tuning)


if __name__ == "__main__":
    main()
