"""Things that a caller says to the line rather than to the agent."""

import re
from enum import Enum, auto

from gateway.floor.sentences import LEAD_INS, words


class Command(Enum):
    STOP = auto()
    GO_ON = auto()
    # What a listener says to show that they follow.
    BACKCHANNEL = auto()


# The whole utterance must be made of these, so "stop the retry loop" is for the agent.
_WORDINGS = {
    Command.STOP: "stop( it| that| there| talking)?|wait( a (sec|second|moment|minute))?|no|nope|wrong"
    "|(that's )?enough|(be )?quiet|shut up|(hold|hang) on",
    Command.GO_ON: "go on|carry on|keep going|continue|resume|as you were saying",
    Command.BACKCHANNEL: "ok|okay|kay|m+|m*h+m+|hum|u+h+|u+m+|huh|a+h+a?|oh|yeah|yep|yup|yes"
    "|(all )?right|alright|sure|cool|nice|good|great|i see|got it|gotcha",
}
_PADDING = "|".join(sorted(LEAD_INS | {"thanks", "sorry"}))
_LONGEST_WORDS = 8


def command_in(text: str) -> Command | None:
    said = words(text)
    if not said or len(said) > _LONGEST_WORDS:
        return None
    line = " ".join(said) + " "
    # "No, go on" goes on, and "okay, stop" stops.
    for command in (Command.GO_ON, Command.STOP):
        wording = _WORDINGS[command]
        if re.fullmatch(f"(({_PADDING}) )*(({wording}) )(({wording}|{_PADDING}) )*", line):
            return command
    if re.fullmatch(f"(({_WORDINGS[Command.BACKCHANNEL]}) )+", line) and not (
        said == ["huh"] and "?" in text
    ):
        return Command.BACKCHANNEL
    return None
