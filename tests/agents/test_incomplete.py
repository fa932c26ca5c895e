"""An answer that is incomplete says so, and a model that gets nowhere is stopped."""

import asyncio
import itertools
import json
import threading

import pytest

from gateway.agents import steps
from gateway.agents.agent import MessageEnded, Text
from gateway.agents.steps import Steps
from gateway.language.en.agents import CUT_SHORT, GO_ON, NO_ANSWER
from gateway.language.errors import SpokenError
from tests.agents.asking import Approver, ask
from tests.agents.test_reply_text import CODE, blocks
from tests.harness.scripted_model import Answer
from tests.harness.waiting import until

READ = Answer("Let me check.", "read_file", {"path": "retry.py"})


@pytest.fixture
def reply_to(agent, model):
    """The next turn's reply as a chat stores it, when the model gives these answers."""
    turns = itertools.count(1)

    async def reply(*answers, **more):
        model.answers(*answers)
        events = []
        await ask(agent, next(turns), "Is it safe?", events=events, **more)
        texts = (each for each in events if isinstance(each, Text | MessageEnded))
        return "".join(each.delta if isinstance(each, Text) else "\n\n" for each in texts).strip()

    return reply


def search(number):
    return Answer(tool="grep_search", arguments={"pattern": f"word{number}"})


async def test_an_incomplete_answer_ends_with_a_sentence_that_says_so(reply_to, model):
    for nothing in ("", Answer(reasoning="It is two."), "<think>It is two.</think>"):
        assert (await reply_to(READ, nothing)).endswith(f"\n\n{NO_ANSWER}")
    for text in (
        "It is safe to drop the table as long as you do not",
        "Three need a change. One is the cart.",
    ):
        for stop in ("length", "window"):
            assert await reply_to(Answer(text, stop=stop)) == f"{text}\n\n{CUT_SHORT}"
    assert await reply_to(Answer(reasoning="Let me see", stop="length")) == CUT_SHORT
    in_code = await reply_to(Answer("Run:\n\n```sh\nrm -rf /tmp", stop="length"))
    assert blocks(in_code, "inline") == ["Run:", CUT_SHORT]
    with pytest.raises(SpokenError, match="safety filter"):
        await reply_to(Answer("First you take", stop="refusal"))
    assert await reply_to(READ, "It is.") == "Let me check.\n\nIt is."
    assert model.refused == []


async def test_a_call_that_the_limit_cut_never_runs_and_is_not_tried_for_ever(reply_to, model, project):
    cut = [
        Answer(tool="write_file", arguments={"path": "a.md", "content": "word " * count}, stop="length")
        for count in range(50, 70)
    ]
    assert await reply_to(cut[0], "It was too long to save.") == "It was too long to save."
    assert await reply_to(*cut, "At last.") == CUT_SHORT
    assert not (project / "docs").exists()
    assert await reply_to("Fresh.") == "Fresh."
    assert model.refused == []


async def test_a_retried_stream_gives_its_code_whole_and_no_sentence_twice(reply_to):
    retry = f"Here is the fix. It is short.\n\n```python\n{CODE}```\n\nThat is all."
    start = "Here is the fix.\n\n```python\ntotal = sum("
    # Claude Code asks again, asks for the rest, and asks without a stream.
    for broken in (
        Answer(start, drop=True),
        Answer(start, reasoning="Hm.", drop=True),
        Answer(start, stream_error=529),
    ):
        reply = await reply_to(broken, retry)
        assert blocks(reply, "fence") == ["total = sum(\n", CODE]
        assert blocks(reply, "inline") == ["Here is the fix.", "It is short.", "That is all."]


@pytest.mark.parametrize("kind", ["claude"])
async def test_an_answer_that_the_agent_got_the_rest_of_is_complete(reply_to):
    start = Answer("```python\ntotal = 0\nfor item", stop="length")
    assert await reply_to(start, " in cart:\n    total += item\n```") == f"```python\n{CODE}```"


async def test_a_loop_is_stopped_and_the_next_turn_has_its_context(reply_to, model):
    for cycle in ([READ], [search(1), Answer(tool="list_dir"), Answer(tool="no_such_tool")]):
        before = len(model.prompts)
        with pytest.raises(SpokenError, match="kept repeating"):
            await reply_to(*cycle * 60, "At last.")
        assert len(model.prompts) - before >= 5
    assert await reply_to(READ, "It is two.") == "Let me check.\n\nIt is two."
    assert "word1" in json.dumps(model.prompts[-1].body)
    assert model.refused == []


async def test_work_that_gets_somewhere_is_not_stopped(reply_to, project):
    def edit(delay):
        change = {"oldText": f"= {delay}", "newText": f"= {delay + 1}"}
        return Answer(tool="edit", arguments={"path": "retry.py", "edits": [change]})

    test = Answer(tool="bash", arguments={"command": "echo 1 failed"})
    count = Answer(tool="bash", arguments={"command": "echo . >> log; wc -l log"})
    pages = [Answer(tool="read_file", arguments={"path": "log", "offset": line}) for line in range(1, 7)]
    work = [*(step for delay in range(2, 8) for step in (edit(delay), test)), *[count] * 6, *pages]
    assert await reply_to(*work, "Done.", approve=Approver(True)) == "Done."
    assert "= 8" in (project / "retry.py").read_text()


def test_a_command_whose_output_differs_only_in_its_timing_shows_nothing_new():
    taken = Steps()
    for run in range(5):
        assert not taken.looping
        taken.add("bash", {"command": "pytest"}, f"12:00:0{run} 1 failed in 0.{run}2s")
    assert taken.looping


async def test_after_many_steps_the_caller_is_asked_and_nothing_is_forgotten(reply_to, model, monkeypatch):
    monkeypatch.setattr(steps, "MAX_STEPS", 6)
    for first in (100, 200):
        assert await reply_to(*map(search, range(first, first + 99)), "Done.") == GO_ON
    assert await reply_to("Done.") == "Done."
    context = json.dumps(model.prompts[-1].body["messages"])
    assert all(f"word{first + step}" in context for first in (100, 200) for step in range(6))
    assert model.refused == []


async def test_words_that_wait_for_the_model_are_not_lost_to_a_stop(agent, model, monkeypatch):
    monkeypatch.setattr(steps, "MAX_STEPS", 1)
    slowly = Answer("Let me look.", "list_dir", resume=threading.Event())
    model.answers(slowly, " In billing.")
    events = []
    asking = asyncio.create_task(ask(agent, 1, "Where is it?", events=events))
    await until(lambda: events)
    assert await agent.steer("Try billing")
    slowly.resume.set()
    assert await asking == "Let me look. In billing."
    assert "Try billing" in json.dumps(model.prompts[-1].body)
