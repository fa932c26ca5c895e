import pytest

from gateway.language.en.syntax import Kind, kind_of, kind_of_both, words_after

CASES = {
    Kind.REQUEST: [
        "What changed in the last commit.",
        "Okay, so who wrote that?",
        "What is that flag for?",
        "Please read me the change log.",
        "The build is red. Why?",
        "Next.",
        "Git status.",
        "I'd like you to revert that.",
        "In the billing module, show me the tests.",
        "¿Qué cambió ayer?",
    ],
    Kind.STATEMENT: [
        "The build is red.",
        "Hi, it's me.",
        "7 1 5.",
        "Yes.",
        "So the status.",
        "What changed? I was away.",
    ],
    Kind.UNFINISHED: [
        "What changed in the?",
        "Look at.",
        "Tell me about, um.",
        "Show.",
        "I want you to.",
        "I want you to open.",
        "Don't.",
        "What is?",
        "Is the parser.",
        "Open the parser and.",
        "When the job starts,",
        "I was thinking...",
    ],
}


@pytest.mark.parametrize(("text", "kind"), [(text, kind) for kind, texts in CASES.items() for text in texts])
def test_the_kind_of_a_sentence(text, kind):
    assert kind_of(text, answers_a_question=False) is kind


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


@pytest.mark.parametrize(
    ("first_reading", "kind"),
    [("So set it timer.", Kind.REQUEST), ("Set a...", Kind.STATEMENT), ("Any time.", Kind.STATEMENT)],
)
def test_a_second_reading_is_a_request_only_if_the_first_was_the_same_sort_of_one(first_reading, kind):
    assert kind_of_both("Set a timer.", first_reading, answers_a_question=False) is kind


def test_a_contraction_is_the_same_opening():
    assert kind_of_both("What's in the log?", "What is in the lock?", False) is Kind.REQUEST
