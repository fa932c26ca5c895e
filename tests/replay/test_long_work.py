"""After many steps the caller is asked whether the work is to go on."""

import json

from gateway.agents import steps
from gateway.chats.turn import State
from tests.harness.scoring import plain
from tests.harness.scripted_model import Answer
from tests.replay.calling import place_calls


def test_go_on_and_yes_carry_the_work_on(player, model, home, billing, monkeypatch):
    async def prepare(chats):
        chats.for_project("billing")

    def search(prompt):
        if plain(prompt.question).endswith("yes"):
            return "It is used nowhere."
        return Answer(tool="grep_search", arguments={"pattern": f"word{len(model.prompts)}."})

    monkeypatch.setattr(steps, "MAX_STEPS", 3)
    model.script = search
    caller = ["Where is the parser used?", "Go on.", {"say": "Yes.", "voice": "en_GB-cori-high"}]
    says = ["Shall I keep at it", "Shall I keep at it", "It is used nowhere"]
    turns = place_calls(player, home, prepare, {"caller": caller, "expect": {"says": says}})
    assert [turn.state for turn in turns] == [State.DONE] * 3
    assert [plain(turn.transcript) for turn in turns[1:]] == ["go on", "yes"]
    last = model.prompts[-1]
    assert [steps.GO_ON in question for question in last.texts("user")] == [False, True, True]
    assert all(f"word{step}." in json.dumps(last.body) for step in (1, 2, 3))
