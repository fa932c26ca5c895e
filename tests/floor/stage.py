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
    Obey,
    Pause,
    Play,
    StopTranscribing,
    Transcribe,
    Withdraw,
)
from gateway.floor.events import ChatBusy, Guessed, PhraseBegan, SpeechBegan, SpeechPaused, Tick, Transcribed
from gateway.floor.floor import Floor
from gateway.floor.manners import Manners

NOTICE_MS, WHISPER_MS, SECOND_READING_MS = 80, 160, 400


class Stage:
    def __init__(self, **manners):
        self.floor = Floor(Manners(**manners), lambda name: name == "billing")
        self.now_ms = 1000
        self.turns, self.unfinished, self.requests = [], [], []
        self.draft, self.busy = None, False
        self.may_play, self.dropped = True, 0
        self.transcribed_ms = self.brought_back = 0
        self.cues, self.orders, self.note, self.gave_up = [], [], None, False
        # How much the next sounds move like what was played.
        self.likeness = 0
        # Makes a first reading of the words. Without it, they are read once.
        self.guess = None
        self._said, self._jobs = [], {}

    def tell(self, event):
        self.busy = event.busy if isinstance(event, ChatBusy) else self.busy
        for action in self.floor.on(self.now_ms, event):
            match action:
                case Transcribe(span):
                    self._jobs[span] = self.now_ms + WHISPER_MS + SECOND_READING_MS * bool(self.guess)
                    self.transcribed_ms += span.end_ms - span.start_ms
                case StopTranscribing(span):
                    del self._jobs[span]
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
                case Obey(order):
                    self.orders.append(f"{order.command.name} {order.about}".strip())
                case Dictated(text, state):
                    self.note = (text, state)
                case GiveUp():
                    self.gave_up = True

    def wait(self, ms):
        for _ in range(ms // 20):
            self.now_ms += 20
            self.tell(Tick())
            for span, due_ms in list(self._jobs.items()):
                text = " ".join(
                    text for at_ms, text in self._said if text and span.start_ms <= at_ms < span.end_ms
                )
                if due_ms <= self.now_ms:
                    del self._jobs[span]
                    self.tell(Transcribed(span, text, self.likeness, self.guess(text) if self.guess else ""))
                elif self.guess and due_ms == self.now_ms + SECOND_READING_MS:
                    self.tell(Guessed(span, self.guess(text)))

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
