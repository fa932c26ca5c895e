"""Compares a replayed call's outcome with its scenario's expectations."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from gateway.chats.turn import Turn
from gateway.language.en.syntax import words
from gateway.replay.outcome import Outcome, heard_of
from gateway.replay.scenario import Expect, ExpectedTurn, Range
from gateway.replay.wording import quoted, seconds, turn_title


def failures(expect: Expect, outcome: Outcome) -> list[str]:
    """The expectations that were not met. Each says what was expected, what happened, and when."""
    found = [f"at {seconds(outcome.length_ms)}: {outcome.fault}"] if outcome.fault else []
    if expect.turns is not None:
        found += _turns(expect.turns, outcome)
    for name, expected, times_ms in (
        ("requests", expect.requests, [request.at_ms for request in outcome.requests]),
        ("replies", expect.replies, [reply[0].start_ms for reply in outcome.replies]),
        ("interruptions", expect.interruptions, outcome.interruptions_ms),
        ("pauses", expect.pauses, outcome.pauses_ms),
        ("side_effects", expect.side_effects, [effect.at_ms for effect in outcome.side_effects]),
        ("approvals", expect.approvals, outcome.approvals_ms),
        ("talk_overs", expect.talk_overs, outcome.talk_overs_ms),
    ):
        if expected:
            found += _count(name, expected, times_ms, outcome.length_ms)
    said = " ".join(phrase for stretch in outcome.stretches for phrase in stretch.phrases)
    found += _phrases("what the gateway said", said, expect.says, expect.never_says)
    if expect.notes is not None and list(map(_plain, expect.notes)) != list(map(_plain, outcome.notes)):
        wanted, saved = (", ".join(map(quoted, notes)) or "none" for notes in (expect.notes, outcome.notes))
        found.append(f"notes: expected {wanted}, but got {saved}")
    if expect.longest_gap_s is not None and not outcome.gaps:
        found.append(f"longest_gap_s: expected a reply, but none had sounded by {seconds(outcome.length_ms)}")
    found += _longest("longest_gap_s", expect.longest_gap_s, outcome.gaps)
    found += _longest("longest_overlap_s", expect.longest_overlap_s, outcome.overlaps)
    return found


def _turns(expected: Sequence[ExpectedTurn], outcome: Outcome) -> Iterator[str]:
    for turn, wanted in zip(outcome.turns, expected, strict=False):
        yield from (f"{turn_title(outcome, turn)}: {fault}" for fault in _turn(wanted, turn, outcome))
    for turn in outcome.turns[len(expected) :]:
        yield f"{turn_title(outcome, turn)}: expected no such turn, but got {quoted(turn.transcript)}"
    for number, wanted in list(enumerate(expected, 1))[len(outcome.turns) :]:
        what = quoted(wanted.words) if wanted.words else "a turn"
        yield f"turn {number}: expected {what}, but the call ended at {seconds(outcome.length_ms)} without it"


def _turn(wanted: ExpectedTurn, turn: Turn, outcome: Outcome) -> Iterator[str]:
    if wanted.words is not None:
        errors = Levenshtein.distance(_plain(wanted.words), _plain(turn.transcript))
        if errors > wanted.word_errors:
            yield (
                f"expected {quoted(wanted.words)}, but got {quoted(turn.transcript)} "
                f"(word errors: {errors}, allowed: {wanted.word_errors})"
            )
    yield from _phrases("the turn", turn.transcript, wanted.has, wanted.lacks)
    heard = heard_of(turn)
    yield from _phrases("what the caller heard", heard, wanted.heard, wanted.not_heard)
    heard_all = bool(heard) and _plain(heard) == _plain(turn.reply)
    if wanted.heard_all not in (None, heard_all):
        how = "heard to its end" if wanted.heard_all else "cut short"
        yield f"expected the reply to be {how}, but the caller heard {quoted(heard)}"
    context = next((request.context for request in outcome.requests if request.turn == turn.id), [])
    known = " ".join(text for earlier in context for text in earlier)
    yield from _phrases("the agent's context", known, wanted.context_has, wanted.context_lacks)


def _phrases(what: str, text: str, present: Sequence[str], absent: Sequence[str]) -> Iterator[str]:
    spaced = f" {' '.join(_plain(text))} "
    for phrases, should, verb in ((present, True, "to have"), (absent, False, "not to have")):
        for phrase in phrases:
            if (f" {' '.join(_plain(phrase))} " in spaced) != should:
                yield f"expected {what} {verb} {quoted(phrase)}, but it was {quoted(text)}"


def _count(name: str, expected: Range, times_ms: Sequence[int], length_ms: int) -> Iterator[str]:
    least, most, count = expected.at_least, expected.at_most, len(times_ms)
    if count < least or (most is not None and count > most):
        wanted = least if least == most else f"at least {least}" if count < least else f"at most {most}"
        when = f"at {', '.join(map(seconds, times_ms))}" if times_ms else f"in {seconds(length_ms)}"
        yield f"{name}: expected {wanted}, but got {count} {when}"


def _longest(name: str, limit_s: float | None, spans: Sequence[tuple[int, int]]) -> Iterator[str]:
    for start_ms, end_ms in spans:
        if limit_s is not None and end_ms - start_ms > limit_s * 1000:
            took = seconds(end_ms - start_ms)
            yield f"{name}: expected at most {limit_s:g} s, but got {took} at {seconds(start_ms)}"


def _plain(text: str) -> list[str]:
    return [word.replace("'", "") for word in words(text)]


@dataclass(frozen=True)
class Result:
    """How one file fared."""

    file: Path
    about: str = ""
    # None where the file could not be played. `failures` then holds the reason.
    outcome: Outcome | None = None
    failures: list[str] = field(default_factory=list)
    took_s: float = 0

    @property
    def verdict(self) -> str:
        return "error" if not self.outcome else "failed" if self.failures else "passed"


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
