"""Detects when a model's tool calls have become a loop, or so many that the caller should be asked."""

import json
import re
from collections import Counter

from gateway.language.en.agents import GO_ON

# Far more than a question or an ordinary change takes.
MAX_STEPS = 200
# A step that comes back this often, with nothing new in between, is a loop.
_MAX_REPEATS = 4
# Durations and clock times differ between two runs of a command whose output is otherwise the same.
_TIMES = re.compile(r"(?<![\d.])[\d.]+ ?(?:ms|s|secs?|seconds)\b|\d\d:\d\d:\d\d(?:\.\d+)?")


def in_answer_to(last_reply: str, words: str) -> str:
    """Puts `GO_ON` before the caller's answer to it. We asked it, so the model's context lacks it."""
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
