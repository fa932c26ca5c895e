"""The first thing that a user does, for the tests that do it in different ways."""

from tests.harness.caller import dial, recording
from tests.harness.scoring import nearly
from tests.harness.scripted_model import Answer

ANSWER = "the last commit says double the retry delay"


def answer_from_git_log(prompt):
    """The words of the answer can only come from the real tool."""
    if prompt.tool_result is None:
        return Answer(tool="git_log", arguments={"n": 1})
    subject = prompt.tool_result[prompt.tool_result.index("Double") :].splitlines()[0]
    return Answer(f"The last commit says: **{subject}**.", words_per_s=60)


async def ask_about_the_last_commit(gateway, model, whisper):
    model.script = answer_from_git_log
    async with dial(gateway.url) as caller:
        assert "billing" in await caller.hear_through(whisper, 0, "billing")
        heard = await caller.hear_through(whisper, await caller.say(recording("last_commit")), "delay")
    assert nearly("what changed in the last commit", model.prompts[-1].question)
    assert nearly(ANSWER, heard)
    return caller
