"""After many steps the user is asked whether the work is to go on."""

import itertools
import json

from gateway.agents.steps import MAX_STEPS
from gateway.language.en.agents import GO_ON
from tests.harness.scoring import plain
from tests.harness.scripted_model import Answer
from tests.push_to_talk.samples import encode


async def test_spoken_and_typed_answers_carry_the_work_on_with_all_that_was_done(shared, newcomer, voice):
    def script(prompt):
        if prompt.question.endswith("yes"):
            return "It is read."
        return Answer(tool="read_file", arguments={"path": next(logs).name})

    def write_logs():
        for number in itertools.count(1):
            (log := newcomer.folder / f"{number}.log").write_text(f"Entry {number}.")
            yield log

    logs = write_logs()
    shared.model.script = script
    said = ["Read the logs.", encode(voice.say("Please go on.")), "yes"]
    replies = [await newcomer.say(words, audio_response="false") for words in said]
    assert [reply["reply"] for reply in replies] == [GO_ON, GO_ON, "It is read."]
    assert newcomer.states() == ["done"] * 3
    last = shared.model.prompts[-1]
    assert [GO_ON in question for question in last.texts("user")] == [False, True, True]
    assert plain(last.texts("user")[1]).endswith("go on")
    context = json.dumps(last.body)
    assert all(f"Entry {number}." in context for number in range(1, MAX_STEPS + 1))
