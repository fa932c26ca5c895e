from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    # The silence after a question, a command or an answer before a reply may start.
    request_wait_ms: int = 300
    # After a statement or a number. More than nine in ten pauses inside a turn are shorter.
    statement_wait_ms: int = 1800
    # After a filler or half a phrase.
    unfinished_wait_ms: int = 2400
    # Each reopened turn adds this to the caller's waits, and each turn that held takes a little back.
    reopened_step_ms: int = 200
    held_step_ms: int = 40
    most_learnt_ms: int = 1000
    # The agent is asked this long before the wait ends. Any earlier would pay for many more drafts.
    draft_lead_ms: int = 500
    # Speech that starts within this long of the last word belongs to the same turn.
    reopen_ms: int = 2200
    # A request within this long of an unanswered "Did you mean...?" goes with the words that raised it.
    offer_ms: int = 30_000
    # Words after a pause this long, that last no longer than that, are an afterthought: "... cancel that."
    sentence_pause_ms: int = 300
    afterthought_ms: int = 2000
    # The silence after a cough or an "okay" before the reply goes on.
    resume_ms: int = 300
    # For this long after a sound that was no speech, only certain speech pauses a reply.
    noisy_ms: int = 10_000
    # For this long after talk that was not for us, even going on with a request takes the name.
    chatter_ms: int = 15_000
    # Whisper gets this much from before the onset, since detectors miss a soft first sound.
    preroll_ms: int = 400
    # A span this long is not transcribed again if it ended in a pause that long, so cuts fall between words.
    # A cut costs some words, so a request of usual length has none. The last pair may cut a word, but keeps
    # the span within Whisper's short window.
    settling_ms: tuple[tuple[int, int], ...] = ((6000, 260), (8000, 140), (8800, 60), (9500, 0))
    # After the first cut. So a long request costs no more at its end than a short one.
    later_settling_ms: tuple[tuple[int, int], ...] = ((2500, 260), (3500, 140), (6000, 60), (8500, 0))
