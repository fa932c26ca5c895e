"""An outcome in words, the same in the terminal and in the reports."""

import dataclasses

from gateway.chats.turn import Turn
from gateway.replay.outcome import Outcome, heard_of


def seconds(time_ms: float) -> str:
    return f"{time_ms / 1000:.2f} s"


def quoted(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return f'"{" ".join(printable.split())}"'


def turn_title(outcome: Outcome, turn: Turn) -> str:
    title = f"turn {outcome.turns.index(turn) + 1}" if turn in outcome.turns else "unfinished"
    asked = outcome.asked.get(turn.id)
    return f"{title} at {seconds(asked.at_ms)}" if asked else title


def turn_lines(outcome: Outcome, with_replies: bool) -> list[str]:
    lines = []
    for turn in outcome.all_turns:
        lines.append(f"{turn_title(outcome, turn)}: {quoted(turn.transcript)}")
        if with_replies and turn.reply:
            lines.append(f"  heard: {quoted(heard_of(turn))}")
    return lines or ["no turns"]


def timeline_lines(outcome: Outcome) -> list[str]:
    lines = (f"{seconds(at):>9}  {type(what).__name__} {details(what)}" for at, what in outcome.timeline)
    return [line.rstrip() for line in lines]


def details(what: object) -> str:
    """The fields of any event or action, so that a new kind needs nothing here."""
    fields = dataclasses.fields(what) if dataclasses.is_dataclass(what) else ()
    values = ((field.name, getattr(what, field.name)) for field in fields)
    return ", ".join(_field(name, value) for name, value in values if value != "" or name == "text")


def _field(name: str, value: object) -> str:
    if dataclasses.is_dataclass(value):
        return details(value)
    if name.endswith("_ms") and isinstance(value, int | float):
        return f"{name.removesuffix('_ms').replace('_', ' ')} {seconds(value)}"
    return quoted(value) if type(value) is str else f"{name.replace('_', ' ')}: {value}"
