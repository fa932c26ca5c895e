"""What can go wrong with an agent's turn, and what the caller must then hear."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import psutil

from tests.harness.scripted_model import Answer, Prompt

MARKDOWN = """## Result 🎉

See **[the docs](https://example.com/a?b=1)** and commit `9fceb02d0ae598e95dc970b74767f19372d61af8`.

| File | Lines |
| --- | --- |
| retry | 12 |

```python
print({"secret": 1})
```
"""
_OVERFLOW = (
    "This model's maximum context length is 100 tokens. However, your messages resulted in 200 tokens."
)


@dataclass(frozen=True)
class Trouble:
    # Given the prompt, and how many there have been for this turn.
    answer: Callable[[Prompt, int], Answer | str]
    # All that is said of the reply, with | between phrases.
    heard: str
    failed: bool = False
    # What a call says meanwhile.
    told: str = ""


def _always(answer):
    return lambda *_: answer


def _kill_the_agent(*_):
    for process in psutil.Process().children(recursive=True):
        try:
            if process.cwd().endswith("/hasty"):
                process.kill()
        except psutil.Error:
            continue
    return ""


def _compact(prompt, count):
    if not prompt.tools:
        # Longer than a stall is allowed to be.
        return Answer("They asked about the last commit.", delay_s=3.5 if count == 1 else 0)
    return "It is short now." if count else Answer(_OVERFLOW, status=400)


TROUBLES = {
    "401": Trouble(_always(Answer("Wrong key", status=401)), r"[^|]*did not accept the sign-in\.", True),
    "429": Trouble(
        _always(Answer("Slow down", status=429)), r"[^|]*too many requests.*", True, "trying again"
    ),
    "500": Trouble(_always(Answer("Broken", status=500)), r"[^|]*having trouble.*", True, "trying again"),
    "stall": Trouble(
        _always(Answer("Late.", delay_s=20)), r"[^|]*stopped answering\.", True, "still waiting"
    ),
    "stream dropped once": Trouble(
        lambda _, count: "It is one. It is two." if count else Answer("It is one. It", drop=True),
        r"It is one\.\|It[ .|]+is two\.",
    ),
    "stream always dropped": Trouble(
        _always(Answer("It is one. ", drop=True)), r"It is one\.\|(?!.*It is one).*model.*", True
    ),
    "agent dies": Trouble(_kill_the_agent, r"The agent stopped unexpectedly.*", True),
    "compaction": Trouble(_compact, r"It is short now\.", told="condensing"),
    "reasoning": Trouble(
        _always(Answer("<think>Secret plan.</think>It is fine.", reasoning="Hm.")), r"It is fine\."
    ),
    "markdown": Trouble(_always(MARKDOWN), r"(?!.*(secret|https|9fceb02d0))Result[\w ,.:'|-]*code[\w ,.']*"),
    "names": Trouble(
        _always("It is in main.py on 3.11. See src/api/v2_users.ts."),
        r"It is in main dot py on 3 point 11\.\|See source slash api slash v2 users dot ts\.",
    ),
    "empty": Trouble(_always(""), r"The agent finished without an answer\."),
    "only a tool": Trouble(
        lambda prompt, _: "" if prompt.tool_result else Answer(tool="list_dir"),
        r"The agent finished without an answer\.",
    ),
}


def follow(model, troubles):
    """Each new question meets the next trouble. After them, the model is well."""
    questions = []

    def script(prompt):
        # A compaction's own prompts have no tools, and its summary can take the question's place.
        if prompt.tools and "<summary>" not in prompt.question and prompt.question not in questions:
            questions.append(prompt.question)
            script.count = 0
        count, script.count = script.count, script.count + 1
        trouble = troubles[len(questions) - 1] if len(questions) <= len(troubles) else None
        return trouble.answer(prompt, count) if trouble else "All is well."

    model.script = script


def check(trouble, phrases, failed, detail):
    assert re.fullmatch(trouble.heard, "|".join(phrases)), phrases
    assert (failed, bool(detail)) == (trouble.failed, trouble.failed)
