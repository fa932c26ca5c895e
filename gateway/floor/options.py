"""What the user can set about turn-taking, and the times that are fixed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TurnOptions:
    # Multiplies every wait for the end of a turn.
    patience: float = 1
    # The wake word. When it is set, only speech that calls the agent by this name is for it.
    name: str | None = None


class Timing:
    # The silence before a reply may start, where the turn has surely ended: a question, an order, an answer.
    finished_wait_ms = 300
    # Where it is as likely as not: a statement or a number. Over nine in ten pauses in a turn are shorter.
    doubtful_wait_ms = 1800
    # Where it surely has not: a filler or half a phrase.
    unfinished_wait_ms = 2400
    # Each reopened turn adds this to the caller's waits, and each other turn takes a little back.
    reopened_step_ms, not_reopened_step_ms, most_learnt_ms = 200, 40, 1000
    # The agent is asked this long before the wait ends. Any earlier would pay for many more drafts.
    draft_lead_ms = 500
    # Speech that starts within this long of the last word belongs to the same turn.
    reopen_ms = 2200
    # The silence before a command is obeyed, before one that is hard to undo, and before we ask again.
    command_ms, careful_ms, unclear_ms = 300, 700, 1500
    # A request within this long of an unanswered "Did you mean...?" goes with the words that raised it.
    offer_ms = 30_000
    # Words after a pause this long, that last no longer than that, are an afterthought: "... cancel that."
    sentence_pause_ms, afterthought_ms = 300, 2000
    # The silence after a cough or an "okay" before the reply goes on.
    resume_ms = 300
    # For this long after a sound that was no speech, only certain speech pauses a reply.
    noisy_ms = 10_000
    # For this long after talk that was not for us, even going on with a request takes the wake word.
    chatter_ms = 15_000
    # STT gets this much from before the onset, since a VAD misses a soft first sound.
    preroll_ms = 400
