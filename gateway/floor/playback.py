"""What the caller hears of us: the phrases that were played, and the cues that fill a silence."""

from collections import deque
from collections.abc import Iterator

from rapidfuzz.fuzz import partial_ratio

from gateway.floor.actions import Action, Cue, GiveUp
from gateway.language.en.syntax import words

# A transcript is our echo if its sound is this much like what was played, and its spelling too. A caller who
# repeats our words on purpose has only the spelling. An echo that STT garbles has only the sound.
MAY_BE_ECHO, SURELY_ECHO = 0.26, 0.5
_ECHO_THRESHOLDS = ((MAY_BE_ECHO, 78), (0.36, 55), (SURELY_ECHO, 0))

# From when a reply could have begun. A quick answer needs no cue, and must not wait behind one.
_TAKEN_MS = 1200
_FIRST_PULSE_MS, _PULSE_EVERY_MS = 2000, 4000
# The silence before the first words on the work's progress. Each next one is longer, up to a limit.
_PROGRESS_MS, _PROGRESS_STEP_MS, _LONGEST_PROGRESS_MS = 20_000, 15_000, 90_000
# An end of the note that was misheard would otherwise leave the caller in silence.
_NOTE_REMINDER_MS = 20_000
# From the last words of the caller's or the agent's, to the warning, and from there to the hang-up.
_IDLE_MS, _WARNING_MS = 600_000, 30_000


class PlaybackState:
    def __init__(self) -> None:
        self.replying = False
        # "Go on" brings a dropped reply back until this many more turns have passed.
        self.dropped_for_turns = 0
        self._phrases: deque[str] = deque(maxlen=3)
        # The agent's question stands for this many more of its phrases: "Shall I? Say yes or no."
        self._question_phrases, self._question = 0, ""
        self._question_of_draft = ""

    @property
    def agent_asked(self) -> bool:
        return self._question_phrases > 0

    @property
    def question(self) -> str:
        """The agent's question that stands, or else the one that the open draft answers."""
        return self._question if self.agent_asked else self._question_of_draft

    def is_echo(self, text: str, sound_likeness: float) -> bool:
        """The last guard against our own voice: a transcript compared with what was just played."""
        played = " ".join(self._phrases)
        spelling = partial_ratio(f" {' '.join(words(text))} ", f" {' '.join(words(played))} ")
        return any(sound_likeness >= sound and spelling >= spelt for sound, spelt in _ECHO_THRESHOLDS)

    def phrase_began(self, text: str, by_agent: bool) -> None:
        if self._phrases and text.startswith(self._phrases[-1]):
            self._phrases.pop()
        elif by_agent:
            self._question_phrases = max(0, self._question_phrases - 1)
        self._phrases.append(text)
        self.replying = True
        if text.endswith("?"):
            if by_agent:
                self._question = self._last_sentence()
            # After "say that again", the gateway repeats the agent's question as a phrase of its own.
            self._question_phrases = 2 if self._question.endswith(text) else 0

    def request_made(self, draft: bool) -> None:
        self._question_of_draft = self._question if self.agent_asked and draft else ""
        self.close_question()

    def close_question(self) -> None:
        self._question_phrases = 0

    def turn_committed(self) -> None:
        self.dropped_for_turns, self._question_of_draft = max(0, self.dropped_for_turns - 1), ""

    def _last_sentence(self) -> str:
        """A long sentence is played as several phrases."""
        *earlier, sentence = self._phrases
        while earlier and not earlier[-1].endswith((".", "?", "!")):
            sentence = f"{earlier.pop()} {sentence}"
        return sentence


class IdleCues:
    """Cues while the agent works, and a warning before an empty line is hung up."""

    def __init__(self) -> None:
        self._quiet_since_ms = self._pulse_ms = self._words_ms = 0
        self._progress_ms = _PROGRESS_MS
        # The silence after which the caller is told that their turn was taken. None if that is not owed.
        self._taken_ms: int | None = None
        self._warned = False

    def words_heard(self, now_ms: int) -> None:
        self._words_ms, self._warned = now_ms, False

    def expect_reply(self, soon: bool) -> None:
        self._taken_ms, self._progress_ms = _TAKEN_MS if soon else 0, _PROGRESS_MS

    def expect_no_reply(self) -> None:
        self._taken_ms = None

    def due(self, now_ms: int, quiet: bool, working: bool, dictating: bool) -> Iterator[Action]:
        quiet_ms = now_ms - self._quiet_since_ms
        if not quiet:
            self._quiet_since_ms, self._pulse_ms = now_ms, now_ms + _FIRST_PULSE_MS
        elif self._taken_ms is not None and quiet_ms >= self._taken_ms:
            self._taken_ms, self._pulse_ms = None, now_ms + _PULSE_EVERY_MS
            yield Cue("taken")
        elif dictating:
            if quiet_ms >= _NOTE_REMINDER_MS:
                self._quiet_since_ms = now_ms
                yield Cue("still_noting")
        elif not working:
            if self._taken_ms is None:
                self._quiet_since_ms = now_ms
        elif quiet_ms >= self._progress_ms:
            self._quiet_since_ms, self._pulse_ms = now_ms, now_ms + _PULSE_EVERY_MS
            self._progress_ms = min(self._progress_ms + _PROGRESS_STEP_MS, _LONGEST_PROGRESS_MS)
            yield Cue("progress")
        elif now_ms >= self._pulse_ms:
            self._pulse_ms = now_ms + _PULSE_EVERY_MS
            yield Cue("pulse")
        if quiet and now_ms - self._words_ms >= (_WARNING_MS if self._warned else _IDLE_MS):
            self._words_ms, self._warned = now_ms, not self._warned
            yield Cue("still_there") if self._warned else GiveUp()
