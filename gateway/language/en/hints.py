"""All that the recognizer needs to know of English."""

from gateway.language.en.grammar import COMMANDS, OWN_NAME, parse
from gateway.language.en.syntax import words
from gateway.language.intents import Command, SentenceKind

EXPECTED_PHRASES = tuple(phrase for spec in COMMANDS.values() for phrase in spec.hints)
# For speech that may not be for us. At other times, the name would only sway other words.
EXPECTED_ON_HOLD = (*EXPECTED_PHRASES, f"{OWN_NAME}.")
# Left to itself, Whisper prefers the commoner "and note". After this it goes by how the words were said.
NOTE_END_PROMPT = "Take a note. Buy milk. End note."
# Prompted with other requests, Whisper is surer of a request, and needs about half as many second passes.
# It also mishears the first word a little less often. The exact wording makes little difference.
PRIMER = "What's in it? Show me the list. Set it up."
# What Whisper writes for a sound with no voice in it.
NOISE_TRANSCRIPTS = ("", "you")
# English puts these between words, where a name from code leaves them out.
FUNCTION_WORDS = frozenset(words("a an the my our your its this that to of for in on and or is it me we do"))


def is_command(text: str) -> bool:
    return bool(parse(text).command)


def is_trusted_command(text: str, continues: bool) -> bool:
    """Whether a first pass is a command that needs no second pass.

    A name may have been misheard, and so may an "okay" that `continues` a sentence. A hang-up must be sure.
    """
    command = parse(text).command
    if not command or command.about or command.name == Command.HANG_UP:
        return False
    return not (continues and command.name == Command.BACKCHANNEL)


def is_no_request(text: str) -> bool:
    return parse(text).kind is not SentenceKind.REQUEST


def has_doubtful_note_end(text: str, dictating: bool) -> bool:
    """Whether the words belong to a note and may end in "end note", so that another pass is worth it."""
    note = parse(text).note
    return (dictating or note.opening is not None) and note.may_end and not note.ends


def with_note_end(text: str, other_pass: str) -> str:
    """`text`, with "end note" for its doubtful end if the other pass found that."""
    if not parse(other_pass).note.ends:
        return text
    rest = parse(text).note.before_possible_end
    return f"{rest}{'.' if rest[-1:].isalnum() else ''} End note.".strip()
