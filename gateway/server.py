"""Builds the parts and joins them."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
import sys
from concurrent.futures import Future
from pathlib import Path
from urllib.parse import quote

from gateway.agents.registry import AgentRegistry
from gateway.agents.sessions import Sessions
from gateway.api.app import HttpServer, create_app
from gateway.api.calls import call_routes
from gateway.api.chats import chat_routes
from gateway.api.credentials import Devices, PairingCodes
from gateway.api.devices import device_routes
from gateway.api.guard import Guard, Tokens
from gateway.api.network import RemoteAccess, listen, local_url
from gateway.api.page import page_routes
from gateway.api.patchbay import model_aliases
from gateway.api.talk import audio_routes, talk_routes, voice_routes
from gateway.base import state
from gateway.base.machine import keep_awake
from gateway.base.settings import Settings, words_file
from gateway.base.workers import WorkerThreads
from gateway.call.call import Call
from gateway.call.services import CallServices, Engines, load_engines
from gateway.call.switchboard import Switchboard
from gateway.chats.chat import Chat
from gateway.chats.chats import NO_PROJECTS, Chats, Projects, call_back
from gateway.chats.store import Store
from gateway.floor.options import TurnOptions
from gateway.push_to_talk.service import PushToTalk
from gateway.sip.service import SipService
from gateway.stt.registry import STT_THREADS
from gateway.tts.registry import TTS_THREADS
from signaling.line import Line

log = logging.getLogger(__name__)


async def run(
    settings: Settings,
    listener: socket.socket,
    store: Store,
    agents: AgentRegistry,
    default_kind: Future[str | None],
    record: Path | None,
) -> None:
    """Loads the engines, then serves until it is told to stop."""
    async with contextlib.AsyncExitStack() as cleanup:
        stt_workers = cleanup.enter_context(contextlib.closing(WorkerThreads("stt", STT_THREADS)))
        tts_workers = cleanup.enter_context(contextlib.closing(WorkerThreads("tts", TTS_THREADS)))
        loading = asyncio.to_thread(load_engines, settings, stt_workers, tts_workers)
        engines, agent_kind = await asyncio.gather(loading, asyncio.wrap_future(default_kind))
        cleanup.push_async_callback(engines.tts.close)
        await asyncio.to_thread(agents.keep)
        chats = Chats(store, agents, Projects(settings.developer_dir), model_aliases(settings))
        await _serve(settings, listener, chats, engines, record, has_model=bool(agent_kind))


async def _serve(
    settings: Settings,
    listener: socket.socket,
    chats: Chats,
    engines: Engines,
    record: Path | None,
    has_model: bool,
) -> None:
    folder, sessions = settings.voice_state_dir, Sessions()
    token = state.main_token(settings)
    devices = Devices(folder, token)
    options = TurnOptions(settings.voice_patience, settings.voice_name)
    services = CallServices(chats, options, sessions, words_file(), lambda: sip.can_ring)

    def new_call(line: Line, chat: Chat) -> Call:
        if not record:
            return Call(line, chat, engines, services)
        from gateway.replay.recording import recorded_call

        return recorded_call(line, chat, engines, services, settings.voice_piper_voice, record)

    switchboard = Switchboard(new_call, settings.voice_max_calls)
    address, port = listener.getsockname()[:2]
    access = RemoteAccess(settings, (address, port))
    sip: SipService = SipService(settings, switchboard, chats, engines.tts, access.network, folder)
    signalled, stopped = asyncio.Semaphore(0), asyncio.Event()
    talk = PushToTalk(chats, engines, folder, words_file())
    app = create_app(
        page_routes(),
        chat_routes(chats, sessions, stopped),
        talk_routes(chats, talk),
        audio_routes(talk.cache),
        voice_routes(engines.tts, talk),
        call_routes(switchboard, chats, lambda: access.network, sip),
        device_routes(devices, PairingCodes(folder, token), access, switchboard),
    )
    hosts = {"localhost", settings.voice_host}
    http = HttpServer(Guard(app, Tokens(token, devices), hosts, lambda: access.settings.voice_public_url))
    listen(listener)
    # A full garbage collection of all that the imports made would stall the audio for tens of milliseconds.
    gc.freeze()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.release)
    async with access.running(), chats.running(), asyncio.TaskGroup() as tasks, talk.running():
        awake = tasks.create_task(keep_awake(lambda: switchboard.in_use or bool(chats.at_work())))
        async with sip.running(), switchboard.running():
            calling_back = tasks.create_task(call_back(chats, sip.ring))
            tasks.create_task(http.serve([listener]))
            url = local_url(settings.voice_host, port)
            (folder / "url").write_text(url)
            _welcome(settings, url, token, has_model, bool(chats.projects.by_name()))
            engines.stt.finish_loading(in_background=True)
            await signalled.acquire()
            calling_back.cancel()
            chats.begin_no_more()
        await _let_work_end(chats, signalled)
        awake.cancel()
        stopped.set()
        http.stop()


async def _let_work_end(chats: Chats, signalled: asyncio.Semaphore) -> None:
    if chats.at_work():
        # Logged, since Ctrl-C also ends whatever reads our output, and `print` raises on a broken pipe.
        log.warning("Waiting for the running work to end. Press Ctrl-C again to stop it.")
    while chats.at_work() and signalled.locked():
        await asyncio.sleep(0.05)


def _welcome(settings: Settings, url: str, token: str, has_model: bool, has_projects: bool) -> None:
    if sys.stdout.isatty():
        print(f"Orderwire is ready. Open {url}/#token={quote(token, safe='')}")
    else:
        kept = "VOICE_AUTH_TOKEN" if settings.voice_auth_token else settings.voice_state_dir / "token"
        print(f"Orderwire is ready. Open {url}/#token=TOKEN with the token from {kept}")
    if not has_model:
        print(
            "No model is set up, so a call is a line test that repeats what it hears. To sign in, run "
            "`orderwire pi` and enter /login, or set a provider's key, such as ANTHROPIC_API_KEY."
        )
    if not has_projects:
        print(NO_PROJECTS)
    sys.stdout.flush()
