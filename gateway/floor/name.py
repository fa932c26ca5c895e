"""Finds the agent's name in what was said, however Whisper spelt it."""

import re

from rapidfuzz.fuzz import ratio

from gateway.floor.sentences import words

_CLOSE_ENOUGH = 80


def addressed_to(name: str, text: str) -> str | None:
    """The request without the name, or the talk before it. None if the name is not there."""
    wanted, found = "".join(words(name)), list(re.finditer(r"\w+", text))
    # Whisper may split the name in two, or join its halves.
    runs = [found[at : at + count] for at in range(len(found)) for count in (1, 2, 3)]
    scores = [ratio(wanted, "".join(word[0] for word in run).lower()) for run in runs]
    if max(scores, default=0) < _CLOSE_ENOUGH:
        return None
    run = runs[scores.index(max(scores))]
    before, after = text[: run[0].start()], text[run[-1].end() :]
    if words(after):
        return after.lstrip(" ,.!?:;")
    sentence = re.split(r"[.?!]\s", before)[-1].rstrip(" ,")
    return "" if set(words(sentence)) <= {"hey", "hi", "okay", "ok"} else sentence + after.strip()
