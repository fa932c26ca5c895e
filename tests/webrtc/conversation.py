"""The first thing that a user does, for the tests that do it in different ways."""

from tests.harness.caller import dial, recording
from tests.harness.scoring import resembles
from tests.harness.scripted_model import Answer
from tests.harness.speech import greeting

QUESTION = "What changed in the last commit?"
ANSWER = "The last commit says: Double the retry delay."


def answer_from_git_log(prompt):
    """The words of the answer can only come from the real tool."""
    if prompt.tool_result is None:
        return Answer(tool="git_log", arguments={"n": 1})
    subject = prompt.tool_result[prompt.tool_result.index("Double") :].splitlines()[0]
    return Answer(f"The last commit says: **{subject}**.", words_per_s=60)


async def ask_about_the_last_commit(gateway, model):
    """Gives the caller, and the time at which it began to ask."""
    model.script = answer_from_git_log
    async with dial(gateway.url) as caller:
        await caller.hears(greeting())
        asked_at = await caller.say(recording("last_commit"))
        await caller.hears(ANSWER, asked_at)
    assert resembles(QUESTION, model.prompts[-1].question)
    return caller, asked_at
