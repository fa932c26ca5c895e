"""Starts the gateway. Whatever can refuse a start is tried before the slow imports."""

import asyncio
import contextlib
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gateway.agents.registry import AgentRegistry
from gateway.base import state
from gateway.base.settings import Settings
from gateway.chats.store import Store
from gateway.http_server import bind


def serve(settings: Settings, record: Path | None) -> None:
    """With `record`, each call is saved in that folder."""
    if record:
        from gateway.replay.recording import prepare_folder

        prepare_folder(record)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # Only our own level moves: at theirs, aiortc and aioice would log keys and addresses.
    logging.getLogger("gateway").setLevel(settings.voice_log_level.upper())
    with (
        state.claim(settings.voice_state_dir),
        bind(settings.voice_host, settings.voice_port) as listener,
        contextlib.closing(Store(settings.voice_state_dir / "orderwire.db")) as store,
        ThreadPoolExecutor(1) as pool,
    ):
        from gateway.loading import download, pi_setup

        download(settings)
        agents = AgentRegistry(pi_setup(settings))
        # Asking the agents for a model takes processes of their own, and the imports leave a core free.
        default_kind = pool.submit(lambda: asyncio.run(agents.default_kind()))
        from gateway import server

        asyncio.run(server.run(settings, listener, store, agents, default_kind, record))
