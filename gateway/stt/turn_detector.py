"""Judges from the caller's words whether their turn has ended."""

from dataclasses import dataclass
from typing import Protocol

from gateway.language.en.grammar import ParsedText, parse
from gateway.language.intents import SentenceKind

_PROBABILITIES = {SentenceKind.REQUEST: 1.0, SentenceKind.STATEMENT: 0.5, SentenceKind.UNFINISHED: 0.0}


@dataclass(frozen=True)
class TurnSoFar:
    text: str
    # Other words that the recognizer considered, if any.
    alternative: str = ""
    # Whether the agent has just asked something.
    after_question: bool = False


class TurnDetector(Protocol):
    def score(self, turn: TurnSoFar) -> float:
        """The probability that the caller has finished. It runs on the event loop, so must not block."""


class RuleTurnDetector:
    """Goes by the kind of the last sentence."""

    def score(self, turn: TurnSoFar) -> float:
        def kind_of(parsed: ParsedText) -> SentenceKind:
            answers = turn.after_question and parsed.is_short_answer and parsed.kind is SentenceKind.STATEMENT
            return SentenceKind.REQUEST if answers else parsed.kind

        best, other = parse(turn.text), parse(turn.alternative or turn.text)
        kind = kind_of(best)
        # A larger model rounds half a sentence off into a request, so the alternative must agree.
        if kind is SentenceKind.REQUEST and (kind_of(other), other.first_word) != (kind, best.first_word):
            kind = SentenceKind.STATEMENT
        return _PROBABILITIES[kind]
