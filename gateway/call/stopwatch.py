"""Where the time goes between the caller's last word and the first sound of the reply."""

import asyncio

from gateway.chats.store import Turn


class Stopwatch:
    def __init__(self) -> None:
        self._turn: Turn | None = None
        self._lap_s = 0.0

    def start(self, turn: Turn, stages_ms: dict[str, int]) -> None:
        """`stages_ms` are the stages that came before the turn existed."""
        turn.stages_ms = stages_ms
        self._turn, self._lap_s = turn, asyncio.get_running_loop().time()

    def lap(self, turn: Turn, stage: str) -> bool:
        """Ends a stage of the latest turn. False if it had ended already."""
        if turn is not self._turn or stage in turn.stages_ms:
            return False
        now_s = asyncio.get_running_loop().time()
        turn.stages_ms[stage], self._lap_s = round((now_s - self._lap_s) * 1000), now_s
        return True
