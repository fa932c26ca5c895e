"""What fills a silence: cues while the agent works, and a warning before an empty line is hung up."""

from collections.abc import Iterator

from gateway.floor.actions import Action, Cue, GiveUp

# From when a reply could have begun. A quick answer needs no cue, and must not wait behind one.
_TAKEN_MS = 1200
_FIRST_PULSE_MS, _PULSE_EVERY_MS = 2000, 4000
# The silence before the first words on the work's progress. Each next one is longer, up to a limit.
_PROGRESS_MS, _PROGRESS_STEP_MS, _LONGEST_PROGRESS_MS = 20_000, 15_000, 90_000
# An end of the note that was misheard would otherwise leave the caller in silence.
_NOTE_REMINDER_MS = 20_000
# From the last words of the caller's or the agent's, to the warning, and from there to the hang-up.
_IDLE_MS, _WARNING_MS = 600_000, 30_000


class Waiting:
    def __init__(self) -> None:
        self._voice_ms = self._cue_ms = self._words_ms = 0
        self._progress_ms = _PROGRESS_MS
        self._untold_ms: int | None = None
        self._warned = False

    def words(self, now_ms: int) -> None:
        self._words_ms, self._warned = now_ms, False

    def asked(self, at_once: bool) -> None:
        """`at_once` is for a turn whose answer is not to be expected soon."""
        self._untold_ms, self._progress_ms = 0 if at_once else _TAKEN_MS, _PROGRESS_MS

    def answered(self) -> None:
        self._untold_ms = None

    def fill(self, now_ms: int, quiet: bool, working: bool, noting: bool) -> Iterator[Action]:
        if not quiet:
            self._voice_ms, self._cue_ms = now_ms, now_ms + _FIRST_PULSE_MS
        elif self._untold_ms is not None and now_ms - self._voice_ms >= self._untold_ms:
            self._untold_ms, self._cue_ms = None, now_ms + _PULSE_EVERY_MS
            yield Cue("taken")
        elif noting:
            if now_ms - self._voice_ms >= _NOTE_REMINDER_MS:
                self._voice_ms = now_ms
                yield Cue("still_noting")
        elif not working:
            self._voice_ms = now_ms if self._untold_ms is None else self._voice_ms
        elif now_ms - self._voice_ms >= self._progress_ms:
            self._voice_ms, self._cue_ms = now_ms, now_ms + _PULSE_EVERY_MS
            self._progress_ms = min(self._progress_ms + _PROGRESS_STEP_MS, _LONGEST_PROGRESS_MS)
            yield Cue("progress")
        elif now_ms >= self._cue_ms:
            self._cue_ms = now_ms + _PULSE_EVERY_MS
            yield Cue("pulse")
        if quiet and now_ms - self._words_ms >= (_WARNING_MS if self._warned else _IDLE_MS):
            self._words_ms, self._warned = now_ms, not self._warned
            yield Cue("still_there") if self._warned else GiveUp()
