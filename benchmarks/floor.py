"""Turn-taking in replayed calls over Opus, with default settings and a model that answers at once.

uv run python -m benchmarks.floor [ROW ...]
"""

import argparse
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from faster_whisper import WhisperModel

from benchmarks import cases
from benchmarks.clips import Clip, recorded
from benchmarks.gap import REPLIES
from gateway.replay.outcome import Outcome, Sound
from gateway.replay.player import Player
from gateway.replay.scenario import Scenario
from gateway.settings import Settings
from gateway.speech.whisper_files import whisper_folder
from signaling.line import RATE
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


class Rows:
    def __init__(self, wanted: Callable[[str], bool]) -> None:
        self._player, self._wanted = Player(Settings()), wanted

    def _only(self, clips: Iterable[Clip]) -> list[Clip]:
        return [clip for clip in clips if self._wanted(clip.speaker)]

    def _play(self, caller: list[dict[str, Any]], replies: list[Any], **line: Any) -> Outcome:
        agent = {"replies": replies, "delay_s": 0}
        table = {"caller": caller, "agent": agent, "line": {"codec": "opus", **line}}
        outcome = self._player.play(Scenario.model_validate(table))
        assert not outcome.fault, outcome.fault
        return outcome

    def echo(self) -> Iterator[Count]:
        asking, replies = itertools.cycle(self._only(cases.questions())), itertools.cycle(REPLIES)
        for echo in cases.echoes(50):
            clips = [next(asking) for _ in range(4)]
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
        for echo in cases.echoes(26):
            clips = [next(speaking) for _ in range(4)]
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
        for clips in batches(itertools.islice(itertools.cycle(self._only(cases.listener_sounds())), 100), 10):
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
            for clip in self._only(clips):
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
        for index, (first, pause_s, second) in enumerate(cases.requests_that_go_on()):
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
            for noise, level in itertools.product(cases.noises(voices), (-40, -30, -20)):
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
        stock = WhisperModel(str(whisper_folder("base.en")), compute_type="int8")
        for clips in batches(self._only(recorded("ha_", "hv_", "libri_")), 8):
            outcome = self._play([{"play": clip.audio} for clip in clips], ["That is noted."] * 20)
            for clip, sound in zip(clips, outcome.sounds, strict=True):
                yield _errors("Word errors over a call", clip, " ".join(turns_of(outcome, sound)))
                segments, _ = stock.transcribe(clip.audio)
                yield _errors(
                    "Word errors of stock faster-whisper on the files",
                    clip,
                    "".join(s.text for s in segments),
                )

    def requests(self) -> Iterator[Count]:
        for clip in self._only(recorded("hv_", folder="turns/calls")):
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


def main() -> None:
    names = [name for name in vars(Rows) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=names, metavar="ROW", help=", ".join(names))
    parser.add_argument(
        "--tuning", action="store_true", help="leave the held-out speakers out, and list each case"
    )
    options = parser.parse_args()
    rows = Rows(lambda speaker: not (options.tuning and speaker in cases.HELD_OUT))
    print("| | All | Held-out speakers |\n| --- | --- | --- |")
    for name in options.rows:
        by_row: dict[str, list[Count]] = {}
        for count in getattr(rows, name)():
            by_row.setdefault(count.row, []).append(count)
            if options.tuning:
                print(f"{count.row}: {count.hits:.0f} {count.note}", file=sys.stderr)
        for row, counts in by_row.items():
            unseen = [count for count in counts if count.speaker in cases.HELD_OUT]
            print(f"| {row} | {_cell(counts)} | {_cell(unseen)} |", flush=True)


if __name__ == "__main__":
    main()
