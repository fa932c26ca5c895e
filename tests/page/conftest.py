"""The tests share one gateway and one browser for each machine. Each test starts with no chats or devices."""

import contextlib
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from tests.page.browser import CHROMIUM, Chromium, Tab
from tests.page.desk import desk_in

# A service worker fetches the whole page again, and animations are drawn in software.
CHEAP = {"service_workers": "block", "reduced_motion": "reduce"}


@pytest.fixture(scope="package")
def chromium_program():
    program = next(filter(None, map(shutil.which, CHROMIUM)), None)
    if not (program and all(map(shutil.which, ["ip", "unshare", "nsenter"]))):
        pytest.skip("needs chromium, ip, unshare and nsenter on PATH")
    if subprocess.run(["unshare", "--net", "--map-root-user", "true"]).returncode:
        pytest.skip("needs unshare to be allowed to make a network namespace")
    return program


@pytest.fixture(scope="package")
def shared_desk(chromium_program, tmp_path_factory):
    with desk_in(tmp_path_factory.mktemp("desk")) as desk:
        yield desk


@pytest.fixture
def desk(shared_desk):
    desk = shared_desk
    desk.model.prompts.clear()
    desk.model.script = lambda _: "This is the scripted answer."
    yield desk
    if desk.gateway.process.poll() is not None:
        desk.start()
    for chat in desk.http.get("/api/chats").json()["chats"]:
        desk.http.delete(f"/api/chats/{chat['id']}")
    for device in desk.devices():
        desk.http.delete(f"/api/devices/{device['id']}")
    for folder in [*(desk.home / "projects").iterdir(), desk.home / "pi/sessions"]:
        shutil.rmtree(folder, ignore_errors=True)
    desk.configure("")


@pytest.fixture(scope="package")
def launch(chromium_program, tmp_path_factory):
    with sync_playwright() as playwright, contextlib.ExitStack() as launched:

        def launch(machine, *flags):
            browser = Chromium(
                playwright, chromium_program, machine, tmp_path_factory.mktemp("browser"), *flags
            )
            return launched.enter_context(contextlib.closing(browser))

        yield launch


@pytest.fixture(scope="package")
def desk_browser(launch, shared_desk):
    return launch(shared_desk.machine)


@pytest.fixture(scope="package")
def phone_browser(launch, shared_desk):
    return launch(shared_desk.phone)


@pytest.fixture
def browser(desk_browser):
    return desk_browser


@pytest.fixture
def new_tab(desk, browser):
    """A tab in a new profile, or `beside` another in its profile. An error in its console fails the test."""
    tabs = []
    browser.will_say()
    with contextlib.ExitStack() as profiles:

        def new(beside=None, **options):
            profile = (
                beside.page.context if beside else profiles.enter_context(browser.profile(**CHEAP | options))
            )
            tabs.append(Tab(profile.new_page()))
            return tabs[-1]

        yield new
        assert [error for tab in tabs for error in tab.errors] == []


@pytest.fixture
def tab(new_tab):
    return new_tab()
