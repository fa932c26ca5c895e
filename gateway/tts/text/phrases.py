"""Cuts spoken words into phrases, each of which is rendered in one go."""

from dataclasses import dataclass

from gateway.language.en import reading

WIDE_MARKS = "。！？，；：、"
WIDE_CLOSERS = "」』）】》"
SENTENCE_MARKS = ".!?。！？।؟"

# A message's first phrase ends at a clause this long, so that speech begins sooner.
_FIRST_CLAUSE_WORDS = 3
# A sentence longer than this is cut at a clause, as long as that leaves a phrase worth saying alone.
_LONG_CHARS = 200
_MIN_CLAUSE_CHARS = 60
_CONJUNCTION_CHARS = 260
_MAX_CHARS = 350


@dataclass(frozen=True)
class Phrase:
    text: str  # what to say, with its closing punctuation
    end: int  # the offset in the text fed up to which the reply has been said once this is heard

    @property
    def ends_sentence(self) -> bool:
        return self.text.rstrip(WIDE_CLOSERS)[-1] in SENTENCE_MARKS


class Phraser:
    def __init__(self) -> None:
        self._done: list[Phrase] = []
        self._text = ""
        self._end = 0
        self._clauses: list[tuple[int, int]] = []  # where `_text` may be cut, and the `end` that goes with it
        self._pending_mark: str | None = None  # set by `maybe_end_sentence`
        self._last = ""  # the text of the latest phrase

    def take(self) -> list[Phrase]:
        done, self._done = self._done, []
        return done

    def opening(self) -> str:
        return self._text[: self._clauses[0][0]] if self._clauses else self._text

    def add(self, words: str, end: int, *, spaced: bool = True) -> None:
        if self._pending_mark is not None:
            mark, self._pending_mark = "." if words[0].isupper() else self._pending_mark, None
            if mark:
                self.punctuate(mark, None)
        for word in words.split():
            self._make_room(word)
            if self._text or any(char.isalnum() for char in word):
                self._text += f" {word}" if self._text and spaced else word
            spaced = True
        self._end = end

    def punctuate(self, mark: str, end: int | None) -> None:
        if not self._text:
            return
        self._end = end or self._end
        self._pending_mark = None
        if not self._is_punctuated():
            self._text += mark
        if mark[0] in SENTENCE_MARKS or len(self._text) > _LONG_CHARS or self._is_first_clause():
            self.close()
        elif len(self._text) >= _MIN_CLAUSE_CHARS:
            self._clauses.append((len(self._text), self._end))

    def maybe_end_sentence(self, otherwise: str) -> None:
        """After "etc." or an ellipsis: the sentence ends if a capital follows, or takes the mark given."""
        self._pending_mark = otherwise

    def close(self, mark: str = ".") -> None:
        if self._text:
            self._emit(self._text if self._is_punctuated() else self._text + mark, self._end)
        self._text, self._clauses, self._pending_mark = "", [], None

    def mention(self, sentence: str, end: int) -> None:
        if sentence != self._last:
            self._emit(sentence, end)

    def _make_room(self, word: str) -> None:
        if self._clauses and len(self._text) + len(word) > _LONG_CHARS:
            cut, end = self._clauses[-1]
            self._emit(self._text[:cut], end)
            self._text, self._clauses = self._text[cut:].lstrip(), []
        limit = _CONJUNCTION_CHARS if word in reading.CONJUNCTIONS else _MAX_CHARS - 1
        if len(self._text) + len(word) >= limit:
            self.close(",")

    def _is_first_clause(self) -> bool:
        if self._last:
            return False
        if self._text[-1] in WIDE_MARKS:
            return len(self._text) > _FIRST_CLAUSE_WORDS
        return len(self._text.split()) >= _FIRST_CLAUSE_WORDS

    def _is_punctuated(self) -> bool:
        return self._text.rstrip(WIDE_CLOSERS)[-1] in ",;:" + SENTENCE_MARKS + WIDE_MARKS

    def _emit(self, text: str, end: int) -> None:
        self._done.append(Phrase(text, end))
        self._last = text
