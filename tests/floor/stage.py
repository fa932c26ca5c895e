"""A floor with stand-ins for all around it, on a clock that the test moves."""

from gateway.floor.actions import (
    Ask,
    BringBack,
    Commit,
    Cue,
    Dictated,
    Discard,
    DropReply,
    FloorState,
    GiveUp,
    KeepTranscribing,
    KeepUnfinished,
    LookUp,
    Pause,
    Play,
    RunCommand,
    ScoreTurnEnd,
    StateChanged,
    Transcribe,
    Withdraw,
)
from gateway.floor.events import (
    ChatBusy,
    LookedUp,
    PhraseBegan,
    SpeechBegan,
    SpeechPaused,
    Tick,
    TurnEndScored,
)
from gateway.floor.floor import Floor
from gateway.floor.options import TurnOptions
from gateway.language.intents import Command
from gateway.stt.transcripts import FinalTranscript, InterimTranscript
from gateway.stt.turn_detector import RuleTurnDetector

NOTICE_MS, STT_MS, SECOND_PASS_MS = 80, 160, 400
# Of the projects and sessions that exist.
NAMES = ("billing", "mobile app", "retries")


class Stage:
    def __init__(self, **options):
        self.floor = Floor(TurnOptions(**options))
        self.now_ms = 1000
        self.turns, self.unfinished, self.requests = [], [], []
        self.draft, self.busy = None, False
        self.may_play, self.dropped = True, 0
        self.state, self.brought_back = FloorState.SETTLED, 0
        self.actions = []
        # The turns that were stopped after they had been asked for good.
        self.cancelled = []
        self.cues, self.commands, self.note, self.gave_up = [], [], None, False
        # How much the next sounds move like what was played.
        self.likeness = 0
        # Makes an interim transcript of the words, which is also the final one's alternative.
        self.guess = None
        # Whether the recognizer is unsure of the next words.
        self.unsure = False
        # The turn detector, and how long it takes.
        self.score, self.scoring_ms = RuleTurnDetector().score, 0
        self._said, self._jobs, self._look_ups, self._scores = [], {}, [], {}
        self._withdrawn = False

    def tell(self, event):
        self.busy = event.busy if isinstance(event, ChatBusy) else self.busy
        for action in self.floor.on(self.now_ms, event):
            self.actions.append(action)
            match action:
                case StateChanged(state):
                    self.state = state
                case ScoreTurnEnd(turn):
                    self._scores[turn] = self.now_ms + self.scoring_ms
                case Transcribe(span):
                    self._jobs[span] = self.now_ms + STT_MS + SECOND_PASS_MS * bool(self.guess)
                case KeepTranscribing():
                    self._jobs.clear()
                case LookUp(intent):
                    self._look_ups.append(LookedUp(intent, intent.about in NAMES))
                case Ask(request, draft, _, replaces):
                    assert replaces == self._withdrawn
                    text, self._withdrawn = request.said, False
                    assert self.draft is None
                    assert not (draft and self.busy)
                    self.requests.append(text)
                    self.draft = text if draft else None
                    self.turns += [] if draft else [text]
                case Commit():
                    self.turns.append(self.draft)
                    self.draft = None
                case Withdraw() | Discard():
                    assert self.draft is not None
                    self.draft, self._withdrawn = None, isinstance(action, Withdraw)
                case KeepUnfinished(text, replaces):
                    assert replaces == self._withdrawn
                    self._withdrawn = False
                    self.unfinished.append(text)
                case Pause() | Play():
                    self.may_play = isinstance(action, Play)
                case DropReply():
                    self.dropped += 1
                case BringBack():
                    self.brought_back += 1
                case Cue(kind):
                    assert self.may_play
                    self.cues.append(kind)
                case RunCommand(intent, _, took_back):
                    if intent.name == Command.CANCEL and not took_back:
                        self.cancelled += [turn for turn in self.turns if turn not in self.cancelled][-1:]
                    self.commands.append(f"{intent.name.upper()} {intent.about}".strip())
                case Dictated(text, state, may_be_over):
                    self.note = (text, "asked" if may_be_over else state)
                case GiveUp():
                    self.gave_up = True
        for turn in [turn for turn, due_ms in self._scores.items() if due_ms <= self.now_ms][:1]:
            del self._scores[turn]
            self.tell(TurnEndScored(turn, self.score(turn)))

    def wait(self, ms):
        for _ in range(ms // 20):
            self.now_ms += 20
            self.tell(self._look_ups.pop() if self._look_ups else Tick())
            for span, due_ms in list(self._jobs.items()):
                text = " ".join(
                    text for at_ms, text in self._said if text and span.start_ms <= at_ms < span.end_ms
                )
                if due_ms <= self.now_ms:
                    del self._jobs[span]
                    first = self.guess(text) if self.guess else ""
                    self.tell(FinalTranscript(span, text, self.likeness, first, self.unsure))
                elif self.guess and due_ms == self.now_ms + SECOND_PASS_MS:
                    self.tell(InterimTranscript(span, self.guess(text)))

    def caller_begins(self, text):
        self._said.append((self.now_ms, text))
        self.tell(SpeechBegan(self.now_ms))

    def caller_says(self, text, then_ms=NOTICE_MS):
        """An empty text is a noise."""
        self.caller_begins(text)
        self.wait(300 * max(1, len(text.split())) + NOTICE_MS)
        self.tell(SpeechPaused(self.now_ms - NOTICE_MS))
        self.wait(then_ms - NOTICE_MS)

    def agent_says(self, text):
        assert self.may_play
        self.tell(PhraseBegan(text))
