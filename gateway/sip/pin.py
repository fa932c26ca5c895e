"""The PIN. Until it is given, a line's audio and keys go nowhere, and it hears only these sentences."""

import asyncio
import hmac
import logging

from gateway.audio.playout import Clip, Playout
from gateway.sip.ledger import Ledger
from gateway.tts.fallback import FallbackTts
from signaling.line import FRAME_MS, Key, Pcm
from signaling.sip.line import SipLine

log = logging.getLogger(__name__)

ASK = "This is Orderwire. Please key in your pin."
WRONG = "That is not the pin. Please try again."
GOODBYE = "Goodbye."
LOCKED = "There have been too many wrong pins. Please call again later."

DEADLINE_MS = 30_000
TRIES_PER_CALL = 3
# These two hold for each pool of callers, so that strangers use up nothing of the owner's.
GUESSES_PER_HOUR = 10
MAX_WAITING = 4
# Digits followed by a pause this long are forgotten.
_PAUSE_MS = 5000
# After the PIN, the line is held until no key and no tone has come for this long.
_SETTLE_MS = 600
# A phone needs this long to play what has already been sent.
_TAIL_MS = 300
_LONGEST_PARTING_MS = 10_000


class Entry:
    """Gathers keys into guesses. One ends at the PIN's length or at #, and * starts it again."""

    def __init__(self, length: int) -> None:
        self._length, self._digits = length, ""
        self._last_key_ms = 0

    def press(self, key: str, now_ms: int) -> str | None:
        digits = self._digits if now_ms - self._last_key_ms < _PAUSE_MS and key != "*" else ""
        digits += key * key.isdigit()
        done = key == "#" or len(digits) == self._length
        self._digits, self._last_key_ms = "" if done else digits, now_ms
        return digits if done and digits else None


class PinGate:
    def __init__(self, pin: str, voices: FallbackTts, ledger: Ledger) -> None:
        self._pin, self._voices, self._ledger = pin, voices, ledger
        # Rendered once, so that strangers cannot keep the voice from a live call.
        self._sounds: dict[str, Pcm] = {}
        self._rendering = asyncio.Lock()

    def is_locked(self, pool: str) -> bool:
        return len(self._ledger.in_last_hour(pool)) >= GUESSES_PER_HOUR

    async def ask(self, line: SipLine, pool: str) -> bool:
        """True once the PIN is in, and the last of its tones has passed."""
        playout, entry = Playout[Clip](lambda _: None, lambda _: None), Entry(len(self._pin))
        # Why the asking has stopped, once it has: the parting words, or none for the right PIN.
        parting: str | None = None
        tries = now_ms = 0

        def say(sentence: str) -> None:
            playout.queue.clear()
            if sentence:
                playout.queue.append(clip := Clip())
                tasks.create_task(self._render(sentence, clip))

        async with asyncio.TaskGroup() as tasks:
            say(ASK)
            async for _ in line.frames():
                line.send(playout.pull())
                now_ms += FRAME_MS
                for key in (signal.symbol for signal in line.signals() if isinstance(signal, Key)):
                    if (guess := entry.press(key, now_ms)) and parting is None:
                        tries += 1
                        parting = self._judge(guess, pool, tries)
                        say(WRONG if parting is None else parting)
                        tasks.create_task(self._ledger.save())
                if parting is None and now_ms >= DEADLINE_MS:
                    say(parting := GOODBYE)
                if parting == "" and line.toneless_ms >= _SETTLE_MS:
                    return True
                if (parting and not playout.queue) or now_ms >= DEADLINE_MS + _LONGEST_PARTING_MS:
                    await asyncio.sleep(_TAIL_MS / 1000)
                    break
        return False

    def _judge(self, guess: str, pool: str, tries: int) -> str | None:
        if self.is_locked(pool):
            return LOCKED
        if hmac.compare_digest(guess, self._pin):
            return ""
        log.warning("A SIP caller gave a wrong PIN")
        self._ledger.add(pool)
        return GOODBYE if tries == TRIES_PER_CALL else None

    async def _render(self, sentence: str, clip: Clip) -> None:
        async with self._rendering:
            if sentence not in self._sounds:
                self._sounds[sentence] = await self._voices.say(sentence)
        clip.samples, clip.complete = self._sounds[sentence], True
