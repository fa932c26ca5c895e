import pytest

from gateway.language.en.syntax import kind_of
from gateway.language.intents import SentenceKind

CASES = {
    SentenceKind.REQUEST: [
        "What changed in the last commit.",
        "Okay, so who wrote that?",
        "What is that flag for?",
        "Please read me the change log.",
        "The build is red. Why?",
        "Next.",
        "Is the parser.",
        "I'd like you to revert that.",
        "In the billing module, show me the tests.",
        "¿Qué cambió ayer?",
    ],
    SentenceKind.STATEMENT: [
        "The build is red.",
        "Hi, it's me.",
        "Lock files are out of date.",
        "7 1 5.",
        "Yes.",
        "So the status.",
        "Git status.",
        "What changed? I was away.",
    ],
    SentenceKind.UNFINISHED: [
        "What changed in the?",
        "Look at.",
        "Tell me about, um.",
        "Show.",
        "I want you to.",
        "I want you to open.",
        "Don't.",
        "What is?",
        "Open the parser and.",
        "When the job starts,",
        "I was thinking...",
    ],
}


@pytest.mark.parametrize(("text", "kind"), [(text, kind) for kind, texts in CASES.items() for text in texts])
def test_the_kind_of_a_sentence(text, kind):
    assert kind_of(text) is kind
