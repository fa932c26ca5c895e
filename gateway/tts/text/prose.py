"""Says the words of running text, and tells their punctuation from the marks inside a name."""

import re

from gateway.language.en import reading
from gateway.tts.text.names import say_word, without_symbols
from gateway.tts.text.phrases import SENTENCE_MARKS, WIDE_CLOSERS, WIDE_MARKS, Phraser

_OPENERS = "([{\"'“‘„«*_`"
_MARKS = "…,;:—–" + SENTENCE_MARKS + WIDE_MARKS
_CLOSERS = ")]}\"'”’»*_`~" + WIDE_CLOSERS
_DASHES = {"-", "--", "–", "—", "|", "·", "•"}
_CALL_END = re.compile(r"\w\([^()]*$")


class Prose:
    def __init__(self, phraser: Phraser, start: int) -> None:
        self._phraser = phraser
        self._end = start
        self._previous = ""  # the word before, as written
        self._amount: tuple[str, int] | None = None  # "$5" and its end, while "million" may follow

    def add(self, text: str, end: int, *, spaced: bool) -> None:
        words = without_symbols(text).split()
        for count, word in enumerate(words, 1):
            # A link or a code span has been said only once its last word has.
            if count == len(words):
                self._end = end
            if self._amount and reading.SCALE.match(word):
                word, self._amount = self._amount[0] + word, None
            self._release_amount()
            if reading.AMOUNT.fullmatch(word):
                self._amount = word, self._end
            else:
                self._say(word, self._end, spaced=spaced)
            spaced = True

    def close(self) -> None:
        self._release_amount()
        self._phraser.close()
        self._previous = ""

    def mention(self, sentence: str, end: int) -> None:
        self.close()
        self._phraser.mention(sentence, end)
        self._end = end

    def _release_amount(self) -> None:
        if self._amount:
            self._say(*self._amount, spaced=True)
            self._amount = None

    def _say(self, word: str, end: int, *, spaced: bool) -> None:
        previous, self._previous = self._previous, word
        if word in _DASHES:
            self._phraser.punctuate(",", end)
            return
        if word == "*" and (previous[-1:].isdigit() or len(previous) == 1):
            self._phraser.add(reading.TIMES, end)
            return
        if word in reading.OPERATORS:
            self._phraser.add(reading.OPERATORS[word], end)
            return

        rest = word.lstrip(_OPENERS)
        core = rest.rstrip(_MARKS + _CLOSERS)
        before, after = word[: len(word) - len(rest)], rest[len(core) :]
        # espeak makes no pause at a bracket, so an aside is set off by commas.
        if "(" in before:
            self._phraser.punctuate(",", None)
        marks = [mark for mark in after if mark in _MARKS]
        if not marks and ")" in after and not _CALL_END.search(core):
            marks = [","]

        is_shortened = after[:1] == "." and reading.SHORTENED.fullmatch(core) is not None
        if after[:1] == "." and (spoken := reading.ABBREVIATIONS.get(core.lower() + ".")):
            marks.pop(0)
        elif is_shortened:
            spoken = core
        else:
            spoken = reading.ABBREVIATIONS.get(core.lower()) or say_word(core, previous)
        wide_closers = "".join(mark for mark in after if mark in WIDE_CLOSERS)
        if spoken:
            self._phraser.add(spoken if marks else spoken + wide_closers, end, spaced=spaced)
        if not marks:
            return
        if marks[-1] == "…" or marks[-2:] == [".", "."]:
            self._phraser.maybe_end_sentence(",")
        elif marks == ["."] and is_shortened:
            self._phraser.maybe_end_sentence("")
        else:
            self._phraser.punctuate("," if marks[-1] in "—–" else marks[-1] + wide_closers, end)
