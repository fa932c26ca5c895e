"""The page in Chromium, on Linux: from Call to the greeting, what it transfers, and opening a long chat.

uv run python -m benchmarks.page
"""

import argparse
import contextlib
import shutil
import socket
import statistics
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

from gateway.chats.turn import State, Turn
from tests.harness.gateway import TOKEN
from tests.page.browser import CHROMIUM, Chromium, Tab
from tests.page.desk import Desk, desk_in, eventually
from tests.page.network import proxy

_COUNTED_PORT = 8080
_REPLY = (
    "It doubles the wait in `retry.py`, with **no limit**.\n\n```python\nsleep(DELAY_S * 2**attempt)\n```"
)
# From the press to the first sound in the earpiece that is well over the line's comfort noise.
_TIME_THE_GREETING = """
const audio = new AudioContext(), samples = new Float32Array(512);
const earpiece = document.querySelector("#earpiece");
addEventListener("pointerdown", ({ timeStamp }) => {
  const analyser = new AnalyserNode(audio, { fftSize: samples.length });
  let source;
  window.greetedMs = 0;
  audio.resume();
  const timer = setInterval(() => {
    if (!earpiece.srcObject?.active) return;
    if (!source) (source = audio.createMediaStreamSource(earpiece.srcObject)).connect(analyser);
    analyser.getFloatTimeDomainData(samples);
    if (!samples.some((sample) => sample > 0.05)) return;
    greetedMs = performance.now() - timeStamp;
    clearInterval(timer);
  }, 5);
}, { once: true });
"""
# From the start of the navigation to the frame after the last turn is in the page.
_TIME_THE_OPENING = """
new MutationObserver((_, observer) => {
  if (!document.querySelector("#turns")?.lastElementChild?.textContent.includes("The last one")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.openedMs = performance.now())));
}).observe(document, { childList: true, subtree: true });
"""


@contextlib.contextmanager
def _counting(desk: Desk) -> Iterator[list[int]]:
    """The sizes of all that the gateway sends by this port: headers and the service worker's share too."""
    sizes: list[int] = []
    counting = threading.Lock()

    class Counted(socket.socket):
        def recv(self, size: int, flags: int = 0, /) -> bytes:
            data = super().recv(size, flags)
            with counting:
                sizes.append(len(data))
            return data

    listener = desk.machine.listen("127.0.0.1", _COUNTED_PORT)
    with proxy(listener, lambda: Counted(fileno=desk.connect().detach())):
        yield sizes


def _transfer(desk: Desk, browser: Chromium) -> None:
    with _counting(desk) as sizes, browser.profile() as profile:
        tab = Tab(profile.new_page())
        for visit in ("first visit, with the install", "later visit"):
            sizes.clear()
            tab.page.goto("about:blank")
            tab.open(f"http://127.0.0.1:{_COUNTED_PORT}")
            tab.until("navigator.serviceWorker.controller?.state == 'activated'")
            tab.page.wait_for_timeout(2000)
            print(f"Transferred on a {visit}: {sum(sizes) / 1000:.1f} kB")


def _greeting(desk: Desk, browser: Chromium, chat: str, calls: int) -> None:
    times_ms = []
    with browser.profile() as profile:
        tab = Tab(profile.new_page()).open()
        for _ in range(calls):
            tab.page.wait_for_timeout(1000)
            tab.page.evaluate(f"() => {{{_TIME_THE_GREETING}}}")
            tab.press("Call")
            times_ms.append(tab.until("greetedMs"))
            tab.press("Hang up")
            eventually(lambda: not desk.about(chat)["on_call"])
    print(f"Call to greeting: {_spread(times_ms)}; the first call after the start {times_ms[0]:.0f} ms")


def _opening(desk: Desk, browser: Chromium, lengths: list[int], opens: int) -> None:
    chats = {length: desk.chat(f"turns-{length}") for length in lengths}
    for length, chat in chats.items():
        questions = [*(f"Question {number}?" for number in range(1, length)), "The last one?"]
        desk.store(*(Turn(chat, question, State.DONE, reply=_REPLY) for question in questions))
    times_ms: dict[int, list[float]] = {length: [] for length in lengths}
    with browser.profile() as profile:
        profile.add_init_script(_TIME_THE_OPENING)
        tab = Tab(profile.new_page()).open()
        tab.until("navigator.serviceWorker.controller?.state == 'activated'")
        # In turn, so that a busy moment falls on both alike.
        for length in lengths * opens:
            tab.page.goto("about:blank")
            tab.open(fragment=f"chat={chats[length]}&token={TOKEN}")
            times_ms[length].append(tab.until("window.openedMs"))
    for length, times in times_ms.items():
        print(f"Opening a chat of {length:,} turns: {_spread(times)}")


def _spread(times_ms: list[float]) -> str:
    return f"median {statistics.median(times_ms):.0f} ms, slowest {max(times_ms):.0f} ms of {len(times_ms)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20)
    parser.add_argument("--opens", type=int, default=20)
    options = parser.parse_args()
    program = next(filter(None, map(shutil.which, CHROMIUM)))
    with (
        tempfile.TemporaryDirectory() as scratch,
        desk_in(Path(scratch)) as desk,
        sync_playwright() as playwright,
        contextlib.closing(Chromium(playwright, program, desk.machine, Path(scratch))) as browser,
    ):
        chat = desk.chat()
        _transfer(desk, browser)
        _greeting(desk, browser, chat, options.calls)
        _opening(desk, browser, [50, 5000], options.opens)


if __name__ == "__main__":
    main()
