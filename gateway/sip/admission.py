"""Who gets in over SIP: a softphone that proves the password, or a trunk's caller who gives the PIN."""

import asyncio
import hmac
import logging
import re
import time
from collections.abc import Callable
from enum import Enum, auto
from ipaddress import ip_network
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from sipmessage import Request

from gateway.audio.playout import Clip, Playout
from gateway.base.settings import SipSettings
from gateway.base.state import replace_file
from gateway.language.en import sip as sentences
from gateway.sip.trunk import Trunk
from gateway.tts.fallback import FallbackTts
from signaling.line import FRAME_MS, Key, Pcm
from signaling.sip.digest import Challenger
from signaling.sip.flow import Clock, Flow
from signaling.sip.line import SipLine
from signaling.sip.messages import Header, RefusedError, uri_in
from signaling.sip.registrar import Registrar

log = logging.getLogger(__name__)

# For each address. A nonce is valid only from the address that got it, so nobody can use up another's tries.
WRONG_PASSWORDS, WRONG_PASSWORDS_WITHIN_S = 10, 600
_MAX_GUESSERS = 10_000

_HOUR_S = 3600
_REMEMBERED_CALLERS = 20

PIN_DEADLINE_MS = 30_000
_PINS_PER_CALL = 3
# These two are for each pool.
_WRONG_PINS_PER_HOUR = 10
MAX_WAITING = 4
# Digits followed by a pause this long are forgotten.
_KEY_PAUSE_MS = 5000
# After the PIN, the line is held until no key and no tone has come for this long.
_SETTLE_MS = 600
# A phone needs this long to play what has already been sent.
_TAIL_MS = 300
_LONGEST_GOODBYE_MS = 10_000

# Callers who must give the PIN. Each pool has its own limits, so strangers cannot use up the owner's.
Pool = Literal["known", "strangers", "outgoing"]


def caller_id(user: str | None) -> str:
    """A number without its punctuation, or a name in lower case."""
    name = (user or "").partition(";")[0].lower()[:64]
    return re.sub(r"\D", "", name) if re.fullmatch(r"[0-9+(). -]+", name) else name


def caller_of(request: Request) -> str:
    return caller_id(uri_in(request.headers["From"]).user)


class Admission:
    """Checks each SIP request for the user agent: it is from the trunk, or it proves the password."""

    def __init__(
        self, settings: SipSettings, trunk: Trunk, clock: Clock, accept: Callable[[Request, Flow, bool], None]
    ) -> None:
        """`accept` gets each INVITE that passes, and whether its caller has proved the password."""
        self._user, password = settings.voice_sip_user, settings.voice_sip_password
        self._challenger = Challenger(self._user, password, clock) if self._user and password else None
        self._allowed = set(map(caller_id, settings.voice_sip_callers))
        self._trunk, self._clock, self._accept = trunk, clock, accept
        self._wrong_at: dict[str, list[float]] = {}
        self.registrar = Registrar(clock)

    def check(self, request: Request, flow: Flow) -> None:
        if self._is_from_trunk(request, flow):
            return
        host = flow.peer[0]
        # One subscriber has a whole IPv6 network to guess from.
        guesser = str(ip_network(f"{host}/64", strict=False)) if ":" in host else host
        now = self._clock.time()
        wrong_at = [at for at in self._wrong_at.get(guesser, []) if now - at < WRONG_PASSWORDS_WITHIN_S]
        if not self._challenger or len(wrong_at) >= WRONG_PASSWORDS:
            log.debug("A SIP request from %s was refused", host)
            raise RefusedError(403)
        if not self._challenger.is_right(request, host):
            log.warning("A wrong SIP user or password came from %s", host)
            if len(self._wrong_at) >= _MAX_GUESSERS:
                del self._wrong_at[next(iter(self._wrong_at))]
            self._wrong_at[guesser] = [*wrong_at, now]
            raise RefusedError(403)

    def invited(self, invite: Request, flow: Flow) -> None:
        from_trunk = self._is_from_trunk(invite, flow)
        if from_trunk and self._allowed and caller_of(invite) not in self._allowed:
            log.info("A SIP call from %r was refused: it is not in VOICE_SIP_CALLERS", caller_of(invite))
            raise RefusedError(403)
        self._accept(invite, flow, not from_trunk)

    def registered(self, request: Request, flow: Flow) -> list[Header]:
        return self.registrar.register(request, flow)

    def _is_from_trunk(self, request: Request, flow: Flow) -> bool:
        """The owner's softphone may share the address of a PBX, though not its port."""
        is_softphone = self._user and uri_in(request.headers["From"]).user == self._user
        if request.method == "REGISTER" or (is_softphone and flow.peer not in self._trunk.addresses):
            return False
        return self._trunk.owns(flow.peer[0])


class _Entries(BaseModel):
    times: dict[str, list[float]] = {}
    callers: list[str] = []


class Ledger:
    """What must outlast a restart: the last hour's rings and wrong PINs, and who has given the right one."""

    def __init__(self, file: Path) -> None:
        self._file, self._entries, self._writing = file, _Entries(), asyncio.Lock()
        try:
            self._entries = _Entries.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            pass
        except (OSError, ValueError):
            log.warning("%s could not be read, so the hourly limits of SIP start afresh.", file)

    def in_last_hour(self, what: str) -> list[float]:
        return [at for at in self._entries.times.get(what, []) if abs(time.time() - at) < _HOUR_S]

    def add(self, what: str) -> None:
        self._entries.times[what] = [*self.in_last_hour(what), time.time()]

    def knows(self, caller: str) -> bool:
        return caller in self._entries.callers

    def remember(self, caller: str) -> None:
        others = [each for each in self._entries.callers if each != caller]
        self._entries.callers = [*others, caller][-_REMEMBERED_CALLERS:]

    async def save(self) -> bool:
        async with self._writing:
            try:
                await asyncio.to_thread(replace_file, self._file, self._entries.model_dump_json().encode())
            except OSError as error:
                log.warning("%s could not be written: %s.", self._file, error.strerror)
                return False
        return True


class _Keypad:
    """Gathers keys into guesses. One ends at the PIN's length or at #, and * starts it again."""

    def __init__(self, length: int) -> None:
        self._length, self._digits = length, ""
        self._last_key_ms = 0

    def press(self, key: str, now_ms: int) -> str | None:
        """The guess that this key completes, if it does."""
        if key == "*" or now_ms - self._last_key_ms >= _KEY_PAUSE_MS:
            self._digits = ""
        self._last_key_ms = now_ms
        if key.isdigit():
            self._digits += key
        if key != "#" and len(self._digits) != self._length:
            return None
        guess, self._digits = self._digits, ""
        return guess or None


class _Stage(Enum):
    ASKING = auto()
    ACCEPTED = auto()
    REFUSED = auto()


class PinGate:
    """Asks for the PIN. Until it is given, a line's audio and keys go nowhere else."""

    def __init__(self, pin: str, voices: FallbackTts, ledger: Ledger) -> None:
        self._pin, self._voices, self._ledger = pin, voices, ledger
        # Rendered once, so that strangers cannot keep TTS busy during another call.
        self._sounds: dict[str, Pcm] = {}
        self._rendering = asyncio.Lock()

    def is_locked(self, pool: Pool) -> bool:
        return len(self._ledger.in_last_hour(pool)) >= _WRONG_PINS_PER_HOUR

    async def ask(self, line: SipLine, pool: Pool) -> bool:
        """True once the right PIN is in, and the last of its DTMF tones has passed."""
        playout, keypad = Playout[Clip](lambda _: None, lambda _: None), _Keypad(len(self._pin))
        stage, tries, now_ms = _Stage.ASKING, 0, 0

        def say(sentence: str | None) -> None:
            playout.queue.clear()
            if sentence:
                playout.queue.append(clip := Clip())
                tasks.create_task(self._render(sentence, clip))

        async with asyncio.TaskGroup() as tasks:
            say(sentences.ASK_FOR_PIN)
            async for _ in line.frames():
                line.send(playout.pull())
                now_ms += FRAME_MS
                for key in (signal.symbol for signal in line.signals() if isinstance(signal, Key)):
                    if (guess := keypad.press(key, now_ms)) and stage is _Stage.ASKING:
                        tries += 1
                        stage, answer = self._judge(guess, pool, tries)
                        say(answer)
                        tasks.create_task(self._ledger.save())
                if stage is _Stage.ASKING and now_ms >= PIN_DEADLINE_MS:
                    stage = _Stage.REFUSED
                    say(sentences.GOODBYE)
                if stage is _Stage.ACCEPTED and line.toneless_ms >= _SETTLE_MS:
                    return True
                said_goodbye = stage is _Stage.REFUSED and not playout.queue
                if said_goodbye or now_ms >= PIN_DEADLINE_MS + _LONGEST_GOODBYE_MS:
                    await asyncio.sleep(_TAIL_MS / 1000)
                    break
        return False

    def _judge(self, guess: str, pool: Pool, tries: int) -> tuple[_Stage, str | None]:
        """The next stage, and what to say."""
        if self.is_locked(pool):
            return _Stage.REFUSED, sentences.TOO_MANY_WRONG_PINS
        if hmac.compare_digest(guess, self._pin):
            return _Stage.ACCEPTED, None
        log.warning("A SIP caller gave a wrong PIN")
        self._ledger.add(pool)
        if tries == _PINS_PER_CALL:
            return _Stage.REFUSED, sentences.GOODBYE
        return _Stage.ASKING, sentences.WRONG_PIN

    async def _render(self, sentence: str, clip: Clip) -> None:
        async with self._rendering:
            if sentence not in self._sounds:
                self._sounds[sentence] = await self._voices.say(sentence)
        clip.samples, clip.complete = self._sounds[sentence], True
