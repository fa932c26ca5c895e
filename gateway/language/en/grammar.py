"""The English commands, and `parse`, which finds everything that the caller's words could mean."""

import functools
import re
from collections.abc import Callable

from gateway.language.en import syntax
from gateway.language.en.syntax import LEAD_INS, NOES, words
from gateway.language.intents import Command, CommandSpec, Intent, SentenceKind, SpokenRequest

_Table = dict[str, CommandSpec]

# What ends a hold, beside any name that the user has chosen. Whisper knows this word, but not ours.
HOLD_NAME, OWN_NAME = "operator", "Orderwire"
# What a note has in place of words that could not be transcribed.
NOT_UNDERSTOOD = "[not understood]"

_NO = "|".join(sorted(NOES))
# A lone "no" is often written like this. Alone, these words ask for nothing, and a no is the safe meaning.
_SOUNDS_LIKE_NO = "know|now"
_NO_ANSWER = f"{_NO}|{_SOUNDS_LIKE_NO}|(no )?not (now|yet)"
_YOU = "((can|could|would|will) you )?"
_SOUNDS = "(the |those |these |your )?(sounds?|cues?|beeps?|beeping|tones?|chimes?|pulse)"
_SPEAK = f"{_YOU}((speak|talk|read|go|be) )?(a (little bit|little|bit|lot) |even |much )?"
_WHEN_DONE = "(when|once) (it's|it is|its|you're|you are|your|that's|that is|this is)? ?(done|finished|ready)"
_CALL_BACK = f"(call|ring|phone) me( back)? ({_WHEN_DONE}|when (it|that|you) finish(es)?)"
# After one of these, the session is only where something else is: "pick up the user ID from the session".
_NEW_PHRASE = r"\b(the|an?|my|our|your|their|its|this|that|each|every|from|of|for|with)\b"
# Whisper hears "session say" as "sessions say".
_SESSION = f"(the |my |that )?(?P<about>((?!{_NEW_PHRASE}).)+) session(s|'s)?"
_ABOUT = "(the |my |that )?(one|session) (about|on|for|with|in|from) (?P<about>.+)"
_TO = f"{_YOU}(let's )?(switch|switched|change|move|go)( over| back)? (to|two|too)"
_CANCEL = (
    "(cancell?|scratch|abort|forget)( (that|it|this)( task| request)?| the (task|request|work))"
    "|cancell?|abort|never ?mind( that)?|stop (working|(the|that|this) (task|work))"
)

# A command must be the whole utterance, so "stop the retry loop" is for the agent. The first that fits wins.
_COMMANDS: _Table = {
    Command.STOP: CommandSpec(
        f"stop( it| that| there| talking)?|(wait|hang on)( a (sec|second|moment|minute))?|{_NO}|wrong"
        "|(that's )?enough|(be )?quiet|shut up",
        hints=("Stop.",),
        ends_request=True,
        safe_if_misheard=True,
    ),
    Command.GO_ON: CommandSpec(
        "go on|carry on|keep going|continue|resume|as you were saying",
        hints=("Go on.", "Keep going."),
        ends_request=True,
        needs_work=True,
        has_handler=False,
    ),
    Command.CANCEL: CommandSpec(
        _CANCEL,
        hints=("Cancel that.", "Never mind."),
        hard_to_undo=True,
        outlives_line=True,
        ends_request=True,
        safe_if_misheard=True,
    ),
    Command.REPEAT: CommandSpec(
        f"{_YOU}(say (that|it) again|say again|repeat( that| it| yourself)?)|come again|pardon( me)?"
        "|what (was that|did you( just)? say)|one more time|i (didn't (catch|hear)|missed) that",
        hints=("Say that again.", "Repeat that."),
        safe_if_misheard=True,
    ),
    "slower": CommandSpec(
        f"{_SPEAK}(slower|more slowly)|{_YOU}slow down( a (little|bit))?|(you're )?too fast",
        hints=("Slower.", "Slow down."),
        keeps_reply=True,
    ),
    "faster": CommandSpec(
        f"{_SPEAK}(faster|quicker|more quickly)|{_YOU}speed up( a (little|bit))?|(you're )?too slow",
        hints=("Faster.", "Speed up."),
        keeps_reply=True,
    ),
    "status": CommandSpec(
        "((what's|what is|give me) (the |your |a )?)?(status|progress)( update| report)?|how('s| is) it going"
        "|what are you (doing|working on)|are you (still (there|working)|there|done|finished)( yet)?",
        hints=("Status.",),
        prefix="Status",
    ),
    Command.HOLD: CommandSpec(
        "hold on( a (sec|second|moment|minute))?|(put me on|please) hold|stop listening|stand ?by",
        hints=("Hold on.",),
        hard_to_undo=True,
        outlives_line=True,
        ends_request=True,
    ),
    # A note's words follow in the same utterance, so `NoteWords` has its wording.
    "note": CommandSpec(hints=("Take a note.", "End note."), has_handler=False),
    "projects": CommandSpec(
        f"what are (my|the) projects|(what|which) projects (do i have|are there)|{_YOU}(list|tell me) "
        "(my |the )?projects|my projects"
    ),
    "switch_back": CommandSpec(
        f"switch back|{_TO} the (last|previous) (project|chat)", hints=("Switch back.",)
    ),
    "edit_mode": CommandSpec(f"({_TO}|turn on|enable|enter) (the )?edit(ing)? mode|edit mode( on)?"),
    "resume": CommandSpec(
        (
            f"(resume|reopen|pick up) {_ABOUT}",
            f"(open|continue|{_TO}) (?=(the |my |that )?session ){_ABOUT}",
            f"(resume|reopen|pick up) {_SESSION}",
        ),
        hard_to_undo=True,
        needs_look_up=True,
    ),
    "switch": CommandSpec(
        (
            f"({_TO}|open) (the )?project (?P<about>.+)",
            f"({_TO}|open) (the |my )?(?P<about>.+) (project|repo)",
            f"{_YOU}(let's )?switch(ed)?( over| back)? (to|two|too) (the )?(?P<about>.+)",
        ),
        hard_to_undo=True,
        needs_look_up=True,
    ),
    "start_over": CommandSpec(
        "(let's )?start (over|afresh|fresh|a new (chat|conversation))"
        "|(reset|clear) (the|this|our) (chat|conversation|context)|new conversation",
        hints=("Start over.",),
    ),
    "help": CommandSpec(
        "help( me)?|what can i say|what are the commands|list the commands|what commands are there",
        hints=("Help.",),
        prefix="Help",
    ),
    Command.HANG_UP: CommandSpec(
        "(you can )?hang ?up|end (the |this )?call|good ?bye|bye|talk to you later",
        hints=("Hang up.", "Goodbye."),
        hard_to_undo=True,
        ends_request=True,
    ),
    "call_back": CommandSpec(f"{_YOU}({_CALL_BACK}|call me back)", outlives_line=True, needs_work=True),
    "sessions": CommandSpec(
        "what('s| is|s) running|(is )?anything running|what are my( recent)? sessions"
        "|(what|which) sessions (are running|are there|do i have)|list (my |the )?(recent )?sessions",
        hints=("What's running?",),
    ),
    "session_said": CommandSpec((f"what did {_SESSION} say", f"what did {_ABOUT} say"), needs_look_up=True),
    "catch_up": CommandSpec("catch up( with the (original|terminal)( session)?)?", hard_to_undo=True),
    "sounds_off": CommandSpec(
        f"(turn )?{_SOUNDS} off|(turn off|mute|stop|no|no more) {_SOUNDS}",
        hints=("Sounds off.",),
        keeps_reply=True,
    ),
    "sounds_on": CommandSpec(f"(turn )?{_SOUNDS} (back )?on|(turn on|unmute) {_SOUNDS}", keeps_reply=True),
    "sounds_quieter": CommandSpec(
        f"(make |turn )?{_SOUNDS} (quieter|softer|down)|(quieter|softer|turn down) {_SOUNDS}",
        keeps_reply=True,
    ),
    "sounds_louder": CommandSpec(
        f"(make |turn )?{_SOUNDS} (louder|up)|(louder|turn up) {_SOUNDS}", keeps_reply=True
    ),
}
# What a listener says to show that they follow.
_BACKCHANNELS: _Table = {
    Command.BACKCHANNEL: CommandSpec(
        "ok|okay|kay|m+|m*h+m+|hum|u+h+|u+m+|huh|a+h+a?|oh|yeah|yep|yup|yes"
        "|(all )?right|alright|sure|cool|nice|good|great|i see|got it|gotcha",
        ends_request=True,
        has_handler=False,
    )
}
# These have no hints: the approving word is never suggested to the recognizer.
_APPROVALS: _Table = {
    Command.APPROVE_EDITS: CommandSpec(
        "(i )?approved? (all )?(the )?edits for (this|the) task", hard_to_undo=True
    ),
    Command.APPROVE: CommandSpec("(i )?approved?( it| that)?", hard_to_undo=True),
}
_REFUSE = (
    "(i )?(refused?|reject(ed)?|deny|denied|decline)( it| that)?|(don't|do not)( do (it|that)| approve)?"
)
_REFUSALS: _Table = {Command.REFUSE: CommandSpec(_REFUSE, hard_to_undo=True, outlives_line=True)}
_ANSWERS: _Table = {
    Command.NO: CommandSpec(f"{_NO_ANSWER}|(don't|do not)( do (it|that))?"),
    Command.YES: CommandSpec(
        "yes|yeah|yep|yup|sure|ok|okay|correct|(that's )?right|do it|go ahead|please do|i am|i'm here"
    ),
}
COMMANDS = _COMMANDS | _BACKCHANNELS | _APPROVALS | _REFUSALS | _ANSWERS
# The rest have no wording, since the floor makes them.
COMMANDS[Command.REPEATED] = CommandSpec(keeps_reply=True)
COMMANDS |= {command: CommandSpec() for command in Command if command not in COMMANDS}
COMMAND_NAMES = frozenset(str(name) for name, spec in COMMANDS.items() if spec.has_handler)

# Words that may stand around a command.
_PADDING = LEAD_INS | {"thanks", "thank you", "sorry", "wait", "actually"}
# Those that cast no doubt on what follows.
_SURE_PADDING = _PADDING - {"no", "wait", "but"}
_LEAD_IN, _SURE_LEAD_IN = (rf"(?:(?:{'|'.join(sorted(each))})\W+)*" for each in (_PADDING, _SURE_PADDING))
_LONGEST_COMMAND_WORDS = 14
_HALTING_WORDS = frozenset({"wait", "stop", "cancel", "abort"})
_OPEN_QUESTION_WORDS = {"what", "what's", "which", "who", "whose", "when", "where", "why", "how", "or"}

_pattern = functools.partial(re.compile, flags=re.IGNORECASE)
_ANY_NO = _pattern(rf"\b(not|never|{_NO}|{_SOUNDS_LIKE_NO}|{_REFUSE})\b")
_OPENS_WITH_NO = _pattern(rf"({_NO}|{_SOUNDS_LIKE_NO}|wrong)( |$)")
_OPENS_WITH_REFUSAL = _pattern(rf"\W*({_NO}|refused?|reject)\b(?!-)")
_ANY_CANCEL = _pattern(rf"\b({_CANCEL})\b")
# "Cancel it" is not among these, since it may be what the sentence before it leads up to.
_ENDS_TAKEN_BACK = _pattern(rf"\w[.?!,]+\s+{_LEAD_IN}(?:never ?mind|scratch that|forget it)\W*$")
# "And if it fails, never mind" is a part of the request.
_ENDS_ON_A_CONDITION = _pattern(
    r"(?:^|[.?!,]|\b(?:and|but|or))\s*if [^.?!,]+, (?:then |just )*(?:never ?mind|forget it)\W*$"
)
_STEERS = _pattern(
    rf"\W*{_LEAD_IN}(?:steer|change (?:of|a|the) plans?|tell it(?: to)?|while you're at it)\b\W*(?=\w)"
)
# Only as a clause of its own: "make the job call me when it's done" is a task.
_CALL_BACK_CLAUSE = _pattern(
    rf"(?:^|(?<=[.?!])\s+|,\s+|\s+(?=(?:and|then)\b)){_SURE_LEAD_IN}{_YOU}(?:please )?"
    rf"(?:{_CALL_BACK}|{_WHEN_DONE},? (?:call|ring|phone) me(?: back)?|call me back(?=[.?!]|$))"
    r"\b(?! with\b)(?:,? please\b)?(?P<stop>[.?!,]*)"
)

_NOTE_OPENS = _pattern(
    rf"\W*{_SURE_LEAD_IN}(?:(?:can|could) you\W+{_SURE_LEAD_IN})?"
    r"(?:(?:take|dictate) (?:a (?:new |quick )?)?note\b"
    r"|(?:take|start|begin) (?:a |the )?(?:new )?note(?=[.,:!]|$))(?:,? please\b)?"
)
# "Take a note of what changed" asks the agent to write it.
_NOTE_FOR_THE_AGENT = _pattern(r" (?:of|about|on|that|saying|with|for|in|from|and)\b")
# A clause of its own, so not "the front-end notes". Whisper also writes it as one word.
_NOTE_ENDS = _pattern(r"(?:^|(?<=[.?!,]))\s*end[\s,-]*(?:of )?(?:the )?notes?\W*$")
# What Whisper makes of "end note", and people also say in mid-sentence: "and note", "and no", "end of story".
_NOTE_MAY_END = _pattern(
    r"(?:(?<![\w-])(?:and|end|in|n)[\s.,-]*(?:of )?(?:(?:the )?note|notes|not|no|now|know(?: it)?)"
    r"|(?:^|(?<=[.?!,]))\s*end(?: \w+){1,3})\W*$"
)
_SOUNDS_LIKE_NOTE_END = _pattern(r"(?<![\w-])(?:and|end)\W*note\W*$")
_NOTE_CANCELS = _pattern("cancel (the |that )?note")
# Not "okay" or "right", with which the note may well go on.
_NOTE_YES = _pattern("(yes|yeah|yep)( yes| please| it was| (end|and) ?note)*")


def _matcher(table: _Table, padding: frozenset[str]) -> Callable[[str], Intent | None]:
    """Makes a function that finds the table's first command that a line of words is, apart from `padding`."""
    pad, patterns = f"(({'|'.join(sorted(padding))}) )*", []
    for name, spec in table.items():
        for wording in [spec.wording] if isinstance(spec.wording, str) else spec.wording:
            # A name ends where the closing "please" begins. People say a short command twice.
            named = "<about>" in wording
            core = wording.replace(".+)", ".+?)") if named else f"({wording})( {pad}({wording}))*"
            patterns.append((name, re.compile(f"{pad}({core}) {pad}")))

    def match(line: str) -> Intent | None:
        if len(line.split()) <= _LONGEST_COMMAND_WORDS:
            for name, pattern in patterns:
                if found := pattern.fullmatch(f"{line} "):
                    return Intent(str(name), found.groupdict().get("about", ""))
        return None

    return match


_command_in, _refusal_in = _matcher(_COMMANDS, _PADDING), _matcher(_REFUSALS, _PADDING)
_backchannel_in = _matcher(_BACKCHANNELS, frozenset())
# No word of doubt may stand beside an approval.
_approval_in = _matcher(_APPROVALS, _SURE_PADDING)
# "Okay, now" may have been "okay, no", so it is no yes.
_answer_in = _matcher(_ANSWERS, _PADDING - {"wait", "but", "now"})


class NoteWords:
    """What some words mean to a dictated note."""

    def __init__(self, text: str, line: str) -> None:
        # They close with "end note", with what may be a mishearing of it, or with what sounds just like it.
        self.ends, self.may_end = bool(_NOTE_ENDS.search(text)), bool(_NOTE_MAY_END.search(text))
        self.sounds_like_end = bool(_SOUNDS_LIKE_NOTE_END.search(text))
        self.before_end = _NOTE_ENDS.sub("", text).rstrip(" ,")
        self.before_possible_end: str = _NOTE_MAY_END.sub("", text).rstrip(" ,")
        self.cancels = bool(_NOTE_CANCELS.fullmatch(line))
        # As an answer to "Was that end note?".
        self.yes, self.no = bool(_NOTE_YES.fullmatch(line)), bool(re.fullmatch(_NO_ANSWER, line))
        # The note's first words, which may be none. None where the words open no note.
        self.opening: str | None = None
        opens = _NOTE_OPENS.match(text)
        if opens and (self.ends or self.sounds_like_end or not _NOTE_FOR_THE_AGENT.match(text, opens.end())):
            self.opening = text[opens.end() :].lstrip(" .,:;!?-")


class ParsedText:
    """Everything that some words could mean. The floor picks among these by its own state."""

    def __init__(self, text: str) -> None:
        self.words = said = tuple(words(text))
        line = " ".join(said)
        self.request, self.note = _request(text), NoteWords(text, line)
        asks_again = line == "huh" and "?" in text
        self.command = Intent(Command.REPEAT) if asks_again else _command_in(line) or _backchannel_in(line)
        # These two count only while a change waits for approval, or the gateway has asked for a yes or a no.
        self.decision = (None if "?" in text else _approval_in(line)) or _refusal_in(line)
        self.answer = _answer_in(line)
        # Of the last sentence. Its first word is the one after any lead-ins.
        self.kind, self.first_word = syntax.kind_of(text), syntax.first_word(text)
        self.is_short_answer = syntax.is_short_answer(text)
        self.is_padding = _PADDING.issuperset(words(text.lower().replace("thank you", "thanks")))
        # A question other than "approve?", and one that wants more than a yes or a no.
        self.is_question = text.endswith("?") and "approv" not in line
        self.is_open_question = not _OPEN_QUESTION_WORDS.isdisjoint(said)
        self.sounds_like_no = bool(re.fullmatch(_SOUNDS_LIKE_NO, line))
        self.opens_with_no = bool(_OPENS_WITH_NO.match(line)) and "stop" not in said
        self.has_no, self.has_yes = bool(_ANY_NO.search(line)), "yes" in said or "yeah" in said
        # Those of its words that call a halt, such as "wait".
        self.halting_words = _HALTING_WORDS.intersection(said)
        # As in "Delete the notes, never mind".
        self.ends_by_taking_back = bool(
            _ENDS_TAKEN_BACK.search(text) and not _ENDS_ON_A_CONDITION.search(text)
        )
        # Empty unless a finished sentence comes before it.
        *earlier, last = syntax.sentences(text)
        follows_a_sentence = earlier and syntax.kind_of(earlier[-1]) is not SentenceKind.UNFINISHED
        self.last_sentence = last if follows_a_sentence else ""
        # What follows the last words that could cancel something. Empty where there are none.
        cancels = list(_ANY_CANCEL.finditer(text))
        self.after_cancel = text[cancels[-1].end() :] if cancels else ""


# Cached, since the floor asks about the same words on every frame.
parse = functools.lru_cache(64)(ParsedText)


def request_on_hold(text: str) -> str | None:
    """The words after `HOLD_NAME` or the gateway's own name. None if nobody called either."""
    request = syntax.addressed_to(HOLD_NAME, text)
    return syntax.addressed_to(OWN_NAME, text) if request is None else request


def surely_means_a_session(said: str, about: str) -> bool:
    """Programs have sessions too, as in "reopen the database session", but not "about" something."""
    return "about" in words(said) or about in ("last", "latest", "most recent")


def _request(said: str) -> SpokenRequest:
    text = _without_call_back(said)
    steers = _STEERS.match(text.replace("’", "'"))
    steering = text[steers.end() :] if steers else None
    return SpokenRequest(said, text, text != said, steering, bool(_OPENS_WITH_REFUSAL.match(text)))


def _without_call_back(text: str) -> str:
    """The request in "run the tests and call me when it's done", wherever in it the caller asks for that."""
    if not (match := _CALL_BACK_CLAUSE.search(text.replace("’", "'"))):
        return text
    before, after = text[: match.start()], text[match.end() :]
    stop = match["stop"] if before[-1:].isalnum() else ""
    request = f"{before}{stop}{after}".strip()
    return _without_call_back(request) if words(request) else text
