"""Tells when a model's steps have become a loop, or so many that the caller should be asked. No I/O."""

import json
import re
from collections import Counter

# Far more than a question or an ordinary change takes.
MAX_STEPS = 200
# A step is a loop's when it comes back this often with nothing new in between.
_MAX_REPEATS = 4
# These differ between two runs of a command that show the same.
_TIMES = re.compile(r"(?<![\d.])[\d.]+ ?(?:ms|s|secs?|seconds)\b|\d\d:\d\d:\d\d(?:\.\d+)?")

# It has none of the words that a caller would answer with, which could be taken for its echo.
GO_ON = "That was a lot of steps, so I have paused the work. Shall I keep at it?"


def in_answer_to(last_reply: str, words: str) -> str:
    """The caller's words as the model needs them: the question was ours, so its context does not hold it."""
    if GO_ON not in last_reply:
        return words
    return f'[After your last step the caller was told: "{GO_ON}" Go on only when they agree.]\n{words}'


class Steps:
    """A step is a call together with its result, so a test that is run again after each edit is no loop."""

    def __init__(self) -> None:
        self._count = 0
        self._seen: set[int] = set()
        # Since the last step that was new.
        self._repeats = Counter[int]()

    @property
    def looping(self) -> bool:
        return max(self._repeats.values(), default=0) >= _MAX_REPEATS

    @property
    def too_many(self) -> bool:
        return self._count >= MAX_STEPS

    def add(self, name: str, arguments: object, result: object) -> None:
        call = json.dumps([name, arguments], sort_keys=True)
        shown = json.dumps(result)
        step = hash((call, _TIMES.sub("", shown) if name == "bash" else shown))
        self._count += 1
        if step in self._seen:
            self._repeats[step] += 1
        else:
            self._seen.add(step)
            self._repeats.clear()
