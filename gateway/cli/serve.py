"""`orderwire serve`: starts the gateway. Whatever can refuse a start is tried before the slow imports."""

import asyncio
import contextlib
import logging
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gateway.agents.registry import load_agents
from gateway.api.network import bind
from gateway.base import state
from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.chats.store import Store


def serve(settings: Settings, record: Path | None) -> None:
    """With `record`, each call is saved in that folder."""
    if record:
        from gateway.replay.recording import prepare_folder

        prepare_folder(record)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # The level is set for our own loggers only, since aiortc and aioice would log keys and addresses.
    logging.getLogger("gateway").setLevel(settings.voice_log_level.upper())
    with (
        state.claim(settings.voice_state_dir),
        bind(settings.voice_host, settings.voice_port) as listener,
        contextlib.closing(Store(settings.voice_state_dir / "orderwire.db")) as store,
        ThreadPoolExecutor(1) as pool,
    ):
        from gateway.cli.setup import download

        download(settings)
        agents = load_agents(settings)
        # The agents are asked for a model in processes of their own, on a core that the imports leave free.
        default_kind = pool.submit(lambda: asyncio.run(agents.default_kind()))
        from gateway import server

        asyncio.run(server.run(settings, listener, store, agents, default_kind, record))


def _serve_for_doctor() -> None:
    """Reads pickled settings from standard input, and serves until that closes, as when the doctor dies."""

    def stop_when_input_closes() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    settings = pickle.load(sys.stdin.buffer)
    threading.Thread(target=stop_when_input_closes, daemon=True).start()
    try:
        serve(settings, None)
    except StartError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _serve_for_doctor()
