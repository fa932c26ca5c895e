from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gateway.agents.sessions import Sessions
from gateway.chats.chats import Chats
from gateway.floor.manners import Manners


@dataclass(frozen=True)
class Office:
    """What a call can reach beyond its own chat."""

    chats: Chats
    manners: Manners
    # None where the terminal's sessions are out of reach, as in a replay.
    sessions: Sessions | None = None
    words_file: Path | None = None
    can_ring: Callable[[], bool] = lambda: False
