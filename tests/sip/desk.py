"""The SIP service, in this process. Behind it is no agent, but a call that hums and notes what it hears."""

import asyncio
import contextlib
from types import SimpleNamespace

import numpy as np

from gateway.base.settings import SipSettings
from gateway.call.call import Phase
from gateway.call.focus import CallChats
from gateway.call.switchboard import Switchboard
from gateway.sip.service import SipService
from signaling.line import FRAME_SAMPLES, RATE, Key
from signaling.network import Network
from tests.harness.waiting import until
from tests.sip.phone import PASSWORD, PIN, USER

HUM_HZ, PROMPT_HZ = 400, 300
DIRECT = {"user": USER, "password": PASSWORD}
TRUNK = {"trunk_addresses": "127.0.0.1", "pin": PIN}


def tone(hz, samples=FRAME_SAMPLES):
    return (0.3 * np.sin(np.arange(samples) * 2 * np.pi * hz / RATE)).astype(np.float32)


KEY_TONES = {
    key: (low, high)
    for row, low in zip(("123", "456", "789", "*0#"), (697, 770, 852, 941), strict=True)
    for key, high in zip(row, (1209, 1336, 1477), strict=True)
}


def key_tone(key, samples):
    return sum(tone(hz, samples) for hz in KEY_TONES[key])


def pitch(frame):
    """Of a loud frame, to 50 Hz."""
    return round(np.abs(np.fft.rfft(frame, FRAME_SAMPLES)).argmax()) * 50 if frame.std() > 0.05 else None


class FastClock:
    """For the timers of RFC 3261, which take up to minutes."""

    def __init__(self, speed):
        self._speed, self._loop = speed, asyncio.get_running_loop()
        # Moves the time on, but no timer.
        self.skipped_s = 0

    def time(self):
        return self._loop.time() * self._speed + self.skipped_s

    def call_later(self, delay, callback):
        return self._loop.call_later(delay / self._speed, callback)


class HummingCall:
    def __init__(self, line, chat):
        self.id, self.line, self.chat = str(id(self)), line, chat
        self.phase, self.chats = Phase.TALKING, CallChats(chat)
        self.frames, self.signals, self._ending = [], [], False

    @property
    def over(self):
        return self.phase is Phase.OVER

    @property
    def keys(self):
        return "".join(signal.symbol for signal in self.signals if isinstance(signal, Key))

    async def hears(self, hz=HUM_HZ):
        """From now on. Its own hum, from a peer that echoes, shows audio both ways."""
        since = len(self.frames)
        await until(lambda: sum(pitch(frame) == hz for frame in self.frames[since:]) >= 10)

    def end(self, *_):
        self._ending = True

    async def run(self):
        async for frame in self.line.frames():
            self.frames.append(frame)
            self.signals += self.line.signals()
            self.line.send(tone(HUM_HZ))
            if self._ending:
                break
        self.signals += self.line.signals()
        await self.line.hang_up()
        self.phase = Phase.OVER


class Desk:
    def __init__(self, folder, speed=1, max_calls=4, network=None, listen="udp:127.0.0.1:0", **settings):
        self.calls, self.said, self.looked_up = [], [], []
        self.chat, self.clock = SimpleNamespace(id="billing"), FastClock(speed)
        given = {f"voice_sip_{name}": value for name, value in (settings | {"listen": listen}).items()}
        chats = SimpleNamespace(
            for_project=self._find, get=self._find, most_recent=lambda: self._find("billing")
        )
        self._switchboard = Switchboard(self._new_call, max_calls)
        voices, network = SimpleNamespace(say=self._say), network or Network([])
        self.sip = SipService(
            SipSettings(**given), self._switchboard, chats, voices, network, folder, self.clock
        )

    async def __aenter__(self):
        self._running = contextlib.AsyncExitStack()
        for part in (self.sip, self._switchboard):
            await self._running.enter_async_context(part.running())
        self.port = int(self.status.listening[0].rpartition(":")[2])
        return self

    async def __aexit__(self, *_):
        await self._running.aclose()

    @property
    def status(self):
        return self.sip.status()

    async def call(self, index=0):
        await until(lambda: len(self.calls) > index)
        return self.calls[index]

    async def is_clear(self):
        await until(lambda: not self.status.dialogs and not self._switchboard.in_use)

    def _find(self, name):
        self.looked_up.append(name)
        return self.chat if name == "billing" else SimpleNamespace(id=name)

    def _new_call(self, line, chat):
        self.calls.append(HummingCall(line, chat))
        return self.calls[-1]

    async def _say(self, sentence):
        self.said.append(sentence)
        return tone(PROMPT_HZ, RATE // 2)
