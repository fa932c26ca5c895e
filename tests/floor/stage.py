"""A floor with stand-ins for all around it, on a clock that the test moves."""

from gateway.floor.actions import (
    Ask,
    BringBack,
    Confirm,
    Cue,
    Dictated,
    Discard,
    DropReply,
    GiveUp,
    KeepUnfinished,
    LookUp,
    Pause,
    Play,
    RunCommand,
    StopTranscribing,
    Transcribe,
    Withdraw,
)
from gateway.floor.events import (
    ChatBusy,
    FinalTranscript,
    InterimTranscript,
    LookedUp,
    PhraseBegan,
    SpeechBegan,
    SpeechPaused,
    Tick,
)
from gateway.floor.floor import Floor
from gateway.floor.manners import TurnOptions
from gateway.language.en.grammar import Command

NOTICE_MS, WHISPER_MS, SECOND_READING_MS = 80, 160, 400
# Of the projects and sessions that exist.
NAMES = ("billing", "mobile app", "retries")


class Stage:
    def __init__(self, **manners):
        self.floor = Floor(TurnOptions(**manners))
        self.now_ms = 1000
        self.turns, self.unfinished, self.requests = [], [], []
        self.draft, self.busy = None, False
        self.may_play, self.dropped = True, 0
        self.transcribed_ms = self.brought_back = 0
        # The turns that were stopped after they had been asked for good.
        self.cancelled = []
        self.cues, self.orders, self.note, self.gave_up = [], [], None, False
        # How much the next sounds move like what was played.
        self.likeness = 0
        # Makes a first reading of the words. Without it, they are read once.
        self.guess = None
        # Whether Whisper thinks poorly of the next words.
        self.unsure = False
        self._said, self._jobs, self._look_ups = [], {}, []

    def tell(self, event):
        self.busy = event.busy if isinstance(event, ChatBusy) else self.busy
        for action in self.floor.on(self.now_ms, event):
            match action:
                case Transcribe(span):
                    self._jobs[span] = self.now_ms + WHISPER_MS + SECOND_READING_MS * bool(self.guess)
                    self.transcribed_ms += span.end_ms - span.start_ms
                case StopTranscribing(span):
                    del self._jobs[span]
                case LookUp(order):
                    self._look_ups.append(LookedUp(order, order.about in NAMES))
                case Ask(text, draft):
                    assert self.draft is None
                    assert not (draft and self.busy)
                    self.requests.append(text)
                    self.draft = text if draft else None
                    self.turns += [] if draft else [text]
                case Confirm():
                    self.turns.append(self.draft)
                    self.draft = None
                case Withdraw() | Discard():
                    assert self.draft is not None
                    self.draft = None
                case KeepUnfinished(text):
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
                case RunCommand(order, _, took_back):
                    if order.command is Command.CANCEL and not took_back:
                        self.cancelled += [turn for turn in self.turns if turn not in self.cancelled][-1:]
                    self.orders.append(f"{order.command.name} {order.about}".strip())
                case Dictated(text, state, may_be_over):
                    self.note = (text, "asked" if may_be_over else state)
                case GiveUp():
                    self.gave_up = True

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
                elif self.guess and due_ms == self.now_ms + SECOND_READING_MS:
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
