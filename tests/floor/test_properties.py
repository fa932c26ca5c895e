"""Whatever the order of events: one voice, no stale audio, no lost words, and always a way out.

And what was taken back never runs.
"""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from gateway.floor.actions import FloorState
from gateway.floor.events import ApprovalWanted, ChatBusy, Described, HungUp, SpeechPaused, VoiceEnded
from tests.floor.stage import Stage

# Each {} gets a word of its own, so that it can be traced.
SAYINGS = ["What is {}?", "Look at {}.", "It was {}.", "Then {} and", "", "Okay.", "Stop.", "No.", "Go on."]
SAYINGS += ["Cancel that.", "Status.", "Slower."]
# No interim transcript, one that is right, and one that is wrong.
GUESSES = [None, str, lambda _: "What is mark999?"]


class AnyCall(RuleBasedStateMachine):
    @initialize(patience=st.sampled_from([0.5, 1, 3]), guess=st.sampled_from(GUESSES))
    def connect(self, patience, guess):
        self.call = Stage(patience=patience)
        self.call.guess = guess
        self.marks, self.numbers = [], itertools.count()
        self.speaking = self.hung_up = False
        # While a reply sounds: how many requests had been made, and replies dropped, when it began.
        self.reply = None

    @precondition(lambda self: not self.speaking and not self.hung_up)
    @rule(saying=st.sampled_from(SAYINGS))
    def caller_begins(self, saying):
        mark = f"mark{next(self.numbers)}"
        self.marks += [mark] * ("{}" in saying)
        self.call.caller_begins(saying.format(mark))
        self.speaking = True
        self.call.wait(100)

    @precondition(lambda self: self.speaking)
    @rule()
    def caller_pauses(self):
        self.speaking = False
        self.call.tell(SpeechPaused(self.call.now_ms - 80))

    @rule(ms=st.sampled_from([20, 160, 300, 900, 2000, 5000]))
    def time_passes(self, ms):
        self.call.wait(ms)

    @precondition(lambda self: self.call.may_play and not self.hung_up)
    @rule(phrase=st.sampled_from(["It is fixed.", "Shall I go deeper?"]))
    def agent_speaks(self, phrase):
        self.call.agent_says(phrase)
        self.reply = (len(self.call.requests), self.call.dropped)

    @precondition(lambda self: self.call.may_play)
    @rule()
    def voice_ends(self):
        self.reply = None
        self.call.tell(VoiceEnded())

    @rule(busy=st.booleans())
    def chat_changes(self, busy):
        self.call.tell(ChatBusy(busy))

    @precondition(lambda self: len(self.marks) > 2)
    @rule()
    def line_drops(self):
        self.speaking, self.hung_up = False, True
        self.call.tell(HungUp())

    @invariant()
    def one_voice(self):
        assert not (self.speaking and self.call.may_play)

    @invariant()
    def no_reply_outlives_a_newer_request(self):
        if self.reply:
            requests, dropped = self.reply
            assert len(self.call.requests) == requests or self.call.dropped > dropped

    def teardown(self):
        if not hasattr(self, "call"):
            return
        if self.speaking:
            self.caller_pauses()
        self.call.wait(10_000)
        assert self.call.state is FloorState.SETTLED
        assert (self.call.may_play, self.call.draft) == (True, None)
        kept = re.findall(r"mark\d+", " ".join(self.call.turns + self.call.unfinished))
        assert sorted(kept) == sorted(self.marks)
        run = re.findall(r"mark\d+", " ".join(self.call.turns))
        assert run == [mark for mark in self.marks if mark in run]


TestAnyCall = AnyCall.TestCase
TestAnyCall.settings = settings(max_examples=200, stateful_step_count=40, derandomize=True, deadline=None)


# From the last word to the end of the line. None is before the pause has even been noticed.
HANG_UPS_MS = st.none() | st.integers(4, 150).map(lambda frames: frames * 20)
CHATS = [ChatBusy(False), ChatBusy(False, takes_drafts=False), ChatBusy(True)]


def says_then_hangs_up(call, text, after_ms):
    if after_ms is None:
        call.caller_begins(text)
        call.wait(600)
    else:
        call.caller_says(text, then_ms=after_ms)
    call.tell(HungUp())
    call.wait(10_000)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    chat=st.sampled_from(CHATS),
    guess=st.sampled_from(GUESSES[:2]),
    request=st.sampled_from(["Delete mark1.", "Is mark1 needed?", "We no longer need mark1."]),
    pause_ms=st.integers(15, 200).map(lambda frames: frames * 20),
    words=st.sampled_from(["Never mind.", "Cancel that.", "No, scratch that.", "Never mind, thanks, bye."]),
    hang_up_ms=HANG_UPS_MS,
)
def test_what_was_taken_back_never_runs(chat, guess, request, pause_ms, words, hang_up_ms):
    """After the window the request is a turn, which is then stopped whether it waits or runs."""
    call = Stage()
    call.guess = guess
    call.tell(chat)
    call.caller_says(request, then_ms=pause_ms)
    committed = list(call.turns)
    says_then_hangs_up(call, words, hang_up_ms)
    assert call.turns == call.cancelled == committed
    assert call.draft is None
    assert "mark1" in " ".join(call.turns + call.unfinished)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    chat=st.sampled_from(CHATS),
    request=st.sampled_from(["Delete mark1.", "We no longer need mark1."]),
    pause_ms=st.integers(15, 200).map(lambda frames: frames * 20),
    words=st.sampled_from(["Never mind.", "Oh, never mind,", "Cancel that."]),
    gap_ms=st.sampled_from([0, 200, 600, 1200]),
    then=st.sampled_from(
        [
            ("Hang up.", "HANG_UP"),
            ("thanks, bye.", "HANG_UP"),
            ("Hold on.", "HOLD"),
            ("Switch to billing.", "SWITCH billing"),
        ]
    ),
)
def test_a_command_after_a_take_back_is_obeyed_after_it(chat, request, pause_ms, words, gap_ms, then):
    call, (said, command) = Stage(), then
    call.tell(chat)
    call.caller_says(request, then_ms=pause_ms)
    committed = list(call.turns)
    if gap_ms:
        call.caller_says(words, then_ms=gap_ms)
    call.caller_says(said if gap_ms else f"{words} {said}", then_ms=5000)
    assert call.turns == call.cancelled == committed
    assert (call.commands, call.draft) == (["CANCEL", command], None)


@pytest.mark.parametrize("words", ["Cancel that. What is mark2", "And mark2. Never mind. Hang up."])
def test_words_beside_a_take_back_are_kept_and_never_run(words):
    call = Stage()
    call.caller_says("Delete mark1.", then_ms=900)
    says_then_hangs_up(call, words, None)
    assert (call.turns, re.findall(r"mark\d", " ".join(call.unfinished))) == ([], ["mark1", "mark2"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(words=st.sampled_from(["No.", "Refuse.", "Don't do that."]), hang_up_ms=HANG_UPS_MS)
def test_a_refusal_outlives_the_line(words, hang_up_ms):
    call = Stage()
    for event in (ChatBusy(True), ApprovalWanted("one"), Described("one")):
        call.tell(event)
    says_then_hangs_up(call, words, hang_up_ms)
    assert (call.commands, call.requests) == (["REFUSE one"], [])
