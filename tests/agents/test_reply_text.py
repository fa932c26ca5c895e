"""What becomes of a message that breaks off and is begun again."""

import random
import re

import pytest
from markdown_it import MarkdownIt

from gateway.agents.agent import Text
from gateway.agents.reply_text import ReplyText, closing_fence

CODE = "total = 0\nfor item in cart:\n    total += item\n"


def reply(*attempts, resumed=False, step=3):
    """As a chat stores it. Each attempt but the last breaks off."""
    text, events = ReplyText(), []
    for number, attempt in enumerate(attempts):
        if number:
            events += text.break_off()
        if number and resumed:
            text.expect_the_rest()
        for start in range(0, len(attempt), step):
            events += text.add(attempt[start : start + step])
    events += text.end()
    return "".join(event.delta if isinstance(event, Text) else "\n\n" for event in events)


def blocks(markdown, kind):
    return [token.content for token in MarkdownIt().parse(markdown) if token.type == kind]


@pytest.mark.parametrize(
    ("attempts", "paragraphs"),
    [
        (["One. Two is", "One. Two is here. Three."], ["One. Two is here. Three."]),
        (["One. Two is", "One. Another."], ["One. Two is", "Another."]),
        (["One. Two. Th", "Sure. Two. One. Four."], ["One. Two. Th", "Sure. Four."]),
        (["One. Two", "One. Th", "One. Three."], ["One. Two", "Three."]),
        (["One. Two is", "", "On", "One. Two is here."], ["One. Two is here."]),
        (["Steps:\n\n1. Save\n2. Bu", "So:\n\n1. Save\n2. Test"], ["Steps:", "Save", "Bu", "So:", "Test"]),
        (["Here. Keep it. An", "A copy. Keep it. Bye."], ["Here. Keep it. An", "A copy. Keep it. Bye."]),
        (["Here. Keep it. An", "Here. Keep it. Bye."], ["Here. Keep it. An", "Bye."]),
        (["Yes. Yes. Done."], ["Yes. Yes. Done."]),
    ],
)
def test_no_sentence_of_a_broken_attempt_is_said_again(attempts, paragraphs):
    assert blocks(reply(*attempts), "inline") == paragraphs


def test_a_list_item_keeps_its_marker_when_its_first_sentence_was_said():
    assert reply("1. Stop. Then wa", "1. Stop. Check.\n2. Go.").endswith("\n\n1. Check.\n2. Go.\n\n")


@pytest.mark.parametrize(
    "rest",
    [
        "in cart:\n    total += item\n```\n\nThat is all.",
        f"```python\n{CODE}```\n\nThat is all.",
        f"```\n{CODE}```\n\nThat is all.",
    ],
)
def test_a_resumed_message_can_go_on_in_the_code_or_begin_it_again(rest):
    written = reply("Here:\n\n```python\ntotal = 0\nfor item ", rest, resumed=True)
    assert blocks(written, "fence")[-1] == CODE
    assert blocks(written, "inline") == ["Here:", "That is all."]


def test_code_can_be_resumed_twice_or_not_at_all():
    start = "```python\ntotal = 0\nfor item "
    assert blocks(reply(start, "in cart:\n    to", "tal += item\n```", resumed=True), "fence") == [CODE]
    assert blocks(reply(start, "It adds them up.", resumed=True), "inline") == ["It adds them up."]


@pytest.mark.parametrize(
    ("markdown", "closing"),
    [
        ("```py\nx", "\n```"),
        ("````md\n```\nx\n```\n", "````"),
        ("1. Run:\n   ~~~\n   x", "\n   ~~~"),
        ("> - ```\n>   x\n", ">   ```"),
        ("```\nx\n```", ""),
        ("Use ``` to open one.", ""),
        ("- ```\n  x\n\nDone.", ""),
    ],
)
def test_an_open_code_block_is_closed_as_it_was_opened(markdown, closing):
    assert closing_fence(markdown) == closing


def test_wherever_streams_drop_the_last_attempts_code_is_whole_and_its_sentences_come_once():
    chance = random.Random(1)
    sentences = [f"The {thing} is fine." for thing in ("cart", "tax", "total", "price", "order", "stock")]
    codes = [
        f"```python\n{CODE}```",
        "```python\ntotal = 0\nThe tax is fine.\n\nreturn total\n```",
        "- Run:\n  ~~~\n  make\n  make test\n  ~~~",
        "````md\n```\nx\n```\n````",
    ]

    def attempt():
        chosen = sorted(
            chance.sample(sentences, 4), key=lambda each: sentences.index(each) + 3 * chance.random()
        )
        return "\n\n".join([" ".join(chosen[:2]), chance.choice(codes), " ".join(chosen[2:])]), chosen

    for _ in range(400):
        drops = [attempt()[0] for _ in range(chance.randint(1, 2))]
        drops = [text[: chance.randrange(len(text))] for text in drops]
        last, said = attempt()
        written = reply(*drops, last, step=chance.choice([1, 4, 1000])) + "The end."
        prose = " ".join(blocks(written, "inline"))
        assert blocks(last, "fence")[0] in blocks(written, "fence"), (drops, last)
        assert [prose.count(each) for each in [*said, "The end."]] == [1] * 5, (drops, last)
        assert not re.search(r"total = |make", prose), (drops, last)
