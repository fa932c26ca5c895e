"""Where phrases are cut, and when they come out."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.tts.text import Phrase, TextNormalizer, normalize

PLAIN_WORDS = ["the", "parser", "and", "because", "Fails,", "slowly;", "café", "it's", "done.", "Why?"]
PIECES = [
    *PLAIN_WORDS,
    *[" ", " ", " ", " ", "\n", "\n\n", "    ", "\r\n", "- ", "1. ", "# ", "> ", "|", "|a|b|\n|-|-|\n"],
    *["`", "```", "**", "_", "[", "](", ")", "(", "!", "<", ">", "<b ", "<think>", "</think>", "\\", "&amp;"],
    *[
        "$5",
        "million",
        "3.11",
        "ms",
        "e.g.",
        "etc.",
        "...",
        "—",
        "。",
        "好",
        "」",
        "🎉",
        "a/b.py",
        "http://a.b",
    ],
]
replies = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), min_size=10, max_size=60).map("".join)
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def texts(phrases: list[Phrase]) -> list[str]:
    return [phrase.text for phrase in phrases]


def test_only_the_first_phrase_ends_at_a_clause() -> None:
    assert texts(normalize("Yes, it works, I think, mostly. Then again, it may not, so check.")) == [
        "Yes, it works,",
        "I think, mostly.",
        "Then again, it may not, so check.",
    ]


@pytest.mark.parametrize("dash", [" — ", "—", " - ", " -- "])
def test_a_dash_is_a_clause_boundary(dash: str) -> None:
    assert texts(normalize(f"It is fixed{dash}at last.")) == ["It is fixed,", "at last."]


def test_a_capital_tells_whether_etc_ends_the_sentence() -> None:
    assert texts(normalize("Logs etc. are kept etc. Good.")) == ["Logs etc are kept etc.", "Good."]


def test_a_phrase_comes_with_the_space_after_it() -> None:
    normalizer = TextNormalizer()
    assert normalizer.feed("It is in main.") == []
    assert normalizer.feed("py.") == []
    assert normalizer.feed(" ") == [Phrase("It is in main dot py.", 17)]


def test_code_is_mentioned_before_it_has_arrived() -> None:
    assert texts(TextNormalizer().feed("```rust\n")) == ["There is some Rust code on the page."]


def test_the_next_message_starts_afresh_and_offsets_go_on() -> None:
    normalizer = TextNormalizer()
    assert normalizer.feed("Looking <think>") + normalizer.flush() == [Phrase("Looking.", 7)]
    assert normalizer.feed("I found it, here") + normalizer.flush() == [
        Phrase("I found it,", 26),
        Phrase("here.", 31),
    ]
    assert normalizer.flush() == []


@pytest.mark.parametrize(
    ("fed", "opening"),
    [
        ("The last commit fixed th", "The last commit fixed"),
        ("42 ", "42"),
        ("`load_user` is ", "load user is"),
        ("**The last commit ", "The last commit"),
        ("- Run `git st", "Run"),
        ("It costs $5 ", "It costs"),
        ("<think>The user wants ", ""),
        ("Done. And now ", "And now"),
    ],
)
def test_opening(fed: str, opening: str) -> None:
    normalizer = TextNormalizer()
    normalizer.feed(fed)
    assert normalizer.opening() == opening


def test_a_long_sentence_is_cut_at_a_clause() -> None:
    clause = "word " * 25 + "end,"
    assert texts(normalize(f"So. {clause} {clause} done.")) == ["So.", clause, f"{clause} done."]


def test_a_long_sentence_without_clauses_is_cut_before_a_conjunction() -> None:
    run = "word " * 55 + "end"
    assert texts(normalize(f"{run} because it is")) == [f"{run},", "because it is."]


@pytest.mark.parametrize("opener", ["`", "[", "[a](", "<b ", "**"])
def test_unclosed_markup_does_not_hold_speech_back(opener: str) -> None:
    assert TextNormalizer().feed(f"See {opener}this one here. ")[-1].text.endswith("this one here.")
    normalizer = TextNormalizer()
    normalizer.feed(opener + "word " * 30)
    assert normalizer.opening().count("word") == 30


@pytest.mark.parametrize(
    ("start", "unit"),
    [("", "word "), ("```\n", "x = 1\n"), ("", "[`a <b "), ("", "x"), ("", "好"), ("", " "), ("", "|a|\n")],
)
def test_time_is_linear_and_phrases_are_bounded(start: str, unit: str) -> None:
    def cpu_seconds(chars: int) -> float:
        began = time.thread_time()
        phrases = normalize(start + unit * (chars // len(unit)))
        assert all(len(phrase.text) <= 350 for phrase in phrases)
        return time.thread_time() - began

    # Ten times the text would take a hundred times as long if the cost were quadratic.
    assert cpu_seconds(20_000) < 30 * cpu_seconds(2_000) + 0.02


@seeded
@given(replies, st.integers(1, 9))
def test_deltas_change_nothing_and_an_opening_is_never_taken_back(reply: str, size: int) -> None:
    normalizer = TextNormalizer()
    phrases: list[Phrase] = []
    openings = []
    for start in range(0, len(reply), size):
        phrases += normalizer.feed(reply[start : start + size])
        openings.append((len(phrases), normalizer.opening()))
    phrases += normalizer.flush()

    assert phrases == normalize(reply)
    assert all(phrases[index].text.startswith(opening) for index, opening in openings if opening)
    assert all(any(char.isalnum() for char in phrase.text) for phrase in phrases)
    ends = [0, *(phrase.end for phrase in phrases), len(reply)]
    assert ends == sorted(ends)


@seeded
@given(st.lists(st.tuples(st.sampled_from(PLAIN_WORDS), st.integers(1, 40)), max_size=12))
def test_plain_prose_is_said_word_for_word_up_to_each_end(runs: list[tuple[str, int]]) -> None:
    def words(text: str) -> list[str]:
        return [word.strip(",;.?") for word in text.split()]

    reply = "".join(f"{word} " * count for word, count in runs)
    heard: list[str] = []
    for phrase in normalize(reply):
        heard += words(phrase.text)
        assert heard == words(reply[: phrase.end])
    assert heard == words(reply)
