"""A Line with a scenario at its far end."""

import heapq
import itertools
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

import numpy as np

from gateway.replay.acoustics import Acoustics
from gateway.replay.clock import now_ms, sleep_until
from gateway.replay.outcome import Outcome, OutcomeObserver, Sound
from gateway.replay.scenario import ANCHOR, LineSetup, Said
from signaling.line import FRAME_MS, FRAME_SAMPLES, SAMPLES_PER_MS, Pcm, Signal
from signaling.media.codecs import CODECS, Encoder
from signaling.media.jitter import JitterBuffer
from signaling.media.pcm import silence


class SimulatedLine:
    def __init__(self, setup: LineSetup, speak: Callable[[int], Pcm | None]) -> None:
        """`speak` gives the caller's frame that starts at a time, or None to hang up."""
        self._speak = speak
        self._acoustics = Acoustics(setup.echo, setup.noise)
        self._up, self._down = Network(setup, 0), Network(setup, 1)
        self.now_ms = 0
        self.received: list[Pcm] = []
        # A frame answers the one that has just ended, so it sounds during the next.
        self.sent = [silence(FRAME_SAMPLES)]
        self._open = True

    async def frames(self) -> AsyncIterator[Pcm]:
        began_ms = now_ms()
        while self._open and (speech := self._speak(self.now_ms)) is not None:
            microphone = speech + self._acoustics.hear(self._down.carry(self.sent[-1]))
            self.received.append(self._up.carry(np.clip(microphone, -1, 1)))
            self.now_ms += FRAME_MS
            await sleep_until(began_ms + self.now_ms)
            yield self.received[-1]
        self._open = False

    def send(self, frame: Pcm) -> None:
        self.sent.append(frame)

    def signals(self) -> list[Signal]:
        return []

    async def hang_up(self) -> None:
        self._open = False


class Network:
    """One direction of a call, as packets that may come late or never."""

    def __init__(self, setup: LineSetup, direction: int) -> None:
        self._setup = setup
        self._perfect = not (setup.codec or setup.loss or setup.jitter_ms)
        codec = CODECS[setup.codec or "opus"]
        self._encode, self._jitter = Encoder(codec), JitterBuffer(codec)
        self._ticks_per_packet = codec.rtp_clock_rate * FRAME_MS // 1000
        self._random = np.random.default_rng([setup.seed, direction])
        self._under_way: list[tuple[float, int, bytes]] = []
        self._now_ms = self._timestamp = 0

    def carry(self, frame: Pcm) -> Pcm:
        """Takes a frame at one end, and gives the one that comes out of the other meanwhile."""
        if self._perfect:
            return frame
        self._now_ms += FRAME_MS
        for payload in self._encode(frame):
            self._timestamp += self._ticks_per_packet
            luck, lateness = self._random.random(2)
            if luck >= self._setup.loss:
                arrives_ms = self._now_ms + lateness * self._setup.jitter_ms
                heapq.heappush(self._under_way, (arrives_ms, self._timestamp, payload))
        while self._under_way and self._under_way[0][0] <= self._now_ms:
            _, timestamp, payload = heapq.heappop(self._under_way)
            self._jitter.push(0, timestamp, payload)
        return self._jitter.pull()


# With nothing to wait for, the caller hangs up after this much quiet.
_LAST_QUIET_MS = 3000


class Caller:
    """A scenario's caller, who makes each sound when its moment comes."""

    def __init__(
        self, script: Sequence[tuple[Said, Pcm]], min_length_ms: float, limit_ms: float, outcome: Outcome
    ) -> None:
        """`limit_ms` is how long the gateway may go on after the caller's last sound."""
        self._script, self._outcome = script, outcome
        self._min_length_ms, self._limit_ms = min_length_ms, limit_ms
        self._placed: dict[int, Sound] = {}
        self._busy_ms = 0

    def speak(self, now_ms: int, call: OutcomeObserver) -> Pcm | None:
        """The frame that starts now. None once the caller has hung up."""
        if call.busy:
            self._busy_ms = now_ms
        for index in range(len(self._script)):
            if index not in self._placed and (start_ms := self._start_ms(index, now_ms, call)) is not None:
                self._place(index, max(now_ms, round(start_ms)))
        if self._hangs_up(now_ms, call):
            return None
        frame = silence(FRAME_SAMPLES)
        for index, sound in self._placed.items():
            if sound.start_ms < now_ms + FRAME_MS and now_ms < sound.end_ms:
                offset = (now_ms - sound.start_ms) * SAMPLES_PER_MS
                part = self._script[index][1][max(0, offset) : offset + FRAME_SAMPLES]
                frame[max(0, -offset) :][: len(part)] += part
        return frame

    def _start_ms(self, index: int, now_ms: int, call: OutcomeObserver) -> float | None:
        """When a sound is to start. None while that is not known."""
        said = self._script[index][0]
        if said.at_s is not None:
            return said.at_s * 1000
        if said.after:
            anchor_ms = self._anchor_ms(said.after, call)
            return None if anchor_ms is None else anchor_ms + said.delay_s * 1000
        if index and index - 1 not in self._placed:
            return None
        previous_ms = self._placed[index - 1].end_ms if index else 0
        if said.pause_s is not None:
            return previous_ms + said.pause_s * 1000
        due_ms = max(self._busy_ms + FRAME_MS, previous_ms) + said.delay_s * 1000
        greeted = self._outcome.stretches or self._placed
        return now_ms if greeted and call.settled and now_ms >= due_ms else None

    def _anchor_ms(self, anchor: str, call: OutcomeObserver) -> int | None:
        match = ANCHOR.fullmatch(anchor)
        assert match
        if match[1]:
            stretches = next(iter(self._outcome.replies[int(match[1]) - 1 :]), [])
        else:
            stretches = list(itertools.takewhile(lambda each: each.turn is None, self._outcome.stretches))
        if not stretches:
            return None
        if match[2] == "starts":
            return stretches[0].start_ms
        return stretches[-1].end_ms if call.has_ended(stretches[-1]) else None

    def _place(self, index: int, start_ms: int) -> None:
        said, samples = self._script[index]
        stand_in = said.play if isinstance(said.play, str) else None
        label = said.say or stand_in or (said.play.name if isinstance(said.play, Path) else "audio")
        before = self._placed.get(index - 1) if said.pause_s is not None else None
        end_ms = start_ms - (-len(samples) // SAMPLES_PER_MS)
        run_start_ms = before.run_start_ms if before and before.speech else start_ms
        self._placed[index] = Sound(label, start_ms, end_ms, not stand_in, run_start_ms)
        self._outcome.sounds = [sound for _, sound in sorted(self._placed.items())]

    def _hangs_up(self, now_ms: int, call: OutcomeObserver) -> bool:
        if any(self._script[index][0].hang_up and now_ms >= at.end_ms for index, at in self._placed.items()):
            return True
        said_ms = max((sound.end_ms for sound in self._placed.values()), default=0)
        waiting = ((index, said) for index, (said, _) in enumerate(self._script) if index not in self._placed)
        index, unsaid = next(waiting, (0, None))
        # A sound that waits only for quiet has its own delay to sit out.
        quiet_ms = _LAST_QUIET_MS + (unsaid.delay_s * 1000 if unsaid and not unsaid.after else 0)
        if call.settled and now_ms >= max(max(said_ms, self._busy_ms) + quiet_ms, self._min_length_ms):
            if unsaid:
                self._outcome.fault = f'caller[{index + 1}] waits for "{unsaid.after}", which never came'
            return True
        if now_ms >= max(said_ms, self._min_length_ms) + quiet_ms + self._limit_ms:
            self._outcome.fault = "the gateway never fell quiet, so the caller hung up"
            return True
        return False
