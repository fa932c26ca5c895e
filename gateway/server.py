"""Builds the parts and joins them."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import uvicorn

from gateway import state
from gateway.agents.pi import Pi, PiSetup
from gateway.api import calls as calls_api
from gateway.api import chats as chats_api
from gateway.api.app import create_app
from gateway.api.guard import MAX_BODY_BYTES, Guard
from gateway.call.call import Call
from gateway.call.switchboard import Switchboard
from gateway.chats.chat import Chat
from gateway.chats.chats import Chats
from gateway.chats.projects import Projects
from gateway.chats.store import Store
from gateway.errors import SpokenError, StartError
from gateway.floor.manners import Manners
from gateway.loading import LISTENING_THREADS, SPEAKING_THREADS, download, load_models, pi_setup
from gateway.replay.recorded_call import RecordedCall
from gateway.replay.recording import prepare_folder
from gateway.settings import Settings
from gateway.workers import WorkerThreads
from signaling.line import Line
from signaling.webrtc import Network


def serve(settings: Settings, record: Path | None) -> None:
    """With `record`, each call is saved in that folder."""
    if record:
        prepare_folder(record)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # Only our own level moves: at theirs, aiortc and aioice would log keys and addresses.
    logging.getLogger("gateway").setLevel(settings.voice_log_level.upper())
    with (
        state.claim(settings.voice_state_dir),
        _listen(settings) as listener,
        contextlib.closing(Store(settings.voice_state_dir / "orderwire.db")) as store,
    ):
        download(settings)
        asyncio.run(_serve(settings, listener, store, record))


async def _serve(settings: Settings, listener: socket.socket, store: Store, record: Path | None) -> None:
    folder, pi = settings.voice_state_dir, pi_setup(settings)
    token = settings.voice_auth_token or state.stored_token(folder)
    listening = WorkerThreads("listening", LISTENING_THREADS)
    speaking = WorkerThreads("speaking", SPEAKING_THREADS)
    models, has_model = await asyncio.gather(
        asyncio.to_thread(load_models, settings, listening, speaking), _has_model(pi)
    )
    projects = Projects(settings.developer_dir)
    chats = Chats(store, lambda row: Pi(pi, Path(row.folder), folder / "sessions" / row.id, row.session_id))
    manners = Manners(settings.voice_patience, settings.voice_name)

    def new_call(line: Line, chat: Chat) -> Call:
        if record:
            return RecordedCall(line, chat, models, manners, settings.voice_piper_voice, record)
        return Call(line, chat, models, manners)

    switchboard = Switchboard(new_call, settings.voice_max_calls)
    address, port = listener.getsockname()[:2]
    stopping = asyncio.Event()
    app = create_app(
        chats_api.router(chats, projects, stopping),
        calls_api.router(switchboard, chats, projects, Network([address], settings.voice_stun_url)),
    )
    guarded = Guard(app, token, {"localhost", settings.voice_host})
    config = uvicorn.Config(
        guarded,
        lifespan="off",
        ws="websockets-sansio",
        ws_max_size=MAX_BODY_BYTES,
        ws_per_message_deflate=False,
        ws_ping_interval=5,
        ws_ping_timeout=5,
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
    )
    http = _HttpServer(config)
    # A full collection of all that the imports made would stall the frames for tens of milliseconds.
    gc.freeze()
    with contextlib.closing(listening), contextlib.closing(speaking):
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        async with chats.running(), asyncio.TaskGroup() as tasks:
            async with switchboard.running():
                listener.listen()
                tasks.create_task(http.serve([listener]))
                _welcome(settings, port, token, has_model, bool(projects.by_name()))
                await stopping.wait()
            http.should_exit = True


class _HttpServer(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are ours, since the calls must say goodbye before HTTP stops."""
        yield


def _listen(settings: Settings) -> socket.socket:
    """Bound at once, so that a port in use is reported before any download."""
    host, port = settings.voice_host, settings.voice_port
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, TypeError) as error:
        listener.close()
        raise StartError(f"Cannot listen on VOICE_HOST {host}, VOICE_PORT {port}: {error}.") from error
    return listener


async def _has_model(setup: PiSetup) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        probe = Pi(setup, Path(scratch), Path(scratch), "probe")
        try:
            return await probe.start()
        except SpokenError as error:
            cause = " ".join(error.detail.split())
            raise StartError(
                f"pi could not start. Check PI_BIN, PI_PROVIDER and PI_MODEL. {cause}"
            ) from error
        finally:
            await probe.close()


def _welcome(settings: Settings, port: int, token: str, has_model: bool, has_projects: bool) -> None:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.voice_host, settings.voice_host)
    link = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
    if sys.stdout.isatty():
        print(f"Orderwire is ready. Open {link}#token={quote(token, safe='')}")
    else:
        kept = "VOICE_AUTH_TOKEN" if settings.voice_auth_token else settings.voice_state_dir / "token"
        print(f"Orderwire is ready. Open {link}#token=TOKEN with the token from {kept}")
    if not has_model:
        print(
            "No model is set up, so a call is a line test that repeats what it hears. To sign in, run "
            "`orderwire pi` and enter /login, or set a provider's key, such as ANTHROPIC_API_KEY."
        )
    if not has_projects:
        print("There are no projects. Set DEVELOPER_DIR to the folder that holds them, or start in a repo.")
    sys.stdout.flush()
