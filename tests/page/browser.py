"""Chromium on one of our machines, with a file as its microphone, and a user's moves in it."""

import contextlib
import shlex
import wave
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import BrowserContext, Locator, Page, Playwright, expect

from signaling.line import RATE, Pcm
from signaling.media.pcm import silence, to_int16
from tests.harness.gateway import TOKEN
from tests.harness.scoring import resembles
from tests.harness.speech import likeness, says
from tests.page.desk import ADDRESS, LOCAL, eventually
from tests.page.network import Machine
from tests.webrtc.conversation import QUESTION

CHROMIUM = ("chromium", "chromium-browser", "google-chrome")
PROBES = Path(__file__).with_name("probes.js")
PATIENCE_MS = 30_000
SPEAKING = "probe.text('#call-state') == 'Speaking'"
# Each profile would start renderers for an address bar that nobody sees, and a spare one.
UNUSED = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess"


class Tab:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.errors: list[str] = []
        page.on("pageerror", lambda error: self.errors.append(f"{error} {error.stack}"))
        page.on("console", lambda line: self.errors.append(line.text) if line.type == "error" else None)
        self.log, self.alert = page.get_by_role("log"), page.get_by_role("alert").filter(visible=True)

    def open(self, url: str = LOCAL, fragment: str = f"token={TOKEN}") -> "Tab":
        self.page.goto(f"{url}/#{fragment}")
        self.until("document.body.dataset.screen")
        return self

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *names: str) -> None:
        for name in names:
            self.button(name).click()

    def type(self, text: str) -> None:
        expect(self.button("Keyboard")).to_be_enabled()
        if not (field := self.page.get_by_label("Message")).is_visible():
            self.press("Keyboard")
        field.fill(text)
        field.press("Enter")

    def state_is(self, word: str) -> None:
        self._soon(self.page.get_by_role("status").all_inner_texts, word)

    def speaks(self, words: str) -> None:
        self._soon(self.page.locator("mark").all_text_contents, words)

    def shows_the_question(self) -> None:
        """That of the recording `last_commit`, as the caller's own words."""
        said = self.log.locator(".said").all_inner_texts
        with contextlib.suppress(AssertionError):
            eventually(lambda: any(resembles(QUESTION, each) for each in said()))
            return
        raise AssertionError(f"The caller's words are {said()}.")

    def _soon(self, read: Callable[[], list[str]], words: str) -> None:
        """`expect` slows to a look each second, and would miss what lasts only as long as a sentence."""
        with contextlib.suppress(AssertionError):
            eventually(lambda: words in "".join(read()))
            return
        raise AssertionError(f"Wanted {words}, and it is {read()}. {self.alert.all_inner_texts()}")

    def call(self) -> None:
        """Returns once the greeting is over."""
        with self.shows_briefly(SPEAKING):
            self.press("Call")
        self.state_is("Listening")

    @contextlib.contextmanager
    def shows_briefly(self, *expressions: str) -> Iterator[None]:
        """Each must hold at some moment from now on. The page watches, since polling could miss it."""
        latches = [self.page.evaluate_handle(f"probe.latch(() => {each})") for each in expressions]
        yield
        for expression, latch in zip(expressions, latches, strict=True):
            try:
                eventually(partial(latch.evaluate, "latch => latch.held"))
            except AssertionError:
                raise AssertionError(f"Never: {expression}. {self.alert.all_inner_texts()}") from None

    def until(self, expression: str) -> Any:
        """Playwright's own needs `eval`, which the page's policy forbids."""
        return eventually(lambda: self.page.evaluate(expression))

    def listen(self) -> None:
        self.page.evaluate("probe.listening = true")

    def hears(self, *texts: str) -> None:
        """Waits until the earpiece has played each of these since this was last called."""
        parts = [silence(0)]

        def all_played() -> bool:
            samples = self.page.evaluate("probe.heard.splice(0).join()")
            if not samples:
                return False
            parts.append(np.array(samples.split(","), np.float32) / np.float32(32768))
            return all(says(np.concatenate(parts), text) for text in texts)

        try:
            eventually(all_played)
        except AssertionError:
            scores = {text: likeness(np.concatenate(parts), text) for text in texts}
            raise AssertionError(f"Not all was played: {scores}") from None

    def failures_were_expected(self) -> None:
        """The browser itself logs each request that fails."""
        self.errors[:] = [e for e in self.errors if not e.startswith(("Failed to load", "WebSocket conn"))]


class Chromium:
    def __init__(
        self, playwright: Playwright, program: str, machine: Machine, folder: Path, *flags: str
    ) -> None:
        self._microphone, launcher = folder / "microphone.wav", folder / "chromium"
        # A second --disable-features would replace Playwright's own.
        arguments = f'"${{@/#--disable-features=/--disable-features={UNUSED},}}"'
        launcher.write_text(f"#!/bin/bash\nexec {shlex.join([*machine.prefix, program])} {arguments}\n")
        launcher.chmod(0o700)
        self.will_say()
        self._browser = playwright.chromium.launch(
            executable_path=launcher,
            args=[
                "--use-fake-device-for-media-stream",
                f"--use-file-for-fake-audio-capture={self._microphone}%noloop",
                f"--host-resolver-rules=MAP desk.test {ADDRESS}",
                "--ignore-certificate-errors",
                "--disable-gpu",
                *flags,
            ],
        )
        expect.set_options(timeout=PATIENCE_MS)

    def close(self) -> None:
        self._browser.close()

    def will_say(self, *parts: Pcm | float) -> None:
        """From each opening of the microphone. A number is seconds of silence."""
        audio = [
            part if isinstance(part, np.ndarray) else silence(round(part * RATE)) for part in (*parts, 1)
        ]
        with wave.open(str(self._microphone), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(to_int16(np.concatenate(audio)).tobytes())

    def say(self, tab: Tab, audio: Pcm) -> None:
        """In a call. The file plays from its start when the page takes its microphone again."""
        # What plays before the page has put the new track on the line is lost.
        self.will_say(1.5, audio)
        tab.page.evaluate("probe.microphones.at(-1).dispatchEvent(new Event('ended'))")

    @contextlib.contextmanager
    def profile(self, **options: Any) -> Iterator[BrowserContext]:
        usual: dict[str, Any] = {
            "viewport": {"width": 390, "height": 800},
            "permissions": ["microphone", "clipboard-read", "clipboard-write"],
        }
        with self._browser.new_context(**usual | options) as context:
            context.add_init_script(path=PROBES)
            yield context
